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

// votesOfEscalation reads the votes from the ledger, which alone holds them.
const votesOfEscalation = `
	SELECT jsonb_agg(vote.body::jsonb || jsonb_build_object(
		'by', vote.actor, 'at', vote.occurred_at, 'groups_now', voter.groups,
		'still_approver', NOT voter.disabled AND voter.role IN ('approver', 'admin') AND (voter.all_fleets OR vote.fleet = ANY (voter.fleets))
	) ORDER BY vote.seq)
	FROM charter.ledger AS vote JOIN charter.principals AS voter ON voter.name = vote.actor
	WHERE vote.session_id = escalations.session_id AND vote.fleet = escalations.fleet
	  AND vote.kind || '' = 'escalation_voted' AND vote.body ->> 'id' = escalations.id`

const selectEscalations = `
	SELECT body, fleet, coalesce(session_id::text, ''),
	       CASE WHEN state = 'approved' AND expires_at <= statement_timestamp() THEN 'expired' ELSE state END,
	       raised_at, coalesce(resolved_by, ''), resolved_at, coalesce(reason, ''), expires_at, coalesce(used_seq, 0),
	       coalesce(started_by, ''), coalesce(task, ''), ended_at, coalesce(idle, false),
	       kind = 'ask' AND state = 'open' AND (
	           SELECT true FROM charter.shown_actions AS kept WHERE kept.escalation_id = escalations.id AND kept.fleet = escalations.fleet) IS NOT NULL,
	       CASE WHEN body -> 'approvers' IS NOT NULL THEN (` + votesOfEscalation + `) END
	FROM charter.escalations LEFT JOIN LATERAL (
		SELECT started_by, task, ended_at, ended_at IS NULL AND quiet_seq IS NOT NULL AS idle
		FROM charter.sessions WHERE sessions.id = escalations.session_id AND sessions.fleet = escalations.fleet LIMIT 1
	) AS own_session ON true`

func scanEscalation(row pgx.CollectableRow) (e model.Escalation, err error) {
	err = row.Scan(&e.EscalationRaised, &e.Fleet, &e.SessionID, &e.State,
		&e.RaisedAt, &e.ResolvedBy, &e.ResolvedAt, &e.Reason, &e.ExpiresAt, &e.UsedSeq,
		&e.StartedBy, &e.Task, &e.SessionEndedAt, &e.SessionIdle, &e.HasShown, &e.Votes)
	return e, err
}

// NoEscalation is the error for an id that names none, or one that the caller may not know of.
func NoEscalation(id string) error {
	return model.Refuse(model.KindNotFound, "ESCALATION_NOT_FOUND", "there is no escalation %q", id)
}

// Escalation returns an escalation of a fleet within scope.
func (r Reader) Escalation(ctx context.Context, scope model.FleetScope, id string) (model.Escalation, error) {
	return pg.Get(ctx, r.db, scanEscalation, NoEscalation(id),
		selectEscalations+` WHERE id = $3 AND ($1 OR fleet = ANY ($2))`, scope.AllFleets, scope.Fleets, id)
}

// EscalationsByID returns those of the given escalations that are within scope.
func (r Reader) EscalationsByID(ctx context.Context, scope model.FleetScope, ids []string) ([]model.Escalation, error) {
	return pg.Collect(ctx, r.db, scanEscalation,
		selectEscalations+` WHERE id = ANY ($3) AND ($1 OR fleet = ANY ($2)) ORDER BY raised_at, id`, scope.AllFleets, scope.Fleets, ids)
}

// Halts returns the escalations of the session's own halts, oldest first.
func (r Reader) Halts(ctx context.Context, s model.Session) ([]model.Escalation, error) {
	return pg.Collect(ctx, r.db, scanEscalation,
		selectEscalations+` WHERE fleet = $1 AND session_id = $2 AND kind = 'halt' ORDER BY raised_at`, s.Fleet, s.ID)
}

// Awaited is what those who wait for escalations need to know of them.
type Awaited struct {
	// Closed are no longer open, and the sessions of Ended have ended.
	Closed, Ended []string
	AccessEpoch   int64
}

// Awaited looks at many escalations in one query.
func (r Reader) Awaited(ctx context.Context, ids []string) (a Awaited, err error) {
	err = r.db.QueryRow(ctx, `
		SELECT array_agg(id) FILTER (WHERE state <> 'open'),
		       array_agg(id) FILTER (WHERE (SELECT ended_at FROM charter.sessions WHERE id = e.session_id AND fleet = e.fleet) IS NOT NULL),
		       `+accessEpoch+`
		FROM charter.escalations AS e WHERE id = ANY ($1)`, ids).Scan(&a.Closed, &a.Ended, &a.AccessEpoch)
	return a, err
}

const resolveEscalationSQL = `
	WITH forgotten AS (DELETE FROM charter.shown_actions USING ` + ledger.Appended + ` WHERE escalation_id = $2 AND fleet = $3)
	UPDATE charter.escalations SET state = $4, resolved_by = $5, resolved_at = now(), reason = $6, expires_at = $7
	FROM ` + ledger.Appended + ` WHERE id = $2 AND fleet = $3`

// ResolutionEntry returns the entry that closes an open escalation, and drops the action that it showed.
func ResolutionEntry(actor string, e model.Escalation, answer model.EscalationResolved) Entry {
	answer.ID, answer.Kind = e.ID, e.Kind
	entry := Entry{Fleet: e.Fleet, SessionID: e.SessionID, Kind: model.EntryEscalationResolved, Actor: actor, Body: answer}
	if e.SessionID != "" {
		entry.Moves = []Scope{SessionScope(e.SessionID)}
	}
	entry.Change = change(resolveEscalationSQL, e.ID, e.Fleet, string(answer.State), actor, answer.Reason, answer.ExpiresAt)
	return entry
}

// ResolveEscalation stores a person's answer to an open escalation.
func (tx *Tx) ResolveEscalation(ctx context.Context, actor string, e model.Escalation, answer model.EscalationResolved) error {
	_, err := tx.Append(ctx, ResolutionEntry(actor, e, answer))
	return err
}
