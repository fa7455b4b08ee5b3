package middleware

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/health/grpc_health_v1"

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

	// The number of calls bounds the requests up to smallRequestBytes. A larger one reserves its bytes first.
	smallRequestBytes = 32 << 10
	maxBytesOfToken   = maxRequestBytes
	maxBytesOfClass   = 2 * maxBytesOfToken
	// reserveTimeout is how long a large request waits for its bytes. Meanwhile it stays with its sender.
	reserveTimeout = 10 * time.Second

	maxKnownTokens = 16384
)

var (
	errTooManyCalls = model.Refuse(model.KindOverloaded, "TOO_MANY_CALLS", "too many calls are in flight; try again shortly")
	errTooManyBytes = model.Refuse(model.KindOverloaded, "TOO_MANY_BYTES", "too many large requests are in flight; try again shortly")
)

// Quotas keeps callers apart, so that a flood from one kind of caller or one token cannot starve the rest.
type Quotas struct {
	agents, people *quota
	// unproven is for a token's first call, until the database has confirmed the token.
	unproven *quota
	// Health checks have no token, and a quota that open streams cannot use up.
	healthChecks, openStreams *quota
	// Nor have sign-ons, which may wait for a provider.
	signOns *quota
	// tokens only picks a quota. It grants nothing, so it may be stale.
	tokens *lru.Cache[string, *quota]
}

// NewQuotas returns the quotas of one replica.
func NewQuotas() *Quotas {
	tokens, _ := lru.New[string, *quota](maxKnownTokens) // It fails only for a size below 1.
	return &Quotas{
		agents:       &quota{maxCalls: maxCallsOfAgents, bytes: semaphore.NewWeighted(maxBytesOfClass)},
		people:       &quota{maxCalls: maxCallsOfPeople, bytes: semaphore.NewWeighted(maxBytesOfClass)},
		unproven:     &quota{maxCalls: maxCallsUnproven},
		healthChecks: &quota{maxCalls: maxCallsUnproven},
		openStreams:  &quota{maxCalls: maxCallsUnproven},
		signOns:      &quota{maxCalls: maxCallsOfPeople},
		tokens:       tokens,
	}
}

// Forget drops the quota of a token that is no longer valid.
func (qs *Quotas) Forget(secret string) { qs.tokens.Remove(secret) }

// public returns the quota of a method that needs no token.
func (qs *Quotas) public(method string) *quota {
	if method == grpc_health_v1.Health_Check_FullMethodName || method == grpc_health_v1.Health_List_FullMethodName {
		return qs.healthChecks
	}
	if auth.IsOpen(method) {
		return qs.signOns
	}
	return qs.openStreams
}

// addToken returns the quota of a token that has just been authenticated.
func (qs *Quotas) addToken(secret string, role model.Role) *quota {
	q := &quota{class: qs.people, maxCalls: maxCallsOfPerson, bytes: semaphore.NewWeighted(maxBytesOfToken)}
	if auth.IsWorker(role) {
		q.class, q.maxCalls = qs.agents, maxCallsOfAgentToken
	}
	if earlier, ok, _ := qs.tokens.PeekOrAdd(strings.Clone(secret), q); ok {
		return earlier
	}
	return q
}

// quota bounds the calls and the bytes in flight. A token's also draws on that of its class.
type quota struct {
	class    *quota
	maxCalls int64
	calls    atomic.Int64
	// bytes is nil for callers who may send small requests only.
	bytes *semaphore.Weighted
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

func (q *quota) reserveBytes(ctx context.Context, size int64) error {
	ctx, cancel := context.WithTimeout(ctx, reserveTimeout)
	defer cancel()
	if q.bytes.Acquire(ctx, size) != nil {
		return errTooManyBytes
	}
	if q.class.bytes.Acquire(ctx, size) != nil {
		q.bytes.Release(size)
		return errTooManyBytes
	}
	return nil
}

func (q *quota) releaseBytes(size int64) {
	if size > 0 {
		q.class.bytes.Release(size)
		q.bytes.Release(size)
	}
}
