package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
)

// A replica that loses its link while it holds a head must not keep the others out for long.
// lock_timeout starts again when a waiter reaches the front of a row's queue, so statement_timeout
// bounds the wait for the head. The statement that takes the head puts that setting back.
const beginUpdate = `BEGIN ISOLATION LEVEL READ COMMITTED;
	SET LOCAL lock_timeout = '4s'; SET LOCAL statement_timeout = '4s'; SET LOCAL idle_in_transaction_session_timeout = '10s'`

const lockNotAvailable, queryCanceled = "55P03", "57014"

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
	queue := s.turnstileFor(ctx).queueOf(fleet)
	if err := queue.enter(ctx); err != nil {
		return err
	}
	defer queue.leave()
	dbTx, err := s.pool.BeginTx(ctx, pgx.TxOptions{BeginQuery: beginUpdate})
	if err != nil {
		return err
	}
	tx := &Tx{Reader: Reader{dbTx}, fleet: fleet}
	committing := false
	// Deferred, so that a panic in change does not leave the head locked.
	defer func() {
		if !committing {
			_ = finish(ctx, dbTx.Rollback)
		}
	}()
	if err := tx.lockHeads(ctx); err != nil {
		if hasState(err, lockNotAvailable, queryCanceled) {
			queue.turnAway()
		}
		return err
	}
	if holds, ok := ctx.Value(preconditionKey{}).(Precondition); ok {
		if err := holds(ctx, tx.Reader); err != nil {
			return err
		}
	}
	if err := change(tx); err != nil {
		return err
	}
	committing = true
	return finish(ctx, dbTx.Commit)
}

func finish(ctx context.Context, end func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	return end(ctx)
}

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
// change that could alter the answer to CheckAction.
func (tx *Tx) NewEpoch(ctx context.Context) error {
	_, err := tx.db.Exec(ctx, `UPDATE charter.heads SET epoch = charter.new_epoch() WHERE $1 IN (fleet, $2)`, tx.fleet, model.Org)
	return err
}

// Append appends entries to locked ledgers, and returns the receipt of the first.
func (tx *Tx) Append(ctx context.Context, entries ...Entry) (Receipt, error) {
	rows, err := encodeEntries(entries)
	if err != nil {
		return Receipt{}, err
	}
	if err := appendGroups(ctx, tx.db.(pgx.Tx).Conn(), []group{rows}); err != nil {
		return Receipt{}, err
	}
	return rows[0].Receipt, rows[0].Err
}

// record runs one statement and appends the entry that explains it.
func (tx *Tx) record(ctx context.Context, entry Entry, sql string, args ...any) error {
	if _, err := tx.db.Exec(ctx, sql, args...); err != nil {
		return err
	}
	_, err := tx.Append(ctx, entry)
	return err
}
