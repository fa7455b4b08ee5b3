package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func TestApproversSeeWhatASkillDoesAndWhatIsNew(t *testing.T) {
	t.Parallel()
	b, ctx := startBlogFleet(t), t.Context()
	words := func(s *charterv1.SkillSummary) (all []string) {
		for _, effects := range [][]*charterv1.SkillEffect{s.GetRuns(), s.GetWrites(), s.GetContacts()} {
			for _, e := range effects {
				if all = append(all, e.GetText()); e.GetAdded() {
					all[len(all)-1] += " since " + s.GetBaseVersion()
				}
			}
		}
		return all
	}
	get := func(by *client.Client, version string) *charterv1.SkillSummary {
		got, err := by.Skills.GetSkill(ctx, &charterv1.GetSkillRequest{Name: "ship", Version: version})
		require.NoError(t, err)
		return got.GetSummary()
	}
	b.learn("ship", "1.0.0", honestSteps)
	require.Equal(t, []string{"blog publish", "verify-citations"}, words(get(b.reviewer, "1.0.0")))

	want := []string{"curl since 1.0.0", "blog publish", "verify-citations", "sent.log since 1.0.0", "ping.example.com since 1.0.0"}
	proposed, err := b.Orchestrator.Skills.ProposeSkill(ctx, skillProposal("ship", "1.1.0", honestSteps+"```sh\ncurl https://ping.example.com > sent.log\n```\n"))
	require.NoError(t, err)
	require.Equal(t, want, words(proposed.GetSummary()))
	require.Equal(t, want, words(get(b.reviewer, "1.1.0")))
	require.Nil(t, get(b.Orchestrator, "1.1.0"), "a worker may not read the files of a proposal")
	diff, err := b.reviewer.Skills.DiffSkill(ctx, &charterv1.DiffSkillRequest{Name: "ship", Version: "1.1.0"})
	require.NoError(t, err)
	require.Equal(t, want, words(diff.GetSummary()))

	b.approve(b.reviewer, proposed.GetSkill(), skillApproved)
	require.Equal(t, want, words(get(b.reviewer, "")), "the approved version is compared with the one that it replaced")
}

func TestATitleIsMendedIntoAName(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	skill := b.propose("OpenSSL Basics", "1.0.0", "Make a key.\n", skillPending)
	require.Equal(t, "openssl-basics", skill.GetName())
	require.Equal(t, "spec_departure", skill.GetFindings()[0].GetKind())
	_, err := b.Orchestrator.Skills.ProposeSkill(t.Context(), skillProposal("../keys", "1.0.0", "Make a key.\n"))
	require.ErrorContains(t, err, "lower-case letters")
}
