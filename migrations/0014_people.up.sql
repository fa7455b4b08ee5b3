-- Members, groups, who issued each token, and SQL logins that see one person's sessions.

-- Each member has external ids of their own. Among orchestrators, charter.versions keeps an id from being taken twice.
CREATE UNIQUE INDEX CONCURRENTLY sessions_by_external_id ON charter.sessions (fleet, external_id, started_by) WHERE external_id IS NOT NULL;

ALTER TABLE charter.sql_logins ADD COLUMN principal text COLLATE "C";
COMMENT ON COLUMN charter.sql_logins.principal IS 'Set if the login sees only the sessions that this principal started.';

-- The fleets of which a login sees every entry. A view that knows nothing of principals thus shows their logins nothing.
CREATE OR REPLACE VIEW charter.visible_fleets AS
SELECT head.fleet
FROM charter.heads AS head
WHERE has_table_privilege(session_user, 'charter.ledger'::regclass, 'SELECT')
   OR EXISTS (
       SELECT FROM charter.sql_logins AS login
       WHERE login.name = session_user AND login.principal IS NULL AND (login.all_fleets OR head.fleet = ANY (login.fleets))
   );

-- The fleets of which a login sees any entry. A principal's login loses what the principal loses.
CREATE VIEW charter.login_fleets AS
SELECT fleet FROM charter.visible_fleets
UNION ALL
SELECT head.fleet
FROM charter.sql_logins AS login JOIN charter.principals AS person ON person.name = login.principal, charter.heads AS head
WHERE login.name = session_user AND NOT person.disabled
  AND (login.all_fleets OR head.fleet = ANY (login.fleets)) AND (person.all_fleets OR head.fleet = ANY (person.fleets));
GRANT SELECT ON charter.login_fleets TO PUBLIC;

-- A function, so that its cost is fixed and does not enter the plans of the logins that never call it.
CREATE FUNCTION charter.login_sessions() RETURNS SETOF uuid
LANGUAGE sql STABLE SECURITY DEFINER PARALLEL SAFE ROWS 100 SET search_path = pg_catalog, pg_temp AS $$
    SELECT s.id FROM charter.sql_logins AS login, charter.login_fleets AS visible, charter.sessions AS s
    WHERE login.name = session_user AND s.fleet = visible.fleet AND s.started_by = login.principal AND s.started_at > '-infinity'
$$;
GRANT EXECUTE ON FUNCTION charter.login_sessions TO PUBLIC;

ALTER POLICY own_fleets ON charter.visible_ledger USING (fleet = ANY (ARRAY(SELECT fleet FROM charter.login_fleets)));
CREATE POLICY own_sessions ON charter.visible_ledger AS RESTRICTIVE FOR SELECT
    USING (EXISTS (SELECT FROM charter.visible_fleets) OR session_id IN (SELECT charter.login_sessions()));

CREATE OR REPLACE VIEW audit.skill_activations WITH (security_barrier) AS
SELECT fleet, session_id, body ->> 'skill_fleet' AS skill_fleet, body ->> 'name' AS skill, body ->> 'version' AS version,
       body ->> 'digest' AS digest, body ->> 'source' AS source, ARRAY(SELECT json_array_elements_text(body -> 'checks')) AS checks,
       actor, occurred_at, seq
FROM charter.ledger
WHERE kind = 'skill_activated' AND fleet = ANY (ARRAY(SELECT fleet FROM charter.login_fleets))
  AND (EXISTS (SELECT FROM charter.visible_fleets) OR session_id IN (SELECT charter.login_sessions()));

CREATE OR REPLACE VIEW audit.access_history AS
SELECT e.seq,
       e.occurred_at,
       e.actor,
       e.kind AS action,
       coalesce(e.body ->> 'name', e.body ->> 'principal') AS name,
       e.body ->> 'role' AS role,
       coalesce((e.body ->> 'all_fleets')::boolean, false) AS all_fleets,
       ARRAY(SELECT json_array_elements_text(e.body -> 'fleets')) AS fleets,
       e.body ->> 'id' AS token_id,
       (e.body ->> 'expires_at')::timestamptz AS expires_at,
       e.body ->> 'reason' AS reason,
       ARRAY(SELECT json_array_elements_text(e.body -> 'groups')) AS groups,
       CASE WHEN e.kind IN ('sql_login_created', 'sql_login_revoked') THEN e.body ->> 'principal' END AS login_principal
FROM audit.events AS e
WHERE e.fleet = '@org' AND e.kind IN ('principal_created', 'principal_updated', 'principal_disabled',
                                      'token_created', 'token_revoked', 'sql_login_created', 'sql_login_revoked');
COMMENT ON COLUMN audit.access_history.role IS 'The principal''s role after the change, or member for a token that is limited to that role.';
COMMENT ON COLUMN audit.access_history.groups IS 'The principal''s groups after the change.';
COMMENT ON COLUMN audit.access_history.login_principal IS 'The principal to whose sessions a SQL login is limited.';

-- These stop the replicas until the commit, so they come last. Only the rows of principals and of their own tokens are read.
ALTER TABLE charter.principals
    DROP CONSTRAINT principals_role_check,
    ADD CONSTRAINT principals_role_check CHECK (role IN ('auditor', 'approver', 'admin', 'orchestrator', 'member')),
    ADD COLUMN groups text[] NOT NULL DEFAULT '{}';

ALTER TABLE charter.sessions ADD COLUMN owner text COLLATE "C" NOT NULL DEFAULT '', DROP CONSTRAINT sessions_fleet_external_id_key;
COMMENT ON COLUMN charter.sessions.owner IS 'The member who has its workspace and its external id to themselves; empty if orchestrators share them.';

ALTER TABLE charter.tokens ADD COLUMN role text, ADD COLUMN issued_by text;
COMMENT ON COLUMN charter.tokens.role IS 'The role that the token has in place of its principal''s, if any.';
COMMENT ON COLUMN charter.tokens.issued_by IS 'A copy of the actor of the token''s entry. Where it is null, the entry is read.';

UPDATE charter.tokens SET issued_by = made.actor FROM charter.ledger AS made
WHERE tokens.session_id IS NULL AND made.fleet = '@org' AND made.kind = 'token_created' AND made.body ->> 'id' = tokens.id;
