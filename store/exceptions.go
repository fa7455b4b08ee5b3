package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

const (
	exceptionIsActive = `revoked_at IS NULL AND expires_at > statement_timestamp()`
	selectExceptions  = `
		SELECT id, fleet, rule_id, principal, session_id, reason, granted_by, granted_at, expires_at,
		       CASE WHEN ` + exceptionIsActive + ` THEN 'active' WHEN revoked_at IS NULL THEN 'expired' ELSE 'revoked' END,
		       coalesce(revoked_by, ''), revoked_at, coalesce(revoke_reason, '')
		FROM charter.exceptions WHERE `
)

func scanException(row pgx.CollectableRow) (x model.Exception, err error) {
	err = row.Scan(&x.ID, &x.Fleet, &x.RuleID, &x.Principal, &x.SessionID, &x.Reason, &x.GrantedBy, &x.GrantedAt, &x.ExpiresAt,
		&x.State, &x.RevokedBy, &x.RevokedAt, &x.RevokeReason)
	return x, err
}

// Exception returns an exception of a fleet within scope.
func (r Reader) Exception(ctx context.Context, scope model.FleetScope, id string) (model.Exception, error) {
	missing := model.Refuse(model.KindNotFound, "EXCEPTION_NOT_FOUND", "there is no exception %q", id)
	return pg.Get(ctx, r.db, scanException, missing, selectExceptions+`id = $1 AND ($2 OR fleet = ANY ($3))`, id, scope.AllFleets, scope.Fleets)
}

// ActiveExceptions returns those of a fleet that hold now, the oldest first.
func (r Reader) ActiveExceptions(ctx context.Context, fleet string) ([]model.Exception, error) {
	return pg.Collect(ctx, r.db, scanException, selectExceptions+`fleet = $1 AND `+exceptionIsActive+` ORDER BY granted_at, id`, fleet)
}

// ExceptionFilter selects exceptions. An empty RuleID does not restrict.
type ExceptionFilter struct {
	model.FleetScope
	RuleID       string
	IncludeEnded bool
}

// ExceptionKey is a position in the list of exceptions; the zero key is its start.
type ExceptionKey struct {
	GrantedAt time.Time
	ID        string
}

// Exceptions lists exceptions, newest first.
func (r Reader) Exceptions(ctx context.Context, f ExceptionFilter, after ExceptionKey, limit int) ([]model.Exception, error) {
	return pg.Collect(ctx, r.db, scanException, selectExceptions+`($1 OR fleet = ANY ($2)) AND $3 IN ('', rule_id) AND ($4 OR `+exceptionIsActive+`)
		AND ($6 = '' OR (granted_at, id) < ($5, $6)) ORDER BY granted_at DESC, id DESC LIMIT $7`,
		f.AllFleets, f.Fleets, f.RuleID, f.IncludeEnded, after.GrantedAt, after.ID, limit)
}

// GrantException stores an exception of the locked fleet.
func (tx *Tx) GrantException(ctx context.Context, actor string, x model.ExceptionGranted) error {
	return tx.changeException(ctx, Entry{Fleet: tx.fleet, Kind: model.EntryExceptionGranted, Actor: actor, Body: x}, `
		INSERT INTO charter.exceptions (id, fleet, rule_id, principal, session_id, reason, granted_by, granted_at, expires_at)
		SELECT $3, fleet, $4, $5, $6, $7, actor, occurred_at, $8 FROM entry`, x.ID, x.RuleID, x.Principal, x.SessionID, x.Reason, x.ExpiresAt)
}

// RevokeException ends an active exception of a locked fleet.
func (tx *Tx) RevokeException(ctx context.Context, actor string, x *model.Exception, reason string) error {
	return tx.changeException(ctx, Entry{Fleet: x.Fleet, Kind: model.EntryExceptionRevoked, Actor: actor, Body: model.ExceptionRevoked{ID: x.ID, Reason: reason}}, `
		UPDATE charter.exceptions SET revoked_by = entry.actor, revoked_at = entry.occurred_at, revoke_reason = $4 FROM entry
		WHERE id = $3 AND exceptions.fleet = $1`, x.ID, reason)
}

// changeException appends first, so that the row has the very time of its entry. Its arguments begin at $3.
func (tx *Tx) changeException(ctx context.Context, entry Entry, sql string, args ...any) error {
	receipt, err := tx.Append(ctx, entry)
	if err != nil {
		return err
	}
	_, err = tx.db.Exec(ctx, `
		WITH entry AS (SELECT fleet, actor, occurred_at FROM charter.ledger WHERE fleet = $1 AND seq = $2),
		     renewed AS (UPDATE charter.heads SET epoch = charter.new_epoch() WHERE fleet = $1)`+sql, append([]any{entry.Fleet, receipt.Seq}, args...)...)
	return err
}
