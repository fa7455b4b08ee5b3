-- Where routing fell short.

CREATE OR REPLACE VIEW audit.deliveries AS
SELECT e.fleet,
       e.seq,
       e.occurred_at,
       e.session_id,
       (e.body ->> 'revision')::bigint AS revision,
       coalesce((e.body ->> 'constitution')::boolean, false) AS constitution,
       ARRAY(SELECT json_array_elements_text(e.body -> 'rules')) AS rule_ids,
       ARRAY(SELECT json_array_elements_text(e.body -> 'summarized')) AS summarized_rule_ids,
       ARRAY(SELECT json_array_elements_text(e.body -> 'skills')) AS skills,
       coalesce(e.body ->> 'cause', 'task') AS cause
FROM audit.events AS e
WHERE e.kind = 'delivery';
COMMENT ON COLUMN audit.deliveries.cause IS 'What brought the rules: task, action, failure, or fetch if the agent asked for one by its id.';

-- A fleet's first revision, and one from an earlier release, name a rule by its file. The frontmatter tells what model.Rule.Routed does.
CREATE VIEW audit.live_rules AS
SELECT fleet,
       rule_id,
       revision AS changed_in,
       occurred_at AS changed_at,
       head !~ '\nmode\s*:\s*["'']?shadow' AND
       (head !~ '\npack\s*:' OR head !~ '\nenforce\s*:' OR head ~ '\n(always\s*:\s*true|paths\s*:|task_types\s*:)') AS routable
FROM (
    SELECT DISTINCT ON (fleet, rule_id) fleet, rule_id, revision, occurred_at, change,
           coalesce(substring(new_text FROM '^.*?\n---'), '') AS head
    FROM audit.rule_changes WHERE rule_id <> 'charter.yaml' ORDER BY fleet, rule_id, revision DESC
) AS latest
WHERE change <> 'removed';
COMMENT ON VIEW audit.live_rules IS 'The rules of each live revision.';
COMMENT ON COLUMN audit.live_rules.fleet IS 'The fleet, or @org.';
COMMENT ON COLUMN audit.live_rules.rule_id IS 'The rule.';
COMMENT ON COLUMN audit.live_rules.changed_in IS 'The revision that added it or last changed it.';
COMMENT ON COLUMN audit.live_rules.changed_at IS 'When that was published.';
COMMENT ON COLUMN audit.live_rules.routable IS 'Whether routing may show it. It shows no rule in shadow, and none of a pack unless it has a scope.';

CREATE VIEW audit.routing_misses AS
SELECT e.fleet,
       e.seq,
       e.occurred_at,
       e.session_id,
       (e.body ->> 'revision')::bigint AS revision,
       needed.rule_id,
       CASE e.kind WHEN 'decision' THEN 'broken' ELSE 'fetched' END AS how,
       coalesce((SELECT s.body ->> 'task' FROM charter.ledger AS s
                 WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.seq < e.seq AND s.kind || '' = 'delivery' AND s.body ->> 'task' <> ''
                 ORDER BY s.seq DESC LIMIT 1),
                (SELECT s.body ->> 'task' FROM charter.ledger AS s
                 WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind || '' = 'session_started' LIMIT 1)) AS task
FROM audit.events AS e, json_array_elements_text(e.body -> 'rules') AS needed (rule_id)
WHERE (e.kind = 'decision' AND strpos(e.body::text, '"rules"') > 0 OR e.kind = 'delivery' AND e.body ->> 'cause' = 'fetch')
  AND needed.rule_id NOT LIKE 'charter/%'
  AND (e.fleet, needed.rule_id) NOT IN (SELECT fleet, rule_id FROM audit.live_rules WHERE NOT routable)
  AND (SELECT s.seq FROM charter.ledger AS s
       WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.seq < e.seq AND s.kind || '' = 'delivery'
         AND s.body ->> 'cause' IS DISTINCT FROM 'fetch'
         AND needed.rule_id IN (SELECT json_array_elements_text(s.body -> 'rules') UNION ALL SELECT json_array_elements_text(s.body -> 'summarized'))
       LIMIT 1) IS NULL;
COMMENT ON VIEW audit.routing_misses IS
    'Each time that a session broke or fetched a rule which routing had not shown it, even as a line. Give it a range of time, or it reads every decision.';
COMMENT ON COLUMN audit.routing_misses.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.routing_misses.seq IS 'The decision or the fetch, by its place in the ledger.';
COMMENT ON COLUMN audit.routing_misses.occurred_at IS 'When it was recorded.';
COMMENT ON COLUMN audit.routing_misses.session_id IS 'The session.';
COMMENT ON COLUMN audit.routing_misses.revision IS 'The revision that was live.';
COMMENT ON COLUMN audit.routing_misses.rule_id IS 'The rule.';
COMMENT ON COLUMN audit.routing_misses.how IS 'broken or fetched.';
COMMENT ON COLUMN audit.routing_misses.task IS 'The start of what the session had last been asked.';

CREATE VIEW audit.rules_never_routed AS
SELECT fleet, rule_id, changed_in, changed_at
FROM audit.live_rules AS live
WHERE routable AND fleet <> '@org' AND NOT EXISTS (
    SELECT FROM audit.deliveries AS d, unnest(d.rule_ids || d.summarized_rule_ids) AS shown (rule_id)
    WHERE d.cause <> 'fetch' AND d.fleet = live.fleet AND shown.rule_id = live.rule_id);
COMMENT ON VIEW audit.rules_never_routed IS 'The live rules that routing may show, and that are in no delivery which the ledger still holds. It reads every delivery.';
COMMENT ON COLUMN audit.rules_never_routed.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.rules_never_routed.rule_id IS 'The rule.';
COMMENT ON COLUMN audit.rules_never_routed.changed_in IS 'The revision that added it or last changed it.';
COMMENT ON COLUMN audit.rules_never_routed.changed_at IS 'When that was published.';
