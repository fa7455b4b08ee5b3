package server_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

type waited struct {
	state charterv1.EscalationState
	err   error
}

func waitFor(ctx context.Context, c *client.Client, id string, timeout time.Duration) waited {
	got, err := c.Escalations.WaitForEscalation(ctx, &charterv1.WaitForEscalationRequest{Id: id, Timeout: durationpb.New(timeout)})
	return waited{got.GetEscalation().GetState(), err}
}

// startWaiting returns once the given number of calls are waiting on the replica.
func startWaiting(t *testing.T, on *servertest.Server, token, id string, calls int) <-chan waited {
	t.Helper()
	c, err := client.Dial(on.Addr, client.Options{Token: token, MaxAttempts: 1, Timeout: time.Minute})
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	results, before := make(chan waited, calls), on.Waiting()
	for range calls {
		go func() { results <- waitFor(t.Context(), c, id, time.Hour) }()
	}
	require.Eventually(t, func() bool { return on.Waiting() == before+calls }, time.Minute, 5*time.Millisecond)
	return results
}

func TestAWaitEndsWithAnAnswerOnAnotherReplica(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	replica, id := s.Replica(t), raiseAsk(t, session, servertest.Bash("touch prod/x"))
	// They are many more than the pool has connections, and the replica serves all the same.
	const calls = 100
	results := startWaiting(t, replica, session.AgentToken, id, calls)
	requireEffect(t, replica.Session(t), servertest.Bash("ls"), allow)
	requireAnswer(t, s.Admin, id, sayYes, askApproved)
	for range calls {
		require.Equal(t, waited{state: askApproved}, <-results)
	}
	assert.Zero(t, replica.Waiting())
	assert.Equal(t, waited{state: askApproved}, waitFor(t.Context(), s.Orchestrator, id, time.Hour))
}

func TestAWaitEndsAtItsDeadline(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	id := raiseAsk(t, session, servertest.Bash("touch prod/x"))
	assert.Equal(t, waited{state: stillOpen}, waitFor(t.Context(), s.Orchestrator, id, time.Millisecond))
	requireRefusal(t, waitFor(t.Context(), s.Orchestrator, id, 2*time.Hour).err, codes.InvalidArgument, "INVALID_FIELD")

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	e, err := s.Orchestrator.Await(ctx, id)
	require.NoError(t, err)
	assert.Equal(t, stillOpen, e.GetState())
}

func TestAWaitEndsWithItsTokenOrItsReplica(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	id := raiseAsk(t, session, servertest.Bash("touch prod/x"))
	person := startWaiting(t, s, s.Token(t, "auditor-1", charterv1.Role_ROLE_AUDITOR), id, 1)
	agent, orchestrator := startWaiting(t, s, session.AgentToken, id, 1), startWaiting(t, s, s.OrchestratorToken, id, 1)

	_, err := s.Admin.Access.DisablePrincipal(t.Context(), &charterv1.DisablePrincipalRequest{Name: "auditor-1"})
	require.NoError(t, err)
	assert.Equal(t, codes.Unauthenticated, status.Code((<-person).err))
	_, err = session.End(t.Context())
	require.NoError(t, err)
	requireRefusal(t, (<-agent).err, codes.Unauthenticated, "TOKEN_REVOKED")

	stopped, stop := context.WithCancel(t.Context())
	stop()
	s.Run(stopped)
	requireRefusal(t, (<-orchestrator).err, codes.Unavailable, "SERVER_STOPPING")
}
