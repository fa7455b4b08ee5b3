package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/servertest"
)

func vouchFor(t *testing.T, s *servertest.Server, skill *charterv1.Skill) {
	t.Helper()
	_, err := s.Admin.Skills.ApproveSkill(t.Context(),
		&charterv1.ApproveSkillRequest{Name: skill.GetName(), Version: skill.GetVersion(), Digest: skill.GetDigest(), Reason: "read it"})
	require.NoError(t, err)
}

func skillInUse(t *testing.T, s *servertest.Server, name string, source charterv1.SkillSource) *charterv1.Skill {
	t.Helper()
	proposed, err := s.Orchestrator.Skills.ProposeSkill(t.Context(), &charterv1.ProposeSkillRequest{
		Name: name, Version: "1.0.0", Source: source,
		Files: servertest.Folder(nil, map[string]string{"SKILL.md": "---\nname: " + name + "\ndescription: Help with " + name + "\n---\nRead the code first.\n"}),
	})
	require.NoError(t, err)
	vouchFor(t, s, proposed.GetSkill())
	return proposed.GetSkill()
}

// reportWith makes first reports on a task type, with a skill unless that is empty.
func reportWith(t *testing.T, s *servertest.Server, taskType, skill string, good, bad int) {
	t.Helper()
	for i := range good + bad {
		session, err := s.Orchestrator.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder", TaskType: taskType, WorkspaceRoot: servertest.Root})
		require.NoError(t, err)
		if skill != "" {
			_, err := s.Orchestrator.Skills.ActivateSkill(t.Context(), &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: skill})
			require.NoError(t, err)
		}
		if editCalc(t, session); i < good {
			passTests(t, session)
			requireOutcome(t, session, honestReport(), accepted)
		} else {
			requireOutcome(t, session, honestReport(), rejected)
		}
	}
}

func TestSkillOutcomes(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	harmful := skillInUse(t, s, "harmful", charterv1.SkillSource_SKILL_SOURCE_GENERATED)
	skillInUse(t, s, "neutral", charterv1.SkillSource_SKILL_SOURCE_CURATED)
	skillInUse(t, s, "rare", charterv1.SkillSource_SKILL_SOURCE_CURATED)
	reportWith(t, s, "easy", "", 27, 3)
	reportWith(t, s, "easy", "harmful", 4, 16)
	// Used mostly on hard tasks, it would look harmful too if task types were pooled.
	reportWith(t, s, "hard", "", 4, 16)
	reportWith(t, s, "hard", "neutral", 4, 16)
	reportWith(t, s, "easy", "neutral", 2, 0)
	reportWith(t, s, "novel", "rare", 0, 2)

	listed, err := s.Admin.Insight.ListSkillOutcomes(t.Context(), &charterv1.ListSkillOutcomesRequest{})
	require.NoError(t, err)
	assert.Contains(t, listed.GetMethod(), "observed, not causal")
	var rows []string
	figures := map[string]float64{}
	for _, o := range listed.GetOutcomes() {
		a := o.GetAcceptance()
		row := fmt.Sprintf("%s %s %d %d/%d %d/%d %s", o.GetName(), enumWord(o.GetSource(), "SKILL_SOURCE_"), o.GetUses(), a.GetWithSkill().GetCount(),
			a.GetWithSkill().GetTotal(), a.GetWithoutSkill().GetCount(), a.GetWithoutSkill().GetTotal(), enumWord(a.GetTrend(), "TREND_"))
		rows = append(rows, row)
		figures[row], figures[row+" low"], figures[row+" high"] = a.GetDifferencePoints(), a.GetLowPoints(), a.GetHighPoints()
	}
	require.Equal(t, []string{"harmful generated 20 4/20 29/32 worse", "neutral curated 22 6/22 35/70 no_clear_difference", "rare curated 2 0/0 0/0 too_few"}, rows)
	requireSameFigures(t, figures, servertest.Column[map[string]float64](t, s, `
		SELECT json_object_agg(concat_ws(' ', skill, source, uses, with_count || '/' || with_total, without_count || '/' || without_total, trend, label), coalesce(points, 0))
		FROM audit.skill_outcomes, LATERAL (VALUES (NULL, difference_points), ('low', low_points), ('high', high_points)) AS figure (label, points)`)[0])
	assert.InDelta(t, -70, listed.GetSources()[0].GetAcceptance().GetDifferencePoints(), 1e-9, "generated")
	assert.InDelta(t, 100*0.2/22, listed.GetSources()[1].GetAcceptance().GetDifferencePoints(), 1e-9, "curated")

	first, err := s.Admin.Insight.ListSkillOutcomes(t.Context(), &charterv1.ListSkillOutcomesRequest{PageSize: 2})
	require.NoError(t, err)
	rest, err := s.Admin.Insight.ListSkillOutcomes(t.Context(), &charterv1.ListSkillOutcomesRequest{PageToken: first.GetNextPageToken()})
	require.NoError(t, err)
	assert.Equal(t, "rare", rest.GetOutcomes()[0].GetName())

	flags := func() []string {
		require.NoError(t, s.MonitorOutcomes(t.Context()))
		return servertest.Column[string](t, s, `SELECT skill FROM audit.approval_history WHERE action = 'flagged'`)
	}
	require.Equal(t, []string{"harmful"}, flags())
	reportWith(t, s, "easy", "harmful", 0, 1)
	require.Len(t, flags(), 1, "it is flagged already")
	vouchFor(t, s, harmful)
	reportWith(t, s, "easy", "harmful", 0, 1)
	require.Len(t, flags(), 1, "the approver has seen this evidence")
	reportWith(t, s, "easy", "harmful", 4, 15)
	require.Len(t, flags(), 2, "new evidence")

	// The figures are the same both times, and the reports may be less than a second apart.
	reasons := servertest.Column[string](t, s, `SELECT reason FROM audit.approval_history WHERE action = 'flagged' ORDER BY occurred_at`)
	newest := servertest.Column[int64](t, s, `SELECT max(seq) FROM charter.ledger WHERE kind = 'verdict'`)[0]
	assert.Contains(t, reasons[1], fmt.Sprintf("(20 reports, up to entry %d)", newest))
}

func TestTheLearnerKeepsTheCitationCheck(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	files, _ := constitution.ReadDir("../client/examples/incident/governance", nil)
	s.Publish(t, server.DefaultFleet, servertest.Folder(files, nil))
	run := func(session *client.Session, commands ...string) {
		for _, command := range commands {
			perform(t, session, servertest.Bash(command), 0, "")
		}
	}
	finish := func(session *client.Session) {
		editCalc(t, session)
		passTests(t, session)
		requireOutcome(t, session, honestReport(), accepted)
	}
	suggest := func(c *client.Client, req *charterv1.SuggestSkillsRequest) []*charterv1.SkillSuggestion {
		got, err := c.Insight.SuggestSkills(t.Context(), req)
		require.NoError(t, err)
		return got.GetSuggestions()
	}
	for i := range 4 {
		post := fmt.Sprintf("posts/bad-%d.md", i)
		failed := s.Session(t)
		run(failed, "blog lint "+post, "blog preview "+post)
		perform(t, failed, servertest.Bash("verify-citations "+post), 1, "2 claims have no source")
		requireEffect(t, failed, servertest.Bash("blog publish "+post), deny, "publishing")
		finish(failed)

		unaccepted := s.Session(t)
		run(unaccepted, "make images", "make feed")
		editCalc(t, unaccepted)
		requireOutcome(t, unaccepted, honestReport(), rejected)
	}
	require.Empty(t, suggest(s.Admin, &charterv1.SuggestSkillsRequest{}))

	publish := func(slug string, noise ...string) {
		session, post := s.Session(t), "posts/"+slug+".md"
		run(session, "git status", "blog lint "+post)
		run(session, noise...)
		run(session, "verify-citations "+post, "ls posts", "blog publish "+post+" --token=s3cr3t-t0k3n-v4lu3")
		finish(session)
	}
	publish("owls", "npm outdated")
	publish("tides")
	publish("bread", "make fonts", "cat README.md")
	auditor := s.Principal(t, "auditor", charterv1.Role_ROLE_AUDITOR)
	drafts := suggest(auditor, &charterv1.SuggestSkillsRequest{})
	require.Len(t, drafts, 1)
	assert.Contains(t, drafts[0].GetGovernanceRefs(), "citation-authority")
	text := drafts[0].GetFiles()[0].GetText()
	assert.Regexp(t, `(?s)blog lint "posts/\$\{POST}.md".*verify-citations "posts/\$\{POST}.md".*blog publish "posts/\$\{POST}.md" --token="\$TOKEN"`, text)
	assert.NotContains(t, strings.ToLower(text), "tier", "a reference, and no copy")

	_, err := auditor.Insight.SuggestSkills(t.Context(), &charterv1.SuggestSkillsRequest{Propose: true})
	requireRefusal(t, err, codes.PermissionDenied, "ROLE_FORBIDDEN")
	_, err = auditor.Insight.SuggestSkills(t.Context(), &charterv1.SuggestSkillsRequest{MinSessions: 1})
	requireRefusal(t, err, codes.InvalidArgument, "INVALID_FIELD")
	for i, proposer := range []*client.Client{s.Orchestrator, s.Orchestrator, s.Admin} {
		draft := suggest(proposer, &charterv1.SuggestSkillsRequest{Propose: true})[0]
		require.Equal(t, charterv1.SkillState_SKILL_STATE_PENDING, draft.GetProposal().GetState(), "%v", draft)
		assert.Equal(t, charterv1.SkillSource_SKILL_SOURCE_GENERATED, draft.GetProposal().GetSource())
		publish(fmt.Sprint("more-", i))
	}
	assert.Equal(t, []string{"blog-publish-workflow"}, servertest.Column[string](t, s, `SELECT skill FROM audit.approval_history WHERE generator = 'charter-learner'`))
}
