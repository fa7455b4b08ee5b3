package store

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/charter-governance/charter/server/model"
)

const (
	maxQueuedGroups = 4096
	maxQueuedBytes  = 128 << 20
	maxBatchRows    = 512
	// worthwhileBatch is about where the rows of a commit come to cost Postgres more than the commit itself.
	worthwhileBatch = 32
)

var errClosed = errors.New("the store is closed")

// writer is the group commit. It never waits for more work: a batch is whatever arrived during
// the commit before it, so a lone caller pays for one commit and a crowd shares one.
type writer struct {
	pool       *pgxpool.Pool
	queue      chan *appendRequest
	stopped    chan struct{}
	forecaster *forecaster
	held       heldHeads
	// What is queued has limits of its own, because entries stay queued when their callers give up.
	queuedGroups, queuedBytes atomic.Int64
	metrics                   atomic.Pointer[commitMetrics]

	mu     sync.RWMutex // Keeps a send from meeting a closed queue.
	closed bool
}

func startWriter(pool *pgxpool.Pool) *writer {
	w := &writer{pool: pool, queue: make(chan *appendRequest, maxQueuedGroups), stopped: make(chan struct{}), forecaster: newForecaster(), held: heldHeads{}}
	go w.run()
	return w
}

func (w *writer) enqueue(request *appendRequest) error {
	w.mu.RLock()
	defer w.mu.RUnlock()
	switch {
	case w.closed:
		return errClosed
	case len(request.groups) == 0:
		close(request.done)
		return nil
	}
	if groups, bytes := w.queuedGroups.Add(int64(len(request.groups))), w.queuedBytes.Add(int64(request.bytes)); groups > maxQueuedGroups || bytes > maxQueuedBytes {
		w.release(request)
		return model.Refuse(model.KindOverloaded, "LEDGER_BUSY", "the ledger's queue is full; try again shortly")
	}
	w.queue <- request // There is room, since every request in it counts a group or more.
	return nil
}

func (w *writer) release(request *appendRequest) {
	w.queuedGroups.Add(-int64(len(request.groups)))
	w.queuedBytes.Add(-int64(request.bytes))
	close(request.done)
}

// failQueued fails what queued behind a commit that timed out, rather than let each batch time out in turn.
func (w *writer) failQueued(err error) {
	for range len(w.queue) {
		request := <-w.queue
		fail(request.groups, err)
		w.release(request)
	}
}

func (w *writer) stop() {
	w.mu.Lock()
	if !w.closed {
		w.closed = true
		close(w.queue)
	}
	w.mu.Unlock()
	<-w.stopped
	w.pool.Close()
}

func (w *writer) run() {
	defer close(w.stopped)
	for first := range w.queue {
		w.letOthersJoin()
		requests, rows := append(make([]*appendRequest, 0, 1+len(w.queue)), first), first.rows
		for rows < maxBatchRows && len(w.queue) > 0 {
			next := <-w.queue
			requests, rows = append(requests, next), rows+next.rows
		}
		batch := make([]group, 0, rows)
		for _, request := range requests {
			batch = append(batch, request.groups...)
		}
		start := time.Now()
		w.commit(batch)
		w.metrics.Load().record(rows, start)
		for _, request := range requests {
			w.release(request)
		}
	}
}

// letOthersJoin yields the processor for as long as that brings more entries. Go runs the writer
// straight after the caller that woke it, which would otherwise get a commit to itself.
func (w *writer) letOthersJoin() {
	for queued := int64(-1); queued < w.queuedGroups.Load() && w.queuedGroups.Load() < worthwhileBatch; {
		queued = w.queuedGroups.Load()
		runtime.Gosched()
	}
}

func (w *writer) commit(batch []group) {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	err := w.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		return w.held.appendAround(ctx, conn.Conn(), batch, func(free []group) error { return w.forecaster.append(ctx, conn.Conn(), free) })
	})
	cancel()

	switch {
	case err == nil:
	case len(batch) > 1 && !Unavailable(err):
		// Postgres refused an entry and rolled the batch back. Halve it until that entry is alone.
		w.commit(batch[:len(batch)/2])
		w.commit(batch[len(batch)/2:])
	default:
		fail(batch, err)
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			w.failQueued(err)
		}
	}
}

func fail(groups []group, err error) {
	for _, g := range groups {
		g.fail(err)
	}
}
