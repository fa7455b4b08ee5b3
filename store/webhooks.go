package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// Destination is a webhook with its credentials, which must reach no log, error or answer. The store takes them as they are
// given, sealed or not, and the ledger's fingerprint is of that text.
type Destination struct {
	model.Webhook
	URL string
	// FormerSecret is the one that Secret replaced at RotatedAt.
	Secret, FormerSecret string
}

// entry records a change. The secret salts the fingerprint, so that it cannot confirm a guess at the URL.
func (d Destination) entry(kind model.EntryKind, actor, reason string) Entry {
	return Entry{Fleet: model.Org, Kind: kind, Actor: actor, Body: model.WebhookChanged{
		WebhookSettings: d.WebhookSettings, Reason: reason, Fingerprint: model.Digest([]byte(d.Secret + "\n" + d.FormerSecret + "\n" + d.URL)),
	}}
}

const (
	webhookColumns     = `id, name, format, kinds, all_fleets, fleets, private_network, created_by, created_at, rotated_at`
	destinationColumns = webhookColumns + `, url, secret, former_secret`
	// webhookInScope holds for a webhook whose fleets are all within the scope in $1 and $2.
	webhookInScope = `($1 OR NOT all_fleets AND fleets <@ $2)`
	// orgEntryTime is the time of the organisation's last entry.
	orgEntryTime = `(SELECT occurred_at FROM charter.heads WHERE fleet = '@org')`
)

func webhookFields(w *model.Webhook, more ...any) []any {
	return append([]any{&w.ID, &w.Name, &w.Format, &w.Kinds, &w.AllFleets, &w.Fleets, &w.PrivateNetwork, &w.CreatedBy, &w.CreatedAt, &w.RotatedAt}, more...)
}

func scanDestination(row pgx.CollectableRow) (d Destination, err error) {
	err = row.Scan(webhookFields(&d.Webhook, &d.URL, &d.Secret, &d.FormerSecret)...)
	return d, err
}

// Destination returns a webhook whose fleets are all within scope.
func (r Reader) Destination(ctx context.Context, scope model.FleetScope, name string) (Destination, error) {
	missing := model.Refuse(model.KindNotFound, "WEBHOOK_NOT_FOUND", "there is no webhook %q within your fleets", name)
	return pg.Get(ctx, r.db, scanDestination, missing,
		`SELECT `+destinationColumns+` FROM charter.webhooks WHERE `+webhookInScope+` AND name = $3`, scope.AllFleets, scope.Fleets, name)
}

// Destinations returns every webhook, by name.
func (r Reader) Destinations(ctx context.Context) ([]Destination, error) {
	return pg.Collect(ctx, r.db, scanDestination, `SELECT `+destinationColumns+` FROM charter.webhooks ORDER BY name`)
}

// WebhookStatus is a webhook with the state of its deliveries.
type WebhookStatus struct {
	model.Webhook
	Pending, Failed                           int64
	LastError                                 string
	LastDeliveredAt, LastErrorAt, PausedUntil *time.Time
}

// Webhooks lists, by name, the webhooks whose fleets are all within scope.
func (r Reader) Webhooks(ctx context.Context, scope model.FleetScope, after string, limit int) ([]WebhookStatus, error) {
	return pg.Collect(ctx, r.db, func(row pgx.CollectableRow) (s WebhookStatus, err error) {
		err = row.Scan(webhookFields(&s.Webhook, &s.Pending, &s.Failed, &s.LastDeliveredAt, &s.LastError, &s.LastErrorAt, &s.PausedUntil)...)
		return s, err
	}, `
		SELECT `+webhookColumns+`, counted.*, coalesce(last.error, ''), last.error_at, CASE WHEN paused_until > now() THEN paused_until END
		FROM charter.webhooks CROSS JOIN LATERAL (
			SELECT count(*) FILTER (WHERE state = 'pending'), count(*) FILTER (WHERE state = 'failed'), max(attempted_at) FILTER (WHERE state = 'delivered')
			FROM charter.webhook_deliveries WHERE webhook = id
		) AS counted LEFT JOIN LATERAL (
			SELECT error, error_at FROM charter.webhook_deliveries WHERE webhook = id AND error_at IS NOT NULL ORDER BY error_at DESC LIMIT 1
		) AS last ON true
		WHERE `+webhookInScope+` AND name > $3 ORDER BY name LIMIT $4`, scope.AllFleets, scope.Fleets, after, limit)
}

// RivalWebhooks returns the most webhooks that name any one of the scope's fleets. Those of all fleets count among themselves.
func (r Reader) RivalWebhooks(ctx context.Context, scope model.FleetScope) (most int, err error) {
	err = r.db.QueryRow(ctx, `
		SELECT coalesce(max(count), 0) FROM (
			SELECT count(*) FROM charter.webhooks LEFT JOIN unnest(fleets) AS fleet ON true WHERE $1 AND all_fleets OR fleet = ANY ($2) GROUP BY fleet
		) AS by_fleet`, scope.AllFleets, scope.Fleets).Scan(&most)
	return most, err
}

// CreateWebhook makes a webhook that starts at the present end of its ledgers. It needs the organisation's lock, which holds them still.
func (tx *Tx) CreateWebhook(ctx context.Context, actor string, d Destination) (model.Webhook, error) {
	receipt, err := tx.Append(ctx, d.entry(model.EntryWebhookCreated, actor, ""))
	if err != nil {
		return model.Webhook{}, err
	}
	taken := model.Refuse(model.KindExists, "WEBHOOK_EXISTS", "the name %q is taken by another webhook", d.Name)
	made, err := pg.Get(ctx, tx.db, scanDestination, taken, `
		WITH made AS (
			INSERT INTO charter.webhooks (id, name, format, kinds, all_fleets, fleets, private_network, url, secret, created_by, created_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, `+orgEntryTime+`) ON CONFLICT DO NOTHING RETURNING *
		), started AS (
			INSERT INTO charter.webhook_cursors (webhook, fleet, seq) SELECT id, fleet, seq FROM made, charter.heads WHERE all_fleets OR fleet = ANY (fleets)
		)
		SELECT `+destinationColumns+` FROM made`,
		receipt.Seq, d.Name, d.Format, d.Kinds, d.AllFleets, emptyIfNil(d.Fleets), d.PrivateNetwork, d.URL, d.Secret, actor)
	return made.Webhook, err
}

// RotateWebhookSecret stores a destination whose secret was replaced. It needs the organisation's lock.
func (tx *Tx) RotateWebhookSecret(ctx context.Context, actor string, d Destination, reason string) error {
	if _, err := tx.Append(ctx, d.entry(model.EntryWebhookSecretRotated, actor, reason)); err != nil {
		return err
	}
	_, err := tx.db.Exec(ctx, `UPDATE charter.webhooks SET secret = $2, former_secret = $3, url = $4, rotated_at = `+orgEntryTime+` WHERE id = $1`,
		d.ID, d.Secret, d.FormerSecret, d.URL)
	return err
}

// DeleteWebhook deletes a webhook with its messages, and counts those that it never got. It needs the organisation's lock.
func (tx *Tx) DeleteWebhook(ctx context.Context, actor string, d Destination, reason string) (undelivered int64, _ error) {
	err := tx.db.QueryRow(ctx, `SELECT count(*) FROM charter.webhook_deliveries WHERE webhook = $1 AND state <> 'delivered'`, d.ID).Scan(&undelivered)
	if err != nil {
		return 0, err
	}
	return undelivered, tx.record(ctx, d.entry(model.EntryWebhookDeleted, actor, reason), `DELETE FROM charter.webhooks WHERE id = $1`, d.ID)
}
