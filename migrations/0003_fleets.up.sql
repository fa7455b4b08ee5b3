-- Fleets, their revisions, and the files of revisions and skills.

CREATE TABLE charter.blobs (
    digest text COLLATE "C" PRIMARY KEY,
    data   bytea NOT NULL
);

CREATE TABLE charter.files (
    set_digest text COLLATE "C" NOT NULL,
    path       text COLLATE "C" NOT NULL,
    blob       text COLLATE "C" NOT NULL REFERENCES charter.blobs,
    PRIMARY KEY (set_digest, path)
);
COMMENT ON TABLE charter.files IS 'The files of each governance folder and skill version, under the digest of their manifest.';

CREATE TABLE charter.fleets (
    name        text COLLATE "C" PRIMARY KEY REFERENCES charter.heads,
    revision    bigint NOT NULL DEFAULT 0,
    halt_reason text NOT NULL DEFAULT '',
    created_at  timestamptz NOT NULL DEFAULT now()
);
COMMENT ON COLUMN charter.fleets.revision IS 'The live revision; 0 while there is none.';

INSERT INTO charter.fleets (name) VALUES ('@org');

CREATE TABLE charter.revisions (
    fleet        text COLLATE "C" NOT NULL REFERENCES charter.fleets,
    number       bigint NOT NULL,
    digest       text NOT NULL,
    org_revision bigint NOT NULL,
    org_digest   text NOT NULL,
    published_by text NOT NULL,
    published_at timestamptz NOT NULL DEFAULT now(),
    reason       text NOT NULL,
    PRIMARY KEY (fleet, number)
);
COMMENT ON TABLE charter.revisions IS 'A fleet''s own files over the organisation''s. An empty digest is a layer with no files.';

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON charter.blobs
    FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON charter.files
    FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON charter.revisions
    FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();
