-- The whole action of an open ask, and the votes of a quorum.

CREATE TABLE charter.shown_actions (
    escalation_id text COLLATE "C" NOT NULL,
    fleet         text COLLATE "C" NOT NULL,
    session_id    uuid NOT NULL,
    shown         bytea NOT NULL,
    PRIMARY KEY (escalation_id, fleet)
);
COMMENT ON TABLE charter.shown_actions IS 'The whole action of each open ask, masked, as JSON. It goes when the ask closes, and the ledger keeps its digest.';

CREATE OR REPLACE VIEW audit.escalations AS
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
       (answer.body ->> 'expires_at')::timestamptz AS expires_at,
       e.body ->> 'confirm' IS NOT NULL AS confirm,
       coalesce(e.body -> 'approvers', '[]')::jsonb AS approvers,
       e.body ->> 'shown_digest' AS shown_digest
FROM audit.events AS e LEFT JOIN LATERAL (
    SELECT actor, occurred_at, body FROM charter.ledger
    WHERE kind || '' = 'escalation_resolved' AND fleet = e.fleet AND body ->> 'id' = e.body ->> 'id' LIMIT 1
) AS answer ON true
WHERE e.kind = 'escalation_raised';
COMMENT ON COLUMN audit.escalations.state IS 'open, approved, rejected, acknowledged or lapsed.';
COMMENT ON COLUMN audit.escalations.resolved_by IS 'The principal that answered, or that completed the quorum. It is @charter if the ask lapsed.';
COMMENT ON COLUMN audit.escalations.confirm IS 'Whether it is an ask that the session''s own person may approve.';
COMMENT ON COLUMN audit.escalations.approvers IS 'The quorums that an ask needs, each with its groups.';
COMMENT ON COLUMN audit.escalations.shown_digest IS 'The digest of the whole action that an ask showed.';

CREATE VIEW audit.escalation_votes AS
SELECT e.body ->> 'id' AS escalation_id,
       e.fleet,
       e.session_id,
       e.actor AS approver,
       e.body ->> 'role' AS role,
       ARRAY(SELECT json_array_elements_text(e.body -> 'groups')) AS groups,
       e.occurred_at AS voted_at,
       e.body ->> 'reason' AS reason,
       e.body ->> 'issued_by' AS issued_by,
       e.body ->> 'signed_on' IS NOT NULL AS signed_on,
       EXISTS (
           SELECT FROM charter.ledger AS other
           WHERE other.session_id = e.session_id AND other.fleet = e.fleet AND other.kind || '' = 'escalation_voted'
             AND other.body ->> 'id' = e.body ->> 'id' AND other.actor <> e.actor
             AND (other.body ->> 'issued_by' = e.actor OR other.actor = e.body ->> 'issued_by'
                  OR other.body ->> 'issued_by' = e.body ->> 'issued_by' AND coalesce(other.body ->> 'signed_on', e.body ->> 'signed_on') IS NULL)
       ) AS shares_issuer
FROM audit.events AS e
WHERE e.kind = 'escalation_voted';
COMMENT ON VIEW audit.escalation_votes IS 'Each yes to an ask that needs a quorum. A no is the ask''s answer, in escalations.';
COMMENT ON COLUMN audit.escalation_votes.escalation_id IS 'The ask.';
COMMENT ON COLUMN audit.escalation_votes.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.escalation_votes.session_id IS 'The session that asked.';
COMMENT ON COLUMN audit.escalation_votes.approver IS 'The principal that voted.';
COMMENT ON COLUMN audit.escalation_votes.role IS 'The role in which they did.';
COMMENT ON COLUMN audit.escalation_votes.groups IS 'Their groups at the time.';
COMMENT ON COLUMN audit.escalation_votes.voted_at IS 'When they voted.';
COMMENT ON COLUMN audit.escalation_votes.reason IS 'Their reason.';
COMMENT ON COLUMN audit.escalation_votes.issued_by IS 'The principal that issued the token with which they voted.';
COMMENT ON COLUMN audit.escalation_votes.signed_on IS 'Whether they had signed on through the identity provider.';
COMMENT ON COLUMN audit.escalation_votes.shares_issuer IS 'Whether one person could have cast both this vote and another, having issued the tokens.';
