package hook

import (
	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// This file holds what the MCP proxy shares with the hook, so that a call is named, judged and answered alike through both.

// Warning returns what the agent is told of a call that is permitted and breaks a rule. For any other it is empty.
func Warning(d *charterv1.CheckActionResponse) string {
	if !client.Permitted(d.GetEffect()) || len(d.GetViolations()) == 0 {
		return ""
	}
	return "Charter permits this call, with a warning:" + listRules(d)
}

// Refusal returns what the agent is told of a call that is not permitted, and whether an approver is worth waiting for.
func Refusal(d *charterv1.CheckActionResponse) (reason string, awaitsApprover bool) {
	r := replyToRefused(d)
	return r.reason, r.awaits != ""
}

// Diagnose returns the error of a call to Charter in plain words. The remedy, if there is one, ends in "then ". c may be nil.
func Diagnose(c *client.Client, err error) (cause, remedy string) {
	return progress{client: c}.diagnose(err)
}
