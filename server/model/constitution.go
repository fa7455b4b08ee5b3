package model

import (
	"slices"
	"strings"
	"time"
)

// Constitution is all that governs a fleet: the organisation's layer and its own, validated and
// merged. It is never changed once built.
type Constitution struct {
	// Text is constitution.md, the organisation's before the fleet's.
	Text string
	// Rules and Constraints are sorted by id.
	Rules       []Rule
	Constraints []Constraint
	// Shadows are the rules in shadow, sorted by id. They are kept out of Rules, so that nothing shows one by oversight.
	Shadows []Rule
	Checks  []Check
	Toolset
	// Profiles are tried in order.
	Profiles []GateProfile
	// Criteria are those that the fleet adds to the six built in.
	Criteria []Criterion
	// CanonicalSkills are the skills that are a constraint's source, and so part of the revision.
	CanonicalSkills []SkillProposal
	// Imports are the other skills that the folder being published lists or holds.
	Imports  []SkillImport
	Settings Settings
	Privacy  Privacy
}

// Rule finds a rule by id.
func (c *Constitution) Rule(id string) (*Rule, bool) { return findRule(c.Rules, id) }

func findRule(rules []Rule, id string) (*Rule, bool) {
	i, found := slices.BinarySearchFunc(rules, id, func(r Rule, id string) int { return strings.Compare(r.ID, id) })
	if !found {
		return nil, false
	}
	return &rules[i], true
}

// Check finds a check by name.
func (c *Constitution) Check(name string) (*Check, bool) {
	i := slices.IndexFunc(c.Checks, func(check Check) bool { return check.Name == name })
	if i < 0 {
		return nil, false
	}
	return &c.Checks[i], true
}

// Resolve finds the constraints that a governance reference names: one by its id, or all those
// whose canonical source has that name.
func (c *Constitution) Resolve(ref string) []*Constraint {
	var bySource []*Constraint
	for i := range c.Constraints {
		switch constraint := &c.Constraints[i]; ref {
		case constraint.ID:
			return []*Constraint{constraint}
		case constraint.SourceName:
			bySource = append(bySource, constraint)
		}
	}
	return bySource
}

// Rule is text for an agent to read and, optionally, conditions that Charter enforces.
type Rule struct {
	ID string
	// Source is the file that the rule was read from.
	Source string
	// Name is the title that the file gives itself, if any.
	Name        string
	Description string
	Body        string
	// Pack names the pack that the rule came from, if any. Such a rule is enforced and never routed.
	Pack string
	// FromOrg is set on a rule of the organisation's layer.
	FromOrg bool
	// Shadow is set on a rule that is judged and recorded, and that no agent meets.
	Shadow bool
	// Always, Paths and TaskTypes scope routing; they have no bearing on Enforce.
	Always    bool
	Paths     []string
	TaskTypes []string
	// Refs are the ids of the constraints that the rule relies on.
	Refs     []string
	Enforce  []Enforcement
	Examples []RuleExample
	// Tasks are the examples of what must and must not route it.
	Tasks []TaskExample
}

// TaskExample is a task, and whether routing must bring its rule for it or must not.
type TaskExample struct {
	At     Position
	Task   string
	Routed bool
}

// Enforcement is one entry of a rule's enforce list. Every key that is set must hold.
type Enforcement struct {
	At      Position
	Command *CommandPattern
	// Write and Read are path globs, in the form of Target.Path; Tool holds globs over tool names.
	Write, Read, Tool []string
	// Deletes narrows Write to deletions and moves, and Recursive those to the deletion of whole folders.
	Deletes, Recursive bool
	// Exposed narrows Read to reads that show, copy or send the contents.
	Exposed bool
	// Output narrows Command by where its output goes.
	Output Output
	// Database holds globs over kinds of statement, and Prints over the names of variables shown to the agent.
	Database, Prints []string
	// Host holds patterns over the hosts contacted, and Upload narrows it to those that are sent such data.
	Host   []string
	Upload Upload
	// Fact narrows the entry to the invocations of which local facts show this.
	Fact Finding
	// Except holds entries, with no effect of their own. What they surely match does not count.
	Except []Enforcement
	// When is a CEL expression.
	When  string
	After *After
	Limit *Limit
	// Failed holds the entry back until the same action has failed in the same way that many times in a row.
	Failed int
	// Requires names a check whose fresh pass lifts the effect.
	Requires string
	Effect   Effect
	// Approvers is the quorum that an Ask needs.
	Approvers Approvers
	// Message tells the agent what to do instead; empty means the rule's own text.
	Message string
}

// MatchesAnything reports whether the entry has a key that says what it is about.
func (e *Enforcement) MatchesAnything() bool {
	return e.Command != nil || len(e.Write)+len(e.Read)+len(e.Tool)+len(e.Database)+len(e.Prints)+len(e.Host) > 0 || e.Fact != 0 || e.When != ""
}

// Output is where a program's output goes.
type Output string

// The values of Enforcement.Output.
const (
	// OutputShown reaches the agent.
	OutputShown Output = "shown"
	// OutputRun is run as code by a shell or an interpreter.
	OutputRun Output = "run"
)

// CommandPattern matches an invocation. Every field that is set must hold, and within a list any one entry may.
type CommandPattern struct {
	// Programs are base names or globs over them.
	Programs []string
	// Subcommands are the leading operands, as words joined by a space: "push", "stash drop".
	Subcommands []string
	// Flags are options, as "--force" or, with a glob over the value, "-c=core.hooksPath=*".
	Flags []string
	// WithoutFlags are options of which none may be present.
	WithoutFlags []string
	// Args are globs over the operands after the subcommand.
	Args []string
	// Env are variables set for the program, as "NAME" or "NAME=glob".
	Env []string
}

// RuleExample is an action, and the effect that its rule must have on it.
type RuleExample struct {
	At     Position
	Action Action
	// Labels and Principal are those of the session in which the action is judged.
	Labels    map[string]string
	Principal Identity
	// Session names the session, where an example has several. Time is zero if none is given.
	Session string
	Time    time.Time
	Earlier []ExampleStep
	Want    Effect
}

// Constraint is a named definition with exactly one canonical source.
type Constraint struct {
	ID   string
	Type string
	// Source is the canonical file. SourceName is its skill's name, or its file name less the suffix.
	Source, SourceName string
	// Text is the source's text less its frontmatter; Digest covers the whole source.
	Text, Digest string
	Overridable  bool
	FromOrg      bool
}

// TestsCheck is the built-in check that a test run passes.
const TestsCheck = "tests"

// SubjectOperands is the Check.Subject that scopes a pass to the command's operands.
const SubjectOperands = "operands"

// Check names a command or a tool whose passing proves a constraint. An entry named TestsCheck
// adds a project's own test commands to the runners that are built in.
type Check struct {
	At   Position
	Name string
	// A run of any of Commands, or a call of a tool that matches a glob in Tools, is a run of the check.
	Commands []CommandPattern
	Tools    []string
	// Proves is a constraint id.
	Proves string
	// Inputs are globs over the files whose change makes a pass stale; empty is the workspace.
	Inputs []string
	// Subject is SubjectOperands, the name of a tool argument, or empty for a pass that covers everything.
	Subject string
	// PassPattern and FailPattern are regular expressions over the output, for when the exit code is not known.
	PassPattern, FailPattern string
	// AddsOnly is set when a fleet declares TestsCheck and its organisation relies on that check. For the
	// organisation's rules and gate, only a known runner's output then shows that the fleet's commands ran tests.
	AddsOnly bool
}

// Toolset is what charter.yaml says of the tools and programs that Charter does not know by itself.
type Toolset struct {
	Tools    []ToolDeclaration
	Wrappers []Wrapper
	// WatchesHosts is set when a rule is about hosts, so that it is worth asking where git's remotes are.
	WatchesHosts bool
	// GuardedNames are globs over the files and folders whose reads a rule is about wherever they lie, as with **/.env.
	GuardedNames []string
}

// Wrapper is a program that runs the rest of its command line.
type Wrapper struct {
	Program string
	// AddsOnly is set when a fleet declares the wrapper under an organisation. What it runs then
	// meets every rule, and passes no check: the wrapper might not run it at all.
	AddsOnly bool
}

// ToolDeclaration says that a tool is a shell or touches files. Each field but Name names arguments of the tool.
type ToolDeclaration struct {
	// Name is a glob over tool names.
	Name          string
	Shell, Cwd    string
	Writes, Reads []string
	Content       string
	// AddsOnly is set when a fleet declares the tool under an organisation. The tool's evident shape
	// then counts too, so that a declaration cannot hide a write from the organisation's rules.
	AddsOnly bool
}

// GateProfile sets what a report owes. It applies to a session of one of TaskTypes whose changed
// files all match Paths; an empty list does not restrict.
type GateProfile struct {
	Name      string
	TaskTypes []string
	Paths     []string
	// Criteria are those that the agent must write.
	Criteria []string
	Checks   []string
	// TestsOnlyForCode is set when Checks holds TestsCheck by default, so that prose and the like owe no run.
	TestsOnlyForCode bool
	// WholeSuite is set when a targeted pass is not enough. Under ReportWritten it never is.
	WholeSuite bool
}

// Criterion is something that a fleet asks of reports beyond the six built in.
type Criterion struct {
	Name        string
	Description string
	// Pattern is a regular expression that the answer must match; empty accepts any answer of substance.
	Pattern string
}

// ReportStyle says who answers the six criteria.
type ReportStyle string

// Any value but ReportAssembled means ReportWritten.
const (
	// ReportWritten has the agent answer each criterion itself.
	ReportWritten ReportStyle = "written"
	// ReportAssembled has Charter answer them from the record, and check the agent's message against it.
	ReportAssembled ReportStyle = "assembled"
)

// Settings are the switches of charter.yaml.
type Settings struct {
	Report ReportStyle
	// OrgKeepsGate is set when a fleet may only tighten what a report owes.
	OrgKeepsGate bool
	// Strict asks for every write whose target is unresolved.
	Strict bool
	// Quorum is how many principals must approve a skill.
	Quorum int
	// MaxRejections is how many reports are rejected before a session's work is recorded as unverified.
	MaxRejections int
	// ApprovalTTL is how long an approved ask may wait to be used.
	ApprovalTTL time.Duration
	// IdleTimeout is how long a session may be silent before its unreported work is recorded as unverified.
	IdleTimeout time.Duration
	// RedeliverAfter is how many actions pass before a delivered rule counts as new again.
	RedeliverAfter int
}

// DefaultSettings are the settings of a folder that sets none.
func DefaultSettings() Settings {
	return Settings{Quorum: 1, MaxRejections: 3, ApprovalTTL: time.Hour, IdleTimeout: 2 * time.Hour, RedeliverAfter: 100}
}
