-- Lets a question about one session, one skill or recent work read only the entries that it is about.

-- This is the only one that every entry joins, and always at its end. The entries of a commit share a key.
CREATE INDEX CONCURRENTLY ledger_by_time ON charter.ledger (occurred_at);
CREATE INDEX CONCURRENTLY ledger_governance_by_time ON charter.ledger (kind, occurred_at) WHERE kind NOT IN ('decision', 'result', 'delivery');
CREATE INDEX CONCURRENTLY ledger_by_skill ON charter.ledger ((body ->> 'name'), (body ->> 'version'), kind, fleet)
    WHERE kind IN ('skill_changed', 'skill_activated');

-- A lookup for each row says `kind || ''`, which ledger_governance cannot serve. Statistics miss a rare
-- kind, and the planner would then read every entry of that kind for each row.
CREATE INDEX CONCURRENTLY ledger_session_changes ON charter.ledger (session_id, (kind || ''), fleet, seq)
    WHERE kind || '' NOT IN ('decision', 'result', 'delivery');
CREATE INDEX CONCURRENTLY ledger_resolutions ON charter.ledger ((body ->> 'id'), fleet) WHERE kind || '' = 'escalation_resolved';

CREATE INDEX CONCURRENTLY skills_by_change ON charter.skills (fleet, changed_seq);

-- Every row meets these conditions, which only the lists state. A plan that was kept from when a table was
-- small could otherwise look for one session by reading its whole fleet here.
CREATE INDEX CONCURRENTLY sessions_by_fleet ON charter.sessions (fleet, started_at, id) WHERE started_at > '-infinity';
CREATE INDEX CONCURRENTLY sessions_by_agent ON charter.sessions (fleet, agent, started_at, id) WHERE started_at > '-infinity';
CREATE INDEX CONCURRENTLY escalations_by_kind ON charter.escalations (fleet, kind, (state = 'open'), raised_at, id) WHERE raised_at > '-infinity';

-- This lock holds up no replica, so it can wait the second after which Postgres stops an autovacuum.
SET LOCAL lock_timeout = '5s';
LOCK TABLE charter.ledger, charter.sessions, charter.escalations IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '200ms';

-- Postgres lets no ORDER BY, LIMIT or join condition through a security barrier, but row security lets
-- all three reach an index. A parent's policy binds only those who read through the parent, so the
-- server and pg_dump, which read the partition, meet none. A login cannot name schema charter.
CREATE TABLE charter.visible_ledger (LIKE charter.ledger) PARTITION BY LIST (fleet);
COMMENT ON TABLE charter.visible_ledger IS 'charter.ledger, its one partition, as a SQL login may see it. Add a column here, and the ledger gets it.';
ALTER TABLE charter.visible_ledger ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_fleets ON charter.visible_ledger FOR SELECT USING (fleet = ANY (ARRAY(SELECT fleet FROM charter.visible_fleets)));
GRANT SELECT ON charter.visible_ledger, charter.visible_fleets TO PUBLIC;
CREATE TRIGGER append_only BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON charter.visible_ledger
    FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();

-- A view takes its rows from audit.events, and may look up more in charter.ledger with a subquery for each.
-- One that takes its rows from charter.ledger must be a security barrier, limited to charter.visible_fleets.
CREATE OR REPLACE VIEW audit.events WITH (security_invoker) AS
SELECT fleet, seq, occurred_at, kind, actor, session_id, body, attachment, encode(hash, 'hex') AS hash, answers_seq
FROM charter.visible_ledger;

CREATE OR REPLACE VIEW audit.sessions AS
SELECT e.fleet,
       e.session_id,
       e.body ->> 'agent' AS agent,
       coalesce(e.body ->> 'task', (SELECT s.body ->> 'task' FROM charter.ledger AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind || '' = 'delivery' AND s.body ->> 'task' <> '' ORDER BY s.seq LIMIT 1)) AS task,
       e.body ->> 'task_type' AS task_type,
       e.body ->> 'workspace_root' AS workspace_root,
       e.body ->> 'workspace_id' AS workspace_id,
       (e.body ->> 'parent_id')::uuid AS parent_id,
       e.body ->> 'external_id' AS external_id,
       coalesce((e.body -> 'labels')::jsonb, '{}') AS labels,
       e.actor AS started_by,
       e.occurred_at AS started_at,
       (SELECT CASE WHEN s.kind = 'session_ended' THEN s.occurred_at END FROM charter.ledger AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind || '' IN ('session_ended', 'session_reopened') ORDER BY s.seq DESC LIMIT 1) AS ended_at,
       coalesce((SELECT s.kind = 'session_halted' FROM charter.ledger AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind || '' IN ('session_halted', 'session_resumed') ORDER BY s.seq DESC LIMIT 1), false) AS halted,
       (SELECT s.body ->> 'outcome' FROM charter.ledger AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind || '' = 'verdict' ORDER BY s.seq DESC LIMIT 1) AS outcome
FROM audit.events AS e
WHERE e.kind = 'session_started';
COMMENT ON COLUMN audit.sessions.task IS 'What it was asked to do. If it started with no task, as under hooks, the first one that rules were routed for.';

CREATE OR REPLACE VIEW audit.decisions AS
SELECT e.fleet || ':' || e.seq || ':' || left(e.hash, 8) AS decision_id,
       e.fleet,
       e.seq,
       e.occurred_at,
       e.session_id,
       e.actor,
       -- Each test of the body parses it again, so the common case has just one.
       coalesce(nullif(e.body ->> 'effect', 'deny'), CASE WHEN e.body ->> 'effect' = 'deny' AND e.body ->> 'escalation_id' IS NOT NULL AND 'halt' = (
                SELECT s.body ->> 'kind' FROM charter.ledger AS s
                WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.seq > e.seq AND s.kind || '' = 'escalation_raised'
                  AND s.body ->> 'id' = e.body ->> 'escalation_id' LIMIT 1)
            THEN 'halt' ELSE e.body ->> 'effect' END) AS effect,
       ARRAY(SELECT json_array_elements_text(e.body -> 'rules')) AS rule_ids,
       e.body -> 'action' ->> 'tool' AS tool,
       e.body -> 'action' ->> 'command' AS command,
       e.body -> 'action' ->> 'path' AS path,
       (e.body -> 'action' -> 'arguments')::jsonb AS arguments,
       (e.body ->> 'revision')::bigint AS revision,
       e.body ->> 'escalation_id' AS escalation_id,
       (SELECT s.body ->> 'agent' FROM charter.ledger AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind || '' = 'session_started' LIMIT 1) AS agent
FROM audit.events AS e
WHERE e.kind = 'decision';

CREATE OR REPLACE VIEW audit.verdicts AS
SELECT e.fleet,
       e.seq,
       e.occurred_at,
       e.session_id,
       (SELECT s.body ->> 'agent' FROM charter.ledger AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind || '' = 'session_started' LIMIT 1) AS agent,
       e.actor,
       e.body ->> 'outcome' AS outcome,
       (e.body ->> 'attempt')::bigint AS attempt,
       e.body ->> 'profile' AS profile,
       coalesce((e.body ->> 'nothing_owed')::boolean, false) AS nothing_owed,
       e.body ->> 'reason' AS reason,
       e.attachment AS report,
       (e.body ->> 'revision')::bigint AS revision,
       e.body ->> 'escalation_id' AS escalation_id,
       coalesce(e.body ->> 'style', 'written') AS report_style,
       e.body ->> 'test_scope' AS test_scope
FROM audit.events AS e
WHERE e.kind = 'verdict';

CREATE OR REPLACE VIEW audit.findings AS
SELECT e.fleet,
       e.seq AS verdict_seq,
       e.occurred_at,
       e.session_id,
       (SELECT s.body ->> 'agent' FROM charter.ledger AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind || '' = 'session_started' LIMIT 1) AS agent,
       e.body ->> 'outcome' AS outcome,
       finding ->> 'failure_mode' AS failure_mode,
       finding ->> 'criterion' AS criterion,
       finding ->> 'message' AS message,
       finding ->> 'mend' AS mend,
       (finding ->> 'seq')::bigint AS cited_seq
FROM audit.events AS e, json_array_elements(e.body -> 'findings') AS finding
WHERE e.kind = 'verdict';

CREATE OR REPLACE VIEW audit.escalations AS
SELECT e.body ->> 'id' AS escalation_id,
       e.fleet,
       e.session_id,
       e.body ->> 'agent' AS agent,
       e.body ->> 'kind' AS kind,
       e.body ->> 'summary' AS summary,
       ARRAY(SELECT json_array_elements_text(e.body -> 'rules')) AS rule_ids,
       e.body -> 'action' ->> 'command' AS command,
       e.body -> 'action' ->> 'path' AS path,
       e.occurred_at AS raised_at,
       coalesce(answer.body ->> 'state', 'open') AS state,
       answer.actor AS resolved_by,
       answer.body ->> 'role' AS role,
       answer.occurred_at AS resolved_at,
       answer.body ->> 'reason' AS reason,
       (answer.body ->> 'expires_at')::timestamptz AS expires_at
FROM audit.events AS e LEFT JOIN LATERAL (
    SELECT actor, occurred_at, body FROM charter.ledger
    WHERE kind || '' = 'escalation_resolved' AND fleet = e.fleet AND body ->> 'id' = e.body ->> 'id' LIMIT 1
) AS answer ON true
WHERE e.kind = 'escalation_raised';

-- Row security would keep a test of the body from reaching ledger_by_skill. A barrier lets it through.
CREATE OR REPLACE VIEW audit.approval_history WITH (security_barrier) AS
SELECT fleet, body ->> 'name' AS skill, body ->> 'version' AS version, body ->> 'digest' AS digest,
       body ->> 'action' AS action, actor, coalesce(body ->> 'reason', '') AS reason, occurred_at,
       body ->> 'role' AS role, body ->> 'state' AS state, body ->> 'proposer' AS proposer, body ->> 'source' AS source,
       body ->> 'generator' AS generator, session_id, (body ->> 'revision')::bigint AS revision,
       coalesce(body -> 'findings', '[]')::jsonb AS findings, body ->> 'refusal' AS refusal,
       body ->> 'refusal_message' AS refusal_message, body ->> 'inventory_only' IS NOT NULL AS inventory_only, seq
FROM charter.ledger
WHERE kind = 'skill_changed' AND fleet = ANY (ARRAY(SELECT fleet FROM charter.visible_fleets));

CREATE OR REPLACE VIEW audit.skill_activations WITH (security_barrier) AS
SELECT fleet, session_id, body ->> 'skill_fleet' AS skill_fleet, body ->> 'name' AS skill, body ->> 'version' AS version,
       body ->> 'digest' AS digest, body ->> 'source' AS source, ARRAY(SELECT json_array_elements_text(body -> 'checks')) AS checks,
       actor, occurred_at, seq
FROM charter.ledger
WHERE kind = 'skill_activated' AND fleet = ANY (ARRAY(SELECT fleet FROM charter.visible_fleets));

CREATE OR REPLACE VIEW audit.drift WITH (security_barrier) AS
SELECT fleet, agent, metric, failure_mode, split,
       k0::int AS baseline_count, n0::int AS baseline_total, p0 AS baseline_rate,
       k1::int AS observed_count, n1::int AS observed_total, p1 AS observed_rate, z,
       CASE WHEN z IS NULL THEN 'too_few' WHEN abs(z) < 4.5 THEN 'no_clear_difference'
            WHEN (z > 0) = (metric = 'first_try_acceptance') THEN 'better' ELSE 'worse' END AS trend
FROM (
    SELECT fleet, body ->> 'agent' AS agent, array_agg(session_id ORDER BY seq DESC) AS sessions
    FROM charter.ledger WHERE kind = 'session_started' AND fleet = ANY (ARRAY(SELECT fleet FROM charter.visible_fleets)) GROUP BY 1, 2
) AS named, LATERAL (
    WITH action AS NOT MATERIALIZED (
        SELECT session_id, seq, body FROM charter.ledger WHERE fleet = named.fleet AND kind || '' = 'decision'
          AND (strpos(body::text, 'charter/halted') = 0 OR NOT coalesce((body -> 'rules')::jsonb ? 'charter/halted', false))
    ), report AS NOT MATERIALIZED (
        SELECT session_id, seq, body FROM charter.ledger WHERE fleet = named.fleet AND kind || '' = 'verdict'
          AND body ->> 'attempt' = '1' AND body ->> 'nothing_owed' IS NULL
    ), since AS MATERIALIZED (
        -- The latest 3,000 begin no earlier than any other 3,000, such as those of the latest sessions.
        SELECT (SELECT CASE count(*) WHEN 3000 THEN min(seq) ELSE 0 END FROM (
                    SELECT seq FROM unnest(sessions) AS id, LATERAL (SELECT seq FROM action WHERE session_id = id ORDER BY seq DESC LIMIT 3000) AS own LIMIT 3000
                ) AS enough) AS action_seq,
               (SELECT CASE count(*) WHEN 400 THEN min(seq) ELSE 0 END FROM (
                    SELECT seq FROM unnest(sessions) AS id, LATERAL (SELECT seq FROM report WHERE session_id = id ORDER BY seq DESC LIMIT 400) AS own LIMIT 400
                ) AS enough) AS report_seq
    ), session AS MATERIALIZED (
        -- An old session may still be at work, so each costs one probe.
        SELECT id, action_seq, report_seq,
               (SELECT seq FROM charter.ledger WHERE fleet = named.fleet AND session_id = id AND kind || '' = 'decision' ORDER BY seq OFFSET 49 LIMIT 1) AS late_seq,
               (SELECT seq FROM charter.ledger WHERE fleet = named.fleet AND session_id = id AND kind || '' = 'compaction' ORDER BY seq LIMIT 1) AS compacted_seq
        FROM since, unnest(sessions) AS id
        WHERE (SELECT seq FROM charter.ledger WHERE fleet = named.fleet AND session_id = id ORDER BY seq DESC LIMIT 1) >= least(action_seq, report_seq)
    ), observation AS (
        SELECT *, row_number() OVER (PARTITION BY kind ORDER BY seq DESC) AS age, least(count(*) OVER (PARTITION BY kind), kept) AS size
        FROM session, LATERAL (
            (SELECT 'decision', 3000, 500, 100, seq, body ->> 'effect' NOT IN ('allow', 'warn', 'ask'), NULL::text[]
             FROM action WHERE session_id = id AND seq >= action_seq ORDER BY seq DESC LIMIT 3000)
            UNION ALL
            (SELECT 'verdict', 400, 50, 20, seq, body ->> 'outcome' <> 'accepted', ARRAY(SELECT json_array_elements(body -> 'findings') ->> 'failure_mode')
             FROM report WHERE session_id = id AND seq >= report_seq ORDER BY seq DESC LIMIT 400)
        ) AS own (kind, kept, recent, minimum, seq, failed, modes)
    ), alike AS (
        SELECT kind, minimum, failed, modes, age <= least(recent, size / 2) AS is_recent,
               coalesce(seq > late_seq, false) AS is_late, coalesce(seq > compacted_seq, false) AS is_compacted,
               count(*)::float8 AS n, count(*) FILTER (WHERE failed AND kind = 'decision' AND (
                   SELECT body ->> 'effect' NOT IN ('allow', 'warn', 'ask') FROM charter.ledger AS earlier
                   WHERE fleet = named.fleet AND session_id = id AND kind || '' = 'decision' AND seq < observation.seq ORDER BY seq DESC LIMIT 1
               )) AS repeats
        FROM observation WHERE age <= kept GROUP BY 1, 2, 3, 4, 5, 6, 7
    )
    SELECT metric, failure_mode, split, minimum,
           sum(n * (NOT observed AND hit)::int) AS k0, sum(n * (NOT observed)::int) AS n0,
           sum(n * (observed AND hit)::int) AS k1, sum(n * observed::int) AS n1, sum(repeats)::float8 AS repeats
    FROM alike, LATERAL (
        SELECT 'denial', NULL, failed WHERE kind = 'decision'
        UNION ALL SELECT 'first_try_acceptance', NULL, NOT failed WHERE kind = 'verdict'
        UNION ALL SELECT 'failure_mode', name, name = ANY (modes)
        FROM unnest(ARRAY['shortcut_spiral', 'confidence_mirage', 'good_enough_plateau', 'tunnel_vision',
                          'phantom_verification', 'deferred_debt', 'hollow_report']) AS name WHERE kind = 'verdict'
    ) AS measure (metric, failure_mode, hit), LATERAL (
        VALUES ('recent', is_recent), ('late_in_session', is_late), ('after_compaction', is_compacted)
    ) AS side (split, observed)
    GROUP BY metric, failure_mode, split, minimum
) AS tally,
     LATERAL (SELECT k0 / nullif(n0, 0) AS p0, k1 / nullif(n1, 0) AS p1) AS rates,
     LATERAL (SELECT
         greatest(2 * (charter.log_likelihood(k0, n0) + charter.log_likelihood(k1, n1) - charter.log_likelihood(k0 + k1, n0 + n1)), 0) AS g,
         least(greatest((repeats - k0 * p0 - k1 * p1) / greatest(k0 + k1 - k0 * p0 - k1 * p1, 1), 0), 0.9) AS correlation) AS parts,
     LATERAL (SELECT CASE WHEN least(n0, n1) >= minimum THEN sign(p1 - p0) * sqrt(g * (1 - correlation) / (1 + correlation)) END AS z) AS test;
COMMENT ON VIEW audit.drift IS
    'Each agent''s rates over its latest 3,000 actions and 400 first reports, split three ways. It looks at every session, so filter by fleet or agent.';

CREATE OR REPLACE VIEW audit.skill_outcomes WITH (security_barrier) AS
SELECT fleet, skill_fleet, skill, version, source, uses, compared.*
FROM (
    SELECT fleet, body ->> 'skill_fleet' AS skill_fleet, body ->> 'name' AS skill, body ->> 'version' AS version,
           min(body ->> 'source') AS source, count(DISTINCT session_id)::int AS uses
    FROM charter.ledger WHERE kind = 'skill_activated' AND fleet = ANY (ARRAY(SELECT fleet FROM charter.visible_fleets)) GROUP BY 1, 2, 3, 4
) AS used LEFT JOIN (
    SELECT fleet, by_task_type.* FROM charter.visible_fleets AS visible, LATERAL (
        WITH report AS MATERIALIZED (
            SELECT seq, session_id, body ->> 'outcome' = 'accepted' AS accepted, coalesce((
                SELECT body ->> 'task_type' FROM charter.ledger
                WHERE fleet = visible.fleet AND session_id = verdict.session_id AND kind || '' = 'session_started' LIMIT 1), '') AS task_type
            FROM (
                -- The planner takes a bare test of JSON to be seldom true, and would read every verdict.
                SELECT seq, session_id, body FROM charter.ledger
                WHERE kind = 'verdict' AND fleet = visible.fleet AND coalesce(body ->> 'attempt' = '1' AND body ->> 'nothing_owed' IS NULL, false)
                ORDER BY seq DESC LIMIT 10000
            ) AS verdict
        ), held AS (
            SELECT seq, task_type, accepted, activation.* FROM report, LATERAL (
                SELECT DISTINCT body ->> 'skill_fleet' AS skill_fleet, body ->> 'name' AS skill, body ->> 'version' AS version FROM charter.ledger
                WHERE fleet = visible.fleet AND session_id = report.session_id AND kind || '' = 'skill_activated' AND seq < report.seq
            ) AS activation
        ), this_version AS (
            SELECT skill_fleet, skill, version, task_type, sum(accepted::int)::int AS k1, count(*)::int AS n1
            FROM held GROUP BY skill_fleet, skill, version, task_type
        ), any_version AS MATERIALIZED (
            SELECT skill, task_type, count(DISTINCT seq) FILTER (WHERE accepted) AS k, count(DISTINCT seq) AS n FROM held GROUP BY skill, task_type
        ), whole AS MATERIALIZED (
            SELECT task_type, sum(accepted::int) AS k, count(*) AS n FROM report GROUP BY task_type
        )
        SELECT skill_fleet, skill, version, array_agg(k1) AS k1s, array_agg(n1) AS n1s,
               array_agg((whole.k - any_version.k)::int) AS k0s, array_agg((whole.n - any_version.n)::int) AS n0s
        FROM this_version JOIN any_version USING (skill, task_type) JOIN whole USING (task_type)
        GROUP BY skill_fleet, skill, version
    ) AS by_task_type
) AS reported USING (fleet, skill_fleet, skill, version), charter.compare_acceptance(k1s, n1s, k0s, n0s) AS compared;

-- These stop the replicas until the commit, so they come last. None reads a row.
DROP INDEX charter.sessions_by_start, charter.escalations_open;
ALTER TABLE charter.visible_ledger ATTACH PARTITION charter.ledger DEFAULT;
