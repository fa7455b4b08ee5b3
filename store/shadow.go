package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

const (
	// maxShadowHits is how many of a rule's latest hits a report counts.
	maxShadowHits      = 10_000
	maxShadowedActions = 20
)

// shadowReportSQL reads the decisions in ledger_shadowed since the rule $2 last changed. The organisation's report spans its fleets.
const shadowReportSQL = `
	WITH hits AS MATERIALIZED (
		SELECT own.* FROM charter.fleets, LATERAL (
			SELECT fleet, seq, hash, session_id, occurred_at, hit ->> 'effect' AS effect, hit ->> 'failed' IS NOT NULL AS failed,
			       (body -> 'action')::jsonb - 'facts' - 'cwd' AS action
			FROM charter.ledger, json_array_elements(body -> 'shadowed') AS hit
			WHERE fleet = fleets.name AND seq > coalesce((SELECT seq ` + lastRuleChange + ` AND fleet = fleets.name ORDER BY seq DESC LIMIT 1), 0)
			  AND kind = 'decision' AND strpos(body::text, '"shadowed"') > 0 AND hit ->> 'rule_id' = $2
			ORDER BY seq DESC LIMIT $3
		) AS own WHERE $1 IN (fleets.name, '@org') ORDER BY occurred_at DESC LIMIT $3
	), totals AS (
		SELECT count(*) AS hits, count(*) FILTER (WHERE failed) AS failed, count(DISTINCT session_id) AS sessions, min(occurred_at) AS oldest FROM hits
	), alike AS (
		SELECT DISTINCT ON (action, effect, failed) *, count(*) OVER (PARTITION BY action, effect, failed) AS times
		FROM hits ORDER BY action, effect, failed, occurred_at DESC, seq DESC
	)
	SELECT totals.hits, totals.failed, sessions, count(*) OVER (), oldest, action, effect, alike.failed, times, fleet, seq, hash, session_id::text, occurred_at
	FROM totals, alike ORDER BY times DESC, occurred_at DESC, seq DESC LIMIT $4`

// lastRuleChange selects the publishes that changed the rule $2. That of a new fleet lists no changes, and brings every rule.
const lastRuleChange = `
	FROM charter.ledger WHERE kind = 'published' AND coalesce((body -> 'rule_changes')::jsonb @> jsonb_build_array(jsonb_build_object('id', $2::text)), true)`

// ShadowReport counts what a rule that is now in shadow would have done.
func (r Reader) ShadowReport(ctx context.Context, fleet, ruleID string) (report model.ShadowReport, err error) {
	var oldest time.Time
	report.Actions, err = pg.Collect(ctx, r.db, func(row pgx.CollectableRow) (a model.ShadowedAction, _ error) {
		var receipt Receipt
		err := row.Scan(&report.Count, &report.Failed, &report.Sessions, &report.Distinct, &oldest,
			&a.Action, &a.Effect, &a.Failed, &a.Count, &receipt.Fleet, &receipt.Seq, &receipt.Hash, &a.SessionID, &a.At)
		if err == nil {
			a.DecisionID = receipt.ID()
		}
		return a, err
	}, shadowReportSQL, fleet, ruleID, maxShadowHits, maxShadowedActions)
	if report.Since, report.Partial = oldest, report.Count == maxShadowHits; err != nil || report.Partial {
		return report, err
	}
	report.Since, _, err = pg.Find(ctx, r.db, pgx.RowTo[time.Time], `SELECT occurred_at `+lastRuleChange+` AND fleet = $1 ORDER BY seq DESC LIMIT 1`, fleet, ruleID)
	return report, err
}
