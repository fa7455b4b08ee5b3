package store

import (
	"context"
	"fmt"
	"time"
)

// SpentInterval is how often a replica should call DeleteSpent.
const SpentInterval = time.Hour

const spentBatch = 5000

// spentLeasesSQL spares a lease whose absence would let a token work: a login fails without one, but a
// console session does not, and nor does a token that was issued with it.
const spentLeasesSQL = `
	DELETE FROM charter.leases WHERE token_id IN (
		SELECT token_id FROM charter.leases JOIN charter.tokens ON id = token_id
		WHERE revoked_at IS NOT NULL OR kind = 'login' AND NOT ` + renewable + `
		   OR expires_at < now() - interval '1 day' AND id NOT IN (
		      SELECT issued_with FROM charter.tokens WHERE issued_with IS NOT NULL AND revoked_at IS NULL AND expires_at > now() - interval '1 day')
		LIMIT $1 FOR UPDATE OF leases SKIP LOCKED)`

// spentCountsSQL finds the rows that no window reaches, now or after a publish that lengthens it to the most, a year.
// A counter's last row before the window has the total that the window starts from. Verification needs
// a row for as long as the ledger has its entry.
const spentCountsSQL = `
	DELETE FROM charter.counts WHERE (counter, counted_at, seq) IN (
		SELECT old.counter, old.counted_at, old.seq
		FROM charter.counts AS old JOIN charter.anchors AS anchor ON anchor.fleet = old.fleet AND anchor.seq >= old.seq
		WHERE old.counted_at < now() - interval '366 days' AND EXISTS (
			SELECT FROM charter.counts AS later
			WHERE later.counter = old.counter AND (later.counted_at, later.seq) > (old.counted_at, old.seq) AND later.counted_at < now() - interval '366 days')
		LIMIT $1 FOR UPDATE OF old SKIP LOCKED)`

// DeleteSpent deletes the leases and the counts that can no longer change an answer.
func (s *Store) DeleteSpent(ctx context.Context) error {
	for _, table := range []struct{ name, sql string }{{"leases", spentLeasesSQL}, {"counts", spentCountsSQL}} {
		for deleted := int64(spentBatch); deleted == spentBatch; {
			tag, err := s.db.Exec(ctx, table.sql, spentBatch)
			if err != nil {
				return fmt.Errorf("delete spent %s: %w", table.name, err)
			}
			deleted = tag.RowsAffected()
		}
	}
	return nil
}
