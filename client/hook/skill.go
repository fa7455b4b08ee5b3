package hook

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// refusal is why a skill may not be used.
type refusal struct{ text string }

func refuseSkill(name, cause string) *refusal {
	return &refusal{fmt.Sprintf("Charter denies the skill %q: %s. `charter skill propose DIR` submits a skill for approval, and `charter skill sync DIR` installs the approved ones.",
		name, strings.TrimSuffix(cause, "."))}
}

func blockPrompt(r *refusal) reply {
	if r == nil {
		return reply{}
	}
	return reply{block: true, reason: r.text}
}

// clearSkills activates the skills that a tool call would load, or that its subagent has loaded.
func (c *call) clearSkills(ctx context.Context) (*refusal, error) {
	if refused, err := c.clearSubagent(ctx); refused != nil || err != nil {
		return refused, err
	}
	tool := c.tool()
	if tool.kind == agentTool {
		return c.launch(ctx, tool)
	}
	if tool.kind != skillTool {
		return nil, nil
	}
	name := strings.TrimPrefix(strings.TrimSpace(field[string](c.ToolInput, tool.input)), "/")
	copies := c.copiesOf(name)
	if len(copies) == 0 && slices.Contains(c.host().skills.bundled, name) && !c.isCustomCommand(name) {
		return nil, nil
	}
	return c.activate(ctx, name, copies)
}

// activateCalled clears the skills that a prompt calls, and those that the main agent's definition loads.
func (c *call) activateCalled(ctx context.Context) (*refusal, error) {
	for _, name := range slices.Sorted(maps.Keys(c.called)) {
		if refused, err := c.activate(ctx, name, c.called[name]); refused != nil || err != nil {
			return refused, err
		}
	}
	return c.activatePreloaded(ctx, c.AgentType)
}

// expansion handles a typed /name, which may also be the host's own or a custom command.
func (c *call) expansion(ctx context.Context) (reply, error) {
	name := strings.TrimPrefix(c.CommandName, "/")
	if c.ExpansionType == "mcp_prompt" || c.CommandSource == "bundled" || c.CommandSource == "builtin" {
		return reply{}, nil
	}
	copies := c.copiesOf(name)
	// A host that names no source leaves a name with no files to be taken for its own.
	if len(copies) == 0 && (c.CommandSource == "" || c.isCustomCommand(name)) {
		return reply{}, nil
	}
	refused, err := c.activate(ctx, name, copies)
	return blockPrompt(refused), err
}

// activate clears a skill for use. Each copy on disk must be the approved one, since the hook
// cannot tell which of them the host will load.
func (c *call) activate(ctx context.Context, name string, copies []skillCopy) (*refusal, error) {
	if len(copies) == 0 {
		return refuseSkill(name, "its files are in none of the host's skill folders, so they cannot be compared with approved ones"), nil
	}
	var digests, folders []string
	for _, s := range copies {
		digest, err := c.SkillDigest(s.folder)
		if err != nil {
			return refuseSkill(name, fmt.Sprintf("its files cannot be compared with the approved ones: %v", err)), nil
		}
		digests, folders = append(digests, digest), append(folders, s.folder)
	}
	if len(slices.Compact(digests)) > 1 {
		return refuseSkill(name, "its copies differ: "+strings.Join(folders, ", ")), nil
	}
	// The digest decides, so an approved skill may lie in a folder of any name.
	var refused *refusal
	for _, known := range slices.Backward(copies[0].names) {
		_, err := c.client.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{SessionId: c.session.GetId(), Name: known, Digest: digests[0]})
		switch status.Code(err) {
		case codes.FailedPrecondition:
			return refuseSkill(name, status.Convert(err).Message()), nil
		case codes.NotFound, codes.InvalidArgument:
			refused = refuseSkill(name, status.Convert(err).Message())
		default:
			return nil, err
		}
	}
	return refused, nil
}
