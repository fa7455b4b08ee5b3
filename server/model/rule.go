package model

import (
	"cmp"
	"slices"
)

// Routed reports whether agents may be shown the rule before they act. A pack's rule speaks only
// when it stops an action, unless its user has given it a scope or left it nothing to enforce.
func (r *Rule) Routed() bool {
	return !r.Shadow && (r.Pack == "" || r.Always || len(r.Paths)+len(r.TaskTypes) > 0 || len(r.Enforce) == 0)
}

// Effects lists the effects of the rule's entries, each once, from the mildest to the strictest.
func (r *Rule) Effects() []Effect {
	var effects []Effect
	for i := range r.Enforce {
		effects = append(effects, cmp.Or(r.Enforce[i].Effect, Deny))
	}
	slices.SortFunc(effects, CompareRuleEffects)
	return slices.Compact(effects)
}

var ruleEffects = []Effect{Warn, Confirm, Ask, Deny, Halt}

// CompareRuleEffects orders the effects that an entry may have, the milder first.
func CompareRuleEffects(a, b Effect) int {
	return cmp.Compare(slices.Index(ruleEffects, a), slices.Index(ruleEffects, b))
}

// RuleChanged records what a revision did to one rule.
type RuleChanged struct {
	ID string `json:"id"`
	// Change is "added", "changed" or "removed".
	Change string `json:"change"`
	// Weakened is set when an action that was stopped might now run, or be stopped more mildly. Reasons say how.
	Weakened bool     `json:"weakened,omitempty"`
	Reasons  []string `json:"reasons,omitempty"`
	// Source is the rule's file, among the organisation's if FromOrg is set. The other two say the same of the revision before.
	Source     string `json:"source,omitempty"`
	FromOrg    bool   `json:"from_org,omitempty"`
	OldSource  string `json:"old_source,omitempty"`
	OldFromOrg bool   `json:"old_from_org,omitempty"`
}
