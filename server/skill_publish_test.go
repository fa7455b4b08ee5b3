package server_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestAPublishReviewsSkillsAgain(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	b.learn("release", "1", honestSteps)
	mirror := b.learn("mirror", "1", uploadSteps)
	b.propose("upload", "1", uploadSteps, skillPending)
	holder := b.holder("mirror")

	changes := banOnRsync()
	maps.Copy(changes, b.appended("skills/citation-verifier/SKILL.md", "\nA dead link counts as no source.\n"))
	want := []string{"mirror@1 suspended", "release@1 flagged", "upload@1 blocked"}
	dryRun := b.request(changes)
	dryRun.DryRun = true
	require.Equal(t, want, b.send(dryRun))
	require.Equal(t, []string{"1 proposed", "1 approved"}, b.history("mirror"))
	requireEffect(t, holder, servertest.Bash("ls"), allow)

	require.Equal(t, want, b.republish(changes))
	b.requireTold(holder, "mirror@1, which this session uses, was suspended")
	require.Equal(t, []string{"blog-publish@2.1.0", "release@1", "mirror@1"}, b.queue())
	require.Contains(t, b.get(b.reviewer, "release", "1").GetFlagReason(), "citation-authority")
	b.holder("release")
	requireRefusal(t, b.tryApprove(b.reviewer, mirror), codes.FailedPrecondition, "SKILL_BLOCKED")

	require.Equal(t, []string{"release@1 flagged", "upload@1 unblocked"}, b.republish(b.appended("charter.yaml", quorumOfTwo)))
	_, err := b.activate(holder, "mirror")
	requireRefusal(t, err, codes.FailedPrecondition, "SKILL_NOT_APPROVED")
	require.Equal(t, "1 of 2", b.approve(b.lead, mirror, skillSuspended).GetTally(), "the vote from before the suspension")
	b.approve(b.reviewer, mirror, skillApproved)
}

// importing returns the changes that make one skill the folder's whole inventory, listed as approved.
func importing(version, steps string) map[string]string {
	const name = "release"
	return map[string]string{
		"skills/" + name + "/SKILL.md": skillText(name, version, steps),
		"capabilities.json": fmt.Sprintf(
			`{"skills": [{"name": %q, "version": %q, "approved": true, "governance_refs": ["citation-verifier", "quality-loop"]}]}`, name, version),
	}
}

func (b *blogFleet) trust(changes map[string]string) []string {
	b.t.Helper()
	req := b.request(changes)
	req.TrustApproved = true
	return b.send(req)
}

func TestTheAdminWhoImportsASkillMayApproveIt(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	require.Equal(t, []string{"release@1 proposed"}, b.republish(importing("1", honestSteps)))
	require.Empty(t, b.republish(importing("1", honestSteps)))
	b.approve(b.Admin, b.get(b.Admin, "release", "1"), skillApproved)
	b.holder("release")

	_, err := b.Admin.Constitution.Publish(t.Context(), b.request(importing("1", uploadSteps)))
	requireRefusal(t, err, codes.InvalidArgument, "INVALID_FOLDER")
	require.ErrorContains(t, err, "capabilities.json:1: error: release@1 exists with other files")
}

func TestTrustIsRecordedAsAnImportAndOverridesNoDecision(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	b.republish(importing("2", honestSteps))
	require.Equal(t, []string{"release@2 imported"}, b.trust(importing("2", honestSteps)))
	require.Empty(t, servertest.Column[string](t, b.Server, `SELECT approver FROM audit.skill_approvals`))
	b.holder("release")

	require.Equal(t, []string{"release@1 proposed"}, b.trust(importing("1", honestSteps)), "it is older")
	require.Equal(t, []string{"release@3 proposed"}, b.trust(importing("3", shortcutSteps)), "it is blocked")
	b.submit(b.Admin, skillProposal("release", "4", honestSteps), skillPending)
	require.Empty(t, b.trust(importing("4", honestSteps)), "it is the admin's own proposal")

	_, err := b.revoke(b.reviewer, b.get(b.reviewer, "release", "2"))
	require.NoError(t, err)
	require.NoError(t, b.reject(b.reviewer, b.get(b.reviewer, "release", "1")))
	require.Empty(t, b.trust(importing("2", honestSteps)))
	require.Empty(t, b.trust(importing("1", honestSteps)))
	require.Equal(t, skillRevoked, b.get(b.reviewer, "release", "2").GetState())

	renumbered := importing("5", honestSteps)
	renumbered["skills/release/SKILL.md"] = skillText("release", "2", honestSteps)
	require.Equal(t, []string{"release@5 proposed"}, b.trust(renumbered), "they are the revoked files")
}

func TestAnInventoryEntryIsNeverServedAndGivesWayToFiles(t *testing.T) {
	t.Parallel()
	for _, trusted := range []bool{false, true} {
		for _, version := range []string{"1.0.0", "2.1.0"} {
			t.Run(fmt.Sprint(version, " trusted ", trusted), func(t *testing.T) {
				t.Parallel()
				b := startBlogFleet(t)
				if trusted {
					require.Equal(t, []string{"blog-publish@2.1.0 imported"}, b.trust(nil))
				}
				_, err := b.activate(b.Session(t), "blog-publish")
				requireRefusal(t, err, codes.FailedPrecondition, "SKILL_NOT_APPROVED")

				v := b.learn("blog-publish", version, honestSteps)
				require.Empty(t, b.trust(nil))
				activated, err := b.activate(b.Session(t), "blog-publish")
				require.NoError(t, err)
				require.Equal(t, v.GetDigest(), activated.GetSkill().GetDigest())
			})
		}
	}
}

func TestAnExportAppliesCleanlyHereAndElsewhere(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	b.learn("release", "1", honestSteps)
	served := b.learn("release", "2", honestSteps)
	b.propose("release", "3", shortcutSteps, skillBlocked)
	b.propose("blog-publish", "2.1.0", honestSteps, skillPending)
	exported, err := b.reviewer.Constitution.ExportFolder(t.Context(), &charterv1.ExportFolderRequest{})
	require.NoError(t, err)

	require.Empty(t, b.send(&charterv1.PublishRequest{Fleet: "default", Files: exported.GetFiles(), TrustApproved: true}))
	b.Fleet(t, "copy")
	require.Equal(t, []string{"blog-publish@2.1.0 proposed", "release@2 imported", "release@3 proposed"},
		b.send(&charterv1.PublishRequest{Fleet: "copy", Files: exported.GetFiles(), TrustApproved: true}))
	copied, err := b.Admin.Skills.GetSkill(t.Context(), &charterv1.GetSkillRequest{Fleet: "copy", Name: "release"})
	require.NoError(t, err)
	require.Equal(t, served.GetDigest(), copied.GetSkill().GetDigest())
}

func TestTheOrganisationsSkillIsServedWhereItBreaksNothing(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	b.Fleet(t, "docs")
	b.Publish(t, "@org", servertest.Folder(nil, map[string]string{"constitution.md": "Tell the truth.\n"}))
	req := skillProposal("mirror", "1", uploadSteps)
	req.Fleet, req.GovernanceRefs = "@org", nil
	shared := b.submit(b.Admin, req, skillPending)
	requireRefusal(t, b.tryApprove(b.reviewer, shared), codes.PermissionDenied, "FLEET_FORBIDDEN")
	b.approve(b.Principal(t, "org-reviewer", charterv1.Role_ROLE_APPROVER), shared, skillApproved)
	holder := b.holder("mirror")
	_, err := b.reviewer.Skills.RevokeSkill(t.Context(), &charterv1.RevokeSkillRequest{Name: "mirror", Version: "1", Reason: "ours now"})
	requireRefusal(t, err, codes.PermissionDenied, "FLEET_FORBIDDEN")

	readable := func() bool {
		got, err := b.Orchestrator.Skills.GetSkill(t.Context(), &charterv1.GetSkillRequest{Fleet: "@org", Name: "mirror", IncludeFiles: true})
		require.NoError(t, err)
		return len(got.GetSkill().GetFiles()) > 0
	}
	listed := func(fleet string, state charterv1.SkillState) []string {
		got, err := b.Admin.Skills.ListSkills(t.Context(), &charterv1.ListSkillsRequest{Fleet: fleet, Name: "mirror", States: []charterv1.SkillState{state}})
		require.NoError(t, err)
		return skillLabels(got.GetSkills())
	}
	require.True(t, readable())
	require.Equal(t, []string{"mirror@1 suspended"}, b.republish(banOnRsync()))
	b.requireTold(holder, "under the constitution of fleet default")
	_, err = b.activate(holder, "mirror")
	requireRefusal(t, err, codes.FailedPrecondition, "SKILL_NOT_APPROVED")
	require.False(t, readable())
	require.Empty(t, listed("default", skillApproved))
	require.Equal(t, []string{"mirror@1"}, listed("default", skillSuspended))
	require.Equal(t, []string{"mirror@1"}, listed("docs", skillApproved))

	b.republish(nil)
	holder = b.holder("mirror")
	own := b.learn("mirror", "0.1", honestSteps)
	require.Equal(t, own.GetDigest(), b.get(b.Orchestrator, "mirror", "").GetDigest())
	revoked, err := b.revoke(b.Admin, shared)
	require.NoError(t, err)
	require.Contains(t, revoked.GetSessionIds(), holder.ID)
	b.requireTold(holder, "was revoked")
}
