package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// After holds an entry back until an earlier action has matched one of Entries.
type After struct {
	Entries []Enforcement
	// Text is the entries as compact JSON, and Mark its digest. An action that matches them leaves the mark on its session's tree.
	Text, Mark string
}

// Marks lists the marks that the constitution's rules watch for.
func (c *Constitution) Marks() (marks []string) {
	for _, rule := range c.AllRules() {
		for _, e := range rule.Enforce {
			if e.After != nil && !slices.Contains(marks, e.After.Mark) {
				marks = append(marks, e.After.Mark)
			}
		}
	}
	return marks
}

// LimitScope says who shares a limit.
type LimitScope string

// The values of Limit.Per.
const (
	PerSession   LimitScope = "session"
	PerPrincipal LimitScope = "principal"
	PerFleet     LimitScope = "fleet"
)

// Limit holds an entry back until the actions that it matches would add up to more than Max.
type Limit struct {
	// Sum and Each are CEL expressions. With no Sum, each match counts as one.
	Sum, Each string
	Max       float64
	Per       LimitScope
	// Within is zero for a limit that never renews.
	Within time.Duration
	// Counter names what is counted, within the rule. It leaves out Max and Within, so that a change to them keeps the count.
	Counter string
}

// String gives the maximum and the window, as in "1000 in any 24h".
func (l *Limit) String() string {
	text := strconv.FormatFloat(l.Max, 'f', -1, 64)
	switch {
	case l.Within == 0:
		return text
	case l.Within > Day && l.Within%Day == 0:
		return fmt.Sprintf("%s in any %dd", text, l.Within/Day)
	}
	return text + " in any " + strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(l.Within.String())
}

// MaxFailed bounds Enforcement.Failed.
const MaxFailed = 16

// ReadsPast reports whether the entry depends on earlier actions.
func (e *Enforcement) ReadsPast() bool { return e.After != nil || e.Limit != nil || e.Failed > 0 }

// Sighting says whether an action has left a mark. It never goes down. The numbers are stored.
type Sighting int64

// MaybeSeen stands for an action that may have matched, or of which the record cannot tell.
const (
	NotSeen Sighting = iota
	MaybeSeen
	Seen
)

// Past is what rules may know of the time and of earlier actions. The zero value is a new session at an unknown time.
type Past struct {
	Now time.Time
	// Failures is how many times in a row the same action has just failed in the same way.
	Failures int
	Marks    map[string]Sighting
	// Used answers the verdict's charges, by Charge.Counter.
	Used map[string]Usage
}

// Usage is how much of a limit is used.
type Usage struct {
	Used decimal.Decimal
	// RenewsAt is when enough will be free for the charge, or else zero.
	RenewsAt time.Time
}

// PastUse is what a verdict read of Past, and what its action adds to it. A caller that had not
// filled those parts in must do so, and judge again.
type PastUse struct {
	Clock bool
	// Marks are those that were read, and Leaves those that the action leaves if it runs.
	Marks   []string
	Leaves  []Mark
	Charges []Charge
}

// IsZero reports whether the verdict has nothing to do with the past.
func (u *PastUse) IsZero() bool { return !u.Clock && len(u.Marks)+len(u.Leaves)+len(u.Charges) == 0 }

// Add takes in another reading of the same action. Of a charge that both have, the larger counts.
func (u *PastUse) Add(other PastUse) {
	u.Clock = u.Clock || other.Clock
	for _, mark := range other.Marks {
		u.Read(mark)
	}
	for _, mark := range other.Leaves {
		u.Leave(mark)
	}
	for _, charge := range other.Charges {
		u.Charge(charge)
	}
}

// Read notes that a mark was read.
func (u *PastUse) Read(mark string) {
	if !slices.Contains(u.Marks, mark) {
		u.Marks = append(slices.Clip(u.Marks), mark)
	}
}

// Leave notes a mark that the action leaves.
func (u *PastUse) Leave(mark Mark) {
	u.Leaves = withGreater(u.Leaves, mark, func(m Mark) (same, less bool) { return m.ID == mark.ID, m.Sighting < mark.Sighting })
}

// Charge notes what the action takes from a limit.
func (u *PastUse) Charge(charge Charge) {
	u.Charges = withGreater(u.Charges, charge, func(c Charge) (same, less bool) { return c.Counter == charge.Counter, c.Amount.LessThan(charge.Amount) })
}

// withGreater adds an item, or puts it in the place of a lesser one of its kind. It leaves the given list as it is.
func withGreater[T any](list []T, item T, compare func(T) (same, less bool)) []T {
	for i, known := range list {
		if same, less := compare(known); same && less {
			return slices.Replace(slices.Clone(list), i, i+1, item)
		} else if same {
			return list
		}
	}
	return append(slices.Clip(list), item)
}

// Mark says that an action matches the entries of an After.
type Mark struct {
	ID       string
	Sighting Sighting
}

// Charge is what an action takes from a limit.
type Charge struct {
	RuleID string
	Limit  *Limit
	// Counter tells apart the rules, their limits, and the values of Limit.Each.
	Counter string
	Amount  decimal.Decimal
	// Warns is set if passing the limit stops nothing.
	Warns bool
}

// Exceeds reports whether the charge would take a limit of which so much is used past its maximum.
func (c *Charge) Exceeds(used decimal.Decimal) bool {
	return c.Amount.IsPositive() && used.Add(c.Amount).GreaterThan(decimal.NewFromFloat(c.Limit.Max))
}

// CounterOf names the charge's counter within a fleet, for an action of the given session tree and principal.
func (c *Charge) CounterOf(tree, principal string) string {
	switch c.Limit.Per {
	case PerPrincipal:
		return principal + "\x00" + c.Counter
	case PerFleet:
		return c.Counter
	}
	return tree + "\x00" + c.Counter
}

// Counted is the record of an addition to a counter: that of a rule's limit, or that of a mark, whose total is a Sighting.
type Counted struct {
	Counter string `json:"counter"`
	RuleID  string `json:"rule_id,omitempty"`
	Mark    string `json:"mark,omitempty"`
	// Amount and Total are decimal numbers. Total is all that the counter has ever counted.
	Amount string `json:"amount"`
	Total  string `json:"total,omitempty"`
}

// Failure is one of a session's latest actions that failed.
type Failure struct {
	// Action is a short hash of the action as it is stored, and Seq its decision.
	Action uint32 `json:"action"`
	Seq    int64  `json:"seq"`
}

// SessionCarriedOn records that a session takes on the marks and limits of an earlier tree.
type SessionCarriedOn struct {
	TreeID string `json:"tree_id"`
}

// NotStored stands for file contents in a stored action. It is one plain word, which is safe in a heredoc and between quotes.
const NotStored = "CONTENT_NOT_STORED"

// ExampleStep is an action that comes before the one that an example is about.
type ExampleStep struct {
	RuleExample
	Times  int
	Result Result
}
