package model

import (
	"slices"
	"strings"
	"time"
)

// Approvers is a quorum: so many different approvers, each in one of the groups if any are given.
// The zero value asks for no more than any ask does.
type Approvers struct {
	Quorum int      `json:"quorum"`
	Groups []string `json:"groups,omitempty"`
}

// Admits reports whether an approver with these groups counts.
func (a Approvers) Admits(groups []string) bool {
	return len(a.Groups) == 0 || slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(a.Groups, group) })
}

// Implies reports whether votes that meet this quorum always meet the other.
func (a Approvers) Implies(other Approvers) bool {
	admitsOthers := len(a.Groups) == 0 || slices.ContainsFunc(a.Groups, func(group string) bool { return !slices.Contains(other.Groups, group) })
	return a.Quorum >= other.Quorum && (len(other.Groups) == 0 || !admitsOthers)
}

func (a Approvers) String() string {
	text := Count(max(a.Quorum, 1), "approver")
	if len(a.Groups) > 0 {
		text += " in " + strings.Join(a.Groups, " or ")
	}
	return text
}

// Quorums must all be met. None implies another.
type Quorums []Approvers

// Implies reports whether votes that meet these quorums always meet the others.
func (q Quorums) Implies(others ...Approvers) bool {
	return !slices.ContainsFunc(others, func(other Approvers) bool {
		return other.Quorum > 0 && !slices.ContainsFunc(q, func(own Approvers) bool { return own.Implies(other) })
	})
}

// With returns the quorums that ask for all that these and the others do. It changes neither.
func (q Quorums) With(others ...Approvers) Quorums {
	for _, other := range others {
		if !q.Implies(other) {
			q = append(slices.DeleteFunc(slices.Clone(q), other.Implies), other)
		}
	}
	return q
}

// String says whose yes is needed, as in "2 approvers in sre and 1 approver in legal".
func (q Quorums) String() string {
	if len(q) == 0 {
		return Approvers{}.String()
	}
	needs := make([]string, len(q))
	for i, quorum := range q {
		needs[i] = quorum.String()
	}
	return strings.Join(needs, " and ")
}

// Consent says whose yes an ask needs. The zero value needs that of one approver.
type Consent struct {
	// Confirm is set when the session's own person may say yes.
	Confirm   bool    `json:"confirm,omitempty"`
	Approvers Quorums `json:"approvers,omitempty"`
}

// ConsentFor returns what satisfies every violation that asks.
func ConsentFor(violations ...Violation) Consent {
	consent := Consent{Confirm: true}
	for _, v := range violations {
		if v.Effect == Ask {
			consent = Consent{Confirm: consent.Confirm && v.Confirm, Approvers: consent.Approvers.With(v.Approvers...)}
		}
	}
	return consent
}

// Implies reports whether a yes that satisfies this always satisfies the other.
func (c Consent) Implies(other Consent) bool {
	return (!c.Confirm || other.Confirm) && c.Approvers.Implies(other.Approvers...)
}

// DeclinedInHost is the reason of a confirmation that was refused in the prompt of the agent's host. That no
// often means "not yet", and only its own person is troubled by a repeat, so the action may ask again.
const DeclinedInHost = "The session's own person said no when the agent's host asked."

// WasDeclinedInHost reports whether a rejected ask was closed by such a no.
func (e *Escalation) WasDeclinedInHost() bool { return e.Confirm && e.Reason == DeclinedInHost }

// EscalationVoted records one approver's yes to an ask that needs a quorum.
type EscalationVoted struct {
	ID     string   `json:"id"`
	Role   Role     `json:"role"`
	Groups []string `json:"groups,omitempty"`
	Reason string   `json:"reason,omitempty"`
	VoteOrigin
}

// EscalationVote is a vote, with its voter as they stand now.
type EscalationVote struct {
	EscalationVoted
	By string    `json:"by"`
	At time.Time `json:"at"`
	// StillApprover is set unless the voter has since lost the right to decide in the fleet.
	StillApprover bool     `json:"still_approver"`
	GroupsNow     []string `json:"groups_now"`
}

// Shown is the whole of an asked action, masked, as its approver sees it. It is kept outside the
// ledger, and only while the ask is open.
type Shown struct {
	// Action has no facts. Its contents follow it, since its JSON leaves them out.
	Action     Action        `json:"action"`
	Content    string        `json:"content,omitempty"`
	OldContent string        `json:"old_content,omitempty"`
	Reasons    []ShownReason `json:"reasons"`
	Paths      []TouchedPath `json:"paths,omitempty"`
	Changes    []FileChange  `json:"changes,omitempty"`
	Scripts    []ShownScript `json:"scripts,omitempty"`
	// MaskedValues counts the different values that are masked.
	MaskedValues int `json:"masked_values,omitempty"`
}

// ShownReason is one rule that asks.
type ShownReason struct {
	RuleID  string `json:"rule"`
	Message string `json:"message"`
	Confirm bool   `json:"confirm,omitempty"`
}

// TouchedPath is a path, and what an action does to it.
type TouchedPath struct {
	Path string `json:"path"`
	// Use is "read", "write", "edit", "append" or "remove".
	Use       string    `json:"use"`
	Certainty Certainty `json:"certainty,omitempty"`
	Recursive bool      `json:"recursive,omitempty"`
	// Alias is set on another name of one of the action's files.
	Alias bool `json:"alias,omitempty"`
}

// FileChange is the text that an action writes to one file, as a unified diff.
type FileChange struct {
	Path string `json:"path"`
	Diff string `json:"diff"`
}

// ShownScript is a file that an action may run. Text is empty if the file could not be read.
type ShownScript struct {
	Path string `json:"path"`
	Text string `json:"text,omitempty"`
}

// MaxArgumentDepth keeps an answer within the 100 nested messages that protobuf reads in Python, Java
// and C++; a level of JSON takes three. Else one agent's arguments could make a whole list unreadable.
const MaxArgumentDepth = 24
