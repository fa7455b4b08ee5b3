package audit

// shownComparison starts from the rows, since an ask's action is dropped when it closes, and may be erased before that.
var shownComparison = comparison{
	noun: "the action shown by ask",
	recorded: `
		SELECT body ->> 'id', seq, jsonb_build_object('digest', body ->> 'shown_digest', 'session_id', session_id)
		FROM entries WHERE kind = 'escalation_raised' AND body ->> 'id' IN (SELECT escalation_id FROM charter.shown_actions WHERE fleet = $1)`,
	stored: `
		SELECT escalation_id, jsonb_build_object('digest', 'sha256:' || encode(sha256(shown), 'hex'), 'session_id', session_id)
		FROM charter.shown_actions WHERE fleet = $1 OR $1 = '@org' AND fleet NOT IN (SELECT fleet FROM charter.heads)`,
}
