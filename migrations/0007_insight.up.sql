-- What the monitors remember, and the views of drift and skill outcomes. The views repeat the
-- arithmetic of package insight, and a test holds the two together.

CREATE TABLE charter.insight_cursors (
    fleet        text COLLATE "C" PRIMARY KEY REFERENCES charter.fleets,
    drift_seq    bigint NOT NULL DEFAULT 0,
    outcomes_seq bigint NOT NULL DEFAULT 0
);
COMMENT ON TABLE charter.insight_cursors IS 'How far the monitors have read each ledger.';

CREATE TABLE charter.drift_monitors (
    fleet text COLLATE "C" NOT NULL REFERENCES charter.insight_cursors,
    agent text COLLATE "C" NOT NULL,
    state json NOT NULL,
    PRIMARY KEY (fleet, agent)
);
COMMENT ON TABLE charter.drift_monitors IS 'The latest observations of each agent, as of its fleet''s drift_seq.';

CREATE FUNCTION charter.log_likelihood(k float8, n float8) RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN CASE WHEN k IN (0, n) THEN 0 ELSE k * ln(k / n) + (n - k) * ln(1 - k / n) END;

CREATE FUNCTION charter.wilson_bound(rate float8, n float8, z float8) RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN (rate + z * z / (2 * n) + z * sqrt(greatest(rate * (1 - rate), 0) / n + z * z / (4 * n * n))) / (1 + z * z / n);

CREATE VIEW audit.drift AS
WITH entry AS (
    SELECT fleet, seq, kind, body, failed, halted, failed AND kind = 'decision' AND coalesce(lag(failed) OVER same_kind, false) AS repeat,
           max(agent) OVER session AS agent,
           count(*) FILTER (WHERE kind = 'decision') OVER session - (kind = 'decision')::int >= 50 AS late,
           bool_or(kind = 'compaction') OVER session AS compacted
    FROM (
        SELECT fleet, seq, session_id, kind, CASE kind WHEN 'verdict' THEN body END AS body,
               CASE kind WHEN 'session_started' THEN body ->> 'agent' END AS agent,
               CASE kind WHEN 'verdict' THEN body ->> 'outcome' <> 'accepted' ELSE body ->> 'effect' NOT IN ('allow', 'warn', 'ask') END AS failed,
               coalesce((body -> 'rules')::jsonb ? 'charter/halted', false) AS halted
        FROM audit.events WHERE kind IN ('session_started', 'decision', 'compaction', 'verdict')
    ) AS event
    WINDOW session AS (PARTITION BY fleet, session_id ORDER BY seq), same_kind AS (PARTITION BY fleet, session_id, kind ORDER BY seq)
), observation AS (
    SELECT *, row_number() OVER (stream ORDER BY seq DESC) AS age, least(count(*) OVER stream, kept) AS size
    FROM entry JOIN (VALUES ('decision', 3000, 500, 100), ('verdict', 400, 50, 20)) AS sizes (kind, kept, recent, minimum) USING (kind)
    WHERE CASE kind WHEN 'verdict' THEN body ->> 'attempt' = '1' AND body ->> 'nothing_owed' IS NULL ELSE NOT halted END
    WINDOW stream AS (PARTITION BY fleet, agent, kind)
), tally AS (
    SELECT fleet, agent, metric, failure_mode, split, minimum,
           count(*) FILTER (WHERE NOT observed AND hit)::float8 AS k0, count(*) FILTER (WHERE NOT observed)::float8 AS n0,
           count(*) FILTER (WHERE observed AND hit)::float8 AS k1, count(*) FILTER (WHERE observed)::float8 AS n1,
           count(*) FILTER (WHERE repeat) AS repeats
    FROM observation, LATERAL (
        SELECT 'denial', NULL, failed WHERE kind = 'decision'
        UNION ALL SELECT 'first_try_acceptance', NULL, NOT failed WHERE kind = 'verdict'
        UNION ALL SELECT 'failure_mode', name, name IN (SELECT json_array_elements(body -> 'findings') ->> 'failure_mode')
        FROM unnest(ARRAY['shortcut_spiral', 'confidence_mirage', 'good_enough_plateau', 'tunnel_vision',
                          'phantom_verification', 'deferred_debt', 'hollow_report']) AS name WHERE kind = 'verdict'
    ) AS measure (metric, failure_mode, hit), LATERAL (
        VALUES ('recent', age <= least(recent, size / 2)), ('late_in_session', late), ('after_compaction', compacted)
    ) AS side (split, observed)
    WHERE age <= kept
    GROUP BY fleet, agent, metric, failure_mode, split, minimum
)
SELECT fleet, agent, metric, failure_mode, split,
       k0::int AS baseline_count, n0::int AS baseline_total, p0 AS baseline_rate,
       k1::int AS observed_count, n1::int AS observed_total, p1 AS observed_rate, z,
       CASE WHEN z IS NULL THEN 'too_few' WHEN abs(z) < 4.5 THEN 'no_clear_difference'
            WHEN (z > 0) = (metric = 'first_try_acceptance') THEN 'better' ELSE 'worse' END AS trend
FROM tally,
     LATERAL (SELECT k0 / nullif(n0, 0) AS p0, k1 / nullif(n1, 0) AS p1) AS rates,
     LATERAL (SELECT
         greatest(2 * (charter.log_likelihood(k0, n0) + charter.log_likelihood(k1, n1) - charter.log_likelihood(k0 + k1, n0 + n1)), 0) AS g,
         least(greatest((repeats - k0 * p0 - k1 * p1) / greatest(k0 + k1 - k0 * p0 - k1 * p1, 1), 0), 0.9) AS correlation) AS parts,
     LATERAL (SELECT CASE WHEN least(n0, n1) >= minimum THEN sign(p1 - p0) * sqrt(g * (1 - correlation) / (1 + correlation)) END AS z) AS test;
COMMENT ON VIEW audit.drift IS
    'Each agent''s rates over its latest 3,000 actions and 400 first reports, split three ways. It reads a fleet''s whole ledger, so filter by fleet.';
COMMENT ON COLUMN audit.drift.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.drift.agent IS 'The name that the sessions were started with.';
COMMENT ON COLUMN audit.drift.metric IS 'denial, of actions checked while not halted; first_try_acceptance or failure_mode, of first reports.';
COMMENT ON COLUMN audit.drift.failure_mode IS 'The mode, where the metric is failure_mode.';
COMMENT ON COLUMN audit.drift.split IS
    'What is observed: recent (the latest 500 actions or 50 reports, and at most half), late_in_session (after 50 actions) or after_compaction.';
COMMENT ON COLUMN audit.drift.baseline_count IS 'How often it happened outside the observed side.';
COMMENT ON COLUMN audit.drift.baseline_total IS 'The actions or reports outside the observed side.';
COMMENT ON COLUMN audit.drift.baseline_rate IS 'From 0 to 1; null with no observations.';
COMMENT ON COLUMN audit.drift.observed_count IS 'How often it happened on the observed side.';
COMMENT ON COLUMN audit.drift.observed_total IS 'The actions or reports on the observed side.';
COMMENT ON COLUMN audit.drift.observed_rate IS 'From 0 to 1; null with no observations.';
COMMENT ON COLUMN audit.drift.z IS
    'The signed root of the likelihood-ratio statistic, allowing for denials that come in runs; null with under 100 actions or 20 reports on a side.';
COMMENT ON COLUMN audit.drift.trend IS 'too_few, no_clear_difference or, where z is 4.5 or more from zero, worse or better.';

CREATE VIEW audit.skill_outcomes AS
WITH activation AS (
    SELECT fleet, session_id, body ->> 'skill_fleet' AS skill_fleet, body ->> 'name' AS skill, body ->> 'version' AS version,
           body ->> 'source' AS source
    FROM audit.events WHERE kind = 'skill_activated'
), used AS MATERIALIZED (
    SELECT fleet, skill_fleet, skill, version, min(source) AS source, count(DISTINCT session_id)::int AS uses
    FROM activation GROUP BY fleet, skill_fleet, skill, version
), report AS (
    -- Windows rather than joins, which the planner might run in quadratic time.
    SELECT fleet, seq, body ->> 'outcome' = 'accepted' AS accepted, coalesce(task_type, '') AS task_type, activations,
           row_number() OVER (PARTITION BY fleet ORDER BY seq DESC) AS age
    FROM (
        SELECT fleet, seq, kind, body, max(body ->> 'task_type') FILTER (WHERE kind = 'session_started') OVER session AS task_type,
               array_agg(body) FILTER (WHERE kind = 'skill_activated') OVER session AS activations
        FROM audit.events WHERE kind IN ('session_started', 'skill_activated', 'verdict')
        WINDOW session AS (PARTITION BY fleet, session_id ORDER BY seq)
    ) AS event
    WHERE kind = 'verdict' AND body ->> 'attempt' = '1' AND body ->> 'nothing_owed' IS NULL
), held AS (
    SELECT DISTINCT fleet, seq, task_type, accepted, body ->> 'skill_fleet' AS skill_fleet, body ->> 'name' AS skill, body ->> 'version' AS version
    FROM report, unnest(activations) AS body WHERE age <= 10000
), this_version AS MATERIALIZED (
    SELECT fleet, skill_fleet, skill, version, task_type, sum(accepted::int)::float8 AS k1, count(*)::float8 AS n1
    FROM held GROUP BY fleet, skill_fleet, skill, version, task_type
), any_version AS MATERIALIZED (
    SELECT fleet, skill, task_type, count(DISTINCT seq) FILTER (WHERE accepted) AS k, count(DISTINCT seq) AS n
    FROM held GROUP BY fleet, skill, task_type
), whole AS MATERIALIZED (
    SELECT fleet, task_type, sum(accepted::int) AS k, count(*) AS n FROM report WHERE age <= 10000 GROUP BY fleet, task_type
), stratum AS (
    SELECT fleet, skill_fleet, skill, version, k1, n1, (whole.k - any_version.k)::float8 AS k0, (whole.n - any_version.n)::float8 AS n0
    FROM this_version JOIN any_version USING (fleet, skill, task_type) JOIN whole USING (fleet, task_type)
    WHERE whole.n > any_version.n
), pooled AS MATERIALIZED (
    SELECT fleet, skill_fleet, skill, version, sum(k1) AS k1, sum(n1) AS n1, sum(k0) AS k0, sum(n0) AS n0,
           sum(k1) / sum(n1) AS p1, sum(n1 * k0 / n0) / sum(n1) AS p0, sum(n1) ^ 2 / sum(n1 * n1 / n0) AS effective_n0
    FROM stratum GROUP BY fleet, skill_fleet, skill, version
)
SELECT fleet, skill_fleet, skill, version, source, uses,
       coalesce(k1, 0)::int AS with_count, coalesce(n1, 0)::int AS with_total, p1 AS with_rate,
       coalesce(k0, 0)::int AS without_count, coalesce(n0, 0)::int AS without_total, p0 AS without_rate,
       difference_points, low_points, high_points,
       CASE WHEN difference_points IS NULL THEN 'too_few' WHEN high_points < 0 THEN 'worse' WHEN low_points > 0 THEN 'better'
            ELSE 'no_clear_difference' END AS trend
FROM used LEFT JOIN pooled USING (fleet, skill_fleet, skill, version) LEFT JOIN LATERAL (
    SELECT 100 * (p1 - p0) AS difference_points,
           100 * (p1 - p0 - sqrt((p1 - charter.wilson_bound(p1, n1, -z)) ^ 2 + (p0 - charter.wilson_bound(p0, effective_n0, z)) ^ 2)) AS low_points,
           100 * (p1 - p0 + sqrt((p1 - charter.wilson_bound(p1, n1, z)) ^ 2 + (p0 - charter.wilson_bound(p0, effective_n0, -z)) ^ 2)) AS high_points
    FROM (VALUES (2.5758::float8)) AS confidence (z) WHERE n1 >= 20 AND effective_n0 >= 19.5
) AS estimate ON true;
COMMENT ON VIEW audit.skill_outcomes IS
    'First-try acceptance with each skill version and without the skill, in a fleet''s latest 10,000 first reports. It is observed, not causal.';
COMMENT ON COLUMN audit.skill_outcomes.fleet IS 'The fleet that used it.';
COMMENT ON COLUMN audit.skill_outcomes.skill_fleet IS 'The fleet that owns the skill, or @org.';
COMMENT ON COLUMN audit.skill_outcomes.skill IS 'The skill''s name.';
COMMENT ON COLUMN audit.skill_outcomes.version IS 'Its version.';
COMMENT ON COLUMN audit.skill_outcomes.source IS 'generated or curated.';
COMMENT ON COLUMN audit.skill_outcomes.uses IS 'The sessions that have ever activated it.';
COMMENT ON COLUMN audit.skill_outcomes.with_count IS 'The accepted reports among with_total.';
COMMENT ON COLUMN audit.skill_outcomes.with_total IS 'The first reports made after activating it, on task types that also have some without it.';
COMMENT ON COLUMN audit.skill_outcomes.with_rate IS 'From 0 to 1; null with no reports.';
COMMENT ON COLUMN audit.skill_outcomes.without_count IS 'The accepted reports among without_total.';
COMMENT ON COLUMN audit.skill_outcomes.without_total IS 'The first reports made with no version of the skill, on the same task types.';
COMMENT ON COLUMN audit.skill_outcomes.without_rate IS 'From 0 to 1, weighted to the task types of with_total; null with no reports.';
COMMENT ON COLUMN audit.skill_outcomes.difference_points IS 'With less without, in percentage points; null with under 20 reports on a side.';
COMMENT ON COLUMN audit.skill_outcomes.low_points IS 'The lower bound of the difference''s 99% interval, by Newcombe''s method.';
COMMENT ON COLUMN audit.skill_outcomes.high_points IS 'The upper bound.';
COMMENT ON COLUMN audit.skill_outcomes.trend IS 'too_few, no_clear_difference or, where the interval leaves out zero, worse or better.';
