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
	maxQueuedAppends = 4096
	maxQueuedBytes   = 128 << 20
	maxBatchRows     = 512
	// worthwhileBatch is about where the rows of a commit come to cost Postgres more than the commit itself.
	worthwhileBatch = 32
)

var errClosed = errors.New("the store is closed")

// Append commits entries together with whatever else has queued, and returns the receipt of the
// first. They commit even if ctx is cancelled meanwhile.
func (s *Store) Append(ctx context.Context, entries ...Entry) (Receipt, error) {
	rows, err := encodeEntries(entries)
	if err != nil {
		return Receipt{}, err
	}
	request := appendRequest{rows: rows, done: make(chan outcome, 1)}
	if err := s.writer.enqueue(request); err != nil {
		return Receipt{}, err
	}
	select {
	case first := <-request.done:
		return first.receipt, first.err
	case <-ctx.Done():
		return Receipt{}, ctx.Err()
	}
}

type appendRequest struct {
	rows []*row
	done chan outcome
}

func (r appendRequest) size() (bytes int64) {
	for i := range r.rows {
		bytes += int64(len(r.rows[i].body) + len(r.rows[i].attachment))
	}
	return bytes
}

// writer is the group commit. It never waits for more work: a batch is whatever arrived during
// the commit before it, so a lone caller pays for one commit and a crowd shares one.
type writer struct {
	pool    *pgxpool.Pool
	queue   chan appendRequest
	stopped chan struct{}
	// queuedBytes has a limit of its own because entries stay queued when their callers give up.
	queuedBytes atomic.Int64
	metrics     atomic.Pointer[commitMetrics]

	mu     sync.RWMutex // Keeps a send from meeting a closed queue.
	closed bool
}

func startWriter(pool *pgxpool.Pool) *writer {
	w := &writer{pool: pool, queue: make(chan appendRequest, maxQueuedAppends), stopped: make(chan struct{})}
	go w.run()
	return w
}

func (w *writer) enqueue(request appendRequest) error {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.closed {
		return errClosed
	}
	if w.queuedBytes.Add(request.size()) <= maxQueuedBytes {
		select {
		case w.queue <- request:
			return nil
		default:
		}
	}
	w.queuedBytes.Add(-request.size())
	return model.Refuse(model.KindOverloaded, "LEDGER_BUSY", "the ledger's queue is full; try again shortly")
}

// failQueued fails what queued behind a commit that timed out, rather than let each batch time out in turn.
func (w *writer) failQueued(err error) {
	for range len(w.queue) {
		request := <-w.queue
		w.queuedBytes.Add(-request.size())
		request.done <- outcome{err: err}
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
		batch, rows := []appendRequest{first}, len(first.rows)
		for rows < maxBatchRows && len(w.queue) > 0 {
			next := <-w.queue
			batch, rows = append(batch, next), rows+len(next.rows)
		}
		start := time.Now()
		w.commit(batch)
		w.metrics.Load().record(rows, start)
		for _, request := range batch {
			w.queuedBytes.Add(-request.size())
		}
	}
}

// letOthersJoin yields the processor for as long as that brings more entries. Go runs the writer
// straight after the caller that woke it, which would otherwise get a commit to itself.
func (w *writer) letOthersJoin() {
	for queued := -1; queued < len(w.queue) && len(w.queue) < worthwhileBatch; {
		queued = len(w.queue)
		runtime.Gosched()
	}
}

func (w *writer) commit(batch []appendRequest) {
	rows := make([]*row, 0, 2*len(batch))
	for _, request := range batch {
		rows = append(rows, request.rows...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	var outcomes []outcome
	err := w.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) (err error) {
		outcomes, err = appendRows(ctx, conn.Conn(), rows)
		return err
	})
	cancel()

	switch {
	case err == nil:
		for _, request := range batch {
			request.done <- outcomes[0]
			outcomes = outcomes[len(request.rows):]
		}
	case len(batch) > 1 && !Unavailable(err):
		// Postgres refused an entry and rolled the batch back. Halve it until that entry is alone.
		w.commit(batch[:len(batch)/2])
		w.commit(batch[len(batch)/2:])
	default:
		for _, request := range batch {
			request.done <- outcome{err: err}
		}
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			w.failQueued(err)
		}
	}
}
