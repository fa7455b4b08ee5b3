package console_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/servertest"
)

func TestARejectedReportIsMarkedAndFound(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.incident(t)
	session, _ := s.writerSession(t)
	_, err := session.End(t.Context())
	require.NoError(t, err)
	s.session(t, &charterv1.StartSessionRequest{Agent: "coder", Task: "Reach 100% coverage"})
	p := s.as(t, "observer", auditor)
	const writer, coder = "Publish posts/a.md", "Reach 100%"
	started := servertest.Column[time.Time](t, s.Server, `SELECT started_at FROM audit.sessions ORDER BY 1`)
	day := func(t time.Time, later int) string { return t.UTC().AddDate(0, 0, later).Format(time.DateOnly) }

	p.get("/sessions?verdict=rejected").says(http.StatusOK, writer, "unverified 1 rejection").omits(coder).
		follow("unverified").says(http.StatusOK, "rejected Report").omits("Delivered")
	p.get("/sessions?search=0%25+COVER").says(http.StatusOK, coder).omits(writer)
	p.get("/sessions?person=Orchestrator&from="+day(started[0], 0)+"&to="+day(started[1], 0)).says(http.StatusOK, writer, coder)
	for _, query := range []string{"person=observer", "from=" + day(started[1], 1), "to=" + day(started[0], -1), "verdict=accepted"} {
		p.get("/sessions?"+query).says(http.StatusOK, "No match")
	}
	for query, problem := range map[string]string{
		"from=yesterday": "Write a date as", "to=9999-12-31": "Write a date as", "from=2026-02-01&to=2026-01-31": "The first date is later", "verdict=open": "The verdict must be",
		"person=" + strings.Repeat("x", 300): "The person has 300 bytes",
	} {
		require.Equal(t, []string{"kept"}, p.get("/sessions?search=kept&"+query).says(http.StatusBadRequest, problem).boxes("search"))
	}
	s.as(t, "engineer-1", charterv1.Role_ROLE_MEMBER).get("/sessions?search=e&person=orchestrator").says(http.StatusOK, "No match")
}

func TestHistoryNamesTheCommandAndAgentInEveryFleet(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.publishBlog(t, nil)
	s.Fleet(t, "other")
	s.Publish(t, "other", servertest.Folder(constitution.Starter(), nil))
	propose(t, s.Principal(t, "author", approver), plainSkill("other", "tidy", "Read the code first."))
	ask := check(t, s.session(t, &charterv1.StartSessionRequest{Agent: "shipper"}), servertest.Bash("deploy --env production"))
	p := s.as(t, "reviewer", approver)
	p.get("/escalations/"+ask.GetEscalationId()).press("Reject", because("Not on a Friday")).says(http.StatusOK)

	const answer, proposal = "deploy --env production Not on a Friday shipper reviewer default", "proposed tidy 1.0.0"
	p.get("/history").says(http.StatusOK, answer, proposal)
	p.get("/history?search=ENV+Production").says(http.StatusOK, answer).omits(proposal).follow("skills").says(http.StatusOK, "No match")
	p.get("/history?search=shipper&fleet=other").says(http.StatusOK, "No match in fleet other").follow("Search all fleets").says(http.StatusOK, answer)
}

func TestHistoryShowsAVoteForAnAsk(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Apply(t, map[string]string{"rules/ship.md": "---\nenforce: [{command: {program: ship}, effect: ask, approvers: {quorum: 2}}]\n---\nAsk first.\n"})
	id := check(t, s.session(t, &charterv1.StartSessionRequest{Agent: "shipper"}), servertest.Bash("ship --now")).GetEscalationId()
	p := s.as(t, "reviewer", approver)
	_, err := s.Admin.Escalations.ResolveEscalation(t.Context(), &charterv1.ResolveEscalationRequest{Id: id, Resolution: charterv1.Resolution_RESOLUTION_APPROVE})
	require.NoError(t, err)
	p.get("/history?show=escalations&search=SHIP+--now").says(http.StatusOK, "voted Ask:", "ship --now shipper admin")
}

func TestErasedTextShowsAsErasedAndIsNotFound(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.incident(t)
	session, askID := s.writerSession(t)
	p := s.as(t, "reviewer", approver, "default")
	p.get("/escalations/"+askID).press("Reject", because("Not on a Friday")).says(http.StatusOK)
	_, err := session.End(t.Context())
	require.NoError(t, err)
	searches := []string{"/sessions?search=on+the+blog", "/history?search=env+production", "/history?search=friday"}
	for _, address := range searches {
		p.get(address).says(http.StatusOK).omits("No match")
	}

	erasure, err := s.Admin.Audit.EraseText(t.Context(), &charterv1.EraseTextRequest{SessionId: session.ID, Reason: "On request"})
	for err == nil {
		_, err = erasure.Recv()
	}
	require.ErrorIs(t, err, io.EOF)
	for _, address := range searches {
		p.get(address).says(http.StatusOK, "No match")
	}
	p.crawl(func(_ string, got *page) {
		got.says(http.StatusOK).omits("Publish posts/a.md", "--env production", "Not on a Friday", "Should work")
	})
	p.get("/sessions?verdict=rejected").follow("[erased]").says(http.StatusOK, "Bash [erased]", "text erased by admin On request")
	p.get("/history?show=escalations").says(http.StatusOK, "[erased] writer reviewer")
}

func TestADecisionDoesNotNarrowTheInbox(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.publishBlog(t, nil)
	check(t, s.Session(t), servertest.Bash("deploy --env production"))
	s.Fleet(t, "other")
	s.Publish(t, "other", servertest.Folder(constitution.Starter(), nil))
	propose(t, s.Principal(t, "author", approver), plainSkill("other", "tidy", "Read the code first."))
	p := s.as(t, "reviewer", approver)

	decided := p.get("/").follow("tidy").press("Approve", nil).says(http.StatusOK, "tidy 1.0.0 is approved in other.")
	for _, section := range []string{"Inbox", "Escalations"} {
		decided.follow(section).says(http.StatusOK, "deploy --env production")
	}
	p.get("/rules?fleet=other").follow("Inbox").says(http.StatusOK, "deploy --env production")
	p.get("/?fleet=other").says(http.StatusOK, "Nothing needs you in fleet other", "At least 1 item waits in other fleets.").
		follow("Escalations").says(http.StatusOK, "No open escalations in fleet other")
}

func TestAnEmptyInboxGivesTheNextStep(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Fleet(t, "new")
	admin := s.signIn(t, s.AdminToken)
	admin.get("/").says(http.StatusOK, "Give fleet new its rules.", "Connect an agent.", "Add an approver.")

	s.Session(t)
	s.as(t, "reviewer", approver).get("/").says(http.StatusOK, "See the sessions").omits("Give fleet", "Connect an agent.")
	admin.get("/?fleet=default").says(http.StatusOK, "See the sessions").omits("Give fleet", "Connect an agent.", "Add an approver.")
}

func TestAnApprovedVersionKeepsItsDiff(t *testing.T) {
	t.Parallel()
	s := start(t)
	first, second, third := s.proposeVersion(t, "tidy", "1", "Step one."), s.proposeVersion(t, "tidy", "2", "Step two."), s.proposeVersion(t, "tidy", "3", "Step three.")
	p := s.as(t, "reviewer", approver)
	s.approve(t, first)
	p.get(addressOf(first)).says(http.StatusOK, "It replaced no other files", "+ Step one.")
	s.approve(t, second)
	p.get(addressOf(second)).says(http.StatusOK, "Compared with 1 , which it replaced", "− Step one.", "+ Step two.")
	s.approve(t, third)
	p.get(addressOf(second)).says(http.StatusOK, "the approved version", "− Step three.").follow("Compare with what it replaced").says(http.StatusOK, "− Step one.")
	p.get(addressOf(third)).press("Revoke", because("Harmful")).says(http.StatusOK, "− Step two.", "+ Step three.")
}

func TestALinkOpensTheRuleThatWasInForce(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.incident(t)
	session, askID := s.writerSession(t)
	p := s.as(t, "reviewer", approver)
	starts := []string{"/sessions/" + session.ID, "/escalations/" + askID}

	s.publishBlog(t, map[string]string{"rules/deployments.md": "Deploy as you like.\n"})
	for _, address := range starts {
		p.get(address).follow("deployments").says(http.StatusOK, "how it stood in revision 2", "Ask before you deploy").
			follow("See it in revision 3").says(http.StatusOK, "Deploy as you like.").omits("how it stood")
	}
	s.Apply(t, nil)
	for _, address := range starts {
		p.get(address).follow("deployments").says(http.StatusOK, "It has been removed since.", "Ask before you deploy")
	}
	p.get(starts[0]).follow("publishing").follow("citation-authority").says(http.StatusOK, "It has been removed since.", "How much a source can carry")
}

func TestAFormErrorKeepsTheFormAndWhatWasTyped(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.incident(t)
	session, askID := s.writerSession(t)
	p := s.as(t, "reviewer", approver)

	tried := p.get("/try").press("Try it", url.Values{"command": {"git push"}, "root": {"repo"}}).says(http.StatusBadRequest, "The workspace root must be an absolute path", "git push")
	require.Equal(t, []string{"repo"}, tried.boxes("root"))
	p.get("/revisions/2?from=99").says(http.StatusNotFound, "has no revision 99", "Compare with revision")

	long := strings.Repeat("é", 3000)
	for address, button := range map[string]string{
		addressOf(s.proposePlain(t, "tidy")): "Reject", "/sessions/" + session.ID: "Halt session", "/escalations/" + askID: "Reject",
	} {
		refused := p.get(address).press(button, because(long)).says(http.StatusBadRequest, "The reason has 6000 bytes; the limit is 4096.")
		require.Contains(t, refused.boxes("reason"), long, address)
		refused.press(button, because("Shorter")).says(http.StatusOK)
	}
}

func TestNoPageHasAStateInItsHeadingOrARawBacktick(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.incident(t)
	session, _ := s.writerSession(t)
	_, err := session.End(t.Context())
	require.NoError(t, err)
	s.as(t, "reviewer", approver, "default").crawl(func(address string, got *page) {
		for _, span := range find(got.find("h1")[0], "span") {
			require.NotContains(t, attribute(span, "class"), "badge", address)
		}
		// Files and commands are shown as written.
		for _, node := range append(got.find("pre"), got.find("table")...) {
			if node.Data == "pre" || attribute(node, "class") == "diff" {
				node.Parent.RemoveChild(node)
			}
		}
		got.omits("`")
	})
}
