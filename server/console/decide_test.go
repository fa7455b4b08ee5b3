package console_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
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
	require.Contains(t, textOf(rows[line+1]), strings.ReplaceAll(blocked.GetFindings()[0].GetMessage(), "`", ""))
	require.Equal(t, []string{"Reject"}, review.buttons())

	review.press("Reject", because(" ")).says(http.StatusBadRequest, "is required")
	review.press("Reject", url.Values{"do": {"approve"}}).says(http.StatusConflict, "is blocked")
	review.press("Reject", because("It skips the check")).says(http.StatusOK, "blog-publish 2.2.0 is rejected in default.").
		follow("History").says(http.StatusOK, "rejected blog-publish 2.2.0", "It skips the check reviewer", "approval refused", "Revision 2").
		follow("skills").omits("Revision 2", "is rejected")
}

func TestASkillFromWaiverToRevocation(t *testing.T) {
	t.Parallel()
	s := start(t)
	first := plainSkill("default", "tidy", "Read the code first.")
	first.Constraints = []string{"Never touch vendor/"}
	old := propose(t, s.Orchestrator, first)
	s.approve(t, old)
	second := plainSkill("default", "tidy", "Read the tests first. Run `git log`.")
	second.Version = "1.1.0"
	skill := propose(t, s.Orchestrator, second)
	p := s.as(t, "reviewer", approver)

	review := p.get(addressOf(skill)).says(http.StatusOK, "Never touch vendor/ removed", "Held by 1 finding", "compared with 1.0.0", "Runs git log new")
	review.press("Waive selected", because("It is gone")).says(http.StatusBadRequest, "Nothing was selected")
	waiver := review.ticks("vendor")
	waiver.Set("reason", "It is gone")
	review = review.press("Waive selected", waiver).
		says(http.StatusOK, "tidy 1.1.0 is pending in default.", "Waived by reviewer: It is gone")
	require.Equal(t, []string{skill.GetDigest()}, review.boxes("digest"))
	review.press("Approve", url.Values{"digest": {old.GetDigest()}}).says(http.StatusConflict, "is not the digest")
	review.press("Approve", because("Read it")).says(http.StatusOK, "tidy 1.1.0 is approved in default.").
		follow("1.0.0").press("Go back to it", because("It was better")).says(http.StatusOK, "tidy 1.0.0 is approved in default.").
		press("Deprecate", because("Unused")).says(http.StatusOK, "is deprecated in").
		press("Revoke", because("Harmful")).says(http.StatusOK, "is revoked in")
	s.requireState(t, old, charterv1.SkillState_SKILL_STATE_REVOKED)
	p.get("/skills").follow("retired").says(http.StatusOK, "revoked tidy 1.0.0").follow("approved").omits("tidy")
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
	inbox := p.get("/")
	inbox.press("Acknowledge selected…", inbox.ticks()).press("Acknowledge 2 escalations", because("Seen")).says(http.StatusOK, "Acknowledged 2 escalations.")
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
