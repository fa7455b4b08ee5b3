package hook

import (
	"context"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	maxTaskBytes  = 256 << 10
	maxAgentBytes = 128
	// routingMargin is the part of the host's limit that is kept for text sent along with the routed rules.
	routingMargin = 1000
)

// findSession finds or makes the conversation's session and, for a subagent, its child.
func (c *call) findSession(ctx context.Context) error {
	externalID := string(c.Host) + ":" + c.SessionID
	err := c.startSession(ctx, &charterv1.StartSessionRequest{
		Agent: string(c.Host), ExternalId: externalID, Task: asTask(c.Prompt), WorkspaceRoot: workspaceRoot(c.Cwd, c.host().settings.ProjectVariable),
	})
	if err != nil {
		return err
	}
	if c.AgentID == "" {
		return nil
	}
	agent := strings.TrimSuffix(string(c.Host)+"/"+c.AgentType, "/")
	return c.startSession(ctx, &charterv1.StartSessionRequest{
		Agent: cutBytes(agent, maxAgentBytes), ExternalId: externalID + ":" + c.AgentID, ParentId: c.session.GetId(),
	})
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

// start delivers the rules to a context that is new, resumed or just compacted. These events carry
// no task, so the user's latest prompts stand for it.
func (c *call) start(ctx context.Context) (reply, error) {
	rules, err := c.route(ctx, &charterv1.RouteRulesRequest{
		Task:      recentPrompts(c.TranscriptPath),
		Compacted: c.Source == "compact" || c.Source == "clear",
	})
	// The agent needs the id to report through charter mcp, which the host starts without one.
	return reply{context: "Charter session_id: " + c.session.GetId() + "\n\n" + rules}, err
}

func (c *call) prompt(ctx context.Context) (reply, error) {
	if c.isFromHost() {
		return reply{}, nil
	}
	for _, name := range c.host().skills.skillsNamed(c.Prompt) {
		if folders := c.skillFolders(name); len(folders) > 0 {
			if refusal, err := c.activate(ctx, name, folders); err != nil {
				return reply{}, err
			} else if refusal != nil {
				return blockPrompt(refusal), nil
			}
		}
	}
	rules, err := c.route(ctx, &charterv1.RouteRulesRequest{Task: c.Prompt, OnlyNew: true})
	return reply{context: rules}, err
}

func (c *call) route(ctx context.Context, req *charterv1.RouteRulesRequest) (string, error) {
	req.SessionId, req.Task, req.MaxChars = c.session.GetId(), asTask(req.GetTask()), int32(c.host().maxText-routingMargin)
	routed, err := c.client.Routing.RouteRules(ctx, req)
	return routed.GetContext(), err
}

// end puts work that has no accepted report on record as unverified, without waiting for the session to idle out.
func (c *call) end(ctx context.Context) (reply, error) {
	_, err := c.client.Sessions.EndSession(ctx, &charterv1.EndSessionRequest{SessionId: c.session.GetId()})
	return reply{}, err
}
