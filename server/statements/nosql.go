package statements

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// mongoCall finds a method that changes data, and whether its filter is empty.
var mongoCall = model.LazyRegexp(`\.(dropDatabase|drop|deleteMany|remove|updateMany)\s*\(\s*(\{\s*\}|\))?`)

// Mongo returns the kinds of the statements that drop, delete or update in a script for MongoDB's shell.
func Mongo(text string) (kinds []string) {
	for {
		found := mongoCall().FindStringSubmatchIndex(text)
		if found == nil {
			return kinds
		}
		verb := "delete"
		switch text[found[2]:found[3]] {
		case "dropDatabase":
			verb = dropDatabase
		case "drop":
			verb = dropTable
		case "updateMany":
			verb = "update"
		}
		kinds = appendNew(kinds, verb)
		if unfiltered := found[4] >= 0; unfiltered && !strings.HasPrefix(verb, "drop") {
			kinds = appendNew(kinds, verb+" all")
		}
		text = text[found[1]:]
	}
}

// Redis returns "flush" if any line of text is a command that empties a database.
func Redis(text string) []string {
	for line := range strings.Lines(text) {
		command, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.EqualFold(command, "flushall") || strings.EqualFold(command, "flushdb") {
			return []string{flush}
		}
	}
	return nil
}
