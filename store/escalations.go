package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// EscalationID derives an escalation's id from what it is about. Raising the same id twice, on
// any replica, raises it once.
func EscalationID(kind model.EscalationKind, about ...string) string {
	sum := sha256.Sum256([]byte(string(kind) + "\x00" + strings.Join(about, "\x00")))
	return "esc_" + hex.EncodeToString(sum[:10])
}

const selectEscalations = `
	SELECT body, fleet, coalesce(session_id::text, ''),
	       CASE WHEN state = 'approved' AND expires_at <= statement_timestamp() THEN 'expired' ELSE state END,
	       raised_at, coalesce(resolved_by, ''), resolved_at, coalesce(reason, ''), expires_at, coalesce(used_seq, 0)
	FROM charter.escalations`

func scanEscalation(row pgx.CollectableRow) (e model.Escalation, err error) {
	err = row.Scan(&e.EscalationRaised, &e.Fleet, &e.SessionID, &e.State,
		&e.RaisedAt, &e.ResolvedBy, &e.ResolvedAt, &e.Reason, &e.ExpiresAt, &e.UsedSeq)
	return e, err
}

// Escalation returns an escalation of a fleet within scope.
func (r Reader) Escalation(ctx context.Context, scope model.FleetScope, id string) (model.Escalation, error) {
	missing := model.Refuse(model.KindNotFound, "ESCALATION_NOT_FOUND", "there is no escalation %q", id)
	return pg.Get(ctx, r.db, scanEscalation, missing,
		selectEscalations+` WHERE id = $3 AND ($1 OR fleet = ANY ($2))`, scope.AllFleets, scope.Fleets, id)
}

// Asks returns the session's escalations for one action, oldest first.
func (r Reader) Asks(ctx context.Context, s model.Session, actionDigest string) ([]model.Escalation, error) {
	return pg.Collect(ctx, r.db, scanEscalation, selectEscalations+`
		WHERE fleet = $1 AND session_id = $2 AND kind = 'ask' AND body ->> 'action_digest' = $3 ORDER BY raised_at`,
		s.Fleet, s.ID, actionDigest)
}

// Halts returns the escalations of the session's own halts, oldest first.
func (r Reader) Halts(ctx context.Context, s model.Session) ([]model.Escalation, error) {
	return pg.Collect(ctx, r.db, scanEscalation,
		selectEscalations+` WHERE fleet = $1 AND session_id = $2 AND kind = 'halt' ORDER BY raised_at`, s.Fleet, s.ID)
}

// ResolveEscalation stores a person's answer to an open escalation.
func (tx *Tx) ResolveEscalation(ctx context.Context, actor string, e model.Escalation, answer model.EscalationResolved) error {
	entry := Entry{Fleet: e.Fleet, SessionID: e.SessionID, Kind: model.EntryEscalationResolved, Actor: actor, Body: answer}
	if e.SessionID != "" {
		entry.Moves = []Scope{SessionScope(e.SessionID)}
	}
	return tx.record(ctx, entry, `
		UPDATE charter.escalations SET state = $3, resolved_by = $4, resolved_at = now(), reason = $5, expires_at = $6
		WHERE id = $1 AND fleet = $2`, e.ID, e.Fleet, answer.State, actor, answer.Reason, answer.ExpiresAt)
}

// UseApproval makes a decision's entry spend the approved ask that it names.
func UseApproval(decision *Entry, id string) {
	decision.Moves = append(decision.Moves, SessionScope(decision.SessionID))
	decision.Change = change(`UPDATE charter.escalations SET state = 'used', used_seq = appended.seq FROM `+ledger.Appended+` WHERE id = $2 AND fleet = $3`,
		id, decision.Fleet)
}
