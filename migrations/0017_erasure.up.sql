-- Erasure and retention of text, and the views of erasures, of changes to rules and of written files.

CREATE TABLE charter.erasure_seals (
    fleet     text COLLATE "C" PRIMARY KEY,
    digest    bytea NOT NULL,
    signature bytea NOT NULL
);
COMMENT ON TABLE charter.erasure_seals IS 'A signed digest of all the text_erased entries of each ledger, which the database''s owner could otherwise append.';

CREATE TABLE charter.retention_cursors (
    fleet text COLLATE "C" PRIMARY KEY,
    seq   bigint NOT NULL,
    held  bigint[] NOT NULL
);
COMMENT ON TABLE charter.retention_cursors IS 'How far the text of each ledger has expired, and the entries before that which sessions at work still need.';

CREATE VIEW audit.erasures AS
SELECT e.fleet,
       e.seq,
       e.occurred_at,
       e.session_id,
       e.actor,
       e.body ->> 'scope' AS scope,
       e.body ->> 'target' AS target,
       e.body ->> 'reason' AS reason,
       (e.body ->> 'before')::timestamptz AS expired_before,
       ARRAY(SELECT split_part(line, ' ', 1)::bigint FROM string_to_table(e.attachment, E'\n') AS line) AS erased_seqs
FROM audit.events AS e
WHERE e.kind = 'text_erased';
COMMENT ON VIEW audit.erasures IS 'Each batch of entries whose text was erased. The other views show [erased] in its place.';
COMMENT ON COLUMN audit.erasures.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.erasures.seq IS 'The place of the entry that records it.';
COMMENT ON COLUMN audit.erasures.occurred_at IS 'When it was done.';
COMMENT ON COLUMN audit.erasures.session_id IS 'The session whose text it was; null under retention, whose batches span sessions.';
COMMENT ON COLUMN audit.erasures.actor IS 'The admin that asked, or @charter.';
COMMENT ON COLUMN audit.erasures.scope IS 'entry, session, principal or retention.';
COMMENT ON COLUMN audit.erasures.target IS 'The entry, session or principal that was named.';
COMMENT ON COLUMN audit.erasures.reason IS 'Why it was done.';
COMMENT ON COLUMN audit.erasures.expired_before IS 'Under retention, the time up to which text had expired.';
COMMENT ON COLUMN audit.erasures.erased_seqs IS 'The entries that lost their text.';

CREATE VIEW audit.writes AS
SELECT e.fleet || ':' || e.seq || ':' || left(e.hash, 8) AS decision_id,
       e.fleet,
       e.seq,
       e.occurred_at,
       e.session_id,
       e.actor,
       e.body -> 'action' ->> 'tool' AS tool,
       e.body -> 'action' ->> 'command' AS command,
       CASE WHEN facts ->> 'erased' IS NOT NULL THEN '[erased]' ELSE written.path END AS path,
       CASE WHEN facts ->> 'erased' IS NULL THEN coalesce(written.detail ->> 'kind', 'writes') END AS change,
       coalesce(written.detail ->> 'extent', 'loose') AS extent,
       (SELECT (r.body ->> 'exit_code')::int FROM charter.ledger AS r WHERE r.fleet = e.fleet AND r.answers_seq = e.seq) AS exit_code
FROM audit.events AS e, LATERAL (SELECT e.body -> 'facts' OFFSET 0) AS parsed (facts), LATERAL (
    SELECT CASE WHEN path ~ '^[/~]' OR path = '.' THEN path ELSE concat_ws('/', facts ->> 'base', path) END, facts -> 'write_details' -> (place::int - 1)
    FROM json_array_elements_text(facts -> 'writes') WITH ORDINALITY AS own (path, place)
    UNION ALL
    SELECT other ->> 'path', other FROM json_array_elements(facts -> 'other_writes') AS other
) AS written (path, detail)
WHERE e.kind = 'decision'
  AND (e.body ->> 'effect' IN ('allow', 'warn') OR (SELECT true FROM charter.ledger AS r WHERE r.fleet = e.fleet AND r.answers_seq = e.seq));
COMMENT ON VIEW audit.writes IS 'Each path that a permitted action writes, as Charter read it from the action. What a program writes unasked is not seen.';
COMMENT ON COLUMN audit.writes.decision_id IS 'The decision on the action.';
COMMENT ON COLUMN audit.writes.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.writes.seq IS 'The decision''s place in its ledger.';
COMMENT ON COLUMN audit.writes.occurred_at IS 'When the action was checked.';
COMMENT ON COLUMN audit.writes.session_id IS 'The session.';
COMMENT ON COLUMN audit.writes.actor IS 'The principal that asked.';
COMMENT ON COLUMN audit.writes.tool IS 'The tool, such as Bash or Write.';
COMMENT ON COLUMN audit.writes.command IS 'The command line.';
COMMENT ON COLUMN audit.writes.path IS 'A path or a glob, from the workspace root unless it lies outside. A dot stands for files that the action does not name.';
COMMENT ON COLUMN audit.writes.change IS 'replaces, removes, moves, makes_folder, formats, switches_branch or syncs where that is known, and otherwise writes.';
COMMENT ON COLUMN audit.writes.extent IS 'file; tree, if it may be a folder with all that it holds; or loose, if its wildcards stand for unknown text.';
COMMENT ON COLUMN audit.writes.exit_code IS 'The action''s exit code; null when it is not known.';

-- A rule's file is UTF-8, or UTF-16 with a byte order mark.
CREATE FUNCTION charter.file_text(data bytea) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
    RETURN replace(ltrim(CASE substr(data, 1, 2)
        WHEN '\xfffe'::bytea THEN unistr(regexp_replace(encode(data, 'hex'), '(..)(..)', '\\\2\1', 'g'))
        WHEN '\xfeff'::bytea THEN unistr(regexp_replace(encode(data, 'hex'), '(....)', '\\\1', 'g'))
        ELSE convert_from(data, 'UTF8') END, U&'\FEFF'), E'\r\n', E'\n');
EXCEPTION WHEN data_exception OR syntax_error THEN
    RETURN NULL;
END $$;

-- The files are covered by the hashes too: an entry names each set by its digest, and verification computes that again.
CREATE VIEW audit.rule_changes AS
SELECT e.fleet,
       (e.body ->> 'revision')::bigint AS revision,
       changed.rule_id,
       changed.change,
       CASE WHEN e.body -> 'rule_changes' IS NOT NULL THEN changed.weakened
            WHEN changed.change = 'added' OR old_text IS NULL THEN false
            WHEN changed.rule_id = 'charter.yaml' THEN NULL
            WHEN old_text !~ '\menforce\M["'']?\s*:' THEN false
            WHEN changed.change = 'removed' THEN true
            WHEN substring(old_text FROM '^.*?\n---') = substring(new_text FROM '^.*?\n---') THEN false END AS weakened,
       changed.reasons AS weakened_because,
       old_text,
       new_text,
       e.actor,
       e.body ->> 'reason' AS reason,
       e.occurred_at
FROM (
    SELECT *, body ->> 'digest' AS own_files, coalesce(body ->> 'org_digest', CASE fleet WHEN '@org' THEN body ->> 'digest' END) AS org_files,
           lag(body ->> 'digest') OVER revisions AS old_own_files,
           lag(coalesce(body ->> 'org_digest', CASE fleet WHEN '@org' THEN body ->> 'digest' END)) OVER revisions AS old_org_files
    FROM audit.events WHERE kind = 'published' WINDOW revisions AS (PARTITION BY fleet ORDER BY seq)
) AS e, LATERAL (
    SELECT c ->> 'id', c ->> 'change', c ->> 'weakened' IS NOT NULL, ARRAY(SELECT json_array_elements_text(c -> 'reasons')),
           (SELECT blob FROM charter.files WHERE path = c ->> 'old_source'
              AND set_digest = CASE WHEN c ->> 'old_from_org' IS NULL THEN old_own_files ELSE old_org_files END),
           (SELECT blob FROM charter.files WHERE path = c ->> 'source'
              AND set_digest = CASE WHEN c ->> 'from_org' IS NULL THEN own_files ELSE org_files END)
    FROM json_array_elements(e.body -> 'rule_changes') AS c
    UNION ALL
    -- An entry from before changes were recorded: compare the files. A fleet's own file lies over its organisation's.
    SELECT regexp_replace(path, '^rules/(.*)\.md$', '\1') COLLATE "default",
           CASE WHEN old_blob IS NULL THEN 'added' WHEN new_blob IS NULL THEN 'removed' ELSE 'changed' END, NULL, '{}', old_blob, new_blob
    FROM (
        SELECT path, (array_agg(blob ORDER BY layer.is_org) FILTER (WHERE layer.is_old))[1] AS old_blob,
               (array_agg(blob ORDER BY layer.is_org) FILTER (WHERE NOT layer.is_old))[1] AS new_blob
        FROM (VALUES (old_own_files, true, false), (old_org_files, true, true), (own_files, false, false), (org_files, false, true)) AS layer (digest, is_old, is_org)
        JOIN charter.files ON set_digest = layer.digest
        WHERE e.body -> 'rule_changes' IS NULL AND (path LIKE 'rules/%.md' OR path = 'charter.yaml')
        GROUP BY path, path = 'charter.yaml' AND layer.is_org AND e.fleet <> '@org'
    ) AS compared
    WHERE old_blob IS DISTINCT FROM new_blob AND (path <> 'charter.yaml' OR old_blob IS NOT NULL)
) AS changed (rule_id, change, weakened, reasons, old_blob, new_blob), LATERAL (
    SELECT (SELECT charter.file_text(data) FROM charter.blobs WHERE digest = old_blob) AS old_text,
           (SELECT charter.file_text(data) FROM charter.blobs WHERE digest = new_blob) AS new_text
) AS texts;
COMMENT ON VIEW audit.rule_changes IS 'What each revision did to each rule, with the rule''s file before and after.';
COMMENT ON COLUMN audit.rule_changes.fleet IS 'The fleet, or @org. A change to the organisation''s rule has a row for each fleet too.';
COMMENT ON COLUMN audit.rule_changes.revision IS 'The revision.';
COMMENT ON COLUMN audit.rule_changes.rule_id IS 'The rule, or charter.yaml for a setting on which every rule relies.';
COMMENT ON COLUMN audit.rule_changes.change IS 'added, changed or removed.';
COMMENT ON COLUMN audit.rule_changes.weakened IS
    'Whether an action that was stopped might now run, or be stopped more mildly. Null if an earlier release published the change, and only the texts can tell.';
COMMENT ON COLUMN audit.rule_changes.weakened_because IS 'How a changed rule may stop less than it did.';
COMMENT ON COLUMN audit.rule_changes.old_text IS 'The rule''s file in the revision before; null if the rule is new.';
COMMENT ON COLUMN audit.rule_changes.new_text IS 'Its file in this revision; null if the rule was removed.';
COMMENT ON COLUMN audit.rule_changes.actor IS 'The principal that published the revision.';
COMMENT ON COLUMN audit.rule_changes.reason IS 'Why they did.';
COMMENT ON COLUMN audit.rule_changes.occurred_at IS 'When it was recorded.';

-- An erasure appends its entry and replaces the text in one transaction, so at any other time no row qualifies.
CREATE FUNCTION charter.refuse_unless_erased() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (NEW.fleet, NEW.seq, NEW.occurred_at, NEW.answers_seq, NEW.session_id, NEW.kind, NEW.actor, NEW.hash) IS NOT DISTINCT FROM
       (OLD.fleet, OLD.seq, OLD.occurred_at, OLD.answers_seq, OLD.session_id, OLD.kind, OLD.actor, OLD.hash)
       AND OLD.body -> 'erased' IS NULL
       AND (SELECT kind = 'text_erased' AND xmin = pg_current_xact_id()::xid FROM charter.ledger
            WHERE fleet = NEW.fleet AND seq = (NEW.body -> 'erased' ->> 'by')::bigint)
    THEN
        RETURN NEW;
    END IF;
    RAISE EXCEPTION 'UPDATE on charter.ledger is refused: history is append-only'
        USING ERRCODE = 'integrity_constraint_violation', HINT = 'charter audit erase takes text out of entries.';
END $$;

-- These stop the replicas until the commit, so they come last. None reads a row.
CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE ON charter.ledger FOR EACH ROW EXECUTE FUNCTION charter.refuse_unless_erased();
CREATE TRIGGER never_emptied BEFORE TRUNCATE ON charter.ledger FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();
