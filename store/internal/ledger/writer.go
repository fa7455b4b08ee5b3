package ledger

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

const (
	maxQueuedGroups = 4096
	maxQueuedBytes  = 128 << 20
	maxBatchRows    = 512
	// targetBatchSize is about where the rows of a commit come to cost Postgres more than the commit itself.
	targetBatchSize = 32
	// A free head takes less than leastWait to lock.
	leastWait, longestPause = 300 * time.Microsecond, 5 * time.Millisecond
)

const errClosed = pg.TransientError("the store is closed")

// Writer is the group commit. A batch is whatever arrived during the commit before it, so
// a lone caller pays for one commit and concurrent callers share one.
type Writer struct {
	pool     *pgxpool.Pool
	queue    chan *Queued
	stopped  chan struct{}
	appender appender
	held     heldHeads
	// What is queued has limits of its own, because entries stay queued when their callers give up.
	queuedGroups, queuedBytes atomic.Int64
	metrics                   atomic.Pointer[commitMetrics]
	guard                     atomic.Pointer[Guard]

	mu     sync.RWMutex // Keeps a send from meeting a closed queue.
	closed bool
}

// StartWriter starts a writer that commits through the pool, until Close.
func StartWriter(pool *pgxpool.Pool) *Writer {
	w := &Writer{pool: pool, queue: make(chan *Queued, maxQueuedGroups), stopped: make(chan struct{}), held: heldHeads{}}
	go w.run()
	return w
}

func (w *Writer) enqueue(request *Queued) error {
	w.mu.RLock()
	defer w.mu.RUnlock()
	switch {
	case w.closed:
		return errClosed
	case len(request.sendable) == 0:
		close(request.done)
		return nil
	}
	if groups, bytes := w.queuedGroups.Add(int64(len(request.sendable))), w.queuedBytes.Add(int64(request.bytes)); groups > maxQueuedGroups || bytes > maxQueuedBytes {
		w.release(request)
		return model.Refuse(model.KindOverloaded, "LEDGER_BUSY", "the ledger's queue is full; try again shortly")
	}
	w.queue <- request // There is room, since every request in it counts a group or more.
	return nil
}

func (w *Writer) release(request *Queued) {
	w.queuedGroups.Add(-int64(len(request.sendable)))
	w.queuedBytes.Add(-int64(request.bytes))
	close(request.done)
}

// failQueued fails what queued behind a commit that timed out, rather than let each batch time out in turn.
func (w *Writer) failQueued(err error) {
	for range len(w.queue) {
		request := <-w.queue
		fail(request.sendable, err)
		w.release(request)
	}
}

// Close commits what is queued, and refuses anything more.
func (w *Writer) Close() {
	w.mu.Lock()
	if !w.closed {
		w.closed = true
		close(w.queue)
	}
	w.mu.Unlock()
	<-w.stopped
}

func (w *Writer) run() {
	defer close(w.stopped)
	var pause time.Duration
	var committed time.Time
	for first := range w.queue {
		if w.queuedGroups.Load() < maxBatchRows {
			time.Sleep(pause - time.Since(committed))
		}
		w.yieldToCallers()
		requests, rows := append(make([]*Queued, 0, 1+len(w.queue)), first), first.rows
		for rows < maxBatchRows && len(w.queue) > 0 {
			next := <-w.queue
			requests, rows = append(requests, next), rows+next.rows
		}
		batch := make([]*group, 0, rows)
		for _, request := range requests {
			batch = append(batch, request.sendable...)
		}
		start := time.Now()
		w.commit(batch)
		w.metrics.Load().record(rows, start)
		pause, committed = nextPause(pause, w.appender.waited), time.Now()
		for _, request := range requests {
			w.release(request)
		}
	}
}

// nextPause says how long to let callers gather before the next commit. Replicas that write one fleet take turns at
// its head, and a batch that waits there is closed to newcomers. So the writer does most of that waiting beforehand.
func nextPause(last, waited time.Duration) time.Duration {
	switch {
	case waited >= leastWait:
		return min(last+waited*3/4, longestPause)
	case last >= leastWait:
		return last * 3 / 4
	}
	return 0
}

// yieldToCallers yields the processor for as long as that brings more entries. Go runs the writer
// straight after the caller that woke it, which would otherwise get a commit to itself.
func (w *Writer) yieldToCallers() {
	for queued := int64(-1); queued < w.queuedGroups.Load() && w.queuedGroups.Load() < targetBatchSize; {
		queued = w.queuedGroups.Load()
		runtime.Gosched()
	}
}

func (w *Writer) commit(batch []*group) {
	ctx, cancel := context.WithTimeout(context.Background(), pg.CommitTimeout)
	err := w.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		return w.held.appendUnlessHeld(ctx, conn.Conn(), batch, func(free []*group) error { return w.appendGuarded(ctx, conn.Conn(), free) })
	})
	cancel()

	switch {
	case err == nil:
	case len(batch) > 1 && !pg.Unavailable(err):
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

func fail(groups []*group, err error) {
	for _, g := range groups {
		g.fail(err)
	}
}
