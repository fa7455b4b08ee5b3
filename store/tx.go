package store

import (
	"context"
	"fmt"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// Tx is a transaction that holds the head of one fleet or, for the organisation, every head.
type Tx struct {
	Reader
	fleet string
}

// Precondition is something that must still hold once a transaction has its lock.
type Precondition func(context.Context, Reader) error

type preconditionKey struct{}

// WithPrecondition returns a context under which Update changes nothing unless the precondition holds.
func WithPrecondition(ctx context.Context, holds Precondition) context.Context {
	return context.WithValue(ctx, preconditionKey{}, holds)
}

// Update runs change with the fleet's head locked, and commits unless it fails. The lock is taken
// in a statement of its own, so everything that change reads is current. For model.Org, every
// head is locked: what the organisation changes, it changes for all fleets at once.
//
// Within change, read through tx only: waiting for a second connection could deadlock the pool.
func (s *Store) Update(ctx context.Context, fleet string, change func(tx *Tx) error) error {
	queue := s.limiterFor(ctx).queueOf(fleet)
	if err := queue.acquire(ctx); err != nil {
		return fmt.Errorf("queue for the head of %q: %w", fleet, err)
	}
	defer queue.release()
	dbTx, err := s.pool.BeginTx(ctx, pg.UpdateTx)
	if err != nil {
		return fmt.Errorf("begin a transaction: %w", err)
	}
	tx := &Tx{Reader: Reader{dbTx}, fleet: fleet}
	committing := false
	// Deferred, so that a panic in change does not leave the head locked.
	defer func() {
		if !committing {
			_ = pg.Finish(ctx, dbTx.Rollback)
		}
	}()
	if err := tx.lockHeads(ctx); err != nil {
		if pg.HasState(err, pg.LockNotAvailable, pg.QueryCanceled) {
			queue.abortWaiters()
		}
		return fmt.Errorf("lock the head of %q: %w", fleet, err)
	}
	if holds, ok := ctx.Value(preconditionKey{}).(Precondition); ok {
		if err := holds(ctx, tx.Reader); err != nil {
			return err
		}
	}
	if err := change(tx); err != nil {
		return err
	}
	committed, err := s.witness.beforeCommit(ctx, dbTx, fleet)
	if err != nil {
		return err
	}
	committing = true
	if err := pg.Finish(ctx, dbTx.Commit); err != nil {
		return err
	}
	committed()
	return nil
}

// lockHeads also puts statement_timeout back, which pg.UpdateTx set only to bound this wait.
func (tx *Tx) lockHeads(ctx context.Context) error {
	tag, err := tx.db.Exec(ctx, `
		SELECT set_config('statement_timeout', NULL, true) FROM charter.heads WHERE fleet = $1 FOR NO KEY UPDATE`, tx.fleet)
	switch {
	case err != nil:
		return err
	case tag.RowsAffected() == 0:
		return noFleet(tx.fleet)
	case tx.fleet == model.Org:
		// Fleets are made under the organisation's lock, so this second statement misses none.
		_, err = tx.db.Exec(ctx, `SELECT FROM charter.heads ORDER BY fleet FOR NO KEY UPDATE`)
	}
	return err
}

// NewEpoch makes every replica drop what it has cached of the locked fleets. Call it in any
// change that could alter the answer to an agent's call, and that no narrower scope covers.
func (tx *Tx) NewEpoch(ctx context.Context) error {
	_, err := tx.db.Exec(ctx, `UPDATE charter.heads SET epoch = charter.new_epoch() WHERE $1 IN (fleet, $2)`, tx.fleet, model.Org)
	return err
}

// record runs one statement and appends the entry that explains it.
func (tx *Tx) record(ctx context.Context, entry Entry, sql string, args ...any) error {
	if _, err := tx.db.Exec(ctx, sql, args...); err != nil {
		return fmt.Errorf("store a change of kind %s: %w", entry.Kind, err)
	}
	_, err := tx.Append(ctx, entry)
	return err
}

// recordIfChanged is record for a statement that may find nothing to change, and then appends nothing.
func (tx *Tx) recordIfChanged(ctx context.Context, entry Entry, sql string, args ...any) (changed bool, _ error) {
	tag, err := tx.db.Exec(ctx, sql, args...)
	if err != nil {
		return false, fmt.Errorf("store a change of kind %s: %w", entry.Kind, err)
	}
	if tag.RowsAffected() == 0 {
		return false, nil
	}
	_, err = tx.Append(ctx, entry)
	return err == nil, err
}

// setHalt runs a statement that halts or resumes. If that changes anything, it is recorded and starts a new epoch.
func (tx *Tx) setHalt(ctx context.Context, entry Entry, sql string, args ...any) (changed bool, err error) {
	if changed, err = tx.recordIfChanged(ctx, entry, sql, args...); changed {
		err = tx.NewEpoch(ctx)
	}
	return changed, err
}
