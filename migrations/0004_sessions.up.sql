-- Principals, sessions and the tokens of both.

CREATE TABLE charter.principals (
    name       text COLLATE "C" PRIMARY KEY,
    role       text NOT NULL CHECK (role IN ('auditor', 'approver', 'admin', 'orchestrator')),
    all_fleets boolean NOT NULL,
    fleets     text[] NOT NULL CHECK (all_fleets = (cardinality(fleets) = 0)),
    disabled   boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);
-- Names that differ only in case would let one principal pass for another in the history.
CREATE UNIQUE INDEX principals_folded_name ON charter.principals (lower(name));

CREATE TABLE charter.sessions (
    id               uuid NOT NULL,
    fleet            text COLLATE "C" NOT NULL REFERENCES charter.fleets,
    agent            text NOT NULL,
    task             text NOT NULL,
    task_type        text NOT NULL,
    workspace_root   text NOT NULL,
    workspace_id     text COLLATE "C" NOT NULL,
    external_id      text COLLATE "C",
    labels           jsonb NOT NULL,
    lineage          uuid[] NOT NULL,
    started_by       text COLLATE "C" NOT NULL REFERENCES charter.principals,
    started_at       timestamptz NOT NULL DEFAULT now(),
    started_seq      bigint NOT NULL,
    ended_at         timestamptz,
    halt_reason      text NOT NULL DEFAULT '',
    quiet_seq        bigint,
    idle_check_at    timestamptz NOT NULL,
    accepted_seq     bigint NOT NULL DEFAULT 0,
    settled_seq      bigint NOT NULL DEFAULT 0,
    last_verdict_seq bigint NOT NULL DEFAULT 0,
    rejections       int NOT NULL DEFAULT 0,
    PRIMARY KEY (id, fleet),
    UNIQUE (fleet, external_id)
);
COMMENT ON COLUMN charter.sessions.lineage IS 'The ids from the root of the session''s tree down to the session itself.';
COMMENT ON COLUMN charter.sessions.quiet_seq IS 'The ledger''s head when the session ended or idled out; null while it is at work.';
COMMENT ON COLUMN charter.sessions.idle_check_at IS 'When next to look whether the session has idled out.';

CREATE INDEX sessions_by_workspace ON charter.sessions (fleet, workspace_id);
CREATE INDEX sessions_by_start ON charter.sessions (started_at, id);
CREATE INDEX sessions_at_work ON charter.sessions (idle_check_at) WHERE quiet_seq IS NULL;

CREATE TABLE charter.activations (
    fleet       text COLLATE "C" NOT NULL,
    session_id  uuid NOT NULL,
    skill_fleet text COLLATE "C" NOT NULL,
    name        text COLLATE "C" NOT NULL,
    version     text COLLATE "C" NOT NULL,
    digest      text COLLATE "C" NOT NULL,
    checks      text[] NOT NULL,
    notice      text,
    PRIMARY KEY (fleet, session_id, skill_fleet, name, version, digest),
    FOREIGN KEY (session_id, fleet) REFERENCES charter.sessions
);
COMMENT ON TABLE charter.activations IS 'The skills that each session holds, and the checks that they add to its gate.';
COMMENT ON COLUMN charter.activations.notice IS 'Set when the skill is withdrawn: the denial that the session''s next action gets.';

CREATE INDEX activations_by_skill ON charter.activations (skill_fleet, name, version);

CREATE TABLE charter.tokens (
    id          text COLLATE "C" PRIMARY KEY,
    hash        bytea NOT NULL UNIQUE,
    principal   text COLLATE "C" NOT NULL REFERENCES charter.principals,
    description text NOT NULL,
    fleet       text COLLATE "C",
    session_id  uuid,
    issued_with text COLLATE "C" REFERENCES charter.tokens,
    created_at  timestamptz NOT NULL DEFAULT now(),
    expires_at  timestamptz NOT NULL,
    revoked_at  timestamptz,
    CHECK (num_nulls(fleet, session_id, issued_with) IN (0, 3)),
    FOREIGN KEY (session_id, fleet) REFERENCES charter.sessions
);
COMMENT ON COLUMN charter.tokens.issued_with IS 'For an agent token, the token that started its session. Revoking that one stops both.';

CREATE INDEX tokens_of_principals ON charter.tokens (principal, id) WHERE session_id IS NULL;
CREATE INDEX tokens_of_sessions ON charter.tokens (session_id) WHERE session_id IS NOT NULL;
