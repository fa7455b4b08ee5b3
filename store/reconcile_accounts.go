package store

// accounts are all the live state that can permit something.
var accounts = []account{
	fleetAccount, revisionAccount, skillAccount, fileAccount, principalAccount, tokenAccount, sqlLoginAccount,
	sessionAccount, activationAccount, escalationAccount,
}

var fleetAccount = account{
	noun: "fleet",
	recorded: `
		SELECT $1, 0::bigint, jsonb_build_object(
			'revision', coalesce((SELECT (body ->> 'revision')::bigint FROM entries WHERE kind = 'published' ORDER BY seq DESC LIMIT 1), 0),
			'halt_reason', coalesce((
				SELECT CASE kind WHEN 'fleet_halted' THEN body ->> 'reason' END
				FROM entries WHERE kind IN ('fleet_halted', 'fleet_resumed') ORDER BY seq DESC LIMIT 1
			), ''))
		WHERE $1 = '@org' OR EXISTS (SELECT FROM entries WHERE kind = 'fleet_created')`,
	stored: `SELECT name, jsonb_build_object('revision', revision, 'halt_reason', halt_reason) FROM charter.fleets WHERE name = $1`,
}

var revisionAccount = account{
	noun: "revision",
	recorded: `
		SELECT body ->> 'revision', seq, jsonb_build_object(
			'digest', coalesce(body ->> 'digest', ''), 'org_digest', coalesce(body ->> 'org_digest', ''), 'published_by', actor)
		FROM entries WHERE kind = 'published'`,
	stored: `
		SELECT number::text, jsonb_build_object('digest', digest, 'org_digest', org_digest, 'published_by', published_by)
		FROM charter.revisions WHERE fleet = $1`,
}

// skillAccount has the digest in its key, so a swapped one shows as a version gone and another unknown.
var skillAccount = account{
	noun: "skill",
	recorded: `
		SELECT DISTINCT ON (1) format('%s@%s %s', body ->> 'name', body ->> 'version', body ->> 'digest'), seq, jsonb_build_object(
			'state', body ->> 'state', 'proposer', body ->> 'proposer', 'quorum', (body ->> 'quorum')::int, 'flag', coalesce(body ->> 'flag', ''),
			'source', body ->> 'source', 'generator', coalesce(body ->> 'generator', ''), 'inventory_only', body ->> 'inventory_only' IS NOT NULL,
			'governance_refs', coalesce((body -> 'governance_refs')::jsonb, '[]'), 'pins', (body -> 'pins')::jsonb,
			'voters', ARRAY(SELECT json_array_elements_text(body -> 'voters') COLLATE "C" ORDER BY 1),
			'findings', ARRAY(SELECT concat_ws(' ', f ->> 'id', f ->> 'severity', f ->> 'waived_by') FROM json_array_elements(body -> 'findings') AS f))
		FROM entries WHERE kind = 'skill_changed' ORDER BY 1, seq DESC`,
	stored: `
		SELECT format('%s@%s %s', name, version, digest), jsonb_build_object(
			'state', state, 'proposer', proposer, 'quorum', quorum, 'flag', flag, 'governance_refs', governance_refs, 'pins', review -> 'pins',
			'source', source, 'generator', generator, 'inventory_only', inventory_only,
			'voters', ARRAY(SELECT approver ` + currentVotes + ` ORDER BY 1),
			'findings', ARRAY(
				SELECT concat_ws(' ', f ->> 'id', f ->> 'severity', CASE f ->> 'severity' WHEN 'waivable' THEN waivers -> (f ->> 'id') ->> 'waived_by' END)
				FROM jsonb_array_elements(review -> 'findings') AS f))
		FROM charter.skills AS s WHERE fleet = $1`,
}

// namedFileSets are the digests of the files that a ledger names, each with the first entry that does.
const namedFileSets = `
	SELECT digest, min(seq) AS seq
	FROM entries, unnest(ARRAY[body ->> 'digest', body ->> 'org_digest']) AS digest
	WHERE kind IN ('published', 'skill_changed') AND digest <> '' GROUP BY digest`

// fileAccount computes model.DigestFiles again. It hashes each content once, however many sets share it.
var fileAccount = account{
	noun:     "the set of files",
	recorded: `SELECT digest, seq, jsonb_build_object('digest', digest) FROM (` + namedFileSets + `) AS named`,
	stored: `
		WITH contents AS MATERIALIZED (
			SELECT digest, encode(sha256(data), 'hex') AS actual FROM charter.blobs
			WHERE digest IN (SELECT blob FROM charter.files JOIN recorded ON set_digest = key)
		)
		SELECT key, jsonb_build_object('digest', 'sha256:' || encode(sha256(convert_to(
			coalesce(string_agg(actual || '  ' || path || E'\n', '' ORDER BY path), ''), 'UTF8')), 'hex'))
		FROM recorded LEFT JOIN charter.files ON set_digest = key LEFT JOIN contents ON contents.digest = blob GROUP BY key`,
}

const (
	recordedReach = `'all_fleets', coalesce((body ->> 'all_fleets')::boolean, false), 'fleets', coalesce((body -> 'fleets')::jsonb, '[]')`
	storedReach   = `'all_fleets', all_fleets, 'fleets', fleets`
)

var principalAccount = account{
	noun: "principal",
	recorded: `
		SELECT DISTINCT ON (1) body ->> 'name', seq,
		       jsonb_build_object('role', body ->> 'role', 'disabled', kind = 'principal_disabled', ` + recordedReach + `)
		FROM entries WHERE kind IN ('principal_created', 'principal_updated', 'principal_disabled') ORDER BY 1, seq DESC`,
	stored: `SELECT name, jsonb_build_object('role', role, 'disabled', disabled, ` + storedReach + `) FROM charter.principals WHERE $1 = '@org'`,
}

// tokenAccount holds a token of no known fleet against the organisation's ledger, so that every row is in some account.
var tokenAccount = account{
	noun: "token",
	recorded: `
		SELECT body ->> 'id', greatest(made.seq, revoked.seq), jsonb_build_object(
			'fingerprint', body ->> 'fingerprint', 'principal', body ->> 'principal', 'expires_at', (body ->> 'expires_at')::timestamptz,
			'fleet', nullif($1, '@org'), 'session_id', made.session_id, 'issued_with', body ->> 'issued_with',
			'revoked', revoked.seq IS NOT NULL OR coalesce(ended.seq > made.seq, false))
		FROM entries AS made
		LEFT JOIN (SELECT body ->> 'id' AS id, max(seq) AS seq FROM entries WHERE kind = 'token_revoked' GROUP BY 1) AS revoked
			ON revoked.id = body ->> 'id'
		LEFT JOIN (SELECT session_id, max(seq) AS seq FROM entries WHERE kind = 'session_ended' GROUP BY 1) AS ended USING (session_id)
		WHERE kind = 'token_created'`,
	stored: `
		SELECT id, jsonb_build_object(
			'fingerprint', 'sha256:' || encode(sha256(hash), 'hex'), 'principal', principal, 'expires_at', expires_at,
			'fleet', fleet, 'session_id', session_id, 'issued_with', issued_with, 'revoked', revoked_at IS NOT NULL)
		FROM charter.tokens
		WHERE fleet = $1 OR $1 = '@org' AND (fleet IS NULL OR fleet NOT IN (SELECT fleet FROM charter.heads))`,
}

var sqlLoginAccount = account{
	noun: "SQL login",
	recorded: `
		SELECT name, seq, jsonb_build_object('reads_tables', false, ` + recordedReach + `) FROM (
			SELECT DISTINCT ON (1) body ->> 'name' AS name, seq, kind, body
			FROM entries WHERE kind IN ('sql_login_created', 'sql_login_revoked') ORDER BY 1, seq DESC
		) AS latest WHERE kind = 'sql_login_created'`,
	stored: `
		SELECT name, jsonb_build_object(
			'reads_tables', coalesce(has_table_privilege(to_regrole(quote_ident(name))::oid, 'charter.ledger', 'SELECT'), false), ` + storedReach + `)
		FROM charter.sql_logins WHERE $1 = '@org'`,
}

// sessionAccount holds each lineage against the parent's, since a halt reaches descendants through it.
var sessionAccount = account{
	noun: "session",
	recorded: `
		SELECT session_id::text, seq, jsonb_build_object(
			'agent', body ->> 'agent', 'task_type', coalesce(body ->> 'task_type', ''), 'labels', coalesce((body -> 'labels')::jsonb, '{}'),
			'workspace_root', coalesce(body ->> 'workspace_root', ''), 'workspace_id', body ->> 'workspace_id', 'parent_id', body ->> 'parent_id',
			'external_id', body ->> 'external_id', 'started_by', actor, 'started_seq', seq, 'whole_lineage', true,
			'halted', coalesce(halted, false), 'ended', coalesce(ended, false), 'accepted_seq', coalesce(accepted_seq, 0),
			'settled_seq', coalesce(settled_seq, 0), 'last_verdict_seq', coalesce(last_verdict_seq, 0))
		FROM entries LEFT JOIN (
			SELECT session_id,
			       max(seq) FILTER (WHERE kind = 'session_halted') = max(seq) FILTER (WHERE kind IN ('session_halted', 'session_resumed')) AS halted,
			       max(seq) FILTER (WHERE kind = 'session_ended') = max(seq) FILTER (WHERE kind IN ('session_ended', 'session_reopened')) AS ended,
			       max(seq) FILTER (WHERE kind = 'verdict' AND body ->> 'outcome' = 'accepted') AS accepted_seq,
			       max(seq) FILTER (WHERE kind = 'verdict' AND body ->> 'outcome' <> 'rejected') AS settled_seq,
			       max(seq) FILTER (WHERE kind = 'verdict') AS last_verdict_seq
			FROM entries WHERE kind IN ('session_halted', 'session_resumed', 'session_ended', 'session_reopened', 'verdict') GROUP BY 1
		) AS since USING (session_id)
		WHERE kind = 'session_started'`,
	stored: `
		SELECT id::text, jsonb_build_object(
			'agent', agent, 'task_type', task_type, 'labels', labels,
			'workspace_root', workspace_root, 'workspace_id', workspace_id, 'parent_id', lineage[cardinality(lineage) - 1],
			'external_id', external_id, 'started_by', started_by, 'started_seq', started_seq,
			'whole_lineage', lineage = array_append(
				(SELECT lineage FROM charter.sessions WHERE id = s.lineage[cardinality(s.lineage) - 1] AND fleet = $1), id),
			'halted', halt_reason <> '', 'ended', ended_at IS NOT NULL, 'accepted_seq', accepted_seq,
			'settled_seq', settled_seq, 'last_verdict_seq', last_verdict_seq)
		FROM charter.sessions AS s WHERE fleet = $1`,
}

var activationAccount = account{
	noun: "activation",
	recorded: `
		SELECT format('%s %s/%s@%s %s', session_id, body ->> 'skill_fleet', body ->> 'name', body ->> 'version', body ->> 'digest'), max(seq),
		       jsonb_build_object('checks', array_remove(array_agg(DISTINCT owed), NULL))
		FROM entries LEFT JOIN json_array_elements_text(body -> 'checks') AS owed ON true WHERE kind = 'skill_activated' GROUP BY 1`,
	stored: `
		SELECT format('%s %s/%s@%s %s', session_id, skill_fleet, name, version, digest),
		       jsonb_build_object('checks', ARRAY(SELECT DISTINCT unnest(checks) ORDER BY 1))
		FROM charter.activations WHERE fleet = $1`,
}

// escalationAccount counts a used approval as approved, since the decision that used it may have been pruned.
var escalationAccount = account{
	noun: "escalation",
	recorded: `
		SELECT raised.body ->> 'id', coalesce(answer.seq, raised.seq), jsonb_build_object(
			'kind', raised.body ->> 'kind', 'session_id', raised.session_id, 'action_digest', raised.body ->> 'action_digest',
			'state', coalesce(answer.body ->> 'state', 'open'), 'resolved_by', answer.actor, 'expires_at', (answer.body ->> 'expires_at')::timestamptz)
		FROM entries AS raised LEFT JOIN entries AS answer
			ON answer.kind = 'escalation_resolved' AND answer.body ->> 'id' = raised.body ->> 'id'
		WHERE raised.kind = 'escalation_raised'`,
	stored: `
		SELECT id, jsonb_build_object(
			'kind', kind, 'session_id', session_id, 'action_digest', body ->> 'action_digest', 'resolved_by', resolved_by, 'expires_at', expires_at,
			'state', CASE
				WHEN state = 'used' THEN 'approved'
				WHEN state = 'approved' AND kind = 'ask' AND EXISTS (
					SELECT FROM entries WHERE entries.session_id = asked.session_id AND entries.kind = 'decision'
					  AND entries.body ->> 'escalation_id' = asked.id AND entries.body ->> 'effect' IN ('allow', 'warn')
				) THEN 'unused, though a decision has used it'
				ELSE state END)
		FROM charter.escalations AS asked WHERE fleet = $1`,
}
