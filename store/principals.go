package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

const (
	principalColumns = `principals.name, principals.role, principals.all_fleets, principals.fleets,
		principals.groups, principals.disabled, principals.created_at, principals.sign_on`
	// principalCovered holds for the principals whose fleets are all within the scope in $1 and $2.
	principalCovered = `($1 OR NOT principals.all_fleets AND principals.fleets <@ $2)`
)

func principalFields(p *model.Principal) []any {
	return []any{&p.Name, &p.Role, &p.AllFleets, &p.Fleets, &p.Groups, &p.Disabled, &p.CreatedAt, &p.SignOn}
}

func scanPrincipal(row pgx.CollectableRow) (principal model.Principal, err error) {
	err = row.Scan(principalFields(&principal)...)
	return principal, err
}

// Principal returns a principal whose fleets are all within scope.
func (r Reader) Principal(ctx context.Context, scope model.FleetScope, name string) (model.Principal, error) {
	missing := model.Refuse(model.KindNotFound, "PRINCIPAL_NOT_FOUND", "there is no principal %q within your fleets", name)
	return pg.Get(ctx, r.db, scanPrincipal, missing,
		`SELECT `+principalColumns+` FROM charter.principals WHERE `+principalCovered+` AND name = $3`,
		scope.AllFleets, scope.Fleets, name)
}

// Principals lists, by name, the principals whose fleets are all within scope.
func (r Reader) Principals(ctx context.Context, scope model.FleetScope, after string, limit int) ([]model.Principal, error) {
	return pg.Collect(ctx, r.db, scanPrincipal,
		`SELECT `+principalColumns+` FROM charter.principals WHERE `+principalCovered+` AND name > $3 ORDER BY name LIMIT $4`,
		scope.AllFleets, scope.Fleets, after, limit)
}

func principalEntry(kind model.EntryKind, actor string, p model.Principal, reason string) Entry {
	return Entry{Fleet: model.Org, Kind: kind, Actor: actor, Body: model.PrincipalChanged{
		Name: p.Name, Role: p.Role, FleetScope: p.FleetScope, Groups: p.Groups, SignOn: p.SignOn, Reason: reason,
	}}
}

// CreatePrincipal adds a principal. It needs the organisation's lock.
func (tx *Tx) CreatePrincipal(ctx context.Context, actor string, p model.Principal) error {
	created, err := tx.recordIfChanged(ctx, principalEntry(model.EntryPrincipalCreated, actor, p, ""),
		`INSERT INTO charter.principals (name, role, all_fleets, fleets, groups, sign_on) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		p.Name, p.Role, p.AllFleets, emptyIfNil(p.Fleets), emptyIfNil(p.Groups), p.SignOn)
	if err == nil && !created {
		return model.Refuse(model.KindExists, "PRINCIPAL_EXISTS", "the name %q is taken", p.Name)
	}
	return err
}

// UpdatePrincipal stores a principal's role, scope, groups and whether it is disabled. It needs the organisation's lock.
func (tx *Tx) UpdatePrincipal(ctx context.Context, actor string, p model.Principal, reason string) error {
	kind := model.EntryPrincipalUpdated
	if p.Disabled {
		kind = model.EntryPrincipalDisabled
	}
	err := tx.record(ctx, principalEntry(kind, actor, p, reason),
		`UPDATE charter.principals SET role = $2, all_fleets = $3, fleets = $4, disabled = $5, groups = $6, sign_on = $7 WHERE name = $1`,
		p.Name, p.Role, p.AllFleets, emptyIfNil(p.Fleets), p.Disabled, emptyIfNil(p.Groups), p.SignOn)
	if err != nil {
		return err
	}
	return tx.NewEpoch(ctx)
}
