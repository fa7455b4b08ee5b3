package model

import (
	"slices"
	"time"
)

// ExceptionGranted records an exception. With neither Principal nor SessionID, it covers the whole fleet.
type ExceptionGranted struct {
	ID        string    `json:"id"`
	RuleID    string    `json:"rule_id"`
	Principal string    `json:"principal,omitempty"`
	SessionID string    `json:"session_id,omitempty"`
	Reason    string    `json:"reason"`
	ExpiresAt time.Time `json:"expires_at"`
}

// ExceptionRevoked records the early end of an exception.
type ExceptionRevoked struct {
	ID     string `json:"id"`
	Reason string `json:"reason,omitempty"`
}

// ExceptionState says whether an exception holds.
type ExceptionState string

// ExceptionActive is the state of one that has neither expired nor been revoked.
const ExceptionActive ExceptionState = "active"

// Exception lifts one rule of a fleet for a time.
type Exception struct {
	ExceptionGranted
	Fleet     string
	GrantedBy string
	GrantedAt time.Time
	// State is as of the time that it was read.
	State                   ExceptionState
	RevokedBy, RevokeReason string
	RevokedAt               *time.Time
}

// Covers reports whether the exception is for a principal's action in a session of its fleet. It is never for its grantor.
func (x *Exception) Covers(s *Session, principal string) bool {
	return principal != x.GrantedBy && s.StartedBy != x.GrantedBy &&
		(x.Principal == "" || x.Principal == principal) && (x.SessionID == "" || slices.Contains(s.Lineage, x.SessionID))
}

// Lift names an exception and the rule that it lifts.
type Lift struct {
	ID     string `json:"id"`
	RuleID string `json:"rule_id"`
}

// NoteLifted records the exceptions that the action has needed, each once.
func (v *Verdict) NoteLifted(lifts ...Lift) {
	for _, lift := range lifts {
		if !slices.Contains(v.Lifted, lift) {
			v.Lifted = append(slices.Clip(v.Lifted), lift)
		}
	}
}

// LiftOf finds the exception to a rule among those that hold for the action.
func LiftOf(lifts []Lift, ruleID string) (Lift, bool) {
	i := slices.IndexFunc(lifts, func(lift Lift) bool { return lift.RuleID == ruleID })
	if i < 0 {
		return Lift{}, false
	}
	return lifts[i], true
}
