-- The ledger stores a halt as a denial that names the halt's escalation, which is raised just after
-- it and is never pruned. So the view can say halt of every such decision, however old.

CREATE OR REPLACE VIEW audit.decisions AS
SELECT e.fleet || ':' || e.seq || ':' || left(e.hash, 8) AS decision_id,
       e.fleet,
       e.seq,
       e.occurred_at,
       e.session_id,
       e.actor,
       CASE WHEN e.body ->> 'effect' = 'deny' AND e.body ->> 'escalation_id' IS NOT NULL AND 'halt' = (
                SELECT s.body ->> 'kind' FROM audit.events AS s
                WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.seq > e.seq AND s.kind || '' = 'escalation_raised'
                  AND s.body ->> 'id' = e.body ->> 'escalation_id' LIMIT 1)
            THEN 'halt' ELSE e.body ->> 'effect' END AS effect,
       ARRAY(SELECT json_array_elements_text(e.body -> 'rules')) AS rule_ids,
       e.body -> 'action' ->> 'tool' AS tool,
       e.body -> 'action' ->> 'command' AS command,
       e.body -> 'action' ->> 'path' AS path,
       (e.body -> 'action' -> 'arguments')::jsonb AS arguments,
       (e.body ->> 'revision')::bigint AS revision,
       e.body ->> 'escalation_id' AS escalation_id,
       (SELECT s.body ->> 'agent' FROM audit.events AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind || '' = 'session_started' LIMIT 1) AS agent
FROM audit.events AS e
WHERE e.kind = 'decision';
COMMENT ON COLUMN audit.decisions.effect IS 'allow, warn, ask, deny or halt. A confirm is an ask. A halt is the action that halted its session; those after it are denied.';
COMMENT ON COLUMN audit.decisions.escalation_id IS 'The ask or halt that it raised, or the ask whose answer decided it.';
