package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestAHaltFollowsTheConversation(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, nil)
	ctx := t.Context()
	start := func(externalID, parentID, follows string) *charterv1.Session {
		started, err := s.Orchestrator.Sessions.StartSession(ctx, &charterv1.StartSessionRequest{
			Agent: "coder", ExternalId: externalID, ParentId: parentID, FollowsExternalId: follows, OmitAgentToken: true,
		})
		require.NoError(t, err)
		return started.GetSession()
	}
	check := func(session *charterv1.Session) *charterv1.CheckActionResponse {
		decision, err := s.Orchestrator.Actions.CheckAction(ctx, &charterv1.CheckActionRequest{SessionId: session.GetId(), Action: servertest.Bash("ls")})
		require.NoError(t, err)
		return decision
	}
	root := start("root", "", "")
	child := start("child", root.GetId(), "")
	assert.Equal(t, allow, check(start("early", "", "root")).GetEffect())
	_, err := s.Admin.Sessions.HaltSession(ctx, &charterv1.HaltSessionRequest{SessionId: root.GetId(), Reason: "it went astray"})
	require.NoError(t, err)
	assert.Equal(t, root.GetId(), check(child).GetHaltedSessionId())
	_, err = s.Orchestrator.Sessions.EndSession(ctx, &charterv1.EndSessionRequest{SessionId: root.GetId()})
	require.NoError(t, err)

	for _, followed := range []string{"root", "child", "after-root"} {
		next := start("after-"+followed, "", followed)
		assert.Equal(t, charterv1.SessionState_SESSION_STATE_HALTED, next.GetState(), followed)
		assert.Equal(t, "it went astray", next.GetHaltReason())
		decision := check(next)
		assert.Equal(t, deny, decision.GetEffect())
		assert.Equal(t, next.GetId(), decision.GetHaltedSessionId())
		assert.False(t, decision.GetFleetHalted())
	}
	assert.True(t, check(start("child", "", "")).GetHalted(), "reopened")
	assert.True(t, check(start("root", "", "")).GetHalted(), "reopened")
	assert.Equal(t, allow, check(start("stranger", "", "unknown")).GetEffect())
	assert.Len(t, servertest.Column[string](t, s, `SELECT id FROM charter.escalations WHERE kind = 'halt' AND state = 'open'`), 4)

	resumed := start("after-root", "", "root")
	_, err = s.Admin.Sessions.ResumeSession(ctx, &charterv1.ResumeSessionRequest{SessionId: resumed.GetId()})
	require.NoError(t, err)
	assert.Equal(t, allow, check(start("after-root", "", "")).GetEffect())
	assert.True(t, check(start("early", "", "root")).GetHalted(), "a fork may learn its origin after it has started")

	_, err = s.Admin.Fleets.HaltFleet(ctx, &charterv1.HaltFleetRequest{Fleet: root.GetFleet(), Reason: "incident"})
	require.NoError(t, err)
	decision := check(resumed)
	assert.True(t, decision.GetHalted() && decision.GetFleetHalted())
	assert.Empty(t, decision.GetHaltedSessionId())
	during := start("during", "", "after-root")
	assert.True(t, during.GetFleetHalted())
	assert.Empty(t, during.GetHaltedSessionId(), "a fleet's halt is not copied")

	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}
