-- One hash-chained ledger for each fleet, and one for the organisation ("@org").

CREATE FUNCTION charter.new_epoch() RETURNS bigint LANGUAGE sql VOLATILE
RETURN ('x' || left(md5(gen_random_uuid()::text), 16))::bit(64)::bigint | 1;
COMMENT ON FUNCTION charter.new_epoch IS
    'Random, so that a restored database cannot repeat an epoch that a replica has cached. Never 0.';

CREATE TABLE charter.heads (
    fleet       text COLLATE "C" PRIMARY KEY,
    seq         bigint NOT NULL DEFAULT 0,
    occurred_at timestamptz NOT NULL DEFAULT 'epoch',
    hash        bytea NOT NULL DEFAULT decode(repeat('00', 32), 'hex'),
    epoch       bigint NOT NULL DEFAULT charter.new_epoch()
) WITH (fillfactor = 20); -- Every commit rewrites a head; the room keeps those updates on their page.
COMMENT ON TABLE charter.heads IS
    'The last entry of each ledger. Its row lock orders every change to the fleet; take locks in the order of fleet.';

INSERT INTO charter.heads (fleet) VALUES ('@org');

CREATE TABLE charter.ledger (
    seq         bigint NOT NULL,
    occurred_at timestamptz NOT NULL,
    answers_seq bigint,
    session_id  uuid,
    fleet       text COLLATE "C" NOT NULL,
    kind        text COLLATE "C" NOT NULL,
    actor       text NOT NULL,
    hash        bytea NOT NULL,
    body        json NOT NULL, -- Not jsonb, which would not keep the bytes that were hashed.
    attachment  text,
    PRIMARY KEY (fleet, seq)
);
COMMENT ON COLUMN charter.ledger.answers_seq IS 'The decision that a result answers.';
COMMENT ON COLUMN charter.ledger.hash IS
    'sha256(previous hash, seq, Unix microseconds, digest of the other columns); the numbers are 8 bytes, big-endian.';

-- With the fleet in the key, the planner is never tempted to intersect this with a scan of the whole fleet.
-- No two keys are equal, so looking for duplicates before each page split would be wasted.
CREATE INDEX ledger_by_session ON charter.ledger (session_id, fleet, seq) WITH (deduplicate_items = off);
CREATE UNIQUE INDEX ledger_one_answer ON charter.ledger (fleet, answers_seq) WHERE answers_seq IS NOT NULL;
CREATE INDEX ledger_governance ON charter.ledger (kind, fleet, seq) WHERE kind NOT IN ('decision', 'result', 'delivery');

CREATE FUNCTION charter.refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% on %.% is refused: history is append-only', TG_OP, TG_TABLE_SCHEMA, TG_TABLE_NAME
        USING ERRCODE = 'integrity_constraint_violation';
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON charter.ledger
    FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();
CREATE TRIGGER never_removed BEFORE DELETE OR TRUNCATE ON charter.heads
    FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();

CREATE TABLE charter.escalations (
    id          text COLLATE "C" NOT NULL,
    fleet       text COLLATE "C" NOT NULL,
    session_id  uuid,
    kind        text NOT NULL,
    body        json NOT NULL,
    raised_at   timestamptz NOT NULL,
    state       text NOT NULL DEFAULT 'open',
    resolved_by text,
    resolved_at timestamptz,
    reason      text,
    expires_at  timestamptz,
    used_seq    bigint,
    PRIMARY KEY (id, fleet)
);
COMMENT ON TABLE charter.escalations IS 'Where each escalation stands. Its id is derived from what it is about, which deduplicates it.';

CREATE INDEX escalations_open ON charter.escalations (raised_at, id) WHERE state = 'open';
CREATE INDEX escalations_awaited ON charter.escalations (fleet, session_id) WHERE kind IN ('ask', 'halt');

-- Appends a batch of entries in one round trip. `fleets` is sorted and distinct; the other arrays
-- hold one element an entry, and `slots` indexes `fleets`. For each entry it returns the new seq,
-- or -1 when the entry's epoch is no longer the head's, or 0 when the entry is a second answer to
-- a decision or raises an escalation that exists. It soon gives up on a head that is held, since
-- the entries of other fleets are waiting with it.
CREATE FUNCTION charter.append(
    fleets text[], slots int[], epochs bigint[], kinds text[], actors text[], session_ids uuid[],
    answers bigint[], bodies json[], attachments text[], escalation_ids text[], digests bytea[],
    OUT seqs bigint[], OUT hashes bytea[]
) LANGUAGE plpgsql SET lock_timeout = '500ms' SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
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
REVOKE ALL ON FUNCTION charter.append FROM PUBLIC;

-- A head as a replica expects to find it, and as it is to be left. An epoch of 0 stands for any.
CREATE TYPE charter.head_move AS (fleet text, epoch bigint, old_hash bytea, seq bigint, hash bytea);
CREATE TYPE charter.chained_entry AS (
    seq bigint, answers_seq bigint, session_id uuid, fleet text, kind text, actor text, hash bytea, body json, attachment text
);
CREATE TYPE charter.escalation_key AS (id text, fleet text);
CREATE TYPE charter.raised_escalation AS (id text, fleet text, session_id uuid, kind text, body json);

-- Appends entries that a replica has chained itself, onto heads that it remembers, for about half
-- the work of charter.append. `repeated` are the escalations that it left out as raised before.
-- Unless charter.append would have made the same chain, within a second of `stamp`, it changes
-- nothing and returns false. `moves` is sorted by fleet, and with no other way to join, the heads
-- are locked in that order.
CREATE FUNCTION charter.append_chained(
    stamp timestamptz, moves charter.head_move[], entries charter.chained_entry[], raised charter.raised_escalation[],
    repeated charter.escalation_key[]
) RETURNS boolean LANGUAGE plpgsql SET lock_timeout = '500ms'
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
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
REVOKE ALL ON FUNCTION charter.append_chained FROM PUBLIC;
