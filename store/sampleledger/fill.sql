-- Everything follows from a session's age, which counts back from the latest.
SET LOCAL work_mem = '256MB';
SET LOCAL jit = off;

-- A number from 0 to n - 1 that is always the same for a purpose and a key.
CREATE FUNCTION pg_temp.pick(purpose int, key bigint, n int) RETURNS int LANGUAGE sql IMMUTABLE
RETURN (hashint8extended(key, purpose) & 2147483647) % n;

-- Half of the work is in one fleet, and one agent of each fleet has retired. Sessions overlap, and one in
-- 200 lasts as long as 300 others take to start. Each 100 sessions have a new version of a skill.
CREATE TEMP TABLE session ON COMMIT DROP AS
SELECT age, md5(age::text)::uuid AS id, now() - gap * age - pace * 200 AS started_at, pace,
       CASE age WHEN 199 THEN 'default' ELSE (ARRAY['default', 'default', 'default', 'docs', 'docs', 'ops'])[1 + pg_temp.pick(1, age / 2, 6)] END AS fleet,
       CASE WHEN age BETWEEN 150 AND 170 THEN 'retired' ELSE (ARRAY['coder', 'coder', 'coder', 'reviewer', 'writer'])[1 + pg_temp.pick(2, age, 5)] END AS agent,
       CASE WHEN pg_temp.pick(3, age, 3) > 0 THEN 'Fix the failing test of ticket ' || age END AS task,
       (ARRAY['bug', 'feature', NULL])[1 + pg_temp.pick(4, age, 3)] AS task_type,
       CASE pg_temp.pick(5, age, 10) WHEN 0 THEN 90 ELSE 10 + pg_temp.pick(6, age, 30) END AS actions,
       pg_temp.pick(7, age, 40) AS fate,
       CASE WHEN age < 200 THEN 'release-notes' ELSE 'skill-' || age / 100 % 50 END AS skill,
       CASE WHEN age < 100 THEN '1.1.0' WHEN age < 200 THEN '1.0.0' ELSE '0.' || 100000 - age / 100 END AS version
FROM size, generate_series(1, sessions) AS age,
     LATERAL (SELECT gap / 200 * CASE age % 200 WHEN 77 THEN 300 ELSE 4 END AS pace) AS speed;
ANALYZE session;

-- Fates: 0 is halted, 1 is halted and resumed, 2 is reopened, 3 stays open, and 4 to 12 fail their first report.
CREATE TEMP TABLE step ON COMMIT DROP AS
SELECT age, fleet, kind, n, variant, at, row_number() OVER (PARTITION BY fleet ORDER BY at, age, place) AS seq
FROM session, LATERAL (
    SELECT kind, n, variant, 4 + 2 * n + delay
    FROM generate_series(1, actions) AS n, LATERAL (
        SELECT CASE WHEN fate = 0 AND n = actions - 2 THEN 'halt' WHEN fate = 0 AND n > actions - 2 THEN 'halted'
                    WHEN pg_temp.pick(8, age * 100 + n / 2, 60) = 0 THEN 'deny' WHEN pg_temp.pick(9, age * 100 + n, 300) = 0 THEN 'ask'
                    WHEN pg_temp.pick(10, age * 100 + n, 50) = 0 THEN 'warn' ELSE 'allow' END AS variant
    ) AS judged, LATERAL (
        VALUES ('decision', 0, true), ('result', 1, variant IN ('allow', 'warn')),
               ('escalation_raised', 0.1, variant IN ('halt', 'ask') OR variant = 'deny' AND n % 2 = 0), ('session_halted', 0.2, variant = 'halt'),
               ('escalation_resolved', 1.5, variant = 'ask' AND age > 20 OR variant = 'deny' AND n % 4 = 0)
    ) AS entry (kind, delay, happens) WHERE happens
    UNION ALL SELECT kind, 0, variant, place FROM (
        VALUES ('session_started', '', 0, true), ('delivery', 'first', 1, true), ('delivery', 'later', 20.5, age % 4 = 0),
               ('skill_activated', '', CASE age % 22 WHEN 0 THEN 193.5 ELSE 2 END, age % 2 = 0), ('compaction', '', 40.5, age % 7 = 0),
               ('session_halted', '', 10.5, fate = 1), ('session_resumed', '', 10.6, fate = 1),
               ('verdict', 'nothing_owed', 3, task IS NULL), ('verdict', 'accepted', 15.5, age % 3 = 0),
               ('verdict', 'rejected', 192, fate BETWEEN 4 AND 12), ('verdict', 'second', 193, fate BETWEEN 4 AND 11),
               ('verdict', 'accepted', 193, fate > 12), ('verdict', 'unverified', 193, fate = 1),
               ('session_ended', '', 194, fate <> 3), ('session_reopened', '', 195, fate = 2),
               ('skill_changed', 'proposed', -9, age % 100 = 99), ('skill_changed', 'approval_refused', -8, age % 300 = 199),
               ('skill_changed', 'approved', -7, age % 100 = 99), ('published', '', -6, age % 250 = 120)
    ) AS entry (kind, variant, place, happens) WHERE happens
) AS entry (kind, n, variant, place), LATERAL (SELECT started_at + pace * place AS at) AS dated;
ANALYZE step;

INSERT INTO charter.heads (fleet) SELECT DISTINCT fleet FROM session ON CONFLICT DO NOTHING;
INSERT INTO charter.fleets (name) SELECT DISTINCT fleet FROM session ON CONFLICT DO NOTHING;
INSERT INTO charter.principals (name, role, all_fleets, fleets) VALUES ('orchestrator', 'orchestrator', true, '{}') ON CONFLICT DO NOTHING;

INSERT INTO charter.ledger (fleet, seq, occurred_at, kind, actor, session_id, answers_seq, hash, attachment, body)
SELECT step.fleet, head.seq + step.seq, at, kind, 'orchestrator', CASE WHEN kind NOT IN ('skill_changed', 'published') THEN id END,
       head.seq + answers, sha256(int8send(step.seq)),
       CASE kind WHEN 'result' THEN repeat(E'ok  \texample.com/shop/cart\t0.012s\n', n % 8) WHEN 'verdict' THEN 'The tests pass.' END,
       CASE kind
       WHEN 'decision' THEN format('{"action":%s,"effect":"%s",%s"revision":1,"call_id":"call-%s-%s"}',
           CASE n % 3 WHEN 0 THEN format('{"tool":"Edit","path":"shop/cart/item%s.go"}', n)
                      ELSE format('{"tool":"Bash","cwd":"/home/dev/shop","command":"go test ./cart/... -run TestItem%s -count=1 2>&1 | tail -20"}', n) END,
           CASE WHEN variant LIKE 'halt%' THEN 'deny' ELSE variant END,
           CASE variant WHEN 'allow' THEN '' WHEN 'halted' THEN '"rules":["charter/halted"],'
                ELSE format('"rules":["rule-%s"],', n % 5) || CASE WHEN variant IN ('halt', 'ask') THEN format('"escalation_id":"esc_%s_%s",', age, n) ELSE '' END END,
           age, n)
       WHEN 'result' THEN format('{"decision_seq":%s,"exit_code":%s,"output_digest":"sha256:%3$s%3$s","output_bytes":%s}', head.seq + answers, n % 9 / 8, md5(n::text), 40 * n)
       WHEN 'delivery' THEN format('{"revision":1,"task":"The %s prompt of session %s","constitution":true,"rules":["rule-1","rule-2"]}', variant, age)
       WHEN 'session_started' THEN json_strip_nulls(json_build_object(
           'agent', agent, 'task', task, 'task_type', task_type, 'workspace_root', '/home/dev/shop', 'workspace_id', id, 'external_id', 'run-' || age))::text
       WHEN 'skill_activated' THEN format('{"skill_fleet":"default","name":"%s","version":"%s","source":"curated","digest":"%s"}', skill, version, md5(version))
       WHEN 'skill_changed' THEN format('{"name":"%s","version":"%s","digest":"%s","action":"%s","state":"%s","proposer":"orchestrator","source":"curated","revision":1}',
           skill, version, md5(version), variant, CASE variant WHEN 'approved' THEN variant ELSE 'pending' END)
       WHEN 'published' THEN format('{"revision":%s,"constraints":[{"id":"quality-gate","change":"changed","source":"gate.md"}]}', 1000000 - age)
       WHEN 'escalation_raised' THEN format('{"id":"esc_%s_%s","kind":"%s","summary":"An action broke a rule.","agent":"%s","rules":["rule-%s"]}',
           age, n, replace(variant, 'deny', 'violation'), agent, n % 5)
       WHEN 'escalation_resolved' THEN format('{"id":"esc_%s_%s","state":"%s","role":"approver"}', age, n, CASE variant WHEN 'ask' THEN 'rejected' ELSE 'acknowledged' END)
       WHEN 'verdict' THEN '{"revision":1,"criteria":[{"criterion":"tests","source":"record","text":"They pass."}],' || CASE variant
           WHEN 'nothing_owed' THEN '"outcome":"accepted","attempt":1,"nothing_owed":true}'
           WHEN 'accepted' THEN '"outcome":"accepted","attempt":1}'
           WHEN 'second' THEN '"outcome":"accepted","attempt":2}'
           WHEN 'unverified' THEN '"outcome":"unverified","attempt":0}'
           ELSE format('"outcome":"rejected","attempt":1,"findings":[{"failure_mode":"%s","message":"No test ran.","mend":"Run them."}]}',
                       (ARRAY['phantom_verification', 'deferred_debt', 'hollow_report'])[1 + fate % 3]) END
       ELSE '{}' END::json
FROM (
    SELECT *, CASE kind WHEN 'result' THEN min(seq) OVER (PARTITION BY age, n) END AS answers FROM step
) AS step JOIN session USING (age) JOIN charter.heads AS head ON head.fleet = step.fleet
ORDER BY at, step.seq;

INSERT INTO charter.sessions (id, fleet, agent, task, task_type, workspace_root, workspace_id, external_id, labels, lineage, started_by,
                              started_at, started_seq, ended_at, quiet_seq, idle_check_at)
SELECT id, session.fleet, agent, coalesce(task, ''), coalesce(task_type, ''), '/home/dev/shop', id, 'run-' || age, '{}', ARRAY[id], 'orchestrator',
       started_at, head.seq + first_seq, last_at, head.seq + last_seq, last_at
FROM session JOIN charter.heads AS head ON head.fleet = session.fleet JOIN (
    SELECT age, min(seq) AS first_seq, max(seq) AS last_seq, max(at) AS last_at FROM step GROUP BY age
) AS span USING (age)
ORDER BY started_at;

INSERT INTO charter.activations (fleet, session_id, skill_fleet, name, version, digest, checks)
SELECT fleet, id, 'default', skill, version, md5(version), '{}' FROM session WHERE age % 2 = 0;

INSERT INTO charter.escalations (id, fleet, session_id, kind, body, raised_at, state)
SELECT body ->> 'id', fleet, session_id, body ->> 'kind', body, occurred_at, coalesce(answer, 'open')
FROM (
    SELECT *, max(body ->> 'state') OVER (PARTITION BY body ->> 'id') AS answer FROM charter.ledger WHERE kind IN ('escalation_raised', 'escalation_resolved')
) AS entry
WHERE kind = 'escalation_raised' ORDER BY occurred_at;

UPDATE charter.heads AS head SET seq = head.seq + added.entries, occurred_at = now()
FROM (SELECT fleet, count(*) AS entries FROM step GROUP BY fleet) AS added WHERE added.fleet = head.fleet;

DROP FUNCTION pg_temp.pick;
