package faults_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// callsOfAToken is the documented limit for an orchestrator's.
const callsOfAToken = 2048

// padded returns a copy of a request that is larger by a field that the server does not know.
func padded[T proto.Message](request T, bytes int) T {
	request = proto.CloneOf(request)
	request.ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, 999, protowire.BytesType), make([]byte, bytes)))
	return request
}

func TestHundredsOfAgentsOnOneTokenAreNeverRefused(t *testing.T) {
	const agents = 300
	p := serve(t)
	orchestrators := []*client.Client{p.Orchestrator, streaming(t, p.Server)}
	// Together these are more than a token may have in flight, so some must wait.
	large := padded(newAgent, 256<<10)
	assert.Equal(t, map[codes.Code]int{codes.OK: agents}, crowd(agents, func(i int) error {
		session, err := p.Orchestrator.StartSession(t.Context(), large)
		if err != nil {
			return err
		}
		return errOf(orchestrators[i%2].Session(session.ID).Check(t.Context(), padded(harmless, 40<<10)))
	})())
}

func TestABusyTokenIsRefusedAndStarvesNobody(t *testing.T) {
	p := serve(t)
	session, streamed := p.Session(t), streaming(t, p.Server)
	other := dial(t, p.Addr, client.Options{Token: session.AgentToken})
	require.Equal(t, allow, effectOf(t, streamed.Session(session.ID), harmless))

	// These calls never send their requests. The open stream is the last of the token's quota.
	stalled, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	for range callsOfAToken - 1 {
		must(p.Orchestrator.Conn().NewStream(stalled, &grpc.StreamDesc{ClientStreams: true}, charterv1.ActionService_CheckAction_FullMethodName))(t)
	}
	p.awaitAgentCalls(t, callsOfAToken)
	assert.Equal(t, codes.ResourceExhausted, status.Code(errOf(session.Check(t.Context(), harmless))))
	assert.Equal(t, codes.ResourceExhausted, status.Code(errOf(streamed.Session(session.ID).Check(t.Context(), harmless))))

	assert.True(t, p.serving(t.Context()))
	assert.Equal(t, allow, effectOf(t, other.Session(session.ID), harmless))
	must(p.Admin.Sessions.HaltSession(t.Context(), &charterv1.HaltSessionRequest{SessionId: session.ID, Reason: "a flood"}))(t)

	giveUp()
	p.awaitAgentCalls(t, 1)
	assert.Equal(t, deny, effectOf(t, streamed.Session(session.ID), harmless))
}

func TestAPersonGoesAheadOfAgentsThatWaitForAHead(t *testing.T) {
	const agents = 100
	p := serve(t)
	p.Session(t)
	release := holdHead(t, p.Server)
	started := crowd(agents, func(int) error { return errOf(p.Orchestrator.StartSession(t.Context(), newAgent)) })
	p.awaitAgentCalls(t, agents)
	awaitLockWaiters(t, p.Server, 2)

	must(p.Admin.Escalations.ListEscalations(t.Context(), &charterv1.ListEscalationsRequest{}))(t)
	halted := crowd(1, func(int) error {
		return errOf(p.Admin.Fleets.HaltFleet(t.Context(), &charterv1.HaltFleetRequest{Reason: "a flood"}))
	})
	awaitLockWaiters(t, p.Server, 3)
	release()
	assert.Equal(t, map[codes.Code]int{codes.OK: 1}, halted())
	assert.Equal(t, map[codes.Code]int{codes.OK: agents}, started())
	ahead := servertest.Column[int](t, p.Server, `SELECT count(DISTINCT session_id) FROM charter.ledger
		WHERE fleet = 'default' AND seq < (SELECT max(seq) FROM charter.ledger WHERE fleet = 'default' AND actor = 'admin')`)
	assert.Less(t, ahead[0], agents/2)
}

func TestAHeldHeadFailsItsWholeQueueTogether(t *testing.T) {
	const agents, checks = 20, 1500 // The checks are several commits' worth.
	p := serve(t)
	id := p.Session(t).ID
	var sessions []*client.Session
	for range 3 {
		sessions = append(sessions, streaming(t, p.Server).Session(id))
		require.Equal(t, allow, effectOf(t, sessions[len(sessions)-1], harmless))
	}
	release := holdHead(t, p.Server)
	start := time.Now()
	started := crowd(agents, func(int) error { return errOf(p.Orchestrator.StartSession(t.Context(), newAgent)) })
	checked := crowd(checks, func(i int) error { return errOf(sessions[i%3].Check(t.Context(), harmless)) })
	assert.Equal(t, map[codes.Code]int{codes.Unavailable: agents}, started())
	assert.Equal(t, map[codes.Code]int{codes.Unavailable: checks}, checked())
	assert.Less(t, time.Since(start), promptly)
	assert.True(t, p.serving(t.Context()))
	release()
	assert.Equal(t, allow, effectOf(t, sessions[0], harmless))
}

func TestLargeRequestsWaitForRoomAndThenAreRefused(t *testing.T) {
	const calls = 6 // Each takes over half of a token's room, and holds it until its lock times out.
	p := serve(t)
	large := padded(newAgent, 25<<20)
	release := holdHead(t, p.Server)
	ended := crowd(calls, func(int) error { return errOf(p.Orchestrator.StartSession(t.Context(), large)) })()
	assert.Positive(t, ended[codes.ResourceExhausted])
	assert.Equal(t, calls, ended[codes.ResourceExhausted]+ended[codes.Unavailable], ended)
	release()
	must(p.Orchestrator.StartSession(t.Context(), large))(t)
}

func TestLargeRequestsOfStrangers(t *testing.T) {
	const size, allocated = 16 << 20, "go_memstats_alloc_bytes_total"
	p := serve(t)
	large := padded(&emptypb.Empty{}, size)
	before := p.metric(t, allocated)
	for _, token := range []string{"", "charter_NEVERISSUED"} {
		stranger := dial(t, p.Addr, client.Options{Token: token})
		for method, want := range map[string]codes.Code{
			charterv1.ActionService_CheckAction_FullMethodName:          codes.Unauthenticated,
			charterv1.ActionService_CheckActions_FullMethodName:         codes.Unauthenticated,
			charterv1.ConstitutionService_Publish_FullMethodName:        codes.Unauthenticated,
			grpc_health_v1.Health_Check_FullMethodName:                  codes.ResourceExhausted,
			"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo": codes.ResourceExhausted,
		} {
			assert.Equal(t, want, status.Code(stranger.Conn().Invoke(t.Context(), method, large, &emptypb.Empty{})), method)
		}
	}
	assert.Less(t, p.metric(t, allocated)-before, float64(size), "the server read a stranger's request")
}
