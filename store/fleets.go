package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

const (
	accessEpoch  = `(SELECT charter.running_epoch(epoch) FROM charter.heads WHERE fleet = '@org')`
	fleetColumns = `fleets.name, fleets.halt_reason, fleets.created_at, charter.running_epoch(heads.epoch), ` + accessEpoch + `, fleets.revision,
		coalesce(live.digest, ''), coalesce(live.org_digest, ''), coalesce(live.org_revision, 0),
		coalesce(live.published_by, ''), coalesce(live.published_at, 'epoch'), coalesce(live.reason, '')`
	fleetTables = `charter.fleets JOIN charter.heads ON heads.fleet = fleets.name
		LEFT JOIN charter.revisions AS live ON live.fleet = fleets.name AND live.number = fleets.revision`
	fleetSQL = `SELECT ` + fleetColumns + ` FROM ` + fleetTables + ` WHERE fleets.name = $1`
)

func fleetFields(f *model.Fleet) []any {
	r := &f.Revision
	return []any{
		&f.Name, &f.HaltReason, &f.CreatedAt, &f.Epoch, &f.AccessEpoch,
		&r.Number, &r.Digest, &r.OrgDigest, &r.OrgRevision, &r.PublishedBy, &r.PublishedAt, &r.Reason,
	}
}

func scanFleet(row pgx.CollectableRow) (fleet model.Fleet, err error) {
	err = row.Scan(fleetFields(&fleet)...)
	fleet.Revision.Fleet = fleet.Name
	return fleet, err
}

func noFleet(name string) error {
	return model.Refuse(model.KindNotFound, "FLEET_NOT_FOUND", "there is no fleet %q", name)
}

// Fleet returns a fleet, or the organisation.
func (r Reader) Fleet(ctx context.Context, name string) (model.Fleet, error) {
	return pg.Get(ctx, r.db, scanFleet, noFleet(name), fleetSQL, name)
}

// Fleets lists the fleets within scope whose names follow after, without the organisation. A
// limit of 0 lists them all.
func (r Reader) Fleets(ctx context.Context, scope model.FleetScope, after string, limit int) ([]model.Fleet, error) {
	return pg.Collect(ctx, r.db, scanFleet, `
		SELECT `+fleetColumns+` FROM `+fleetTables+`
		WHERE ($1 OR fleets.name = ANY ($2)) AND fleets.name > $3 AND fleets.name <> $4
		ORDER BY fleets.name LIMIT nullif($5, 0)`, scope.AllFleets, scope.Fleets, after, model.Org, limit)
}

// CreateFleet makes a fleet with an empty ledger. It needs the organisation's lock.
func (tx *Tx) CreateFleet(ctx context.Context, actor, name string) error {
	tag, err := tx.db.Exec(ctx, `INSERT INTO charter.heads (fleet) VALUES ($1) ON CONFLICT DO NOTHING`, name)
	if err != nil {
		return err
	}
	if tag.RowsAffected() == 0 {
		return model.Refuse(model.KindExists, "FLEET_EXISTS", "fleet %q exists already", name)
	}
	// A token of all fleets may have had only one to mean until now.
	if err := tx.NewEpoch(ctx); err != nil {
		return err
	}
	return tx.record(ctx, Entry{Fleet: name, Kind: model.EntryFleetCreated, Actor: actor},
		`INSERT INTO charter.fleets (name) VALUES ($1)`, name)
}

// HaltFleet halts the locked fleet; the reason may not be empty.
func (tx *Tx) HaltFleet(ctx context.Context, actor, reason string) error {
	return tx.setFleetHalt(ctx, Entry{Kind: model.EntryFleetHalted, Actor: actor, Body: model.Reasoned{Reason: reason}}, reason)
}

// ResumeFleet lifts the locked fleet's halt.
func (tx *Tx) ResumeFleet(ctx context.Context, actor, reason string) error {
	return tx.setFleetHalt(ctx, Entry{Kind: model.EntryFleetResumed, Actor: actor, Body: model.Reasoned{Reason: reason}}, "")
}

func (tx *Tx) setFleetHalt(ctx context.Context, entry Entry, haltReason string) error {
	entry.Fleet = tx.fleet
	_, err := tx.setHalt(ctx, entry, `UPDATE charter.fleets SET halt_reason = $2 WHERE name = $1 AND halt_reason <> $2`, tx.fleet, haltReason)
	return err
}
