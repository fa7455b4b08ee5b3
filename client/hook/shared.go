package hook

import (
	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// This file holds what the MCP proxy shares with the hook, so that a call is named, judged and answered alike through both.

// MCPToolName returns the name by which rules know a server's tool.
func MCPToolName(server, tool string) string { return mcpToolName(server, tool) }

// Locate returns the file that a name leads to, which need not exist, and the other absolute names that it has on the way.
func Locate(cwd, name string) (target string, aliases []string) { return locate(cwd, name) }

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

// InconclusiveNote tells the agent about the runs that look like a pass but that the gate will not count.
func InconclusiveNote(checks []*charterv1.CheckResult) string { return inconclusiveNote(checks) }

// Diagnose returns the error of a call to Charter in plain words. The remedy, if there is one, ends in "then ". c may be nil.
func Diagnose(c *client.Client, err error) (cause, remedy string) {
	return progress{client: c}.diagnose(err)
}
