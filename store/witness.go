package store

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/audit"
	"github.com/charter-governance/charter/store/internal/pg"
)

// saveInterval spaces the writes of what a replica has seen, unless that includes a change to what is permitted.
const saveInterval = 5 * time.Second

// ErrWentBack is the refusal of all that could permit something while a gap is open.
var ErrWentBack = model.Refuse(model.KindUnavailable, "DATABASE_WENT_BACK",
	"the database has gone back to an earlier state, as after a restore or a failover, which may have undone revocations and halts; "+
		"nothing is permitted until an admin has read `charter audit gaps` and run `charter audit accept-gap`")

// errEmptied is a gap that cannot be recorded, since there is no ledger to hold it.
var errEmptied = model.Refuse(model.KindUnavailable, "DATABASE_WENT_BACK",
	"the database has gone back so far that it no longer holds Charter's tables; restore it, or restart the server and accept the gap to start afresh")

// witness remembers the last state of the database that a replica saw, and notices when the database no longer holds it.
//
// It compares the two on each new connection, in each Update, at intervals, and before a commit that rests on an epoch
// which it has not met. Undoing a revocation, a halt or a publish changes the epoch, so other commits need no comparison.
type witness struct {
	// started is set once series and log are.
	started atomic.Bool
	series  audit.Series
	log     *slog.Logger

	// refusing is set while a gap is open, whoever found it.
	refusing atomic.Bool
	// checking admits one Check at a time, and saving one write of the file.
	checking, saving sync.Mutex

	mu     sync.Mutex
	seen   lastSeen
	epochs map[string]int64
	// behind is set while the database lacks some of seen. That then stays as it is, in case the right database returns.
	behind bool
	// turn counts the changes of behind and refusing, so that a look which began before one cannot undo it.
	turn int
	// saveBy is when the file is due to be written; zero if it is current.
	saveBy  time.Time
	saveErr error
}

type despiteGapKey struct{}

// DespiteGap returns a context under which Update works while a gap is open. It is for changes that permit nothing.
func DespiteGap(ctx context.Context) context.Context {
	return context.WithValue(ctx, despiteGapKey{}, true)
}

// StartWitness makes the store refuse changes whenever the database has gone back, from the state that is
// kept in the data folder or from any that it sees later. Call CheckWitness at intervals from then on.
func (s *Store) StartWitness(ctx context.Context, dataDir string, log *slog.Logger) error {
	w := s.witness
	w.series, w.log = audit.SeriesIn(dataDir), log
	if err := s.recall(ctx); err != nil {
		return err
	}
	// A gap that was accepted while the replica was stopped is no cause for an alarm now.
	_, acceptedAt, err := s.gapFrom(ctx, w.copyOfSeen())
	if err != nil {
		return err
	}
	if !acceptedAt.IsZero() {
		w.startOver(acceptedAt)
	}
	w.started.Store(true)
	s.writer.SetGuard(w)
	return s.CheckWitness(ctx)
}

// WentBack reports whether a gap was open when the store last looked.
func (s *Store) WentBack() bool { return s.witness.refusing.Load() }

// RefuseIfWentBack returns ErrWentBack while a gap is open. It asks the database only then, so that an acceptance counts at once.
func (s *Store) RefuseIfWentBack(ctx context.Context) error {
	if s.WentBack() && s.witness.checking.TryLock() {
		defer s.witness.checking.Unlock()
		_ = s.check(ctx) // If it fails, the refusal stands.
	}
	if s.WentBack() {
		return ErrWentBack
	}
	return nil
}

// NoticeEpoch is for an answer that rests on a read, and commits nothing. If the store has not met the epoch of that
// read, it compares the database with what it saw. It then refuses as Update would.
func (s *Store) NoticeEpoch(ctx context.Context, fleet string, epoch int64) error {
	w := s.witness
	if w.started.Load() && !w.refusing.Load() && !w.knows(func(yield func(string, int64) bool) { yield(fleet, epoch) }) {
		if err := w.lookThrough(ctx, s.pool); err != nil {
			return err
		}
	}
	if w.refusing.Load() && ctx.Value(despiteGapKey{}) == nil {
		return ErrWentBack
	}
	return nil
}

// CheckWitness compares every ledger with what was seen of it, records a gap or notices its acceptance, and saves what it saw.
func (s *Store) CheckWitness(ctx context.Context) error {
	if !s.witness.started.Load() {
		return nil
	}
	s.witness.checking.Lock()
	defer s.witness.checking.Unlock()
	return s.check(ctx)
}

func (s *Store) check(ctx context.Context) error {
	w := s.witness
	defer w.saveIfDue()
	found, err := w.look(ctx, s.pool, nil)
	if err != nil {
		return err
	}
	if found.lacks {
		w.take(found)
		acceptedAt, err := s.settle(ctx, w.copyOfSeen())
		if err != nil || acceptedAt.IsZero() {
			return err
		}
		w.startOver(acceptedAt)
		if found, err = w.look(ctx, s.pool, nil); err != nil {
			return err
		}
	}
	w.clear(found)
	w.take(found)
	return nil
}

// clear ends the refusal, if a look at every ledger found no cause for it.
func (w *witness) clear(found sight) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if found.turn != w.turn || found.lacks {
		return
	}
	if w.behind = false; !found.gapIsOpen && w.refusing.Swap(false) {
		w.log.Info("the database has no open gap any more, and calls are served again")
	}
}

// noticeEmptied starts to refuse if an error shows that the tables are gone, until a look finds them again.
func (w *witness) noticeEmptied(err error) error {
	const undefinedTable, undefinedSchema = "42P01", "3F000"
	if !w.started.Load() || !pg.HasState(err, undefinedTable, undefinedSchema) {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.turn++; !w.refusing.Swap(true) {
		w.log.Error(errEmptied.Error())
	}
	return errEmptied
}

// take acts on what a look found. All that it read must be committed.
func (w *witness) take(found sight) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if found.since != w.seen.Since {
		return // It compared with a history that has been given up.
	}
	if found.lacks && !w.behind {
		w.behind, w.saveBy = true, time.Now()
		w.turn++
	}
	if (found.lacks || found.gapIsOpen && found.orgSeq() >= w.seen.Heads[model.Org].Seq) && !w.refusing.Swap(true) {
		w.turn++
		w.log.Error(ErrWentBack.Error())
	}
	if w.behind {
		return
	}
	for fleet, head := range found.Heads {
		// Looks can finish out of order. An epoch changes only with an entry of its own fleet or of the organisation.
		if head.Seq >= w.seen.Heads[fleet].Seq && found.orgSeq() >= w.seen.Heads[model.Org].Seq {
			w.epochs[fleet] = found.epochs[fleet]
		}
	}
	switch moved := w.seen.add(found.lastSeen); {
	case moved && len(found.Changes) > 0:
		w.saveBy = time.Now()
	case moved && w.saveBy.IsZero():
		w.saveBy = time.Now().Add(saveInterval)
	}
}

// startOver forgets a history whose loss was accepted.
func (w *witness) startOver(acceptedAt time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen, w.epochs = newLastSeen(w.seen.Address, max(acceptedAt.UnixMicro(), w.seen.Since+1)), map[string]int64{}
	w.turn++
}

// Admit is part of ledger.Guard.
func (w *witness) Admit(ctx context.Context, conn *pgx.Conn, epochs iter.Seq2[string, int64]) error {
	if !w.refusing.Load() && !w.knows(epochs) {
		if err := w.lookThrough(ctx, conn); err != nil {
			return err
		}
	}
	if w.refusing.Load() {
		return ErrWentBack
	}
	return nil
}

func (w *witness) knows(epochs iter.Seq2[string, int64]) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for fleet, epoch := range epochs {
		if epoch != 0 && epoch != w.epochs[fleet] {
			return false
		}
	}
	return true
}

// Wrote is part of ledger.Guard.
func (w *witness) Wrote(receipts iter.Seq[Receipt]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for receipt := range receipts {
		if !w.behind && receipt.Seq > w.seen.Written[receipt.Fleet].Seq {
			w.seen.Written[receipt.Fleet] = position{receipt.Seq, receipt.Hash}
		}
	}
}

func (w *witness) lookThrough(ctx context.Context, db batcher) error {
	found, err := w.look(ctx, db, nil)
	if err == nil {
		w.take(found)
	}
	return err
}

// afterConnect adds a look to the set-up of each connection, since another database may be at its end.
func (w *witness) afterConnect(setUp func(context.Context, *pgx.Conn) error) func(context.Context, *pgx.Conn) error {
	return func(ctx context.Context, conn *pgx.Conn) error {
		if err := setUp(ctx, conn); err != nil || !w.started.Load() {
			return w.noticeEmptied(err)
		}
		return w.lookThrough(ctx, conn)
	}
}

// beforeCommit refuses the change of an Update while a gap is open. Call what it returns once the
// change is committed: a revocation is then on disk before its caller hears of it.
func (w *witness) beforeCommit(ctx context.Context, tx pgx.Tx, fleet string) (committed func(), _ error) {
	if !w.started.Load() {
		return func() {}, nil
	}
	var fleets []string
	if fleet != model.Org {
		fleets = []string{model.Org, fleet}
	}
	found, err := w.look(ctx, tx, fleets)
	if err != nil {
		return nil, err
	}
	if found.lacks {
		w.take(found)
	}
	if (found.gapIsOpen || w.refusing.Load()) && ctx.Value(despiteGapKey{}) == nil {
		return nil, ErrWentBack
	}
	return func() {
		if w.take(found); len(found.Changes) > 0 {
			w.save()
		}
	}, nil
}

// SaveWitness writes what the store has seen to the data folder now.
func (s *Store) SaveWitness() {
	if s.witness.started.Load() {
		s.witness.save()
	}
}

// WitnessProblem returns why what the store has seen would not outlast a restart, or nil.
func (s *Store) WitnessProblem() error {
	s.witness.mu.Lock()
	defer s.witness.mu.Unlock()
	return s.witness.saveErr
}

func (w *witness) saveIfDue() {
	w.mu.Lock()
	due := !w.saveBy.IsZero() && !time.Now().Before(w.saveBy)
	w.mu.Unlock()
	if due {
		w.save()
	}
}

// save fails no call, since a replica with a read-only data folder can still serve.
func (w *witness) save() {
	w.saving.Lock()
	defer w.saving.Unlock()
	w.mu.Lock()
	seen := w.seen.clone()
	w.saveBy = time.Time{}
	w.mu.Unlock()

	err := seen.saveIn(w.series)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		err, w.saveBy = fmt.Errorf("save the database's last state: %w", err), time.Now().Add(saveInterval)
		if w.saveErr == nil {
			w.log.Warn("after a restart, this replica will not notice a database that went back", "error", err)
		}
	}
	w.saveErr = err
}

func (w *witness) copyOfSeen() lastSeen {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen.clone()
}
