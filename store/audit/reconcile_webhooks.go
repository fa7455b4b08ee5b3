package audit

// webhookComparison sees the URL and the secrets only through their fingerprint, so a fault cannot quote them.
var webhookComparison = comparison{
	noun: "webhook",
	recorded: `
		SELECT name, seq, jsonb_build_object(
			'id', made.id, 'created_by', made.actor, 'created_at', made.at, 'rotated_at', CASE WHEN seq > made.id THEN occurred_at END,
			'format', body ->> 'format', 'kinds', (body -> 'kinds')::jsonb, 'fingerprint', body ->> 'fingerprint',
			'private_network', coalesce((body ->> 'private_network')::boolean, false), ` + recordedScope + `)
		FROM (
			SELECT DISTINCT ON (1) body ->> 'name' AS name, seq, occurred_at, kind, body
			FROM entries WHERE kind IN ('webhook_created', 'webhook_secret_rotated', 'webhook_deleted') ORDER BY 1, seq DESC
		) AS latest LEFT JOIN (
			SELECT DISTINCT ON (1) body ->> 'name', seq, actor, occurred_at FROM entries WHERE kind = 'webhook_created' ORDER BY 1, seq DESC
		) AS made (name, id, actor, at) USING (name)
		WHERE kind <> 'webhook_deleted'`,
	stored: `
		SELECT name, jsonb_build_object(
			'id', id, 'created_by', created_by, 'created_at', created_at, 'rotated_at', rotated_at, 'format', format, 'kinds', kinds,
			'fingerprint', 'sha256:' || encode(sha256(convert_to(concat_ws(E'\n', secret, former_secret, url), 'UTF8')), 'hex'),
			'private_network', private_network, ` + storedScope + `)
		FROM charter.webhooks WHERE $1 = '@org'`,
}
