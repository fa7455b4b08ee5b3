package store

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// Backlog is how far the drift monitor has read a ledger that has grown since.
type Backlog struct {
	Fleet            string
	ReadSeq, HeadSeq int64
}

// DriftBacklogs returns the fleets within scope that have unread entries, the shortest backlog first.
func (r Reader) DriftBacklogs(ctx context.Context, scope model.FleetScope) ([]Backlog, error) {
	return pg.Collect(ctx, r.db, pgx.RowToStructByPos[Backlog], `
		SELECT fleet, coalesce(drift_seq, 0) AS read_seq, head.seq
		FROM charter.heads AS head LEFT JOIN charter.insight_cursors USING (fleet)
		WHERE ($1 OR fleet = ANY ($2)) AND fleet <> $3 AND head.seq > coalesce(drift_seq, 0)
		ORDER BY head.seq - coalesce(drift_seq, 0)`, scope.AllFleets, scope.Fleets, model.Org)
}

// Observations reads up to limit entries of a backlog, and returns the seq of the last. The view
// audit.drift defines observations in the same way.
func (r Reader) Observations(ctx context.Context, b Backlog, limit int) (_ []model.Observation, readSeq int64, _ error) {
	err := r.db.QueryRow(ctx, `
		SELECT coalesce((SELECT seq FROM charter.ledger WHERE fleet = $1 AND seq > $2 AND seq <= $3 ORDER BY seq OFFSET $4 - 1 LIMIT 1), $3)`,
		b.Fleet, b.ReadSeq, b.HeadSeq, limit).Scan(&readSeq)
	if err != nil {
		return nil, 0, err
	}
	observations, err := pg.Collect(ctx, r.db, pgx.RowToStructByPos[model.Observation], `
		WITH entry AS MATERIALIZED (
			SELECT seq, occurred_at, session_id, kind = 'verdict' AS report, body,
			       CASE kind WHEN 'verdict' THEN body ->> 'outcome' <> 'accepted' ELSE body ->> 'effect' NOT IN ('allow', 'warn', 'ask') END AS failed
			FROM charter.ledger WHERE fleet = $1 AND seq > $2 AND seq <= $3 AND kind IN ('decision', 'verdict')
		), session AS MATERIALIZED (
			SELECT id, agent, started_seq, (
				SELECT seq FROM charter.ledger WHERE fleet = $1 AND session_id = s.id AND kind = 'decision' ORDER BY seq OFFSET $4 - 1 LIMIT 1
			) AS last_early_seq
			FROM (SELECT DISTINCT session_id FROM entry) AS seen,
			     LATERAL (SELECT id, agent, started_seq FROM charter.sessions WHERE id = seen.session_id AND fleet = $1 LIMIT 1) AS s
		), placed AS (
			-- A window rather than a join, which the planner might run in quadratic time.
			SELECT seq, occurred_at, session_id, report, body, failed, max(agent) OVER own AS agent,
			       seq > max(last_early_seq) OVER own AS late, seq > min(compacted_seq) OVER own AS compacted
			FROM (
				SELECT *, NULL AS agent, NULL::bigint AS last_early_seq, NULL::bigint AS compacted_seq FROM entry
				UNION ALL SELECT NULL, NULL, id, NULL, NULL, NULL, agent, last_early_seq, NULL FROM session
				UNION ALL SELECT NULL, NULL, session_id, NULL, NULL, NULL, NULL, NULL, seq FROM charter.ledger
				WHERE kind = 'compaction' AND fleet = $1 AND seq > (SELECT min(started_seq) FROM session) AND seq <= $3
			) AS facts WINDOW own AS (PARTITION BY session_id)
		)
		SELECT seq, occurred_at, agent, report, failed,
		       failed AND NOT report AND coalesce((
		           SELECT body ->> 'effect' NOT IN ('allow', 'warn', 'ask') FROM charter.ledger
		           WHERE fleet = $1 AND session_id = entry.session_id AND kind = 'decision' AND seq < entry.seq ORDER BY seq DESC LIMIT 1
		       ), false),
		       CASE WHEN report THEN ARRAY(SELECT json_array_elements(body -> 'findings') ->> 'failure_mode') END,
		       coalesce(late, false), coalesce(compacted, false)
		FROM placed AS entry
		WHERE seq IS NOT NULL AND agent IS NOT NULL
		  AND CASE WHEN report THEN `+isFirstReport+` WHEN failed THEN NOT coalesce((body -> 'rules')::jsonb ? 'charter/halted', false) ELSE true END
		ORDER BY entry.seq`, b.Fleet, b.ReadSeq, readSeq, model.LateAfterActions)
	return observations, readSeq, err
}

// isFirstReport holds for the verdict on the first report of a piece of work. Without
// the coalesce, the planner takes it to be seldom true, and reads every verdict to find the latest.
const isFirstReport = `coalesce(body ->> 'attempt' = '1' AND body ->> 'nothing_owed' IS NULL, false)`

// AgentKey names an agent within a fleet.
type AgentKey struct{ Fleet, Agent string }

// DriftMonitor is what the monitor of one agent remembers.
type DriftMonitor struct {
	AgentKey
	State json.RawMessage
}

// DriftMonitors lists monitors by fleet and agent: those of the given agents, unless that is nil.
func (r Reader) DriftMonitors(ctx context.Context, scope model.FleetScope, agents []string, after AgentKey, limit int) ([]DriftMonitor, error) {
	return pg.Collect(ctx, r.db, pgx.RowToStructByPos[DriftMonitor], `
		SELECT fleet, agent, state FROM charter.drift_monitors
		WHERE ($1 OR fleet = ANY ($2)) AND ($3::text[] IS NULL OR agent = ANY ($3)) AND (fleet, agent) > ($4, $5)
		ORDER BY fleet, agent LIMIT $6`, scope.AllFleets, scope.Fleets, agents, after.Fleet, after.Agent, limit)
}

// SaveDrift stores the monitors that have read a backlog up to readSeq, unless another replica got there first.
// Either way it returns how far the stored monitors have read.
func (s *Store) SaveDrift(ctx context.Context, b Backlog, readSeq int64, monitors []DriftMonitor) (savedSeq int64, _ error) {
	agents, states := make([]string, len(monitors)), make([][]byte, len(monitors))
	for i, m := range monitors {
		agents[i], states[i] = m.Agent, m.State
	}
	_, err := s.db.Exec(ctx, `
		WITH moved AS (
			INSERT INTO charter.insight_cursors AS cursor (fleet, drift_seq) VALUES ($1, $3)
			ON CONFLICT (fleet) DO UPDATE SET drift_seq = $3 WHERE cursor.drift_seq = $2
			RETURNING fleet
		)
		INSERT INTO charter.drift_monitors (fleet, agent, state)
		SELECT fleet, agent, state FROM moved, unnest($4::text[], $5::json[]) AS monitor (agent, state)
		ON CONFLICT (fleet, agent) DO UPDATE SET state = excluded.state`, b.Fleet, b.ReadSeq, readSeq, agents, states)
	if err != nil {
		return 0, err
	}
	err = s.db.QueryRow(ctx, `SELECT drift_seq FROM charter.insight_cursors WHERE fleet = $1`, b.Fleet).Scan(&savedSeq)
	return savedSeq, err
}
