package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/insight"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// FirstReports returns a fleet's latest first reports, the latest first. The view
// audit.skill_outcomes selects the same ones.
func (r Reader) FirstReports(ctx context.Context, fleet string, limit int) ([]model.FirstReport, error) {
	// The planner cannot estimate a test of JSON, and would join the two sets in quadratic time. Hence the map.
	return pg.Collect(ctx, r.db, pgx.RowToStructByPos[model.FirstReport], `
		WITH report AS MATERIALIZED (
			SELECT verdict.*, s.*
			FROM (
				SELECT seq, occurred_at, session_id, body ->> 'outcome' = 'accepted' AS accepted FROM charter.ledger
				WHERE kind = 'verdict' AND fleet = $1 AND `+isFirstReport+` ORDER BY seq DESC LIMIT $2
			) AS verdict, LATERAL (SELECT task_type, started_seq FROM charter.sessions WHERE id = verdict.session_id AND fleet = $1 LIMIT 1) AS s
		), held AS MATERIALIZED (
			SELECT jsonb_object_agg(session_id, skills) AS by_session FROM (
				SELECT session_id, jsonb_agg(body::jsonb - '{digest,checks}'::text[] || jsonb_build_object('seq', seq)) AS skills FROM charter.ledger
				WHERE kind = 'skill_activated' AND fleet = $1 AND seq > (SELECT min(started_seq) FROM report) GROUP BY session_id
			) AS activations
		)
		SELECT seq, occurred_at, task_type, accepted, (
			SELECT jsonb_agg(skill) FROM jsonb_array_elements((SELECT by_session FROM held) -> session_id::text) AS skill WHERE (skill -> 'seq')::bigint < seq
		)
		FROM report ORDER BY seq DESC`, fleet, limit)
}

// CompareAcceptance pools the strata with the same SQL function as the view audit.skill_outcomes.
func (r Reader) CompareAcceptance(ctx context.Context, strata []insight.Stratum) (insight.Acceptance, error) {
	var withCounts, withTotals, withoutCounts, withoutTotals []int
	for _, s := range strata {
		withCounts, withTotals = append(withCounts, s.With.Count), append(withTotals, s.With.Total)
		withoutCounts, withoutTotals = append(withoutCounts, s.Without.Count), append(withoutTotals, s.Without.Total)
	}
	acceptance, _, err := pg.Find(ctx, r.db, func(row pgx.CollectableRow) (a insight.Acceptance, err error) {
		err = row.Scan(&a.With.Count, &a.With.Total, &a.Without.Count, &a.Without.Total, &a.WithoutRate, &a.Difference, &a.Low, &a.High, &a.Trend)
		return a, err
	}, `
		SELECT with_count, with_total, without_count, without_total, coalesce(without_rate, 0),
		       coalesce(difference_points, 0), coalesce(low_points, 0), coalesce(high_points, 0), trend
		FROM charter.compare_acceptance($1, $2, $3, $4)`, withCounts, withTotals, withoutCounts, withoutTotals)
	return acceptance, err
}

// UsedSkillKey names a skill version within the fleet that used it.
type UsedSkillKey struct {
	UsedIn string
	model.SkillUse
}

// UsedSkill is a skill version with the number of a fleet's sessions that activated it.
type UsedSkill struct {
	UsedSkillKey
	Uses int
}

// UsedSkills lists the versions that have been activated, of one skill unless name is empty.
func (r Reader) UsedSkills(ctx context.Context, scope model.FleetScope, name string, after UsedSkillKey, limit int) ([]UsedSkill, error) {
	return pg.Collect(ctx, r.db, pgx.RowToStructByPos[UsedSkill], `
		SELECT fleet, skill_fleet, name, version, (
			SELECT body ->> 'source' FROM charter.ledger
			WHERE fleet = used.fleet AND session_id = used.session_id::uuid AND kind = 'skill_activated'
			  AND (body ->> 'skill_fleet', body ->> 'name', body ->> 'version') = (used.skill_fleet, used.name, used.version) LIMIT 1
		), uses
		FROM (
			SELECT fleet, skill_fleet, name, version, min(session_id::text) AS session_id, count(DISTINCT session_id) AS uses
			FROM charter.activations
			WHERE ($1 OR fleet = ANY ($2)) AND $3 IN ('', name) AND (fleet, name, version, skill_fleet) > ($4, $5, $6, $7)
			GROUP BY fleet, name, version, skill_fleet ORDER BY fleet, name, version, skill_fleet LIMIT $8
		) AS used
		ORDER BY fleet, name, version, skill_fleet`,
		scope.AllFleets, scope.Fleets, name, after.UsedIn, after.Name, after.Version, after.Fleet, limit)
}

// OutcomeBacklogs returns the fleets that use skills and have had a verdict since their outcomes
// were last checked, each with its latest verdict as HeadSeq.
func (r Reader) OutcomeBacklogs(ctx context.Context) ([]Backlog, error) {
	return pg.Collect(ctx, r.db, pgx.RowToStructByPos[Backlog], `
		SELECT fleet, coalesce(outcomes_seq, 0), verdict.seq
		FROM charter.heads AS head LEFT JOIN charter.insight_cursors USING (fleet), LATERAL (
			SELECT seq FROM charter.ledger WHERE kind = 'verdict' AND fleet = head.fleet ORDER BY seq DESC LIMIT 1
		) AS verdict
		WHERE verdict.seq > coalesce(outcomes_seq, 0) AND EXISTS (SELECT FROM charter.activations WHERE fleet = head.fleet)
		ORDER BY random()`) // So that replicas share the work.
}

// SaveOutcomesChecked notes that a backlog of verdicts has been checked.
func (s *Store) SaveOutcomesChecked(ctx context.Context, b Backlog) error {
	_, err := s.db.Exec(ctx, `
		INSERT INTO charter.insight_cursors AS cursor (fleet, outcomes_seq) VALUES ($1, $2)
		ON CONFLICT (fleet) DO UPDATE SET outcomes_seq = greatest(cursor.outcomes_seq, $2)`, b.Fleet, b.HeadSeq)
	return err
}

// LastApprovedAt returns when an approver last approved or confirmed a version that is approved and not
// flagged. It reports false for any other.
func (r Reader) LastApprovedAt(ctx context.Context, skill model.SkillUse) (time.Time, bool, error) {
	return pg.Find(ctx, r.db, pgx.RowTo[time.Time], `
		SELECT coalesce((
			SELECT max(occurred_at) FROM charter.ledger
			WHERE kind = 'skill_changed' AND fleet = $1 AND body ->> 'name' = $2 AND body ->> 'version' = $3
			  AND body ->> 'action' IN ('approved', 'confirmed', 'rolled_back')
		), 'epoch')
		FROM charter.skills WHERE fleet = $1 AND name = $2 AND version = $3 AND state = 'approved' AND flag = ''`,
		skill.Fleet, skill.Name, skill.Version)
}
