package model

import (
	"slices"
	"time"
)

// Erased stands in for text that an erasure took away. It is also the one key left of labels and arguments.
const Erased = "[erased]"

// ErasableKinds are the kinds of entry that can hold text of a session.
var ErasableKinds = []EntryKind{
	EntryDecision, EntryResult, EntryDelivery, EntryVerdict, EntryTurnLeftOpen, EntrySessionStarted,
	EntrySessionHalted, EntrySessionResumed, EntryEscalationRaised, EntryEscalationVoted, EntryEscalationResolved,
}

// Erasable reports whether an entry of this kind can have its text erased.
func (k EntryKind) Erasable() bool { return slices.Contains(ErasableKinds, k) }

// ErasureScope says what an erasure was asked for.
type ErasureScope string

// The values of TextErased.Scope.
const (
	EraseEntry     ErasureScope = "entry"
	EraseSession   ErasureScope = "session"
	ErasePrincipal ErasureScope = "principal"
	// EraseExpired is Charter's own, under privacy.retention.
	EraseExpired ErasureScope = "retention"
)

// TextErased records one step of an erasure. Its attachment lists the entries, each with the digest of what is left of it.
type TextErased struct {
	Scope ErasureScope `json:"scope"`
	// Target is the entry, the session or the principal that was named.
	Target  string `json:"target,omitempty"`
	Reason  string `json:"reason"`
	Entries int64  `json:"entries"`
	// Before is the time up to which text had expired.
	Before *time.Time `json:"before,omitempty"`
}

// HasErasedLabels reports whether the labels that rules would read are gone. A child inherits that with its parent's labels.
func (s *SessionInfo) HasErasedLabels() bool {
	_, erased := s.Labels[Erased]
	return erased
}

// SaltKey holds random bytes in the body of an erasable entry. They go with its text, so that its hash then confirms no guess.
const SaltKey = "salt"
