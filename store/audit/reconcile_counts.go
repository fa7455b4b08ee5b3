package audit

// countComparison leaves out the rows whose entries may have been pruned.
var countComparison = comparison{
	noun: "the count",
	recorded: `
		SELECT format('%s at %s', count ->> 'counter', seq), seq,
		       jsonb_build_object('amount', (count ->> 'amount')::numeric, 'total', (count ->> 'total')::numeric, 'counted_at', occurred_at)
		FROM entries, json_array_elements(body -> 'counts') AS count
		WHERE kind IN ('decision', 'result') AND seq > ` + anchorSeq + ` AND strpos(body::text, '"counts"') > 0`,
	stored: `
		SELECT format('%s at %s', counter, seq), jsonb_build_object('amount', amount, 'total', total, 'counted_at', counted_at)
		FROM charter.counts WHERE fleet = $1 AND seq > ` + anchorSeq + ` OR $1 = '@org' AND fleet NOT IN (SELECT fleet FROM charter.heads)`,
}
