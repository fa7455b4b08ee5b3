package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/store/internal/pg"
)

// retentionCursor is how far a ledger's text has expired. Held are the entries up to there that sessions at work still need.
type retentionCursor struct {
	Seq  int64
	Held []int64
}

// EraseExpired erases the next batch of text that is older than age, and reports whether more may follow. Any
// number of replicas may run it at once: an entry is erased once, and a cursor that is not saved only costs a second look.
func (s *Store) EraseExpired(ctx context.Context, e Erasure, age time.Duration) (more bool, _ error) {
	cursor, _, err := pg.Find(ctx, s.db, pgx.RowToStructByPos[retentionCursor], `SELECT seq, held FROM charter.retention_cursors WHERE fleet = $1`, e.Fleet)
	if err != nil {
		return false, err
	}
	var before time.Time
	var seqs []int64
	err = s.db.QueryRow(ctx, `
		WITH next AS (SELECT seq, occurred_at >= now() - $3::interval AS recent FROM charter.ledger WHERE fleet = $1 AND seq > $2 ORDER BY seq LIMIT $4)
		SELECT now() - $3::interval, ARRAY(SELECT seq FROM next WHERE seq < ALL (SELECT seq FROM next WHERE recent) ORDER BY seq)`,
		e.Fleet, cursor.Seq, age, eraseBatchSize).Scan(&before, &seqs)
	if err != nil {
		return false, fmt.Errorf("find the expired entries: %w", err)
	}
	e.Record.Before = new(before.UTC())
	next := retentionCursor{Seq: slices.Max(append(seqs, cursor.Seq)), Held: []int64{}}
	if more = len(seqs) == eraseBatchSize; more {
		next.Held = append(next.Held, cursor.Held...)
	} else {
		// The age may have been raised since they were held.
		var waiting []int64
		if seqs, waiting, err = s.withExpired(ctx, e.Fleet, seqs, cursor.Held, before); err != nil {
			return false, err
		}
		next.Held = append(next.Held, waiting...)
	}
	for chunk := range slices.Chunk(seqs, eraseBatchSize) {
		b, err := s.eraseBatch(ctx, e, "", chunk)
		if err != nil {
			return false, err
		}
		next.Held = append(next.Held, b.held...)
	}
	if next.Seq != cursor.Seq || len(next.Held) != len(cursor.Held) {
		_, err = s.db.Exec(ctx, `
			INSERT INTO charter.retention_cursors AS cursor (fleet, seq, held) VALUES ($1, $2, $3)
			ON CONFLICT (fleet) DO UPDATE SET seq = $2, held = $3 WHERE cursor.seq = $4`, e.Fleet, next.Seq, next.Held, cursor.Seq)
	}
	return more, err
}

// withExpired adds to seqs the held entries that are older than a time, and returns the other held ones apart.
func (r Reader) withExpired(ctx context.Context, fleet string, seqs, held []int64, before time.Time) (all, waiting []int64, err error) {
	if len(held) > 0 {
		err = r.db.QueryRow(ctx, `
			SELECT array_agg(seq) FILTER (WHERE occurred_at < $3), array_agg(seq) FILTER (WHERE occurred_at >= $3)
			FROM charter.ledger WHERE fleet = $1 AND seq = ANY ($2)`, fleet, held, before).Scan(&all, &waiting)
	}
	return append(all, seqs...), waiting, err
}
