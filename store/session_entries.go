package store

// These complete entriesOf.
const (
	firstSeq, lastSeq = `0`, `9223372036854775807`
	newestFirst       = ` ORDER BY fleet DESC, seq DESC`
)

// entriesOf is SQL that holds for the entries of a session of fleet $1, from one seq through another. All three are given as SQL.
//
// With `fleet = $1 AND seq >= from`, the planner expects a range that its statistics have yet to see to be empty, and reads it
// from the primary key, for the whole fleet. It takes a comparison of rows to be wide, and so uses ledger_by_session.
func entriesOf(session, from, through string) string {
	return `session_id = ` + session + ` AND (fleet, seq) >= ($1, ` + from + `) AND (fleet, seq) <= ($1, ` + through + `)`
}
