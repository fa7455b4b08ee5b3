package ledger

import (
	"context"
	"iter"

	"github.com/jackc/pgx/v5"
)

// Guard keeps a Writer from committing to a database that has gone back.
type Guard interface {
	// Admit refuses a commit, or lets it go ahead. Epochs yields the fleet and the epoch of each group.
	Admit(ctx context.Context, conn *pgx.Conn, epochs iter.Seq2[string, int64]) error
	// Wrote is told of entries that are committed.
	Wrote(receipts iter.Seq[Receipt])
}

// SetGuard puts a guard before every commit from now on.
func (w *Writer) SetGuard(guard Guard) { w.guard.Store(&guard) }

// appendGuarded commits a batch unless there is a guard that refuses it.
func (w *Writer) appendGuarded(ctx context.Context, conn *pgx.Conn, batch []*group) error {
	guard := w.guard.Load()
	if guard == nil {
		return w.appender.append(ctx, conn, batch)
	}
	err := (*guard).Admit(ctx, conn, func(yield func(string, int64) bool) {
		for _, g := range batch {
			if !yield(g.fleet, g.epoch) {
				return
			}
		}
	})
	if err == nil {
		err = w.appender.append(ctx, conn, batch)
	}
	if err != nil {
		return err
	}
	(*guard).Wrote(func(yield func(Receipt) bool) {
		for _, g := range batch {
			if g.outcome.Receipt.Seq != 0 && !yield(g.outcome.Receipt) {
				return
			}
		}
	})
	return nil
}
