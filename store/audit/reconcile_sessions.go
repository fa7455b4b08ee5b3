package audit

// taskDelivery selects, for the entry "started" of a session that began with no task, the delivery that gave it one.
const taskDelivery = `
	FROM charter.ledger AS delivery
	WHERE started.body ->> 'task' IS NULL AND delivery.fleet = started.fleet AND delivery.session_id = started.session_id
	  AND delivery.kind = 'delivery' AND delivery.body ->> 'task' <> '' ORDER BY delivery.seq LIMIT 1`

// sessionComparison also compares each lineage with the parent's, since a halt reaches descendants through it.
// Idling out leaves no entry, so an idle mark is accepted unless the session has had a decision since.
var sessionComparison = comparison{
	noun: "session",
	recorded: `
		SELECT session_id::text, seq, jsonb_build_object(
			'agent', body ->> 'agent', 'task_type', coalesce(body ->> 'task_type', ''), 'labels', coalesce((body -> 'labels')::jsonb, '{}'),
			'task', coalesce(body ->> 'task', (SELECT delivery.body ->> 'task' ` + taskDelivery + `), ''),
			'workspace_root', coalesce(body ->> 'workspace_root', ''), 'workspace_id', body ->> 'workspace_id', 'parent_id', body ->> 'parent_id',
			'external_id', body ->> 'external_id', 'owner', coalesce(body ->> 'owner', ''),
			'started_by', actor, 'started_seq', seq, 'whole_lineage', true, 'carries_on', carries_on,
			'halt_reason', coalesce(halt_reason, ''), 'ended', ended_seq IS NOT NULL, 'quiet_seq', ended_seq - 1,
			'accepted_seq', coalesce(accepted_seq, 0), 'settled_seq', coalesce(settled_seq, 0), 'last_verdict_seq', coalesce(last_verdict_seq, 0),
			'rejections', (SELECT count(*) FROM unnest(verdict_seqs) AS verdict WHERE verdict > coalesce(settled_seq, 0)))
		FROM entries AS started LEFT JOIN (
			SELECT session_id,
			       (array_agg(CASE kind WHEN 'session_halted' THEN body ->> 'reason' END ORDER BY seq DESC)
			           FILTER (WHERE kind IN ('session_halted', 'session_resumed')))[1] AS halt_reason,
			       (array_agg(CASE kind WHEN 'session_ended' THEN seq END ORDER BY seq DESC)
			           FILTER (WHERE kind IN ('session_ended', 'session_reopened')))[1] AS ended_seq,
			       max(seq) FILTER (WHERE kind = 'verdict' AND body ->> 'outcome' = 'accepted') AS accepted_seq,
			       max(seq) FILTER (WHERE kind = 'verdict' AND body ->> 'outcome' <> 'rejected') AS settled_seq,
			       max(body ->> 'tree_id') FILTER (WHERE kind = 'session_carried_on') AS carries_on,
			       max(seq) FILTER (WHERE kind = 'verdict') AS last_verdict_seq,
			       array_agg(seq) FILTER (WHERE kind = 'verdict') AS verdict_seqs
			FROM entries WHERE kind IN ('session_halted', 'session_resumed', 'session_ended', 'session_reopened', 'session_carried_on', 'verdict') GROUP BY 1
		) AS since USING (session_id)
		WHERE kind = 'session_started'`,
	stored: `
		SELECT id::text, jsonb_build_object(
			'agent', agent, 'task', task, 'task_type', task_type, 'labels', labels,
			'workspace_root', workspace_root, 'workspace_id', workspace_id, 'parent_id', lineage[cardinality(lineage) - 1],
			'external_id', external_id, 'owner', owner, 'started_by', started_by, 'started_seq', started_seq, 'carries_on', carries_on,
			'whole_lineage', lineage = array_append(
				(SELECT lineage FROM charter.sessions WHERE id = s.lineage[cardinality(s.lineage) - 1] AND fleet = $1), id),
			'halt_reason', halt_reason, 'ended', ended_at IS NOT NULL,
			'quiet_seq', CASE
				WHEN ended_at IS NOT NULL OR quiet_seq IS NULL OR quiet_seq NOT BETWEEN started_seq AND (SELECT seq FROM charter.heads WHERE fleet = $1) THEN quiet_seq
				WHEN (SELECT seq FROM entries WHERE session_id = s.id AND kind = 'decision' ORDER BY seq DESC LIMIT 1) > quiet_seq THEN quiet_seq END,
			'accepted_seq', accepted_seq, 'settled_seq', settled_seq, 'last_verdict_seq', last_verdict_seq, 'rejections', rejections)
		FROM charter.sessions AS s WHERE fleet = $1`,
}

const (
	recordedActivationKey = `format('%s %s/%s@%s %s', session_id, body ->> 'skill_fleet', body ->> 'name', body ->> 'version', body ->> 'digest')`
	storedActivationKey   = `format('%s %s/%s@%s %s', session_id, skill_fleet, name, version, digest)`
	// anchorSeq is the entry up to which decisions may have been pruned.
	anchorSeq = `coalesce((SELECT seq FROM charter.anchors WHERE fleet = $1), 0)`
)

var activationComparison = comparison{
	noun: "activation",
	recorded: `
		SELECT ` + recordedActivationKey + `, max(seq), jsonb_build_object('checks', array_remove(array_agg(DISTINCT owed), NULL))
		FROM entries LEFT JOIN json_array_elements_text(body -> 'checks') AS owed ON true WHERE kind = 'skill_activated' GROUP BY 1`,
	stored: `
		SELECT ` + storedActivationKey + `, jsonb_build_object('checks', ARRAY(SELECT DISTINCT unnest(checks) ORDER BY 1))
		FROM charter.activations WHERE fleet = $1`,
}

// noticeComparison requires a notice where a withdrawal came after the activation and no decision has
// delivered it yet. Anywhere else a notice is optional, but must match the last withdrawal.
//
// Two things cannot be told from the ledgers. The organisation's entries have no order with the
// fleet's, so its withdrawal is known to be the later only until the skill is approved again. And a
// fleet's revision that withholds the organisation's skill leaves no entry, so that reason is accepted as stored.
var noticeComparison = comparison{
	noun: "the notice of activation",
	recorded: `
		SELECT key, held.seq, jsonb_build_object('notice', CASE
			WHEN withdrawn.seq IS NULL OR canonical OR held.seq < ` + anchorSeq + ` THEN accepted
			WHEN CASE skill_fleet WHEN $1 THEN withdrawn.seq < held.seq ELSE withdrawn.seq < withdrawn.last_seq END THEN accepted
			WHEN (
				SELECT seq FROM entries
				WHERE session_id = stored.session_id AND kind = 'decision' AND seq > CASE skill_fleet WHEN $1 THEN withdrawn.seq ELSE held.seq END
				  AND (body -> 'rules')::jsonb ? 'charter/skill-withdrawn' ORDER BY seq LIMIT 1
			) IS NOT NULL THEN accepted
			ELSE last_notice END)
		FROM (SELECT ` + storedActivationKey + ` AS key, * FROM charter.activations WHERE fleet = $1) AS stored
		LEFT JOIN (
			SELECT ` + recordedActivationKey + ` COLLATE "C" AS key, max(seq) AS seq, bool_or(body ->> 'canonical' IS NOT NULL) AS canonical
			FROM entries WHERE kind = 'skill_activated' GROUP BY 1
		) AS held USING (key)
		LEFT JOIN (
			SELECT fleet AS skill_fleet, body ->> 'name' AS name, body ->> 'version' AS version, body ->> 'digest' AS digest, max(seq) AS last_seq,
			       max(seq) FILTER (WHERE body ->> 'action' IN ('revoked', 'suspended')) AS seq,
			       (array_agg(jsonb_build_object('state', body ->> 'state', 'reason', coalesce(body ->> 'reason', '')) ORDER BY seq DESC)
			           FILTER (WHERE body ->> 'action' IN ('revoked', 'suspended')))[1] AS last_notice
			FROM charter.ledger
			WHERE kind = 'skill_changed' AND fleet IN ($1, '@org') AND body ->> 'action' IN ('revoked', 'suspended', 'approved', 'rolled_back')
			GROUP BY 1, 2, 3, 4
		) AS withdrawn USING (skill_fleet, name, version, digest),
		LATERAL (SELECT CASE
			WHEN notice = last_notice OR skill_fleet = '@org' AND notice @> '{"state": "suspended", "withheld": true}' THEN notice
		END AS accepted) AS lenient`,
	stored: `SELECT ` + storedActivationKey + `, jsonb_build_object('notice', notice) FROM charter.activations WHERE fleet = $1`,
}

// escalationComparison counts a used approval as approved, and looks separately for the decision that used it,
// which may have been pruned.
var escalationComparison = comparison{
	noun: "escalation",
	recorded: `
		SELECT raised.body ->> 'id', coalesce(answer.seq, raised.seq), jsonb_build_object(
			'kind', raised.body ->> 'kind', 'session_id', raised.session_id, 'body', raised.body, 'raised_at', raised.occurred_at,
			'state', coalesce(answer.body ->> 'state', 'open'), 'resolved_by', answer.actor, 'expires_at', (answer.body ->> 'expires_at')::timestamptz,
			'reason', coalesce(answer.body ->> 'reason', ''), 'resolved', answer.seq IS NOT NULL, 'used_seq', NULL)
		FROM entries AS raised LEFT JOIN entries AS answer
			ON answer.kind = 'escalation_resolved' AND answer.body ->> 'id' = raised.body ->> 'id'
		WHERE raised.kind = 'escalation_raised'`,
	stored: `
		SELECT id, jsonb_build_object(
			'kind', kind, 'session_id', session_id, 'body', body, 'raised_at', raised_at, 'resolved_by', resolved_by, 'expires_at', expires_at,
			'reason', coalesce(reason, ''), 'resolved', resolved_at IS NOT NULL,
			'state', CASE
				WHEN state = 'used' AND used_seq IS NOT NULL THEN 'approved'
				WHEN state = 'approved' AND kind = 'ask' AND EXISTS (SELECT ` + usesOfAsked + `) THEN 'unused, though a decision has used it'
				ELSE state END,
			'used_seq', CASE
				WHEN state <> 'used' THEN used_seq
				WHEN used_seq > ` + anchorSeq + ` AND NOT EXISTS (SELECT ` + usesOfAsked + ` AND entries.seq = used_seq) THEN used_seq END)
		FROM charter.escalations AS asked WHERE fleet = $1`,
}

const usesOfAsked = `
	FROM entries WHERE entries.session_id = asked.session_id AND entries.kind = 'decision'
	  AND entries.body ->> 'escalation_id' = asked.id AND (entries.body ->> 'effect' IN ('allow', 'warn') OR entries.seq = asked.used_seq AND ` + hasResult + `)`

// hasResult holds for a decision that asked, and whose action the host then ran.
const hasResult = `EXISTS (SELECT FROM charter.ledger AS result WHERE result.fleet = $1 AND result.answers_seq = entries.seq)`
