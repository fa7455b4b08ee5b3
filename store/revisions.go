package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

const revisionColumns = `fleet, number, digest, org_digest, org_revision, published_by, published_at, reason`

func scanRevision(row pgx.CollectableRow) (r model.Revision, err error) {
	err = row.Scan(&r.Fleet, &r.Number, &r.Digest, &r.OrgDigest, &r.OrgRevision, &r.PublishedBy, &r.PublishedAt, &r.Reason)
	return r, err
}

// Revision returns one revision of a fleet.
func (r Reader) Revision(ctx context.Context, fleet string, number int64) (model.Revision, error) {
	missing := model.Refuse(model.KindNotFound, "REVISION_NOT_FOUND", "fleet %q has no revision %d", fleet, number)
	return pg.Get(ctx, r.db, scanRevision, missing,
		`SELECT `+revisionColumns+` FROM charter.revisions WHERE fleet = $1 AND number = $2`, fleet, number)
}

// RevisionKey is a position in the list of revisions; the zero key is its start.
type RevisionKey struct {
	PublishedAt time.Time
	Fleet       string
	Number      int64
}

// Revisions lists the revisions of the fleets within scope, newest first.
func (r Reader) Revisions(ctx context.Context, scope model.FleetScope, after RevisionKey, limit int) ([]model.Revision, error) {
	return pg.Collect(ctx, r.db, scanRevision, `
		SELECT `+revisionColumns+` FROM charter.revisions
		WHERE ($1 OR fleet = ANY ($2)) AND ($4 = '' OR (published_at, fleet, number) < ($3, $4, $5))
		ORDER BY published_at DESC, fleet DESC, number DESC LIMIT $6`,
		scope.AllFleets, scope.Fleets, after.PublishedAt, after.Fleet, after.Number, limit)
}

// Publish makes a revision, whose files are saved already, the live one of a locked fleet.
func (tx *Tx) Publish(ctx context.Context, actor, fleet string, p model.Published) error {
	return tx.record(ctx, Entry{Fleet: fleet, Kind: model.EntryPublished, Actor: actor, Body: p}, `
		WITH added AS (
			INSERT INTO charter.revisions (`+revisionColumns+`) VALUES ($1, $2, $3, $4, $5, $6, statement_timestamp(), $7)
		), renewed AS (
			UPDATE charter.heads SET epoch = charter.new_epoch() WHERE fleet = $1
		)
		UPDATE charter.fleets SET revision = $2 WHERE name = $1`,
		fleet, p.Revision, p.Digest, p.OrgDigest, p.OrgRevision, actor, p.Reason)
}
