package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
	"google.golang.org/protobuf/types/known/structpb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/servertest"
)

// requireGuarded asserts what holds of every page: its headers, nothing that the policy would block, and labels.
func requireGuarded(t *testing.T, p *page) {
	t.Helper()
	where := p.Request.URL.String()
	require.Equal(t, "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
		p.Header.Get("Content-Security-Policy"), where)
	require.Equal(t, "nosniff", p.Header.Get("X-Content-Type-Options"), where)
	require.Equal(t, "no-store", p.Header.Get("Cache-Control"), where)
	require.Len(t, p.find("h1"), 1, where)
	for node := range p.root.Descendants() {
		if node.Type != html.ElementNode {
			continue
		}
		require.NotContains(t, []string{"style", "iframe"}, node.Data, where)
		if node.Data == "script" {
			require.True(t, node.FirstChild == nil && strings.HasPrefix(attribute(node, "src"), "/static/"), "%s has a script of its own", where)
		}
		if node.Data == "input" && attribute(node, "type") != "hidden" {
			require.True(t, node.Parent.Data == "label" || attribute(node, "aria-label") != "", "%s has an input with no label", where)
		}
		for _, a := range node.Attr {
			require.False(t, a.Key == "style" || strings.HasPrefix(a.Key, "on"), "%s has %s", where, a.Key)
			if a.Key == "href" || a.Key == "src" || a.Key == "action" {
				require.True(t, strings.HasPrefix(a.Val, "#") || strings.HasPrefix(a.Val, "/") && !strings.HasPrefix(a.Val, "//"), "%s links to %s", where, a.Val)
			}
		}
	}
}

func TestEachRoleIsOfferedOnlyWhatItMayUse(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.incident(t)
	s.writerSession(t)
	s.Fleet(t, "other")
	s.Publish(t, "@org", servertest.Folder(nil, map[string]string{"constitution.md": "# The organisation\n\nBe careful.\n"}))
	s.approve(t, propose(t, s.Principal(t, "author", approver), plainSkill("@org", "house-style", "Use short words.")))
	for name, c := range map[string]struct {
		token   string
		decides bool
	}{
		"admin":        {s.AdminToken, true},
		"approver":     {s.Token(t, "reviewer", approver, "default"), true},
		"auditor":      {s.Token(t, "observer", auditor, "default"), false},
		"orchestrator": {s.OrchestratorToken, false},
		"member":       {s.Token(t, "engineer-1", charterv1.Role_ROLE_MEMBER, "default"), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			offered := map[string]bool{}
			s.signIn(t, c.token).crawl(func(_ string, got *page) {
				requireGuarded(t, got.says(http.StatusOK))
				for _, label := range got.buttons() {
					offered[label] = true
				}
			})
			for _, label := range []string{"Approve selected…", "Reject", "Revoke", "Approve once", "Acknowledge", "Acknowledge selected…", "Halt session"} {
				require.Equal(t, c.decides, offered[label], label)
			}
			require.True(t, offered["Try it"])
		})
	}
}

func TestTheServerRefusesAnotherRoleOrFleet(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.incident(t)
	skill := s.proposePlain(t, "tidy")
	session, askID := s.writerSession(t)
	s.Fleet(t, "other")
	reviewer, observer, outsider := s.as(t, "reviewer", approver), s.as(t, "observer", auditor), s.as(t, "outsider", approver, "other")

	inbox := reviewer.get("/")
	batch := inbox.ticks("tidy")
	batch.Set("do", "approve")
	for address, form := range map[string]url.Values{
		addressOf(skill):          {"do": {"approve"}, "digest": {skill.GetDigest()}},
		"/escalations/" + askID:   {"do": {"approve"}},
		"/sessions/" + session.ID: {"do": {"halt"}, "reason": {"Stop"}},
	} {
		form["form_token"] = observer.formToken()
		observer.post(address, form).says(http.StatusForbidden, "role is auditor")
		form["form_token"] = outsider.formToken()
		require.Contains(t, []int{http.StatusForbidden, http.StatusNotFound, http.StatusConflict}, outsider.post(address, form).StatusCode, address)
	}
	batch["form_token"] = observer.formToken()
	observer.post("/", batch).says(http.StatusForbidden, "role is auditor")
	batch["form_token"] = outsider.formToken()
	outsider.post("/", batch).says(http.StatusOK, "Nothing to approve", "does not reach fleet")
	require.Equal(t, inbox.ticks("Select"), reviewer.get("/").ticks("Select"))
	reviewer.get("/escalations/"+askID).says(http.StatusOK, "Approve once")
	reviewer.get("/sessions/"+session.ID).says(http.StatusOK, "Halt session")

	outsider.crawl(func(_ string, got *page) { got.says(http.StatusOK).omits("default", "blog-publish", "writer") })
	for _, path := range []string{"/", "/skills", "/escalations", "/sessions", "/history", "/constitution", "/rules", "/registry", "/revisions", "/revisions/1", "/drift", "/routing", "/outcomes"} {
		outsider.get(path+"?fleet=default").says(http.StatusForbidden, "does not reach fleet")
	}
	outsider.get(addressOf(skill)).says(http.StatusForbidden)
	outsider.get("/sessions/" + session.ID).says(http.StatusNotFound)
	outsider.get("/escalations/" + askID).says(http.StatusNotFound)
}

// hostile is markup, a direction override, a zero-width space, a terminal escape and a tag character, after the name of a field.
func hostile(field string) string {
	return field + `</pre></title>"'><script>x</script>` + "\u202e\u200b\x1b\U000E0041"
}

func TestTextFromAgentsStaysVisibleText(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.publishBlog(t, nil)
	session := s.session(t, &charterv1.StartSessionRequest{
		Agent: hostile("agent"), Task: hostile("task"), TaskType: hostile("type"), WorkspaceRoot: "/" + hostile("root"),
		ExternalId: hostile("external"), Labels: map[string]string{hostile("label"): hostile("value")},
	})
	record(t, session, check(t, session, servertest.Write(hostile("path"), "text")), 0, "")
	record(t, session, check(t, session, &charterv1.Action{Tool: "Bash", Command: "true # " + hostile("command"), Cwd: hostile("cwd")}), 0, "")
	record(t, session, check(t, session, servertest.Bash("verify-citations posts/a.md")), 0, hostile("output"))
	check(t, session, &charterv1.Action{Tool: hostile("tool")})
	check(t, session, servertest.Bash("deploy # "+hostile("ask")))
	arguments, err := structpb.NewStruct(map[string]any{"to": "argument<script>\u202e"})
	require.NoError(t, err)
	check(t, session, &charterv1.Action{Tool: "send_mail", Arguments: arguments})
	_, err = session.Verify(t.Context(), &charterv1.Report{Tests: hostile("report"), EdgeCases: []string{hostile("edge")}, UnverifiedReason: hostile("excuse")})
	require.NoError(t, err)
	propose(t, s.Orchestrator, &charterv1.ProposeSkillRequest{
		SessionId: session.ID, Name: "tidy", Version: "1.0.0", Generator: "generator<script>\u200b",
		GovernanceRefs: []string{"reference<script>\u200b"}, Constraints: []string{"statement<script>\u200b"},
		Files: servertest.Folder(nil, map[string]string{
			"SKILL.md":      skillText("tidy", `"description<script>\u202e"`, hostile("body")),
			"file<script>é": "text",
		}),
	})

	var seen strings.Builder
	p := s.as(t, "reviewer", approver, "default")
	p.get("/sessions/"+session.ID).press("Halt session", because(hostile("reason"))).says(http.StatusOK)
	p.crawl(func(address string, got *page) {
		requireGuarded(t, got.says(http.StatusOK))
		require.False(t, strings.ContainsAny(textOf(got.root), "\u202e\u200b\x1b\U000E0041"), address)
		seen.WriteString(textOf(got.root))
	})
	for _, field := range strings.Fields("agent task type root external label value path command cwd output tool ask report edge excuse body reason") {
		shown := field + `</pre></title>"'><script>x</script> U+202E U+200B U+001B U+E0041`
		require.True(t, strings.Contains(seen.String(), shown), field)
	}
	for _, shown := range []string{
		"argument<script> U+202E", "description<script> U+202E", "file<script>é",
		"generator<script> U+200B", "reference<script> U+200B", "statement<script> U+200B",
	} {
		require.True(t, strings.Contains(seen.String(), shown), shown)
	}
}

func TestATimelineShowsWhatHappenedInOrder(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.incident(t)
	s.writerSession(t)
	p := s.as(t, "reviewer", approver)
	timeline := p.get("/sessions").follow("Publish posts/a.md").says(http.StatusOK)
	rest := textOf(timeline.find("ol")[0])
	for _, step := range []string{
		"session started", "Delivered the constitution", "quality-loop", "Skill activated blog-publish 2.1.0", "allow Write posts/a.md Exit code 0",
		"allow Bash verify-citations", "deny Bash blog publish posts/a.md publishing", "Result of action", "citations failed", "2 claims have no source",
		"ask Bash deploy", "rejected Report", "confidence mirage", "What the agent reported", "Should work",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, step)
		require.True(t, found, "%q is missing or out of order in %s", step, textOf(timeline.root))
	}
	require.Contains(t, textOf(find(timeline.follow("Show newest first").find("ol")[0], "li")[0]), "rejected Report")
	p.get("/sessions?agent=editor").says(http.StatusOK, "No match")
}

func TestListsPage(t *testing.T) {
	t.Parallel()
	s := start(t)
	session := s.session(t, &charterv1.StartSessionRequest{Agent: "coder", Task: "The oldest task"})
	for range 100 {
		s.session(t, &charterv1.StartSessionRequest{Agent: "coder", OmitAgentToken: true})
		check(t, session, servertest.Bash("ls"))
	}
	check(t, session, servertest.Bash("echo the last step"))

	second := s.signIn(t, s.AdminToken).get("/sessions?agent=coder").omits("The oldest task").follow("Next page").omits("Next page")
	require.Equal(t, "coder", second.Request.URL.Query().Get("agent"))
	second.follow("First page").says(http.StatusOK, "Next page")
	second.follow("The oldest task").omits("the last step").follow("Next page").says(http.StatusOK, "the last step")
}

func TestGovernancePages(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.incident(t)
	s.publishBlog(t, map[string]string{"rules/tone.md": "---\ndescription: Write plainly\n---\nUse short words.\n"})
	s.Fleet(t, "unpublished")
	p := s.as(t, "observer", auditor)

	p.get("/constitution").says(http.StatusOK, "Revision 3 of default", "Every verification step runs")
	p.get("/constitution?fleet=unpublished").says(http.StatusOK, "unpublished has no constitution")
	p.get("/rules").follow("publishing").says(http.StatusOK, "enforced", "Check the post with").
		follow("citation-authority").says(http.StatusOK, "How much a source can carry", "blog-publish@2.1.0")
	p.get("/registry").says(http.StatusOK, "skills/citation-verifier/SKILL.md")
	p.get("/revisions").follow("Revision 3").says(http.StatusOK, "Compared with revision 2", "rules/tone.md added", "+ Use short words.").omits("constitution.md")
	p.get("/revisions/3?fleet=default&from=1").says(http.StatusOK, "constitution.md changed", "rules/no-force-push.md removed")

	_, err := s.Admin.Fleets.HaltFleet(t.Context(), &charterv1.HaltFleetRequest{Fleet: "default", Reason: "An incident is open"})
	require.NoError(t, err)
	p.get("/").says(http.StatusOK, "Fleet default is halted. An incident is open")
}

func TestTryJudgesWithoutRecording(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Publish(t, "default", servertest.Folder(constitution.Starter(), map[string]string{"rules/api.md": "---\ndescription: Version it\npaths: [\"api/**\"]\n---\nVersion it.\n"}))
	form := s.as(t, "observer", auditor).get("/try")
	entries := func() []int64 { return servertest.Column[int64](t, s.Server, "SELECT count(*) FROM audit.decisions") }
	before := entries()

	// A browser sends the line break of a continued command as CRLF.
	form.press("Try it", url.Values{"command": {"git push \\\r\n--force"}}).says(http.StatusOK, "The verdict: deny", "no-force-push")
	form.press("Try it", url.Values{"command": {"echo hi > notes.txt"}}).says(http.StatusOK, "It breaks no rule", "Writes")
	form.press("Try it", url.Values{"task": {"Add a field"}, "paths": {"README.md\r\napi/user.go\r\n"}}).says(http.StatusOK, "Version it", "quality-loop")
	require.Equal(t, before, entries())
}

func TestAConfirmAndAPackShowOnTheRulePages(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Apply(t, map[string]string{"rules/a-ship.md": "---\npack: shipping\nenforce: [{command: {program: ship}, effect: confirm}]\n---\nAsk first.\n"})
	p := s.as(t, "observer", auditor)
	p.get("/rules").says(http.StatusOK, "confirm never").follow("a-ship").says(http.StatusOK, "Pack shipping", "Effects confirm", "The agent cannot.", "Delivered never")
	p.get("/try").press("Try it", url.Values{"command": {"ship"}}).says(http.StatusOK, "a-ship confirm")
}

func TestChartsComeWithTheirFigures(t *testing.T) {
	t.Parallel()
	s := start(t)
	p := s.as(t, "observer", auditor)
	p.get("/drift").says(http.StatusOK, "Nothing to chart yet")
	p.get("/outcomes").says(http.StatusOK, "No skill has been used yet")

	s.trends(t)
	drift := p.get("/drift").says(http.StatusOK, "editor in default", "denied actions worse", "phantom verification", "Not seen: shortcut spiral")
	require.Len(t, drift.find("polyline"), 3)
	requireGuarded(t, drift)
	outcomes := p.get("/outcomes").says(http.StatusOK, "quick-tidy 1.0.0 generated, 30 uses", "of 30", "of 40", "worse", "not causal")
	require.Len(t, outcomes.find("svg"), 2)
	requireGuarded(t, outcomes)
}

func TestRoutingShowsTheRulesThatSessionsMissed(t *testing.T) {
	t.Parallel()
	s := start(t)
	p := s.as(t, "observer", auditor)
	p.get("/routing").says(http.StatusOK, "No session broke", "no-force-push")

	session, err := s.Orchestrator.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder", Task: hostile("tidy"), WorkspaceRoot: "/repo"})
	require.NoError(t, err)
	_, err = session.Check(t.Context(), servertest.Bash("git push -f"))
	require.NoError(t, err)
	requireGuarded(t, p.get("/routing").says(http.StatusOK, "no-force-push tidy").omits("No session broke"))
}
