-- Single sign-on, console sessions, and what proved each voter.

CREATE INDEX CONCURRENTLY tokens_by_expiry ON charter.tokens (expires_at) WHERE session_id IS NULL;

CREATE VIEW audit.sign_ins AS
SELECT e.body ->> 'id' AS token_id,
       e.body ->> 'principal' AS principal,
       e.body ->> 'kind' AS kind,
       e.actor = '@sign-on' AS signed_on,
       e.body ->> 'role' AS limited_to,
       e.body ->> 'issued_with' AS issued_with,
       coalesce(e.body ->> 'reason', '') AS description,
       e.occurred_at,
       (e.body ->> 'expires_at')::timestamptz AS expires_at,
       e.seq
FROM audit.events AS e
WHERE e.fleet = '@org' AND e.kind = 'token_created' AND e.body ->> 'kind' IS NOT NULL;
COMMENT ON VIEW audit.sign_ins IS 'Each console session and login, and each day''s first token of a workload. Its end is a token_revoked in access_history. Only a login of all fleets sees rows.';
COMMENT ON COLUMN audit.sign_ins.token_id IS 'The token that it was given.';
COMMENT ON COLUMN audit.sign_ins.principal IS 'Who signed in.';
COMMENT ON COLUMN audit.sign_ins.kind IS 'console, login or workload.';
COMMENT ON COLUMN audit.sign_ins.signed_on IS 'Whether an identity provider vouched for it.';
COMMENT ON COLUMN audit.sign_ins.limited_to IS 'member, if the token has that role whatever its principal''s is.';
COMMENT ON COLUMN audit.sign_ins.issued_with IS 'For a console session that began with a token, that token.';
COMMENT ON COLUMN audit.sign_ins.description IS 'The browser or the machine, as the caller named it, or a workload''s subject.';
COMMENT ON COLUMN audit.sign_ins.occurred_at IS 'When it began.';
COMMENT ON COLUMN audit.sign_ins.expires_at IS 'When it ends at the latest.';
COMMENT ON COLUMN audit.sign_ins.seq IS 'The entry''s place in the organisation''s ledger.';

CREATE OR REPLACE VIEW audit.approval_history WITH (security_barrier) AS
SELECT fleet, body ->> 'name' AS skill, body ->> 'version' AS version, body ->> 'digest' AS digest,
       body ->> 'action' AS action, actor, coalesce(body ->> 'reason', '') AS reason, occurred_at,
       body ->> 'role' AS role, body ->> 'state' AS state, body ->> 'proposer' AS proposer, body ->> 'source' AS source,
       body ->> 'generator' AS generator, session_id, (body ->> 'revision')::bigint AS revision,
       coalesce(body -> 'findings', '[]')::jsonb AS findings, body ->> 'refusal' AS refusal,
       body ->> 'refusal_message' AS refusal_message, body ->> 'inventory_only' IS NOT NULL AS inventory_only, seq,
       body ->> 'issued_by' AS issued_by, body ->> 'signed_on' IS NOT NULL AS signed_on, coalesce((body ->> 'round')::int, 0) AS round
FROM charter.ledger
WHERE kind = 'skill_changed' AND fleet = ANY (ARRAY(SELECT fleet FROM charter.visible_fleets));
COMMENT ON COLUMN audit.approval_history.issued_by IS 'On an approval, who issued the actor''s token: a principal, @charter or @sign-on. It is null on one from before issuers were recorded.';
COMMENT ON COLUMN audit.approval_history.signed_on IS 'On an approval, whether the identity provider vouched for the actor.';
COMMENT ON COLUMN audit.approval_history.round IS 'Votes count together within one round. A new one starts when the version is blocked, suspended or superseded.';

-- This follows model.SharesIssuer.
CREATE OR REPLACE VIEW audit.skill_approvals AS
SELECT fleet, skill, version, digest, action, actor AS approver, role, reason, occurred_at,
       ARRAY(
           SELECT concat(f ->> 'kind', ': ', f ->> 'message', ' (waived by ' || (f ->> 'waived_by') || ': ' || (f ->> 'waiver_reason') || ')')
           FROM jsonb_array_elements(findings) AS f
       ) AS findings,
       issued_by, signed_on,
       (SELECT coalesce(bool_or(
            other.issued_by = vote.issued_by AND NOT (other.signed_on OR vote.signed_on) OR other.issued_by = vote.actor OR other.actor = vote.issued_by), false)
        FROM audit.approval_history AS other
        WHERE other.skill = vote.skill AND other.version = vote.version AND other.fleet = vote.fleet AND other.digest = vote.digest
          AND other.round = vote.round AND other.actor <> vote.actor AND other.action IN ('voted', 'approved', 'rolled_back')
          AND vote.action <> 'confirmed') AS shares_issuer
FROM audit.approval_history AS vote
WHERE action IN ('voted', 'approved', 'rolled_back', 'confirmed');
COMMENT ON COLUMN audit.skill_approvals.issued_by IS 'Who issued their token: a principal, @charter or @sign-on. It is null on a vote from before issuers were recorded.';
COMMENT ON COLUMN audit.skill_approvals.signed_on IS 'Whether the identity provider vouched for them.';
COMMENT ON COLUMN audit.skill_approvals.shares_issuer IS 'Whether one person could have cast this vote and another toward the same quorum: the tokens have one issuer, or one voter issued the other''s.';

-- These stop the replicas until the commit, so they come last. Only the rows of principals are read.
ALTER TABLE charter.skill_votes ADD COLUMN issued_by text NOT NULL DEFAULT '', ADD COLUMN signed_on boolean NOT NULL DEFAULT false;

ALTER TABLE charter.principals ADD COLUMN sign_on jsonb;
COMMENT ON COLUMN charter.principals.sign_on IS 'The identity provider that decides the principal''s role, fleets and groups, if one does.';
CREATE UNIQUE INDEX principals_by_subject ON charter.principals ((sign_on ->> 'issuer'), (sign_on ->> 'subject'));

ALTER TABLE charter.tokens
    ADD COLUMN kind text,
    DROP CONSTRAINT tokens_check,
    ADD CONSTRAINT tokens_check CHECK (
        num_nulls(fleet, session_id, issued_with) IN (0, 3) OR kind IS NOT DISTINCT FROM 'console' AND num_nulls(fleet, session_id) = 2) NOT VALID;
COMMENT ON COLUMN charter.tokens.kind IS 'console, login or workload for a sign-in, and else null.';
COMMENT ON COLUMN charter.tokens.issued_with IS 'The token that started an agent''s session, or a console session. Revoking that one stops both.';

CREATE TABLE charter.leases (
    token_id      text COLLATE "C" PRIMARY KEY REFERENCES charter.tokens,
    refresh_token bytea NOT NULL,
    renew_at      timestamptz NOT NULL,
    usable_until  timestamptz NOT NULL,
    grace_until   timestamptz NOT NULL,
    claimed_until timestamptz NOT NULL DEFAULT '-infinity'
);
COMMENT ON TABLE charter.leases IS 'How long an identity provider''s word for a token holds. Renewals are too many for the ledger.';
COMMENT ON COLUMN charter.leases.refresh_token IS 'The provider''s, sealed under the token''s secret, which the database does not hold.';
