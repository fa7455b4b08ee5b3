package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/store/internal/pg"
)

// Tally counts things of one kind that belong to one fleet or webhook.
type Tally struct {
	Owner, Kind string
	Count       int64
	// OldestAge is in seconds.
	OldestAge float64
}

// OpenItems counts what awaits a person, by fleet and kind. It leaves out what there is none of.
func (r Reader) OpenItems(ctx context.Context) ([]Tally, error) {
	return pg.Collect(ctx, r.db, pgx.RowToStructByPos[Tally], `
		SELECT fleet, kind, count(*), greatest(extract(epoch FROM now() - min(since)), 0)::float8 FROM (
			SELECT open.* FROM charter.fleets AS part, unnest(ARRAY['ask', 'halt', 'violation', 'unverified', 'drift']) AS wanted (name), LATERAL (
				SELECT fleet, CASE WHEN kind = 'ask' AND body ->> 'confirm' = 'true' THEN 'confirm' ELSE kind END, raised_at FROM charter.escalations
				WHERE fleet = part.name AND kind = wanted.name AND (state = 'open') = true AND raised_at > '-infinity' OFFSET 0
			) AS open
			UNION ALL
			SELECT fleet, 'skill_' || CASE state WHEN 'approved' THEN 'flagged' ELSE state END, (
				SELECT max(occurred_at) FROM charter.ledger
				WHERE kind = 'skill_changed' AND fleet = s.fleet AND body ->> 'name' = s.name COLLATE "default" AND body ->> 'version' = s.version COLLATE "default"
				  AND body ->> 'action' IN ('proposed', 'unblocked', 'suspended', 'flagged'))
			FROM charter.skills AS s WHERE state IN ('pending', 'suspended') OR state = 'approved' AND flag <> ''
		) AS item (fleet, kind, since) GROUP BY fleet, kind`)
}

// WebhookBacklogs counts the pending and the failed messages of every webhook. The kind of a tally is that state.
func (r Reader) WebhookBacklogs(ctx context.Context) ([]Tally, error) {
	return pg.Collect(ctx, r.db, pgx.RowToStructByPos[Tally], `
		SELECT name, wanted, count(seq), greatest(extract(epoch FROM now() - min(occurred_at)), 0)::float8
		FROM charter.webhooks CROSS JOIN unnest(ARRAY['pending', 'failed']) AS wanted
		LEFT JOIN (SELECT * FROM charter.webhook_deliveries WHERE state IN ('pending', 'failed')) AS undelivered ON webhook = id AND state = wanted
		GROUP BY name, wanted`)
}
