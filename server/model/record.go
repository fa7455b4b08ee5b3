package model

import (
	"strings"
	"time"
)

// Event is one entry of a workspace's history: a decision or a result, never both.
type Event struct {
	// Seq is the entry's place in its fleet's ledger.
	Seq       int64
	SessionID string
	// At is when the entry was recorded.
	At time.Time
	// Own is set on events of the session being judged and of its descendants.
	Own bool
	// Summarized is set on an old event that is kept while those around it are left out.
	Summarized bool
	// Bytes is the size of the entry's body.
	Bytes    int
	Decision *Decision
	Result   *RecordedResult
}

// IsFromContents reports whether a call's id was made from the call's contents, as under a host that gives calls no id.
func IsFromContents(callID string) bool { return strings.HasPrefix(callID, "content:") }

// Decision is the record of one checked action.
type Decision struct {
	// Action has had its credentials masked and its file contents cut.
	Action   Action   `json:"action"`
	Effect   Effect   `json:"effect"`
	RuleIDs  []string `json:"rules,omitempty"`
	Revision int64    `json:"revision"`
	// CallID is the caller's own name for the tool call.
	CallID string `json:"call_id,omitempty"`
	// EscalationID is the ask that this decision raised, or whose approval it used.
	EscalationID string `json:"escalation_id,omitempty"`
	// Guarded names the checks that the action required.
	Guarded []string    `json:"guarded,omitempty"`
	Facts   ActionFacts `json:"facts,omitzero"`
	// Exceptions lifted rules that the action would have broken.
	Exceptions []Lift `json:"exceptions,omitempty"`
	// Shadowed is what the rules in shadow would have done. An index finds decisions by this key.
	Shadowed []ShadowHit `json:"shadowed,omitempty"`
	// Now is the time that the rules read, if they did.
	Now    time.Time `json:"now,omitzero"`
	Counts []Counted `json:"counts,omitempty"`
	// CountsIfRun are what the result of an ask will count. They have no totals.
	CountsIfRun []Counted `json:"counts_if_run,omitempty"`
}

// IsWork reports whether the action writes, runs a check or is guarded by one. No other can make a
// pass stale, prove a check, or leave a report owed.
func (d *Decision) IsWork() bool {
	return d.Effect != Deny && len(d.Facts.Writes)+len(d.Facts.Runs)+len(d.Facts.Markers)+len(d.Guarded) > 0
}

// Result is what an orchestrator saw when it ran an action.
type Result struct {
	// ExitCode is nil when it is not known.
	ExitCode *int
	Output   string
	// Background is set when the action was still running as the result was taken.
	Background bool
	// JUnitXML is the report that the run wrote, if the caller has it.
	JUnitXML string
	// WorkspaceDigest is the caller's digest of the workspace as the action ended.
	WorkspaceDigest string
}

// RecordedResult is the record of a result, less its output.
type RecordedResult struct {
	DecisionSeq     int64       `json:"decision_seq"`
	ExitCode        *int        `json:"exit_code,omitempty"`
	Background      bool        `json:"background,omitempty"`
	OutputDigest    string      `json:"output_digest,omitempty"`
	OutputBytes     int         `json:"output_bytes,omitempty"`
	WorkspaceDigest string      `json:"workspace_digest,omitempty"`
	Facts           ResultFacts `json:"facts,omitzero"`
	Counts          []Counted   `json:"counts,omitempty"`
}
