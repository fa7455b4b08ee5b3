package hook

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func (c *call) beforeTool(ctx context.Context) (reply, error) {
	req, err := c.checkRequest()
	if err != nil {
		return reply{}, err
	}
	if err := c.completeRequest(ctx, req); err != nil {
		return reply{}, err
	}
	decision, err := c.client.Actions.CheckAction(ctx, req)
	if err != nil {
		return reply{}, err
	}
	r := c.replyTo(decision)
	return c.afterVerdict(ctx, r)
}

// ErrOldServer means that the server would ignore the aliases of a check, and let a link lead round a rule.
var ErrOldServer = errors.New("the server is older than this hook, and does not apply rules through symbolic links or in worktrees: upgrade it")

// completeRequest adds a command's local facts and the other names of its files. Only the server can
// tell what a command runs and touches, and only the hook what is there and where links lead.
func (c *call) completeRequest(ctx context.Context, req *charterv1.CheckActionRequest) (err error) {
	var explained *charterv1.ExplainActionResponse
	switch {
	case c.isShell():
		explained, err = c.gatherFacts(ctx, req)
	case c.isMCP():
		explained, err = c.aliasToolFiles(ctx, req)
	case c.printsMatches():
		explained, err = GatherFacts(ctx, req.GetAction(), c.session.GetWorkspaceRoot(), c.explain)
	case len(req.GetAliases()) > 0:
		explained, err = c.explain(ctx, req.GetAction())
	}
	if err != nil {
		return err
	}
	// Targets and aliases came with the same version of the server.
	if len(explained.GetReads())+len(explained.GetWrites()) > 0 && len(explained.GetReadTargets())+len(explained.GetWriteTargets()) == 0 {
		return ErrOldServer
	}
	if c.isShell() {
		req.Aliases = append(req.Aliases, c.shellAliases(explained)...)
	}
	return nil
}

func (c *call) explain(ctx context.Context, action *charterv1.Action) (*charterv1.ExplainActionResponse, error) {
	return c.client.Actions.ExplainAction(ctx, &charterv1.ExplainActionRequest{SessionId: c.session.GetId(), Action: action})
}

// callID ties a result to its decision. Where the host gives no id it is new each time, since a
// repeated one would pass for a retry and reuse a one-time approval.
func (c *call) callID() string {
	if c.ToolUseID == "" {
		c.ToolUseID = rand.Text()
	}
	return c.ToolUseID
}

func (c *call) replyTo(d *charterv1.CheckActionResponse) reply {
	switch {
	case client.Permitted(d.GetEffect()):
		return reply{context: Paragraphs(Warning(d), d.GetContext())}
	case c.mayConfirm(d):
		c.noteQuestion(d.GetEscalationId())
		return reply{permission: ask, reason: "Charter asks you to confirm this call. Do you want it to run?" + listRules(d), context: d.GetContext()}
	}
	return replyToRefused(d)
}

func replyToRefused(d *charterv1.CheckActionResponse) reply {
	r := reply{permission: deny, context: d.GetContext()}
	switch {
	case d.GetHalted():
		r.reason = "Charter has halted this session, and denies every call until a person resumes it. Stop and tell the user." + listRules(d)
		r.notice = haltNotice(d)
	case d.GetEffect() == charterv1.Effect_EFFECT_ASK:
		return replyToAsk(d)
	default:
		r.reason = "Charter denies this call:" + listRules(d)
	}
	return r
}

func listRules(d *charterv1.CheckActionResponse) string {
	var rules strings.Builder
	for _, violation := range d.GetViolations() {
		fmt.Fprintf(&rules, "\n- %s: %s", violation.GetRuleId(), violation.GetMessage())
	}
	return rules.String()
}
