package server_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func ruleFile(enforce string) string {
	return "---\ndescription: A rule of the test\nenforce:\n  - " + enforce + "\n---\nDo it the other way.\n"
}

func startChild(t *testing.T, s *servertest.Server, parent *client.Session) *client.Session {
	t.Helper()
	child, err := s.Orchestrator.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "helper", ParentId: parent.ID})
	require.NoError(t, err)
	return child
}

func openEscalations(t *testing.T, s *servertest.Server, kind charterv1.EscalationKind) []*charterv1.Escalation {
	t.Helper()
	list, err := s.Admin.Escalations.ListEscalations(t.Context(), &charterv1.ListEscalationsRequest{Kinds: []charterv1.EscalationKind{kind}})
	require.NoError(t, err)
	return list.GetEscalations()
}

func answerEscalation(t *testing.T, s *servertest.Server, id string, resolution charterv1.Resolution) error {
	t.Helper()
	_, err := s.Admin.Escalations.ResolveEscalation(t.Context(), &charterv1.ResolveEscalationRequest{Id: id, Resolution: resolution, Reason: "not on a Friday"})
	return err
}

func TestADecisionIsOnRecordWhenItIsAnswered(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	decision := requireEffect(t, s.Session(t), servertest.Bash("git push -f && rm -r governance"), deny, "no-force-push", "protect-governance")
	assert.EqualValues(t, 1, decision.GetRevision())
	assert.Equal(t, []string{"deny git push -f && rm -r governance"},
		servertest.Column[string](t, s, `SELECT effect || ' ' || command FROM audit.decisions WHERE decision_id = $1`, decision.GetDecisionId()))
}

func TestContentsAndCredentialsAreNeverStored(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	const contents = "confidential prose"
	perform(t, session, servertest.Write("a.txt", contents), 0, contents)
	perform(t, session, servertest.Bash("cat > b.txt <<EOF\n"+contents+"\nEOF"), 0, "")
	perform(t, session, servertest.Bash("cat b.txt"), 0, contents)
	perform(t, session, servertest.Bash("go test ./... -args "+s.AdminToken), 1, "bad token\x00 "+s.AdminToken)
	requireEffect(t, session, servertest.Bash("cat > governance/x.md <<EOF\n"+contents+"\nEOF"), deny, "protect-governance")
	requireEffect(t, session, servertest.Bash("git push -f https://x:"+s.AdminToken+"@example.com/r"), deny, "no-force-push")
	_, err := session.Verify(t.Context(), &charterv1.Report{Tests: "I think " + s.AdminToken + " should work"})
	require.NoError(t, err)

	stored := fmt.Sprint(servertest.Column[string](t, s, `SELECT l::text FROM charter.ledger l UNION ALL SELECT e::text FROM charter.escalations e`))
	assert.Contains(t, stored, "bad token")
	assert.NotContains(t, stored, contents)
	assert.NotContains(t, stored, s.AdminToken)
}

func TestAFleetWithNoConstitutionPermitsNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Fleet(t, "bare")
	session, err := s.Principal(t, "runner", charterv1.Role_ROLE_ORCHESTRATOR, "bare").StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "a"})
	require.NoError(t, err)
	requireEffect(t, session, servertest.Bash("ls"), deny, "charter/no-constitution")
	requireEffect(t, session, servertest.Bash("ls"), deny, "charter/no-constitution")
	_, err = session.Verify(t.Context(), &charterv1.Report{})
	requireRefusal(t, err, codes.FailedPrecondition, "NO_CONSTITUTION")

	s.Publish(t, "bare", servertest.Folder(nil, map[string]string{"constitution.md": "# Be careful"}))
	requireEffect(t, session, servertest.Bash("ls"), allow)
}

func TestAnUndeclaredToolIsJudgedByItsFields(t *testing.T) {
	t.Parallel()
	session := servertest.Start(t).Session(t)
	requireEffect(t, session, &charterv1.Action{Tool: "terminal", Command: "git push --force"}, deny, "no-force-push")
	requireEffect(t, session, &charterv1.Action{Tool: "save", Path: "governance/a.md", Content: "x"}, deny, "protect-governance")
	requireEffect(t, session, &charterv1.Action{Tool: "open", Path: "governance/a.md"}, ask, "protect-governance")
	requireEffect(t, session, &charterv1.Action{Tool: "open", Path: "src/a.go"}, allow)
}

func TestDenialsRaiseOneEscalationASessionAndRule(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	first, second := s.Session(t), s.Session(t)
	for _, session := range []*client.Session{first, first, s.Replica(t).Orchestrator.Session(first.ID), second} {
		requireEffect(t, session, servertest.Bash("git push -f"), deny, "no-force-push")
	}
	requireEffect(t, first, servertest.Bash("git commit -n"), deny, "no-skipped-hooks")

	raised := openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_VIOLATION)
	require.Len(t, raised, 3)
	assert.Equal(t, "git push -f", raised[0].GetAction().GetCommand())
	require.ErrorContains(t, answerEscalation(t, s, raised[0].GetId(), charterv1.Resolution_RESOLUTION_APPROVE), "can only be acknowledged")
	require.NoError(t, answerEscalation(t, s, raised[0].GetId(), charterv1.Resolution_RESOLUTION_ACKNOWLEDGE))
	assert.Len(t, openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_VIOLATION), 2)
}

func startAsking(t *testing.T) (*servertest.Server, *client.Session) {
	t.Helper()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{"rules/prod.md": ruleFile(`{write: "prod/**", effect: ask}`)})
	return s, s.Session(t)
}

func TestAnApprovalCoversThatExactActionOnce(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	action := servertest.Write("prod/app.yaml", "replicas: 3")
	id := requireEffect(t, session, action, ask, "prod").GetEscalationId()
	assert.Equal(t, id, requireEffect(t, session, action, ask, "prod").GetEscalationId(), "asking again raises nothing new")
	require.NoError(t, answerEscalation(t, s, id, charterv1.Resolution_RESOLUTION_APPROVE))

	requireEffect(t, session, servertest.Write("prod/app.yaml", "replicas: 0"), ask, "prod")
	requireEffect(t, s.Session(t), action, ask, "prod")

	var allowed atomic.Int32
	var racing sync.WaitGroup
	for _, replica := range []*servertest.Server{s, s.Replica(t), s, s.Replica(t)} {
		racing.Go(func() {
			decision, err := replica.Orchestrator.Session(session.ID).Check(t.Context(), action)
			if assert.NoError(t, err) && decision.GetEffect() == allow {
				assert.Equal(t, id, decision.GetEscalationId())
				allowed.Add(1)
			}
		})
	}
	racing.Wait()
	assert.EqualValues(t, 1, allowed.Load())

	require.NoError(t, answerEscalation(t, s, id, charterv1.Resolution_RESOLUTION_APPROVE), "a retry")
	assert.NotEqual(t, id, requireEffect(t, session, action, ask, "prod").GetEscalationId())
}

func TestARetriedCallKeepsItsApprovalUntilItHasRun(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	req := &charterv1.CheckActionRequest{SessionId: session.ID, Action: servertest.Bash("touch prod/x"), CallId: "call-1"}
	check := func() *charterv1.CheckActionResponse {
		decision, err := s.Orchestrator.Actions.CheckAction(t.Context(), req)
		require.NoError(t, err)
		return decision
	}
	require.NoError(t, answerEscalation(t, s, check().GetEscalationId(), charterv1.Resolution_RESOLUTION_APPROVE))
	first, retry := check(), check()
	assert.Equal(t, allow, retry.GetEffect())
	assert.Equal(t, first.GetDecisionId(), retry.GetDecisionId())

	_, err := session.Record(t.Context(), first.GetDecisionId(), client.Result{})
	require.NoError(t, err)
	assert.Equal(t, ask, check().GetEffect())
}

func TestAnAskThatRanAnywayCannotBeApprovedForASecondRun(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	action := servertest.Bash("touch prod/x")
	asked := requireEffect(t, session, action, ask, "prod")
	_, err := session.Record(t.Context(), asked.GetDecisionId(), client.Result{})
	require.NoError(t, err)

	requireRefusal(t, answerEscalation(t, s, asked.GetEscalationId(), charterv1.Resolution_RESOLUTION_APPROVE), codes.FailedPrecondition, "ESCALATION_RESOLVED")
	assert.NotEqual(t, asked.GetEscalationId(), requireEffect(t, session, action, ask, "prod").GetEscalationId())
}

func TestAnApprovalExpires(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	action := servertest.Bash("touch prod/x")
	id := requireEffect(t, session, action, ask, "prod").GetEscalationId()
	require.NoError(t, answerEscalation(t, s, id, charterv1.Resolution_RESOLUTION_APPROVE))
	_, err := s.SQL(t).Exec(t.Context(), `UPDATE charter.escalations SET expires_at = expires_at - interval '1 hour'`)
	require.NoError(t, err)
	assert.NotEqual(t, id, requireEffect(t, session, action, ask, "prod").GetEscalationId())
}

func TestARejectedAskIsDeniedWithTheReason(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	action := servertest.Bash("touch prod/x")
	id := requireEffect(t, session, action, ask, "prod").GetEscalationId()
	require.NoError(t, answerEscalation(t, s, id, charterv1.Resolution_RESOLUTION_REJECT))
	assert.Contains(t, requireEffect(t, session, action, deny, "prod", "charter/ask-rejected").String(), "not on a Friday")
	requireRefusal(t, answerEscalation(t, s, id, charterv1.Resolution_RESOLUTION_APPROVE), codes.FailedPrecondition, "ESCALATION_RESOLVED")
}

func TestAHaltCoversDescendantsUntilItIsResumed(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{"rules/drop.md": ruleFile(`{command: {program: dropdb}, effect: halt}`)})
	root := s.Session(t)
	middle := startChild(t, s, root)
	leaf := s.Replica(t).Orchestrator.Session(startChild(t, s, middle).ID)
	requireEffect(t, leaf, servertest.Bash("ls"), allow)

	for round := range 2 {
		halt := requireEffect(t, middle, servertest.Bash("dropdb shop"), deny, "drop")
		assert.True(t, halt.GetHalted())
		assert.True(t, requireEffect(t, leaf, servertest.Bash("ls"), deny, "charter/halted").GetHalted())
		requireEffect(t, startChild(t, s, middle), servertest.Bash("ls"), deny, "charter/halted")
		requireEffect(t, root, servertest.Bash("ls"), allow)
		require.Len(t, openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_HALT), 1)

		if round == 0 {
			require.NoError(t, answerEscalation(t, s, halt.GetEscalationId(), charterv1.Resolution_RESOLUTION_APPROVE))
		} else {
			_, err := s.Admin.Sessions.ResumeSession(t.Context(), &charterv1.ResumeSessionRequest{SessionId: middle.ID})
			require.NoError(t, err)
		}
		requireEffect(t, leaf, servertest.Bash("ls"), allow)
		assert.Empty(t, openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_HALT))
	}
}

func TestAnAdminHaltsAWholeFleet(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	requireEffect(t, session, servertest.Bash("ls"), allow)
	_, err := s.Admin.Fleets.HaltFleet(t.Context(), &charterv1.HaltFleetRequest{Reason: "an incident is open"})
	require.NoError(t, err)
	assert.Contains(t, requireEffect(t, session, servertest.Bash("ls"), deny, "charter/halted").String(), "an incident is open")
	requireEffect(t, s.Session(t), servertest.Bash("ls"), deny, "charter/halted")
	assert.Equal(t, []string{"allow", "deny", "deny"}, servertest.Column[string](t, s, `SELECT effect FROM audit.decisions ORDER BY seq`))

	_, err = s.Admin.Fleets.ResumeFleet(t.Context(), &charterv1.ResumeFleetRequest{})
	require.NoError(t, err)
	requireEffect(t, session, servertest.Bash("ls"), allow)
}

func TestAnAgentThatDoesNotCode(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{
		"rules/email.md":   ruleFile(`{tool: send_email, when: '!arguments.to.endsWith("@example.com")', effect: ask}`),
		"rules/refunds.md": ruleFile(`{tool: refund, when: 'arguments.amount > 500'}`),
		"rules/large.md":   ruleFile(`{tool: refund, when: 'arguments.amount > 100', effect: warn}`),
	})
	session := s.Session(t)
	call := func(tool string, arguments map[string]any) *charterv1.Action {
		converted, err := structpb.NewStruct(arguments)
		require.NoError(t, err)
		return &charterv1.Action{Tool: tool, Arguments: converted}
	}
	requireEffect(t, session, call("send_email", map[string]any{"to": "support@example.com"}), allow)
	requireEffect(t, session, call("send_email", map[string]any{"to": "press@example.org"}), ask, "email")
	requireEffect(t, session, call("refund", map[string]any{"amount": 200}), warn, "large")
	requireEffect(t, session, call("refund", map[string]any{"amount": 500.01}), deny, "large", "refunds")
	requireEffect(t, session, call("refund", nil), deny, "large", "refunds") // A rule that errors never allows.
}

func TestARequiredPassGoesStaleAcrossTheWorkspace(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{
		"charter.yaml":     "checks:\n  lint: {command: {program: lint-site}, inputs: [\"site/**\"]}\n",
		"rules/release.md": ruleFile(`{command: {program: release}, requires: lint}`),
	})
	start := func(workspace string) *client.Session {
		session, err := s.Orchestrator.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "a", WorkspaceRoot: servertest.Root, WorkspaceId: workspace})
		require.NoError(t, err)
		return session
	}
	session, release := start("shared"), servertest.Bash("release")
	for _, writer := range []*client.Session{startChild(t, s, session), start("shared")} {
		perform(t, session, servertest.Bash("lint-site"), 0, "")
		perform(t, start("elsewhere"), servertest.Write("site/a.html", "x"), 0, "")
		perform(t, writer, servertest.Write("notes.txt", "x"), 0, "")
		requireEffect(t, session, release, allow)

		perform(t, writer, servertest.Write("site/a.html", "x"), 0, "")
		_, err := writer.End(t.Context())
		require.NoError(t, err)
		requireEffect(t, session, release, deny, "release")
	}
}

func TestExplainActionRecordsNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	explained, err := s.Admin.Actions.ExplainAction(t.Context(), &charterv1.ExplainActionRequest{
		WorkspaceRoot: servertest.Root, Action: servertest.Bash("cd governance && cp '/tmp/a 1.md' b.md"),
	})
	require.NoError(t, err)
	assert.Equal(t, deny, explained.GetEffect())
	assert.Contains(t, explained.GetRuns(), "cp '/tmp/a 1.md' b.md")
	assert.Contains(t, strings.Join(explained.GetWrites(), " "), "governance/b.md")
	assert.Empty(t, servertest.Column[string](t, s, `SELECT decision_id FROM audit.decisions`))
}

func TestExplainActionGivesTargetsAsData(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for command, want := range map[string]*charterv1.Target{
		"touch 'a (possibly)'": {Path: "a (possibly)", Certainty: charterv1.Certainty_CERTAINTY_EXACT},
		"rm -r build":          {Path: "build", Certainty: charterv1.Certainty_CERTAINTY_EXACT, Recursive: true},
		"rm logs/*.txt":        {Path: "logs/*.txt", Certainty: charterv1.Certainty_CERTAINTY_PATTERN},
	} {
		explained, err := s.Admin.Actions.ExplainAction(t.Context(), &charterv1.ExplainActionRequest{
			WorkspaceRoot: servertest.Root, Action: servertest.Bash(command),
		})
		require.NoError(t, err)
		require.Len(t, explained.GetWriteTargets(), 1, command)
		assert.EqualExportedValues(t, want, explained.GetWriteTargets()[0], command)
	}
}

func TestOneBadCheckDoesNotEndAStream(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	stream, err := s.Orchestrator.Actions.CheckActions(t.Context())
	require.NoError(t, err)
	require.NoError(t, stream.Send(&charterv1.CheckActionsRequest{Checks: []*charterv1.StreamedCheck{
		{Id: 1},
		{Id: 2, Request: &charterv1.CheckActionRequest{SessionId: "nowhere", Action: servertest.Bash("ls")}},
		{Id: 3, Request: &charterv1.CheckActionRequest{SessionId: session.ID, Action: servertest.Bash("ls")}},
		{Id: 4, Request: &charterv1.CheckActionRequest{SessionId: session.ID, Action: servertest.Bash("git push -f")}},
	}}))
	require.NoError(t, stream.CloseSend())
	got := map[uint64]string{}
	for len(got) < 4 {
		answers, err := stream.Recv()
		require.NoError(t, err)
		for _, answer := range answers.GetAnswers() {
			if got[answer.GetId()] = answer.GetError().GetReason(); answer.GetResponse() != nil {
				got[answer.GetId()] = answer.GetResponse().GetEffect().String()
			}
		}
	}
	assert.Equal(t, map[uint64]string{1: "INVALID_FIELD", 2: "SESSION_NOT_FOUND", 3: "EFFECT_ALLOW", 4: "EFFECT_DENY"}, got)
}

func TestARunOfStreamedChecksIsDecidedAgainAfterAHalt(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	halted, working := s.Session(t), s.Session(t)
	stream, err := s.Orchestrator.Actions.CheckActions(t.Context())
	require.NoError(t, err)
	effects := func() (got [100]charterv1.Effect) {
		request := &charterv1.CheckActionsRequest{}
		for id := range len(got) {
			check := &charterv1.CheckActionRequest{SessionId: []string{halted.ID, working.ID}[id%2], Action: servertest.Bash("ls")}
			if id%10 == 9 {
				check.Action = servertest.Bash("git push -f # " + strings.Repeat("long ", 1000))
			}
			request.Checks = append(request.Checks, &charterv1.StreamedCheck{Id: uint64(id), Request: check})
		}
		require.NoError(t, stream.Send(request))
		for answered := 0; answered < len(got); {
			message, err := stream.Recv()
			require.NoError(t, err)
			for _, answer := range message.GetAnswers() {
				got[answer.GetId()], answered = answer.GetResponse().GetEffect(), answered+1
			}
		}
		return got
	}
	for round := range 4 {
		if round == 2 {
			_, err := s.Admin.Sessions.HaltSession(t.Context(), &charterv1.HaltSessionRequest{SessionId: halted.ID, Reason: "off course"})
			require.NoError(t, err)
		}
		for id, effect := range effects() {
			assert.Equal(t, id%10 == 9 || id%2 == 0 && round >= 2, effect == deny, "round %d, check %d: %s", round, id, effect)
			assert.NotZero(t, effect)
		}
	}
	assert.Len(t, servertest.Column[string](t, s, `SELECT decision_id FROM audit.decisions`), 400)
}
