CREATE OR REPLACE VIEW audit.verdicts AS
SELECT e.fleet,
       e.seq,
       e.occurred_at,
       e.session_id,
       (SELECT s.body ->> 'agent' FROM audit.events AS s
        WHERE s.fleet = e.fleet AND s.session_id = e.session_id AND s.kind || '' = 'session_started' LIMIT 1) AS agent,
       e.actor,
       e.body ->> 'outcome' AS outcome,
       (e.body ->> 'attempt')::bigint AS attempt,
       e.body ->> 'profile' AS profile,
       coalesce((e.body ->> 'nothing_owed')::boolean, false) AS nothing_owed,
       e.body ->> 'reason' AS reason,
       e.attachment AS report,
       (e.body ->> 'revision')::bigint AS revision,
       e.body ->> 'escalation_id' AS escalation_id,
       coalesce(e.body ->> 'style', 'written') AS report_style,
       e.body ->> 'test_scope' AS test_scope
FROM audit.events AS e
WHERE e.kind = 'verdict';
COMMENT ON COLUMN audit.verdicts.escalation_id IS 'The escalation that tells of it. A session''s unverified verdicts share one while it is open.';
COMMENT ON COLUMN audit.verdicts.report_style IS 'The gate that judged: assembled or written.';
COMMENT ON COLUMN audit.verdicts.test_scope IS 'The widest fresh pass of the tests, whole or targeted; null when none is recorded.';

CREATE VIEW audit.criteria AS
SELECT e.fleet,
       e.seq AS verdict_seq,
       e.occurred_at,
       e.session_id,
       e.body ->> 'outcome' AS outcome,
       answer ->> 'criterion' AS criterion,
       answer ->> 'source' AS source,
       answer ->> 'text' AS answer
FROM audit.events AS e, json_array_elements(e.body -> 'criteria') AS answer
WHERE e.kind = 'verdict';
COMMENT ON VIEW audit.criteria IS 'The answer to each criterion of each verdict, and where it came from.';
COMMENT ON COLUMN audit.criteria.fleet IS 'The fleet.';
COMMENT ON COLUMN audit.criteria.verdict_seq IS 'The place of the verdict.';
COMMENT ON COLUMN audit.criteria.occurred_at IS 'When it was recorded.';
COMMENT ON COLUMN audit.criteria.session_id IS 'The session.';
COMMENT ON COLUMN audit.criteria.outcome IS 'The verdict''s outcome.';
COMMENT ON COLUMN audit.criteria.criterion IS 'One of the six that are built in, or of the fleet''s own.';
COMMENT ON COLUMN audit.criteria.source IS 'record, message or not_stated.';
COMMENT ON COLUMN audit.criteria.answer IS 'The answer, masked and shortened; null when it was not stated.';

CREATE INDEX escalations_unverified ON charter.escalations (fleet, session_id) WHERE kind = 'unverified' AND state = 'open';
