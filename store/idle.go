package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// SessionsDueForIdleCheck returns the ids of sessions at work that may have idled out.
func (r Reader) SessionsDueForIdleCheck(ctx context.Context, limit int) ([]string, error) {
	return pg.Collect(ctx, r.db, pgx.RowTo[string], `
		SELECT id FROM charter.sessions WHERE quiet_seq IS NULL AND idle_check_at <= now()
		ORDER BY idle_check_at LIMIT $1`, limit)
}

// MarkIdleIfSilent marks a session idle if neither it nor any session of its tree has acted for
// timeout, and otherwise puts off its next check. Decisions do not touch the session's row, so
// the ledger says when it last acted.
func (tx *Tx) MarkIdleIfSilent(ctx context.Context, s model.Session, timeout time.Duration) (bool, error) {
	idle, _, err := pg.Find(ctx, tx.db, pgx.RowTo[bool], `
		WITH due AS (
			SELECT max(coalesce(last.occurred_at, kin.started_at)) + $4::interval AS at
			FROM `+treeIDs+`, LATERAL (SELECT id, started_at FROM charter.sessions WHERE id = tree.id AND fleet = $1 OFFSET 0) AS kin LEFT JOIN LATERAL (
				SELECT occurred_at FROM charter.ledger
				WHERE `+entriesOf(`kin.id`, firstSeq, lastSeq)+` AND actor <> $6`+newestFirst+` LIMIT 1
			) AS last ON true
		)
		UPDATE charter.sessions SET idle_check_at = due.at,
		       quiet_seq = CASE WHEN due.at <= now() THEN (SELECT seq FROM charter.heads WHERE fleet = $1) END
		FROM due WHERE id = $5 AND fleet = $1 AND quiet_seq IS NULL
		RETURNING quiet_seq IS NOT NULL`, s.Fleet, s.Lineage[0], s.Lineage[0], timeout, s.ID, model.System)
	if !idle {
		return false, err
	}
	return true, tx.move(ctx, SessionScope(s.ID))
}

// WakeSession puts an idle session back to work.
func (tx *Tx) WakeSession(ctx context.Context, s model.Session) error {
	_, err := tx.db.Exec(ctx,
		`UPDATE charter.sessions SET quiet_seq = NULL WHERE id = $1 AND fleet = $2 AND ended_at IS NULL`, s.ID, s.Fleet)
	if err != nil {
		return err
	}
	return tx.move(ctx, returnMoves(s)...)
}
