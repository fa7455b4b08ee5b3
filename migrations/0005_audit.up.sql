-- Pruning, SQL logins, and the views for people, which show only what the hash chain covers.

CREATE TABLE charter.anchors (
    fleet     text COLLATE "C" PRIMARY KEY REFERENCES charter.heads,
    seq       bigint NOT NULL,
    hash      bytea NOT NULL,
    kept      bytea NOT NULL,
    signature bytea NOT NULL
);
COMMENT ON TABLE charter.anchors IS 'How far each ledger has been pruned, and the chain hash from which the rest goes on.';
COMMENT ON COLUMN charter.anchors.kept IS 'A digest of the entries that remain up to the anchor, which the chain can no longer vouch for.';

-- A prune moves the anchor and deletes in one transaction, so at any other time no row qualifies.
CREATE FUNCTION charter.refuse_unless_pruned() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (
        SELECT bool_and(removed.kind IN ('decision', 'result', 'delivery') AND removed.seq <= coalesce(anchors.seq, 0))
        FROM removed LEFT JOIN charter.anchors USING (fleet)
    ) THEN
        RETURN NULL;
    END IF;
    RAISE EXCEPTION 'DELETE on charter.ledger is refused: history is append-only'
        USING ERRCODE = 'integrity_constraint_violation', HINT = 'charter audit prune drops old decisions.';
END $$;

DROP TRIGGER append_only ON charter.ledger;
CREATE TRIGGER append_only BEFORE UPDATE OR TRUNCATE ON charter.ledger
    FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();
CREATE TRIGGER only_pruned AFTER DELETE ON charter.ledger REFERENCING OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_unless_pruned();
CREATE TRIGGER never_removed BEFORE DELETE OR TRUNCATE ON charter.anchors
    FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();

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

-- USAGE on the schema is what admits a login, so views added later need no grant of their own.
-- Each must read audit.events and nothing else: that is where rows are limited to a login's fleets.
ALTER DEFAULT PRIVILEGES IN SCHEMA audit GRANT SELECT ON TABLES TO PUBLIC;

-- Postgres pushes no join condition through a security barrier, but it does push a comparison with
-- a parameter. So the views below look up single entries with subqueries, which reach the indexes.
-- `kind || ''` keeps one to the session's index: Postgres 18 would look through the fleet's sessions.

CREATE VIEW audit.events WITH (security_barrier) AS
SELECT e.fleet,
       e.seq,
       e.occurred_at,
       e.kind,
       e.actor,
       e.session_id,
       e.body,
       e.attachment,
       encode(e.hash, 'hex') AS hash,
       e.answers_seq
FROM charter.ledger AS e
WHERE e.fleet = ANY (ARRAY(SELECT fleet FROM charter.visible_fleets));
COMMENT ON VIEW audit.events IS 'Every ledger entry, as it was hashed. The other views are made from these.';
COMMENT ON COLUMN audit.events.fleet IS 'The fleet, or @org for the organisation.';
COMMENT ON COLUMN audit.events.seq IS 'The entry''s place in its ledger, from 1. Only pruning leaves gaps.';
COMMENT ON COLUMN audit.events.occurred_at IS 'When it was recorded; never earlier than the entry before it.';
COMMENT ON COLUMN audit.events.kind IS 'What it records, such as decision or published.';
COMMENT ON COLUMN audit.events.actor IS 'The principal that caused it, or @charter.';
COMMENT ON COLUMN audit.events.session_id IS 'The session that it is about, if any.';
COMMENT ON COLUMN audit.events.body IS 'What happened; the keys depend on the kind.';
COMMENT ON COLUMN audit.events.attachment IS 'The stored output of a result, or the stored report of a verdict.';
COMMENT ON COLUMN audit.events.hash IS 'The chain hash after it.';
COMMENT ON COLUMN audit.events.answers_seq IS 'The decision that a result answers.';

CREATE VIEW audit.sessions AS
SELECT e.fleet,
       e.session_id,
       e.body ->> 'agent' AS agent,
       e.body ->> 'task' AS task,
       e.body ->> 'task_type' AS task_type,
       e.body ->> 'workspace_root' AS workspace_root,
       e.body ->> 'workspace_id' AS workspace_id,
       (e.body ->> 'parent_id')::uuid AS parent_id,
       e.body ->> 'external_id' AS external_id,
       coalesce((e.body -> 'labels')::jsonb, '{}') AS labels,
       e.actor AS started_by,
       e.occurred_at AS started_at,
       (SELECT CASE WHEN s.kind = 'session_ended' THEN s.occurred_at END FROM audit.events AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind IN ('session_ended', 'session_reopened') ORDER BY s.seq DESC LIMIT 1) AS ended_at,
       coalesce((SELECT s.kind = 'session_halted' FROM audit.events AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind IN ('session_halted', 'session_resumed') ORDER BY s.seq DESC LIMIT 1), false) AS halted,
       (SELECT s.body ->> 'outcome' FROM audit.events AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind = 'verdict' ORDER BY s.seq DESC LIMIT 1) AS outcome
FROM audit.events AS e
WHERE e.kind = 'session_started';
COMMENT ON VIEW audit.sessions IS 'Every session, and how it stands.';
COMMENT ON COLUMN audit.sessions.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.sessions.session_id IS 'The session.';
COMMENT ON COLUMN audit.sessions.agent IS 'The agent.';
COMMENT ON COLUMN audit.sessions.task IS 'What it was asked to do.';
COMMENT ON COLUMN audit.sessions.task_type IS 'The type of task that the orchestrator gave.';
COMMENT ON COLUMN audit.sessions.workspace_root IS 'Its working folder.';
COMMENT ON COLUMN audit.sessions.workspace_id IS 'The workspace, which sessions may share.';
COMMENT ON COLUMN audit.sessions.parent_id IS 'The session that spawned it.';
COMMENT ON COLUMN audit.sessions.external_id IS 'The orchestrator''s own id for it.';
COMMENT ON COLUMN audit.sessions.labels IS 'The orchestrator''s labels.';
COMMENT ON COLUMN audit.sessions.started_by IS 'The principal that started it.';
COMMENT ON COLUMN audit.sessions.started_at IS 'When it started.';
COMMENT ON COLUMN audit.sessions.ended_at IS 'When it ended; null while it is open.';
COMMENT ON COLUMN audit.sessions.halted IS 'Whether it has a halt of its own, apart from an ancestor''s or the fleet''s.';
COMMENT ON COLUMN audit.sessions.outcome IS 'Its latest verdict: accepted, rejected or unverified.';

CREATE VIEW audit.decisions AS
SELECT e.fleet || ':' || e.seq || ':' || left(e.hash, 8) AS decision_id,
       e.fleet,
       e.seq,
       e.occurred_at,
       e.session_id,
       e.actor,
       e.body ->> 'effect' AS effect,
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
COMMENT ON VIEW audit.decisions IS 'Every checked action and its effect, with credentials masked and file contents cut.';
COMMENT ON COLUMN audit.decisions.decision_id IS 'The id that CheckAction returned. Its parts fleet and seq are quicker to search by.';
COMMENT ON COLUMN audit.decisions.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.decisions.seq IS 'The entry''s place in its ledger.';
COMMENT ON COLUMN audit.decisions.occurred_at IS 'When it was recorded.';
COMMENT ON COLUMN audit.decisions.session_id IS 'The session.';
COMMENT ON COLUMN audit.decisions.actor IS 'The principal that asked.';
COMMENT ON COLUMN audit.decisions.effect IS 'allow, warn, ask, deny or halt.';
COMMENT ON COLUMN audit.decisions.rule_ids IS 'The rules that the action broke.';
COMMENT ON COLUMN audit.decisions.tool IS 'The tool, such as Bash or Write.';
COMMENT ON COLUMN audit.decisions.command IS 'The command line.';
COMMENT ON COLUMN audit.decisions.path IS 'The file read or written.';
COMMENT ON COLUMN audit.decisions.arguments IS 'The arguments of any other tool.';
COMMENT ON COLUMN audit.decisions.revision IS 'The revision that decided.';
COMMENT ON COLUMN audit.decisions.escalation_id IS 'The ask that it raised, or whose approval it used.';
COMMENT ON COLUMN audit.decisions.agent IS 'The session''s agent.';

CREATE VIEW audit.results AS
SELECT e.fleet,
       e.seq,
       e.occurred_at,
       e.session_id,
       e.actor,
       (SELECT d.decision_id FROM audit.decisions AS d WHERE d.fleet = e.fleet AND d.seq = e.answers_seq) AS decision_id,
       e.answers_seq AS decision_seq,
       (e.body ->> 'exit_code')::int AS exit_code,
       coalesce((e.body ->> 'background')::boolean, false) AS background,
       e.attachment AS output,
       coalesce((e.body ->> 'output_bytes')::bigint, 0) AS output_bytes,
       e.body ->> 'output_digest' AS output_digest
FROM audit.events AS e
WHERE e.kind = 'result';
COMMENT ON VIEW audit.results IS 'What the orchestrator saw when it ran a permitted action.';
COMMENT ON COLUMN audit.results.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.results.seq IS 'The entry''s place in its ledger.';
COMMENT ON COLUMN audit.results.occurred_at IS 'When it was recorded.';
COMMENT ON COLUMN audit.results.session_id IS 'The session.';
COMMENT ON COLUMN audit.results.actor IS 'The orchestrator that recorded it.';
COMMENT ON COLUMN audit.results.decision_id IS 'The decision that it answers; null once that is pruned.';
COMMENT ON COLUMN audit.results.decision_seq IS 'The place of that decision.';
COMMENT ON COLUMN audit.results.exit_code IS 'The exit code; null when it is not known.';
COMMENT ON COLUMN audit.results.background IS 'Whether the action was still running.';
COMMENT ON COLUMN audit.results.output IS 'The head and tail of the output, with credentials masked.';
COMMENT ON COLUMN audit.results.output_bytes IS 'The size of the whole output.';
COMMENT ON COLUMN audit.results.output_digest IS 'The digest of the whole output.';

CREATE VIEW audit.deliveries AS
SELECT e.fleet,
       e.seq,
       e.occurred_at,
       e.session_id,
       (e.body ->> 'revision')::bigint AS revision,
       coalesce((e.body ->> 'constitution')::boolean, false) AS constitution,
       ARRAY(SELECT json_array_elements_text(e.body -> 'rules')) AS rule_ids,
       ARRAY(SELECT json_array_elements_text(e.body -> 'summarized')) AS summarized_rule_ids,
       ARRAY(SELECT json_array_elements_text(e.body -> 'skills')) AS skills
FROM audit.events AS e
WHERE e.kind = 'delivery';
COMMENT ON VIEW audit.deliveries IS 'What each session was shown.';
COMMENT ON COLUMN audit.deliveries.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.deliveries.seq IS 'The entry''s place in its ledger.';
COMMENT ON COLUMN audit.deliveries.occurred_at IS 'When it was recorded.';
COMMENT ON COLUMN audit.deliveries.session_id IS 'The session.';
COMMENT ON COLUMN audit.deliveries.revision IS 'The revision that the rules came from.';
COMMENT ON COLUMN audit.deliveries.constitution IS 'Whether the constitution''s text was shown.';
COMMENT ON COLUMN audit.deliveries.rule_ids IS 'The rules shown whole.';
COMMENT ON COLUMN audit.deliveries.summarized_rule_ids IS 'The rules of which only a summary was shown.';
COMMENT ON COLUMN audit.deliveries.skills IS 'The skills offered.';

CREATE VIEW audit.verdicts AS
SELECT e.fleet,
       e.seq,
       e.occurred_at,
       e.session_id,
       (SELECT s.body ->> 'agent' FROM audit.events AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind || '' = 'session_started' LIMIT 1) AS agent,
       e.actor,
       e.body ->> 'outcome' AS outcome,
       (e.body ->> 'attempt')::bigint AS attempt,
       e.body ->> 'profile' AS profile,
       coalesce((e.body ->> 'nothing_owed')::boolean, false) AS nothing_owed,
       e.body ->> 'reason' AS reason,
       e.attachment AS report,
       (e.body ->> 'revision')::bigint AS revision,
       e.body ->> 'escalation_id' AS escalation_id
FROM audit.events AS e
WHERE e.kind = 'verdict';
COMMENT ON VIEW audit.verdicts IS 'The evidence gate''s answer to each report, and to work that ended without one.';
COMMENT ON COLUMN audit.verdicts.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.verdicts.seq IS 'The entry''s place in its ledger.';
COMMENT ON COLUMN audit.verdicts.occurred_at IS 'When it was recorded.';
COMMENT ON COLUMN audit.verdicts.session_id IS 'The session.';
COMMENT ON COLUMN audit.verdicts.agent IS 'The session''s agent.';
COMMENT ON COLUMN audit.verdicts.actor IS 'The principal that reported, or @charter when nobody did.';
COMMENT ON COLUMN audit.verdicts.outcome IS 'accepted, rejected or unverified.';
COMMENT ON COLUMN audit.verdicts.attempt IS 'Which report this was since the work was last settled, from 1; 0 when there was none.';
COMMENT ON COLUMN audit.verdicts.profile IS 'The gate profile that applied.';
COMMENT ON COLUMN audit.verdicts.nothing_owed IS 'Whether the session had done no work to account for.';
COMMENT ON COLUMN audit.verdicts.reason IS 'Why the outcome is unverified.';
COMMENT ON COLUMN audit.verdicts.report IS 'The report, as stored.';
COMMENT ON COLUMN audit.verdicts.revision IS 'The revision that decided.';
COMMENT ON COLUMN audit.verdicts.escalation_id IS 'The escalation that it raised.';

CREATE VIEW audit.findings AS
SELECT e.fleet,
       e.seq AS verdict_seq,
       e.occurred_at,
       e.session_id,
       (SELECT s.body ->> 'agent' FROM audit.events AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind || '' = 'session_started' LIMIT 1) AS agent,
       e.body ->> 'outcome' AS outcome,
       finding ->> 'failure_mode' AS failure_mode,
       finding ->> 'criterion' AS criterion,
       finding ->> 'message' AS message,
       finding ->> 'mend' AS mend,
       (finding ->> 'seq')::bigint AS cited_seq
FROM audit.events AS e, json_array_elements(e.body -> 'findings') AS finding
WHERE e.kind = 'verdict';
COMMENT ON VIEW audit.findings IS 'Each reason for which the evidence gate did not accept a report.';
COMMENT ON COLUMN audit.findings.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.findings.verdict_seq IS 'The place of the verdict.';
COMMENT ON COLUMN audit.findings.occurred_at IS 'When it was recorded.';
COMMENT ON COLUMN audit.findings.session_id IS 'The session.';
COMMENT ON COLUMN audit.findings.agent IS 'The session''s agent.';
COMMENT ON COLUMN audit.findings.outcome IS 'The verdict''s outcome.';
COMMENT ON COLUMN audit.findings.failure_mode IS 'One of the seven modes, such as phantom_verification.';
COMMENT ON COLUMN audit.findings.criterion IS 'The criterion that was not met.';
COMMENT ON COLUMN audit.findings.message IS 'The words or the recorded event at fault.';
COMMENT ON COLUMN audit.findings.mend IS 'What would have satisfied the gate.';
COMMENT ON COLUMN audit.findings.cited_seq IS 'The entry that the message cites.';

CREATE VIEW audit.escalations AS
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
FROM audit.events AS e LEFT JOIN audit.events AS answer
    ON answer.kind = 'escalation_resolved' AND answer.fleet = e.fleet AND answer.body ->> 'id' = e.body ->> 'id'
WHERE e.kind = 'escalation_raised';
COMMENT ON VIEW audit.escalations IS 'Everything that was put before a person, and their answer.';
COMMENT ON COLUMN audit.escalations.escalation_id IS 'The escalation''s id.';
COMMENT ON COLUMN audit.escalations.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.escalations.session_id IS 'The session, if it is about one.';
COMMENT ON COLUMN audit.escalations.agent IS 'That session''s agent.';
COMMENT ON COLUMN audit.escalations.kind IS 'ask, halt, violation, unverified or drift.';
COMMENT ON COLUMN audit.escalations.summary IS 'What happened.';
COMMENT ON COLUMN audit.escalations.rule_ids IS 'The rules concerned.';
COMMENT ON COLUMN audit.escalations.command IS 'The command line of the action concerned.';
COMMENT ON COLUMN audit.escalations.path IS 'The file of the action concerned.';
COMMENT ON COLUMN audit.escalations.raised_at IS 'When it was raised.';
COMMENT ON COLUMN audit.escalations.state IS 'open, approved, rejected or acknowledged.';
COMMENT ON COLUMN audit.escalations.resolved_by IS 'The principal that answered.';
COMMENT ON COLUMN audit.escalations.role IS 'The role in which they did.';
COMMENT ON COLUMN audit.escalations.resolved_at IS 'When they did.';
COMMENT ON COLUMN audit.escalations.reason IS 'Their reason.';
COMMENT ON COLUMN audit.escalations.expires_at IS 'When an approval lapses unless it is used.';

CREATE VIEW audit.revisions AS
SELECT e.fleet,
       (e.body ->> 'revision')::bigint AS revision,
       e.body ->> 'digest' AS digest,
       (e.body ->> 'org_revision')::bigint AS org_revision,
       e.actor AS published_by,
       e.occurred_at AS published_at,
       lead(e.occurred_at) OVER (PARTITION BY e.fleet ORDER BY e.seq) AS replaced_at,
       e.body ->> 'reason' AS reason,
       (e.body ->> 'rollback_of')::bigint AS rollback_of
FROM audit.events AS e
WHERE e.kind = 'published';
COMMENT ON VIEW audit.revisions IS 'Every revision of each constitution, and the time for which it was live.';
COMMENT ON COLUMN audit.revisions.fleet IS 'The fleet, or @org for the organisation.';
COMMENT ON COLUMN audit.revisions.revision IS 'Its number.';
COMMENT ON COLUMN audit.revisions.digest IS 'The digest of the fleet''s own files; null if it has none.';
COMMENT ON COLUMN audit.revisions.org_revision IS 'The organisation''s revision beneath it.';
COMMENT ON COLUMN audit.revisions.published_by IS 'The principal that published it.';
COMMENT ON COLUMN audit.revisions.published_at IS 'When it went live.';
COMMENT ON COLUMN audit.revisions.replaced_at IS 'When the next one went live; null for the live one.';
COMMENT ON COLUMN audit.revisions.reason IS 'Why it was published.';
COMMENT ON COLUMN audit.revisions.rollback_of IS 'The revision whose files it published again.';

CREATE VIEW audit.constraint_changes AS
SELECT e.fleet,
       (e.body ->> 'revision')::bigint AS revision,
       changed ->> 'id' AS constraint_id,
       changed ->> 'change' AS change,
       changed ->> 'source' AS canonical_source,
       changed ->> 'digest' AS digest,
       e.actor,
       e.body ->> 'reason' AS reason,
       e.occurred_at
FROM audit.events AS e, json_array_elements(e.body -> 'constraints') AS changed
WHERE e.kind = 'published';
COMMENT ON VIEW audit.constraint_changes IS 'What each revision did to each constraint.';
COMMENT ON COLUMN audit.constraint_changes.fleet IS 'The fleet, or @org for the organisation.';
COMMENT ON COLUMN audit.constraint_changes.revision IS 'The revision.';
COMMENT ON COLUMN audit.constraint_changes.constraint_id IS 'The constraint.';
COMMENT ON COLUMN audit.constraint_changes.change IS 'added, changed or removed.';
COMMENT ON COLUMN audit.constraint_changes.canonical_source IS 'Its canonical source.';
COMMENT ON COLUMN audit.constraint_changes.digest IS 'Its digest, to which approved skills are pinned.';
COMMENT ON COLUMN audit.constraint_changes.actor IS 'The principal that published the revision.';
COMMENT ON COLUMN audit.constraint_changes.reason IS 'Why they did.';
COMMENT ON COLUMN audit.constraint_changes.occurred_at IS 'When it was recorded.';

CREATE VIEW audit.access_history AS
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
       e.body ->> 'reason' AS reason
FROM audit.events AS e
WHERE e.fleet = '@org' AND e.kind IN ('principal_created', 'principal_updated', 'principal_disabled',
                                      'token_created', 'token_revoked', 'sql_login_created', 'sql_login_revoked');
COMMENT ON VIEW audit.access_history IS 'Every change to principals, their tokens and SQL logins. It is the organisation''s, so only a login of all fleets sees rows.';
COMMENT ON COLUMN audit.access_history.seq IS 'The entry''s place in the organisation''s ledger.';
COMMENT ON COLUMN audit.access_history.occurred_at IS 'When it was recorded.';
COMMENT ON COLUMN audit.access_history.actor IS 'The admin that made the change, or @charter.';
COMMENT ON COLUMN audit.access_history.action IS 'principal_created, principal_updated, principal_disabled, token_created, token_revoked, sql_login_created or sql_login_revoked.';
COMMENT ON COLUMN audit.access_history.name IS 'The principal or SQL login.';
COMMENT ON COLUMN audit.access_history.role IS 'The principal''s role after the change.';
COMMENT ON COLUMN audit.access_history.all_fleets IS 'Whether the principal or login reaches every fleet; false on the row of a token.';
COMMENT ON COLUMN audit.access_history.fleets IS 'Otherwise the fleets that it reaches.';
COMMENT ON COLUMN audit.access_history.token_id IS 'The token.';
COMMENT ON COLUMN audit.access_history.expires_at IS 'When the token lapses.';
COMMENT ON COLUMN audit.access_history.reason IS 'The reason given, or what a new token is for.';
