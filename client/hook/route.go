package hook

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	// routingMargin is the part of the host's limit that is kept for text sent along with the routed rules.
	routingMargin = 1000
	// maxCutNames bounds the list of the rules that were cut, which must fit in that margin.
	maxCutNames = 600
)

// start delivers the rules to a context that is new, resumed or just compacted. These events carry
// no task, so the user's latest prompts stand for it, or the call that started a subagent.
func (c *call) start(ctx context.Context) (reply, error) {
	task := c.Prompt
	if c.AgentID != "" {
		task = cmp.Or(task, c.subagentTask())
	}
	if task == "" {
		task = recentPrompts(c.TranscriptPath)
	}
	r, err := c.route(ctx, &charterv1.RouteRulesRequest{Task: task, Compacted: c.Source == "compact" || c.Source == "clear"})
	// The agent needs the id to report through charter mcp, which the host starts without one.
	r.context = Paragraphs(sessionMark+c.session.GetId(), r.context)
	return r, err
}

func (c *call) prompt(ctx context.Context) (reply, error) {
	if c.isFromHost() {
		return reply{}, nil
	}
	if refused, err := c.activateCalled(ctx); refused != nil || err != nil {
		return blockPrompt(refused), err
	}
	return c.route(ctx, &charterv1.RouteRulesRequest{Task: c.Prompt, OnlyNew: true})
}

// route returns the rules as context. The server never cuts the constitution or an always-on rule, so
// they may be more than the host passes on. The agent and the user are then told what was left out.
func (c *call) route(ctx context.Context, req *charterv1.RouteRulesRequest) (reply, error) {
	budget := c.host().maxText - routingMargin
	req.SessionId, req.Task, req.MaxChars = c.session.GetId(), asTask(req.GetTask()), int32(budget)
	if req.GetTask() != "" {
		req.WorkspaceFiles, req.Dependencies = Outline(c.workspaceRoot(), realPath(c.Cwd))
	}
	routed, err := c.client.Routing.RouteRules(ctx, req)
	text := routed.GetContext()
	if len(c.Host.head(text, budget+maxCutNames)) == len(text) {
		return reply{context: text}, err
	}
	kept := c.Host.head(text, budget)
	cut := cutParts(routed, len(kept))
	return reply{
		context: fmt.Sprintf("%s\n\n[Cut to the host's size limit: %s. They apply all the same. Read each with `charter rule show ID`, or all with `charter route`.]", kept, cut),
		notice:  fmt.Sprintf("Charter's rules are longer than %s passes on, so the agent was not shown the whole of: %s. They are still enforced.", c.Host.Title(), cut),
	}, err
}

// cutParts names what does not end within the first kept bytes of the context.
func cutParts(routed *charterv1.RouteRulesResponse, kept int) string {
	text := "\n" + routed.GetContext()
	var names []string
	last := "the constitution"
	for _, summarized := range []bool{false, true} { // The rules that are given whole come first.
		for _, rule := range routed.GetRules() {
			if rule.GetSummarized() != summarized {
				continue
			}
			heading := "\n## " + rule.GetId() + "\n"
			if summarized {
				heading = "\n- " + rule.GetId()
			}
			if strings.LastIndex(text, heading) > kept {
				names = append(names, last)
			}
			last = rule.GetId()
		}
	}
	names = append(names, last)
	for shown := len(names); ; shown-- {
		list := strings.Join(names[:shown], ", ")
		if shown < len(names) {
			list += fmt.Sprintf(" and %d more", len(names)-shown)
		}
		if len(list) <= maxCutNames || shown == 1 {
			return list
		}
	}
}

// afterVerdict clears the skills of a call that the rules let through, and gives the rules to a session that had no start event.
func (c *call) afterVerdict(ctx context.Context, r reply) (reply, error) {
	if r.permission != deny {
		if refused, err := c.clearSkills(ctx); err != nil {
			return reply{}, err
		} else if refused != nil {
			r = reply{permission: deny, reason: refused.text, context: r.context}
		}
	}
	if c.created {
		rules, _ := c.start(ctx) // The decision stands even if routing fails.
		r.context = Paragraphs(r.context, rules.context)
	}
	return r, nil
}
