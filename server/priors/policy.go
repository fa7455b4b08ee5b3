// Package priors decides whether an action may run. It compiles the enforce entries of a
// constitution into a Policy, which judges an action by its effects and by what it is told of the past.
package priors

import (
	"cel.dev/cel-go/cel"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/hostname"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// The rules that Charter applies by itself.
const (
	ruleUnparsed        = model.BuiltinRulePrefix + "unparsed"
	ruleTooLarge        = model.BuiltinRulePrefix + "too-large"
	ruleMissingArgument = model.BuiltinRulePrefix + "missing-argument"
	ruleStrict          = model.BuiltinRulePrefix + "strict"
)

// Policy is the enforceable part of a constitution. It is immutable and safe for concurrent use.
type Policy struct {
	constitution *model.Constitution
	// entries are in the order of their rules. Each is filed in one index, or else in unindexed.
	entries                       []entry
	commands                      commandIndex
	writes, reads                 glob.PathIndex
	tools                         glob.NameIndex
	databases, onFacts, unindexed []int32
	hosts, uploads                []int32
	// onFailures are tried only on an action that has just failed.
	onFailures []int32
	// shadows is the policy of the rules in shadow, if there are any, and inShadow is set on that one.
	shadows  *Policy
	inShadow bool
}

// An entry is one compiled item of a rule's enforce list.
type entry struct {
	*model.Enforcement
	rule *model.Rule
	// globs are those of Write and then, from firstRead on, those of Read.
	globs     []glob.Pattern
	hosts     []hostname.Pattern
	condition cel.Program
	except    []entry
	// after holds the entries under that key, and mark is set on each of those.
	after []entry
	mark  string
	// sum and each are those of the limit.
	sum, each cel.Program
	firstRead int32
	// readsContent is set when the condition reads action.content.
	readsContent bool
	// conditionReadsClock is set when the condition reads now, and needsClock when the limit or an exception does.
	conditionReadsClock, needsClock bool
	// broken is set when the entry did not compile.
	broken bool
}

func (e *entry) writes() []glob.Pattern { return e.globs[:e.firstRead] }
func (e *entry) reads() []glob.Pattern  { return e.globs[e.firstRead:] }

// Compile builds the policy of a constitution, which must not change afterwards, and reports every
// problem in its enforce entries. The policy is never nil, so that lint can go on to the examples,
// but it lacks the entries that have errors and must not then be served.
func Compile(c *model.Constitution) (*Policy, []model.Problem) {
	count := 0
	for i := range c.Rules {
		count += len(c.Rules[i].Enforce)
	}
	policy := &Policy{constitution: c, entries: make([]entry, 0, count), commands: commandIndex{verbs: map[string][]verb{}}}
	var problems []model.Problem
	policy.shadows, problems = compileShadows(c)
	held := governanceContents(c)
	for i := range c.Rules {
		rule := &c.Rules[i]
		for j := range rule.Enforce {
			compiler := entryCompiler{entry: entry{Enforcement: &rule.Enforce[j], rule: rule}, governance: held}
			compiler.compile(c)
			problems = append(problems, compiler.problems...)
			policy.add(compiler.entry)
			// The commands that one entry lists share its after.
			if j == 0 || rule.Enforce[j-1].After != compiler.After {
				for _, earlier := range compiler.after {
					policy.add(earlier)
				}
			}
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
	case e.Failed > 0:
		p.onFailures = append(p.onFailures, id)
	case e.Command != nil:
		p.commands.add(e.Command, id)
	case len(e.Prints) > 0:
		p.commands.add(&model.CommandPattern{Programs: shell.PrintingPrograms()}, id)
	case len(e.Database) > 0:
		p.databases = append(p.databases, id)
	case e.Upload != model.NoUpload:
		p.uploads = append(p.uploads, id)
	case len(e.Host) > 0:
		p.hosts = append(p.hosts, id)
	case len(e.writes()) > 0:
		for i := range e.writes() {
			p.writes.Add(&e.writes()[i], id)
		}
	case len(e.reads()) > 0:
		for i := range e.reads() {
			p.reads.Add(&e.reads()[i], id)
		}
	case e.Fact != 0:
		p.onFacts = append(p.onFacts, id)
	case len(e.Tool) > 0:
		for _, tool := range e.Tool {
			p.tools.Add(tool, id)
		}
	default:
		p.unindexed = append(p.unindexed, id)
	}
}
