package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// Asks returns the session's escalations for one action, oldest first.
func (r Reader) Asks(ctx context.Context, s model.Session, actionDigest string) ([]model.Escalation, error) {
	return pg.Collect(ctx, r.db, scanEscalation, selectEscalations+`
		WHERE fleet = $1 AND session_id = $2 AND kind = 'ask' AND body ->> 'action_digest' = $3 ORDER BY raised_at`,
		s.Fleet, s.ID, actionDigest)
}

// AsksOfQuietSessions returns the open asks whose sessions have ended or gone idle.
func (r Reader) AsksOfQuietSessions(ctx context.Context) ([]model.Escalation, error) {
	return pg.Collect(ctx, r.db, scanEscalation, `
		SELECT asked.* FROM charter.fleets AS part, LATERAL (`+selectEscalations+`
			WHERE fleet = part.name AND kind = 'ask' AND (state = 'open') = true AND raised_at > '-infinity' AND (ended_at IS NOT NULL OR idle)
			ORDER BY raised_at
		) AS asked`)
}

// KeepShown makes a decision's entry store, beside the ledger, what the ask that it raises will show.
// Of two checks that raise the same ask at once, the first does.
func KeepShown(decision *Entry, askID string, encoded []byte) {
	decision.Change = change(`
		INSERT INTO charter.shown_actions (escalation_id, fleet, session_id, shown) SELECT $2, $3, $4, $5 FROM `+ledger.Appended+` ON CONFLICT DO NOTHING`,
		askID, decision.Fleet, decision.SessionID, encoded)
}

// Shown returns the whole action of an open ask. It is nil if that is gone, or is not what the ledger's digest covers.
func (r Reader) Shown(ctx context.Context, ask model.Escalation) (shown *model.Shown, _ error) {
	if !ask.HasShown {
		return nil, nil
	}
	encoded, _, err := pg.Find(ctx, r.db, pgx.RowTo[[]byte], `SELECT shown FROM charter.shown_actions WHERE escalation_id = $1 AND fleet = $2`, ask.ID, ask.Fleet)
	if err == nil && model.Digest(encoded) == ask.ShownDigest {
		err = json.Unmarshal(encoded, &shown)
	}
	if err != nil {
		return nil, fmt.Errorf("read the action of ask %s: %w", ask.ID, err)
	}
	return shown, nil
}

// ForgetClosedAsks drops the actions of asks that a replica of an earlier schema has closed.
func (s *Store) ForgetClosedAsks(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `
		DELETE FROM charter.shown_actions AS kept
		WHERE (SELECT state FROM charter.escalations WHERE id = kept.escalation_id AND fleet = kept.fleet) IS DISTINCT FROM 'open'`)
	return err
}

// UseApproval makes a decision's entry spend the approved ask that it names.
func UseApproval(decision *Entry, id string) {
	decision.Moves = append(decision.Moves, SessionScope(decision.SessionID))
	decision.Change = change(`UPDATE charter.escalations SET state = 'used', used_seq = appended.seq FROM `+ledger.Appended+` WHERE id = $2 AND fleet = $3`,
		id, decision.Fleet)
}

// SpendApproval marks an approval as used by the very decision that asked for it, whose result is the record of that.
func (tx *Tx) SpendApproval(ctx context.Context, ask model.Escalation, decisionSeq int64) error {
	_, err := tx.db.Exec(ctx, `UPDATE charter.escalations SET state = 'used', used_seq = $3 WHERE id = $1 AND fleet = $2`, ask.ID, ask.Fleet, decisionSeq)
	if err != nil {
		return err
	}
	return tx.move(ctx, SessionScope(ask.SessionID))
}
