// Package priors decides whether an action may run. It compiles the enforce entries of a
// constitution into a Policy, which judges an action by its effects and reads no history.
package priors

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/charter-governance/charter/server/model"
)

// The rules that Charter applies by itself.
const (
	ruleUnparsed = model.BuiltinRulePrefix + "unparsed"
	ruleTooLarge = model.BuiltinRulePrefix + "too-large"
	ruleStrict   = model.BuiltinRulePrefix + "strict"
)

// Policy is the enforceable part of a constitution. It is immutable and safe for concurrent use.
type Policy struct {
	constitution *model.Constitution
	// entries are in the order of their rules. Each is filed in one index, or else in unindexed.
	entries       []entry
	commands      commandIndex
	writes, reads pathIndex
	tools         nameIndex
	unindexed     []int32
}

// An entry is one compiled item of a rule's enforce list.
type entry struct {
	*model.Enforcement
	rule *model.Rule
	// globs are those of Write and then, from firstRead on, those of Read.
	globs     []glob
	condition cel.Program
	firstRead int32
	// broken is set when the entry did not compile.
	broken bool
}

func (e *entry) writes() []glob { return e.globs[:e.firstRead] }
func (e *entry) reads() []glob  { return e.globs[e.firstRead:] }

// Compile builds the policy of a constitution, which must not change afterwards, and reports every
// problem in its enforce entries. The policy is never nil, so that lint can go on to the examples,
// but it lacks the entries that have errors and must not then be served.
func Compile(c *model.Constitution) (*Policy, []model.Problem) {
	count := 0
	for i := range c.Rules {
		count += len(c.Rules[i].Enforce)
	}
	policy := &Policy{constitution: c, entries: make([]entry, 0, count)}
	var problems []model.Problem
	held := governanceContents(c)
	for i := range c.Rules {
		rule := &c.Rules[i]
		for j := range rule.Enforce {
			compiler := entryCompiler{entry: entry{Enforcement: &rule.Enforce[j], rule: rule}, governance: held}
			compiler.compile(c)
			problems = append(problems, compiler.problems...)
			policy.add(compiler.entry)
		}
	}
	policy.commands.sort()
	return policy, problems
}

func (p *Policy) add(e entry) {
	id := int32(len(p.entries))
	p.entries = append(p.entries, e)
	switch {
	case e.broken:
	case e.Command != nil:
		p.commands.add(e.Command, id)
	case len(e.writes()) > 0:
		for i := range e.writes() {
			p.writes.add(&e.writes()[i], id)
		}
	case len(e.reads()) > 0:
		for i := range e.reads() {
			p.reads.add(&e.reads()[i], id)
		}
	case len(e.Tool) > 0:
		for _, tool := range e.Tool {
			p.tools.addPattern(tool, id)
		}
	default:
		p.unindexed = append(p.unindexed, id)
	}
}

type entryCompiler struct {
	entry
	governance *contents
	problems   []model.Problem
}

func (c *entryCompiler) report(severity model.Severity, format string, args ...any) {
	at := cmp.Or(c.At, model.Position{File: c.rule.Source})
	c.problems = append(c.problems, model.Problem{Position: at, Severity: severity, Message: fmt.Sprintf(format, args...)})
}

func (c *entryCompiler) fail(format string, args ...any) {
	c.broken = true
	c.report(model.SeverityError, format, args...)
}

func (c *entryCompiler) compile(constitution *model.Constitution) {
	if c.Command == nil && len(c.Write)+len(c.Read)+len(c.Tool) == 0 && c.When == "" {
		c.fail("an enforce entry needs at least one of command, write, read, tool and when")
	}
	if !slices.Contains([]model.Effect{"", model.Warn, model.Confirm, model.Ask, model.Deny, model.Halt}, c.Effect) {
		c.fail("effect %q is not one of warn, ask, deny and halt", c.Effect)
	}
	c.compileGlobs("write", c.Write)
	c.firstRead = int32(len(c.globs))
	c.compileGlobs("read", c.Read)
	for _, tool := range c.Tool {
		if tool == "" || !doublestar.ValidatePattern(tool) {
			c.fail("tool %q is not a valid glob", tool)
		}
	}
	if c.Command != nil {
		c.checkCommand(c.Command)
	}
	c.checkTools(constitution.Tools)
	if c.When != "" {
		c.compileWhen()
	}
	if c.Requires != "" {
		if _, known := constitution.Check(c.Requires); !known && c.Requires != model.TestsCheck {
			c.fail("requires names the check %q, which charter.yaml does not define", c.Requires)
		}
	}
}

func (c *entryCompiler) compileGlobs(key string, patterns []string) {
	for _, pattern := range patterns {
		parsed, err := parseGlob(pattern)
		if err != nil {
			c.fail("%s %q is not a usable glob: %v", key, model.Clip(pattern, maxQuoted), err)
		}
		for _, g := range parsed {
			if g.contents == governance {
				g.contents = c.governance
			}
			c.globs = append(c.globs, g)
		}
	}
}

func (c *entryCompiler) compileWhen() {
	var err error
	if c.condition, err = compileCondition(c.When); err != nil {
		c.fail("when: %v", err)
		return
	}
	mentions := func(text string) bool { return strings.Contains(c.When, text) }
	guards := []string{"has(", "in arguments", "action.tool", ".?", "[?"}
	if len(c.Tool) == 0 && (mentions("arguments.") || mentions("arguments[")) && !slices.ContainsFunc(guards, mentions) {
		c.report(model.SeverityWarning, "when reads arguments, so it fails and denies for every tool that lacks them; add tool to the entry, or test with has()")
	}
}

// checkCommand refuses a pattern that no invocation could match.
func (c *entryCompiler) checkCommand(pattern *model.CommandPattern) {
	if len(pattern.Programs)+len(pattern.Subcommands)+len(pattern.Flags)+len(pattern.Args)+len(pattern.Env) == 0 {
		c.fail(`command needs a program; "*" stands for any`)
	}
	for _, program := range pattern.Programs {
		switch {
		case program == "" || !doublestar.ValidatePattern(program):
			c.fail("program %q is not a valid glob", program)
		case strings.ContainsAny(program, "/ \t"):
			c.fail("program %q could never match: give the base name alone, and the words after it in subcommand", program)
		}
	}
	for _, subcommand := range pattern.Subcommands {
		if subcommand == "" || strings.Contains(" "+subcommand, " -") {
			c.fail("subcommand %q could never match: it takes words, and options belong in flags", subcommand)
		}
	}
	for _, flag := range slices.Concat(pattern.Flags, pattern.WithoutFlags) {
		if option, _, _ := strings.Cut(flag, "="); !strings.HasPrefix(option, "-") || strings.Contains(option, " ") {
			c.fail("flag %q could never match: write one option, as -f, --force or --name=value", flag)
		}
	}
	if len(pattern.Flags) > 0 && !slices.ContainsFunc(pattern.Flags, func(flag string) bool { return !slices.Contains(pattern.WithoutFlags, flag) }) {
		c.fail("command could never match: without_flags rules out every one of its flags")
	}
	for _, assignment := range pattern.Env {
		if variable, _, _ := strings.Cut(assignment, "="); variable == "" || strings.ContainsAny(variable, "$ ") {
			c.fail("env %q could never match: write NAME or NAME=value", assignment)
		}
	}
}

// checkTools refuses an entry whose tools cannot do what its other keys describe.
func (c *entryCompiler) checkTools(declared []model.ToolDeclaration) {
	if len(c.Tool) == 0 {
		return
	}
	shells, readers := []string{model.ToolBash}, []string{model.ToolRead, model.ToolEdit, model.ToolApplyPatch}
	writers := []string{model.ToolWrite, model.ToolEdit, model.ToolApplyPatch}
	for _, tool := range declared {
		if tool.Shell != "" {
			shells = append(shells, tool.Name)
		}
		if len(tool.Writes) > 0 {
			writers = append(writers, tool.Name)
		}
		if len(tool.Reads) > 0 {
			readers = append(readers, tool.Name)
		}
	}
	need := func(used bool, does string, able []string) {
		if used && !namesOverlap(c.Tool, slices.Concat(able, shells)) {
			c.fail("the entry could never match: no tool among %q %s; declare it under tools in charter.yaml", c.Tool, does)
		}
	}
	need(c.Command != nil, "runs commands", nil)
	need(len(c.Write) > 0, "writes files", writers)
	need(len(c.Read) > 0, "reads files", readers)
}

func namesOverlap(these, those []string) bool {
	for _, a := range these {
		for _, b := range those {
			if strings.Contains(a+b, "{") || meet(parseName(a), parseName(b)) != apart {
				return true
			}
		}
	}
	return false
}
