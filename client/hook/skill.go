package hook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// refusal is why a skill may not be used.
type refusal struct {
	text string
	// unknown is set when Charter has never heard of the name.
	unknown bool
}

func blockPrompt(r *refusal) reply {
	if r == nil {
		return reply{}
	}
	return reply{block: true, reason: r.text}
}

// expansion handles a typed /name, which may also be a built-in or a custom command.
func (c *call) expansion(ctx context.Context) (reply, error) {
	name := strings.TrimPrefix(c.CommandName, "/")
	folders := c.skillFolders(name)
	if c.ExpansionType == "mcp_prompt" || len(folders) == 0 && c.isCustomCommand(name) {
		return reply{}, nil
	}
	refusal, err := c.activate(ctx, name, folders)
	if refusal != nil && refusal.unknown && len(folders) == 0 {
		return reply{}, nil
	}
	return blockPrompt(refusal), err
}

// activate clears a skill for use. Each copy on disk must be the approved one, since the hook
// cannot tell which of them the host will load.
func (c *call) activate(ctx context.Context, name string, folders []string) (*refusal, error) {
	refuse := func(cause string) *refusal {
		return &refusal{text: fmt.Sprintf("Charter denies the skill %q: %s. `charter skill propose DIR` submits a skill for approval, and `charter skill sync DIR` installs the approved ones.",
			name, strings.TrimSuffix(cause, "."))}
	}
	var digests []string
	for _, folder := range folders {
		digest, err := c.SkillDigest(folder)
		if err != nil {
			return refuse(fmt.Sprintf("its files cannot be compared with the approved ones: %v", err)), nil
		}
		digests = append(digests, digest)
	}
	if digests = slices.Compact(digests); len(digests) > 1 {
		return refuse("its copies differ: " + strings.Join(folders, ", ")), nil
	}
	_, err := c.client.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{
		SessionId: c.session.GetId(), Name: name[strings.LastIndex(name, ":")+1:], Digest: cmp.Or(digests...),
	})
	if code := status.Code(err); code == codes.NotFound || code == codes.InvalidArgument || code == codes.FailedPrecondition {
		r := refuse(status.Convert(err).Message())
		r.unknown = code != codes.FailedPrecondition
		return r, nil
	}
	return nil, err
}
