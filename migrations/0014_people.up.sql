-- Members, groups, and who issued each token.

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
       ARRAY(SELECT json_array_elements_text(e.body -> 'groups')) AS groups
FROM audit.events AS e
WHERE e.fleet = '@org' AND e.kind IN ('principal_created', 'principal_updated', 'principal_disabled',
                                      'token_created', 'token_revoked', 'sql_login_created', 'sql_login_revoked');
COMMENT ON COLUMN audit.access_history.role IS 'The principal''s role after the change, or member for a token that is limited to that role.';
COMMENT ON COLUMN audit.access_history.groups IS 'The principal''s groups after the change.';

-- These stop the replicas until the commit, so they come last. Only the rows of principals and of their own tokens are read.
ALTER TABLE charter.principals
    DROP CONSTRAINT principals_role_check,
    ADD CONSTRAINT principals_role_check CHECK (role IN ('auditor', 'approver', 'admin', 'orchestrator', 'member')),
    ADD COLUMN groups text[] NOT NULL DEFAULT '{}';

ALTER TABLE charter.tokens ADD COLUMN role text, ADD COLUMN issued_by text;
COMMENT ON COLUMN charter.tokens.role IS 'The role that the token has in place of its principal''s, if any.';
COMMENT ON COLUMN charter.tokens.issued_by IS 'A copy of the actor of the token''s entry. Where it is null, the entry is read.';

UPDATE charter.tokens SET issued_by = made.actor FROM charter.ledger AS made
WHERE tokens.session_id IS NULL AND made.fleet = '@org' AND made.kind = 'token_created' AND made.body ->> 'id' = tokens.id;
