-- The views for people. They show only what the hash chain covers.

CREATE TABLE charter.anchors (
    fleet     text COLLATE "C" PRIMARY KEY REFERENCES charter.heads,
    seq       bigint NOT NULL,
    hash      bytea NOT NULL,
    kept      bytea NOT NULL,
    signature bytea NOT NULL
);
COMMENT ON TABLE charter.anchors IS 'How far each ledger has been pruned, and the chain hash from which the rest goes on.';
COMMENT ON COLUMN charter.anchors.kept IS 'A digest of the entries that remain up to the anchor, which the chain can no longer vouch for.';

CREATE TABLE charter.sql_logins (
    name       text COLLATE "C" PRIMARY KEY,
    all_fleets boolean NOT NULL,
    fleets     text[] NOT NULL CHECK (all_fleets = (cardinality(fleets) = 0)),
    created_at timestamptz NOT NULL DEFAULT now()
);

-- session_user, because SET ROLE must not widen what a login sees.
CREATE VIEW charter.visible_fleets AS
SELECT head.fleet
FROM charter.heads AS head
WHERE has_table_privilege(session_user, 'charter.ledger'::regclass, 'SELECT')
   OR EXISTS (
       SELECT FROM charter.sql_logins AS login
       WHERE login.name = session_user AND (login.all_fleets OR head.fleet = ANY (login.fleets))
   );

CREATE VIEW audit.events WITH (security_barrier) AS
SELECT fleet, seq, occurred_at, kind, actor, session_id::text, body, attachment, encode(hash, 'hex') AS hash
FROM charter.ledger
WHERE fleet IN (SELECT fleet FROM charter.visible_fleets);
COMMENT ON VIEW audit.events IS 'Every ledger entry, as it was hashed. The other views are made from these.';

CREATE VIEW audit.decisions AS
SELECT fleet || ':' || seq || ':' || left(hash, 8) AS decision_id, fleet, seq, occurred_at, session_id, actor,
       body ->> 'effect' AS effect,
       ARRAY(SELECT json_array_elements_text(body -> 'rules')) AS rule_ids,
       body -> 'action' ->> 'tool' AS tool,
       body -> 'action' ->> 'command' AS command,
       body -> 'action' ->> 'path' AS path,
       (body -> 'action' -> 'arguments')::jsonb AS arguments,
       (body ->> 'revision')::bigint AS revision,
       body ->> 'escalation_id' AS escalation_id
FROM audit.events
WHERE kind = 'decision';
COMMENT ON VIEW audit.decisions IS 'Every checked action and its effect, with credentials masked and file contents cut.';
