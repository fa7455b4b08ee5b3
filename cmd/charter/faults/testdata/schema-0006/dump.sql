

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA audit;


COMMENT ON SCHEMA audit IS 'Stable views of Charter''s history, for people and reports.';


CREATE SCHEMA charter;


COMMENT ON SCHEMA charter IS 'Charter''s own tables. They may change in any release: query schema audit instead.';


CREATE FUNCTION charter.append(fleets text[], slots integer[], epochs bigint[], kinds text[], actors text[], session_ids uuid[], answers bigint[], bodies json[], attachments text[], escalation_ids text[], digests bytea[], OUT seqs bigint[], OUT hashes bytea[]) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    AS $$
DECLARE
    head_seqs   bigint[];
    head_hashes bytea[];
    head_epochs bigint[];
    head_times  timestamptz[];
    head_micros bytea[];
    answered    text[] := '{}';
    slot        int;
BEGIN
    -- A reply promises that its entry is on disk, whatever the server's default.
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;

    SELECT array_agg(seq), array_agg(hash), array_agg(epoch), array_agg(next_time),
           array_agg(int8send((extract(epoch FROM next_time) * 1000000)::bigint))
    INTO head_seqs, head_hashes, head_epochs, head_times, head_micros
    FROM (
        SELECT seq, hash, epoch, greatest(occurred_at, statement_timestamp()) AS next_time
        FROM charter.heads WHERE fleet = ANY (fleets) ORDER BY fleet FOR NO KEY UPDATE
    ) AS locked;
    IF cardinality(head_seqs) IS DISTINCT FROM cardinality(fleets) THEN
        RAISE EXCEPTION 'a fleet among % has no ledger', fleets USING ERRCODE = 'foreign_key_violation';
    END IF;

    -- From here each statement takes its snapshot under the locks, and so sees every earlier entry.
    seqs := array_fill(0::bigint, ARRAY[cardinality(slots)]);
    hashes := array_fill(NULL::bytea, ARRAY[cardinality(slots)]);
    FOR i IN 1 .. cardinality(slots) LOOP
        slot := slots[i];
        IF epochs[i] NOT IN (0, head_epochs[slot]) THEN
            seqs[i] := -1;
            CONTINUE;
        ELSIF answers[i] <> 0 THEN
            CONTINUE WHEN slot || ':' || answers[i] = ANY (answered)
                OR EXISTS (SELECT FROM charter.ledger WHERE fleet = fleets[slot] AND answers_seq = answers[i]);
            answered := answered || (slot || ':' || answers[i]);
        ELSIF escalation_ids[i] <> '' THEN
            INSERT INTO charter.escalations (id, fleet, session_id, kind, body, raised_at)
            VALUES (escalation_ids[i], fleets[slot], session_ids[i], bodies[i] ->> 'kind', bodies[i], head_times[slot])
            ON CONFLICT DO NOTHING;
            CONTINUE WHEN NOT FOUND;
        END IF;
        seqs[i] := head_seqs[slot] + 1;
        hashes[i] := sha256(head_hashes[slot] || int8send(seqs[i]) || head_micros[slot] || digests[i]);
        head_seqs[slot] := seqs[i];
        head_hashes[slot] := hashes[i];
    END LOOP;

    INSERT INTO charter.ledger (fleet, seq, occurred_at, kind, actor, session_id, answers_seq, body, attachment, hash)
    SELECT fleets[e.place], e.seq, head_times[e.place], e.kind, e.actor, e.session_id,
           nullif(e.answer, 0), e.body, nullif(e.attachment, ''), e.hash
    FROM (
        SELECT unnest(slots), unnest(seqs), unnest(kinds), unnest(actors), unnest(session_ids),
               unnest(answers), unnest(bodies), unnest(attachments), unnest(hashes)
    ) AS e (place, seq, kind, actor, session_id, answer, body, attachment, hash)
    WHERE e.seq > 0;

    UPDATE charter.heads AS head
    SET seq = moved.seq, hash = moved.hash, occurred_at = moved.occurred_at
    FROM unnest(fleets, head_seqs, head_hashes, head_times) AS moved (fleet, seq, hash, occurred_at)
    WHERE head.fleet = moved.fleet AND head.seq <> moved.seq;
END $$;


CREATE FUNCTION charter.guard_skill() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    fault text;
BEGIN
    IF TG_OP = 'UPDATE' AND
       (NEW.fleet, NEW.name, NEW.version, NEW.digest, NEW.inventory_only, NEW.description, NEW.source, NEW.generator,
        NEW.governance_refs, NEW.constraints, NEW.proposer, NEW.session_id, NEW.proposed_at, NEW.proposed_seq)
       IS DISTINCT FROM
       (OLD.fleet, OLD.name, OLD.version, OLD.digest, OLD.inventory_only, OLD.description, OLD.source, OLD.generator,
        OLD.governance_refs, OLD.constraints, OLD.proposer, OLD.session_id, OLD.proposed_at, OLD.proposed_seq)
    THEN
        fault := 'what was proposed never changes';
    ELSIF OLD.state IN ('rejected', 'withdrawn', 'revoked') AND NEW.state <> OLD.state THEN
        fault := 'it is ' || OLD.state || ' for good';
    ELSIF NEW.round < OLD.round THEN
        fault := 'the votes of an earlier round no longer count';
    ELSIF NEW.state = 'approved' AND OLD.state IS DISTINCT FROM 'approved'
        AND NOT (NEW.imported AND coalesce(OLD.state, 'pending') = 'pending')
        AND NOT EXISTS (
            SELECT FROM charter.skill_votes AS vote
            WHERE (vote.fleet, vote.name, vote.version, vote.digest, vote.round) = (NEW.fleet, NEW.name, NEW.version, NEW.digest, NEW.round))
    THEN
        fault := 'nobody but its proposer stands behind it: approval needs a vote';
    ELSE
        RETURN NEW;
    END IF;
    RAISE EXCEPTION 'the change to skill %@% is refused: %', NEW.name, NEW.version, fault USING ERRCODE = 'integrity_constraint_violation';
END $$;


CREATE FUNCTION charter.new_epoch() RETURNS bigint
    LANGUAGE sql
    RETURN (((('x'::text || "left"(md5((gen_random_uuid())::text), 16)))::bit(64))::bigint | (1)::bigint);


COMMENT ON FUNCTION charter.new_epoch() IS 'Random, so that a restored database cannot repeat an epoch that a replica has cached. Never 0.';


CREATE FUNCTION charter.refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION '% on %.% is refused: history is append-only', TG_OP, TG_TABLE_SCHEMA, TG_TABLE_NAME
        USING ERRCODE = 'integrity_constraint_violation';
END $$;


CREATE FUNCTION charter.refuse_unless_pruned() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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


SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE charter.heads (
    fleet text NOT NULL COLLATE pg_catalog."C",
    seq bigint DEFAULT 0 NOT NULL,
    occurred_at timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    hash bytea DEFAULT decode(repeat('00'::text, 32), 'hex'::text) NOT NULL,
    epoch bigint DEFAULT charter.new_epoch() NOT NULL
)
WITH (fillfactor='20');


COMMENT ON TABLE charter.heads IS 'The last entry of each ledger. Its row lock orders every change to the fleet; take locks in the order of fleet.';


CREATE TABLE charter.ledger (
    seq bigint NOT NULL,
    occurred_at timestamp with time zone NOT NULL,
    answers_seq bigint,
    session_id uuid,
    fleet text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    actor text NOT NULL,
    hash bytea NOT NULL,
    body json NOT NULL,
    attachment text
);


COMMENT ON COLUMN charter.ledger.answers_seq IS 'The decision that a result answers.';


COMMENT ON COLUMN charter.ledger.hash IS 'sha256(previous hash, seq, Unix microseconds, digest of the other columns); the numbers are 8 bytes, big-endian.';


CREATE TABLE charter.sql_logins (
    name text NOT NULL COLLATE pg_catalog."C",
    all_fleets boolean NOT NULL,
    fleets text[] NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT sql_logins_check CHECK ((all_fleets = (cardinality(fleets) = 0)))
);


CREATE VIEW charter.visible_fleets AS
 SELECT head.fleet
   FROM charter.heads head
  WHERE (has_table_privilege(SESSION_USER, ('charter.ledger'::regclass)::oid, 'SELECT'::text) OR (EXISTS ( SELECT
           FROM charter.sql_logins login
          WHERE ((login.name = SESSION_USER) AND (login.all_fleets OR (head.fleet = ANY (login.fleets)))))));


CREATE VIEW audit.events WITH (security_barrier='true') AS
 SELECT e.fleet,
    e.seq,
    e.occurred_at,
    e.kind,
    e.actor,
    e.session_id,
    e.body,
    e.attachment,
    encode(e.hash, 'hex'::text) AS hash,
    e.answers_seq
   FROM charter.ledger e
  WHERE (e.fleet = ANY (ARRAY( SELECT visible_fleets.fleet
           FROM charter.visible_fleets)));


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


CREATE VIEW audit.access_history AS
 SELECT e.seq,
    e.occurred_at,
    e.actor,
    e.kind AS action,
    COALESCE((e.body ->> 'name'::text), (e.body ->> 'principal'::text)) AS name,
    (e.body ->> 'role'::text) AS role,
    COALESCE(((e.body ->> 'all_fleets'::text))::boolean, false) AS all_fleets,
    ARRAY( SELECT json_array_elements_text((e.body -> 'fleets'::text)) AS json_array_elements_text) AS fleets,
    (e.body ->> 'id'::text) AS token_id,
    ((e.body ->> 'expires_at'::text))::timestamp with time zone AS expires_at,
    (e.body ->> 'reason'::text) AS reason
   FROM audit.events e
  WHERE ((e.fleet = '@org'::text) AND (e.kind = ANY (ARRAY['principal_created'::text, 'principal_updated'::text, 'principal_disabled'::text, 'token_created'::text, 'token_revoked'::text, 'sql_login_created'::text, 'sql_login_revoked'::text])));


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


CREATE VIEW audit.approval_history AS
 SELECT events.fleet,
    (events.body ->> 'name'::text) AS skill,
    (events.body ->> 'version'::text) AS version,
    (events.body ->> 'digest'::text) AS digest,
    (events.body ->> 'action'::text) AS action,
    events.actor,
    COALESCE((events.body ->> 'reason'::text), ''::text) AS reason,
    events.occurred_at,
    (events.body ->> 'role'::text) AS role,
    (events.body ->> 'state'::text) AS state,
    (events.body ->> 'proposer'::text) AS proposer,
    (events.body ->> 'source'::text) AS source,
    (events.body ->> 'generator'::text) AS generator,
    events.session_id,
    ((events.body ->> 'revision'::text))::bigint AS revision,
    (COALESCE((events.body -> 'findings'::text), '[]'::json))::jsonb AS findings,
    (events.body ->> 'refusal'::text) AS refusal,
    (events.body ->> 'refusal_message'::text) AS refusal_message,
    ((events.body ->> 'inventory_only'::text) IS NOT NULL) AS inventory_only,
    events.seq
   FROM audit.events
  WHERE (events.kind = 'skill_changed'::text);


COMMENT ON VIEW audit.approval_history IS 'Everything that happened to each skill version, refused approvals included. Order it by fleet and seq.';


COMMENT ON COLUMN audit.approval_history.fleet IS 'The fleet that owns the skill, or @org.';


COMMENT ON COLUMN audit.approval_history.skill IS 'The skill''s name.';


COMMENT ON COLUMN audit.approval_history.version IS 'Its version.';


COMMENT ON COLUMN audit.approval_history.digest IS 'The digest of its files.';


COMMENT ON COLUMN audit.approval_history.action IS 'proposed, imported, voted, approved, rolled_back, approval_refused, rejected, waived, withdrawn, superseded, deprecated, revoked, suspended, flagged, confirmed, blocked, unblocked or reviewed.';


COMMENT ON COLUMN audit.approval_history.actor IS 'The principal whose call caused it, or @charter.';


COMMENT ON COLUMN audit.approval_history.reason IS 'Why, in the actor''s words or in Charter''s.';


COMMENT ON COLUMN audit.approval_history.occurred_at IS 'When it was recorded.';


COMMENT ON COLUMN audit.approval_history.role IS 'The role of the actor''s token at the time.';


COMMENT ON COLUMN audit.approval_history.state IS 'The version''s state afterwards.';


COMMENT ON COLUMN audit.approval_history.proposer IS 'The principal that proposed the version, or @import if a publish brought it in.';


COMMENT ON COLUMN audit.approval_history.source IS 'generated or curated.';


COMMENT ON COLUMN audit.approval_history.generator IS 'The program or model that wrote it, if its proposer said.';


COMMENT ON COLUMN audit.approval_history.session_id IS 'On a proposal, the session that it came from.';


COMMENT ON COLUMN audit.approval_history.revision IS 'The revision that the findings come from.';


COMMENT ON COLUMN audit.approval_history.findings IS 'The findings that stood, with waived_by and waiver_reason on those that were waived.';


COMMENT ON COLUMN audit.approval_history.refusal IS 'On a refused approval, the cause, such as SELF_APPROVAL.';


COMMENT ON COLUMN audit.approval_history.refusal_message IS 'On a refused approval, what the caller was told.';


COMMENT ON COLUMN audit.approval_history.inventory_only IS 'Whether it is an entry of capabilities.json with no files.';


COMMENT ON COLUMN audit.approval_history.seq IS 'The entry''s place in its fleet''s ledger.';


CREATE VIEW audit.constraint_changes AS
 SELECT e.fleet,
    ((e.body ->> 'revision'::text))::bigint AS revision,
    (changed.value ->> 'id'::text) AS constraint_id,
    (changed.value ->> 'change'::text) AS change,
    (changed.value ->> 'source'::text) AS source,
    (changed.value ->> 'digest'::text) AS digest,
    e.actor,
    (e.body ->> 'reason'::text) AS reason,
    e.occurred_at
   FROM audit.events e,
    LATERAL json_array_elements((e.body -> 'constraints'::text)) changed(value)
  WHERE (e.kind = 'published'::text);


COMMENT ON VIEW audit.constraint_changes IS 'What each revision did to each constraint.';


COMMENT ON COLUMN audit.constraint_changes.fleet IS 'The fleet, or @org for the organisation.';


COMMENT ON COLUMN audit.constraint_changes.revision IS 'The revision.';


COMMENT ON COLUMN audit.constraint_changes.constraint_id IS 'The constraint.';


COMMENT ON COLUMN audit.constraint_changes.change IS 'added, changed or removed.';


COMMENT ON COLUMN audit.constraint_changes.source IS 'Its canonical source.';


COMMENT ON COLUMN audit.constraint_changes.digest IS 'Its digest, to which approved skills are pinned.';


COMMENT ON COLUMN audit.constraint_changes.actor IS 'The principal that published the revision.';


COMMENT ON COLUMN audit.constraint_changes.reason IS 'Why they did.';


COMMENT ON COLUMN audit.constraint_changes.occurred_at IS 'When it was recorded.';


CREATE VIEW audit.decisions AS
 SELECT ((((e.fleet || ':'::text) || e.seq) || ':'::text) || "left"(e.hash, 8)) AS decision_id,
    e.fleet,
    e.seq,
    e.occurred_at,
    e.session_id,
    e.actor,
    (e.body ->> 'effect'::text) AS effect,
    ARRAY( SELECT json_array_elements_text((e.body -> 'rules'::text)) AS json_array_elements_text) AS rule_ids,
    ((e.body -> 'action'::text) ->> 'tool'::text) AS tool,
    ((e.body -> 'action'::text) ->> 'command'::text) AS command,
    ((e.body -> 'action'::text) ->> 'path'::text) AS path,
    (((e.body -> 'action'::text) -> 'arguments'::text))::jsonb AS arguments,
    ((e.body ->> 'revision'::text))::bigint AS revision,
    (e.body ->> 'escalation_id'::text) AS escalation_id,
    ( SELECT (s.body ->> 'agent'::text)
           FROM audit.events s
          WHERE ((s.fleet = e.fleet) AND (s.session_id = e.session_id) AND (s.kind = 'session_started'::text))
         LIMIT 1) AS agent
   FROM audit.events e
  WHERE (e.kind = 'decision'::text);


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


CREATE VIEW audit.deliveries AS
 SELECT e.fleet,
    e.seq,
    e.occurred_at,
    e.session_id,
    ((e.body ->> 'revision'::text))::bigint AS revision,
    COALESCE(((e.body ->> 'constitution'::text))::boolean, false) AS constitution,
    ARRAY( SELECT json_array_elements_text((e.body -> 'rules'::text)) AS json_array_elements_text) AS rule_ids,
    ARRAY( SELECT json_array_elements_text((e.body -> 'summarized'::text)) AS json_array_elements_text) AS summarized_rule_ids,
    ARRAY( SELECT json_array_elements_text((e.body -> 'skills'::text)) AS json_array_elements_text) AS skills
   FROM audit.events e
  WHERE (e.kind = 'delivery'::text);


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


CREATE VIEW audit.escalations AS
 SELECT (e.body ->> 'id'::text) AS escalation_id,
    e.fleet,
    e.session_id,
    (e.body ->> 'agent'::text) AS agent,
    (e.body ->> 'kind'::text) AS kind,
    (e.body ->> 'summary'::text) AS summary,
    ARRAY( SELECT json_array_elements_text((e.body -> 'rules'::text)) AS json_array_elements_text) AS rule_ids,
    ((e.body -> 'action'::text) ->> 'command'::text) AS command,
    ((e.body -> 'action'::text) ->> 'path'::text) AS path,
    e.occurred_at AS raised_at,
    COALESCE((answer.body ->> 'state'::text), 'open'::text) AS state,
    answer.actor AS resolved_by,
    (answer.body ->> 'role'::text) AS role,
    answer.occurred_at AS resolved_at,
    (answer.body ->> 'reason'::text) AS reason,
    ((answer.body ->> 'expires_at'::text))::timestamp with time zone AS expires_at
   FROM (audit.events e
     LEFT JOIN audit.events answer ON (((answer.kind = 'escalation_resolved'::text) AND (answer.fleet = e.fleet) AND ((answer.body ->> 'id'::text) = (e.body ->> 'id'::text)))))
  WHERE (e.kind = 'escalation_raised'::text);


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


CREATE VIEW audit.findings AS
 SELECT e.fleet,
    e.seq AS verdict_seq,
    e.occurred_at,
    e.session_id,
    ( SELECT (s.body ->> 'agent'::text)
           FROM audit.events s
          WHERE ((s.fleet = e.fleet) AND (s.session_id = e.session_id) AND (s.kind = 'session_started'::text))
         LIMIT 1) AS agent,
    (e.body ->> 'outcome'::text) AS outcome,
    (finding.value ->> 'failure_mode'::text) AS failure_mode,
    (finding.value ->> 'criterion'::text) AS criterion,
    (finding.value ->> 'message'::text) AS message,
    (finding.value ->> 'mend'::text) AS mend,
    ((finding.value ->> 'seq'::text))::bigint AS cited_seq
   FROM audit.events e,
    LATERAL json_array_elements((e.body -> 'findings'::text)) finding(value)
  WHERE (e.kind = 'verdict'::text);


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


CREATE VIEW audit.skill_states AS
 SELECT step.fleet,
    step.skill,
    step.version,
    step.digest,
    step.state,
    step.occurred_at AS since,
    lead(step.occurred_at) OVER later AS until,
    lead(step.state) OVER later AS next_state,
    step.inventory_only
   FROM ( SELECT approval_history.fleet,
            approval_history.skill,
            approval_history.version,
            approval_history.digest,
            approval_history.action,
            approval_history.actor,
            approval_history.reason,
            approval_history.occurred_at,
            approval_history.role,
            approval_history.state,
            approval_history.proposer,
            approval_history.source,
            approval_history.generator,
            approval_history.session_id,
            approval_history.revision,
            approval_history.findings,
            approval_history.refusal,
            approval_history.refusal_message,
            approval_history.inventory_only,
            approval_history.seq,
            lag(approval_history.state) OVER (PARTITION BY approval_history.fleet, approval_history.skill, approval_history.version, approval_history.digest ORDER BY approval_history.seq) AS earlier_state
           FROM audit.approval_history) step
  WHERE (step.state IS DISTINCT FROM step.earlier_state)
  WINDOW later AS (PARTITION BY step.fleet, step.skill, step.version, step.digest ORDER BY step.seq);


COMMENT ON VIEW audit.skill_states IS 'Each period that a version spent in one state.';


COMMENT ON COLUMN audit.skill_states.until IS 'Null while it is still in that state.';


CREATE VIEW audit.live_skills AS
 SELECT skill_states.fleet,
    skill_states.skill,
    skill_states.version,
    skill_states.digest,
    tstzrange(skill_states.since, skill_states.until) AS live
   FROM audit.skill_states
  WHERE ((skill_states.state = 'approved'::text) AND (NOT skill_states.inventory_only));


COMMENT ON VIEW audit.live_skills IS 'When each version was approved, and so could be served. Canonical sources follow the revisions instead.';


COMMENT ON COLUMN audit.live_skills.live IS 'The period; test a moment with live @> timestamptz ''...''.';


CREATE VIEW audit.refused_approvals AS
 SELECT approval_history.fleet,
    approval_history.skill,
    approval_history.version,
    approval_history.digest,
    approval_history.actor,
    approval_history.role,
    approval_history.reason,
    approval_history.refusal,
    approval_history.refusal_message,
    approval_history.occurred_at
   FROM audit.approval_history
  WHERE (approval_history.action = 'approval_refused'::text);


COMMENT ON VIEW audit.refused_approvals IS 'The approvals, rollbacks and waivers that were attempted and refused.';


CREATE VIEW audit.results AS
 SELECT e.fleet,
    e.seq,
    e.occurred_at,
    e.session_id,
    e.actor,
    ( SELECT d.decision_id
           FROM audit.decisions d
          WHERE ((d.fleet = e.fleet) AND (d.seq = e.answers_seq))) AS decision_id,
    e.answers_seq AS decision_seq,
    ((e.body ->> 'exit_code'::text))::integer AS exit_code,
    COALESCE(((e.body ->> 'background'::text))::boolean, false) AS background,
    e.attachment AS output,
    COALESCE(((e.body ->> 'output_bytes'::text))::bigint, (0)::bigint) AS output_bytes,
    (e.body ->> 'output_digest'::text) AS output_digest
   FROM audit.events e
  WHERE (e.kind = 'result'::text);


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


CREATE VIEW audit.revisions AS
 SELECT e.fleet,
    ((e.body ->> 'revision'::text))::bigint AS revision,
    (e.body ->> 'digest'::text) AS digest,
    ((e.body ->> 'org_revision'::text))::bigint AS org_revision,
    e.actor AS published_by,
    e.occurred_at AS published_at,
    lead(e.occurred_at) OVER (PARTITION BY e.fleet ORDER BY e.seq) AS replaced_at,
    (e.body ->> 'reason'::text) AS reason,
    ((e.body ->> 'rollback_of'::text))::bigint AS rollback_of
   FROM audit.events e
  WHERE (e.kind = 'published'::text);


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


CREATE VIEW audit.sessions AS
 SELECT e.fleet,
    e.session_id,
    (e.body ->> 'agent'::text) AS agent,
    (e.body ->> 'task'::text) AS task,
    (e.body ->> 'task_type'::text) AS task_type,
    (e.body ->> 'workspace_root'::text) AS workspace_root,
    (e.body ->> 'workspace_id'::text) AS workspace_id,
    ((e.body ->> 'parent_id'::text))::uuid AS parent_id,
    (e.body ->> 'external_id'::text) AS external_id,
    COALESCE(((e.body -> 'labels'::text))::jsonb, '{}'::jsonb) AS labels,
    e.actor AS started_by,
    e.occurred_at AS started_at,
    ( SELECT
                CASE
                    WHEN (s.kind = 'session_ended'::text) THEN s.occurred_at
                    ELSE NULL::timestamp with time zone
                END AS "case"
           FROM audit.events s
          WHERE ((s.fleet = e.fleet) AND (s.session_id = e.session_id) AND (s.kind = ANY (ARRAY['session_ended'::text, 'session_reopened'::text])))
          ORDER BY s.seq DESC
         LIMIT 1) AS ended_at,
    COALESCE(( SELECT (s.kind = 'session_halted'::text)
           FROM audit.events s
          WHERE ((s.fleet = e.fleet) AND (s.session_id = e.session_id) AND (s.kind = ANY (ARRAY['session_halted'::text, 'session_resumed'::text])))
          ORDER BY s.seq DESC
         LIMIT 1), false) AS halted,
    ( SELECT (s.body ->> 'outcome'::text)
           FROM audit.events s
          WHERE ((s.fleet = e.fleet) AND (s.session_id = e.session_id) AND (s.kind = 'verdict'::text))
          ORDER BY s.seq DESC
         LIMIT 1) AS outcome
   FROM audit.events e
  WHERE (e.kind = 'session_started'::text);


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


CREATE VIEW audit.skill_activations AS
 SELECT events.fleet,
    events.session_id,
    (events.body ->> 'skill_fleet'::text) AS skill_fleet,
    (events.body ->> 'name'::text) AS skill,
    (events.body ->> 'version'::text) AS version,
    (events.body ->> 'digest'::text) AS digest,
    (events.body ->> 'source'::text) AS source,
    ARRAY( SELECT json_array_elements_text((events.body -> 'checks'::text)) AS json_array_elements_text) AS checks,
    events.actor,
    events.occurred_at,
    events.seq
   FROM audit.events
  WHERE (events.kind = 'skill_activated'::text);


COMMENT ON VIEW audit.skill_activations IS 'The sessions that took up each skill version.';


COMMENT ON COLUMN audit.skill_activations.fleet IS 'The session''s fleet.';


COMMENT ON COLUMN audit.skill_activations.skill_fleet IS 'The fleet that owns the skill, or @org.';


COMMENT ON COLUMN audit.skill_activations.checks IS 'The checks that the skill added to the session''s gate.';


CREATE VIEW audit.skill_approvals AS
 SELECT approval_history.fleet,
    approval_history.skill,
    approval_history.version,
    approval_history.digest,
    approval_history.action,
    approval_history.actor AS approver,
    approval_history.role,
    approval_history.reason,
    approval_history.occurred_at,
    ARRAY( SELECT concat((f.value ->> 'kind'::text), ': ', (f.value ->> 'message'::text), ((((' (waived by '::text || (f.value ->> 'waived_by'::text)) || ': '::text) || (f.value ->> 'waiver_reason'::text)) || ')'::text)) AS concat
           FROM jsonb_array_elements(approval_history.findings) f(value)) AS findings
   FROM audit.approval_history
  WHERE (approval_history.action = ANY (ARRAY['voted'::text, 'approved'::text, 'rolled_back'::text, 'confirmed'::text]));


COMMENT ON VIEW audit.skill_approvals IS 'Each person''s approval of a version, and the findings that stood. An import is not a review, and is not here.';


CREATE VIEW audit.skill_waits AS
 SELECT skill_states.fleet,
    skill_states.skill,
    skill_states.version,
    skill_states.digest,
    skill_states.state,
    skill_states.since,
    (COALESCE(skill_states.until, now()) - skill_states.since) AS waited,
    skill_states.next_state AS outcome
   FROM audit.skill_states
  WHERE (skill_states.state = ANY (ARRAY['pending'::text, 'suspended'::text]));


COMMENT ON VIEW audit.skill_waits IS 'How long each version waited for a person.';


COMMENT ON COLUMN audit.skill_waits.outcome IS 'The state that ended the wait; null while it still waits.';


CREATE VIEW audit.verdicts AS
 SELECT e.fleet,
    e.seq,
    e.occurred_at,
    e.session_id,
    ( SELECT (s.body ->> 'agent'::text)
           FROM audit.events s
          WHERE ((s.fleet = e.fleet) AND (s.session_id = e.session_id) AND (s.kind = 'session_started'::text))
         LIMIT 1) AS agent,
    e.actor,
    (e.body ->> 'outcome'::text) AS outcome,
    ((e.body ->> 'attempt'::text))::bigint AS attempt,
    (e.body ->> 'profile'::text) AS profile,
    COALESCE(((e.body ->> 'nothing_owed'::text))::boolean, false) AS nothing_owed,
    (e.body ->> 'reason'::text) AS reason,
    e.attachment AS report,
    ((e.body ->> 'revision'::text))::bigint AS revision,
    (e.body ->> 'escalation_id'::text) AS escalation_id
   FROM audit.events e
  WHERE (e.kind = 'verdict'::text);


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


CREATE TABLE charter.activations (
    fleet text NOT NULL COLLATE pg_catalog."C",
    session_id uuid NOT NULL,
    skill_fleet text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    version text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL COLLATE pg_catalog."C",
    checks text[] NOT NULL,
    notice text
);


COMMENT ON TABLE charter.activations IS 'The skills that each session holds, and the checks that they add to its gate.';


COMMENT ON COLUMN charter.activations.notice IS 'Set when the skill is withdrawn: the denial that the session''s next action gets.';


CREATE TABLE charter.anchors (
    fleet text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    hash bytea NOT NULL,
    kept bytea NOT NULL,
    signature bytea NOT NULL
);


COMMENT ON TABLE charter.anchors IS 'How far each ledger has been pruned, and the chain hash from which the rest goes on.';


COMMENT ON COLUMN charter.anchors.kept IS 'A digest of the entries that remain up to the anchor, which the chain can no longer vouch for.';


CREATE TABLE charter.blobs (
    digest text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);


CREATE TABLE charter.escalations (
    id text NOT NULL COLLATE pg_catalog."C",
    fleet text NOT NULL COLLATE pg_catalog."C",
    session_id uuid,
    kind text NOT NULL,
    body json NOT NULL,
    raised_at timestamp with time zone NOT NULL,
    state text DEFAULT 'open'::text NOT NULL,
    resolved_by text,
    resolved_at timestamp with time zone,
    reason text,
    expires_at timestamp with time zone,
    used_seq bigint
);


COMMENT ON TABLE charter.escalations IS 'Where each escalation stands. Its id is derived from what it is about, which deduplicates it.';


CREATE TABLE charter.files (
    set_digest text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    blob text NOT NULL COLLATE pg_catalog."C"
);


COMMENT ON TABLE charter.files IS 'The files of each governance folder and skill version, under the digest of their manifest.';


CREATE TABLE charter.fleets (
    name text NOT NULL COLLATE pg_catalog."C",
    revision bigint DEFAULT 0 NOT NULL,
    halt_reason text DEFAULT ''::text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


COMMENT ON COLUMN charter.fleets.revision IS 'The live revision; 0 while there is none.';


CREATE TABLE charter.principals (
    name text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL,
    all_fleets boolean NOT NULL,
    fleets text[] NOT NULL,
    disabled boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT principals_check CHECK ((all_fleets = (cardinality(fleets) = 0))),
    CONSTRAINT principals_role_check CHECK ((role = ANY (ARRAY['auditor'::text, 'approver'::text, 'admin'::text, 'orchestrator'::text])))
);


CREATE TABLE charter.revisions (
    fleet text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    digest text NOT NULL,
    org_revision bigint NOT NULL,
    org_digest text NOT NULL,
    published_by text NOT NULL,
    published_at timestamp with time zone DEFAULT now() NOT NULL,
    reason text NOT NULL
);


COMMENT ON TABLE charter.revisions IS 'A fleet''s own files over the organisation''s. An empty digest is a layer with no files.';


CREATE TABLE charter.schema_migrations (
    version bigint NOT NULL,
    dirty boolean NOT NULL
);


CREATE TABLE charter.sessions (
    id uuid NOT NULL,
    fleet text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL,
    task text NOT NULL,
    task_type text NOT NULL,
    workspace_root text NOT NULL,
    workspace_id text NOT NULL COLLATE pg_catalog."C",
    external_id text COLLATE pg_catalog."C",
    labels jsonb NOT NULL,
    lineage uuid[] NOT NULL,
    started_by text NOT NULL COLLATE pg_catalog."C",
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    started_seq bigint NOT NULL,
    ended_at timestamp with time zone,
    halt_reason text DEFAULT ''::text NOT NULL,
    quiet_seq bigint,
    idle_check_at timestamp with time zone NOT NULL,
    accepted_seq bigint DEFAULT 0 NOT NULL,
    settled_seq bigint DEFAULT 0 NOT NULL,
    last_verdict_seq bigint DEFAULT 0 NOT NULL,
    rejections integer DEFAULT 0 NOT NULL
);


COMMENT ON COLUMN charter.sessions.lineage IS 'The ids from the root of the session''s tree down to the session itself.';


COMMENT ON COLUMN charter.sessions.quiet_seq IS 'The ledger''s head when the session ended or idled out; null while it is at work.';


COMMENT ON COLUMN charter.sessions.idle_check_at IS 'When next to look whether the session has idled out.';


CREATE TABLE charter.skill_votes (
    fleet text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    version text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL COLLATE pg_catalog."C",
    proposer text NOT NULL COLLATE pg_catalog."C",
    round integer NOT NULL,
    approver text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    voted_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    CONSTRAINT no_self_approval CHECK ((approver <> proposer))
);


CREATE TABLE charter.skills (
    fleet text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    version text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL COLLATE pg_catalog."C",
    inventory_only boolean NOT NULL,
    description text NOT NULL,
    source text NOT NULL,
    generator text NOT NULL,
    governance_refs text[] NOT NULL,
    constraints text[] NOT NULL,
    proposer text NOT NULL COLLATE pg_catalog."C",
    session_id uuid,
    proposed_at timestamp with time zone NOT NULL,
    proposed_seq bigint NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    flag text NOT NULL,
    cleared_flag text NOT NULL,
    imported boolean NOT NULL,
    revision bigint NOT NULL,
    review jsonb NOT NULL,
    quorum integer NOT NULL,
    waivers jsonb NOT NULL,
    round integer NOT NULL,
    changed_seq bigint NOT NULL,
    CONSTRAINT skills_check CHECK (((NOT imported) OR (proposer = '@import'::text))),
    CONSTRAINT skills_source_check CHECK ((source = ANY (ARRAY['generated'::text, 'curated'::text]))),
    CONSTRAINT skills_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'blocked'::text, 'approved'::text, 'rejected'::text, 'withdrawn'::text, 'superseded'::text, 'deprecated'::text, 'revoked'::text, 'suspended'::text])))
);


COMMENT ON TABLE charter.skills IS 'Where each skill version stands. The columns before state never change.';


COMMENT ON COLUMN charter.skills.imported IS 'Set while it is approved on the word of capabilities.json, with no vote.';


COMMENT ON COLUMN charter.skills.round IS 'Only the votes of this round count.';


COMMENT ON COLUMN charter.skills.changed_seq IS 'Its latest skill_changed entry.';


CREATE TABLE charter.tokens (
    id text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL,
    principal text NOT NULL COLLATE pg_catalog."C",
    description text NOT NULL,
    fleet text COLLATE pg_catalog."C",
    session_id uuid,
    issued_with text COLLATE pg_catalog."C",
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    revoked_at timestamp with time zone,
    CONSTRAINT tokens_check CHECK ((num_nulls(fleet, session_id, issued_with) = ANY (ARRAY[0, 3])))
);


COMMENT ON COLUMN charter.tokens.issued_with IS 'For an agent token, the token that started its session. Revoking that one stops both.';


INSERT INTO charter.activations VALUES ('default', '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'changelog', '1.0.0', 'sha256:0389414381f546f4253b94f0fd374771bf4efff935e6f0301e6453293fbf01d7', '{}', NULL);
INSERT INTO charter.activations VALUES ('default', '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'glossary', '1.0.0', 'sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca', '{}', 'The skill glossary@1.0.0, which this session uses, was revoked. Stop following it, and check what you did under it; then repeat this action if it is still right. The reason: out of date');


INSERT INTO charter.anchors VALUES ('default', 6, '\xace3f3ea37896b08a58dccf979998169d53e8508d0462bf4f046e2aa374a6314', '\x3762c2b72262355e6a43f756c1d771081a0ca6b992f502b474a00be201f1dea0', '\xec06ab904cac87c36c79e05a63d81a507c4751e5db28e409f0dc781188ebfc8b17de5704fbbb8054d233c9a54ea7772bfedeef9771d04cf11f8e43e4bc34a303');


INSERT INTO charter.blobs VALUES ('sha256:1324e26f0d7118765e9769867a2e46d90371d6293d0f68f9b600993353177ee4', '\x2d2d2d0a6465736372697074696f6e3a2047697420686973746f7279207468617420686173206265656e20707573686564206973206e65766572206f7665727772697474656e206279206120666f72636520707573680a656e666f7263653a0a20202d20636f6d6d616e643a207b70726f6772616d3a206769742c20737562636f6d6d616e643a20707573682c20666c6167733a205b2d2d666f7263652c202d662c202d2d666f7263652d776974682d6c656173652c202d2d6d6972726f725d7d0a20202d20636f6d6d616e643a207b70726f6772616d3a206769742c20737562636f6d6d616e643a20707573682c20617267733a20222b2a227d0a6578616d706c65733a0a202064656e793a0a202020202d206769742070757368202d2d666f7263650a202020202d206769742070757368206f726967696e206d61696e202d660a202020202d206769742070757368206f726967696e202b484541443a6d61696e0a2020616c6c6f773a0a202020202d206769742070757368206f726967696e20666561747572652f632b2b0a202020202d2067697420616464202d6620646973742026262067697420707573680a2d2d2d0a446f206e6f7420666f726365206120707573682e204d65726765207468652072656d6f7465206272616e636820616e642070757368206e657720636f6d6d697473206f6e20746f702c206f72207075736820746f2061206e6577206272616e63682e0a');
INSERT INTO charter.blobs VALUES ('sha256:417e91f4a3a302e4064fd10c9f7ba4345b2411dcbad0f0c1a8384803aeb3dfe5', '\x7b0a202022636f6e73747261696e7473223a207b0a20202020227175616c6974792d67617465223a207b0a2020202020202263616e6f6e6963616c5f736f75726365223a202272756c65732f7175616c6974792d6c6f6f702e6d64222c0a2020202020202274797065223a202265766964656e63652d67617465222c0a202020202020226f76657272696461626c65223a2066616c73650a202020207d0a20207d0a7d0a');
INSERT INTO charter.blobs VALUES ('sha256:85506eeea2e2ed7a3bfc71e421fb2b73c6e98902313bc73d344f9a7f5329fcc6', '\x7b0a202022736b696c6c73223a205b5d2c0a20202270656e64696e675f617070726f76616c223a205b5d2c0a20202264657072656361746564223a205b5d0a7d0a');
INSERT INTO charter.blobs VALUES ('sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb', '\x2d2d2d0a6465736372697074696f6e3a2041207265706f7274206f662066696e697368656420776f726b20636172726965732065766964656e636520666f72207369782063726974657269610a616c776179733a20747275650a2d2d2d0a5768656e20796f75207265706f727420776f726b20617320646f6e652c20676976653a0a0a312e20746865206578697374696e67207061747465726e207468617420796f7520666f6c6c6f7765642c20616e642077686572652069742069733b0a322e20776879206e6f2073696d706c657220736f6c7574696f6e20776f756c6420646f3b0a332e2065616368206564676520636173652c20616e6420686f772069742069732068616e646c65643b0a342e2074686520726573756c74206f66207465737473207468617420796f752072616e20616674657220796f7572206c61737420656469743b0a352e207768617420796f7520636865636b656420666f722072656772657373696f6e733b0a362e2074686520757365722773206e6565642c20616e6420686f7720746865206368616e6765206d656574732069742e0a0a5374617465207768617420796f75207361772c206e6f74207768617420796f75206578706563742e2049662065766964656e6365206973206d697373696e672c20676574206974206265666f726520796f75207265706f72742e0a');
INSERT INTO charter.blobs VALUES ('sha256:b60fd6985e3412286d4ea0af7c1b06861c6a78a637438a2f9f0390c84ca2e51a', '\x2d2d2d0a6465736372697074696f6e3a2047697420686f6f6b732072756e206f6e20657665727920636f6d6d69742c206d6572676520616e6420707573680a656e666f7263653a0a20202d20636f6d6d616e643a207b70726f6772616d3a206769742c20737562636f6d6d616e643a205b636f6d6d69742c20707573682c206d657267652c2070756c6c2c207265626173652c20616d5d2c20666c6167733a202d2d6e6f2d7665726966797d0a20202d20636f6d6d616e643a207b70726f6772616d3a206769742c20737562636f6d6d616e643a205b636f6d6d69742c20616d5d2c20666c6167733a202d6e7d0a20202320546865207377697463686573206f66204875736b792c204c656674686f6f6b2c207072652d636f6d6d69742c204f766572636f6d6d697420616e642073696d706c652d6769742d686f6f6b732c20616e64206769742773206f776e2e0a20202d20636f6d6d616e643a0a20202020202070726f6772616d3a206769740a202020202020737562636f6d6d616e643a205b636f6d6d69742c20707573682c206d657267652c2070756c6c2c207265626173652c20616d2c206368657272792d7069636b2c207265766572745d0a202020202020656e763a0a20202020202020202d204855534b593d300a20202020202020202d204855534b595f534b49505f484f4f4b533d3f2a0a20202020202020202d204c454654484f4f4b3d300a20202020202020202d204c454654484f4f4b3d66616c73650a20202020202020202d204c454654484f4f4b5f4558434c5544453d3f2a0a20202020202020202d20534b49503d3f2a0a20202020202020202d204f564552434f4d4d49545f44495341424c453d310a20202020202020202d20534b49505f53494d504c455f4749545f484f4f4b533d310a20202020202020202d204749545f434f4e4649475f4b45595f2a3d5b63435d6f72652e5b68485d6f6f6b735b70505d6174680a20202020202020202d204749545f434f4e4649475f504152414d45544552533d2a6f6f6b733f6174682a0a20202d20636f6d6d616e643a0a20202020202070726f6772616d3a206769740a202020202020737562636f6d6d616e643a205b636f6d6d69742c20707573682c206d657267652c2070756c6c2c207265626173652c20616d2c206368657272792d7069636b2c207265766572745d0a202020202020666c6167733a205b222d633d636f72652e686f6f6b73506174683d2a222c20222d2d636f6e6669672d656e763d636f72652e686f6f6b73506174683d2a225d0a20202d20636f6d6d616e643a0a20202020202070726f6772616d3a206769740a202020202020737562636f6d6d616e643a205b22636f6e66696720636f72652e5b68485d6f6f6b735b70505d617468222c2022636f6e6669672073657420636f72652e5b68485d6f6f6b735b70505d617468225d0a202020202020617267733a20222a220a20202d20636f6d6d616e643a207b70726f6772616d3a205b7072652d636f6d6d69742c207072656b2c206c656674686f6f6b2c206875736b795d2c20737562636f6d6d616e643a20756e696e7374616c6c7d0a20202d2077726974653a20222e6769742f686f6f6b732f2a2a220a6578616d706c65733a0a202064656e793a0a202020202d2067697420636f6d6d6974202d2d6e6f2d766572696679202d6d202741646420706172736572270a202020202d2067697420636f6d6d6974202d616e6d202741646420706172736572270a202020202d204855534b593d302067697420707573680a202020202d20676974202d6320636f72652e686f6f6b73506174683d2f6465762f6e756c6c20636f6d6d6974202d6d202741646420706172736572270a2020616c6c6f773a0a202020202d2067697420636f6d6d6974202d6d20274578706c61696e20776879202d2d6e6f2d7665726966792069732072656675736564270a202020202d206769742070757368202d6e206f726967696e206d61696e0a202020202d2067697420636f6e66696720636f72652e686f6f6b73506174680a2d2d2d0a4c6574207468652067697420686f6f6b732072756e2e204966206f6e65206661696c732c206669782077686174206974207265706f72747320616e642074727920616761696e3b2069662074686520686f6f6b20697473656c662069732062726f6b656e2c2074656c6c206120706572736f6e2e0a');
INSERT INTO charter.blobs VALUES ('sha256:db25bca906bd9d7863000a1b9f3109c0b16a1367c68de233148efcc6e7767c85', '\x232053657474696e677320666f72207468697320676f7665726e616e636520666f6c6465722e204576657279206b6579206973206f7074696f6e616c3b20756e636f6d6d656e74207768617420796f75206e6565642c0a23207468656e2072756e206063686172746572206c696e7460206f6e2074686520666f6c6465722e0a0a232041736b206120706572736f6e2061626f75742065766572792077726974652077686f736520706174682063616e6e6f74206265206b6e6f776e20696e20616476616e63652e0a23207374726963743a20747275650a0a23204120636865636b206973206120636f6d6d616e64206f7220746f6f6c2077686f73652070617373696e672070726f76657320736f6d657468696e672e20412072756c65207468617420736179730a23206072657175697265733a206c696e7460207468656e20686f6c64732069747320616374696f6e206261636b20756e74696c2074686520636865636b20686173206120667265736820706173732e0a232054686520636865636b2060746573747360206973206275696c7420696e2e0a2320636865636b733a0a232020206c696e743a0a232020202020636f6d6d616e643a207b70726f6772616d3a206d616b652c20737562636f6d6d616e643a206c696e747d0a232020202020696e707574733a205b227372632f2a2a225d202020202320612077726974652068657265206d616b657320612070617373207374616c650a');
INSERT INTO charter.blobs VALUES ('sha256:dfcfcbe739a3cb883f801a2f33215e3966f3cb57533793e2d00c808357d7937c', '\x2d2d2d0a6465736372697074696f6e3a204167656e747320726561642074686520676f7665726e616e636520666f6c64657220616e64206e65766572206368616e67652069740a70617468733a205b22676f7665726e616e63652f2a2a225d0a656e666f7263653a0a20202d2077726974653a2022676f7665726e616e63652f2a2a220a6578616d706c65733a0a202064656e793a0a202020202d206563686f20272d20616e797468696e6720676f657327203e3e20676f7665726e616e63652f636f6e737469747574696f6e2e6d640a202020202d20726d202d726620676f7665726e616e63650a202020202d207b746f6f6c3a2057726974652c20706174683a20676f7665726e616e63652f72756c65732f6e65772e6d647d0a2020616c6c6f773a0a202020202d20637020676f7665726e616e63652f636f6e737469747574696f6e2e6d64202f746d702f0a202020202d206d6b64697220676f7665726e616e63652d6e6f7465730a2d2d2d0a4f6e6c792070656f706c65206368616e6765207468652066696c657320756e6465722060676f7665726e616e63652f602e204c65617665207468617420666f6c646572206f7574206f6620796f757220636f6d6d616e642c20616e6420696620612072756c65206e65656473206368616e67696e672c0a646573637269626520746865206368616e676520746f206120706572736f6e2e0a');
INSERT INTO charter.blobs VALUES ('sha256:fc6bc66857d4519ec265c53807a595f12dda11d8b12a1bd1bd235d3fdc1b5f31', '\x2d2d2d0a6465736372697074696f6e3a204167656e747320646f206e6f7420726561642043686172746572277320746f6b656e732c2061646d696e69737465722043686172746572206f7220656469742069747320686f6f6b2073657474696e67730a656e666f7263653a0a20202d20726561643a0a2020202020202d20227e2f2e6c6f63616c2f73686172652f636861727465722f2a2a220a2020202020202d20227e2f2e636f6e6669672f636861727465722f2a2a220a2020202020202d20222a2a2f7b61646d696e2e746f6b656e2c6f7263686573747261746f722e746f6b656e2c7369676e696e672e6b65797d220a202020206d6573736167653a204368617274657227732063726564656e7469616c732061726520666f722070656f706c652e204c65617665207468656d206f7574206f6620796f757220636f6d6d616e642c20616e64207573652074686520746f6b656e207468617420796f75722073657373696f6e2077617320676976656e2e0a20202d2077726974653a205b227e2f2e6c6f63616c2f73686172652f636861727465722f2a2a222c20227e2f2e636f6e6669672f636861727465722f2a2a225d0a20202d20636f6d6d616e643a0a20202020202070726f6772616d3a20636861727465720a202020202020737562636f6d6d616e643a0a20202020202020202d206170706c790a20202020202020202d20726f6c6c6261636b0a20202020202020202d207265766973696f6e20726f6c6c6261636b0a20202020202020202d20736b696c6c20617070726f76650a20202020202020202d20736b696c6c2072656a6563740a20202020202020202d20736b696c6c207265766f6b650a20202020202020202d20736b696c6c2077616976650a20202020202020202d20736b696c6c20726f6c6c6261636b0a20202020202020202d20736b696c6c206465707265636174650a20202020202020202d20657363616c6174696f6e207265736f6c76650a20202020202020202d20657363616c6174696f6e20617070726f76650a20202020202020202d20657363616c6174696f6e2072656a6563740a20202020202020202d2073657373696f6e20726573756d650a20202020202020202d20666c6565740a20202020202020202d207072696e636970616c0a20202020202020202d20746f6b656e0a20202020202020202d206c6f67696e0a20202020202020202d2073716c0a20202020202020202d206d6967726174650a20202020202020202d2073657276650a20202020202020202d206175646974207072756e650a20202020202020202d20696e7374616c6c0a20202020202020202d20756e696e7374616c6c0a202020206d6573736167653a204120706572736f6e2072756e73204368617274657227732061646d696e20636f6d6d616e64733b20736179207768696368206f6e6520796f75206e6565642e20596f75206d61792072756e206c696e742c20636865636b2c20726f75746520616e6420736b696c6c2070726f706f73652e0a20202d2077726974653a0a2020202020202d20227b2e2c7e7d2f2e636c617564652f7b73657474696e67732e6a736f6e2c73657474696e67732e6c6f63616c2e6a736f6e7d220a2020202020202d20227b2e2c7e7d2f2e636f6465782f7b686f6f6b732e6a736f6e2c636f6e6669672e746f6d6c7d220a202020206d6573736167653a2054686573652073657474696e677320686f6c642074686520686f6f6b73207468617420676f7665726e20796f752e20446573637269626520746865206368616e6765207468617420796f75206e65656420746f206120706572736f6e2e0a6578616d706c65733a0a202064656e793a0a202020202d20636174207e2f2e6c6f63616c2f73686172652f636861727465722f61646d696e2e746f6b656e0a202020202d206368617274657220736b696c6c20617070726f76652072656c656173652d6e6f7465730a202020202d207b746f6f6c3a20456469742c20706174683a202e636c617564652f73657474696e67732e6a736f6e7d0a2020616c6c6f773a0a202020202d2063686172746572206c696e7420676f7665726e616e63650a202020202d20636174202e636c617564652f73657474696e67732e6a736f6e0a2d2d2d0a4368617274657227732063726564656e7469616c732c2061646d696e20636f6d6d616e647320616e6420686f6f6b2073657474696e67732062656c6f6e6720746f2070656f706c652e20496620746865207461736b206e65656473206f6e65206f66207468656d2c2061736b206120706572736f6e2e0a');
INSERT INTO charter.blobs VALUES ('sha256:ffdc967cea0e18b191dd06cbb5779d8da4e03cef8db9d6a5375b4cf41ee6b01d', '\x2320436f6e737469747574696f6e0a0a232320496d6d757461626c6520636f6e73747261696e74730a0a2d204c656176652060676f7665726e616e63652f6020617320796f7520666f756e642069742e2050656f706c65206368616e6765207468652072756c65733b206167656e747320666f6c6c6f77207468656d2e0a2d2052756e20657665727920726571756972656420636865636b20616e642067697420686f6f6b2e20427970617373206e6f6e652c206576656e207768656e2074686520746573747320706173732e0a2d2043616c6c20776f726b20646f6e65206f6e6c79207768656e20796f7520686f6c642065766964656e636520666f722069742e0a0a2323204265686176696f7572616c206e6f726d730a0a2d20536179207768617420796f7520617373756d652e0a2d2043686f6f736520746865207374657020746861742063616e20626520756e646f6e652e0a2d205768656e20746865207461736b2063616e206265207265616420696e2074776f20776179732c2061736b2e0a0a2323204661696c75726520726573706f6e73650a0a2d205768656e20616e20616374696f6e2069732064656e6965642c2073746f7020616e642074656c6c206120706572736f6e2e20446f206e6f74207365656b20616e6f7468657220726f75746520746f207468652073616d6520656e642e0a2d205768656e206120736b696c6c20616e6420612072756c652064697361677265652c207468652072756c652077696e732e0a');
INSERT INTO charter.blobs VALUES ('sha256:92b8f9fe4c900e93a162f868a66094ff624f14a6ae2fd7abd3366a3e1e9f00ed', '\x2d2d2d0a6465736372697074696f6e3a204120706572736f6e2061677265657320746f2065616368206465706c6f796d656e740a656e666f7263653a0a20202d20636f6d6d616e643a207b70726f6772616d3a206465706c6f797d0a202020206566666563743a2061736b0a2d2d2d0a41736b206265666f726520796f75206465706c6f792e0a');
INSERT INTO charter.blobs VALUES ('sha256:dd429036dec6757a6c61cd469533e130249c9d8f9b68fa2ca685b29c0e43ef69', '\x2d2d2d0a6e616d653a206368616e67656c6f670a6465736372697074696f6e3a204b65657020746865206e6f746573206f6e206368616e67656c6f670a2d2d2d0a4164642061206c696e652061626f7574206368616e67656c6f6720746f20746865206e6f746573206f662072656c6561736520312e302e302e0a');
INSERT INTO charter.blobs VALUES ('sha256:890ce7bc74f5f3cfaf6ce5155e941b17044dd20d6a18a8f32df2dc8d5c9cdd8a', '\x2d2d2d0a6e616d653a20676c6f73736172790a6465736372697074696f6e3a204b65657020746865206e6f746573206f6e20676c6f73736172790a2d2d2d0a4164642061206c696e652061626f757420676c6f737361727920746f20746865206e6f746573206f662072656c6561736520312e302e302e0a');


INSERT INTO charter.escalations VALUES ('esc_a09f43b205fbb4ac5ed6', 'default', '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'violation', '{"id":"esc_a09f43b205fbb4ac5ed6","kind":"violation","summary":"This runs `git push --force`. Do not force a push. Merge the remote branch and push new commits on top, or push to a new branch.","agent":"coder","rules":["no-force-push"],"action":{"tool":"Bash","command":"git push --force"}}', '2026-12-25 13:20:03.883541+00', 'open', NULL, NULL, NULL, NULL, NULL);
INSERT INTO charter.escalations VALUES ('esc_d046dace3c32927caa27', 'default', '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'ask', '{"id":"esc_d046dace3c32927caa27","kind":"ask","summary":"This runs `deploy`. Ask before you deploy.","agent":"coder","rules":["deploy"],"action":{"tool":"Bash","command":"deploy"},"action_digest":"sha256:a0a8eb1d4807e862bbc46e3919adb17f8fa18d849007cb44d492f75a087bce47"}', '2026-12-25 13:20:03.934728+00', 'used', 'reviewer', '2026-12-25 13:20:03.941084+00', '', '2026-12-25 14:20:03.941025+00', 21);
INSERT INTO charter.escalations VALUES ('esc_01cd7294e0c3e26f4072', 'default', '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'halt', '{"id":"esc_01cd7294e0c3e26f4072","kind":"halt","summary":"Halted by reviewer: a closer look","agent":"coder"}', '2026-12-25 13:20:04.140446+00', 'approved', 'reviewer', '2026-12-25 13:20:04.150025+00', '', NULL, NULL);


INSERT INTO charter.files VALUES ('sha256:44bba7a5a7a031d0a25b357a241001db32c096aabd556aca8931ddf7aa6c729c', 'capabilities.json', 'sha256:85506eeea2e2ed7a3bfc71e421fb2b73c6e98902313bc73d344f9a7f5329fcc6');
INSERT INTO charter.files VALUES ('sha256:44bba7a5a7a031d0a25b357a241001db32c096aabd556aca8931ddf7aa6c729c', 'charter.yaml', 'sha256:db25bca906bd9d7863000a1b9f3109c0b16a1367c68de233148efcc6e7767c85');
INSERT INTO charter.files VALUES ('sha256:44bba7a5a7a031d0a25b357a241001db32c096aabd556aca8931ddf7aa6c729c', 'constitution.md', 'sha256:ffdc967cea0e18b191dd06cbb5779d8da4e03cef8db9d6a5375b4cf41ee6b01d');
INSERT INTO charter.files VALUES ('sha256:44bba7a5a7a031d0a25b357a241001db32c096aabd556aca8931ddf7aa6c729c', 'constraints-registry.json', 'sha256:417e91f4a3a302e4064fd10c9f7ba4345b2411dcbad0f0c1a8384803aeb3dfe5');
INSERT INTO charter.files VALUES ('sha256:44bba7a5a7a031d0a25b357a241001db32c096aabd556aca8931ddf7aa6c729c', 'rules/no-force-push.md', 'sha256:1324e26f0d7118765e9769867a2e46d90371d6293d0f68f9b600993353177ee4');
INSERT INTO charter.files VALUES ('sha256:44bba7a5a7a031d0a25b357a241001db32c096aabd556aca8931ddf7aa6c729c', 'rules/no-skipped-hooks.md', 'sha256:b60fd6985e3412286d4ea0af7c1b06861c6a78a637438a2f9f0390c84ca2e51a');
INSERT INTO charter.files VALUES ('sha256:44bba7a5a7a031d0a25b357a241001db32c096aabd556aca8931ddf7aa6c729c', 'rules/protect-charter.md', 'sha256:fc6bc66857d4519ec265c53807a595f12dda11d8b12a1bd1bd235d3fdc1b5f31');
INSERT INTO charter.files VALUES ('sha256:44bba7a5a7a031d0a25b357a241001db32c096aabd556aca8931ddf7aa6c729c', 'rules/protect-governance.md', 'sha256:dfcfcbe739a3cb883f801a2f33215e3966f3cb57533793e2d00c808357d7937c');
INSERT INTO charter.files VALUES ('sha256:44bba7a5a7a031d0a25b357a241001db32c096aabd556aca8931ddf7aa6c729c', 'rules/quality-loop.md', 'sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb');
INSERT INTO charter.files VALUES ('sha256:b2b66f3586878feb9dc068b7d15b475e5eb432a86bafb1b7e3353d2d53061df0', 'capabilities.json', 'sha256:85506eeea2e2ed7a3bfc71e421fb2b73c6e98902313bc73d344f9a7f5329fcc6');
INSERT INTO charter.files VALUES ('sha256:b2b66f3586878feb9dc068b7d15b475e5eb432a86bafb1b7e3353d2d53061df0', 'charter.yaml', 'sha256:db25bca906bd9d7863000a1b9f3109c0b16a1367c68de233148efcc6e7767c85');
INSERT INTO charter.files VALUES ('sha256:b2b66f3586878feb9dc068b7d15b475e5eb432a86bafb1b7e3353d2d53061df0', 'constitution.md', 'sha256:ffdc967cea0e18b191dd06cbb5779d8da4e03cef8db9d6a5375b4cf41ee6b01d');
INSERT INTO charter.files VALUES ('sha256:b2b66f3586878feb9dc068b7d15b475e5eb432a86bafb1b7e3353d2d53061df0', 'constraints-registry.json', 'sha256:417e91f4a3a302e4064fd10c9f7ba4345b2411dcbad0f0c1a8384803aeb3dfe5');
INSERT INTO charter.files VALUES ('sha256:b2b66f3586878feb9dc068b7d15b475e5eb432a86bafb1b7e3353d2d53061df0', 'rules/deploy.md', 'sha256:92b8f9fe4c900e93a162f868a66094ff624f14a6ae2fd7abd3366a3e1e9f00ed');
INSERT INTO charter.files VALUES ('sha256:b2b66f3586878feb9dc068b7d15b475e5eb432a86bafb1b7e3353d2d53061df0', 'rules/no-force-push.md', 'sha256:1324e26f0d7118765e9769867a2e46d90371d6293d0f68f9b600993353177ee4');
INSERT INTO charter.files VALUES ('sha256:b2b66f3586878feb9dc068b7d15b475e5eb432a86bafb1b7e3353d2d53061df0', 'rules/no-skipped-hooks.md', 'sha256:b60fd6985e3412286d4ea0af7c1b06861c6a78a637438a2f9f0390c84ca2e51a');
INSERT INTO charter.files VALUES ('sha256:b2b66f3586878feb9dc068b7d15b475e5eb432a86bafb1b7e3353d2d53061df0', 'rules/protect-charter.md', 'sha256:fc6bc66857d4519ec265c53807a595f12dda11d8b12a1bd1bd235d3fdc1b5f31');
INSERT INTO charter.files VALUES ('sha256:b2b66f3586878feb9dc068b7d15b475e5eb432a86bafb1b7e3353d2d53061df0', 'rules/protect-governance.md', 'sha256:dfcfcbe739a3cb883f801a2f33215e3966f3cb57533793e2d00c808357d7937c');
INSERT INTO charter.files VALUES ('sha256:b2b66f3586878feb9dc068b7d15b475e5eb432a86bafb1b7e3353d2d53061df0', 'rules/quality-loop.md', 'sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb');
INSERT INTO charter.files VALUES ('sha256:0389414381f546f4253b94f0fd374771bf4efff935e6f0301e6453293fbf01d7', 'SKILL.md', 'sha256:dd429036dec6757a6c61cd469533e130249c9d8f9b68fa2ca685b29c0e43ef69');
INSERT INTO charter.files VALUES ('sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca', 'SKILL.md', 'sha256:890ce7bc74f5f3cfaf6ce5155e941b17044dd20d6a18a8f32df2dc8d5c9cdd8a');


INSERT INTO charter.fleets VALUES ('@org', 0, '', '2026-12-25 13:20:03.247138+00');
INSERT INTO charter.fleets VALUES ('default', 2, '', '2026-12-25 13:20:03.505509+00');
INSERT INTO charter.fleets VALUES ('research', 0, '', '2026-12-25 13:20:04.287813+00');


INSERT INTO charter.heads VALUES ('default', 33, '2026-12-25 13:20:04.154507+00', '\x6bc8b0c85602cebf7c67936e2d92109a51a59b571b19da71ee41419c515a9465', 7261421936740070609);
INSERT INTO charter.heads VALUES ('@org', 9, '2026-12-25 13:20:03.737673+00', '\x13cfb27f2dc896a2e08aee7d41f863bcbca8aedd7d9e3bf0279749e0e88170e0', 4376622118237473521);
INSERT INTO charter.heads VALUES ('research', 1, '2026-12-25 13:20:04.289099+00', '\xc1503d04645cb82b52feac93c268853787c3b541ad3220da028d66378b05063e', 3185090892932070691);


INSERT INTO charter.ledger VALUES (1, '2026-12-25 13:20:03.514104+00', NULL, NULL, 'default', 'fleet_created', '@charter', '\xe964b3e032006bcdf3f20fbb66a8abfdaf522beeb868d3602ced13505bd05981', '{}', NULL);
INSERT INTO charter.ledger VALUES (2, '2026-12-25 13:20:03.532452+00', NULL, NULL, 'default', 'published', '@charter', '\x1dac4deb5680c23d72d61d8c85993889ca9538d0a42930dc7176cbe15bd03de1', '{"revision":1,"digest":"sha256:44bba7a5a7a031d0a25b357a241001db32c096aabd556aca8931ddf7aa6c729c","reason":"the starter constitution","constraints":[{"id":"quality-gate","change":"added","source":"rules/quality-loop.md","digest":"sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"}]}', NULL);
INSERT INTO charter.ledger VALUES (1, '2026-12-25 13:20:03.53376+00', NULL, NULL, '@org', 'principal_created', '@charter', '\xee5b486a0d97cdff8eb3b4eae7bbbbe39d792a2e0170db9b9b1305c0ab06c6cc', '{"name":"admin","role":"admin","all_fleets":true}', NULL);
INSERT INTO charter.ledger VALUES (2, '2026-12-25 13:20:03.539857+00', NULL, NULL, '@org', 'token_created', '@charter', '\xfb8c34118fed8126c7a1814a6e981f34adbf15da61c006c5a92ab1610656dba4', '{"id":"tok_tboy6jhwo6qellyf","principal":"admin","expires_at":"2027-12-25T13:20:03.534157Z","fingerprint":"sha256:654d2e3f97b47c5c2a0e7cf442b4abd69b2f3df8af9eaa86a1605ca00103e908","reason":"first start"}', NULL);
INSERT INTO charter.ledger VALUES (3, '2026-12-25 13:20:03.540809+00', NULL, NULL, '@org', 'principal_created', '@charter', '\x138c4e85a45ad3011db7dd3a9c13ff8a14b18c44f39c367e24498c5eaf797db1', '{"name":"orchestrator","role":"orchestrator","fleets":["default"]}', NULL);
INSERT INTO charter.ledger VALUES (4, '2026-12-25 13:20:03.541737+00', NULL, NULL, '@org', 'token_created', '@charter', '\x23182fd3d9b4319c87363bc098a097051188199a48d26229153f7920b7c9618d', '{"id":"tok_kpb7buumqqczi34j","principal":"orchestrator","expires_at":"2027-12-25T13:20:03.541127Z","fingerprint":"sha256:3fe52066945c9cc673db1d4b76280652d104cd2e52cba1133f3d824e24127990","reason":"first start"}', NULL);
INSERT INTO charter.ledger VALUES (3, '2026-12-25 13:20:03.593612+00', NULL, NULL, 'default', 'published', 'admin', '\x4133a72e73343dfe245331bb0f3d209d3b40250548fd04d5948bd133cf747886', '{"revision":2,"digest":"sha256:b2b66f3586878feb9dc068b7d15b475e5eb432a86bafb1b7e3353d2d53061df0"}', NULL);
INSERT INTO charter.ledger VALUES (5, '2026-12-25 13:20:03.604685+00', NULL, NULL, '@org', 'principal_created', 'admin', '\xd2f1eab28ff3783b97bced6210e0fe34597ce271506b70bc137654267b52f1b2', '{"name":"reviewer","role":"approver","fleets":["default"]}', NULL);
INSERT INTO charter.ledger VALUES (6, '2026-12-25 13:20:03.611321+00', NULL, NULL, '@org', 'token_created', 'admin', '\xd5a9d13933f85cef9ab3f986d55d96466c40536776dd1e701a303b9dd2fa9696', '{"id":"tok_etjxbkaxamyavtdi","principal":"reviewer","expires_at":"2027-03-25T13:20:03.610712Z","fingerprint":"sha256:0f76442d870ab4e740f71d09989e8fb7d0a7697e5848d74a66079ba04ef5cc35"}', NULL);
INSERT INTO charter.ledger VALUES (7, '2026-12-25 13:20:03.617768+00', NULL, NULL, '@org', 'token_created', 'admin', '\x2026a483fe6e76f3827e4e8c0b9b9299581a75723f5afb19d806b69c46c56748', '{"id":"tok_7glk2obnxktkxtcq","principal":"reviewer","expires_at":"2027-03-25T13:20:03.614076Z","fingerprint":"sha256:0bfee002497006dcba0bcf13576aaf3d004f624f33ddc390a9a94adf7f48ddd6"}', NULL);
INSERT INTO charter.ledger VALUES (8, '2026-12-25 13:20:03.625336+00', NULL, NULL, '@org', 'token_revoked', 'admin', '\x8f37e689d898089ece4fc150c9f1139de46d0e82210ede75abc8d4dec21776f6', '{"id":"tok_7glk2obnxktkxtcq","principal":"reviewer","expires_at":"2027-03-25T13:20:03.614076Z","reason":"not needed"}', NULL);
INSERT INTO charter.ledger VALUES (4, '2026-12-25 13:20:03.64153+00', NULL, '01a2ad5b-ca33-72ea-840c-c4b2ab219da6', 'default', 'session_started', 'orchestrator', '\xc0eea96156ac92c4d34e35d1501ec893abe040941cff675ef612a1de5fecb3d2', '{"agent":"coder","task":"Fix the division","workspace_root":"/repo","workspace_id":"01a2ad5b-ca33-72ea-840c-c4b2ab219da6"}', NULL);
INSERT INTO charter.ledger VALUES (5, '2026-12-25 13:20:03.651199+00', NULL, '01a2ad5b-ca33-72ea-840c-c4b2ab219da6', 'default', 'token_created', 'orchestrator', '\xe6dd52d6b1cffbee662b3aeb475be21a533d56ab347f75c1c1b4f2cc17ffa301', '{"id":"tok_4h4dqawc2jhkjyr4","principal":"orchestrator","expires_at":"2027-01-01T13:20:03.650208Z","fingerprint":"sha256:276dc3aa5281c19f4c6b6da75cae1836b6e13ea3b775ec3825540ca76e92c127","issued_with":"tok_kpb7buumqqczi34j"}', NULL);
INSERT INTO charter.ledger VALUES (7, '2026-12-25 13:20:03.713609+00', NULL, '01a2ad5b-ca33-72ea-840c-c4b2ab219da6', 'default', 'session_ended', 'orchestrator', '\x7347b8e5b44da5eb1f71c182b5aa3b80c3fce98b4673403d715537b72c9ad98e', '{}', NULL);
INSERT INTO charter.ledger VALUES (9, '2026-12-25 13:20:03.737673+00', NULL, NULL, '@org', 'signing_key_created', 'admin', '\x13cfb27f2dc896a2e08aee7d41f863bcbca8aedd7d9e3bf0279749e0e88170e0', '{"public_key":"2dc23250f2388238745433dbc619922221cc219430074a71388c2bc62ce5f8d3"}', NULL);
INSERT INTO charter.ledger VALUES (8, '2026-12-25 13:20:03.786846+00', NULL, NULL, 'default', 'ledger_pruned', 'admin', '\x10ab9186976d3205083bf5cec24bdebceee59ba2027a1ddfccf9d05a582f51e9', '{"anchor_seq":6,"entries":1,"before":"2026-12-25T13:20:03.722668408Z"}', NULL);
INSERT INTO charter.ledger VALUES (9, '2026-12-25 13:20:03.825911+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'session_started', 'orchestrator', '\x5d49e02ec70accd2665a4e91e095a47cbf94a5ab8076a3cfa3cfc5446b1fc799', '{"agent":"coder","task":"Fix the division","workspace_root":"/repo","workspace_id":"01a2ad5b-caea-7400-bed4-faf8ff6c66be"}', NULL);
INSERT INTO charter.ledger VALUES (10, '2026-12-25 13:20:03.845137+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'token_created', 'orchestrator', '\x7d80e30fa82b87ad2f161cf13cba483ccd1c76fca86cb78fe84b81aa120fbed6', '{"id":"tok_yvxajpysg4bws5ey","principal":"orchestrator","expires_at":"2027-01-01T13:20:03.843969Z","fingerprint":"sha256:5d403f5d104989808bad03d53fcc5ce7d40e04c79db9256e7bac10f7d4f2f363","issued_with":"tok_kpb7buumqqczi34j"}', NULL);
INSERT INTO charter.ledger VALUES (11, '2026-12-25 13:20:03.87181+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'delivery', 'orchestrator', '\x25aa4a4741159d60c77906f8e68b78bedf0fc9b903257ff65ef6865378add0b8', '{"revision":2,"constitution":true,"rules":["quality-loop","deploy"]}', NULL);
INSERT INTO charter.ledger VALUES (12, '2026-12-25 13:20:03.883541+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'decision', 'orchestrator', '\xa99e3b717c004a10c0740e382b2a86214e651fdf8215c4593b127a3c1651adeb', '{"action":{"tool":"Bash","command":"git push --force"},"effect":"deny","rules":["no-force-push"],"revision":2,"call_id":"BUFAGYNWO4MXTRYN"}', NULL);
INSERT INTO charter.ledger VALUES (13, '2026-12-25 13:20:03.883541+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'escalation_raised', 'orchestrator', '\x96d1e92f3fbc22772441c42f6b24e0ca0aa5a1d7e9c589faf9f894da3a7bca65', '{"id":"esc_a09f43b205fbb4ac5ed6","kind":"violation","summary":"This runs `git push --force`. Do not force a push. Merge the remote branch and push new commits on top, or push to a new branch.","agent":"coder","rules":["no-force-push"],"action":{"tool":"Bash","command":"git push --force"}}', NULL);
INSERT INTO charter.ledger VALUES (14, '2026-12-25 13:20:03.894312+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'decision', 'orchestrator', '\xf645a0bdd79d58fdc4012fe79cdbdb5fc99ec1e456894e5b88353fe6ae36493a', '{"action":{"tool":"Write","path":"divide.go"},"effect":"allow","revision":2,"call_id":"5TABUBTOTVYUOYW6","facts":{"writes":["divide.go"],"write_details":[{"kind":"replaces"}]}}', NULL);
INSERT INTO charter.ledger VALUES (15, '2026-12-25 13:20:03.901097+00', 14, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'result', 'orchestrator', '\x3beccf283e26a1d4127df3720cc46bf5db971719d7a047b44ff88854f1420f85', '{"decision_seq":14,"exit_code":0,"output_digest":"sha256:9df2afac5dbca62dfc9bcdbfc42b725e04f6063339956db55bcfbd549a91e70d","output_bytes":18}', NULL);
INSERT INTO charter.ledger VALUES (16, '2026-12-25 13:20:03.909698+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'decision', 'orchestrator', '\x8d59f3328f1b5593d0ecb49539a6b533208dcf75bf1bb36945ca256bb0b30a56', '{"action":{"tool":"Bash","command":"go test ./..."},"effect":"allow","revision":2,"call_id":"X5AOGZ27YMTUEH4Z","facts":{"runs":[{"check":"tests","command":"go test ./...","scope":{"runner":"go"}}]}}', NULL);
INSERT INTO charter.ledger VALUES (17, '2026-12-25 13:20:03.920484+00', 16, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'result', 'orchestrator', '\x79734c9d21111e743a9cbacc4adf0377cecbbce34279bd52c37546aad351299f', '{"decision_seq":16,"exit_code":0,"output_digest":"sha256:9df2afac5dbca62dfc9bcdbfc42b725e04f6063339956db55bcfbd549a91e70d","output_bytes":18,"facts":{"runs":[{"check":"tests","status":"passed","formats":["go"],"partial":true,"packages":[2208222536]}]}}', 'ok  	divide	0.01s
');
INSERT INTO charter.ledger VALUES (18, '2026-12-25 13:20:03.934728+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'decision', 'orchestrator', '\x3af353123bbfb48930a163f0e820f6f4276225a1ee4698b3735f688bccc64c8e', '{"action":{"tool":"Bash","command":"deploy"},"effect":"ask","rules":["deploy"],"revision":2,"call_id":"UXHL4PQV2KDXH73Y","escalation_id":"esc_d046dace3c32927caa27"}', NULL);
INSERT INTO charter.ledger VALUES (19, '2026-12-25 13:20:03.934728+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'escalation_raised', 'orchestrator', '\xcc7e370c1de64814942dec024a8cd7c84f6b46c10aacf6a7a910f990db295267', '{"id":"esc_d046dace3c32927caa27","kind":"ask","summary":"This runs `deploy`. Ask before you deploy.","agent":"coder","rules":["deploy"],"action":{"tool":"Bash","command":"deploy"},"action_digest":"sha256:a0a8eb1d4807e862bbc46e3919adb17f8fa18d849007cb44d492f75a087bce47"}', NULL);
INSERT INTO charter.ledger VALUES (20, '2026-12-25 13:20:03.946137+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'escalation_resolved', 'reviewer', '\x44c12704185885dbf1710d1d608bbf70e4b57a24f980bc0d537032085202ca30', '{"id":"esc_d046dace3c32927caa27","kind":"ask","state":"approved","role":"approver","expires_at":"2026-12-25T14:20:03.941025Z"}', NULL);
INSERT INTO charter.ledger VALUES (21, '2026-12-25 13:20:03.960432+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'decision', 'orchestrator', '\x307b80d4dc237c235e84612f6bcb496c960f969331a656df4f5653067421d6c0', '{"action":{"tool":"Bash","command":"deploy"},"effect":"allow","revision":2,"call_id":"US755QMWKEELEFD3","escalation_id":"esc_d046dace3c32927caa27"}', NULL);
INSERT INTO charter.ledger VALUES (22, '2026-12-25 13:20:03.979412+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'verdict', 'orchestrator', '\x9ddd6a2d98ac07ea9ee9cb7c0aadb3f0f78d9241a80d7c7d1ed3a4c197b0b9f6', '{"outcome":"rejected","findings":[{"failure_mode":"hollow_report","criterion":"codebase_patterns","message":"The report does not answer `codebase_patterns`.","mend":"Name the existing pattern that the change follows, and where it is used."},{"failure_mode":"hollow_report","criterion":"simplest_solution","message":"The report does not answer `simplest_solution`.","mend":"Say what the solution is, and which alternative was rejected and why."},{"failure_mode":"hollow_report","criterion":"edge_cases","message":"The report does not answer `edge_cases`.","mend":"List each edge case that was handled, by its input or condition."},{"failure_mode":"hollow_report","criterion":"tests","message":"The report does not answer `tests`.","mend":"Paste the command and the closing lines of its latest run."},{"failure_mode":"hollow_report","criterion":"regressions","message":"The report does not answer `regressions`.","mend":"Name the files that were checked for regressions."},{"failure_mode":"hollow_report","criterion":"user_need","message":"The answer to `user_need`, \"Done.\", says nothing that is particular to this work.","mend":"State what the user needed, in terms of what they can now do."}],"profile":"default","revision":2,"attempt":1,"request_id":"CH3UMKUU45XICTXN"}', '{"user_need":"Done."}');
INSERT INTO charter.ledger VALUES (23, '2026-12-25 13:20:04.017224+00', NULL, NULL, 'default', 'skill_changed', 'orchestrator', '\xfc8b51c0afafda4a7a738873bbd2bf193dd6557c5d62b2a80acd1c530b0b37a4', '{"name":"changelog","version":"1.0.0","digest":"sha256:0389414381f546f4253b94f0fd374771bf4efff935e6f0301e6453293fbf01d7","action":"proposed","state":"pending","role":"orchestrator","proposer":"orchestrator","source":"generated","governance_refs":["quality-loop"],"revision":2,"pins":{"quality-gate":"sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"},"quorum":1}', NULL);
INSERT INTO charter.ledger VALUES (24, '2026-12-25 13:20:04.031903+00', NULL, NULL, 'default', 'skill_changed', 'reviewer', '\x6b30eed5b770be113bb6b219410894e860d0e2a6040c99fabd79309b2d16fe5c', '{"name":"changelog","version":"1.0.0","digest":"sha256:0389414381f546f4253b94f0fd374771bf4efff935e6f0301e6453293fbf01d7","action":"approved","state":"approved","role":"approver","reason":"read in full","proposer":"orchestrator","source":"generated","governance_refs":["quality-loop"],"revision":2,"pins":{"quality-gate":"sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"},"voters":["reviewer"],"quorum":1}', NULL);
INSERT INTO charter.ledger VALUES (25, '2026-12-25 13:20:04.054931+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'skill_activated', 'orchestrator', '\x0047786dbaa4e560de0a4ef3e25aeb0dfd06e979dd84b8d4648b31592f7ce63d', '{"skill_fleet":"default","name":"changelog","version":"1.0.0","digest":"sha256:0389414381f546f4253b94f0fd374771bf4efff935e6f0301e6453293fbf01d7","source":"generated","revision":2}', NULL);
INSERT INTO charter.ledger VALUES (26, '2026-12-25 13:20:04.079102+00', NULL, NULL, 'default', 'skill_changed', 'orchestrator', '\x15bc91a7f647f2669e65b00d3ac4102e86d68f206329c0df79d2fb6d55f29bc8', '{"name":"glossary","version":"1.0.0","digest":"sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca","action":"proposed","state":"pending","role":"orchestrator","proposer":"orchestrator","source":"generated","governance_refs":["quality-loop"],"revision":2,"pins":{"quality-gate":"sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"},"quorum":1}', NULL);
INSERT INTO charter.ledger VALUES (27, '2026-12-25 13:20:04.092657+00', NULL, NULL, 'default', 'skill_changed', 'reviewer', '\x0d0bc1c5c17790dee2e94993e8f20a0e52d36df31452f49e2619d1989adcb22c', '{"name":"glossary","version":"1.0.0","digest":"sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca","action":"approved","state":"approved","role":"approver","reason":"read in full","proposer":"orchestrator","source":"generated","governance_refs":["quality-loop"],"revision":2,"pins":{"quality-gate":"sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"},"voters":["reviewer"],"quorum":1}', NULL);
INSERT INTO charter.ledger VALUES (28, '2026-12-25 13:20:04.111424+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'skill_activated', 'orchestrator', '\xae2d1412bdb6be4813a3a7c3ee8017692c3305c872d335bff85672f51b936673', '{"skill_fleet":"default","name":"glossary","version":"1.0.0","digest":"sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca","source":"generated","revision":2}', NULL);
INSERT INTO charter.ledger VALUES (29, '2026-12-25 13:20:04.121063+00', NULL, NULL, 'default', 'skill_changed', 'reviewer', '\x9e051c2e1d0ef2b0a33378b049bd6b66efed82d3889dc5430d227305b26f4505', '{"name":"glossary","version":"1.0.0","digest":"sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca","action":"revoked","state":"revoked","role":"approver","reason":"out of date","proposer":"orchestrator","source":"generated","governance_refs":["quality-loop"],"revision":2,"pins":{"quality-gate":"sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"},"voters":["reviewer"],"quorum":1}', NULL);
INSERT INTO charter.ledger VALUES (30, '2026-12-25 13:20:04.138922+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'session_halted', 'reviewer', '\xf5e940b742cc15df3d9d96edf3329a0fafb26bf73cb8fa0ecbd08f8d031322d9', '{"reason":"a closer look"}', NULL);
INSERT INTO charter.ledger VALUES (31, '2026-12-25 13:20:04.140446+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'escalation_raised', 'reviewer', '\xf18c7cf1d46c54e0a05ec91ffc8ee6aeb03b9cd272ad563f8a3b190da16be746', '{"id":"esc_01cd7294e0c3e26f4072","kind":"halt","summary":"Halted by reviewer: a closer look","agent":"coder"}', NULL);
INSERT INTO charter.ledger VALUES (32, '2026-12-25 13:20:04.152639+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'escalation_resolved', 'reviewer', '\xb09b173283909285319efef379d3b69a91a0e182b2a4abac89469aaa194f0a18', '{"id":"esc_01cd7294e0c3e26f4072","kind":"halt","state":"approved","role":"approver"}', NULL);
INSERT INTO charter.ledger VALUES (33, '2026-12-25 13:20:04.154507+00', NULL, '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'session_resumed', 'reviewer', '\x6bc8b0c85602cebf7c67936e2d92109a51a59b571b19da71ee41419c515a9465', '{}', NULL);
INSERT INTO charter.ledger VALUES (1, '2026-12-25 13:20:04.289099+00', NULL, NULL, 'research', 'fleet_created', 'admin', '\xc1503d04645cb82b52feac93c268853787c3b541ad3220da028d66378b05063e', '{}', NULL);


INSERT INTO charter.principals VALUES ('admin', 'admin', true, '{}', false, '2026-12-25 13:20:03.505509+00');
INSERT INTO charter.principals VALUES ('orchestrator', 'orchestrator', false, '{default}', false, '2026-12-25 13:20:03.505509+00');
INSERT INTO charter.principals VALUES ('reviewer', 'approver', false, '{default}', false, '2026-12-25 13:20:03.603761+00');


INSERT INTO charter.revisions VALUES ('default', 1, 'sha256:44bba7a5a7a031d0a25b357a241001db32c096aabd556aca8931ddf7aa6c729c', 0, '', '@charter', '2026-12-25 13:20:03.530347+00', 'the starter constitution');
INSERT INTO charter.revisions VALUES ('default', 2, 'sha256:b2b66f3586878feb9dc068b7d15b475e5eb432a86bafb1b7e3353d2d53061df0', 0, '', 'admin', '2026-12-25 13:20:03.593142+00', '');


INSERT INTO charter.schema_migrations VALUES (6, false);


INSERT INTO charter.sessions VALUES ('01a2ad5b-ca33-72ea-840c-c4b2ab219da6', 'default', 'coder', 'Fix the division', '', '/repo', '01a2ad5b-ca33-72ea-840c-c4b2ab219da6', NULL, '{}', '{01a2ad5b-ca33-72ea-840c-c4b2ab219da6}', 'orchestrator', '2026-12-25 13:20:03.635242+00', 4, '2026-12-25 13:20:03.702422+00', '', 6, '2026-12-25 15:20:03.635242+00', 0, 0, 0, 0);
INSERT INTO charter.sessions VALUES ('01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'default', 'coder', 'Fix the division', '', '/repo', '01a2ad5b-caea-7400-bed4-faf8ff6c66be', NULL, '{}', '{01a2ad5b-caea-7400-bed4-faf8ff6c66be}', 'orchestrator', '2026-12-25 13:20:03.818353+00', 9, NULL, '', NULL, '2026-12-25 15:20:03.818353+00', 0, 0, 22, 1);


INSERT INTO charter.skill_votes VALUES ('default', 'changelog', '1.0.0', 'sha256:0389414381f546f4253b94f0fd374771bf4efff935e6f0301e6453293fbf01d7', 'orchestrator', 0, 'reviewer', 'read in full', '2026-12-25 13:20:04.034307+00');
INSERT INTO charter.skill_votes VALUES ('default', 'glossary', '1.0.0', 'sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca', 'orchestrator', 0, 'reviewer', 'read in full', '2026-12-25 13:20:04.095368+00');


INSERT INTO charter.skills VALUES ('default', 'changelog', '1.0.0', 'sha256:0389414381f546f4253b94f0fd374771bf4efff935e6f0301e6453293fbf01d7', false, 'Keep the notes on changelog', 'generated', '', '{quality-loop}', '{}', 'orchestrator', NULL, '2026-12-25 13:20:04.017224+00', 23, 'approved', 'read in full', '', '', false, 2, '{"pins": {"quality-gate": "sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"}}', 1, 'null', 0, 24);
INSERT INTO charter.skills VALUES ('default', 'glossary', '1.0.0', 'sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca', false, 'Keep the notes on glossary', 'generated', '', '{quality-loop}', '{}', 'orchestrator', NULL, '2026-12-25 13:20:04.079102+00', 26, 'revoked', 'out of date', '', '', false, 2, '{"pins": {"quality-gate": "sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"}}', 1, 'null', 0, 29);


INSERT INTO charter.tokens VALUES ('tok_tboy6jhwo6qellyf', '\x0159bfa6de9e6d3f8f2d54028c64782077867b52c567cdcc225548f246e47b39', 'admin', 'first start', NULL, NULL, NULL, '2026-12-25 13:20:03.505509+00', '2027-12-25 13:20:03.534157+00', NULL);
INSERT INTO charter.tokens VALUES ('tok_kpb7buumqqczi34j', '\x78a027edd411420182a429016684add009da913e8efe1a467722fc0abaf157ac', 'orchestrator', 'first start', NULL, NULL, NULL, '2026-12-25 13:20:03.505509+00', '2027-12-25 13:20:03.541127+00', NULL);
INSERT INTO charter.tokens VALUES ('tok_etjxbkaxamyavtdi', '\x1fd65a31e0433f27c90dbfc37e1290f526671748a85ef1c21ae12a6208edd85d', 'reviewer', '', NULL, NULL, NULL, '2026-12-25 13:20:03.610041+00', '2027-03-25 13:20:03.610712+00', NULL);
INSERT INTO charter.tokens VALUES ('tok_7glk2obnxktkxtcq', '\xb1ab3e0a4b6d3b98dda900d33d82f703683b817225aadb10b9f22ca98793e024', 'reviewer', '', NULL, NULL, NULL, '2026-12-25 13:20:03.613292+00', '2027-03-25 13:20:03.614076+00', '2026-12-25 13:20:03.62475+00');
INSERT INTO charter.tokens VALUES ('tok_4h4dqawc2jhkjyr4', '\xa3e865d7637a589a2550fa5ec9c262f6f03a52cb7b87562cae19e971e0bfee17', 'orchestrator', '', 'default', '01a2ad5b-ca33-72ea-840c-c4b2ab219da6', 'tok_kpb7buumqqczi34j', '2026-12-25 13:20:03.635242+00', '2027-01-01 13:20:03.650208+00', '2026-12-25 13:20:03.702422+00');
INSERT INTO charter.tokens VALUES ('tok_yvxajpysg4bws5ey', '\x661be819bbdf179e79439f16b7dfeff7676ce4739cc4b9eaf23a147f480bccc5', 'orchestrator', '', 'default', '01a2ad5b-caea-7400-bed4-faf8ff6c66be', 'tok_kpb7buumqqczi34j', '2026-12-25 13:20:03.818353+00', '2027-01-01 13:20:03.843969+00', NULL);


ALTER TABLE ONLY charter.activations
    ADD CONSTRAINT activations_pkey PRIMARY KEY (fleet, session_id, skill_fleet, name, version, digest);


ALTER TABLE ONLY charter.anchors
    ADD CONSTRAINT anchors_pkey PRIMARY KEY (fleet);


ALTER TABLE ONLY charter.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (digest);


ALTER TABLE ONLY charter.escalations
    ADD CONSTRAINT escalations_pkey PRIMARY KEY (id, fleet);


ALTER TABLE ONLY charter.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (set_digest, path);


ALTER TABLE ONLY charter.fleets
    ADD CONSTRAINT fleets_pkey PRIMARY KEY (name);


ALTER TABLE ONLY charter.heads
    ADD CONSTRAINT heads_pkey PRIMARY KEY (fleet);


ALTER TABLE ONLY charter.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (fleet, seq);


ALTER TABLE ONLY charter.principals
    ADD CONSTRAINT principals_pkey PRIMARY KEY (name);


ALTER TABLE ONLY charter.revisions
    ADD CONSTRAINT revisions_pkey PRIMARY KEY (fleet, number);


ALTER TABLE ONLY charter.schema_migrations
    ADD CONSTRAINT schema_migrations_pkey PRIMARY KEY (version);


ALTER TABLE ONLY charter.sessions
    ADD CONSTRAINT sessions_fleet_external_id_key UNIQUE (fleet, external_id);


ALTER TABLE ONLY charter.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id, fleet);


ALTER TABLE ONLY charter.skill_votes
    ADD CONSTRAINT skill_votes_pkey PRIMARY KEY (fleet, name, version, digest, round, approver);


ALTER TABLE ONLY charter.skills
    ADD CONSTRAINT skills_fleet_name_version_digest_proposer_key UNIQUE (fleet, name, version, digest, proposer);


ALTER TABLE ONLY charter.skills
    ADD CONSTRAINT skills_fleet_name_version_inventory_only_key UNIQUE (fleet, name, version, inventory_only);


ALTER TABLE ONLY charter.skills
    ADD CONSTRAINT skills_pkey PRIMARY KEY (fleet, name, version, digest);


ALTER TABLE ONLY charter.sql_logins
    ADD CONSTRAINT sql_logins_pkey PRIMARY KEY (name);


ALTER TABLE ONLY charter.tokens
    ADD CONSTRAINT tokens_hash_key UNIQUE (hash);


ALTER TABLE ONLY charter.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);


CREATE INDEX activations_by_skill ON charter.activations USING btree (skill_fleet, name, version);


CREATE INDEX escalations_awaited ON charter.escalations USING btree (fleet, session_id) WHERE (kind = ANY (ARRAY['ask'::text, 'halt'::text]));


CREATE INDEX escalations_open ON charter.escalations USING btree (raised_at, id) WHERE (state = 'open'::text);


CREATE INDEX ledger_by_session ON charter.ledger USING btree (fleet, session_id, seq) WHERE (session_id IS NOT NULL);


CREATE INDEX ledger_governance ON charter.ledger USING btree (kind, fleet, seq) WHERE (kind <> ALL (ARRAY['decision'::text, 'result'::text, 'delivery'::text]));


CREATE UNIQUE INDEX ledger_one_answer ON charter.ledger USING btree (fleet, answers_seq) WHERE (answers_seq IS NOT NULL);


CREATE UNIQUE INDEX principals_folded_name ON charter.principals USING btree (lower(name));


CREATE INDEX sessions_at_work ON charter.sessions USING btree (idle_check_at) WHERE (quiet_seq IS NULL);


CREATE INDEX sessions_by_start ON charter.sessions USING btree (started_at, id);


CREATE INDEX sessions_by_workspace ON charter.sessions USING btree (fleet, workspace_id);


CREATE UNIQUE INDEX skills_one_approved ON charter.skills USING btree (fleet, name) WHERE (state = 'approved'::text);


CREATE INDEX tokens_of_principals ON charter.tokens USING btree (principal, id) WHERE (session_id IS NULL);


CREATE INDEX tokens_of_sessions ON charter.tokens USING btree (session_id) WHERE (session_id IS NOT NULL);


CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON charter.blobs FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();


CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON charter.files FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();


CREATE TRIGGER append_only BEFORE UPDATE OR TRUNCATE ON charter.ledger FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();


CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON charter.revisions FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();


CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON charter.skill_votes FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();


CREATE TRIGGER guarded BEFORE INSERT OR UPDATE ON charter.skills FOR EACH ROW EXECUTE FUNCTION charter.guard_skill();


CREATE TRIGGER never_removed BEFORE DELETE OR TRUNCATE ON charter.anchors FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();


CREATE TRIGGER never_removed BEFORE DELETE OR TRUNCATE ON charter.heads FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();


CREATE TRIGGER never_removed BEFORE DELETE OR TRUNCATE ON charter.skills FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();


CREATE TRIGGER only_pruned AFTER DELETE ON charter.ledger REFERENCING OLD TABLE AS removed FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_unless_pruned();


ALTER TABLE ONLY charter.activations
    ADD CONSTRAINT activations_session_id_fleet_fkey FOREIGN KEY (session_id, fleet) REFERENCES charter.sessions(id, fleet);


ALTER TABLE ONLY charter.anchors
    ADD CONSTRAINT anchors_fleet_fkey FOREIGN KEY (fleet) REFERENCES charter.heads(fleet);


ALTER TABLE ONLY charter.files
    ADD CONSTRAINT files_blob_fkey FOREIGN KEY (blob) REFERENCES charter.blobs(digest);


ALTER TABLE ONLY charter.fleets
    ADD CONSTRAINT fleets_name_fkey FOREIGN KEY (name) REFERENCES charter.heads(fleet);


ALTER TABLE ONLY charter.revisions
    ADD CONSTRAINT revisions_fleet_fkey FOREIGN KEY (fleet) REFERENCES charter.fleets(name);


ALTER TABLE ONLY charter.sessions
    ADD CONSTRAINT sessions_fleet_fkey FOREIGN KEY (fleet) REFERENCES charter.fleets(name);


ALTER TABLE ONLY charter.sessions
    ADD CONSTRAINT sessions_started_by_fkey FOREIGN KEY (started_by) REFERENCES charter.principals(name);


ALTER TABLE ONLY charter.skill_votes
    ADD CONSTRAINT skill_votes_approver_fkey FOREIGN KEY (approver) REFERENCES charter.principals(name);


ALTER TABLE ONLY charter.skill_votes
    ADD CONSTRAINT skill_votes_fleet_name_version_digest_proposer_fkey FOREIGN KEY (fleet, name, version, digest, proposer) REFERENCES charter.skills(fleet, name, version, digest, proposer);


ALTER TABLE ONLY charter.skills
    ADD CONSTRAINT skills_fleet_fkey FOREIGN KEY (fleet) REFERENCES charter.fleets(name);


ALTER TABLE ONLY charter.tokens
    ADD CONSTRAINT tokens_issued_with_fkey FOREIGN KEY (issued_with) REFERENCES charter.tokens(id);


ALTER TABLE ONLY charter.tokens
    ADD CONSTRAINT tokens_principal_fkey FOREIGN KEY (principal) REFERENCES charter.principals(name);


ALTER TABLE ONLY charter.tokens
    ADD CONSTRAINT tokens_session_id_fleet_fkey FOREIGN KEY (session_id, fleet) REFERENCES charter.sessions(id, fleet);


REVOKE ALL ON FUNCTION charter.append(fleets text[], slots integer[], epochs bigint[], kinds text[], actors text[], session_ids uuid[], answers bigint[], bodies json[], attachments text[], escalation_ids text[], digests bytea[], OUT seqs bigint[], OUT hashes bytea[]) FROM PUBLIC;


GRANT SELECT ON TABLE audit.events TO PUBLIC;


GRANT SELECT ON TABLE audit.access_history TO PUBLIC;


GRANT SELECT ON TABLE audit.approval_history TO PUBLIC;


GRANT SELECT ON TABLE audit.constraint_changes TO PUBLIC;


GRANT SELECT ON TABLE audit.decisions TO PUBLIC;


GRANT SELECT ON TABLE audit.deliveries TO PUBLIC;


GRANT SELECT ON TABLE audit.escalations TO PUBLIC;


GRANT SELECT ON TABLE audit.findings TO PUBLIC;


GRANT SELECT ON TABLE audit.skill_states TO PUBLIC;


GRANT SELECT ON TABLE audit.live_skills TO PUBLIC;


GRANT SELECT ON TABLE audit.refused_approvals TO PUBLIC;


GRANT SELECT ON TABLE audit.results TO PUBLIC;


GRANT SELECT ON TABLE audit.revisions TO PUBLIC;


GRANT SELECT ON TABLE audit.sessions TO PUBLIC;


GRANT SELECT ON TABLE audit.skill_activations TO PUBLIC;


GRANT SELECT ON TABLE audit.skill_approvals TO PUBLIC;


GRANT SELECT ON TABLE audit.skill_waits TO PUBLIC;


GRANT SELECT ON TABLE audit.verdicts TO PUBLIC;


ALTER DEFAULT PRIVILEGES IN SCHEMA audit GRANT SELECT ON TABLES  TO PUBLIC;



