-- The comparison of first-try acceptance becomes one function, which both the view and the server call.
-- Its arguments have one element for each task type: the accepted reports and all reports with the
-- skill (k1, n1) and without it (k0, n0).

CREATE FUNCTION charter.compare_acceptance(k1s int[], n1s int[], k0s int[], n0s int[])
RETURNS TABLE (with_count int, with_total int, with_rate float8, without_count int, without_total int, without_rate float8,
               difference_points float8, low_points float8, high_points float8, trend text)
LANGUAGE sql IMMUTABLE ROWS 1
BEGIN ATOMIC
    SELECT coalesce(k1, 0)::int, coalesce(n1, 0)::int, p1, coalesce(k0, 0)::int, coalesce(n0, 0)::int, p0, difference, low, high,
           CASE WHEN difference IS NULL THEN 'too_few' WHEN high < 0 THEN 'worse' WHEN low > 0 THEN 'better' ELSE 'no_clear_difference' END
    FROM (
        -- The reports without the skill are weighted to the task types of those with it. That makes
        -- them worth fewer than they are, hence Kish's effective size.
        SELECT sum(k1) AS k1, sum(n1) AS n1, sum(k0) AS k0, sum(n0) AS n0,
               sum(k1) / sum(n1) AS p1, sum(n1 * k0 / n0) / sum(n1) AS p0, sum(n1) ^ 2 / sum(n1 * n1 / n0) AS effective_n0
        FROM unnest(k1s::float8[], n1s::float8[], k0s::float8[], n0s::float8[]) AS task_type (k1, n1, k0, n0) WHERE n1 > 0 AND n0 > 0
    ) AS pooled LEFT JOIN LATERAL (
        -- Newcombe's 99% interval, in percentage points.
        SELECT 100 * (p1 - p0) AS difference,
               100 * (p1 - p0 - sqrt((p1 - charter.wilson_bound(p1, n1, -z)) ^ 2 + (p0 - charter.wilson_bound(p0, effective_n0, z)) ^ 2)) AS low,
               100 * (p1 - p0 + sqrt((p1 - charter.wilson_bound(p1, n1, z)) ^ 2 + (p0 - charter.wilson_bound(p0, effective_n0, -z)) ^ 2)) AS high
        FROM (VALUES (2.5758::float8)) AS confidence (z) WHERE n1 >= 20 AND effective_n0 >= 19.5
    ) AS estimate ON true;
END;

CREATE OR REPLACE VIEW audit.skill_outcomes AS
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
    SELECT fleet, skill_fleet, skill, version, task_type, sum(accepted::int)::int AS k1, count(*)::int AS n1
    FROM held GROUP BY fleet, skill_fleet, skill, version, task_type
), any_version AS MATERIALIZED (
    SELECT fleet, skill, task_type, count(DISTINCT seq) FILTER (WHERE accepted) AS k, count(DISTINCT seq) AS n
    FROM held GROUP BY fleet, skill, task_type
), whole AS MATERIALIZED (
    SELECT fleet, task_type, sum(accepted::int) AS k, count(*) AS n FROM report WHERE age <= 10000 GROUP BY fleet, task_type
), by_task_type AS MATERIALIZED (
    SELECT fleet, skill_fleet, skill, version, array_agg(k1) AS k1s, array_agg(n1) AS n1s,
           array_agg((whole.k - any_version.k)::int) AS k0s, array_agg((whole.n - any_version.n)::int) AS n0s
    FROM this_version JOIN any_version USING (fleet, skill, task_type) JOIN whole USING (fleet, task_type)
    GROUP BY fleet, skill_fleet, skill, version
)
SELECT fleet, skill_fleet, skill, version, source, uses, compared.*
FROM used LEFT JOIN by_task_type USING (fleet, skill_fleet, skill, version), charter.compare_acceptance(k1s, n1s, k0s, n0s) AS compared;
