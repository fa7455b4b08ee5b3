-- Entries are appended in groups, each on condition that the versions it was decided from still stand.

-- If an index began with the fleet, a plan that was made for an empty table could find a session by reading its whole fleet.
CREATE INDEX CONCURRENTLY sessions_of_workspace ON charter.sessions (workspace_id, fleet, coalesce(quiet_seq, 9223372036854775807));
CREATE INDEX CONCURRENTLY sessions_of_tree ON charter.sessions ((lineage[1])) WHERE cardinality(lineage) > 1;

CREATE TABLE charter.versions (
    scope   uuid NOT NULL,
    version bigint NOT NULL,
    fleet   text COLLATE "C" NOT NULL,
    PRIMARY KEY (scope, fleet)
) WITH (fillfactor = 80);
COMMENT ON TABLE charter.versions IS
    'A random number for each session, workspace or other part of a fleet that verdicts read. It changes with that part, under the head''s lock. No row means 0.';

CREATE FUNCTION charter.running_epoch(epoch bigint) RETURNS bigint LANGUAGE sql STABLE
RETURN epoch # ((date_part('epoch', pg_postmaster_start_time()) * 1000000)::bigint << 1);
COMMENT ON FUNCTION charter.running_epoch IS
    'A head''s epoch as replicas hold it. It differs on another Postgres, and after a restart, since either may lack what a replica remembers. Never even.';

-- Appends groups of entries in one round trip. `fleets` is sorted and distinct. The other arrays come
-- in sets, with one element for each group, version read, version moved, answer and entry.
--
-- A group is stale, and left out whole, if its epoch or a version that it read has changed, or an entry
-- that it answers is gone. Versions are compared as the call finds them, so the caller must not send a group
-- that reads what an earlier one moves. An entry's seq is -1 if its group is stale, and 0 if it is a second
-- answer or raises an escalation that exists. The call soon gives up on a head that is held, since the
-- entries of other fleets are waiting with it. `waited` is how long the heads took to lock.
--
-- The entries of a call share its time. Those in `changing` go with a change to another table, and are set
-- a microsecond apart from their neighbours. Verification takes an equal time to mean that the clock was
-- behind the ledger, and only then accepts a row that is much older than its entry.
CREATE FUNCTION charter.append_groups(
    fleets text[], slots int[], epochs bigint[],
    read_groups int[], read_scopes uuid[], read_versions bigint[],
    move_groups int[], move_scopes uuid[], move_versions bigint[],
    answer_entries int[], answer_hashes bytea[], changing int[],
    entry_groups int[], kinds text[], actors text[], session_ids uuid[], answers bigint[],
    bodies json[], attachments text[], escalation_ids text[], digests bytea[],
    OUT stale int[], OUT seqs bigint[], OUT hashes bytea[], OUT waited interval
) LANGUAGE plpgsql SET lock_timeout = '500ms' SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    head_seqs   bigint[];
    head_hashes bytea[];
    head_epochs bigint[];
    head_times  timestamptz[];
    head_micros bigint[];
    -- A ledger's step is 1, or 0 while the clock is behind. Ticks count microseconds from its time.
    steps       int[];
    next_ticks  int[] := array_fill(0, ARRAY[cardinality(fleets)]);
    head_ticks  int[] := next_ticks;
    ticks       int[] := array_fill(0, ARRAY[cardinality(entry_groups)]);
    repeated    int[];
    slot        int;
    next_seq    bigint;
    began       timestamptz := clock_timestamp();
BEGIN
    -- A reply promises that its entry is on disk, whatever the server's default.
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;

    SELECT array_agg(seq), array_agg(hash), array_agg(charter.running_epoch(epoch)), array_agg(step), array_agg(next_time),
           array_agg((extract(epoch FROM next_time) * 1000000)::bigint)
    INTO head_seqs, head_hashes, head_epochs, steps, head_times, head_micros
    FROM (
        SELECT seq, hash, epoch, occurred_at, (occurred_at < statement_timestamp() + interval '1 minute')::int AS step
        FROM charter.heads WHERE fleet = ANY (fleets) ORDER BY fleet FOR NO KEY UPDATE
    ) AS locked, LATERAL (SELECT greatest(occurred_at + step * interval '1 microsecond', statement_timestamp())) AS timed (next_time);
    waited := clock_timestamp() - began;
    IF cardinality(head_seqs) IS DISTINCT FROM cardinality(fleets) THEN
        RAISE EXCEPTION 'a fleet among % has no ledger', fleets USING ERRCODE = 'foreign_key_violation';
    END IF;

    -- From here each statement takes its snapshot under the locks, and so sees every earlier commit.
    stale := ARRAY(
        SELECT g FROM (SELECT generate_series(1, cardinality(slots)), unnest(slots), unnest(epochs)) AS sent (g, place, epoch)
        WHERE epoch NOT IN (0, head_epochs[place])
        UNION ALL
        SELECT g FROM (SELECT unnest(read_groups), unnest(read_scopes), unnest(read_versions)) AS seen (g, scope, version)
        WHERE version <> coalesce((SELECT version FROM charter.versions WHERE scope = seen.scope AND fleet = fleets[slots[g]]), 0));
    IF cardinality(answer_entries) > 0 THEN
        SELECT stale || array_agg(g) FILTER (WHERE hash <> '' AND hash IS DISTINCT FROM
                   (SELECT hash FROM charter.ledger WHERE fleet = fleets[slots[g]] AND seq = answers[i])),
               array_agg(i) FILTER (WHERE (SELECT true FROM charter.ledger WHERE fleet = fleets[slots[g]] AND answers_seq = answers[i]))
        INTO stale, repeated
        FROM (SELECT unnest(answer_entries), unnest(answer_hashes)) AS answer (i, hash), LATERAL (SELECT entry_groups[i]) AS own (g);
    END IF;

    seqs := array_fill(0::bigint, ARRAY[cardinality(entry_groups)]);
    hashes := array_fill(NULL::bytea, ARRAY[cardinality(entry_groups)]);
    FOR i IN 1 .. cardinality(entry_groups) LOOP
        slot := slots[entry_groups[i]];
        IF entry_groups[i] = ANY (stale) THEN
            seqs[i] := -1;
            CONTINUE;
        ELSIF i = ANY (repeated) THEN
            CONTINUE;
        ELSIF escalation_ids[i] <> '' THEN
            INSERT INTO charter.escalations (id, fleet, session_id, kind, body, raised_at)
            VALUES (escalation_ids[i], fleets[slot], session_ids[i], bodies[i] ->> 'kind', bodies[i],
                    head_times[slot] + next_ticks[slot] * interval '1 microsecond')
            ON CONFLICT DO NOTHING;
            CONTINUE WHEN NOT FOUND;
        END IF;
        IF i = ANY (changing) THEN
            head_ticks[slot] := next_ticks[slot] + steps[slot];
            next_ticks[slot] := head_ticks[slot] + steps[slot];
        ELSE
            head_ticks[slot] := next_ticks[slot];
        END IF;
        ticks[i] := head_ticks[slot];
        next_seq := head_seqs[slot] + 1;
        head_hashes[slot] := sha256(head_hashes[slot] || int8send(next_seq) || int8send(head_micros[slot] + ticks[i]) || digests[i]);
        head_seqs[slot] := next_seq;
        seqs[i] := next_seq;
        hashes[i] := head_hashes[slot];
    END LOOP;

    INSERT INTO charter.ledger (fleet, seq, occurred_at, kind, actor, session_id, answers_seq, body, attachment, hash)
    SELECT fleets[slots[e.g]], e.seq, head_times[slots[e.g]] + e.tick * interval '1 microsecond', e.kind, e.actor, e.session_id,
           nullif(e.answer, 0), e.body, nullif(e.attachment, ''), e.hash
    FROM (
        SELECT unnest(entry_groups), unnest(seqs), unnest(ticks), unnest(kinds), unnest(actors), unnest(session_ids),
               unnest(answers), unnest(bodies), unnest(attachments), unnest(hashes)
    ) AS e (g, seq, tick, kind, actor, session_id, answer, body, attachment, hash)
    WHERE e.seq > 0;

    UPDATE charter.heads AS head
    SET seq = moved.seq, hash = moved.hash, occurred_at = moved.base + moved.tick * interval '1 microsecond'
    FROM (SELECT unnest(fleets), unnest(head_seqs), unnest(head_hashes), unnest(head_times), unnest(head_ticks))
        AS moved (fleet, seq, hash, base, tick)
    WHERE head.fleet = moved.fleet AND head.seq <> moved.seq;

    IF cardinality(move_groups) > 0 THEN
        INSERT INTO charter.versions (scope, version, fleet)
        SELECT DISTINCT ON (scope) scope, version, fleets[slots[g]]
        FROM (SELECT unnest(move_groups), unnest(move_scopes), unnest(move_versions)) AS moved (g, scope, version)
        WHERE g <> ALL (stale) ORDER BY scope, g DESC
        ON CONFLICT (scope, fleet) DO UPDATE SET version = excluded.version;
    END IF;
END $$;
REVOKE ALL ON FUNCTION charter.append_groups FROM PUBLIC;

-- A replica of an earlier schema neither moves versions nor reads them. So that it can go on serving beside later
-- ones, nothing that it decides from memory is appended, which makes it decide under the lock, and all that it does
-- append starts a new epoch. No epoch is 2, since all are odd. This runs as its owner so that it needs no new grant.
CREATE OR REPLACE FUNCTION charter.append(
    fleets text[], slots int[], epochs bigint[], kinds text[], actors text[], session_ids uuid[],
    answers bigint[], bodies json[], attachments text[], escalation_ids text[], digests bytea[],
    OUT seqs bigint[], OUT hashes bytea[]
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    SELECT appended.seqs, appended.hashes INTO seqs, hashes FROM charter.append_groups(
        fleets, slots, ARRAY(SELECT CASE epoch WHEN 0 THEN 0 ELSE 2 END FROM unnest(epochs) AS epoch), '{}', '{}', '{}', '{}', '{}', '{}',
        ARRAY(SELECT i FROM generate_subscripts(answers, 1) AS i WHERE answers[i] <> 0), '{}', '{}',
        ARRAY(SELECT generate_subscripts(slots, 1)), kinds, actors, session_ids, answers, bodies, attachments, escalation_ids, digests) AS appended;
    UPDATE charter.heads SET epoch = charter.new_epoch() WHERE fleet = ANY (fleets) AND 0 < ANY (seqs);
END $$;

CREATE OR REPLACE FUNCTION charter.append_chained(
    stamp timestamptz, moves charter.head_move[], entries charter.chained_entry[], raised charter.raised_escalation[],
    repeated charter.escalation_key[]
) RETURNS boolean LANGUAGE sql RETURN false;

DROP INDEX charter.sessions_by_workspace;
