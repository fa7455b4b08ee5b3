package audit

var exceptionComparison = comparison{
	noun: "exception",
	recorded: `
		SELECT granted.body ->> 'id', coalesce(revoked.seq, granted.seq), jsonb_build_object(
			'rule_id', granted.body ->> 'rule_id', 'principal', coalesce(granted.body ->> 'principal', ''), 'session_id', coalesce(granted.body ->> 'session_id', ''),
			'reason', granted.body ->> 'reason', 'granted_by', granted.actor, 'granted_at', granted.occurred_at, 'expires_at', (granted.body ->> 'expires_at')::timestamptz,
			'revoked_by', revoked.actor, 'revoked_at', revoked.occurred_at,
			'revoke_reason', CASE WHEN revoked.seq IS NOT NULL THEN coalesce(revoked.body ->> 'reason', '') END)
		FROM entries AS granted LEFT JOIN entries AS revoked ON revoked.kind = 'exception_revoked' AND revoked.body ->> 'id' = granted.body ->> 'id'
		WHERE granted.kind = 'exception_granted'`,
	stored: `SELECT id, to_jsonb(exceptions) - 'id' - 'fleet' FROM charter.exceptions WHERE fleet = $1`,
}
