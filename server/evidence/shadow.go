package evidence

import "github.com/charter-governance/charter/server/model"

// CheckShadows notes in a verdict each requirement of a rule in shadow that no fresh pass meets. The action is not
// guarded by them, so they leave nothing owed.
func (g *Gate) CheckShadows(verdict *model.Verdict, current model.ActionFacts, history []model.Event) {
	for _, need := range verdict.ShadowRequirements {
		if why := g.Unmet(need, current, history); why != "" {
			need.Message = why + " " + need.Message
			verdict.NoteShadowed(need.Violation)
		}
	}
}
