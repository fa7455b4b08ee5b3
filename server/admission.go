package server

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
)

// What one replica takes on at a time. A streamed check counts as a call.
const (
	maxCallsOfAgents     = 8192
	maxCallsOfAgentToken = 2048
	maxCallsOfPeople     = 1024
	maxCallsOfPerson     = 512
	maxCallsUnproven     = 2048

	// A request up to smallRequestBytes is bounded by the number of calls. A larger one takes room.
	smallRequestBytes = 32 << 10
	roomOfToken       = maxRequestBytes
	roomOfClass       = 2 * roomOfToken
	// roomTimeout is how long a large request waits for room. Meanwhile it stays with its sender.
	roomTimeout = 10 * time.Second

	maxKnownTokens = 16384
)

var (
	errTooManyCalls = model.Refuse(model.KindOverloaded, "TOO_MANY_CALLS", "too many calls are in flight; try again shortly")
	errNoRoom       = model.Refuse(model.KindOverloaded, "TOO_MANY_BYTES", "too many large requests are in flight; try again shortly")
)

// admission keeps callers apart, so that a flood from one kind or one token leaves room for the rest.
type admission struct {
	agents, people *quota
	// unproven is for a token's first call, until the database has vouched for it.
	unproven *quota
	// Health checks have no token, and a quota that open streams cannot use up.
	healthChecks, openStreams *quota
	// tokens only picks a quota. It grants nothing, so it may be stale.
	tokens *lru.Cache[string, *quota]
}

func newAdmission() *admission {
	tokens, _ := lru.New[string, *quota](maxKnownTokens) // It fails only for a size below 1.
	return &admission{
		agents:       &quota{maxCalls: maxCallsOfAgents, room: semaphore.NewWeighted(roomOfClass)},
		people:       &quota{maxCalls: maxCallsOfPeople, room: semaphore.NewWeighted(roomOfClass)},
		unproven:     &quota{maxCalls: maxCallsUnproven},
		healthChecks: &quota{maxCalls: maxCallsUnproven},
		openStreams:  &quota{maxCalls: maxCallsUnproven},
		tokens:       tokens,
	}
}

// enrol returns the quota of a token that has just been authenticated.
func (a *admission) enrol(secret string, role model.Role) *quota {
	q := &quota{class: a.people, maxCalls: maxCallsOfPerson, room: semaphore.NewWeighted(roomOfToken)}
	if auth.IsWorker(role) {
		q.class, q.maxCalls = a.agents, maxCallsOfAgentToken
	}
	if earlier, ok, _ := a.tokens.PeekOrAdd(strings.Clone(secret), q); ok {
		return earlier
	}
	return q
}

// quota bounds the calls and the bytes in flight. A token's also draws on that of its class.
type quota struct {
	class    *quota
	maxCalls int64
	calls    atomic.Int64
	// room is nil for callers who may send small requests only.
	room *semaphore.Weighted
}

func (q *quota) enter(calls int64) error {
	if q == nil {
		return nil
	}
	if q.calls.Add(calls) > q.maxCalls || q.class.enter(calls) != nil {
		q.calls.Add(-calls)
		return errTooManyCalls
	}
	return nil
}

func (q *quota) leave(calls int64) {
	for ; q != nil; q = q.class {
		q.calls.Add(-calls)
	}
}

func (q *quota) takeRoom(ctx context.Context, bytes int64) error {
	ctx, cancel := context.WithTimeout(ctx, roomTimeout)
	defer cancel()
	if q.room.Acquire(ctx, bytes) != nil {
		return errNoRoom
	}
	if q.class.room.Acquire(ctx, bytes) != nil {
		q.room.Release(bytes)
		return errNoRoom
	}
	return nil
}

func (q *quota) freeRoom(bytes int64) {
	if bytes > 0 {
		q.class.room.Release(bytes)
		q.room.Release(bytes)
	}
}
