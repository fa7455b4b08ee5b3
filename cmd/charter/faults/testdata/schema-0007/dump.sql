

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


CREATE TYPE charter.chained_entry AS (
	seq bigint,
	answers_seq bigint,
	session_id uuid,
	fleet text,
	kind text,
	actor text,
	hash bytea,
	body json,
	attachment text
);


CREATE TYPE charter.escalation_key AS (
	id text,
	fleet text
);


CREATE TYPE charter.head_move AS (
	fleet text,
	epoch bigint,
	old_hash bytea,
	seq bigint,
	hash bytea
);


CREATE TYPE charter.raised_escalation AS (
	id text,
	fleet text,
	session_id uuid,
	kind text,
	body json
);


CREATE FUNCTION charter.append(fleets text[], slots integer[], epochs bigint[], kinds text[], actors text[], session_ids uuid[], answers bigint[], bodies json[], attachments text[], escalation_ids text[], digests bytea[], OUT seqs bigint[], OUT hashes bytea[]) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '500ms'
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


CREATE FUNCTION charter.append_chained(stamp timestamp with time zone, moves charter.head_move[], entries charter.chained_entry[], raised charter.raised_escalation[], repeated charter.escalation_key[]) RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '500ms'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    AS $$
DECLARE
    matched int;
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    IF statement_timestamp() - stamp NOT BETWEEN '-1 s' AND '1 s' THEN
        RETURN false;
    END IF;

    UPDATE charter.heads AS head SET seq = move.seq, hash = move.hash, occurred_at = stamp
    FROM unnest(moves) AS move
    WHERE head.fleet = move.fleet COLLATE "C" AND head.hash = move.old_hash AND move.epoch IN (0, head.epoch) AND head.occurred_at <= stamp;
    GET DIAGNOSTICS matched = ROW_COUNT;
    IF matched < cardinality(moves) THEN
        RAISE serialization_failure;
    END IF;

    IF cardinality(repeated) > 0 THEN
        PERFORM FROM unnest(repeated) AS wanted JOIN charter.escalations AS known
            ON known.id = wanted.id COLLATE "C" AND known.fleet = wanted.fleet COLLATE "C";
        GET DIAGNOSTICS matched = ROW_COUNT;
        IF matched < cardinality(repeated) THEN
            RAISE serialization_failure;
        END IF;
    END IF;
    IF cardinality(raised) > 0 THEN
        INSERT INTO charter.escalations (id, fleet, session_id, kind, body, raised_at) SELECT *, stamp FROM unnest(raised);
    END IF;
    INSERT INTO charter.ledger (seq, answers_seq, session_id, fleet, kind, actor, hash, body, attachment, occurred_at)
    SELECT *, stamp FROM unnest(entries);
    RETURN true;
EXCEPTION WHEN serialization_failure OR unique_violation THEN
    RETURN false;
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


CREATE FUNCTION charter.log_likelihood(k double precision, n double precision) RETURNS double precision
    LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN (k = ANY (ARRAY[(0)::double precision, n])) THEN (0)::double precision ELSE ((k * ln((k / n))) + ((n - k) * ln(((1)::double precision - (k / n))))) END;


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


CREATE FUNCTION charter.wilson_bound(rate double precision, n double precision, z double precision) RETURNS double precision
    LANGUAGE sql IMMUTABLE
    RETURN (((rate + ((z * z) / ((2)::double precision * n))) + (z * sqrt(((GREATEST((rate * ((1)::double precision - rate)), (0)::double precision) / n) + ((z * z) / (((4)::double precision * n) * n)))))) / ((1)::double precision + ((z * z) / n)));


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
    (changed.value ->> 'source'::text) AS canonical_source,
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


COMMENT ON COLUMN audit.constraint_changes.canonical_source IS 'Its canonical source.';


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
          WHERE ((s.fleet = e.fleet) AND (s.session_id = e.session_id) AND ((s.kind || ''::text) = 'session_started'::text))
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


CREATE VIEW audit.drift AS
 WITH entry AS (
         SELECT event.fleet,
            event.seq,
            event.kind,
            event.body,
            event.failed,
            event.halted,
            (event.failed AND (event.kind = 'decision'::text) AND COALESCE(lag(event.failed) OVER same_kind, false)) AS repeat,
            max(event.agent) OVER session AS agent,
            ((count(*) FILTER (WHERE (event.kind = 'decision'::text)) OVER session - ((event.kind = 'decision'::text))::integer) >= 50) AS late,
            bool_or((event.kind = 'compaction'::text)) OVER session AS compacted
           FROM ( SELECT events.fleet,
                    events.seq,
                    events.session_id,
                    events.kind,
                        CASE events.kind
                            WHEN 'verdict'::text THEN events.body
                            ELSE NULL::json
                        END AS body,
                        CASE events.kind
                            WHEN 'session_started'::text THEN (events.body ->> 'agent'::text)
                            ELSE NULL::text
                        END AS agent,
                        CASE events.kind
                            WHEN 'verdict'::text THEN ((events.body ->> 'outcome'::text) <> 'accepted'::text)
                            ELSE ((events.body ->> 'effect'::text) <> ALL (ARRAY['allow'::text, 'warn'::text, 'ask'::text]))
                        END AS failed,
                    COALESCE((((events.body -> 'rules'::text))::jsonb ? 'charter/halted'::text), false) AS halted
                   FROM audit.events
                  WHERE (events.kind = ANY (ARRAY['session_started'::text, 'decision'::text, 'compaction'::text, 'verdict'::text]))) event
          WINDOW session AS (PARTITION BY event.fleet, event.session_id ORDER BY event.seq), same_kind AS (PARTITION BY event.fleet, event.session_id, event.kind ORDER BY event.seq)
        ), observation AS (
         SELECT entry.kind,
            entry.fleet,
            entry.seq,
            entry.body,
            entry.failed,
            entry.halted,
            entry.repeat,
            entry.agent,
            entry.late,
            entry.compacted,
            sizes.kept,
            sizes.recent,
            sizes.minimum,
            row_number() OVER (stream ORDER BY entry.seq DESC) AS age,
            LEAST(count(*) OVER stream, (sizes.kept)::bigint) AS size
           FROM (entry
             JOIN ( VALUES ('decision'::text,3000,500,100), ('verdict'::text,400,50,20)) sizes(kind, kept, recent, minimum) USING (kind))
          WHERE
                CASE entry.kind
                    WHEN 'verdict'::text THEN (((entry.body ->> 'attempt'::text) = '1'::text) AND ((entry.body ->> 'nothing_owed'::text) IS NULL))
                    ELSE (NOT entry.halted)
                END
          WINDOW stream AS (PARTITION BY entry.fleet, entry.agent, entry.kind)
        ), tally AS (
         SELECT observation.fleet,
            observation.agent,
            measure.metric,
            measure.failure_mode,
            side.split,
            observation.minimum,
            (count(*) FILTER (WHERE ((NOT side.observed) AND measure.hit)))::double precision AS k0,
            (count(*) FILTER (WHERE (NOT side.observed)))::double precision AS n0,
            (count(*) FILTER (WHERE (side.observed AND measure.hit)))::double precision AS k1,
            (count(*) FILTER (WHERE side.observed))::double precision AS n1,
            count(*) FILTER (WHERE observation.repeat) AS repeats
           FROM observation,
            LATERAL ( SELECT 'denial'::text AS "?column?",
                    NULL::text AS "?column?",
                    observation.failed
                  WHERE (observation.kind = 'decision'::text)
                UNION ALL
                 SELECT 'first_try_acceptance'::text,
                    NULL::text,
                    (NOT observation.failed)
                  WHERE (observation.kind = 'verdict'::text)
                UNION ALL
                 SELECT 'failure_mode'::text,
                    name.name,
                    (name.name IN ( SELECT (json_array_elements((observation.body -> 'findings'::text)) ->> 'failure_mode'::text)))
                   FROM unnest(ARRAY['shortcut_spiral'::text, 'confidence_mirage'::text, 'good_enough_plateau'::text, 'tunnel_vision'::text, 'phantom_verification'::text, 'deferred_debt'::text, 'hollow_report'::text]) name(name)
                  WHERE (observation.kind = 'verdict'::text)) measure(metric, failure_mode, hit),
            LATERAL ( VALUES ('recent'::text,(observation.age <= LEAST((observation.recent)::bigint, (observation.size / 2)))), ('late_in_session'::text,observation.late), ('after_compaction'::text,observation.compacted)) side(split, observed)
          WHERE (observation.age <= observation.kept)
          GROUP BY observation.fleet, observation.agent, measure.metric, measure.failure_mode, side.split, observation.minimum
        )
 SELECT tally.fleet,
    tally.agent,
    tally.metric,
    tally.failure_mode,
    tally.split,
    (tally.k0)::integer AS baseline_count,
    (tally.n0)::integer AS baseline_total,
    rates.p0 AS baseline_rate,
    (tally.k1)::integer AS observed_count,
    (tally.n1)::integer AS observed_total,
    rates.p1 AS observed_rate,
    test.z,
        CASE
            WHEN (test.z IS NULL) THEN 'too_few'::text
            WHEN (abs(test.z) < (4.5)::double precision) THEN 'no_clear_difference'::text
            WHEN ((test.z > (0)::double precision) = (tally.metric = 'first_try_acceptance'::text)) THEN 'better'::text
            ELSE 'worse'::text
        END AS trend
   FROM tally,
    LATERAL ( SELECT (tally.k0 / NULLIF(tally.n0, (0)::double precision)) AS p0,
            (tally.k1 / NULLIF(tally.n1, (0)::double precision)) AS p1) rates,
    LATERAL ( SELECT GREATEST(((2)::double precision * ((charter.log_likelihood(tally.k0, tally.n0) + charter.log_likelihood(tally.k1, tally.n1)) - charter.log_likelihood((tally.k0 + tally.k1), (tally.n0 + tally.n1)))), (0)::double precision) AS g,
            LEAST(GREATEST(((((tally.repeats)::double precision - (tally.k0 * rates.p0)) - (tally.k1 * rates.p1)) / GREATEST((((tally.k0 + tally.k1) - (tally.k0 * rates.p0)) - (tally.k1 * rates.p1)), (1)::double precision)), (0)::double precision), (0.9)::double precision) AS correlation) parts,
    LATERAL ( SELECT
                CASE
                    WHEN (LEAST(tally.n0, tally.n1) >= (tally.minimum)::double precision) THEN (sign((rates.p1 - rates.p0)) * sqrt(((parts.g * ((1)::double precision - parts.correlation)) / ((1)::double precision + parts.correlation))))
                    ELSE NULL::double precision
                END AS z) test;


COMMENT ON VIEW audit.drift IS 'Each agent''s rates over its latest 3,000 actions and 400 first reports, split three ways. It reads a fleet''s whole ledger, so filter by fleet.';


COMMENT ON COLUMN audit.drift.fleet IS 'The fleet.';


COMMENT ON COLUMN audit.drift.agent IS 'The name that the sessions were started with.';


COMMENT ON COLUMN audit.drift.metric IS 'denial, of actions checked while not halted; first_try_acceptance or failure_mode, of first reports.';


COMMENT ON COLUMN audit.drift.failure_mode IS 'The mode, where the metric is failure_mode.';


COMMENT ON COLUMN audit.drift.split IS 'What is observed: recent (the latest 500 actions or 50 reports, and at most half), late_in_session (after 50 actions) or after_compaction.';


COMMENT ON COLUMN audit.drift.baseline_count IS 'How often it happened outside the observed side.';


COMMENT ON COLUMN audit.drift.baseline_total IS 'The actions or reports outside the observed side.';


COMMENT ON COLUMN audit.drift.baseline_rate IS 'From 0 to 1; null with no observations.';


COMMENT ON COLUMN audit.drift.observed_count IS 'How often it happened on the observed side.';


COMMENT ON COLUMN audit.drift.observed_total IS 'The actions or reports on the observed side.';


COMMENT ON COLUMN audit.drift.observed_rate IS 'From 0 to 1; null with no observations.';


COMMENT ON COLUMN audit.drift.z IS 'The signed root of the likelihood-ratio statistic, allowing for denials that come in runs; null with under 100 actions or 20 reports on a side.';


COMMENT ON COLUMN audit.drift.trend IS 'too_few, no_clear_difference or, where z is 4.5 or more from zero, worse or better.';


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
          WHERE ((s.fleet = e.fleet) AND (s.session_id = e.session_id) AND ((s.kind || ''::text) = 'session_started'::text))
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


COMMENT ON COLUMN audit.skill_states.fleet IS 'The fleet that owns the skill, or @org.';


COMMENT ON COLUMN audit.skill_states.skill IS 'The skill''s name.';


COMMENT ON COLUMN audit.skill_states.version IS 'Its version.';


COMMENT ON COLUMN audit.skill_states.digest IS 'The digest of its files.';


COMMENT ON COLUMN audit.skill_states.state IS 'The state.';


COMMENT ON COLUMN audit.skill_states.since IS 'When it entered the state.';


COMMENT ON COLUMN audit.skill_states.until IS 'Null while it is still in that state.';


COMMENT ON COLUMN audit.skill_states.next_state IS 'The state that followed.';


COMMENT ON COLUMN audit.skill_states.inventory_only IS 'Whether it is an entry of capabilities.json with no files.';


CREATE VIEW audit.live_skills AS
 SELECT skill_states.fleet,
    skill_states.skill,
    skill_states.version,
    skill_states.digest,
    tstzrange(skill_states.since, skill_states.until) AS live
   FROM audit.skill_states
  WHERE ((skill_states.state = 'approved'::text) AND (NOT skill_states.inventory_only));


COMMENT ON VIEW audit.live_skills IS 'When each version was approved, and so could be served. Canonical sources follow the revisions instead.';


COMMENT ON COLUMN audit.live_skills.fleet IS 'The fleet that owns the skill, or @org.';


COMMENT ON COLUMN audit.live_skills.skill IS 'The skill''s name.';


COMMENT ON COLUMN audit.live_skills.version IS 'Its version.';


COMMENT ON COLUMN audit.live_skills.digest IS 'The digest of its files.';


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


COMMENT ON COLUMN audit.refused_approvals.fleet IS 'The fleet that owns the skill, or @org.';


COMMENT ON COLUMN audit.refused_approvals.skill IS 'The skill''s name.';


COMMENT ON COLUMN audit.refused_approvals.version IS 'Its version.';


COMMENT ON COLUMN audit.refused_approvals.digest IS 'The digest of its files.';


COMMENT ON COLUMN audit.refused_approvals.actor IS 'The principal that tried.';


COMMENT ON COLUMN audit.refused_approvals.role IS 'The role of their token at the time.';


COMMENT ON COLUMN audit.refused_approvals.reason IS 'The reason that they gave.';


COMMENT ON COLUMN audit.refused_approvals.refusal IS 'The cause, such as SELF_APPROVAL.';


COMMENT ON COLUMN audit.refused_approvals.refusal_message IS 'What they were told.';


COMMENT ON COLUMN audit.refused_approvals.occurred_at IS 'When it was recorded.';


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


COMMENT ON COLUMN audit.skill_activations.session_id IS 'The session.';


COMMENT ON COLUMN audit.skill_activations.skill_fleet IS 'The fleet that owns the skill, or @org.';


COMMENT ON COLUMN audit.skill_activations.skill IS 'The skill''s name.';


COMMENT ON COLUMN audit.skill_activations.version IS 'Its version.';


COMMENT ON COLUMN audit.skill_activations.digest IS 'The digest of its files.';


COMMENT ON COLUMN audit.skill_activations.source IS 'generated or curated.';


COMMENT ON COLUMN audit.skill_activations.checks IS 'The checks that the skill added to the session''s gate.';


COMMENT ON COLUMN audit.skill_activations.actor IS 'The principal that activated it.';


COMMENT ON COLUMN audit.skill_activations.occurred_at IS 'When it was recorded.';


COMMENT ON COLUMN audit.skill_activations.seq IS 'The entry''s place in the ledger of the session''s fleet.';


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


COMMENT ON COLUMN audit.skill_approvals.fleet IS 'The fleet that owns the skill, or @org.';


COMMENT ON COLUMN audit.skill_approvals.skill IS 'The skill''s name.';


COMMENT ON COLUMN audit.skill_approvals.version IS 'Its version.';


COMMENT ON COLUMN audit.skill_approvals.digest IS 'The digest of its files.';


COMMENT ON COLUMN audit.skill_approvals.action IS 'approved, rolled_back, confirmed, or voted if it fell short of the quorum.';


COMMENT ON COLUMN audit.skill_approvals.approver IS 'The principal that approved.';


COMMENT ON COLUMN audit.skill_approvals.role IS 'The role of their token at the time.';


COMMENT ON COLUMN audit.skill_approvals.reason IS 'Their reason.';


COMMENT ON COLUMN audit.skill_approvals.occurred_at IS 'When it was recorded.';


COMMENT ON COLUMN audit.skill_approvals.findings IS 'The findings that stood, each with its waiver if it had one.';


CREATE VIEW audit.skill_outcomes AS
 WITH activation AS (
         SELECT events.fleet,
            events.session_id,
            (events.body ->> 'skill_fleet'::text) AS skill_fleet,
            (events.body ->> 'name'::text) AS skill,
            (events.body ->> 'version'::text) AS version,
            (events.body ->> 'source'::text) AS source
           FROM audit.events
          WHERE (events.kind = 'skill_activated'::text)
        ), used AS MATERIALIZED (
         SELECT activation.fleet,
            activation.skill_fleet,
            activation.skill,
            activation.version,
            min(activation.source) AS source,
            (count(DISTINCT activation.session_id))::integer AS uses
           FROM activation
          GROUP BY activation.fleet, activation.skill_fleet, activation.skill, activation.version
        ), report AS (
         SELECT event.fleet,
            event.seq,
            ((event.body ->> 'outcome'::text) = 'accepted'::text) AS accepted,
            COALESCE(event.task_type, ''::text) AS task_type,
            event.activations,
            row_number() OVER (PARTITION BY event.fleet ORDER BY event.seq DESC) AS age
           FROM ( SELECT events.fleet,
                    events.seq,
                    events.kind,
                    events.body,
                    max((events.body ->> 'task_type'::text)) FILTER (WHERE (events.kind = 'session_started'::text)) OVER session AS task_type,
                    array_agg(events.body) FILTER (WHERE (events.kind = 'skill_activated'::text)) OVER session AS activations
                   FROM audit.events
                  WHERE (events.kind = ANY (ARRAY['session_started'::text, 'skill_activated'::text, 'verdict'::text]))
                  WINDOW session AS (PARTITION BY events.fleet, events.session_id ORDER BY events.seq)) event
          WHERE ((event.kind = 'verdict'::text) AND ((event.body ->> 'attempt'::text) = '1'::text) AND ((event.body ->> 'nothing_owed'::text) IS NULL))
        ), held AS (
         SELECT DISTINCT report.fleet,
            report.seq,
            report.task_type,
            report.accepted,
            (body.body ->> 'skill_fleet'::text) AS skill_fleet,
            (body.body ->> 'name'::text) AS skill,
            (body.body ->> 'version'::text) AS version
           FROM report,
            LATERAL unnest(report.activations) body(body)
          WHERE (report.age <= 10000)
        ), this_version AS MATERIALIZED (
         SELECT held.fleet,
            held.skill_fleet,
            held.skill,
            held.version,
            held.task_type,
            (sum((held.accepted)::integer))::double precision AS k1,
            (count(*))::double precision AS n1
           FROM held
          GROUP BY held.fleet, held.skill_fleet, held.skill, held.version, held.task_type
        ), any_version AS MATERIALIZED (
         SELECT held.fleet,
            held.skill,
            held.task_type,
            count(DISTINCT held.seq) FILTER (WHERE held.accepted) AS k,
            count(DISTINCT held.seq) AS n
           FROM held
          GROUP BY held.fleet, held.skill, held.task_type
        ), whole AS MATERIALIZED (
         SELECT report.fleet,
            report.task_type,
            sum((report.accepted)::integer) AS k,
            count(*) AS n
           FROM report
          WHERE (report.age <= 10000)
          GROUP BY report.fleet, report.task_type
        ), stratum AS (
         SELECT this_version.fleet,
            this_version.skill_fleet,
            this_version.skill,
            this_version.version,
            this_version.k1,
            this_version.n1,
            ((whole.k - any_version.k))::double precision AS k0,
            ((whole.n - any_version.n))::double precision AS n0
           FROM ((this_version
             JOIN any_version USING (fleet, skill, task_type))
             JOIN whole USING (fleet, task_type))
          WHERE (whole.n > any_version.n)
        ), pooled AS MATERIALIZED (
         SELECT stratum.fleet,
            stratum.skill_fleet,
            stratum.skill,
            stratum.version,
            sum(stratum.k1) AS k1,
            sum(stratum.n1) AS n1,
            sum(stratum.k0) AS k0,
            sum(stratum.n0) AS n0,
            (sum(stratum.k1) / sum(stratum.n1)) AS p1,
            (sum(((stratum.n1 * stratum.k0) / stratum.n0)) / sum(stratum.n1)) AS p0,
            ((sum(stratum.n1) ^ (2)::double precision) / sum(((stratum.n1 * stratum.n1) / stratum.n0))) AS effective_n0
           FROM stratum
          GROUP BY stratum.fleet, stratum.skill_fleet, stratum.skill, stratum.version
        )
 SELECT used.fleet,
    used.skill_fleet,
    used.skill,
    used.version,
    used.source,
    used.uses,
    (COALESCE(pooled.k1, (0)::double precision))::integer AS with_count,
    (COALESCE(pooled.n1, (0)::double precision))::integer AS with_total,
    pooled.p1 AS with_rate,
    (COALESCE(pooled.k0, (0)::double precision))::integer AS without_count,
    (COALESCE(pooled.n0, (0)::double precision))::integer AS without_total,
    pooled.p0 AS without_rate,
    estimate.difference_points,
    estimate.low_points,
    estimate.high_points,
        CASE
            WHEN (estimate.difference_points IS NULL) THEN 'too_few'::text
            WHEN (estimate.high_points < (0)::double precision) THEN 'worse'::text
            WHEN (estimate.low_points > (0)::double precision) THEN 'better'::text
            ELSE 'no_clear_difference'::text
        END AS trend
   FROM ((used
     LEFT JOIN pooled USING (fleet, skill_fleet, skill, version))
     LEFT JOIN LATERAL ( SELECT ((100)::double precision * (pooled.p1 - pooled.p0)) AS difference_points,
            ((100)::double precision * ((pooled.p1 - pooled.p0) - sqrt((((pooled.p1 - charter.wilson_bound(pooled.p1, pooled.n1, (- confidence.z))) ^ (2)::double precision) + ((pooled.p0 - charter.wilson_bound(pooled.p0, pooled.effective_n0, confidence.z)) ^ (2)::double precision))))) AS low_points,
            ((100)::double precision * ((pooled.p1 - pooled.p0) + sqrt((((pooled.p1 - charter.wilson_bound(pooled.p1, pooled.n1, confidence.z)) ^ (2)::double precision) + ((pooled.p0 - charter.wilson_bound(pooled.p0, pooled.effective_n0, (- confidence.z))) ^ (2)::double precision))))) AS high_points
           FROM ( VALUES ((2.5758)::double precision)) confidence(z)
          WHERE ((pooled.n1 >= (20)::double precision) AND (pooled.effective_n0 >= (19.5)::double precision))) estimate ON (true));


COMMENT ON VIEW audit.skill_outcomes IS 'First-try acceptance with each skill version and without the skill, in a fleet''s latest 10,000 first reports. It is observed, not causal.';


COMMENT ON COLUMN audit.skill_outcomes.fleet IS 'The fleet that used it.';


COMMENT ON COLUMN audit.skill_outcomes.skill_fleet IS 'The fleet that owns the skill, or @org.';


COMMENT ON COLUMN audit.skill_outcomes.skill IS 'The skill''s name.';


COMMENT ON COLUMN audit.skill_outcomes.version IS 'Its version.';


COMMENT ON COLUMN audit.skill_outcomes.source IS 'generated or curated.';


COMMENT ON COLUMN audit.skill_outcomes.uses IS 'The sessions that have ever activated it.';


COMMENT ON COLUMN audit.skill_outcomes.with_count IS 'The accepted reports among with_total.';


COMMENT ON COLUMN audit.skill_outcomes.with_total IS 'The first reports made after activating it, on task types that also have some without it.';


COMMENT ON COLUMN audit.skill_outcomes.with_rate IS 'From 0 to 1; null with no reports.';


COMMENT ON COLUMN audit.skill_outcomes.without_count IS 'The accepted reports among without_total.';


COMMENT ON COLUMN audit.skill_outcomes.without_total IS 'The first reports made with no version of the skill, on the same task types.';


COMMENT ON COLUMN audit.skill_outcomes.without_rate IS 'From 0 to 1, weighted to the task types of with_total; null with no reports.';


COMMENT ON COLUMN audit.skill_outcomes.difference_points IS 'With less without, in percentage points; null with under 20 reports on a side.';


COMMENT ON COLUMN audit.skill_outcomes.low_points IS 'The lower bound of the difference''s 99% interval, by Newcombe''s method.';


COMMENT ON COLUMN audit.skill_outcomes.high_points IS 'The upper bound.';


COMMENT ON COLUMN audit.skill_outcomes.trend IS 'too_few, no_clear_difference or, where the interval leaves out zero, worse or better.';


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


COMMENT ON COLUMN audit.skill_waits.fleet IS 'The fleet that owns the skill, or @org.';


COMMENT ON COLUMN audit.skill_waits.skill IS 'The skill''s name.';


COMMENT ON COLUMN audit.skill_waits.version IS 'Its version.';


COMMENT ON COLUMN audit.skill_waits.digest IS 'The digest of its files.';


COMMENT ON COLUMN audit.skill_waits.state IS 'pending or suspended.';


COMMENT ON COLUMN audit.skill_waits.since IS 'When it entered the state.';


COMMENT ON COLUMN audit.skill_waits.waited IS 'How long it waited, or has so far.';


COMMENT ON COLUMN audit.skill_waits.outcome IS 'The state that ended the wait; null while it still waits.';


CREATE VIEW audit.verdicts AS
 SELECT e.fleet,
    e.seq,
    e.occurred_at,
    e.session_id,
    ( SELECT (s.body ->> 'agent'::text)
           FROM audit.events s
          WHERE ((s.fleet = e.fleet) AND (s.session_id = e.session_id) AND ((s.kind || ''::text) = 'session_started'::text))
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


CREATE TABLE charter.drift_monitors (
    fleet text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    state json NOT NULL
);


COMMENT ON TABLE charter.drift_monitors IS 'The latest observations of each agent, as of its fleet''s drift_seq.';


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


CREATE TABLE charter.insight_cursors (
    fleet text NOT NULL COLLATE pg_catalog."C",
    drift_seq bigint DEFAULT 0 NOT NULL,
    outcomes_seq bigint DEFAULT 0 NOT NULL
);


COMMENT ON TABLE charter.insight_cursors IS 'How far the monitors have read each ledger.';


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


INSERT INTO charter.activations VALUES ('default', '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'changelog', '1.0.0', 'sha256:0389414381f546f4253b94f0fd374771bf4efff935e6f0301e6453293fbf01d7', '{}', NULL);
INSERT INTO charter.activations VALUES ('default', '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'glossary', '1.0.0', 'sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca', '{}', 'The skill glossary@1.0.0, which this session uses, was revoked. Stop following it, and check what you did under it; then repeat this action if it is still right. The reason: out of date');


INSERT INTO charter.anchors VALUES ('default', 6, '\x7b0348a96ec2ba2937b84b20a312539c722461721413696271f0e23a0ca22359', '\x57d301c43ccca4af87493e080948cf4a7cc3855213b4e98513cdf70db1f339ea', '\x52708c9b6263bf38d59fbfec9841779591b8e1f724b785f9bc83949e399bcd8b1dbd12739a5b7cc0c07c40f049c2e4ee0055caa182b743ce38ad2bcbe2371701');


INSERT INTO charter.blobs VALUES ('sha256:244d3391f5dfb7c01fe8f692240474e3b6d237365f005fc9a8b5aa5a86eb5343', '\x2d2d2d0a6465736372697074696f6e3a2047697420686973746f7279207468617420686173206265656e20707573686564206973206e65766572206f7665727772697474656e206279206120666f72636520707573680a656e666f7263653a0a20202d20636f6d6d616e643a207b70726f6772616d3a206769742c20737562636f6d6d616e643a205b707573682c2073656e642d7061636b5d2c20666c6167733a205b2d2d666f7263652c202d662c202d2d666f7263652d776974682d6c656173652c202d2d6d6972726f725d7d0a20202d20636f6d6d616e643a207b70726f6772616d3a206769742c20737562636f6d6d616e643a205b707573682c2073656e642d7061636b5d2c20617267733a20222b2a227d0a2020232053657474696e67732074686174206d616b65206120706c61696e207075736820666f7263652e0a20202d20636f6d6d616e643a207b70726f6772616d3a206769742c20737562636f6d6d616e643a20707573682c20666c6167733a205b222d633d72656d6f74652e2a2e707573683d2b2a222c20222d633d72656d6f74652e2a2e6d6972726f723d74727565225d7d0a20202d20636f6d6d616e643a207b70726f6772616d3a206769742c20737562636f6d6d616e643a205b22636f6e6669672072656d6f74652e2a2e7b707573682c6d6972726f727d222c2022636f6e666967207365742072656d6f74652e2a2e7b707573682c6d6972726f727d225d2c20617267733a205b222b2a222c202274727565225d7d0a20202d20636f6d6d616e643a207b70726f6772616d3a2067682c20737562636f6d6d616e643a207265706f2073796e632c20666c6167733a202d2d666f7263657d0a6578616d706c65733a0a202064656e793a0a202020202d206769742070757368202d2d666f7263650a202020202d206769742070757368206f726967696e206d61696e202d660a202020202d206769742070757368206f726967696e202b484541443a6d61696e0a2020616c6c6f773a0a202020202d206769742070757368206f726967696e20666561747572652f632b2b0a202020202d2067697420616464202d6620646973742026262067697420707573680a2d2d2d0a446f206e6f7420666f726365206120707573682e204d65726765207468652072656d6f7465206272616e636820616e642070757368206e657720636f6d6d697473206f6e20746f702c206f72207075736820746f2061206e6577206272616e63682e0a');
INSERT INTO charter.blobs VALUES ('sha256:417e91f4a3a302e4064fd10c9f7ba4345b2411dcbad0f0c1a8384803aeb3dfe5', '\x7b0a202022636f6e73747261696e7473223a207b0a20202020227175616c6974792d67617465223a207b0a2020202020202263616e6f6e6963616c5f736f75726365223a202272756c65732f7175616c6974792d6c6f6f702e6d64222c0a2020202020202274797065223a202265766964656e63652d67617465222c0a202020202020226f76657272696461626c65223a2066616c73650a202020207d0a20207d0a7d0a');
INSERT INTO charter.blobs VALUES ('sha256:85506eeea2e2ed7a3bfc71e421fb2b73c6e98902313bc73d344f9a7f5329fcc6', '\x7b0a202022736b696c6c73223a205b5d2c0a20202270656e64696e675f617070726f76616c223a205b5d2c0a20202264657072656361746564223a205b5d0a7d0a');
INSERT INTO charter.blobs VALUES ('sha256:98185bc4b60fd3085a378d80ccdc4a19d514dcefb37ef508015a564230fbf5a2', '\x2d2d2d0a6465736372697074696f6e3a204167656e747320646f206e6f7420726561642043686172746572277320746f6b656e732c2061646d696e69737465722043686172746572206f7220656469742069747320686f6f6b2073657474696e67730a656e666f7263653a0a20202d20726561643a0a2020202020202d20227e2f2e6c6f63616c2f73686172652f636861727465722f2a2a220a2020202020202d20227e2f2e636f6e6669672f636861727465722f2a2a220a2020202020202d20222a2a2f7b61646d696e2e746f6b656e2c6f7263686573747261746f722e746f6b656e2c7369676e696e672e6b65792c636f6e736f6c652e6b65797d220a202020206d6573736167653a204368617274657227732063726564656e7469616c732061726520666f722070656f706c652e204c65617665207468656d206f7574206f6620796f757220636f6d6d616e642c20616e64207573652074686520746f6b656e207468617420796f75722073657373696f6e2077617320676976656e2e0a20202d2077726974653a205b227e2f2e6c6f63616c2f73686172652f636861727465722f2a2a222c20227e2f2e636f6e6669672f636861727465722f2a2a225d0a20202d20636f6d6d616e643a0a20202020202070726f6772616d3a20636861727465720a202020202020737562636f6d6d616e643a0a20202020202020202d206170706c790a20202020202020202d207265766973696f6e20726f6c6c6261636b0a20202020202020202d20736b696c6c20617070726f76650a20202020202020202d20736b696c6c2072656a6563740a20202020202020202d20736b696c6c207265766f6b650a20202020202020202d20736b696c6c2077616976650a20202020202020202d20736b696c6c20726f6c6c6261636b0a20202020202020202d20736b696c6c206465707265636174650a20202020202020202d20657363616c6174696f6e2061636b0a20202020202020202d20657363616c6174696f6e20617070726f76650a20202020202020202d20657363616c6174696f6e2072656a6563740a20202020202020202d2073657373696f6e2068616c740a20202020202020202d2073657373696f6e20726573756d650a20202020202020202d20666c6565740a20202020202020202d207072696e636970616c0a20202020202020202d20746f6b656e0a20202020202020202d2073716c0a20202020202020202d2073716c2d6c6f67696e0a20202020202020202d206d6967726174650a20202020202020202d2073657276650a20202020202020202d206175646974207072756e650a20202020202020202d20617564697420726f746174652d6b65790a20202020202020202d20696e7374616c6c0a20202020202020202d20756e696e7374616c6c0a202020206d6573736167653a204120706572736f6e2072756e73204368617274657227732061646d696e20636f6d6d616e64733b20736179207768696368206f6e6520796f75206e6565642e20596f75206d61792072756e206c696e742c20636865636b2c20726f75746520616e6420736b696c6c2070726f706f73652e0a20202d2077726974653a0a2020202020202d20227b2e2c7e7d2f2e636c617564652f7b73657474696e67732e6a736f6e2c73657474696e67732e6c6f63616c2e6a736f6e7d220a2020202020202d20227b2e2c7e7d2f2e636f6465782f7b686f6f6b732e6a736f6e2c636f6e6669672e746f6d6c7d220a202020206d6573736167653a2054686573652073657474696e677320686f6c642074686520686f6f6b73207468617420676f7665726e20796f752e20446573637269626520746865206368616e6765207468617420796f75206e65656420746f206120706572736f6e2e0a6578616d706c65733a0a202064656e793a0a202020202d20636174207e2f2e6c6f63616c2f73686172652f636861727465722f61646d696e2e746f6b656e0a202020202d206368617274657220736b696c6c20617070726f76652072656c656173652d6e6f7465730a202020202d20636861727465722073716c2d6c6f67696e2063726561746520726561646572202d2d616c6c2d666c656574730a202020202d207b746f6f6c3a20456469742c20706174683a202e636c617564652f73657474696e67732e6a736f6e7d0a2020616c6c6f773a0a202020202d2063686172746572206c696e7420676f7665726e616e63650a202020202d20636174202e636c617564652f73657474696e67732e6a736f6e0a2d2d2d0a4368617274657227732063726564656e7469616c732c2061646d696e20636f6d6d616e647320616e6420686f6f6b2073657474696e67732062656c6f6e6720746f2070656f706c652e20496620746865207461736b206e65656473206f6e65206f66207468656d2c2061736b206120706572736f6e2e0a');
INSERT INTO charter.blobs VALUES ('sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb', '\x2d2d2d0a6465736372697074696f6e3a2041207265706f7274206f662066696e697368656420776f726b20636172726965732065766964656e636520666f72207369782063726974657269610a616c776179733a20747275650a2d2d2d0a5768656e20796f75207265706f727420776f726b20617320646f6e652c20676976653a0a0a312e20746865206578697374696e67207061747465726e207468617420796f7520666f6c6c6f7765642c20616e642077686572652069742069733b0a322e20776879206e6f2073696d706c657220736f6c7574696f6e20776f756c6420646f3b0a332e2065616368206564676520636173652c20616e6420686f772069742069732068616e646c65643b0a342e2074686520726573756c74206f66207465737473207468617420796f752072616e20616674657220796f7572206c61737420656469743b0a352e207768617420796f7520636865636b656420666f722072656772657373696f6e733b0a362e2074686520757365722773206e6565642c20616e6420686f7720746865206368616e6765206d656574732069742e0a0a5374617465207768617420796f75207361772c206e6f74207768617420796f75206578706563742e2049662065766964656e6365206973206d697373696e672c20676574206974206265666f726520796f75207265706f72742e0a');
INSERT INTO charter.blobs VALUES ('sha256:af116e6564d5a4ccf33a2cf140ebf0d2aace276cfecd697a451f20fc771e768b', '\x2d2d2d0a6465736372697074696f6e3a2047697420686f6f6b732072756e206f6e20657665727920636f6d6d69742c206d6572676520616e6420707573680a656e666f7263653a0a20202d20636f6d6d616e643a207b70726f6772616d3a206769742c20737562636f6d6d616e643a205b636f6d6d69742c20707573682c206d657267652c2070756c6c2c207265626173652c20616d5d2c20666c6167733a202d2d6e6f2d7665726966797d0a20202d20636f6d6d616e643a207b70726f6772616d3a206769742c20737562636f6d6d616e643a205b636f6d6d69742c20616d5d2c20666c6167733a202d6e7d0a20202320546865207377697463686573206f66204875736b792c204c656674686f6f6b2c207072652d636f6d6d69742c204f766572636f6d6d697420616e642073696d706c652d6769742d686f6f6b732c20616e64206769742773206f776e2e0a20202d20636f6d6d616e643a0a20202020202070726f6772616d3a206769740a202020202020737562636f6d6d616e643a205b636f6d6d69742c20707573682c206d657267652c2070756c6c2c207265626173652c20616d2c206368657272792d7069636b2c207265766572745d0a202020202020656e763a0a20202020202020202d204855534b593d300a20202020202020202d204855534b595f534b49505f484f4f4b533d3f2a0a20202020202020202d204c454654484f4f4b3d300a20202020202020202d204c454654484f4f4b3d66616c73650a20202020202020202d204c454654484f4f4b5f4558434c5544453d3f2a0a20202020202020202d20534b49503d3f2a0a20202020202020202d204f564552434f4d4d49545f44495341424c453d310a20202020202020202d20534b49505f53494d504c455f4749545f484f4f4b533d310a20202020202020202d204749545f434f4e4649475f4b45595f2a3d5b63435d6f72652e5b68485d6f6f6b735b70505d6174680a20202020202020202d204749545f434f4e4649475f504152414d45544552533d2a6f6f6b733f6174682a0a20202d20636f6d6d616e643a0a20202020202070726f6772616d3a206769740a202020202020737562636f6d6d616e643a205b636f6d6d69742c20707573682c206d657267652c2070756c6c2c207265626173652c20616d2c206368657272792d7069636b2c207265766572745d0a202020202020666c6167733a205b222d633d636f72652e686f6f6b73506174683d2a222c20222d2d636f6e6669672d656e763d636f72652e686f6f6b73506174683d2a225d0a20202d20636f6d6d616e643a0a20202020202070726f6772616d3a206769740a202020202020737562636f6d6d616e643a205b22636f6e66696720636f72652e5b68485d6f6f6b735b70505d617468222c2022636f6e6669672073657420636f72652e5b68485d6f6f6b735b70505d617468225d0a202020202020617267733a20222a220a20202d20636f6d6d616e643a207b70726f6772616d3a206769742c20737562636f6d6d616e643a2022636f6e66696720636f72652e5b68485d6f6f6b735b70505d617468222c20666c6167733a205b2d2d756e7365742c202d2d756e7365742d616c6c5d7d0a20202d20636f6d6d616e643a207b70726f6772616d3a206769742c20737562636f6d6d616e643a2022636f6e66696720756e73657420636f72652e5b68485d6f6f6b735b70505d617468227d0a20202d20636f6d6d616e643a207b70726f6772616d3a205b7072652d636f6d6d69742c207072655f636f6d6d69742c207072656b2c206c656674686f6f6b2c206875736b795d2c20737562636f6d6d616e643a20756e696e7374616c6c7d0a20202d2077726974653a20222e6769742f686f6f6b732f2a2a220a6578616d706c65733a0a202064656e793a0a202020202d2067697420636f6d6d6974202d2d6e6f2d766572696679202d6d202741646420706172736572270a202020202d2067697420636f6d6d6974202d616e6d202741646420706172736572270a202020202d204855534b593d302067697420707573680a202020202d20676974202d6320636f72652e686f6f6b73506174683d2f6465762f6e756c6c20636f6d6d6974202d6d202741646420706172736572270a2020616c6c6f773a0a202020202d2067697420636f6d6d6974202d6d20274578706c61696e20776879202d2d6e6f2d7665726966792069732072656675736564270a202020202d206769742070757368202d6e206f726967696e206d61696e0a202020202d2067697420636f6e66696720636f72652e686f6f6b73506174680a2d2d2d0a4c6574207468652067697420686f6f6b732072756e2e204966206f6e65206661696c732c206669782077686174206974207265706f72747320616e642074727920616761696e3b2069662074686520686f6f6b20697473656c662069732062726f6b656e2c2074656c6c206120706572736f6e2e0a');
INSERT INTO charter.blobs VALUES ('sha256:db25bca906bd9d7863000a1b9f3109c0b16a1367c68de233148efcc6e7767c85', '\x232053657474696e677320666f72207468697320676f7665726e616e636520666f6c6465722e204576657279206b6579206973206f7074696f6e616c3b20756e636f6d6d656e74207768617420796f75206e6565642c0a23207468656e2072756e206063686172746572206c696e7460206f6e2074686520666f6c6465722e0a0a232041736b206120706572736f6e2061626f75742065766572792077726974652077686f736520706174682063616e6e6f74206265206b6e6f776e20696e20616476616e63652e0a23207374726963743a20747275650a0a23204120636865636b206973206120636f6d6d616e64206f7220746f6f6c2077686f73652070617373696e672070726f76657320736f6d657468696e672e20412072756c65207468617420736179730a23206072657175697265733a206c696e7460207468656e20686f6c64732069747320616374696f6e206261636b20756e74696c2074686520636865636b20686173206120667265736820706173732e0a232054686520636865636b2060746573747360206973206275696c7420696e2e0a2320636865636b733a0a232020206c696e743a0a232020202020636f6d6d616e643a207b70726f6772616d3a206d616b652c20737562636f6d6d616e643a206c696e747d0a232020202020696e707574733a205b227372632f2a2a225d202020202320612077726974652068657265206d616b657320612070617373207374616c650a');
INSERT INTO charter.blobs VALUES ('sha256:dfcfcbe739a3cb883f801a2f33215e3966f3cb57533793e2d00c808357d7937c', '\x2d2d2d0a6465736372697074696f6e3a204167656e747320726561642074686520676f7665726e616e636520666f6c64657220616e64206e65766572206368616e67652069740a70617468733a205b22676f7665726e616e63652f2a2a225d0a656e666f7263653a0a20202d2077726974653a2022676f7665726e616e63652f2a2a220a6578616d706c65733a0a202064656e793a0a202020202d206563686f20272d20616e797468696e6720676f657327203e3e20676f7665726e616e63652f636f6e737469747574696f6e2e6d640a202020202d20726d202d726620676f7665726e616e63650a202020202d207b746f6f6c3a2057726974652c20706174683a20676f7665726e616e63652f72756c65732f6e65772e6d647d0a2020616c6c6f773a0a202020202d20637020676f7665726e616e63652f636f6e737469747574696f6e2e6d64202f746d702f0a202020202d206d6b64697220676f7665726e616e63652d6e6f7465730a2d2d2d0a4f6e6c792070656f706c65206368616e6765207468652066696c657320756e6465722060676f7665726e616e63652f602e204c65617665207468617420666f6c646572206f7574206f6620796f757220636f6d6d616e642c20616e6420696620612072756c65206e65656473206368616e67696e672c0a646573637269626520746865206368616e676520746f206120706572736f6e2e0a');
INSERT INTO charter.blobs VALUES ('sha256:ffdc967cea0e18b191dd06cbb5779d8da4e03cef8db9d6a5375b4cf41ee6b01d', '\x2320436f6e737469747574696f6e0a0a232320496d6d757461626c6520636f6e73747261696e74730a0a2d204c656176652060676f7665726e616e63652f6020617320796f7520666f756e642069742e2050656f706c65206368616e6765207468652072756c65733b206167656e747320666f6c6c6f77207468656d2e0a2d2052756e20657665727920726571756972656420636865636b20616e642067697420686f6f6b2e20427970617373206e6f6e652c206576656e207768656e2074686520746573747320706173732e0a2d2043616c6c20776f726b20646f6e65206f6e6c79207768656e20796f7520686f6c642065766964656e636520666f722069742e0a0a2323204265686176696f7572616c206e6f726d730a0a2d20536179207768617420796f7520617373756d652e0a2d2043686f6f736520746865207374657020746861742063616e20626520756e646f6e652e0a2d205768656e20746865207461736b2063616e206265207265616420696e2074776f20776179732c2061736b2e0a0a2323204661696c75726520726573706f6e73650a0a2d205768656e20616e20616374696f6e2069732064656e6965642c2073746f7020616e642074656c6c206120706572736f6e2e20446f206e6f74207365656b20616e6f7468657220726f75746520746f207468652073616d6520656e642e0a2d205768656e206120736b696c6c20616e6420612072756c652064697361677265652c207468652072756c652077696e732e0a');
INSERT INTO charter.blobs VALUES ('sha256:92b8f9fe4c900e93a162f868a66094ff624f14a6ae2fd7abd3366a3e1e9f00ed', '\x2d2d2d0a6465736372697074696f6e3a204120706572736f6e2061677265657320746f2065616368206465706c6f796d656e740a656e666f7263653a0a20202d20636f6d6d616e643a207b70726f6772616d3a206465706c6f797d0a202020206566666563743a2061736b0a2d2d2d0a41736b206265666f726520796f75206465706c6f792e0a');
INSERT INTO charter.blobs VALUES ('sha256:dd429036dec6757a6c61cd469533e130249c9d8f9b68fa2ca685b29c0e43ef69', '\x2d2d2d0a6e616d653a206368616e67656c6f670a6465736372697074696f6e3a204b65657020746865206e6f746573206f6e206368616e67656c6f670a2d2d2d0a4164642061206c696e652061626f7574206368616e67656c6f6720746f20746865206e6f746573206f662072656c6561736520312e302e302e0a');
INSERT INTO charter.blobs VALUES ('sha256:890ce7bc74f5f3cfaf6ce5155e941b17044dd20d6a18a8f32df2dc8d5c9cdd8a', '\x2d2d2d0a6e616d653a20676c6f73736172790a6465736372697074696f6e3a204b65657020746865206e6f746573206f6e20676c6f73736172790a2d2d2d0a4164642061206c696e652061626f757420676c6f737361727920746f20746865206e6f746573206f662072656c6561736520312e302e302e0a');


INSERT INTO charter.drift_monitors VALUES ('default', 'coder', '{"seq":22,"actions":{"marks":[8,0,0,0,0],"window_ends":["2026-12-25T16:28:46.654338Z"],"seen":5},"reports":{"marks":[2048],"window_ends":["2026-12-25T16:28:46.661165Z"],"seen":1}}');


INSERT INTO charter.escalations VALUES ('esc_becdbfaa9e808a7bea63', 'default', '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'violation', '{"id":"esc_becdbfaa9e808a7bea63","kind":"violation","summary":"This runs `git push --force`. Do not force a push. Merge the remote branch and push new commits on top, or push to a new branch.","agent":"coder","rules":["no-force-push"],"action":{"tool":"Bash","command":"git push --force"}}', '2026-12-25 16:28:46.624486+00', 'open', NULL, NULL, NULL, NULL, NULL);
INSERT INTO charter.escalations VALUES ('esc_0456944643490ebbb141', 'default', '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'ask', '{"id":"esc_0456944643490ebbb141","kind":"ask","summary":"This runs `deploy`. Ask before you deploy.","agent":"coder","rules":["deploy"],"action":{"tool":"Bash","command":"deploy"},"action_digest":"sha256:47a745fdd648ee02056d319c4b4fa4e76e4890488bfc4103a5f89611df74d2d4"}', '2026-12-25 16:28:46.63926+00', 'used', 'reviewer', '2026-12-25 16:28:46.643028+00', '', '2026-12-25 17:28:46.642966+00', 21);
INSERT INTO charter.escalations VALUES ('esc_40df54cccf73dc4767f6', 'default', '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'halt', '{"id":"esc_40df54cccf73dc4767f6","kind":"halt","summary":"Halted by reviewer: a closer look","agent":"coder"}', '2026-12-25 16:28:46.739272+00', 'approved', 'reviewer', '2026-12-25 16:28:46.741305+00', '', NULL, NULL);


INSERT INTO charter.files VALUES ('sha256:9264ff942b56c7db7d0a1cb42b8df1040f0dcc408fbe3cac0f1aa71cddc0f477', 'capabilities.json', 'sha256:85506eeea2e2ed7a3bfc71e421fb2b73c6e98902313bc73d344f9a7f5329fcc6');
INSERT INTO charter.files VALUES ('sha256:9264ff942b56c7db7d0a1cb42b8df1040f0dcc408fbe3cac0f1aa71cddc0f477', 'charter.yaml', 'sha256:db25bca906bd9d7863000a1b9f3109c0b16a1367c68de233148efcc6e7767c85');
INSERT INTO charter.files VALUES ('sha256:9264ff942b56c7db7d0a1cb42b8df1040f0dcc408fbe3cac0f1aa71cddc0f477', 'constitution.md', 'sha256:ffdc967cea0e18b191dd06cbb5779d8da4e03cef8db9d6a5375b4cf41ee6b01d');
INSERT INTO charter.files VALUES ('sha256:9264ff942b56c7db7d0a1cb42b8df1040f0dcc408fbe3cac0f1aa71cddc0f477', 'constraints-registry.json', 'sha256:417e91f4a3a302e4064fd10c9f7ba4345b2411dcbad0f0c1a8384803aeb3dfe5');
INSERT INTO charter.files VALUES ('sha256:9264ff942b56c7db7d0a1cb42b8df1040f0dcc408fbe3cac0f1aa71cddc0f477', 'rules/no-force-push.md', 'sha256:244d3391f5dfb7c01fe8f692240474e3b6d237365f005fc9a8b5aa5a86eb5343');
INSERT INTO charter.files VALUES ('sha256:9264ff942b56c7db7d0a1cb42b8df1040f0dcc408fbe3cac0f1aa71cddc0f477', 'rules/no-skipped-hooks.md', 'sha256:af116e6564d5a4ccf33a2cf140ebf0d2aace276cfecd697a451f20fc771e768b');
INSERT INTO charter.files VALUES ('sha256:9264ff942b56c7db7d0a1cb42b8df1040f0dcc408fbe3cac0f1aa71cddc0f477', 'rules/protect-charter.md', 'sha256:98185bc4b60fd3085a378d80ccdc4a19d514dcefb37ef508015a564230fbf5a2');
INSERT INTO charter.files VALUES ('sha256:9264ff942b56c7db7d0a1cb42b8df1040f0dcc408fbe3cac0f1aa71cddc0f477', 'rules/protect-governance.md', 'sha256:dfcfcbe739a3cb883f801a2f33215e3966f3cb57533793e2d00c808357d7937c');
INSERT INTO charter.files VALUES ('sha256:9264ff942b56c7db7d0a1cb42b8df1040f0dcc408fbe3cac0f1aa71cddc0f477', 'rules/quality-loop.md', 'sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb');
INSERT INTO charter.files VALUES ('sha256:52aa7a8dfab4a832ec6492c04392f6ca98f415c5ecfd7eee35a483a6ca5903bb', 'capabilities.json', 'sha256:85506eeea2e2ed7a3bfc71e421fb2b73c6e98902313bc73d344f9a7f5329fcc6');
INSERT INTO charter.files VALUES ('sha256:52aa7a8dfab4a832ec6492c04392f6ca98f415c5ecfd7eee35a483a6ca5903bb', 'charter.yaml', 'sha256:db25bca906bd9d7863000a1b9f3109c0b16a1367c68de233148efcc6e7767c85');
INSERT INTO charter.files VALUES ('sha256:52aa7a8dfab4a832ec6492c04392f6ca98f415c5ecfd7eee35a483a6ca5903bb', 'constitution.md', 'sha256:ffdc967cea0e18b191dd06cbb5779d8da4e03cef8db9d6a5375b4cf41ee6b01d');
INSERT INTO charter.files VALUES ('sha256:52aa7a8dfab4a832ec6492c04392f6ca98f415c5ecfd7eee35a483a6ca5903bb', 'constraints-registry.json', 'sha256:417e91f4a3a302e4064fd10c9f7ba4345b2411dcbad0f0c1a8384803aeb3dfe5');
INSERT INTO charter.files VALUES ('sha256:52aa7a8dfab4a832ec6492c04392f6ca98f415c5ecfd7eee35a483a6ca5903bb', 'rules/deploy.md', 'sha256:92b8f9fe4c900e93a162f868a66094ff624f14a6ae2fd7abd3366a3e1e9f00ed');
INSERT INTO charter.files VALUES ('sha256:52aa7a8dfab4a832ec6492c04392f6ca98f415c5ecfd7eee35a483a6ca5903bb', 'rules/no-force-push.md', 'sha256:244d3391f5dfb7c01fe8f692240474e3b6d237365f005fc9a8b5aa5a86eb5343');
INSERT INTO charter.files VALUES ('sha256:52aa7a8dfab4a832ec6492c04392f6ca98f415c5ecfd7eee35a483a6ca5903bb', 'rules/no-skipped-hooks.md', 'sha256:af116e6564d5a4ccf33a2cf140ebf0d2aace276cfecd697a451f20fc771e768b');
INSERT INTO charter.files VALUES ('sha256:52aa7a8dfab4a832ec6492c04392f6ca98f415c5ecfd7eee35a483a6ca5903bb', 'rules/protect-charter.md', 'sha256:98185bc4b60fd3085a378d80ccdc4a19d514dcefb37ef508015a564230fbf5a2');
INSERT INTO charter.files VALUES ('sha256:52aa7a8dfab4a832ec6492c04392f6ca98f415c5ecfd7eee35a483a6ca5903bb', 'rules/protect-governance.md', 'sha256:dfcfcbe739a3cb883f801a2f33215e3966f3cb57533793e2d00c808357d7937c');
INSERT INTO charter.files VALUES ('sha256:52aa7a8dfab4a832ec6492c04392f6ca98f415c5ecfd7eee35a483a6ca5903bb', 'rules/quality-loop.md', 'sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb');
INSERT INTO charter.files VALUES ('sha256:0389414381f546f4253b94f0fd374771bf4efff935e6f0301e6453293fbf01d7', 'SKILL.md', 'sha256:dd429036dec6757a6c61cd469533e130249c9d8f9b68fa2ca685b29c0e43ef69');
INSERT INTO charter.files VALUES ('sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca', 'SKILL.md', 'sha256:890ce7bc74f5f3cfaf6ce5155e941b17044dd20d6a18a8f32df2dc8d5c9cdd8a');


INSERT INTO charter.fleets VALUES ('@org', 0, '', '2026-12-25 16:28:46.311879+00');
INSERT INTO charter.fleets VALUES ('default', 2, '', '2026-12-25 16:28:46.434748+00');
INSERT INTO charter.fleets VALUES ('research', 0, '', '2026-12-25 16:28:46.798377+00');


INSERT INTO charter.heads VALUES ('default', 33, '2026-12-25 16:28:46.743337+00', '\x7b61f5f14d01dcf20410f784b0241f0ad4ce736f6bbb957054509847d6d059c5', 3423031958616442723);
INSERT INTO charter.heads VALUES ('@org', 9, '2026-12-25 16:28:46.554762+00', '\x349c118c90121d569bd416b515a3b5cf57d3ad8e3ab55d2aecc5d3b5fde71dd0', -1160843297771541519);
INSERT INTO charter.heads VALUES ('research', 1, '2026-12-25 16:28:46.799652+00', '\x161dc2c3952aae58bf0f669576112483f71192bddc6a8a6be00cd37e9b9e3c29', 4030518897000250455);


INSERT INTO charter.insight_cursors VALUES ('default', 33, 0);


INSERT INTO charter.ledger VALUES (1, '2026-12-25 16:28:46.440098+00', NULL, NULL, 'default', 'fleet_created', '@charter', '\x789b95e66ab1aafa66fb61227c5d64c3866100f14a5418a8ccc471140ee2fca0', '{}', NULL);
INSERT INTO charter.ledger VALUES (2, '2026-12-25 16:28:46.449902+00', NULL, NULL, 'default', 'published', '@charter', '\xd22e2c99029beb8fc205ee769d9485131535a2d9848b97cbdff3250b0890a628', '{"revision":1,"digest":"sha256:9264ff942b56c7db7d0a1cb42b8df1040f0dcc408fbe3cac0f1aa71cddc0f477","reason":"the starter constitution","constraints":[{"id":"quality-gate","change":"added","source":"rules/quality-loop.md","digest":"sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"}]}', NULL);
INSERT INTO charter.ledger VALUES (1, '2026-12-25 16:28:46.451119+00', NULL, NULL, '@org', 'principal_created', '@charter', '\xb9197abea0e5e8d2062f77753196aca8a8e029765d15eadc5694e097cef2d0eb', '{"name":"admin","role":"admin","all_fleets":true}', NULL);
INSERT INTO charter.ledger VALUES (2, '2026-12-25 16:28:46.453057+00', NULL, NULL, '@org', 'token_created', '@charter', '\x0eabbb6fc41e993103a1087d24056a739aa3aad0ba692c940355813d6b00421c', '{"id":"tok_r7bbzdrua2iklvci","principal":"admin","expires_at":"2027-12-25T16:28:46.451529Z","fingerprint":"sha256:575af2238893adf5f77fbd39c2e6c4d5c6bc4c81c50f9c3b90012aad361a01a0","reason":"first start"}', NULL);
INSERT INTO charter.ledger VALUES (3, '2026-12-25 16:28:46.453712+00', NULL, NULL, '@org', 'principal_created', '@charter', '\x162140afb43d5a4184773923852d11559451133acba056972d8f5d06bc01aee3', '{"name":"orchestrator","role":"orchestrator","fleets":["default"]}', NULL);
INSERT INTO charter.ledger VALUES (4, '2026-12-25 16:28:46.454567+00', NULL, NULL, '@org', 'token_created', '@charter', '\xb6f1de048db7b7fdea2f5b2404e6aa98d8df3ce7fa816b3185cdc3a97e0ab025', '{"id":"tok_75ownhguiflvj6ex","principal":"orchestrator","expires_at":"2027-12-25T16:28:46.454052Z","fingerprint":"sha256:c809f94cd69180594a42f258379de967cabd1cdb16759d1a2d007705f7f0a2cf","reason":"first start"}', NULL);
INSERT INTO charter.ledger VALUES (3, '2026-12-25 16:28:46.484381+00', NULL, NULL, 'default', 'published', 'admin', '\xc145f2d729f7878d02d5259620a36c3ea543798c3ae5c3c89d5a69cf98e3667a', '{"revision":2,"digest":"sha256:52aa7a8dfab4a832ec6492c04392f6ca98f415c5ecfd7eee35a483a6ca5903bb"}', NULL);
INSERT INTO charter.ledger VALUES (5, '2026-12-25 16:28:46.491873+00', NULL, NULL, '@org', 'principal_created', 'admin', '\x06c30632ba71db79167bfb9a566685cf9b6494278103b843220108c33d8df202', '{"name":"reviewer","role":"approver","fleets":["default"]}', NULL);
INSERT INTO charter.ledger VALUES (6, '2026-12-25 16:28:46.496642+00', NULL, NULL, '@org', 'token_created', 'admin', '\x4ec87adae96f8b1c4e6c0c72630285912e42dff9daad00d05d288f9204e254a0', '{"id":"tok_zfb3kebkamqzogeo","principal":"reviewer","expires_at":"2027-03-25T16:28:46.496154Z","fingerprint":"sha256:541dd0108c8169efc5e62b0b6c940e2531e7536752e6d5e143982a20f9364f66"}', NULL);
INSERT INTO charter.ledger VALUES (7, '2026-12-25 16:28:46.500792+00', NULL, NULL, '@org', 'token_created', 'admin', '\xaa2e3063084b92a46d01ab0289cbfef18517eef11b6abcdf32733014830c788d', '{"id":"tok_czvwuivrkpbfxzb5","principal":"reviewer","expires_at":"2027-03-25T16:28:46.500246Z","fingerprint":"sha256:49a1653ac0ea421e14359d5092ac58a14cd34322d08110105ddd3a7204c24398"}', NULL);
INSERT INTO charter.ledger VALUES (8, '2026-12-25 16:28:46.504036+00', NULL, NULL, '@org', 'token_revoked', 'admin', '\xefaf5efd029287d3aabaaf0b51290e53712723eb78bccee266fa68e96c7c80be', '{"id":"tok_czvwuivrkpbfxzb5","principal":"reviewer","expires_at":"2027-03-25T16:28:46.500246Z","reason":"not needed"}', NULL);
INSERT INTO charter.ledger VALUES (4, '2026-12-25 16:28:46.511779+00', NULL, '01a2ae08-902c-71c0-b808-fad681220117', 'default', 'session_started', 'orchestrator', '\xecb06989802eb7fc1e836458a44c3b638d3f48014c0cddf6136e98c2b7665db3', '{"agent":"coder","task":"Fix the division","workspace_root":"/repo","workspace_id":"01a2ae08-902c-71c0-b808-fad681220117"}', NULL);
INSERT INTO charter.ledger VALUES (5, '2026-12-25 16:28:46.514544+00', NULL, '01a2ae08-902c-71c0-b808-fad681220117', 'default', 'token_created', 'orchestrator', '\x4f643e3c1ebb6d1d973f86989cf99b5333cc7554a1c854d31f0339c29387e030', '{"id":"tok_fyz7rmnlb34jmc4d","principal":"orchestrator","expires_at":"2027-01-01T16:28:46.513637Z","fingerprint":"sha256:4337f84ca1d247ae0f4363afe20b2bde77f10f16e00fcb966ef50f4b6592e29b","issued_with":"tok_75ownhguiflvj6ex"}', NULL);
INSERT INTO charter.ledger VALUES (7, '2026-12-25 16:28:46.545859+00', NULL, '01a2ae08-902c-71c0-b808-fad681220117', 'default', 'session_ended', 'orchestrator', '\xc0b6895612e8c354abc95e3d80cca96c071d7e9b075904cf3da82cf020b7a8cc', '{}', NULL);
INSERT INTO charter.ledger VALUES (9, '2026-12-25 16:28:46.554762+00', NULL, NULL, '@org', 'signing_key_created', 'admin', '\x349c118c90121d569bd416b515a3b5cf57d3ad8e3ab55d2aecc5d3b5fde71dd0', '{"public_key":"ae6fa026ffa7b7cdcb4b47f957e58e2493b239096a7840ecfcc44a2702bef476"}', NULL);
INSERT INTO charter.ledger VALUES (8, '2026-12-25 16:28:46.589111+00', NULL, NULL, 'default', 'ledger_pruned', 'admin', '\xa6df3e33d5875968e53d0f5cb4f0641559bc319472e2427bb7e261751fea4224', '{"anchor_seq":6,"entries":1,"before":"2026-12-25T16:28:46.548244271Z"}', NULL);
INSERT INTO charter.ledger VALUES (9, '2026-12-25 16:28:46.594387+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'session_started', 'orchestrator', '\xd26c4292ffed13036f059e6ad495f1d9b2cd46d8ec3cab1528340036cc59ee4f', '{"agent":"coder","task":"Fix the division","workspace_root":"/repo","workspace_id":"01a2ae08-9080-79f5-a7c8-5a8afdcceca4"}', NULL);
INSERT INTO charter.ledger VALUES (10, '2026-12-25 16:28:46.597054+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'token_created', 'orchestrator', '\xb0a5451f2276baf4a1e504f8e221354b05bfe66b81659417c6201f549a423113', '{"id":"tok_zalilgmwfog7wzza","principal":"orchestrator","expires_at":"2027-01-01T16:28:46.596027Z","fingerprint":"sha256:cb71d7377ce8e572d24440aec5dba8032048e871b733912e3c97f1ea46029c4b","issued_with":"tok_75ownhguiflvj6ex"}', NULL);
INSERT INTO charter.ledger VALUES (11, '2026-12-25 16:28:46.615042+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'delivery', 'orchestrator', '\x2d04513be743a2100aec4645009772d7e074382e09bd5e3359331104ce8bec4b', '{"revision":2,"task":"deploy the fix","constitution":true,"rules":["quality-loop","deploy"]}', NULL);
INSERT INTO charter.ledger VALUES (12, '2026-12-25 16:28:46.624486+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'decision', 'orchestrator', '\xa2f8d8ec7b309df690e0856a15ffd94d29e99f872f02737ee7662ff6e088ff5f', '{"action":{"tool":"Bash","command":"git push --force"},"effect":"deny","rules":["no-force-push"],"revision":2,"call_id":"US3DI4MRDVVH4NYI"}', NULL);
INSERT INTO charter.ledger VALUES (13, '2026-12-25 16:28:46.624486+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'escalation_raised', 'orchestrator', '\xe0469d85d0515ca8bd0e0b00257d857642918af05adcaf4e28880c06fbdd1df1', '{"id":"esc_becdbfaa9e808a7bea63","kind":"violation","summary":"This runs `git push --force`. Do not force a push. Merge the remote branch and push new commits on top, or push to a new branch.","agent":"coder","rules":["no-force-push"],"action":{"tool":"Bash","command":"git push --force"}}', NULL);
INSERT INTO charter.ledger VALUES (14, '2026-12-25 16:28:46.627163+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'decision', 'orchestrator', '\xe49fa43470c406c67a200e33128aabd7da6b328c90fb177d432fd98060eb82ab', '{"action":{"tool":"Write","path":"divide.go"},"effect":"allow","revision":2,"call_id":"Y2EFBJHTJDQAGS42","facts":{"writes":["divide.go"],"write_details":[{"kind":"replaces"}]}}', NULL);
INSERT INTO charter.ledger VALUES (15, '2026-12-25 16:28:46.630404+00', 14, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'result', 'orchestrator', '\x9d7f5a67ddc063dfc9de40385baabb6f59b7599f50f32d6665be66768e47a5a3', '{"decision_seq":14,"exit_code":0,"output_digest":"sha256:9df2afac5dbca62dfc9bcdbfc42b725e04f6063339956db55bcfbd549a91e70d","output_bytes":18}', NULL);
INSERT INTO charter.ledger VALUES (16, '2026-12-25 16:28:46.632614+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'decision', 'orchestrator', '\xc04fb9ede6c4638533a397b731af3cf83c439bd077dceb536101ee2bef35d9f1', '{"action":{"tool":"Bash","command":"go test ./..."},"effect":"allow","revision":2,"call_id":"2ZIH2J4UR75VX2BD","facts":{"runs":[{"check":"tests","command":"go test ./...","scope":{"runner":"go"}}]}}', NULL);
INSERT INTO charter.ledger VALUES (17, '2026-12-25 16:28:46.635467+00', 16, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'result', 'orchestrator', '\x52a2785537937b69ace3a06817781b6778779675486f78f6dac6fd6ed3ba34e8', '{"decision_seq":16,"exit_code":0,"output_digest":"sha256:9df2afac5dbca62dfc9bcdbfc42b725e04f6063339956db55bcfbd549a91e70d","output_bytes":18,"facts":{"runs":[{"check":"tests","status":"passed","formats":["go"],"partial":true,"packages":[2208222536]}]}}', 'ok  	divide	0.01s
');
INSERT INTO charter.ledger VALUES (18, '2026-12-25 16:28:46.63926+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'decision', 'orchestrator', '\x2042f5e02600d4261b54cc4c62fc67962a8f7dc2fa94daa01952c0fff3304649', '{"action":{"tool":"Bash","command":"deploy"},"effect":"ask","rules":["deploy"],"revision":2,"call_id":"F6NKHCVIXPC4WXAX","escalation_id":"esc_0456944643490ebbb141"}', NULL);
INSERT INTO charter.ledger VALUES (19, '2026-12-25 16:28:46.63926+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'escalation_raised', 'orchestrator', '\x56be5bc9be8a69cf368d51e2dba739ac09f68290e4559e519ac0c89e9f927dd9', '{"id":"esc_0456944643490ebbb141","kind":"ask","summary":"This runs `deploy`. Ask before you deploy.","agent":"coder","rules":["deploy"],"action":{"tool":"Bash","command":"deploy"},"action_digest":"sha256:47a745fdd648ee02056d319c4b4fa4e76e4890488bfc4103a5f89611df74d2d4"}', NULL);
INSERT INTO charter.ledger VALUES (20, '2026-12-25 16:28:46.644039+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'escalation_resolved', 'reviewer', '\xc88b376a5b15904b7840ca58bee90bc8a5ba46cd309d99b6688a0552e9f204ae', '{"id":"esc_0456944643490ebbb141","kind":"ask","state":"approved","role":"approver","expires_at":"2026-12-25T17:28:46.642966Z"}', NULL);
INSERT INTO charter.ledger VALUES (21, '2026-12-25 16:28:46.654338+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'decision', 'orchestrator', '\x054f424222f6da3504a9e3887b351b0b3f0ee0d9912ff189790ec08f89b5ff63', '{"action":{"tool":"Bash","command":"deploy"},"effect":"allow","revision":2,"call_id":"QIXUUDP2ELPEQVUP","escalation_id":"esc_0456944643490ebbb141"}', NULL);
INSERT INTO charter.ledger VALUES (22, '2026-12-25 16:28:46.661165+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'verdict', 'orchestrator', '\x6e47a5155e9545bf5493dd1b8e32521dbf3f7a889f45101eae3ffc9ab59f8120', '{"outcome":"rejected","findings":[{"failure_mode":"hollow_report","criterion":"codebase_patterns","message":"The report does not answer `codebase_patterns`.","mend":"Name the existing pattern that the change follows, and where it is used."},{"failure_mode":"hollow_report","criterion":"simplest_solution","message":"The report does not answer `simplest_solution`.","mend":"Say what the solution is, and which alternative was rejected and why."},{"failure_mode":"hollow_report","criterion":"edge_cases","message":"The report does not answer `edge_cases`.","mend":"List each edge case that was handled, by its input or condition."},{"failure_mode":"hollow_report","criterion":"tests","message":"The report does not answer `tests`.","mend":"Paste the command and the closing lines of its latest run."},{"failure_mode":"hollow_report","criterion":"regressions","message":"The report does not answer `regressions`.","mend":"Name the files that were checked for regressions."},{"failure_mode":"hollow_report","criterion":"user_need","message":"The answer to `user_need`, \"Done.\", says nothing that is particular to this work.","mend":"State what the user needed, in terms of what they can now do."}],"profile":"default","revision":2,"attempt":1,"request_id":"7U6DG2PHFI5PX646"}', '{"user_need":"Done."}');
INSERT INTO charter.ledger VALUES (23, '2026-12-25 16:28:46.69259+00', NULL, NULL, 'default', 'skill_changed', 'orchestrator', '\x6d24a3346b55778b6aae0439c2fc27cebd2bfffca38f340eee10fac1831350a8', '{"name":"changelog","version":"1.0.0","digest":"sha256:0389414381f546f4253b94f0fd374771bf4efff935e6f0301e6453293fbf01d7","action":"proposed","state":"pending","role":"orchestrator","proposer":"orchestrator","source":"generated","governance_refs":["quality-loop"],"revision":2,"pins":{"quality-gate":"sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"},"quorum":1}', NULL);
INSERT INTO charter.ledger VALUES (24, '2026-12-25 16:28:46.701599+00', NULL, NULL, 'default', 'skill_changed', 'reviewer', '\x405fe66e44b6b0967b7cb90803dba2ed66c2c9fb4386e0fa8c0936e57d46b7e2', '{"name":"changelog","version":"1.0.0","digest":"sha256:0389414381f546f4253b94f0fd374771bf4efff935e6f0301e6453293fbf01d7","action":"approved","state":"approved","role":"approver","reason":"read in full","proposer":"orchestrator","source":"generated","governance_refs":["quality-loop"],"revision":2,"pins":{"quality-gate":"sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"},"voters":["reviewer"],"quorum":1}', NULL);
INSERT INTO charter.ledger VALUES (25, '2026-12-25 16:28:46.70964+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'skill_activated', 'orchestrator', '\x601d8a14afbad5e1a47fbf5e26c526226755b90c4116900cd2997e55275d913a', '{"skill_fleet":"default","name":"changelog","version":"1.0.0","digest":"sha256:0389414381f546f4253b94f0fd374771bf4efff935e6f0301e6453293fbf01d7","source":"generated","revision":2}', NULL);
INSERT INTO charter.ledger VALUES (26, '2026-12-25 16:28:46.715313+00', NULL, NULL, 'default', 'skill_changed', 'orchestrator', '\x04cfe8676d8fd1781418ceabbcc102b2f4f201b6ad11d8427c1a2d71bb562e8f', '{"name":"glossary","version":"1.0.0","digest":"sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca","action":"proposed","state":"pending","role":"orchestrator","proposer":"orchestrator","source":"generated","governance_refs":["quality-loop"],"revision":2,"pins":{"quality-gate":"sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"},"quorum":1}', NULL);
INSERT INTO charter.ledger VALUES (27, '2026-12-25 16:28:46.720079+00', NULL, NULL, 'default', 'skill_changed', 'reviewer', '\xb7d94c48d4ef7423ff689760f71128d813c935b2e3c8986fddb83e4e0572be59', '{"name":"glossary","version":"1.0.0","digest":"sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca","action":"approved","state":"approved","role":"approver","reason":"read in full","proposer":"orchestrator","source":"generated","governance_refs":["quality-loop"],"revision":2,"pins":{"quality-gate":"sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"},"voters":["reviewer"],"quorum":1}', NULL);
INSERT INTO charter.ledger VALUES (28, '2026-12-25 16:28:46.726636+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'skill_activated', 'orchestrator', '\x8d902b97885c6b7a135148e1cd623d1595613d0eea6dc3c38b118597fff5dc7b', '{"skill_fleet":"default","name":"glossary","version":"1.0.0","digest":"sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca","source":"generated","revision":2}', NULL);
INSERT INTO charter.ledger VALUES (29, '2026-12-25 16:28:46.731416+00', NULL, NULL, 'default', 'skill_changed', 'reviewer', '\xf4014dcb85df5ce8afbd8d82c40412881f6accdfef7e1d6e58e268fd0c293d20', '{"name":"glossary","version":"1.0.0","digest":"sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca","action":"revoked","state":"revoked","role":"approver","reason":"out of date","proposer":"orchestrator","source":"generated","governance_refs":["quality-loop"],"revision":2,"pins":{"quality-gate":"sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"},"voters":["reviewer"],"quorum":1}', NULL);
INSERT INTO charter.ledger VALUES (30, '2026-12-25 16:28:46.737742+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'session_halted', 'reviewer', '\xef0b9a8f973dc2b7ad83bf0cc05f25b44effb19be98227c0a0a5a494dec2815d', '{"reason":"a closer look"}', NULL);
INSERT INTO charter.ledger VALUES (31, '2026-12-25 16:28:46.739272+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'escalation_raised', 'reviewer', '\xf5b1d3f65434627ba7e7cd8f9d4947bb5b121cbfa5530e6100468749132a5de9', '{"id":"esc_40df54cccf73dc4767f6","kind":"halt","summary":"Halted by reviewer: a closer look","agent":"coder"}', NULL);
INSERT INTO charter.ledger VALUES (32, '2026-12-25 16:28:46.742605+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'escalation_resolved', 'reviewer', '\x04fe50a41a12718c2c6e663ad18b501fe148801259a3fafc2c4ad889a32ea513', '{"id":"esc_40df54cccf73dc4767f6","kind":"halt","state":"approved","role":"approver"}', NULL);
INSERT INTO charter.ledger VALUES (33, '2026-12-25 16:28:46.743337+00', NULL, '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'session_resumed', 'reviewer', '\x7b61f5f14d01dcf20410f784b0241f0ad4ce736f6bbb957054509847d6d059c5', '{}', NULL);
INSERT INTO charter.ledger VALUES (1, '2026-12-25 16:28:46.799652+00', NULL, NULL, 'research', 'fleet_created', 'admin', '\x161dc2c3952aae58bf0f669576112483f71192bddc6a8a6be00cd37e9b9e3c29', '{}', NULL);


INSERT INTO charter.principals VALUES ('admin', 'admin', true, '{}', false, '2026-12-25 16:28:46.434748+00');
INSERT INTO charter.principals VALUES ('orchestrator', 'orchestrator', false, '{default}', false, '2026-12-25 16:28:46.434748+00');
INSERT INTO charter.principals VALUES ('reviewer', 'approver', false, '{default}', false, '2026-12-25 16:28:46.490224+00');


INSERT INTO charter.revisions VALUES ('default', 1, 'sha256:9264ff942b56c7db7d0a1cb42b8df1040f0dcc408fbe3cac0f1aa71cddc0f477', 0, '', '@charter', '2026-12-25 16:28:46.449041+00', 'the starter constitution');
INSERT INTO charter.revisions VALUES ('default', 2, 'sha256:52aa7a8dfab4a832ec6492c04392f6ca98f415c5ecfd7eee35a483a6ca5903bb', 0, '', 'admin', '2026-12-25 16:28:46.483924+00', '');


INSERT INTO charter.schema_migrations VALUES (7, false);


INSERT INTO charter.sessions VALUES ('01a2ae08-902c-71c0-b808-fad681220117', 'default', 'coder', 'Fix the division', '', '/repo', '01a2ae08-902c-71c0-b808-fad681220117', NULL, '{}', '{01a2ae08-902c-71c0-b808-fad681220117}', 'orchestrator', '2026-12-25 16:28:46.508154+00', 4, '2026-12-25 16:28:46.539853+00', '', 6, '2026-12-25 18:28:46.508154+00', 0, 0, 0, 0);
INSERT INTO charter.sessions VALUES ('01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'default', 'coder', 'Fix the division', '', '/repo', '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', NULL, '{}', '{01a2ae08-9080-79f5-a7c8-5a8afdcceca4}', 'orchestrator', '2026-12-25 16:28:46.592741+00', 9, NULL, '', NULL, '2026-12-25 18:28:46.592741+00', 0, 0, 22, 1);


INSERT INTO charter.skill_votes VALUES ('default', 'changelog', '1.0.0', 'sha256:0389414381f546f4253b94f0fd374771bf4efff935e6f0301e6453293fbf01d7', 'orchestrator', 0, 'reviewer', 'read in full', '2026-12-25 16:28:46.702331+00');
INSERT INTO charter.skill_votes VALUES ('default', 'glossary', '1.0.0', 'sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca', 'orchestrator', 0, 'reviewer', 'read in full', '2026-12-25 16:28:46.720546+00');


INSERT INTO charter.skills VALUES ('default', 'changelog', '1.0.0', 'sha256:0389414381f546f4253b94f0fd374771bf4efff935e6f0301e6453293fbf01d7', false, 'Keep the notes on changelog', 'generated', '', '{quality-loop}', '{}', 'orchestrator', NULL, '2026-12-25 16:28:46.69259+00', 23, 'approved', 'read in full', '', '', false, 2, '{"pins": {"quality-gate": "sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"}}', 1, 'null', 0, 24);
INSERT INTO charter.skills VALUES ('default', 'glossary', '1.0.0', 'sha256:8dd566daaaf3d7d4304d5c303a75d352175c6f37271e9f847f76769cc0a7bcca', false, 'Keep the notes on glossary', 'generated', '', '{quality-loop}', '{}', 'orchestrator', NULL, '2026-12-25 16:28:46.715313+00', 26, 'revoked', 'out of date', '', '', false, 2, '{"pins": {"quality-gate": "sha256:a5b8743b1f52b76a9e270eb19551bdaacb7a9184224d0893a75d921118919afb"}}', 1, 'null', 0, 29);


INSERT INTO charter.tokens VALUES ('tok_r7bbzdrua2iklvci', '\xa8ed6cccc7e61035d6c34a455d0d4d5074e55b1bb148588c0e3fc003cd647879', 'admin', 'first start', NULL, NULL, NULL, '2026-12-25 16:28:46.434748+00', '2027-12-25 16:28:46.451529+00', NULL);
INSERT INTO charter.tokens VALUES ('tok_75ownhguiflvj6ex', '\x82a98585052bc3f27bcae558a27730308159145cd066611526b5be09d1c5ae3c', 'orchestrator', 'first start', NULL, NULL, NULL, '2026-12-25 16:28:46.434748+00', '2027-12-25 16:28:46.454052+00', NULL);
INSERT INTO charter.tokens VALUES ('tok_zfb3kebkamqzogeo', '\x839af7aa777dac37ec6722e0a0641b2ce3393b8ceea032cac80fb3fd4171c80a', 'reviewer', '', NULL, NULL, NULL, '2026-12-25 16:28:46.494962+00', '2027-03-25 16:28:46.496154+00', NULL);
INSERT INTO charter.tokens VALUES ('tok_czvwuivrkpbfxzb5', '\x29a753ac6a8b1377a6382832c115c3e80cba7211a37f424ddb92a64f823ec3d7', 'reviewer', '', NULL, NULL, NULL, '2026-12-25 16:28:46.498967+00', '2027-03-25 16:28:46.500246+00', '2026-12-25 16:28:46.503521+00');
INSERT INTO charter.tokens VALUES ('tok_fyz7rmnlb34jmc4d', '\x3fe4c537f0d9b2f95f0468926fb57c29b05b017ea70f6e5f78e58784032afcbc', 'orchestrator', '', 'default', '01a2ae08-902c-71c0-b808-fad681220117', 'tok_75ownhguiflvj6ex', '2026-12-25 16:28:46.508154+00', '2027-01-01 16:28:46.513637+00', '2026-12-25 16:28:46.539853+00');
INSERT INTO charter.tokens VALUES ('tok_zalilgmwfog7wzza', '\x096bb3b9282931562163e54716f50314797d9b2f64beee9b2d9dc9aabb3524ba', 'orchestrator', '', 'default', '01a2ae08-9080-79f5-a7c8-5a8afdcceca4', 'tok_75ownhguiflvj6ex', '2026-12-25 16:28:46.592741+00', '2027-01-01 16:28:46.596027+00', NULL);


ALTER TABLE ONLY charter.activations
    ADD CONSTRAINT activations_pkey PRIMARY KEY (fleet, session_id, skill_fleet, name, version, digest);


ALTER TABLE ONLY charter.anchors
    ADD CONSTRAINT anchors_pkey PRIMARY KEY (fleet);


ALTER TABLE ONLY charter.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (digest);


ALTER TABLE ONLY charter.drift_monitors
    ADD CONSTRAINT drift_monitors_pkey PRIMARY KEY (fleet, agent);


ALTER TABLE ONLY charter.escalations
    ADD CONSTRAINT escalations_pkey PRIMARY KEY (id, fleet);


ALTER TABLE ONLY charter.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (set_digest, path);


ALTER TABLE ONLY charter.fleets
    ADD CONSTRAINT fleets_pkey PRIMARY KEY (name);


ALTER TABLE ONLY charter.heads
    ADD CONSTRAINT heads_pkey PRIMARY KEY (fleet);


ALTER TABLE ONLY charter.insight_cursors
    ADD CONSTRAINT insight_cursors_pkey PRIMARY KEY (fleet);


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


CREATE INDEX ledger_by_session ON charter.ledger USING btree (session_id, fleet, seq) WITH (deduplicate_items=off);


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


ALTER TABLE ONLY charter.drift_monitors
    ADD CONSTRAINT drift_monitors_fleet_fkey FOREIGN KEY (fleet) REFERENCES charter.insight_cursors(fleet);


ALTER TABLE ONLY charter.files
    ADD CONSTRAINT files_blob_fkey FOREIGN KEY (blob) REFERENCES charter.blobs(digest);


ALTER TABLE ONLY charter.fleets
    ADD CONSTRAINT fleets_name_fkey FOREIGN KEY (name) REFERENCES charter.heads(fleet);


ALTER TABLE ONLY charter.insight_cursors
    ADD CONSTRAINT insight_cursors_fleet_fkey FOREIGN KEY (fleet) REFERENCES charter.fleets(name);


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


REVOKE ALL ON FUNCTION charter.append_chained(stamp timestamp with time zone, moves charter.head_move[], entries charter.chained_entry[], raised charter.raised_escalation[], repeated charter.escalation_key[]) FROM PUBLIC;


GRANT SELECT ON TABLE audit.events TO PUBLIC;


GRANT SELECT ON TABLE audit.access_history TO PUBLIC;


GRANT SELECT ON TABLE audit.approval_history TO PUBLIC;


GRANT SELECT ON TABLE audit.constraint_changes TO PUBLIC;


GRANT SELECT ON TABLE audit.decisions TO PUBLIC;


GRANT SELECT ON TABLE audit.deliveries TO PUBLIC;


GRANT SELECT ON TABLE audit.drift TO PUBLIC;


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


GRANT SELECT ON TABLE audit.skill_outcomes TO PUBLIC;


GRANT SELECT ON TABLE audit.skill_waits TO PUBLIC;


GRANT SELECT ON TABLE audit.verdicts TO PUBLIC;


ALTER DEFAULT PRIVILEGES IN SCHEMA audit GRANT SELECT ON TABLES  TO PUBLIC;



