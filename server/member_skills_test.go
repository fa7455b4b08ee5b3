package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func TestAColleaguesProposalIsHiddenUntilItIsApproved(t *testing.T) {
	t.Parallel()
	b, ctx := startBlogFleet(t), t.Context()
	member, colleague := twoMembers(t, b.Server)
	const steps = honestSteps + "Read the draft aloud once, mend each clumsy sentence, and then ask the editor of the week for a second look at its title.\n"
	proposal := skillProposal("merger", "1.0.0", steps)
	proposal.SessionId = startAs(t, member, &charterv1.StartSessionRequest{}).ID
	proposed := b.submit(member, proposal, skillPending)
	session := startAs(t, colleague, &charterv1.StartSessionRequest{})
	seenBy := func(c *client.Client) string {
		listed, err := c.Skills.ListSkills(ctx, &charterv1.ListSkillsRequest{})
		require.NoError(t, err)
		constraints, err := c.Constitution.ListConstraints(ctx, &charterv1.ListConstraintsRequest{})
		require.NoError(t, err)
		return listed.String() + constraints.String()
	}

	assert.Contains(t, seenBy(member), proposal.GetSessionId())
	assert.NotContains(t, b.submit(colleague, skillProposal("twin", "1.0.0", steps), skillPending).String(), "merger")
	triplet := b.submit(b.Orchestrator, skillProposal("triplet", "1.0.0", steps), skillPending)
	assert.Contains(t, triplet.String(), "merger")
	b.approve(b.reviewer, triplet, skillApproved)
	for _, c := range []*client.Client{colleague, b.Dial(t, session.AgentToken)} {
		assert.NotContains(t, seenBy(c), "merger")
		_, err := c.Skills.GetSkill(ctx, &charterv1.GetSkillRequest{Name: "merger"})
		requireRefusal(t, err, codes.NotFound, "SKILL_NOT_FOUND")
		_, err = c.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: "merger"})
		requireRefusal(t, err, codes.NotFound, "SKILL_NOT_FOUND")
		_, err = c.Skills.WithdrawSkill(ctx, &charterv1.WithdrawSkillRequest{Name: "merger", Version: "1.0.0"})
		requireRefusal(t, err, codes.NotFound, "SKILL_NOT_FOUND")
	}
	assert.Empty(t, b.submit(colleague, skillProposal("merger", "1.0.0", steps), skillPending).GetSessionId())

	b.approve(b.reviewer, proposed, skillApproved)
	activated, err := colleague.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: "merger"})
	require.NoError(t, err)
	got, err := colleague.Skills.GetSkill(ctx, &charterv1.GetSkillRequest{Name: "merger", IncludeFiles: true})
	require.NoError(t, err)
	assert.NotEmpty(t, got.GetSkill().GetFiles())
	assert.Contains(t, seenBy(colleague), "merger")
	assert.NotContains(t, seenBy(colleague)+activated.String()+got.String(), proposal.GetSessionId())
}
