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
	// Group is entries that are appended together, if what they were decided from still stands.
	Group = ledger.Group
	// Queued is groups that await their commit.
	Queued = ledger.Queued
	// Outcome is what became of a group.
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
	outcome := s.Enqueue(Group{Fleet: entries[0].Fleet, Entries: entries}).Wait(ctx)[0]
	if !errors.Is(outcome.Err, ErrHeld) && !errors.Is(outcome.Err, ErrWentBack) {
		return outcome.Receipt, outcome.Err
	}
	// Wait for the head in the fleet's own queue, which holds up no other fleet. Only there can a change be let through a gap.
	err = s.Update(ctx, entries[0].Fleet, func(tx *Tx) error {
		receipt, err = tx.Append(ctx, entries...)
		return err
	})
	if err != nil {
		return Receipt{}, err
	}
	return receipt, nil
}

// Enqueue queues groups for the next commit, in order. A group that fails does not take the
// others with it, and one that would hold them up gets ErrHeld.
func (s *Store) Enqueue(groups ...Group) *Queued { return s.writer.Enqueue(groups) }

// AppendGroup appends a group to a locked ledger.
func (tx *Tx) AppendGroup(ctx context.Context, group Group) Outcome {
	return ledger.AppendGroup(ctx, tx.db.(pgx.Tx), group)
}

// Append appends entries to a locked ledger, and returns the receipt of the first.
func (tx *Tx) Append(ctx context.Context, entries ...Entry) (Receipt, error) {
	return ledger.Append(ctx, tx.db.(pgx.Tx), entries...)
}

func change(sql string, args ...any) ledger.Change { return ledger.Change{SQL: sql, Args: args} }
