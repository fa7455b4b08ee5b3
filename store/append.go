package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/store/internal/ledger"
)

type (
	// Entry is something to append to a ledger.
	Entry = ledger.Entry
	// Receipt names a committed entry.
	Receipt = ledger.Receipt
	// Outcome is an entry's receipt, or why it has none.
	Outcome = ledger.Outcome
)

// The reasons for which an entry is left out of a commit that succeeds.
var (
	ErrStale     = ledger.ErrStale
	ErrDuplicate = ledger.ErrDuplicate
	ErrHeld      = ledger.ErrHeld
)

// Append commits entries of one fleet together with whatever else has queued, and returns the
// receipt of the first. They may commit even if ctx is cancelled meanwhile.
func (s *Store) Append(ctx context.Context, entries ...Entry) (receipt Receipt, err error) {
	if outcome := s.AppendEach(ctx, [][]Entry{entries})[0]; !errors.Is(outcome.Err, ErrHeld) {
		return outcome.Receipt, outcome.Err
	}
	// Wait for the head in the fleet's own queue, which holds up no other fleet.
	err = s.Update(ctx, entries[0].Fleet, func(tx *Tx) error {
		receipt, err = tx.Append(ctx, entries...)
		return err
	})
	if err != nil {
		return Receipt{}, err
	}
	return receipt, nil
}

// AppendEach is Append for several groups of entries, at the cost of one wait. A group that
// fails does not take the others with it, and one that would hold them up gets ErrHeld.
func (s *Store) AppendEach(ctx context.Context, groups [][]Entry) []Outcome {
	return s.writer.Append(ctx, groups)
}

// Append appends entries to locked ledgers, and returns the receipt of the first.
func (tx *Tx) Append(ctx context.Context, entries ...Entry) (Receipt, error) {
	return ledger.Append(ctx, tx.db.(pgx.Tx), entries...)
}
