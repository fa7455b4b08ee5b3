package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// contendersPerHead lets one transaction hold a head and the next stand ready at its lock.
const contendersPerHead = 2

var errHeadHeld = errors.New("another transaction has held the fleet's head for too long")

type urgentKey struct{}

// Urgent marks a context as a person's: its transactions do not queue behind those of agents.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

func (s *Store) turnstileFor(ctx context.Context) *turnstile {
	if ctx.Value(urgentKey{}) != nil {
		return s.urgent
	}
	return s.ordinary
}

// turnstile makes transactions wait for a head in memory, where waiting costs no connection.
type turnstile struct {
	connections chan struct{}
	queues      sync.Map // fleet to *headQueue
}

func newTurnstile(connections int32) *turnstile {
	return &turnstile{connections: make(chan struct{}, max(connections, 1))}
}

func (t *turnstile) queueOf(fleet string) *headQueue {
	queue, ok := t.queues.Load(fleet)
	if !ok {
		fresh := &headQueue{connections: t.connections, contenders: make(chan struct{}, contendersPerHead)}
		fresh.hopeless.Store(new(make(chan struct{})))
		queue, _ = t.queues.LoadOrStore(fleet, fresh)
	}
	return queue.(*headQueue)
}

// headQueue is the line for one head. It has no timeout: a line that moves is worth waiting in.
type headQueue struct {
	connections, contenders chan struct{}
	hopeless                atomic.Pointer[chan struct{}]
}

func (q *headQueue) enter(ctx context.Context) error {
	hopeless := *q.hopeless.Load()
	if err := take(ctx, q.contenders, hopeless); err != nil {
		return err
	}
	err := take(ctx, q.connections, hopeless)
	if err != nil {
		<-q.contenders
	}
	return err
}

func take(ctx context.Context, places chan<- struct{}, hopeless <-chan struct{}) error {
	select {
	case places <- struct{}{}:
		return nil
	case <-hopeless:
		return errHeadHeld
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (q *headQueue) leave() {
	<-q.connections
	<-q.contenders
}

// turnAway fails all who are waiting, who would otherwise each wait for the lock in turn.
func (q *headQueue) turnAway() { close(*q.hopeless.Swap(new(make(chan struct{})))) }
