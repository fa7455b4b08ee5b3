package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/store/internal/pg"
)

// RuleRouting counts the sessions that routing showed a rule to, and those that broke or fetched it before that.
type RuleRouting struct {
	RuleID                  string
	Routed, Broken, Fetched int
	// SessionID and Task are those of the latest miss.
	SessionID, Task string
}

// RoutingSpan is the part of a ledger that was read.
type RoutingSpan struct {
	Since time.Time
	// Sessions counts those that were shown anything.
	Sessions int
}

const (
	latestEntries = `
		FROM charter.ledger WHERE fleet = $1 AND seq > (SELECT seq - $2 FROM charter.heads WHERE fleet = $1)`

	// routedIDs are the rules that a delivery shows, whole or as a line.
	routedIDs = `(SELECT json_array_elements_text(body -> 'rules') UNION ALL SELECT json_array_elements_text(body -> 'summarized'))`
)

// ruleRoutingSQL defines a miss as audit.routing_misses does. A session may have begun before the entries that are counted.
var ruleRoutingSQL = `
	WITH firsts AS MATERIALIZED (
		SELECT rule_id, session_id AS session, min(seq) AS first_seq,
		       CASE WHEN kind = 'decision' THEN 'broken' WHEN body ->> 'cause' = 'fetch' THEN 'fetched' ELSE 'routed' END AS how
		FROM (SELECT * ` + latestEntries + ` AND (kind = 'delivery' OR kind = 'decision' AND strpos(body::text, '"rules"') > 0)) AS entry,
		     LATERAL ` + routedIDs + ` AS named (rule_id)
		GROUP BY 1, 2, 4
	), counted AS (
		SELECT * FROM firsts WHERE how = 'routed' OR (
			SELECT seq FROM charter.ledger WHERE ` + entriesOf(`session`, firstSeq, `first_seq`) + `
			   AND kind = 'delivery' AND body ->> 'cause' IS DISTINCT FROM 'fetch' AND rule_id IN ` + routedIDs + ` LIMIT 1) IS NULL
	), rules AS (
		SELECT rule_id, count(*) FILTER (WHERE how = 'routed') AS routed, count(*) FILTER (WHERE how = 'broken') AS broken,
		       count(*) FILTER (WHERE how = 'fetched') AS fetched, max(first_seq) FILTER (WHERE how <> 'routed') AS miss_seq,
		       (array_agg(session ORDER BY first_seq DESC) FILTER (WHERE how <> 'routed'))[1] AS session
		FROM counted GROUP BY rule_id
	)
	SELECT rule_id, routed, broken, fetched, coalesce(session::text, ''), coalesce(
		(SELECT body ->> 'task' FROM charter.ledger WHERE ` + entriesOf(`session`, firstSeq, `miss_seq`) + `
		    AND kind = 'delivery' AND body ->> 'task' <> ''` + newestFirst + ` LIMIT 1),
		(SELECT task FROM charter.sessions WHERE id = session AND fleet = $1), '')
	FROM rules`

// RuleRouting reads a number of a fleet's latest entries, and returns the counts by rule id.
func (r Reader) RuleRouting(ctx context.Context, fleet string, entries int) (RoutingSpan, map[string]RuleRouting, error) {
	span, _, err := pg.Find(ctx, r.db, pgx.RowToStructByPos[RoutingSpan],
		`SELECT coalesce(min(occurred_at), now()), count(DISTINCT session_id) FILTER (WHERE kind = 'delivery')`+latestEntries, fleet, entries)
	if err != nil {
		return span, nil, err
	}
	rows, err := pg.Collect(ctx, r.db, pgx.RowToStructByPos[RuleRouting], ruleRoutingSQL, fleet, entries)
	counted := make(map[string]RuleRouting, len(rows))
	for _, row := range rows {
		counted[row.RuleID] = row
	}
	return span, counted, err
}
