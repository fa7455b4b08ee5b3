package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
)

const (
	principalColumns = `principals.name, principals.role, principals.all_fleets, principals.fleets,
		principals.disabled, principals.created_at`
	// principalCovered holds for the principals whose fleets are all within the reach in $1 and $2.
	principalCovered = `($1 OR NOT principals.all_fleets AND principals.fleets <@ $2)`
)

func principalFields(p *model.Principal) []any {
	return []any{&p.Name, &p.Role, &p.AllFleets, &p.Fleets, &p.Disabled, &p.CreatedAt}
}

func scanPrincipal(row pgx.CollectableRow) (principal model.Principal, err error) {
	err = row.Scan(principalFields(&principal)...)
	return principal, err
}

// Principal returns a principal whose fleets are all within reach.
func (r Reader) Principal(ctx context.Context, reach model.FleetScope, name string) (model.Principal, error) {
	principal, found, err := find(ctx, r.db, scanPrincipal,
		`SELECT `+principalColumns+` FROM charter.principals WHERE `+principalCovered+` AND name = $3`,
		reach.AllFleets, reach.Fleets, name)
	if err == nil && !found {
		err = model.Refuse(model.KindNotFound, "PRINCIPAL_NOT_FOUND", "there is no principal %q within your fleets", name)
	}
	return principal, err
}

// Principals lists, by name, the principals whose fleets are all within reach.
func (r Reader) Principals(ctx context.Context, reach model.FleetScope, after string, limit int) ([]model.Principal, error) {
	return collect(ctx, r.db, scanPrincipal,
		`SELECT `+principalColumns+` FROM charter.principals WHERE `+principalCovered+` AND name > $3 ORDER BY name LIMIT $4`,
		reach.AllFleets, reach.Fleets, after, limit)
}

func principalEntry(kind model.EntryKind, actor string, p model.Principal, reason string) Entry {
	return Entry{Fleet: model.Org, Kind: kind, Actor: actor, Body: model.PrincipalChanged{Name: p.Name, Role: p.Role, FleetScope: p.FleetScope, Reason: reason}}
}

// CreatePrincipal adds a principal. It needs the organisation's lock.
func (tx *Tx) CreatePrincipal(ctx context.Context, actor string, p model.Principal) error {
	tag, err := tx.db.Exec(ctx,
		`INSERT INTO charter.principals (name, role, all_fleets, fleets) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		p.Name, p.Role, p.AllFleets, emptyIfNil(p.Fleets))
	if err != nil {
		return err
	}
	if tag.RowsAffected() == 0 {
		return model.Refuse(model.KindExists, "PRINCIPAL_EXISTS", "the name %q is taken", p.Name)
	}
	_, err = tx.Append(ctx, principalEntry(model.EntryPrincipalCreated, actor, p, ""))
	return err
}

// UpdatePrincipal stores a principal's role, reach and whether it is disabled. It needs the organisation's lock.
func (tx *Tx) UpdatePrincipal(ctx context.Context, actor string, p model.Principal, reason string) error {
	kind := model.EntryPrincipalUpdated
	if p.Disabled {
		kind = model.EntryPrincipalDisabled
	}
	err := tx.record(ctx, principalEntry(kind, actor, p, reason),
		`UPDATE charter.principals SET role = $2, all_fleets = $3, fleets = $4, disabled = $5 WHERE name = $1`,
		p.Name, p.Role, p.AllFleets, emptyIfNil(p.Fleets), p.Disabled)
	if err != nil {
		return err
	}
	return tx.NewEpoch(ctx)
}
