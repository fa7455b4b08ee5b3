package sessions

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/charter-governance/charter/store"
)

const (
	wholeTurn = 1 << 30
	// maxTurnWait keeps a slow step from holding up the others, which then go ahead without a turn.
	maxTurnWait = time.Second
)

// turns keeps a replica's steps from spoiling each other's commits. A step that reads a workspace's history waits
// until no change to it is on its way to the ledger, and holds back new ones until it is queued itself.
// That only saves retries: it is the versions that make a commit safe.
type turns struct {
	mu     sync.Mutex
	queues map[store.Scope]*turnQueue
}

type turnQueue struct {
	*semaphore.Weighted
	turns *turns
	scope store.Scope
	users int
}

// turn is a hold on a scope. The zero value holds nothing.
type turn struct {
	queue  *turnQueue
	weight int64
}

func (t *turns) exclusive(ctx context.Context, scope store.Scope) turn {
	return t.take(ctx, scope, wholeTurn)
}

func (t *turns) shared(ctx context.Context, scope store.Scope) turn { return t.take(ctx, scope, 1) }

func (t *turns) tryShared(scope store.Scope) turn {
	q := t.join(scope)
	if q.TryAcquire(1) {
		return turn{q, 1}
	}
	q.leave()
	return turn{}
}

// taken reports whether any step holds or awaits the scope.
func (t *turns) taken(scope store.Scope) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.queues[scope] != nil
}

func (t *turns) take(ctx context.Context, scope store.Scope, weight int64) turn {
	q := t.join(scope)
	if q.TryAcquire(weight) {
		return turn{q, weight}
	}
	ctx, cancel := context.WithTimeout(ctx, maxTurnWait)
	defer cancel()
	if q.Acquire(ctx, weight) == nil {
		return turn{q, weight}
	}
	q.leave()
	return turn{}
}

func (t *turns) join(scope store.Scope) *turnQueue {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.queues[scope]
	if q == nil {
		q = &turnQueue{Weighted: semaphore.NewWeighted(wholeTurn), turns: t, scope: scope}
		t.queues[scope] = q
	}
	q.users++
	return q
}

func (q *turnQueue) leave() {
	q.turns.mu.Lock()
	defer q.turns.mu.Unlock()
	if q.users--; q.users == 0 {
		delete(q.turns.queues, q.scope)
	}
}

func (t *turn) held() bool { return t.queue != nil }

// share lets other changes through. The next reader still waits for this step's commit.
func (t *turn) share() {
	if t.weight > 1 {
		t.queue.Release(t.weight - 1)
		t.weight = 1
	}
}

func (t *turn) release() {
	if t.held() {
		t.queue.Release(t.weight)
		t.queue.leave()
		*t = turn{}
	}
}
