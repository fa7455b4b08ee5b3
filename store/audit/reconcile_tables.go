package audit

// comparisons cover all the live state that bears on a verdict, or on what anyone is shown.
var comparisons = []comparison{
	fleetComparison, revisionComparison, exceptionComparison, skillComparison, voteComparison, fileComparison, principalComparison, tokenComparison, sqlLoginComparison,
	sessionComparison, activationComparison, noticeComparison, escalationComparison, shownComparison, countComparison, webhookComparison, headComparison, timeComparison,
}

var fleetComparison = comparison{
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

var revisionComparison = comparison{
	noun: "revision",
	recorded: `
		SELECT body ->> 'revision', seq, jsonb_build_object(
			'digest', coalesce(body ->> 'digest', ''), 'org_digest', coalesce(body ->> 'org_digest', ''), 'published_by', actor,
			'org_revision', coalesce((body ->> 'org_revision')::bigint, 0), 'reason', coalesce(body ->> 'reason', ''))
		FROM entries WHERE kind = 'published'`,
	stored: `
		SELECT number::text, jsonb_build_object(
			'digest', digest, 'org_digest', org_digest, 'published_by', published_by, 'org_revision', org_revision, 'reason', reason)
		FROM charter.revisions WHERE fleet = $1`,
}

// namedFileSets are the digests of the files that a ledger names, each with the first entry that does.
const namedFileSets = `
	SELECT digest, min(seq) AS seq
	FROM entries, unnest(ARRAY[body ->> 'digest', body ->> 'org_digest']) AS digest
	WHERE kind IN ('published', 'skill_changed') AND digest <> '' GROUP BY digest`

// fileComparison computes model.DigestFiles again. It hashes each content once, however many sets share it.
var fileComparison = comparison{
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
	recordedScope = `'all_fleets', coalesce((body ->> 'all_fleets')::boolean, false), 'fleets', coalesce((body -> 'fleets')::jsonb, '[]')`
	storedScope   = `'all_fleets', all_fleets, 'fleets', fleets`
)

var principalComparison = comparison{
	noun: "principal",
	recorded: `
		SELECT DISTINCT ON (1) body ->> 'name', seq,
		       jsonb_build_object('role', body ->> 'role', 'disabled', kind = 'principal_disabled',
		                          'groups', coalesce((body -> 'groups')::jsonb, '[]'), 'sign_on', body -> 'sign_on', ` + recordedScope + `)
		FROM entries WHERE kind IN ('principal_created', 'principal_updated', 'principal_disabled') ORDER BY 1, seq DESC`,
	stored: `
		SELECT name, jsonb_build_object('role', role, 'disabled', disabled, 'groups', groups, 'sign_on', sign_on, ` + storedScope + `)
		FROM charter.principals WHERE $1 = '@org'`,
}

// tokenComparison compares a token of no known fleet with the organisation's ledger, so that every row is in some comparison.
var tokenComparison = comparison{
	noun: "token",
	recorded: `
		SELECT body ->> 'id', greatest(made.seq, revoked.seq), jsonb_build_object(
			'fingerprint', body ->> 'fingerprint', 'principal', body ->> 'principal', 'expires_at', (body ->> 'expires_at')::timestamptz,
			'fleet', nullif($1, '@org'), 'session_id', made.session_id, 'issued_with', body ->> 'issued_with',
			'description', coalesce(body ->> 'reason', ''), 'role', body ->> 'role',
			'kind', body ->> 'kind', 'issued_by', coalesce(body ->> 'issued_by', made.actor),
			'revoked', revoked.seq IS NOT NULL OR coalesce(ended.seq > made.seq, false))
		FROM entries AS made
		LEFT JOIN (SELECT body ->> 'id' AS id, max(seq) AS seq FROM entries WHERE kind = 'token_revoked' GROUP BY 1) AS revoked
			ON revoked.id = body ->> 'id'
		LEFT JOIN (SELECT session_id, max(seq) AS seq FROM entries WHERE kind = 'session_ended' GROUP BY 1) AS ended USING (session_id)
		WHERE kind = 'token_created'`,
	stored: `
		SELECT id, jsonb_build_object(
			'fingerprint', 'sha256:' || encode(sha256(hash), 'hex'), 'principal', principal, 'expires_at', expires_at,
			'fleet', fleet, 'session_id', session_id, 'issued_with', issued_with, 'description', description, 'revoked', revoked_at IS NOT NULL,
			'role', role, 'kind', kind, 'issued_by', coalesce(issued_by, recorded.facts ->> 'issued_by'))
		FROM charter.tokens LEFT JOIN recorded ON recorded.key = id COLLATE "C"
		WHERE fleet = $1 OR $1 = '@org' AND (fleet IS NULL OR fleet NOT IN (SELECT fleet FROM charter.heads))`,
}

var sqlLoginComparison = comparison{
	noun: "SQL login",
	recorded: `
		SELECT name, seq, jsonb_build_object('reads_tables', false, 'principal', body ->> 'principal', ` + recordedScope + `) FROM (
			SELECT DISTINCT ON (1) body ->> 'name' AS name, seq, kind, body
			FROM entries WHERE kind IN ('sql_login_created', 'sql_login_revoked') ORDER BY 1, seq DESC
		) AS latest WHERE kind = 'sql_login_created'`,
	stored: `
		SELECT name, jsonb_build_object(
			'principal', principal,
			'reads_tables', coalesce(has_table_privilege(to_regrole(quote_ident(name))::oid, 'charter.ledger', 'SELECT'), false), ` + storedScope + `)
		FROM charter.sql_logins WHERE $1 = '@org'`,
}

// headComparison checks the time before which no later entry can be dated. The verifier checks the head's seq and hash.
var headComparison = comparison{
	noun: "the head of",
	recorded: `
		SELECT $1, seq, jsonb_build_object('occurred_at', coalesce(entries.occurred_at, head.occurred_at))
		FROM charter.heads AS head LEFT JOIN entries USING (seq) WHERE head.fleet = $1`,
	stored: `SELECT fleet, jsonb_build_object('occurred_at', occurred_at) FROM charter.heads WHERE fleet = $1`,
}

// timeComparison is for the times that rows take from a clock, not from their entries, and so allows an
// hour. After the clock is set back, entries share one time until it catches up, and prove nothing.
var timeComparison = comparison{
	noun: "the time of",
	recorded: `
		SELECT DISTINCT ON (1) * FROM (
			SELECT concat_ws(' ', kind, session_id, body ->> 'id', body ->> 'name', body ->> 'revision'), seq, jsonb_build_object('time', occurred_at)
			FROM entries WHERE kind IN (
				'fleet_created', 'published', 'principal_created', 'token_created', 'token_revoked', 'sql_login_created',
				'session_started', 'session_ended', 'escalation_resolved')
			UNION ALL SELECT 'vote ' || key, seq, jsonb_build_object('time', occurred_at) FROM (` + recordedVotes + `) AS votes
		) AS times ORDER BY 1, seq DESC`,
	stored: `
		SELECT key, CASE
			WHEN at IS NULL OR at BETWEEN entered - interval '1 hour' AND entered + interval '1 hour' THEN facts
			WHEN at < entered AND entered IN (
				(SELECT occurred_at FROM entries WHERE seq < recorded.seq ORDER BY seq DESC LIMIT 1),
				(SELECT occurred_at FROM entries WHERE seq > recorded.seq ORDER BY seq LIMIT 1)) THEN facts
			ELSE jsonb_build_object('time', at) END
		FROM recorded LEFT JOIN (
			SELECT 'fleet_created', created_at FROM charter.fleets WHERE name = $1
			UNION ALL SELECT 'published ' || number, published_at FROM charter.revisions WHERE fleet = $1
			UNION ALL SELECT 'principal_created ' || name, created_at FROM charter.principals WHERE $1 = '@org'
			UNION ALL SELECT concat_ws(' ', 'token_created', session_id, id), created_at FROM charter.tokens WHERE coalesce(fleet, '@org') = $1
			UNION ALL SELECT 'token_revoked ' || id, revoked_at FROM charter.tokens WHERE $1 = '@org' AND fleet IS NULL
			UNION ALL SELECT 'sql_login_created ' || name, created_at FROM charter.sql_logins WHERE $1 = '@org'
			UNION ALL SELECT 'session_started ' || id, started_at FROM charter.sessions WHERE fleet = $1
			UNION ALL SELECT 'session_ended ' || id, ended_at FROM charter.sessions WHERE fleet = $1
			UNION ALL SELECT concat_ws(' ', 'escalation_resolved', session_id, id), resolved_at FROM charter.escalations WHERE fleet = $1
			UNION ALL SELECT 'vote ' || ` + voteKey + `, voted_at FROM charter.skill_votes WHERE fleet = $1
		) AS written (what, at) ON what = key COLLATE "C", CAST(facts ->> 'time' AS timestamptz) AS entered`,
}
