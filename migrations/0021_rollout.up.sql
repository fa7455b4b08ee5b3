-- Rules in shadow, and exceptions.

-- A test of the text, since a test of the JSON would parse every decision as it is appended. It lets in a few too many.
CREATE INDEX CONCURRENTLY ledger_shadowed ON charter.ledger (fleet, seq) WHERE kind = 'decision' AND strpos(body::text, '"shadowed"') > 0;

CREATE VIEW audit.shadow_decisions AS
SELECT e.fleet || ':' || e.seq || ':' || left(e.hash, 8) AS decision_id,
       hit ->> 'rule_id' AS rule_id,
       hit ->> 'effect' AS effect,
       hit ->> 'failed' IS NOT NULL AS failed,
       e.body ->> 'effect' AS actual_effect,
       e.fleet,
       e.seq,
       e.occurred_at,
       e.session_id,
       e.actor,
       (SELECT s.body ->> 'agent' FROM charter.ledger AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind || '' = 'session_started' LIMIT 1) AS agent,
       e.body -> 'action' ->> 'tool' AS tool,
       e.body -> 'action' ->> 'command' AS command,
       e.body -> 'action' ->> 'path' AS path,
       (e.body -> 'action' -> 'arguments')::jsonb AS arguments,
       (e.body ->> 'revision')::bigint AS revision
FROM audit.events AS e, json_array_elements(e.body -> 'shadowed') AS hit
WHERE e.kind = 'decision' AND strpos(e.body::text, '"shadowed"') > 0;
COMMENT ON VIEW audit.shadow_decisions IS 'Each time that a rule in shadow would have fired. It reads only those decisions, however many others there are.';
COMMENT ON COLUMN audit.shadow_decisions.decision_id IS 'The decision on the action.';
COMMENT ON COLUMN audit.shadow_decisions.rule_id IS 'The rule in shadow.';
COMMENT ON COLUMN audit.shadow_decisions.effect IS 'What it would have done: warn, confirm, ask, deny or halt.';
COMMENT ON COLUMN audit.shadow_decisions.failed IS 'Whether that is because its condition or its limit could not be evaluated.';
COMMENT ON COLUMN audit.shadow_decisions.actual_effect IS 'What the enforced rules did: allow, warn, ask or deny.';
COMMENT ON COLUMN audit.shadow_decisions.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.shadow_decisions.seq IS 'The decision''s place in its ledger.';
COMMENT ON COLUMN audit.shadow_decisions.occurred_at IS 'When the action was checked.';
COMMENT ON COLUMN audit.shadow_decisions.session_id IS 'The session.';
COMMENT ON COLUMN audit.shadow_decisions.actor IS 'The principal that asked.';
COMMENT ON COLUMN audit.shadow_decisions.agent IS 'The session''s agent.';
COMMENT ON COLUMN audit.shadow_decisions.tool IS 'The tool, such as Bash or Write.';
COMMENT ON COLUMN audit.shadow_decisions.command IS 'The command line.';
COMMENT ON COLUMN audit.shadow_decisions.path IS 'The file read or written.';
COMMENT ON COLUMN audit.shadow_decisions.arguments IS 'The arguments of any other tool.';
COMMENT ON COLUMN audit.shadow_decisions.revision IS 'The revision that decided.';

CREATE VIEW audit.exceptions AS
SELECT e.body ->> 'id' AS exception_id,
       e.fleet,
       e.body ->> 'rule_id' AS rule_id,
       e.body ->> 'principal' AS principal,
       (e.body ->> 'session_id')::uuid AS session_id,
       e.body ->> 'reason' AS reason,
       e.actor AS granted_by,
       e.occurred_at AS granted_at,
       (e.body ->> 'expires_at')::timestamptz AS expires_at,
       CASE WHEN revoked.actor IS NOT NULL THEN 'revoked' WHEN (e.body ->> 'expires_at')::timestamptz > now() THEN 'active' ELSE 'expired' END AS state,
       revoked.actor AS revoked_by,
       revoked.occurred_at AS revoked_at,
       revoked.body ->> 'reason' AS revoke_reason
FROM audit.events AS e LEFT JOIN (SELECT fleet, actor, occurred_at, body FROM audit.events WHERE kind = 'exception_revoked') AS revoked
    ON revoked.fleet = e.fleet AND revoked.body ->> 'id' = e.body ->> 'id'
WHERE e.kind = 'exception_granted';
COMMENT ON VIEW audit.exceptions IS 'Every exception to a rule, and how it stands. With neither a principal nor a session, it covers the whole fleet.';
COMMENT ON COLUMN audit.exceptions.exception_id IS 'Its id, as in the exception_ids of decisions.';
COMMENT ON COLUMN audit.exceptions.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.exceptions.rule_id IS 'The rule that it lifts.';
COMMENT ON COLUMN audit.exceptions.principal IS 'The principal whose actions it covers, if it is for one.';
COMMENT ON COLUMN audit.exceptions.session_id IS 'The session that it covers, with its descendants, if it is for one.';
COMMENT ON COLUMN audit.exceptions.reason IS 'Why it was granted.';
COMMENT ON COLUMN audit.exceptions.granted_by IS 'The admin who granted it.';
COMMENT ON COLUMN audit.exceptions.granted_at IS 'When they did.';
COMMENT ON COLUMN audit.exceptions.expires_at IS 'When it stops holding, unless it is revoked first.';
COMMENT ON COLUMN audit.exceptions.state IS 'active, expired or revoked.';
COMMENT ON COLUMN audit.exceptions.revoked_by IS 'The admin who revoked it, or whose publish changed its rule.';
COMMENT ON COLUMN audit.exceptions.revoked_at IS 'When they did.';
COMMENT ON COLUMN audit.exceptions.revoke_reason IS 'Why they did.';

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
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind || '' = 'session_started' LIMIT 1) AS agent,
       ARRAY(SELECT json_array_elements(e.body -> 'exceptions') ->> 'id') AS exception_ids
FROM audit.events AS e
WHERE e.kind = 'decision';
COMMENT ON COLUMN audit.decisions.exception_ids IS 'The exceptions that lifted a rule which the action would have broken.';

CREATE TABLE charter.exceptions (
    id            text COLLATE "C" NOT NULL,
    fleet         text COLLATE "C" NOT NULL,
    rule_id       text NOT NULL,
    principal     text NOT NULL,
    session_id    text NOT NULL,
    reason        text NOT NULL,
    granted_by    text NOT NULL,
    granted_at    timestamptz NOT NULL,
    expires_at    timestamptz NOT NULL,
    revoked_by    text,
    revoked_at    timestamptz,
    revoke_reason text,
    PRIMARY KEY (id, fleet)
);
COMMENT ON TABLE charter.exceptions IS 'Each grant and revocation starts a new epoch of its fleet. An expiry changes no row.';

CREATE INDEX exceptions_by_expiry ON charter.exceptions (fleet, expires_at);
