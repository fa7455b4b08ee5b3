package store

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/charter-governance/charter/store/internal/pg"
)

// txPerHead lets one transaction hold a head and the next wait at its lock.
const txPerHead = 2

const errHeadHeld = pg.TransientError("another transaction has held the fleet's head for too long")

type urgentKey struct{}

// Urgent marks a context as a person's: its transactions do not queue behind those of agents.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

func (s *Store) limiterFor(ctx context.Context) *txLimiter {
	if ctx.Value(urgentKey{}) != nil {
		return s.urgent
	}
	return s.ordinary
}

// txLimiter bounds the open transactions, in all and for each head. The rest wait in memory, where
// waiting costs no connection.
type txLimiter struct {
	connections chan struct{}
	queues      sync.Map // fleet to *headQueue
}

func newTxLimiter(connections int32) *txLimiter {
	return &txLimiter{connections: make(chan struct{}, max(connections, 1))}
}

func (l *txLimiter) queueOf(fleet string) *headQueue {
	queue, ok := l.queues.Load(fleet)
	if !ok {
		fresh := &headQueue{connections: l.connections, transactions: make(chan struct{}, txPerHead)}
		fresh.aborted.Store(new(make(chan struct{})))
		queue, _ = l.queues.LoadOrStore(fleet, fresh)
	}
	return queue.(*headQueue)
}

// headQueue is the transactions that want one head. It has no timeout of its own, because a long
// queue that moves is no fault. One that is stuck is ended by abortWaiters.
type headQueue struct {
	// connections and transactions are semaphores. The first is shared by all of a limiter's queues.
	connections, transactions chan struct{}
	// aborted is closed, and replaced, to fail those who are waiting at that moment.
	aborted atomic.Pointer[chan struct{}]
}

func (q *headQueue) acquire(ctx context.Context) error {
	aborted := *q.aborted.Load()
	if err := acquireSlot(ctx, q.transactions, aborted); err != nil {
		return err
	}
	err := acquireSlot(ctx, q.connections, aborted)
	if err != nil {
		<-q.transactions
	}
	return err
}

func acquireSlot(ctx context.Context, slots chan<- struct{}, aborted <-chan struct{}) error {
	select {
	case slots <- struct{}{}:
		return nil
	case <-aborted:
		return errHeadHeld
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (q *headQueue) release() {
	<-q.connections
	<-q.transactions
}

// abortWaiters fails all who are waiting. They would otherwise time out on the lock one after another.
func (q *headQueue) abortWaiters() { close(*q.aborted.Swap(new(make(chan struct{})))) }
