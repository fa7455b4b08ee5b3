package server_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

const (
	stillOpen   = charterv1.EscalationState_ESCALATION_STATE_OPEN
	askApproved = charterv1.EscalationState_ESCALATION_STATE_APPROVED
	askRejected = charterv1.EscalationState_ESCALATION_STATE_REJECTED
	askLapsed   = charterv1.EscalationState_ESCALATION_STATE_LAPSED

	sayYes = charterv1.Resolution_RESOLUTION_APPROVE
	sayNo  = charterv1.Resolution_RESOLUTION_REJECT
)

func answerAs(t *testing.T, c *client.Client, id string, resolution charterv1.Resolution) (charterv1.EscalationState, error) {
	got, err := c.Escalations.ResolveEscalation(t.Context(), &charterv1.ResolveEscalationRequest{Id: id, Resolution: resolution})
	return got.GetEscalation().GetState(), err
}

func requireAnswer(t *testing.T, c *client.Client, id string, resolution charterv1.Resolution, want charterv1.EscalationState) {
	t.Helper()
	state, err := answerAs(t, c, id, resolution)
	require.NoError(t, err)
	require.Equal(t, want, state)
}

func requireApprovalRefused(t *testing.T, c *client.Client, id string, code codes.Code, reason string) {
	t.Helper()
	_, err := answerAs(t, c, id, sayYes)
	requireRefusal(t, err, code, reason)
}

func approverIn(t *testing.T, s *servertest.Server, name string, groups ...string) *client.Client {
	t.Helper()
	c := s.Principal(t, name, charterv1.Role_ROLE_APPROVER)
	putInGroups(t, s, name, groups...)
	return c
}

func putInGroups(t *testing.T, s *servertest.Server, name string, groups ...string) {
	t.Helper()
	_, err := s.Admin.Access.UpdatePrincipal(t.Context(), &charterv1.UpdatePrincipalRequest{Name: name, Groups: groups, NoGroups: len(groups) == 0})
	require.NoError(t, err)
}

func startConfirming(t *testing.T) *servertest.Server {
	t.Helper()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{
		"rules/ship.md": ruleFile(`{command: {program: ship}, effect: confirm}`), "rules/deploy.md": ruleFile(`{command: {program: deploy}, effect: ask}`),
	})
	return s
}

func TestAMemberConfirmsTheirOwnAndApprovesNoAsk(t *testing.T) {
	t.Parallel()
	s := startConfirming(t)
	member, colleague := s.Principal(t, "member-1", charterv1.Role_ROLE_MEMBER), s.Principal(t, "member-2", charterv1.Role_ROLE_MEMBER)
	session := startAs(t, member, &charterv1.StartSessionRequest{})

	id := raiseAsk(t, session, servertest.Bash("ship"))
	requireApprovalRefused(t, colleague, id, codes.NotFound, "ESCALATION_NOT_FOUND")
	requireApprovalRefused(t, s.Dial(t, session.AgentToken), id, codes.PermissionDenied, "ROLE_FORBIDDEN")
	requireApprovalRefused(t, s.Orchestrator, id, codes.PermissionDenied, "ROLE_FORBIDDEN")
	for c, want := range map[*client.Client]int{member: 1, colleague: 0} {
		for _, sessionID := range []string{"", session.ID} {
			listed, err := c.Escalations.ListEscalations(t.Context(), &charterv1.ListEscalationsRequest{SessionId: sessionID})
			require.NoError(t, err)
			assert.Len(t, listed.GetEscalations(), want)
		}
	}
	requireAnswer(t, member, id, sayYes, askApproved)
	requireEffect(t, session, servertest.Bash("ship"), allow)
	requireAnswer(t, member, raiseAsk(t, session, servertest.Bash("ship")), sayNo, askRejected)
	requireEffect(t, session, servertest.Bash("ship"), deny, "ship", "charter/ask-rejected")

	for _, command := range []string{"deploy", "ship && deploy"} {
		id = raiseAsk(t, session, servertest.Bash(command))
		assert.False(t, escalationAs(t, member, id).GetApprovable())
		requireApprovalRefused(t, member, id, codes.PermissionDenied, "SELF_APPROVAL")
		requireAnswer(t, s.Admin, id, sayYes, askApproved)
	}
}

func TestAnApproverCannotApproveTheAskOfTheirOwnAgent(t *testing.T) {
	t.Parallel()
	s := startConfirming(t)
	forHook, err := s.Admin.Access.CreateToken(t.Context(), &charterv1.CreateTokenRequest{Principal: "admin", Role: charterv1.Role_ROLE_MEMBER})
	require.NoError(t, err)
	session := startAs(t, s.Dial(t, forHook.GetSecret()), &charterv1.StartSessionRequest{})
	requireApprovalRefused(t, s.Admin, raiseAsk(t, session, servertest.Bash("deploy")), codes.PermissionDenied, "SELF_APPROVAL")
	requireAnswer(t, s.Admin, raiseAsk(t, session, servertest.Bash("ship")), sayYes, askApproved)
}

func TestAnswersInTheHostsPrompt(t *testing.T) {
	t.Parallel()
	s := startConfirming(t)
	session, ship := s.Session(t), servertest.Bash("ship")
	decline := func(id string) (*charterv1.DeclineConfirmationResponse, error) {
		return s.Orchestrator.Escalations.DeclineConfirmation(t.Context(), &charterv1.DeclineConfirmationRequest{Id: id})
	}
	run := func(decision *charterv1.CheckActionResponse) {
		_, err := session.Record(t.Context(), decision.GetDecisionId(), client.Result{})
		require.NoError(t, err)
	}

	declined, err := decline(raiseAsk(t, session, ship))
	require.NoError(t, err)
	require.Equal(t, askRejected, declined.GetEscalation().GetState())
	run(requireEffect(t, session, ship, ask, "ship"))
	assert.Empty(t, openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_VIOLATION))

	// An approver's yes while the prompt is open grants no second run.
	asked := requireEffect(t, session, ship, ask, "ship")
	requireAnswer(t, s.Admin, asked.GetEscalationId(), sayYes, askApproved)
	run(asked)
	requireEffect(t, session, ship, ask, "ship")

	asked = requireEffect(t, session, servertest.Bash("deploy"), ask, "deploy")
	_, err = decline(asked.GetEscalationId())
	requireRefusal(t, err, codes.InvalidArgument, "INVALID_FIELD")
	run(asked)
	assert.Contains(t, fmt.Sprint(openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_VIOLATION)), "charter/ran-unapproved")
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestARunAfterANoOrALapseIsAViolation(t *testing.T) {
	t.Parallel()
	s := startConfirming(t)
	violations := 0
	for _, c := range []struct {
		program         string
		lapses, reports bool
	}{{"deploy", false, true}, {"ship", false, true}, {"deploy", true, true}, {"ship", true, false}} {
		session := s.Session(t)
		asked := requireEffect(t, session, servertest.Bash(c.program), ask, c.program)
		if c.lapses {
			asOwner(t, s, `UPDATE charter.sessions SET quiet_seq = started_seq`)
			require.NoError(t, s.SweepLapsedAsks(t.Context()))
		} else {
			requireAnswer(t, s.Admin, asked.GetEscalationId(), sayNo, askRejected)
		}
		for range 2 {
			_, err := session.Record(t.Context(), asked.GetDecisionId(), client.Result{})
			require.NoError(t, err)
		}
		if c.reports {
			violations++
		}
		assert.Len(t, openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_VIOLATION), violations, c)
	}
}

func TestEveryQuorumOfAnActionMustBeMet(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{
		"rules/deploy.md": ruleFile(`{command: {program: deploy}, effect: ask, approvers: {quorum: 2, groups: [sre]}}`),
		"rules/eu.md":     ruleFile("{command: {program: deploy}, effect: confirm}\n  - {command: {program: deploy, args: eu}, effect: ask, approvers: {groups: [legal]}}"),
	})
	first, second, third := approverIn(t, s, "sre-1", "sre"), approverIn(t, s, "sre-2", "sre"), approverIn(t, s, "sre-3", "sre")
	lawyer, session, deploy := approverIn(t, s, "legal-1", "legal"), s.Session(t), servertest.Bash("deploy eu")

	id := raiseAsk(t, session, deploy)
	requireApprovalRefused(t, s.Admin, id, codes.PermissionDenied, "GROUP_REQUIRED")
	for _, voter := range []*client.Client{first, first, second} {
		requireAnswer(t, voter, id, sayYes, stillOpen)
	}
	assert.False(t, escalationAs(t, first, id).GetApprovable())
	assert.Equal(t, id, raiseAsk(t, session, deploy))

	putInGroups(t, s, "sre-2")
	requireAnswer(t, lawyer, id, sayYes, stillOpen)
	assert.Equal(t, []string{"sre-1"}, escalationAs(t, third, id).GetApprovers()[0].GetApprovedBy(), "a vote goes with its voter's group")
	requireAnswer(t, third, id, sayYes, askApproved)
	requireEffect(t, session, deploy, allow)
	assert.Equal(t, []string{"sre-1 {sre} t", "sre-2 {sre} t", "legal-1 {legal} t", "sre-3 {sre} t"},
		servertest.Column[string](t, s, `SELECT concat_ws(' ', approver, groups, shares_issuer) FROM audit.escalation_votes ORDER BY voted_at`))

	id = raiseAsk(t, session, deploy)
	requireAnswer(t, first, id, sayYes, stillOpen)
	requireAnswer(t, s.Admin, id, sayNo, askRejected)
	requireApprovalRefused(t, third, id, codes.FailedPrecondition, "ESCALATION_RESOLVED")
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestVotesThatRaceApproveOnce(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{"rules/deploy.md": ruleFile(`{command: {program: deploy}, effect: ask, approvers: {quorum: 3}}`)})
	id, replicas := raiseAsk(t, s.Session(t), servertest.Bash("deploy")), []*servertest.Server{s, s.Replica(t)}
	var racing sync.WaitGroup
	for i := range 4 {
		token := s.Token(t, fmt.Sprint("approver-", i), charterv1.Role_ROLE_APPROVER)
		for _, replica := range replicas {
			c := replica.Dial(t, token)
			racing.Go(func() {
				_, err := answerAs(t, c, id, sayYes)
				assert.NoError(t, err)
			})
		}
	}
	racing.Wait()
	assert.Len(t, escalationAs(t, s.Admin, id).GetVotes(), 3)
	assert.Len(t, servertest.Column[int64](t, s, `SELECT seq FROM charter.ledger WHERE kind = 'escalation_resolved'`), 1)
}

func TestAnAskFollowsARuleThatComesToNeedMoreOrLess(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	need := func(who string) {
		s.Apply(t, map[string]string{"rules/deploy.md": ruleFile(`{command: {program: deploy}, effect: ` + who + `}`)})
	}
	session, deploy := s.Session(t), servertest.Bash("deploy")
	for _, step := range [][2]string{{"confirm", "ask"}, {"ask", "ask, approvers: {quorum: 2}"}} {
		need(step[0])
		requireAnswer(t, s.Admin, raiseAsk(t, session, deploy), sayYes, askApproved)
		need(step[1])
		raiseAsk(t, session, deploy)
	}
	stuck := raiseAsk(t, session, deploy)
	need("ask")
	requireAnswer(t, s.Admin, raiseAsk(t, session, deploy), sayYes, askApproved)
	assert.Equal(t, askLapsed, escalationAs(t, s.Admin, stuck).GetState())
	requireEffect(t, session, deploy, allow)
}

func TestAnAskHoldsForAnEndedSessionUntilItWouldIdleOut(t *testing.T) {
	t.Parallel()
	s, _ := startAsking(t)
	action := servertest.Write("prod/app.yaml", "replicas: 0")
	resume := func(name string) *client.Session {
		return startAs(t, s.Orchestrator, &charterv1.StartSessionRequest{ExternalId: name})
	}
	ids := map[string]string{}
	for _, name := range []string{"resumed", "gone", "idle", "busy"} {
		session := resume(name)
		if ids[name] = raiseAsk(t, session, action); name == "resumed" || name == "gone" {
			_, err := session.End(t.Context())
			require.NoError(t, err)
		}
	}
	require.NoError(t, s.SweepLapsedAsks(t.Context()))
	ended := escalationAs(t, s.Admin, ids["resumed"])
	require.True(t, ended.GetApprovable())
	assert.Equal(t, 2*time.Hour, ended.GetLapsesAt().AsTime().Sub(ended.GetSessionEndedAt().AsTime()))
	assert.Equal(t, ids["resumed"], raiseAsk(t, resume("resumed"), action))
	assert.Nil(t, escalationAs(t, s.Admin, ids["resumed"]).GetLapsesAt())

	asOwner(t, s, `UPDATE charter.sessions SET ended_at = ended_at - interval '2 hours'; UPDATE charter.sessions SET quiet_seq = 1 WHERE external_id = 'idle'`)
	requireApprovalRefused(t, s.Admin, ids["gone"], codes.FailedPrecondition, "ASK_LAPSED")
	require.NoError(t, s.SweepLapsedAsks(t.Context()))
	for name, want := range map[string]charterv1.EscalationState{"resumed": stillOpen, "busy": stillOpen, "gone": askLapsed, "idle": askLapsed} {
		assert.Equal(t, want, escalationAs(t, s.Admin, ids[name]).GetState(), name)
	}
	assert.ElementsMatch(t, []string{ids["resumed"], ids["busy"]}, servertest.Column[string](t, s, `SELECT escalation_id FROM charter.shown_actions`))
	assert.NotEqual(t, ids["gone"], raiseAsk(t, resume("gone"), action))
}

func TestManyAreAcknowledgedAtOnce(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	for range 3 {
		requireEffect(t, s.Session(t), servertest.Bash("git push -f"), deny, "no-force-push")
	}
	open := openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_VIOLATION)
	ids := []string{open[0].GetId(), "esc_none", raiseAsk(t, session, servertest.Bash("touch prod/x")), open[1].GetId(), open[0].GetId()}
	for range 2 {
		got, err := s.Admin.Escalations.AcknowledgeEscalations(t.Context(), &charterv1.AcknowledgeEscalationsRequest{Ids: ids, Reason: "Seen"})
		require.NoError(t, err)
		var reasons []string
		for _, result := range got.GetResults() {
			reasons = append(reasons, result.GetErrorReason())
		}
		assert.Equal(t, []string{"", "ESCALATION_NOT_FOUND", "INVALID_FIELD", "", ""}, reasons)
	}
	assert.Equal(t, []string{"Seen", "Seen"}, servertest.Column[string](t, s, `SELECT body ->> 'reason' FROM charter.ledger WHERE kind = 'escalation_resolved'`))
	assert.Len(t, openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_VIOLATION), 1)
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
}
