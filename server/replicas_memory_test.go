package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// agentCalls returns a call for each way through the methods that admit a worker from memory.
func agentCalls(t *testing.T, id, decisionID string) map[string]func(*client.Client) error {
	ctx, ls := t.Context(), servertest.Bash("ls")
	start := func(request *charterv1.StartSessionRequest) func(*client.Client) error {
		return func(c *client.Client) error { return errOf(c.StartSession(ctx, request)) }
	}
	route := func(request *charterv1.RouteRulesRequest) func(*client.Client) error {
		return func(c *client.Client) error { return errOf(c.Routing.RouteRules(ctx, request)) }
	}
	explain := func(id string) func(*client.Client) error {
		return func(c *client.Client) error {
			return errOf(c.Actions.ExplainAction(ctx, &charterv1.ExplainActionRequest{SessionId: id, Action: ls}))
		}
	}
	return map[string]func(*client.Client) error{
		"start": start(&charterv1.StartSessionRequest{Agent: "coder"}), "start badly": start(&charterv1.StartSessionRequest{}),
		"start a child": start(&charterv1.StartSessionRequest{Agent: "coder", ParentId: id}),
		"find":          start(&charterv1.StartSessionRequest{Agent: "coder", ExternalId: "known", OmitAgentToken: true}),
		"route":         route(&charterv1.RouteRulesRequest{SessionId: id}), "route in the fleet": route(&charterv1.RouteRulesRequest{Task: "migrate"}),
		"explain": explain(id), "explain in the fleet": explain(""), "explain in no session": explain("missing"),
		"get": func(c *client.Client) error {
			return errOf(c.Sessions.GetSession(ctx, &charterv1.GetSessionRequest{SessionId: id}))
		},
		"gate": func(c *client.Client) error {
			return errOf(c.Evidence.GetGate(ctx, &charterv1.GetGateRequest{SessionId: id}))
		},
		"check":       func(c *client.Client) error { return errOf(c.Session(id).Check(ctx, ls)) },
		"check badly": func(c *client.Client) error { return errOf(c.Session(id).Check(ctx, servertest.Bash(""))) },
		"record":      func(c *client.Client) error { return errOf(c.Session(id).Record(ctx, decisionID, client.Result{})) },
		"verify":      func(c *client.Client) error { return errOf(c.Session(id).Verify(ctx, honestReport())) },
		"end":         func(c *client.Client) error { return errOf(c.Session(id).End(ctx)) },
	}
}

func TestNoCallIsAnsweredForATokenThatAnotherReplicaRevoked(t *testing.T) {
	t.Parallel()
	r, ctx := startReplicas(t), t.Context()
	session := r.start(&charterv1.StartSessionRequest{ExternalId: "known"})[1]
	calls := agentCalls(t, session.ID, requireEffect(t, session, writeCalc, allow).GetDecisionId())
	for name, call := range calls {
		// Memory is either as old as the token's, or has been read again by another caller since.
		for _, othersCalled := range []bool{false, true} {
			token, err := r.Admin.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "orchestrator"})
			require.NoError(t, err)
			revoked := r.both[1].Dial(t, token.GetSecret())
			warmUp := func(c *client.Client) {
				require.NoError(t, calls["find"](c))
				require.NoError(t, calls["check"](c))
			}
			warmUp(revoked)
			require.NoError(t, errOf(r.Admin.Access.RevokeToken(ctx, &charterv1.RevokeTokenRequest{Id: token.GetToken().GetId()})))
			if othersCalled {
				warmUp(r.both[1].Orchestrator)
			}
			const head = `SELECT seq FROM charter.heads WHERE fleet = 'default'`
			before := r.count(head)
			assert.Equal(t, "TOKEN_REVOKED", client.Reason(call(revoked)), name)
			assert.Equal(t, before, r.count(head), name)
		}
	}
}

func TestNoStepIsTakenForARoleThatAnotherReplicaTookAway(t *testing.T) {
	t.Parallel()
	r := startReplicas(t)
	session := r.start(&charterv1.StartSessionRequest{ExternalId: "known"})[1]
	calls := agentCalls(t, session.ID, requireEffect(t, session, writeCalc, allow).GetDecisionId())
	runner := r.both[1].Dial(t, r.Token(t, "runner", charterv1.Role_ROLE_ORCHESTRATOR))
	become := func(role charterv1.Role) {
		require.NoError(t, errOf(r.Admin.Access.UpdatePrincipal(t.Context(), &charterv1.UpdatePrincipalRequest{Name: "runner", Role: role})))
	}
	for name, reason := range map[string]string{
		"start": "ROLE_FORBIDDEN", "find": "ROLE_FORBIDDEN", "check": "ROLE_FORBIDDEN", "record": "ROLE_FORBIDDEN", "verify": "ROLE_FORBIDDEN",
		"end": "ROLE_FORBIDDEN", "route": "",
	} {
		become(charterv1.Role_ROLE_ORCHESTRATOR)
		require.NoError(t, calls["find"](runner))
		become(charterv1.Role_ROLE_AUDITOR)
		assert.Equal(t, reason, client.Reason(calls[name](runner)), name)
		assert.Zero(t, r.count(`SELECT count(*) FROM charter.ledger WHERE actor = 'runner'`), name)
	}
}

func TestAnAgentsTokenEndsWithItsSessionOnEveryReplica(t *testing.T) {
	t.Parallel()
	r := startReplicas(t)
	for _, name := range []string{"check", "route", "explain", "verify", "get", "gate"} {
		request := &charterv1.StartSessionRequest{ExternalId: name}
		session := r.start(request)
		call, agent := agentCalls(t, session[0].ID, "")[name], r.both[1].Dial(t, session[0].AgentToken)
		require.NoError(t, call(agent))
		require.NoError(t, errOf(session[0].End(t.Context())))
		r.start(request)
		requireRefusal(t, call(agent), codes.Unauthenticated, "TOKEN_REVOKED")
	}
}

func TestEveryStepMeetsAPublishOrHaltOfAnotherReplica(t *testing.T) {
	t.Parallel()
	r, ctx := startReplicas(t), t.Context()
	session, other := r.start(&charterv1.StartSessionRequest{ExternalId: "known"})[1], r.both[1].Orchestrator
	for name, revisionOf := range map[string]func() (int64, error){
		"route": func() (int64, error) {
			routed, err := other.Routing.RouteRules(ctx, &charterv1.RouteRulesRequest{SessionId: session.ID})
			return routed.GetRevision(), err
		},
		"verify": func() (int64, error) {
			verdict, err := session.Verify(ctx, &charterv1.Report{Markdown: "It is in calc.go."})
			return verdict.GetRevision(), err
		},
		"explain": func() (int64, error) {
			explained, err := other.Actions.ExplainAction(ctx, &charterv1.ExplainActionRequest{SessionId: session.ID, Action: writeCalc})
			return explained.GetRevision(), err
		},
	} {
		before, err := revisionOf()
		require.NoError(t, err)
		r.Apply(t, map[string]string{"rules/ban.md": ruleFile("command: {program: " + name + "}")})
		after, err := revisionOf()
		require.NoError(t, err)
		assert.Equal(t, before+1, after, name)
	}

	for _, request := range []*charterv1.StartSessionRequest{{ParentId: session.ID}, {ExternalId: "known", OmitAgentToken: true}, {FollowsExternalId: "known"}} {
		request.Agent = "coder"
		require.NoError(t, errOf(other.StartSession(ctx, request)))
		require.NoError(t, errOf(r.Admin.Sessions.HaltSession(ctx, &charterv1.HaltSessionRequest{SessionId: session.ID, Reason: "drill"})))
		started, err := other.StartSession(ctx, request)
		require.NoError(t, err)
		requireEffect(t, started, writeCalc, deny, "charter/halted")
		require.NoError(t, errOf(r.Admin.Sessions.ResumeSession(ctx, &charterv1.ResumeSessionRequest{SessionId: session.ID})))
	}

	everywhere, unnamed := r.both[1].Dial(t, r.Token(t, "runner", charterv1.Role_ROLE_ORCHESTRATOR)), &charterv1.StartSessionRequest{Agent: "coder"}
	require.NoError(t, errOf(everywhere.StartSession(ctx, unnamed)))
	r.Fleet(t, "docs")
	requireRefusal(t, errOf(everywhere.StartSession(ctx, unnamed)), codes.InvalidArgument, "INVALID_FIELD")
}

func TestATaskThatOneReplicaLearnsHoldsOnBoth(t *testing.T) {
	t.Parallel()
	r := startReplicas(t)
	session := r.start(&charterv1.StartSessionRequest{})
	require.NoError(t, errOf(r.Orchestrator.Routing.RouteRules(t.Context(), &charterv1.RouteRulesRequest{SessionId: session[0].ID, Task: "ship the hotfix"})))
	for _, served := range session {
		requireEffect(t, served, servertest.Bash("refactor"), deny, "hotfix")
	}
}

func TestASummaryTakesInALateResultOfASessionThatHasEnded(t *testing.T) {
	t.Parallel()
	r := startReplicas(t)
	releaser, writer := r.start(&charterv1.StartSessionRequest{WorkspaceId: "shared"})[0], r.start(&charterv1.StartSessionRequest{WorkspaceId: "shared"})[1]
	write := requireEffect(t, writer, writeCalc, allow)
	require.NoError(t, errOf(writer.End(t.Context())))
	passTests(t, releaser)
	requireEffect(t, releaser, servertest.Bash("release"), allow)

	require.NoError(t, errOf(writer.Record(t.Context(), write.GetDecisionId(), client.Result{ExitCode: new(0)})))
	requireEffect(t, releaser, servertest.Bash("release"), deny, "release")
}

func TestOfWhatCameBeforeASessionOnlyTheEndIsItsEvidence(t *testing.T) {
	t.Parallel()
	r := startReplicas(t)
	shared := func() *client.Session { return r.start(&charterv1.StartSessionRequest{WorkspaceId: "shared"})[0] }
	peer, release := shared(), servertest.Bash("release")
	passTests(t, peer)
	requireEffect(t, shared(), release, allow)

	slowRun := requireEffect(t, peer, servertest.Bash("go test ./..."), allow)
	editCalc(t, peer)
	for range 130 {
		requireEffect(t, peer, servertest.Bash("ls"), allow)
	}
	late := shared()
	require.NoError(t, errOf(peer.Record(t.Context(), slowRun.GetDecisionId(), client.Result{ExitCode: new(0), Output: greenRun})))
	requireEffect(t, late, release, deny, "release")
}

func TestWhatARestoreHasUndoneIsNotTakenForDone(t *testing.T) {
	t.Parallel()
	r := startReplicas(t)
	session, release := r.start(&charterv1.StartSessionRequest{}), servertest.Bash("release")
	restore := snapshotTables(t, r.Server)
	passTests(t, session[0])
	requireEffect(t, session[0], release, allow)
	lost := requireEffect(t, session[0], servertest.Bash("go test ./..."), allow)
	asOwner(t, r.Server, restore)

	// Other entries take the places of the lost ones.
	for range 6 {
		requireEffect(t, session[1], servertest.Bash("ls"), allow)
	}
	requireRefusal(t, errOf(session[0].Record(t.Context(), lost.GetDecisionId(), client.Result{})), codes.NotFound, "DECISION_NOT_FOUND")
	requireEffect(t, session[0], release, deny, "release")
}
