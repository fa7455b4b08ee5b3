package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// AcceptedSession is a session whose latest verdict is an acceptance.
type AcceptedSession struct {
	ID, WorkspaceRoot string
	AcceptedSeq       int64
}

// AcceptedSessions returns a fleet's latest accepted sessions, the latest first. Unless startedBy is empty, they are that principal's.
func (r Reader) AcceptedSessions(ctx context.Context, fleet, startedBy string, limit int) ([]AcceptedSession, error) {
	return pg.Collect(ctx, r.db, pgx.RowToStructByPos[AcceptedSession], `
		SELECT s.id, s.workspace_root, verdict.seq
		FROM charter.ledger AS verdict JOIN charter.sessions AS s ON s.id = verdict.session_id AND s.fleet = verdict.fleet
		WHERE verdict.kind = 'verdict' AND verdict.fleet = $1 AND verdict.seq = s.accepted_seq AND verdict.seq = s.last_verdict_seq
		  AND $3 IN ('', s.started_by)
		ORDER BY verdict.seq DESC LIMIT $2`, fleet, limit, startedBy)
}

// AcceptedWork returns the last decisions and results of a session before its acceptance.
func (r Reader) AcceptedWork(ctx context.Context, fleet string, s AcceptedSession, limit int) (model.AcceptedWork, error) {
	history, err := pg.Collect(ctx, r.db, scanHistoryEvent, `
		SELECT * FROM (
			SELECT seq, occurred_at, session_id::text, true, kind = 'decision', body::text FROM charter.ledger
			WHERE fleet = $1 AND session_id = $2 AND seq < $3 AND kind IN ('decision', 'result') ORDER BY seq DESC LIMIT $4
		) AS last ORDER BY seq`, fleet, s.ID, s.AcceptedSeq, limit)
	return model.AcceptedWork{SessionID: s.ID, WorkspaceRoot: s.WorkspaceRoot, History: history}, err
}
