package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// RecordVerdict appends a verdict, with the report that it answers, and moves the session's gate state.
func (tx *Tx) RecordVerdict(ctx context.Context, actor string, s model.Session, verdict model.RecordedVerdict, report string) error {
	entry := SessionEntry(s, model.EntryVerdict, actor, verdict)
	entry.Attachment = report
	receipt, err := tx.Append(ctx, entry)
	if err != nil {
		return err
	}
	_, err = tx.db.Exec(ctx, `
		UPDATE charter.sessions SET last_verdict_seq = $3,
		       accepted_seq = CASE WHEN $4 = 'accepted' THEN $3 ELSE accepted_seq END,
		       settled_seq = CASE WHEN $4 = 'rejected' THEN settled_seq ELSE $3 END,
		       rejections = CASE WHEN $4 = 'rejected' THEN rejections + 1 ELSE 0 END
		WHERE id = $1 AND fleet = $2`, s.ID, s.Fleet, receipt.Seq, verdict.Outcome)
	return err
}

// VerdictAt returns the verdict at a seq of a fleet's ledger, or the zero verdict if there is none.
func (r Reader) VerdictAt(ctx context.Context, fleet string, seq int64) (model.RecordedVerdict, error) {
	verdict, _, err := pg.Find(ctx, r.db, pgx.RowTo[model.RecordedVerdict],
		`SELECT body FROM charter.ledger WHERE fleet = $1 AND seq = $2 AND kind = 'verdict'`, fleet, seq)
	return verdict, err
}

// TurnStart returns the entry of the session's latest prompt, which is its latest delivery of new rules only, or zero.
func (r Reader) TurnStart(ctx context.Context, s model.Session) (int64, error) {
	seq, _, err := pg.Find(ctx, r.db, pgx.RowTo[int64], `
		SELECT seq FROM charter.ledger WHERE fleet = $1 AND session_id = $2 AND kind = 'delivery' AND body ->> 'only_new' = 'true'
		ORDER BY seq DESC LIMIT 1`, s.Fleet, s.ID)
	return seq, err
}

// OpenUnverified returns the id of the open escalation about the session's unverified work, or "".
func (r Reader) OpenUnverified(ctx context.Context, s model.Session) (string, error) {
	id, _, err := pg.Find(ctx, r.db, pgx.RowTo[string], `
		SELECT id FROM charter.escalations WHERE fleet = $1 AND session_id = $2 AND kind = 'unverified' AND state = 'open'
		ORDER BY raised_at DESC LIMIT 1`, s.Fleet, s.ID)
	return id, err
}

// OwedChecks maps each check that a skill held by the session or a descendant adds to the gate to that skill's name.
func (r Reader) OwedChecks(ctx context.Context, s model.Session) (map[string]string, error) {
	var owed map[string]string
	err := r.db.QueryRow(ctx, `
		SELECT json_object_agg(owed.name, held.name ORDER BY held.name)
		FROM charter.sessions AS kin
		JOIN charter.activations AS held ON held.fleet = kin.fleet AND held.session_id = kin.id, unnest(held.checks) AS owed (name)
		WHERE kin.fleet = $1 AND kin.workspace_id = $2 AND $3 = ANY (kin.lineage)`, s.Fleet, s.WorkspaceID, s.ID).Scan(&owed)
	return owed, err
}
