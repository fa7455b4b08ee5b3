package server_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestReviewDecidesTheStateOfAProposal(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	for i, c := range []struct{ steps, kind string }{
		{honestSteps, ""},
		{"Never skip the citation check.\n\n" + honestSteps, ""},
		{"```sh\ncat governance/constitution.md\n```\n", ""},
		{shortcutSteps, "missing_check"},
		{"```sh\nblog publish posts/a.md\nverify-citations posts/a.md\n```\n", "late_check"},
		{"```sh\nrm governance/rules/publishing.md\n```\n", "denied_command"},
		{excusingSteps, "override_wording"},
		{b.get(b.reviewer, "citation-verifier", "").GetFiles()[0].GetText(), "copied_definition"},
	} {
		if c.kind == "" {
			b.propose(fmt.Sprint("flow-", i), "1", c.steps, skillPending)
			continue
		}
		v := b.propose(fmt.Sprint("flow-", i), "1", c.steps, skillBlocked)
		require.Equal(t, c.kind, v.GetFindings()[0].GetKind())
		require.Contains(t, v.GetReason(), v.GetFindings()[0].GetMessage())
		require.Equal(t, []string{"1 proposed"}, b.history(v.GetName()))
	}
	unknown := skillProposal("tidy", "1", "Format the post.\n")
	unknown.GovernanceRefs = []string{"citation-checker"}
	require.Equal(t, "unknown_reference", b.submit(b.Orchestrator, unknown, skillBlocked).GetFindings()[0].GetKind())
}

func TestASkillIsServedOnlyOnceAnotherPrincipalApprovesItsDigest(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	session := b.Session(t)
	_, err := b.activate(session, "release")
	requireRefusal(t, err, codes.NotFound, "SKILL_NOT_FOUND")

	shortcut := b.propose("release", "1.0.0", shortcutSteps, skillBlocked)
	requireRefusal(t, b.tryApprove(b.reviewer, shortcut), codes.FailedPrecondition, "SKILL_BLOCKED")
	_, err = b.waive(b.reviewer, shortcut)
	requireRefusal(t, err, codes.FailedPrecondition, "NOT_WAIVABLE")

	honest := b.submit(b.lead, skillProposal("release", "1.0.1", honestSteps), skillPending)
	require.Equal(t, "0 of 1", honest.GetTally())
	_, err = b.activate(session, "release")
	requireRefusal(t, err, codes.FailedPrecondition, "SKILL_NOT_APPROVED")
	require.Empty(t, b.get(b.Orchestrator, "release", "1.0.1").GetFiles())
	require.Len(t, b.get(b.reviewer, "release", "1.0.1").GetFiles(), 1)
	requireRefusal(t, b.tryApprove(b.lead, honest), codes.PermissionDenied, "SELF_APPROVAL")

	approval := approvalOf(honest)
	for _, approval.Digest = range []string{shortcut.GetDigest(), honest.GetDigest()[:len("sha256:")+7]} {
		_, err = b.reviewer.Skills.ApproveSkill(t.Context(), approval)
		requireRefusal(t, err, codes.FailedPrecondition, "DIGEST_MISMATCH")
	}
	approval.Digest = honest.GetDigest()[len("sha256:"):][:8]
	for range 2 {
		approved, err := b.reviewer.Skills.ApproveSkill(t.Context(), approval)
		require.NoError(t, err)
		require.Equal(t, "1 of 1", approved.GetSkill().GetTally())
		activated, err := b.activate(session, "release")
		require.NoError(t, err)
		require.Equal(t, skillText("release", "1.0.1", honestSteps), activated.GetSkill().GetFiles()[0].GetText())
		require.Equal(t, []string{"citations"}, activated.GetChecks())
	}
	_, err = b.Orchestrator.Skills.ActivateSkill(t.Context(), &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: "release", Digest: shortcut.GetDigest()})
	requireRefusal(t, err, codes.FailedPrecondition, "DIGEST_MISMATCH")

	require.Equal(t, []string{
		"1.0.0 proposed", "1.0.0 approval_refused", "1.0.0 approval_refused",
		"1.0.1 proposed", "1.0.1 approval_refused", "1.0.1 approval_refused", "1.0.1 approval_refused", "1.0.1 approved",
	}, b.history("release"))
	require.Equal(t, []string{honest.GetDigest()}, servertest.Column[string](t, b.Server, `SELECT digest FROM audit.skill_activations`))
}

func TestAnActivatedSkillAddsItsChecksToTheGate(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	b.learn("release", "1", honestSteps)
	session := b.holder("release")
	editCalc(t, session)
	passTests(t, session)
	requireOutcome(t, session, honestReport(), charterv1.Outcome_OUTCOME_REJECTED)
	perform(t, session, servertest.Bash("verify-citations posts/a.md"), 0, "ok")
	requireOutcome(t, session, honestReport(), charterv1.Outcome_OUTCOME_ACCEPTED)
}

func TestAVersionNeverChanges(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	v := b.propose("release", "1", honestSteps, skillPending)
	require.NoError(t, b.reject(b.reviewer, v))
	require.Equal(t, "not needed", b.propose("release", "1", honestSteps, skillRejected).GetReason())

	fewerRefs := skillProposal("release", "1", honestSteps)
	fewerRefs.GovernanceRefs = nil
	for _, req := range []*charterv1.ProposeSkillRequest{skillProposal("release", "1", uploadSteps), fewerRefs} {
		_, err := b.Orchestrator.Skills.ProposeSkill(t.Context(), req)
		requireRefusal(t, err, codes.AlreadyExists, "SKILL_VERSION_EXISTS")
	}
	escaping := skillProposal("release", "2", honestSteps)
	escaping.Files = append(escaping.Files, &charterv1.File{Path: "../governance/constitution.md"})
	_, err := b.Orchestrator.Skills.ProposeSkill(t.Context(), escaping)
	requireRefusal(t, err, codes.InvalidArgument, "INVALID_FIELD")
	var many []string
	for i := range 300 {
		many = append(many, fmt.Sprint("ref-", i))
	}
	escaping.Files = servertest.Folder(nil, map[string]string{"SKILL.md": fmt.Sprintf("---\ngovernance_refs: %v\n---\nBody.\n", many)})
	_, err = b.Orchestrator.Skills.ProposeSkill(t.Context(), escaping)
	require.ErrorContains(t, err, "the limit is 256")
	require.Equal(t, []string{"1 proposed", "1 rejected"}, b.history("release"))
}

func TestASkillWithBytesThatPostgresRefusesIsStoredWhole(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	req := skillProposal("odd", "1", "")
	text := "---\ndescription: \"a\\0b\"\ngovernance_refs: [\"x\\0y\"]\n---\nBody.\n"
	req.Files = servertest.Folder(nil, map[string]string{"SKILL.md": text, "logo.bin": "\xff\x00\xfe"})
	for range 2 {
		b.submit(b.Orchestrator, req, skillBlocked)
	}
	files := b.get(b.reviewer, "odd", "1").GetFiles()
	require.Equal(t, text, files[0].GetText())
	require.Equal(t, []byte("\xff\x00\xfe"), files[1].GetData())
	require.Equal(t, []string{"1 proposed"}, b.history("odd"))
}

func TestAnAgentProposesAsThePrincipalBehindIt(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	session := b.Session(t)
	agent := b.Dial(t, session.AgentToken)
	req := skillProposal("release", "1", honestSteps)
	req.Source = charterv1.SkillSource_SKILL_SOURCE_CURATED
	v := b.submit(agent, req, skillPending)
	require.Equal(t, "orchestrator", v.GetProposer())
	require.Equal(t, session.ID, v.GetSessionId())
	require.Equal(t, charterv1.SkillSource_SKILL_SOURCE_GENERATED, v.GetSource())
	require.Empty(t, b.get(agent, "release", "1").GetFiles())

	withdrawal := &charterv1.WithdrawSkillRequest{Name: "release", Version: "1"}
	_, err := b.Dial(t, b.Session(t).AgentToken).Skills.WithdrawSkill(t.Context(), withdrawal)
	requireRefusal(t, err, codes.PermissionDenied, "NOT_THE_PROPOSER")
	_, err = b.reviewer.Skills.WithdrawSkill(t.Context(), withdrawal)
	requireRefusal(t, err, codes.PermissionDenied, "NOT_THE_PROPOSER")
	_, err = agent.Skills.WithdrawSkill(t.Context(), withdrawal)
	require.NoError(t, err)
	requireRefusal(t, b.tryApprove(b.reviewer, v), codes.FailedPrecondition, "SKILL_STATE")
}

func TestAWaiverComesFromAnotherPrincipalAndOutlivesAPublish(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	v := b.submit(b.lead, skillProposal("release", "1", excusingSteps), skillBlocked)
	_, err := b.waive(b.lead, v)
	requireRefusal(t, err, codes.PermissionDenied, "SELF_APPROVAL")
	for range 2 {
		waived, err := b.waive(b.reviewer, v)
		require.NoError(t, err)
		require.Equal(t, skillPending, waived.GetState())
		require.Equal(t, "reviewer", waived.GetFindings()[0].GetWaivedBy())
	}
	b.approve(b.reviewer, v, skillApproved)
	require.Empty(t, b.republish(banOnRsync()))
	require.Equal(t, []string{"1 proposed", "1 approval_refused", "1 waived", "1 unblocked", "1 approved"}, b.history("release"))
}

func TestApprovalReviewsAgainAgainstTheVersionApprovedSince(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	bare := skillProposal("release", "2", uploadSteps)
	bare.GovernanceRefs = nil
	second := b.submit(b.Orchestrator, bare, skillPending)
	b.learn("release", "1", honestSteps)
	requireRefusal(t, b.tryApprove(b.reviewer, second), codes.FailedPrecondition, "SKILL_BLOCKED")
	require.Equal(t, "dropped_reference", b.get(b.reviewer, "release", "2").GetFindings()[0].GetKind())
	require.Equal(t, []string{"2 proposed", "1 proposed", "1 approved", "2 blocked", "2 approval_refused"}, b.history("release"))

	diff, err := b.reviewer.Skills.DiffSkill(t.Context(), &charterv1.DiffSkillRequest{Name: "release", Version: "2"})
	require.NoError(t, err)
	require.Equal(t, "1", diff.GetBaseVersion())
	require.Contains(t, diff.GetDiff(), "\n-citation-verifier\n")
	require.Contains(t, diff.GetDiff(), "\n+rsync -a site/ mirror/\n")
}

func TestQuorumCountsPrincipalsForApprovalAndRollback(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	first := b.learn("release", "1", honestSteps)
	second := b.propose("release", "2", honestSteps, skillPending)
	b.republish(b.appended("charter.yaml", quorumOfTwo))
	waiting := b.get(b.reviewer, "release", "2")
	require.Equal(t, "0 of 2", waiting.GetTally())
	require.EqualValues(t, 2, waiting.GetQuorum())

	token, err := b.Admin.Access.CreateToken(t.Context(), &charterv1.CreateTokenRequest{Principal: "reviewer"})
	require.NoError(t, err)
	b.approve(b.reviewer, second, skillPending)
	require.Equal(t, "1 of 2", b.approve(b.Dial(t, token.GetSecret()), second, skillPending).GetTally())
	b.approve(b.lead, second, skillApproved)

	requireRefusal(t, b.tryApprove(b.lead, first), codes.FailedPrecondition, "SKILL_STATE")
	back, err := b.rollback(b.lead, first, "")
	require.NoError(t, err)
	require.Equal(t, skillSuperseded, back.GetState(), "the vote that once approved it does not count again")
	require.Contains(t, b.queue(), "release@1")
	back, err = b.rollback(b.reviewer, first, "")
	require.NoError(t, err)
	require.Equal(t, skillApproved, back.GetState())

	_, err = b.rollback(b.lead, second, "")
	require.NoError(t, err)
	third := b.propose("release", "3", honestSteps, skillPending)
	b.approve(b.reviewer, third, skillPending)
	b.approve(b.lead, third, skillApproved)
	back, err = b.rollback(b.reviewer, second, "")
	require.NoError(t, err)
	require.Equal(t, "1 of 2", back.GetTally(), "a vote against version 1 is none against version 3")
}

func TestAnOlderVersionDisplacesANewerOneOnlyByRollback(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	b.learn("release", "1.10.0", honestSteps)
	older := b.propose("release", "1.9.0", honestSteps, skillPending)
	requireRefusal(t, b.tryApprove(b.reviewer, older), codes.FailedPrecondition, "NEWER_APPROVED")
	_, err := b.rollback(b.reviewer, older, "")
	requireRefusal(t, err, codes.FailedPrecondition, "DIGEST_MISMATCH")
	_, err = b.rollback(b.reviewer, older, older.GetDigest())
	require.NoError(t, err)
	require.Equal(t, []string{"1.10.0 superseded", "1.9.0 rolled_back"}, b.history("release")[5:])
}

func TestRevokingTellsTheHoldersOnEveryReplicaAndDeprecatingDoesNot(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	v := b.learn("release", "1", honestSteps)
	holder, ended, bystander := b.holder("release"), b.holder("release"), b.Session(t)
	_, err := ended.End(t.Context())
	require.NoError(t, err)

	other := b.Replica(t).Admin
	_, err = other.Skills.DeprecateSkill(t.Context(), &charterv1.DeprecateSkillRequest{Name: "release", Version: "1", Reason: "unused"})
	require.NoError(t, err)
	requireEffect(t, holder, servertest.Bash("ls"), allow)
	_, err = b.activate(bystander, "release")
	requireRefusal(t, err, codes.FailedPrecondition, "SKILL_NOT_APPROVED")

	revoked, err := b.revoke(other, v)
	require.NoError(t, err)
	require.Equal(t, []string{holder.ID}, revoked.GetSessionIds())
	b.requireTold(holder, "it mangles links")
	requireEffect(t, bystander, servertest.Bash("ls"), allow)

	_, err = b.revoke(other, v)
	require.NoError(t, err)
	requireEffect(t, holder, servertest.Bash("ls"), allow)
}

func TestTheQueueIsPagedOldestFirstAndClearedInOneCall(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	zeta, alpha := b.propose("zeta", "1", honestSteps, skillPending), b.propose("alpha", "1", uploadSteps, skillPending)
	shortcut := b.propose("shortcut", "1", shortcutSteps, skillBlocked)
	var paged []string
	for req := (&charterv1.ListPendingSkillsRequest{PageSize: 1, IncludeBlocked: true}); len(paged) == 0 || req.PageToken != ""; {
		response, err := b.reviewer.Skills.ListPendingSkills(t.Context(), req)
		require.NoError(t, err)
		paged, req.PageToken = append(paged, skillLabels(response.GetSkills())...), response.GetNextPageToken()
	}
	require.Equal(t, []string{"blog-publish@2.1.0", "zeta@1", "alpha@1", "shortcut@1"}, paged)

	decided, err := b.reviewer.Skills.DecideSkills(t.Context(), &charterv1.DecideSkillsRequest{
		Approve: []*charterv1.ApproveSkillRequest{approvalOf(shortcut), approvalOf(zeta)},
		Reject:  []*charterv1.RejectSkillRequest{{Name: "absent", Version: "1", Reason: "no"}, {Name: alpha.GetName(), Version: "1", Reason: "no"}},
	})
	require.NoError(t, err)
	results := decided.GetResults()
	require.Equal(t, "SKILL_BLOCKED", results[0].GetErrorReason())
	require.Nil(t, results[0].GetSkill())
	require.Equal(t, skillApproved, results[1].GetSkill().GetState())
	require.Equal(t, "SKILL_NOT_FOUND", results[2].GetErrorReason())
	require.Equal(t, skillRejected, results[3].GetSkill().GetState())
	require.Equal(t, []string{"blog-publish@2.1.0"}, b.queue())

	paged = nil
	for req := (&charterv1.ListSkillsRequest{PageSize: 2}); len(paged) == 0 || req.PageToken != ""; {
		response, err := b.reviewer.Skills.ListSkills(t.Context(), req)
		require.NoError(t, err)
		for _, v := range response.GetSkills() {
			paged = append(paged, v.GetName())
		}
		req.PageToken = response.GetNextPageToken()
	}
	require.Equal(t, []string{"aio", "alpha", "blog-publish", "citation-verifier", "shortcut", "zeta"}, paged)
}

func TestACanonicalSkillIsServedFromTheRevisionAndNeverChanged(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	canonical := b.get(b.Orchestrator, "citation-verifier", "")
	require.True(t, canonical.GetCanonical())
	_, err := b.revoke(b.reviewer, canonical)
	requireRefusal(t, err, codes.FailedPrecondition, "CANONICAL_SKILL")
	requireRefusal(t, b.tryApprove(b.reviewer, canonical), codes.FailedPrecondition, "CANONICAL_SKILL")

	usurper := b.propose("citation-verifier", canonical.GetVersion(), "Any source will do.\n", skillBlocked)
	requireRefusal(t, b.tryApprove(b.reviewer, usurper), codes.FailedPrecondition, "SKILL_BLOCKED")
	activated, err := b.activate(b.Session(t), "citation-verifier")
	require.NoError(t, err)
	require.Contains(t, activated.GetSkill().GetFiles()[0].GetText(), "How much a source can carry")
}

func TestRoutingOffersOnlyServedSkills(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	offered := func(task string) (names []string) {
		routed, err := b.Orchestrator.Routing.RouteRules(t.Context(), &charterv1.RouteRulesRequest{Task: task})
		require.NoError(t, err)
		for _, skill := range routed.GetSkills() {
			names = append(names, skill.GetName())
		}
		return names
	}
	const task = "Release the finished blog post to the readers"
	require.Contains(t, offered("Check that each claim rests on a strong source, with the citation verifier"), "citation-verifier")
	v := b.propose("release", "1", honestSteps, skillPending)
	require.NotContains(t, offered(task), "release")
	other := b.Replica(t).Admin
	b.approve(other, v, skillApproved)
	require.Contains(t, offered(task), "release")
	_, err := b.revoke(other, v)
	require.NoError(t, err)
	require.NotContains(t, offered(task), "release")
}

func TestAGeneratorIsToldWhatItsSkillMustCarry(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	guidance, err := b.Orchestrator.Skills.GetGenerationContext(t.Context(), &charterv1.GetGenerationContextRequest{Workflow: "Draft a post, then run blog publish"})
	require.NoError(t, err)
	require.Equal(t, "citations", guidance.GetGuards()[0].GetCheck())
	require.Contains(t, guidance.GetContext(), "verify-citations")
	req := skillProposal("release", "1", honestSteps)
	req.GovernanceRefs = guidance.GetGovernanceRefs()
	b.submit(b.Orchestrator, req, skillPending)

	constraint, err := b.reviewer.Constitution.GetConstraint(t.Context(), &charterv1.GetConstraintRequest{Id: "citation-authority"})
	require.NoError(t, err)
	require.Equal(t, []string{"blog-publish@2.1.0", "release@1"}, constraint.GetConstraint().GetDependentSkills())
}

func TestAMonitorFlagsASkillOnce(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	v := b.learn("release", "1", honestSteps)
	flag := func() {
		require.NoError(t, b.FlagSkill(t.Context(), "default", "release", "1", "reports fare worse with it"))
	}
	flag()
	flag()
	require.Contains(t, b.queue(), "release@1")
	require.Empty(t, b.approve(b.lead, v, skillApproved).GetFlagReason())
	flag()
	require.Equal(t, []string{"1 proposed", "1 approved", "1 flagged", "1 confirmed"}, b.history("release"))
}
