package model

import (
	"slices"
	"strings"
	"time"
)

// AllRules returns the rules with those in shadow, sorted by id. Nothing that an agent reads may come from it.
func (c *Constitution) AllRules() []Rule {
	if len(c.Shadows) == 0 {
		return c.Rules
	}
	all := slices.Concat(c.Rules, c.Shadows)
	slices.SortFunc(all, func(a, b Rule) int { return strings.Compare(a.ID, b.ID) })
	return all
}

// AnyRule is Rule, but also finds one in shadow.
func (c *Constitution) AnyRule(id string) (*Rule, bool) {
	if rule, found := c.Rule(id); found {
		return rule, true
	}
	return findRule(c.Shadows, id)
}

// Enforced reports whether the rule can stop an action, or warn of one.
func (r *Rule) Enforced() bool { return len(r.Enforce) > 0 && !r.Shadow }

// RuleEffect is the violation's effect as a rule spells it, which tells a confirm from an ask.
func (v *Violation) RuleEffect() Effect {
	if v.Effect == Ask && v.Confirm {
		return Confirm
	}
	return v.Effect
}

// NoteShadowed records what rules in shadow would have done, and keeps the strictest of each. It leaves the earlier list as it is.
func (v *Verdict) NoteShadowed(violations ...Violation) {
	for _, next := range violations {
		v.Shadowed = withGreater(v.Shadowed, next, func(known Violation) (same, less bool) {
			return known.RuleID == next.RuleID, CompareRuleEffects(known.RuleEffect(), next.RuleEffect()) < 0
		})
	}
}

// ShadowHit is the record of what a rule in shadow would have done. It holds no text, so an erasure leaves it whole.
type ShadowHit struct {
	RuleID string `json:"rule_id"`
	Effect Effect `json:"effect"`
	Failed bool   `json:"failed,omitempty"`
}

// ShadowReport is how often a rule in shadow has fired since it last changed, and on what.
type ShadowReport struct {
	// Since is that change or, if Partial is set, the oldest of the decisions that were counted.
	Since                   time.Time
	Partial                 bool
	Count, Failed, Sessions int32
	// Actions are the most frequent, out of Distinct.
	Actions  []ShadowedAction
	Distinct int32
}

// ShadowedAction is an action on which a rule in shadow has fired. The last three fields are of the latest time that it did.
type ShadowedAction struct {
	Action                Action
	Effect                Effect
	Failed                bool
	Count                 int32
	DecisionID, SessionID string
	At                    time.Time
}
