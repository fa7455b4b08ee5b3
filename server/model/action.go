package model

// Tools whose meaning is built in. Any other tool is described by its arguments.
const (
	ToolBash  = "Bash"
	ToolWrite = "Write"
	ToolEdit  = "Edit"
	ToolRead  = "Read"
	// ToolApplyPatch carries a "*** Begin Patch" envelope in Content.
	ToolApplyPatch = "apply_patch"
)

// Action is one tool call that an agent wants to make.
type Action struct {
	Tool string `json:"tool"`
	// Cwd is absolute, or relative to the workspace root; empty is the root.
	Cwd     string `json:"cwd,omitempty"`
	Command string `json:"command,omitempty"`
	Path    string `json:"path,omitempty"`
	// Content is the text written and OldContent the text that it replaces. Neither is in the ledger.
	Content    string         `json:"-"`
	OldContent string         `json:"-"`
	Arguments  map[string]any `json:"arguments,omitempty"`
	// Facts is nil when the caller cannot look at the machine. None are then asked for.
	Facts *LocalFacts `json:"facts,omitempty"`
}

// Effect is what a rule does to an action that it matches.
type Effect string

// The effects, from the mildest to the strictest.
const (
	Allow Effect = "allow"
	Warn  Effect = "warn"
	Ask   Effect = "ask"
	Deny  Effect = "deny"
	Halt  Effect = "halt"
)

// Confirm is an effect that only a rule has. Its violation is an Ask with Violation.Confirm set.
const Confirm Effect = "confirm"

// Permits reports whether the action may run.
func (e Effect) Permits() bool { return e == Allow || e == Warn }

// Stricter returns the stricter of two effects, and other when they are as strict: a denial replaces an unset effect.
func (e Effect) Stricter(other Effect) Effect {
	if other.rank() >= e.rank() {
		return other
	}
	return e
}

func (e Effect) rank() int {
	switch e {
	case Allow:
		return 0
	case Warn:
		return 1
	case Ask:
		return 2
	case Halt:
		return 4
	default: // An unknown effect denies.
		return 3
	}
}

// BuiltinRulePrefix starts the ids of the rules that Charter applies by itself, such as
// "charter/unparsed". A governance folder may not use it.
const BuiltinRulePrefix = "charter/"

// Violation is one rule that an action breaks.
type Violation struct {
	RuleID string
	Effect Effect
	// Confirm is set with Ask when the session's own person may say yes, and no approver is needed.
	Confirm bool
	// Approvers are the quorums that an Ask needs, if the rule names any.
	Approvers Quorums
	// Message says what was matched and what to do instead.
	Message string
	// Line is the line of the command that matched, from 1; 0 when the action is not a script.
	Line int
	// UnlessMissing names protected paths that a sweep reaches only if they exist, and of which no fact tells.
	UnlessMissing []string
	// Failed is set when the rule could not be evaluated.
	Failed bool
}

// Requirement is a violation that a fresh pass of Check lifts.
type Requirement struct {
	Violation
	Check string
	// Subjects must each be covered by a pass. It is empty when the check has no subject.
	Subjects []string
	// SubjectUnknown is set when the check has a subject and the action does not spell it out.
	SubjectUnknown bool
	// Invocation indexes Effects.Invocations; -1 when the action is not a shell command.
	Invocation int
}

// Verdict is what the priors say of an action before any history is read.
type Verdict struct {
	// Effect is the strictest effect among Violations; Requirements do not count towards it.
	Effect       Effect
	Violations   []Violation
	Requirements []Requirement
	Use          PastUse
	// Lifted are the exceptions without which there would be more of those.
	Lifted []Lift
	// Shadowed and ShadowRequirements are those of the rules in shadow. They have no bearing on the rest.
	Shadowed           []Violation
	ShadowRequirements []Requirement
}

// Add records a violation and raises the verdict's effect to match.
func (v *Verdict) Add(violation Violation) {
	v.Violations = append(v.Violations, violation)
	v.Effect = v.Effect.Stricter(violation.Effect)
}

// SessionInfo is what rules may know of a session. None of it changes, except that an empty Task is filled once.
type SessionInfo struct {
	ID            string
	Fleet         string
	Agent         string
	Task          string
	TaskType      string
	WorkspaceRoot string
	ParentID      string
	Labels        map[string]string
	// Principal is not stored with the session. It is set for each action that is judged, from the credential.
	Principal Identity
	// Past is not stored with it either, nor are Lifts, the exceptions that hold for the action.
	Past  Past
	Lifts []Lift
}

// Identity is what rules may know of a principal.
type Identity struct {
	Name   string
	Groups []string
}

// Identity returns what rules may know of the principal.
func (p *Principal) Identity() Identity { return Identity{Name: p.Name, Groups: p.Groups} }
