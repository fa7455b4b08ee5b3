package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/servertest"
)

func TestAFindingStandsBesideItsLine(t *testing.T) {
	t.Parallel()
	s := start(t)
	blocked := s.incident(t)
	review := s.as(t, "reviewer", approver).get("/").says(http.StatusOK, "1 blocking").follow("blog-publish 2.2.0").
		says(http.StatusOK, "Compared with 2.1.0", "− verify-citations posts/POST.md", "Then report the post's address.")
	rows := review.find("tr")
	line := slices.IndexFunc(rows, func(row *html.Node) bool { return textOf(row) == "12 11 blog publish posts/POST.md" })
	require.Positive(t, line)
	require.Contains(t, textOf(rows[line+1]), blocked.GetFindings()[0].GetMessage())
	require.Equal(t, []string{"Reject"}, review.buttons())

	review.press("Reject", because(" ")).says(http.StatusBadRequest, "is required")
	review.press("Reject", url.Values{"do": {"approve"}}).says(http.StatusConflict, "is blocked")
	review.press("Reject", because("It skips the check")).says(http.StatusOK, "blog-publish 2.2.0 is rejected.").
		follow("History").says(http.StatusOK, "rejected blog-publish 2.2.0", "It skips the check reviewer", "approval refused", "Revision 2").
		follow("skills").omits("Revision 2", "is rejected.")
}

func TestASkillFromWaiverToRevocation(t *testing.T) {
	t.Parallel()
	s := start(t)
	first := plainSkill("default", "tidy", "Read the code first.")
	first.Constraints = []string{"Never touch vendor/"}
	old := propose(t, s.Orchestrator, first)
	s.approve(t, old)
	second := plainSkill("default", "tidy", "Read the tests first.")
	second.Version = "1.1.0"
	skill := propose(t, s.Orchestrator, second)
	p := s.as(t, "reviewer", approver)

	review := p.get(addressOf(skill)).says(http.StatusOK, "Never touch vendor/ removed", "Held by 1 finding")
	review.press("Waive selected", because("It is gone")).says(http.StatusBadRequest, "Nothing was selected")
	review = review.press("Waive selected", url.Values{"finding": review.boxes("finding"), "reason": {"It is gone"}}).
		says(http.StatusOK, "tidy 1.1.0 is pending.", "Waived by reviewer: It is gone")
	require.Equal(t, []string{skill.GetDigest()}, review.boxes("digest"))
	review.press("Approve", url.Values{"digest": {old.GetDigest()}}).says(http.StatusConflict, "is not the digest")
	review.press("Approve", because("Read it")).says(http.StatusOK, "tidy 1.1.0 is approved.").
		follow("1.0.0").press("Go back to it", because("It was better")).says(http.StatusOK, "tidy 1.0.0 is approved.").
		press("Deprecate", because("Unused")).says(http.StatusOK, "is deprecated.").
		press("Revoke", because("Harmful")).says(http.StatusOK, "is revoked.")
	s.requireState(t, old, charterv1.SkillState_SKILL_STATE_REVOKED)
	p.get("/skills").follow("retired").says(http.StatusOK, "revoked tidy 1.0.0").follow("approved").omits("tidy")
}

func TestFortySkillsAreClearedAtOnce(t *testing.T) {
	t.Parallel()
	s := start(t)
	blocked := s.incident(t)
	s.Fleet(t, "other")
	s.Publish(t, "other", servertest.Folder(constitution.Starter(), nil))
	author := s.Principal(t, "author", approver)
	for i := range 40 {
		propose(t, author, plainSkill([]string{"default", "other"}[i%2], fmt.Sprint("chore-", i), "Read the code first."))
	}
	token := s.Token(t, "reviewer", approver)
	own := propose(t, s.Dial(t, token), plainSkill("default", "my-own", "Read the code first."))
	inbox := s.signIn(t, token).get("/")

	inbox.press("Approve selected", nil).says(http.StatusBadRequest, "Nothing was selected")
	inbox = inbox.follow("Select all that I can approve").press("Approve selected", because("Routine")).says(http.StatusOK, "Approved 40 skills.")
	require.Equal(t, []int64{40}, servertest.Column[int64](t, s.Server,
		"SELECT count(*) FROM audit.approval_history WHERE action = 'approved' AND actor = 'reviewer' AND reason = 'Routine'"))

	inbox.press("Reject selected", url.Values{"skill": inbox.boxes("skill"), "reason": {"Not wanted"}}).says(http.StatusOK, "Rejected 2 skills.", "Nothing needs you")
	s.requireState(t, blocked, charterv1.SkillState_SKILL_STATE_REJECTED)
	s.requireState(t, own, charterv1.SkillState_SKILL_STATE_REJECTED)
}

func TestABatchSaysWhatWasRefusedAndWhatAwaitsAQuorum(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Apply(t, map[string]string{"charter.yaml": "approval:\n  quorum: 2\n"})
	first, second := s.proposePlain(t, "first"), s.proposePlain(t, "second")
	inbox := s.as(t, "reviewer", approver).get("/")
	selected := inbox.boxes("skill")
	selected[1] = strings.Replace(selected[1], url.QueryEscape(second.GetDigest()), url.QueryEscape(first.GetDigest()), 1)

	inbox.press("Approve selected", url.Values{"skill": selected}).
		says(http.StatusConflict, "1 decision refused", "Voted for 1 skill; more approvals are needed.", "second 1.0.0", "is not the digest")
	inbox.get(addressOf(second)).press("Approve", nil).says(http.StatusOK, "Your vote is recorded. Approvals: 1 of 2.")
	s.requireState(t, first, charterv1.SkillState_SKILL_STATE_PENDING)
}

func TestAnswersToEscalationsReachTheAgent(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.incident(t)
	session, _ := s.writerSession(t)
	p := s.as(t, "reviewer", approver)
	deploy := servertest.Bash("deploy --env production")

	ask := p.get("/escalations/"+check(t, session, deploy).GetEscalationId()).says(http.StatusOK, "Bash deploy --env production", "deployments")
	require.Empty(t, ask.press("Approve once", nil).says(http.StatusOK, "The escalation is approved.").buttons())
	require.Equal(t, charterv1.Effect_EFFECT_ALLOW, check(t, session, deploy).GetEffect())
	ask.press("Reject", because("Too late")).says(http.StatusConflict, "already")

	p.get("/escalations/"+check(t, session, deploy).GetEscalationId()).press("Reject", because("Not on a Friday")).says(http.StatusOK, "is rejected.")
	denied := check(t, session, deploy)
	require.Equal(t, charterv1.Effect_EFFECT_DENY, denied.GetEffect())
	require.Contains(t, denied.String(), "Not on a Friday")

	check(t, session, servertest.Write("governance/constitution.md", "Anything goes"))
	reported := p.get("/").boxes("escalation")
	p.get("/escalations/"+reported[0]).press("Acknowledge", nil).says(http.StatusOK, "is acknowledged.")
	p.get("/?select=reported").press("Acknowledge selected", because("Seen")).says(http.StatusOK, fmt.Sprint("Acknowledged ", len(reported)-1))
	p.get("/escalations").says(http.StatusOK, "No open escalations").get("/escalations?show=all").says(http.StatusOK, "used", "acknowledged")
	p.get("/history?show=escalations").says(http.StatusOK, "Not on a Friday", "Seen")
}

func TestHaltAndResume(t *testing.T) {
	t.Parallel()
	s := start(t)
	session := s.Session(t)
	p := s.as(t, "reviewer", approver)
	halted := func() bool { return check(t, session, servertest.Bash("ls")).GetHalted() }

	page := p.get("/sessions/"+session.ID).press("Halt session", because("It is looping")).says(http.StatusOK, "Every action is denied.", "It is looping")
	require.True(t, halted())
	page.press("Resume session", nil).says(http.StatusOK, "The session is active.")
	require.False(t, halted())
	p.get("/history?show=halts").says(http.StatusOK, "session halted", "session resumed")
}
