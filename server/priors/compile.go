package priors

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/statements"
)

type entryCompiler struct {
	entry
	governance *glob.Contents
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
	if !c.MatchesAnything() {
		c.fail("an enforce entry needs at least one of command, write, delete, read, tool, host, database, prints, fact and when")
	}
	if !slices.Contains([]model.Effect{"", model.Warn, model.Confirm, model.Ask, model.Deny, model.Halt}, c.Effect) {
		c.fail("effect %q is not one of warn, confirm, ask, deny and halt", c.Effect)
	}
	c.compileGlobs("write", c.Write)
	c.firstRead = int32(len(c.globs))
	c.compileGlobs("read", c.Read)
	for _, tool := range c.Tool {
		if tool == "" || !glob.Valid(tool) {
			c.fail("tool %q is not a valid glob", tool)
		}
	}
	if c.Command != nil {
		c.checkCommand(c.Command)
	}
	for _, kind := range c.Database {
		if !slices.ContainsFunc(statements.Kinds(), func(known string) bool { return glob.MatchWord(kind, known) }) {
			c.fail("database %q could never match: the kinds are %s", kind, strings.Join(statements.Kinds(), ", "))
		}
	}
	c.compileHosts()
	c.checkTools()
	c.compileExceptions(constitution)
	if c.When != "" {
		c.compileWhen()
	}
	if c.After != nil {
		c.compileAfter(constitution)
	}
	if c.Limit != nil {
		c.compileLimit()
	}
	if c.Requires != "" {
		if _, known := constitution.Check(c.Requires); !known && c.Requires != model.TestsCheck {
			c.fail("requires names the check %q, which charter.yaml does not define", c.Requires)
		}
	}
}

func (c *entryCompiler) compileExceptions(constitution *model.Constitution) {
	for i := range c.Except {
		exception := entryCompiler{entry: entry{Enforcement: &c.Except[i], rule: c.rule}, governance: c.governance}
		exception.compile(constitution)
		c.needsClock = c.needsClock || exception.conditionReadsClock
		c.except, c.problems, c.broken = append(c.except, exception.entry), append(c.problems, exception.problems...), c.broken || exception.broken
	}
}

func (c *entryCompiler) compileGlobs(key string, patterns []string) {
	for _, pattern := range patterns {
		parsed, err := glob.Parse(pattern)
		if err != nil {
			c.fail("%s %q is not a usable glob: %v", key, model.Clip(pattern, maxQuoted), err)
		}
		for _, g := range parsed {
			g.SetGovernance(c.governance)
			c.globs = append(c.globs, g)
		}
	}
}

func (c *entryCompiler) compileWhen() {
	var err error
	if c.condition, c.conditionReadsClock, err = compileExpression(c.When, conditionKind); err != nil {
		c.fail("when: %v", err)
		return
	}
	mentions := func(text string) bool { return strings.Contains(c.When, text) }
	c.readsContent = mentions("action.content")
	guards := []string{"has(", "in arguments", "action.tool", ".?", "[?"}
	if len(c.Tool) == 0 && (mentions("arguments.") || mentions("arguments[")) && !slices.ContainsFunc(guards, mentions) {
		c.report(model.SeverityWarning, "when reads arguments, so it fails for every tool that lacks them; add tool to the entry, or test with has()")
	}
}

// checkCommand refuses a pattern that no invocation could match.
func (c *entryCompiler) checkCommand(pattern *model.CommandPattern) {
	if len(pattern.Programs)+len(pattern.Subcommands)+len(pattern.Flags)+len(pattern.Args)+len(pattern.Env) == 0 {
		c.fail(`command needs a program; "*" stands for any`)
	}
	for _, program := range pattern.Programs {
		switch {
		case program == "" || !glob.Valid(program):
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

// checkTools refuses an entry whose tools are all built in, and cannot do what its other keys
// describe. Any other tool may: its declaration or its shape will say.
func (c *entryCompiler) checkTools() {
	need := func(used bool, does string, unable ...string) {
		if used && len(c.Tool) > 0 && !slices.ContainsFunc(c.Tool, func(tool string) bool { return !slices.Contains(unable, tool) }) {
			c.fail("the entry could never match: no tool among %q %s", c.Tool, does)
		}
	}
	need(c.Command != nil || c.Fact != 0 || len(c.Prints)+len(c.Database) > 0, "runs commands", model.ToolRead, model.ToolWrite, model.ToolEdit, model.ToolApplyPatch)
	need(len(c.Host) > 0, "contacts hosts", model.ToolRead, model.ToolWrite, model.ToolEdit, model.ToolApplyPatch)
	need(len(c.Write) > 0, "writes files", model.ToolRead)
	need(len(c.Read) > 0, "reads files", model.ToolWrite)
}

// governanceContents adds the files of a constitution's skills to what every governance folder holds.
func governanceContents(c *model.Constitution) *glob.Contents {
	var names []string
	add := func(files []model.File) {
		for _, file := range files {
			names = append(names, path.Base(file.Path))
		}
	}
	for _, skill := range c.CanonicalSkills {
		add(skill.Files)
	}
	for _, skill := range c.Imports {
		add(skill.Files)
	}
	slices.Sort(names)
	return glob.WithGovernanceFiles(slices.Compact(names))
}
