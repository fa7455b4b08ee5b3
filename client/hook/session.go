package hook

import (
	"cmp"
	"context"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	maxTaskBytes  = 256 << 10
	maxAgentBytes = 128
)

// findSession finds or makes the conversation's session and, for a subagent, its child.
func (c *call) findSession(ctx context.Context) error {
	origin, settled, err := c.origin(ctx)
	if err != nil {
		return err
	}
	externalID := c.externalID(c.SessionID)
	err = c.startSession(ctx, &charterv1.StartSessionRequest{
		Agent: string(c.Host), ExternalId: externalID, FollowsExternalId: origin, Task: asTask(c.Prompt), WorkspaceRoot: c.workspaceRoot(),
	})
	if err != nil {
		return err
	}
	if settled {
		c.originNote().remove()
	}
	if c.AgentID == "" {
		return nil
	}
	agent := strings.TrimSuffix(string(c.Host)+"/"+c.AgentType, "/")
	return c.startSession(ctx, &charterv1.StartSessionRequest{
		Agent: cutBytes(agent, maxAgentBytes), ExternalId: externalID + ":" + c.AgentID, ParentId: c.session.GetId(),
	})
}

func (c *call) externalID(conversation string) string { return string(c.Host) + ":" + conversation }

// workspaceRoot is that of the session. Until the session is found, it is the one that a new session would get.
func (c *call) workspaceRoot() string {
	if c.session != nil {
		return c.session.GetWorkspaceRoot()
	}
	return cmp.Or(c.Workspace, workspaceRoot(c.Cwd, c.host().settings.ProjectVariable))
}

func (c *call) startSession(ctx context.Context, req *charterv1.StartSessionRequest) error {
	req.Fleet, req.OmitAgentToken = c.Fleet, true
	started, err := c.client.Sessions.StartSession(ctx, req)
	c.session, c.created = started.GetSession(), started.GetCreated()
	return err
}

func asTask(prompt string) string {
	return cutBytes(strings.ReplaceAll(prompt, "\x00", " "), maxTaskBytes)
}

// end puts work that has no accepted report on record as unverified, without waiting for the session to idle out.
func (c *call) end(ctx context.Context) (reply, error) {
	_, err := c.client.Sessions.EndSession(ctx, &charterv1.EndSessionRequest{SessionId: c.session.GetId()})
	return reply{}, err
}

// halted is a session, or a decision, that says which halts hold.
type halted interface {
	GetFleetHalted() bool
	GetHaltedSessionId() string
}

// haltNotice tells the user what is halted, and who can resume it.
func haltNotice(h halted) string {
	if h.GetFleetHalted() && h.GetHaltedSessionId() == "" {
		return "Charter has halted this session's whole fleet, until someone runs `charter fleet resume`."
	}
	return "Charter has halted this session. An approver can resume it: charter session resume " + h.GetHaltedSessionId()
}
