-- Skill versions, the votes for them, and their history for people.

CREATE TABLE charter.skills (
    fleet           text COLLATE "C" NOT NULL REFERENCES charter.fleets,
    name            text COLLATE "C" NOT NULL,
    version         text COLLATE "C" NOT NULL,
    digest          text COLLATE "C" NOT NULL,
    inventory_only  boolean NOT NULL,
    description     text NOT NULL,
    source          text NOT NULL CHECK (source IN ('generated', 'curated')),
    generator       text NOT NULL,
    governance_refs text[] NOT NULL,
    constraints     text[] NOT NULL,
    proposer        text COLLATE "C" NOT NULL,
    session_id      uuid,
    proposed_at     timestamptz NOT NULL,
    proposed_seq    bigint NOT NULL,

    state        text NOT NULL CHECK (state IN (
        'pending', 'blocked', 'approved', 'rejected', 'withdrawn', 'superseded', 'deprecated', 'revoked', 'suspended')),
    reason       text NOT NULL,
    flag         text NOT NULL,
    cleared_flag text NOT NULL,
    imported     boolean NOT NULL CHECK (NOT imported OR proposer = '@import'),
    revision     bigint NOT NULL,
    review       jsonb NOT NULL,
    quorum       int NOT NULL,
    waivers      jsonb NOT NULL,
    round        int NOT NULL,
    changed_seq  bigint NOT NULL,
    PRIMARY KEY (fleet, name, version, digest),
    UNIQUE (fleet, name, version, inventory_only),
    UNIQUE (fleet, name, version, digest, proposer)
);
COMMENT ON TABLE charter.skills IS 'Where each skill version stands. The columns before state never change.';
COMMENT ON COLUMN charter.skills.imported IS 'Set while it is approved on the word of capabilities.json, with no vote.';
COMMENT ON COLUMN charter.skills.round IS 'Only the votes of this round count.';
COMMENT ON COLUMN charter.skills.changed_seq IS 'Its latest skill_changed entry.';

CREATE UNIQUE INDEX skills_one_approved ON charter.skills (fleet, name) WHERE state = 'approved';

CREATE TABLE charter.skill_votes (
    fleet    text COLLATE "C" NOT NULL,
    name     text COLLATE "C" NOT NULL,
    version  text COLLATE "C" NOT NULL,
    digest   text COLLATE "C" NOT NULL,
    proposer text COLLATE "C" NOT NULL,
    round    int NOT NULL,
    approver text COLLATE "C" NOT NULL REFERENCES charter.principals,
    reason   text NOT NULL,
    voted_at timestamptz NOT NULL DEFAULT statement_timestamp(),
    PRIMARY KEY (fleet, name, version, digest, round, approver),
    FOREIGN KEY (fleet, name, version, digest, proposer) REFERENCES charter.skills (fleet, name, version, digest, proposer),
    CONSTRAINT no_self_approval CHECK (approver <> proposer)
);

CREATE FUNCTION charter.guard_skill() RETURNS trigger LANGUAGE plpgsql AS $$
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

CREATE TRIGGER guarded BEFORE INSERT OR UPDATE ON charter.skills
    FOR EACH ROW EXECUTE FUNCTION charter.guard_skill();
CREATE TRIGGER never_removed BEFORE DELETE OR TRUNCATE ON charter.skills
    FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON charter.skill_votes
    FOR EACH STATEMENT EXECUTE FUNCTION charter.refuse_change();

CREATE VIEW audit.approval_history AS
SELECT fleet, body ->> 'name' AS skill, body ->> 'version' AS version, body ->> 'digest' AS digest,
       body ->> 'action' AS action, actor, coalesce(body ->> 'reason', '') AS reason, occurred_at,
       body ->> 'role' AS role, body ->> 'state' AS state, body ->> 'proposer' AS proposer, body ->> 'source' AS source,
       body ->> 'generator' AS generator, session_id, (body ->> 'revision')::bigint AS revision,
       coalesce(body -> 'findings', '[]')::jsonb AS findings, body ->> 'refusal' AS refusal,
       body ->> 'refusal_message' AS refusal_message, body ->> 'inventory_only' IS NOT NULL AS inventory_only, seq
FROM audit.events
WHERE kind = 'skill_changed';
COMMENT ON VIEW audit.approval_history IS 'Everything that happened to each skill version, refused approvals included. Order it by fleet and seq.';
COMMENT ON COLUMN audit.approval_history.fleet IS 'The fleet that owns the skill, or @org.';
COMMENT ON COLUMN audit.approval_history.skill IS 'The skill''s name.';
COMMENT ON COLUMN audit.approval_history.version IS 'Its version.';
COMMENT ON COLUMN audit.approval_history.digest IS 'The digest of its files.';
COMMENT ON COLUMN audit.approval_history.action IS
    'proposed, imported, voted, approved, rolled_back, approval_refused, rejected, waived, withdrawn, superseded, deprecated, revoked, suspended, flagged, confirmed, blocked, unblocked or reviewed.';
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

CREATE VIEW audit.skill_approvals AS
SELECT fleet, skill, version, digest, action, actor AS approver, role, reason, occurred_at,
       ARRAY(
           SELECT concat(f ->> 'kind', ': ', f ->> 'message', ' (waived by ' || (f ->> 'waived_by') || ': ' || (f ->> 'waiver_reason') || ')')
           FROM jsonb_array_elements(findings) AS f
       ) AS findings
FROM audit.approval_history
WHERE action IN ('voted', 'approved', 'rolled_back', 'confirmed');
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

CREATE VIEW audit.refused_approvals AS
SELECT fleet, skill, version, digest, actor, role, reason, refusal, refusal_message, occurred_at
FROM audit.approval_history
WHERE action = 'approval_refused';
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

CREATE VIEW audit.skill_states AS
SELECT fleet, skill, version, digest, state, occurred_at AS since, lead(occurred_at) OVER later AS until,
       lead(state) OVER later AS next_state, inventory_only
FROM (
    SELECT *, lag(state) OVER (PARTITION BY fleet, skill, version, digest ORDER BY seq) AS earlier_state
    FROM audit.approval_history
) AS step
WHERE state IS DISTINCT FROM earlier_state
WINDOW later AS (PARTITION BY fleet, skill, version, digest ORDER BY seq);
COMMENT ON VIEW audit.skill_states IS 'Each period that a version spent in one state.';
COMMENT ON COLUMN audit.skill_states.fleet IS 'The fleet that owns the skill, or @org.';
COMMENT ON COLUMN audit.skill_states.skill IS 'The skill''s name.';
COMMENT ON COLUMN audit.skill_states.version IS 'Its version.';
COMMENT ON COLUMN audit.skill_states.digest IS 'The digest of its files.';
COMMENT ON COLUMN audit.skill_states.state IS 'The state.';
COMMENT ON COLUMN audit.skill_states.since IS 'When it entered the state.';
COMMENT ON COLUMN audit.skill_states.next_state IS 'The state that followed.';
COMMENT ON COLUMN audit.skill_states.inventory_only IS 'Whether it is an entry of capabilities.json with no files.';
COMMENT ON COLUMN audit.skill_states.until IS 'Null while it is still in that state.';

CREATE VIEW audit.live_skills AS
SELECT fleet, skill, version, digest, tstzrange(since, until) AS live
FROM audit.skill_states
WHERE state = 'approved' AND NOT inventory_only;
COMMENT ON VIEW audit.live_skills IS 'When each version was approved, and so could be served. Canonical sources follow the revisions instead.';
COMMENT ON COLUMN audit.live_skills.fleet IS 'The fleet that owns the skill, or @org.';
COMMENT ON COLUMN audit.live_skills.skill IS 'The skill''s name.';
COMMENT ON COLUMN audit.live_skills.version IS 'Its version.';
COMMENT ON COLUMN audit.live_skills.digest IS 'The digest of its files.';
COMMENT ON COLUMN audit.live_skills.live IS 'The period; test a moment with live @> timestamptz ''...''.';

CREATE VIEW audit.skill_waits AS
SELECT fleet, skill, version, digest, state, since, coalesce(until, now()) - since AS waited, next_state AS outcome
FROM audit.skill_states
WHERE state IN ('pending', 'suspended');
COMMENT ON VIEW audit.skill_waits IS 'How long each version waited for a person.';
COMMENT ON COLUMN audit.skill_waits.fleet IS 'The fleet that owns the skill, or @org.';
COMMENT ON COLUMN audit.skill_waits.skill IS 'The skill''s name.';
COMMENT ON COLUMN audit.skill_waits.version IS 'Its version.';
COMMENT ON COLUMN audit.skill_waits.digest IS 'The digest of its files.';
COMMENT ON COLUMN audit.skill_waits.state IS 'pending or suspended.';
COMMENT ON COLUMN audit.skill_waits.since IS 'When it entered the state.';
COMMENT ON COLUMN audit.skill_waits.waited IS 'How long it waited, or has so far.';
COMMENT ON COLUMN audit.skill_waits.outcome IS 'The state that ended the wait; null while it still waits.';

CREATE VIEW audit.skill_activations AS
SELECT fleet, session_id, body ->> 'skill_fleet' AS skill_fleet, body ->> 'name' AS skill, body ->> 'version' AS version,
       body ->> 'digest' AS digest, body ->> 'source' AS source, ARRAY(SELECT json_array_elements_text(body -> 'checks')) AS checks,
       actor, occurred_at, seq
FROM audit.events
WHERE kind = 'skill_activated';
COMMENT ON VIEW audit.skill_activations IS 'The sessions that took up each skill version.';
COMMENT ON COLUMN audit.skill_activations.skill IS 'The skill''s name.';
COMMENT ON COLUMN audit.skill_activations.version IS 'Its version.';
COMMENT ON COLUMN audit.skill_activations.digest IS 'The digest of its files.';
COMMENT ON COLUMN audit.skill_activations.session_id IS 'The session.';
COMMENT ON COLUMN audit.skill_activations.source IS 'generated or curated.';
COMMENT ON COLUMN audit.skill_activations.actor IS 'The principal that activated it.';
COMMENT ON COLUMN audit.skill_activations.occurred_at IS 'When it was recorded.';
COMMENT ON COLUMN audit.skill_activations.seq IS 'The entry''s place in the ledger of the session''s fleet.';
COMMENT ON COLUMN audit.skill_activations.fleet IS 'The session''s fleet.';
COMMENT ON COLUMN audit.skill_activations.skill_fleet IS 'The fleet that owns the skill, or @org.';
COMMENT ON COLUMN audit.skill_activations.checks IS 'The checks that the skill added to the session''s gate.';
