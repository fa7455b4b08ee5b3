package model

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
}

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
	// OwedChecks maps each check that an activated skill adds to that skill's name.
	OwedChecks map[string]string
	// WorkspaceDigest is the orchestrator's digest of the workspace as the report is made.
	WorkspaceDigest string
}
