package client

import charterv1 "github.com/charter-governance/charter/proto/charter/v1"

// Confirmable reports whether all that stops an action is rules with `effect: confirm`, so that
// the session's own person may say yes. Put the question to them, never to the agent.
func Confirmable(violations []*charterv1.Violation) bool {
	confirm := false
	for _, violation := range violations {
		switch {
		case violation.GetConfirm() && violation.GetEffect() == charterv1.Effect_EFFECT_ASK:
			confirm = true
		case !Permitted(violation.GetEffect()):
			return false
		}
	}
	return confirm
}
