// Package statements says what kinds of statement a text for a database holds. SQL, MongoDB's
// shell and Redis get the same words, so that one rule covers them all.
package statements

import "slices"

// The kinds that lose data. A statement with no condition is also a plain "delete" or "update".
const (
	dropDatabase = "drop database"
	dropTable    = "drop table"
	dropColumn   = "drop column"
	deleteAll    = "delete all"
	updateAll    = "update all"
	flush        = "flush"
)

// plainVerbs are the SQL statements that are known by their first word alone.
var plainVerbs = []string{"select", "insert", "merge", "create", "grant", "revoke"}

// droppable are the objects of a DROP that have a kind of their own. Any other is "drop other".
var droppable = []string{"database", "schema", "table", "column", "owned", "index", "view", "function", "trigger", "role"}

// Kinds lists every kind that this package gives.
func Kinds() []string {
	kinds := slices.Concat(plainVerbs, []string{"alter", "update", updateAll, "delete", deleteAll, "truncate", flush})
	for _, object := range droppable {
		kinds = append(kinds, "drop "+object)
	}
	return append(kinds, "drop other")
}

func appendNew(kinds []string, more ...string) []string {
	for _, kind := range more {
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
