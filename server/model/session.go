package model

import (
	"cmp"
	"time"
)

// Session is one agent on one task in one workspace.
type Session struct {
	SessionInfo
	WorkspaceID string
	ExternalID  string
	// Owner is the member who has the workspace and the external id to themselves. It is empty if orchestrators share them.
	Owner string
	// Lineage holds the ids from the root of the session's tree down to the session itself.
	Lineage   []string
	StartedBy string
	StartedAt time.Time
	EndedAt   *time.Time
	// Halt is the outermost halt of the session and its ancestors, or else zero.
	Halt SessionHalt
	// FleetHaltReason is set while the fleet is halted.
	FleetHaltReason string
	// Idle is set from the time that the session idles out until it acts again.
	Idle bool
	// HasNotices is set when a skill that it holds was withdrawn and it has not been told.
	HasNotices bool
	// CarriesOn is the earlier tree that the session's own carries on, if any.
	CarriesOn string
	// Failures are kept only under a rule on them, the oldest first.
	Failures []Failure
}

// TreeID names all the sessions that share marks and limits with this one.
func (s *Session) TreeID() string {
	if s.CarriesOn != "" || len(s.Lineage) == 0 {
		return s.CarriesOn
	}
	return s.Lineage[0]
}

// SessionHalt is the halt of one session, which holds for its descendants too.
type SessionHalt struct{ SessionID, Reason string }

// HaltReason says why the session, an ancestor or the fleet is halted.
func (s *Session) HaltReason() string { return cmp.Or(s.FleetHaltReason, s.Halt.Reason) }

// Halted reports whether every action of the session is denied.
func (s *Session) Halted() bool { return s.HaltReason() != "" }

// GateState is what the evidence gate remembers of a session. A verdict of an ancestor counts
// for the session too, since a report covers the work of descendants.
type GateState struct {
	// AcceptedSeq is the last accepted verdict, and SettledSeq the last accepted or unverified one.
	AcceptedSeq, SettledSeq int64
	// Rejections counts the session's own rejected reports since its work was last settled.
	Rejections int
	// LastVerdictSeq is the session's own latest verdict.
	LastVerdictSeq int64
}

// EscalationKind is what raised an escalation.
type EscalationKind string

// The kinds of escalation.
const (
	EscalationAsk        EscalationKind = "ask"
	EscalationHalt       EscalationKind = "halt"
	EscalationViolation  EscalationKind = "violation"
	EscalationUnverified EscalationKind = "unverified"
	EscalationDrift      EscalationKind = "drift"
)

// EscalationState is where an escalation stands.
type EscalationState string

// The states of an escalation. Only an approved ask goes on to be used or to expire, and only an open one lapses.
const (
	EscalationOpen         EscalationState = "open"
	EscalationApproved     EscalationState = "approved"
	EscalationRejected     EscalationState = "rejected"
	EscalationAcknowledged EscalationState = "acknowledged"
	EscalationUsed         EscalationState = "used"
	EscalationExpired      EscalationState = "expired"
	EscalationLapsed       EscalationState = "lapsed"
)

// Escalation is something that a person must see.
type Escalation struct {
	EscalationRaised
	Fleet      string
	SessionID  string
	State      EscalationState
	RaisedAt   time.Time
	ResolvedBy string
	ResolvedAt *time.Time
	Reason     string
	ExpiresAt  *time.Time
	// UsedSeq is the decision that used the approval.
	UsedSeq int64
	// StartedBy, Task, SessionEndedAt and SessionIdle are those of its session.
	StartedBy, Task string
	SessionEndedAt  *time.Time
	SessionIdle     bool
	// HasShown is set while the whole action of an ask is kept.
	HasShown bool
	Votes    []EscalationVote
}
