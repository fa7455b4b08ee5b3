package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// Each change here is one statement outside any transaction, and takes no lock of a ledger.

// WebhookCursor is how far one ledger has been read for one webhook.
type WebhookCursor struct {
	WebhookID int64
	Kinds     []model.WebhookKind
	Fleet     string
	Seq       int64
}

// UnreadByWebhooks returns the cursors that an entry of one of the kinds follows. No kind may be prunable.
// It reads one entry of each kind in each ledger, however many decisions have come since.
func (r Reader) UnreadByWebhooks(ctx context.Context, kinds []string) ([]WebhookCursor, error) {
	return pg.Collect(ctx, r.db, pgx.RowToStructByPos[WebhookCursor], `
		WITH latest AS MATERIALIZED (
			SELECT head.fleet, max(last.seq) AS seq FROM charter.heads AS head, unnest($1::text[]) AS wanted (name), LATERAL (
				SELECT seq FROM charter.ledger
				WHERE kind = wanted.name AND kind NOT IN ('decision', 'result', 'delivery') AND fleet = head.fleet ORDER BY seq DESC LIMIT 1
			) AS last
			WHERE EXISTS (SELECT FROM charter.webhooks WHERE all_fleets OR head.fleet = ANY (fleets)) GROUP BY head.fleet
		)
		SELECT w.id, w.kinds, latest.fleet, coalesce(reached.seq, 0)
		FROM charter.webhooks AS w JOIN latest ON w.all_fleets OR latest.fleet = ANY (w.fleets)
		LEFT JOIN charter.webhook_cursors AS reached ON reached.webhook = w.id AND reached.fleet = latest.fleet
		WHERE latest.seq > coalesce(reached.seq, 0)`, kinds)
}

// QueueWebhookDeliveries moves a cursor to seq, and queues what was found on the way. It does neither
// if another replica has moved the cursor, or if the webhook is gone.
func (s *Store) QueueWebhookDeliveries(ctx context.Context, from WebhookCursor, seq int64, found []model.WebhookDelivery) error {
	var seqs []int64
	var ids, kinds []string
	for _, d := range found {
		seqs, ids, kinds = append(seqs, d.Seq), append(ids, d.MessageID), append(kinds, string(d.Kind))
	}
	_, err := s.db.Exec(ctx, `
		WITH moved AS (
			INSERT INTO charter.webhook_cursors AS reached (webhook, fleet, seq)
			SELECT id, $2::text, $4::bigint FROM charter.webhooks WHERE id = $1 FOR KEY SHARE
			ON CONFLICT (webhook, fleet) DO UPDATE SET seq = excluded.seq WHERE reached.seq = $3 RETURNING webhook, fleet
		)
		INSERT INTO charter.webhook_deliveries (webhook, fleet, seq, message_id, kind, occurred_at)
		SELECT webhook, fleet, found.*, (SELECT occurred_at FROM charter.ledger WHERE fleet = moved.fleet AND seq = found.seq)
		FROM moved, unnest($5::bigint[], $6::text[], $7::text[]) AS found (seq, message_id, kind) ON CONFLICT DO NOTHING`,
		from.WebhookID, from.Fleet, from.Seq, seq, seqs, ids, kinds)
	return err
}

// DueWebhooks returns the webhooks that have a message due, and that are neither leased nor paused.
func (r Reader) DueWebhooks(ctx context.Context) ([]int64, error) {
	return pg.Collect(ctx, r.db, pgx.RowTo[int64], `
		SELECT id FROM charter.webhooks WHERE greatest(leased_until, paused_until) <= now()
		AND (SELECT min(due_at) FROM charter.webhook_deliveries WHERE webhook = id AND state = 'pending') <= now()`)
}

// WebhookLease is one replica's sole right to send to a webhook. Until is zero before it is first taken.
type WebhookLease struct {
	Destination
	Until time.Time
}

// LeaseWebhook takes or extends a lease, and returns it with the destination as it now stands. It reports false, with
// the lease that it was given, if another replica holds the webhook, or if the webhook is paused or gone.
func (s *Store) LeaseWebhook(ctx context.Context, held WebhookLease, length time.Duration) (_ WebhookLease, ok bool, _ error) {
	lease, ok, err := pg.Find(ctx, s.db, func(row pgx.CollectableRow) (l WebhookLease, err error) {
		err = row.Scan(webhookFields(&l.Webhook, &l.URL, &l.Secret, &l.FormerSecret, &l.Until)...)
		return l, err
	}, `
		UPDATE charter.webhooks SET leased_until = now() + $3::interval
		WHERE id = $1 AND (leased_until <= now() OR leased_until = $2) AND paused_until <= now()
		RETURNING `+destinationColumns+`, leased_until`, held.ID, held.Until, length)
	if !ok {
		return held, false, err
	}
	return lease, true, nil
}

// ReleaseWebhook ends a lease, unless another replica has taken over.
func (s *Store) ReleaseWebhook(ctx context.Context, held WebhookLease) error {
	_, err := s.db.Exec(ctx, `UPDATE charter.webhooks SET leased_until = 'epoch' WHERE id = $1 AND leased_until = $2`, held.ID, held.Until)
	return err
}

const selectWebhookDeliveries = `
	SELECT id, name, fleet, seq, message_id, kind, occurred_at, state, greatest(due_at, paused_until), attempts, attempted_at, error
	FROM charter.webhook_deliveries JOIN charter.webhooks ON id = webhook`

// NextWebhookDelivery returns the due message that has been tried least, so that those which a receiver refuses
// wait behind new ones. Among equals it is the oldest.
func (r Reader) NextWebhookDelivery(ctx context.Context, webhookID int64) (_ model.WebhookDelivery, found bool, _ error) {
	return pg.Find(ctx, r.db, pgx.RowToStructByPos[model.WebhookDelivery], selectWebhookDeliveries+`
		WHERE webhook = $1 AND state = 'pending' AND due_at <= now() ORDER BY attempts, occurred_at, fleet, seq LIMIT 1`, webhookID)
}

// WebhookAttempt is how an attempt went. Without an Error, the message was delivered and the rest does not count.
type WebhookAttempt struct {
	Error string
	// Wait is how long the message waits for its next attempt, and Pause how long all of the webhook's do.
	Wait, Pause time.Duration
	// GiveUpAfter is how long a message may go on failing, from when it was queued.
	GiveUpAfter time.Duration
}

// RecordWebhookAttempt returns the state that an attempt leaves a message in; empty if it was no longer pending.
func (s *Store) RecordWebhookAttempt(ctx context.Context, d model.WebhookDelivery, a WebhookAttempt) (model.WebhookDeliveryState, error) {
	if a.Pause > 0 {
		if _, err := s.db.Exec(ctx, `UPDATE charter.webhooks SET paused_until = now() + $2::interval WHERE id = $1`, d.WebhookID, a.Pause); err != nil {
			return "", err
		}
	}
	state, _, err := pg.Find(ctx, s.db, pgx.RowTo[model.WebhookDeliveryState], `
		UPDATE charter.webhook_deliveries
		SET state = CASE WHEN $4 = '' THEN 'delivered' WHEN queued_at <= now() - $6::interval THEN 'failed' ELSE 'pending' END,
		    attempts = attempts + 1, attempted_at = now(), due_at = now() + $5::interval,
		    error = coalesce(nullif($4, ''), error), error_at = CASE $4 WHEN '' THEN error_at ELSE now() END
		WHERE (webhook, fleet, seq) = ($1, $2, $3) AND state = 'pending' RETURNING state`,
		d.WebhookID, d.Fleet, d.Seq, a.Error, a.Wait, a.GiveUpAfter)
	return state, err
}

// RetryWebhookDeliveries makes all that a webhook has not got due now, as if newly queued, and counts them.
func (s *Store) RetryWebhookDeliveries(ctx context.Context, webhookID int64) (int64, error) {
	if _, err := s.db.Exec(ctx, `UPDATE charter.webhooks SET paused_until = 'epoch' WHERE id = $1`, webhookID); err != nil {
		return 0, err
	}
	tag, err := s.db.Exec(ctx, `
		UPDATE charter.webhook_deliveries SET state = 'pending', queued_at = now(), due_at = now() WHERE webhook = $1 AND state <> 'delivered'`, webhookID)
	return tag.RowsAffected(), err
}

// ForgetWebhookDeliveries deletes the messages that were delivered or given up longer ago than age.
func (s *Store) ForgetWebhookDeliveries(ctx context.Context, age time.Duration) error {
	_, err := s.db.Exec(ctx, `DELETE FROM charter.webhook_deliveries WHERE state IN ('delivered', 'failed') AND attempted_at < now() - $1::interval`, age)
	return err
}

// WebhookDeliveryFilter selects messages to the webhooks whose fleets are all within scope; an empty field does not restrict.
type WebhookDeliveryFilter struct {
	FleetScope model.FleetScope
	Webhook    string
	State      model.WebhookDeliveryState
}

// WebhookDeliveryKey is a position in the list of messages; the zero key is its start.
type WebhookDeliveryKey struct {
	OccurredAt     time.Time
	Fleet          string
	Seq, WebhookID int64
}

// WebhookDeliveries lists messages, newest first.
func (r Reader) WebhookDeliveries(ctx context.Context, f WebhookDeliveryFilter, after WebhookDeliveryKey, limit int) ([]model.WebhookDelivery, error) {
	return pg.Collect(ctx, r.db, pgx.RowToStructByPos[model.WebhookDelivery], selectWebhookDeliveries+`
		WHERE `+webhookInScope+` AND $3 IN ('', name) AND $4 IN ('', state) AND ($7::bigint = 0 OR (occurred_at, fleet, seq, webhook) < ($5, $6, $7, $8))
		ORDER BY occurred_at DESC, fleet DESC, seq DESC, webhook DESC LIMIT $9`,
		f.FleetScope.AllFleets, f.FleetScope.Fleets, f.Webhook, f.State, after.OccurredAt, after.Fleet, after.Seq, after.WebhookID, limit)
}
