package priors

import (
	"errors"

	"cel.dev/cel-go/cel"

	"github.com/charter-governance/charter/server/model"
)

// The rules in shadow are a policy of their own, so that they can neither hide an enforced rule's violation nor cause one of Charter's.

// shadowBudget bounds all their conditions together for one reading of an action. A check that took too long would be a denial.
const shadowBudget = 2 * costLimit

var errShadowBudget = errors.New("the conditions of the rules in shadow cost too much for this action")

func compileShadows(c *model.Constitution) (*Policy, []model.Problem) {
	if len(c.Shadows) == 0 {
		return nil, nil
	}
	alone := *c
	alone.Rules, alone.Shadows = c.Shadows, nil
	policy, problems := Compile(&alone)
	policy.inShadow = true
	return policy, problems
}

// addShadows adds to a verdict what the rules in shadow would have done. They mark and count as the others do.
func (p *Policy) addShadows(to *evaluation) {
	ev := p.shadows.newEvaluation(to.action, to.effects, to.session)
	if p.shadows.tryAll(ev); ev.effects.WithScripts != nil {
		p.shadows.addScripts(ev)
	}
	to.verdict.Shadowed = ev.verdict.Violations
	to.verdict.ShadowRequirements = ev.verdict.Requirements[:min(len(ev.verdict.Requirements), maxRequirements)]
	to.verdict.Use.Add(ev.verdict.Use)
}

func (ev *evaluation) spend(details *cel.EvalDetails) {
	if spent := details.ActualCost(); spent != nil {
		ev.spent += *spent
	}
}

// OnlyShadowsWatch reports whether no enforced rule depends on a mark.
func (p *Policy) OnlyShadowsWatch(mark string) bool {
	for i := range p.entries {
		if p.entries[i].mark == mark {
			return false
		}
	}
	return true
}

// InShadow reports whether a rule is in shadow.
func (p *Policy) InShadow(ruleID string) bool {
	rule, found := p.constitution.AnyRule(ruleID)
	return found && rule.Shadow
}
