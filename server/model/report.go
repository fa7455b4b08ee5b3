package model

import "slices"

// The six criteria that are built in.
const (
	CriterionCodebasePatterns = "codebase_patterns"
	CriterionSimplestSolution = "simplest_solution"
	CriterionEdgeCases        = "edge_cases"
	CriterionTests            = "tests"
	CriterionRegressions      = "regressions"
	CriterionUserNeed         = "user_need"
)

// BuiltinCriteria lists the six criteria in the order of a report.
func BuiltinCriteria() []string {
	return []string{
		CriterionCodebasePatterns, CriterionSimplestSolution, CriterionEdgeCases,
		CriterionTests, CriterionRegressions, CriterionUserNeed,
	}
}

// Report is an agent's account of finished work.
type Report struct {
	CodebasePatterns string   `json:"codebase_patterns,omitempty"`
	SimplestSolution string   `json:"simplest_solution,omitempty"`
	EdgeCases        []string `json:"edge_cases,omitempty"`
	Tests            string   `json:"tests,omitempty"`
	Regressions      []string `json:"regressions,omitempty"`
	UserNeed         string   `json:"user_need,omitempty"`
	// Extra answers the fleet's own criteria, by name.
	Extra map[string]string `json:"extra,omitempty"`
	// Markdown is the report as one text with a heading for each criterion. It fills what the fields leave empty.
	Markdown string `json:"markdown,omitempty"`
	// UnverifiedReason says why the agent could not verify its work.
	UnverifiedReason string `json:"unverified_reason,omitempty"`
}

// Outcome is the gate's answer to a report.
type Outcome string

// Unverified work is escalated and never counts as accepted.
const (
	Accepted   Outcome = "accepted"
	Rejected   Outcome = "rejected"
	Unverified Outcome = "unverified"
	// Open is no verdict: the turn may end, and the work stays owed.
	Open Outcome = "open"
)

// FailureMode names a way in which "done" is not done.
type FailureMode string

// The seven failure modes.
const (
	ShortcutSpiral      FailureMode = "shortcut_spiral"
	ConfidenceMirage    FailureMode = "confidence_mirage"
	GoodEnoughPlateau   FailureMode = "good_enough_plateau"
	TunnelVision        FailureMode = "tunnel_vision"
	PhantomVerification FailureMode = "phantom_verification"
	DeferredDebt        FailureMode = "deferred_debt"
	HollowReport        FailureMode = "hollow_report"
)

// FailureModeGuide explains a failure mode to an agent.
type FailureModeGuide struct {
	Mode                               FailureMode
	Name, Definition, Signal, Response string
}

// GateFinding is one reason why a report is not accepted.
type GateFinding struct {
	Mode      FailureMode `json:"failure_mode"`
	Criterion string      `json:"criterion,omitempty"`
	// Message quotes the report's words or cites the recorded event.
	Message string `json:"message"`
	// Mend says what would satisfy the gate.
	Mend string `json:"mend"`
	// Seq is the ledger entry that the message cites, if any.
	Seq int64 `json:"seq,omitempty"`
	// FalseClaim is set when the record contradicts the report's words.
	FalseClaim bool `json:"false_claim,omitempty"`
}

// Source is where the answer to a criterion comes from.
type Source string

// The record is what Charter saw, and the message what the agent wrote.
const (
	SourceRecord    Source = "record"
	SourceMessage   Source = "message"
	SourceNotStated Source = "not_stated"
)

// CriterionAnswer is what a verdict shows for one criterion.
type CriterionAnswer struct {
	Criterion string `json:"criterion"`
	Source    Source `json:"source"`
	Text      string `json:"text,omitempty"`
}

// The widest scope among the fresh passes of the tests.
const (
	ScopeWhole    = "whole"
	ScopeTargeted = "targeted"
)

// GateVerdict is the gate's judgement of one report.
type GateVerdict struct {
	Outcome  Outcome       `json:"outcome"`
	Findings []GateFinding `json:"findings,omitempty"`
	// Profile is the gate profile that applied.
	Profile string `json:"profile,omitempty"`
	// NothingOwed is set when the session had done no work since its last closing verdict.
	NothingOwed bool `json:"nothing_owed,omitempty"`
	// Reason says why the outcome is unverified.
	Reason string `json:"reason,omitempty"`
	// Style is the gate that judged. Like Criteria, it is empty in verdicts from before there was a choice.
	Style ReportStyle `json:"style,omitempty"`
	// Criteria holds the six that are built in, and then the fleet's own.
	Criteria []CriterionAnswer `json:"criteria,omitempty"`
	// TestScope is ScopeWhole or ScopeTargeted, or empty with no fresh pass.
	TestScope string `json:"test_scope,omitempty"`
}

// HasFalseClaim reports whether the record contradicts the report.
func (v *GateVerdict) HasFalseClaim() bool {
	return slices.ContainsFunc(v.Findings, func(f GateFinding) bool { return f.FalseClaim })
}

// TurnEnd says that a report is whatever an agent said last in a turn, and need not claim to be done.
type TurnEnd struct {
	// StartSeq is the entry of the prompt that began the turn; zero for the session's first.
	StartSeq int64
	// Held is set when a rejection has already sent the agent back in this turn.
	Held bool
	// Paused is set when the host will resume the turn, as when a subagent is still at work.
	Paused bool
}

// Submission is a report with all that the gate holds it against.
type Submission struct {
	Report  Report
	Session SessionInfo
	// History is the workspace's, in ledger order.
	History []Event
	// ClosedSeq is the entry of the session's last accepted or unverified verdict: work before it is settled.
	ClosedSeq int64
	// Rejections counts the reports rejected since ClosedSeq.
	Rejections int
	// LastFindings are those of the latest of these rejections.
	LastFindings []GateFinding
	// Turn is nil for a report that the agent or its orchestrator chose to make.
	Turn *TurnEnd
	// OwedChecks maps each check that an activated skill adds to that skill's name.
	OwedChecks map[string]string
	// WorkspaceDigest is the orchestrator's digest of the workspace as the report is made.
	WorkspaceDigest string
}
