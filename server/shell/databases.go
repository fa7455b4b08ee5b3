package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/statements"
)

// statementsCost is the work of cutting text into tokens, of which each byte but a letter or a digit may start one.
func statementsCost(text string) int {
	return 8*len(text) + 32*min(len(text), 4096) + 4*wordCost + min(costOfSyntax(text)/4, 16*len(text))
}

// languages maps the values of the column "language" to what reads each.
var languages = map[string]func(string) []string{
	"sql":       func(text string) []string { return statements.SQL(text, statements.Standard) },
	"mysql":     func(text string) []string { return statements.SQL(text, statements.MySQL) },
	"sqlserver": func(text string) []string { return statements.SQL(text, statements.SQLServer) },
	"mongo":     statements.Mongo,
	"redis":     statements.Redis,
}

// followDatabaseClient records the statements in a client's input and in any of its words. No option
// needs to be known for that, since a host or a user name is no statement.
func followDatabaseClient(c *call) {
	kinds, verbs := languages[c.spec.language], c.spec.sendsUnder
	c.markOpaque()
	if verbs != "" && !slices.ContainsFunc(c.operands, func(w word) bool { return listed(verbs, w.text) }) {
		return
	}
	input, _ := c.spelled(c.frame.stdin)
	texts := []string{input}
	for _, file := range c.valuesOf("-f -i --file") {
		written, _ := c.spelled(c.contents(c.dir, file))
		texts = append(texts, written)
	}
	words := slices.Clone(c.operands)
	for _, o := range c.options {
		words = append(words, o.value, word{text: o.name[min(2, len(o.name)):]}) // mysql -e"SQL"
	}
	if strings.HasSuffix(c.Invocations[c.index].Program, "-cli") && len(c.operands) > 1 && !bit(c.maybeValues, 0) {
		words = append(c.operands[:1:1], words[len(c.operands):]...) // In "get flushall" the second word is a key.
	}
	for _, w := range words {
		texts = append(append(texts, w.text), w.hints()...)
	}
	for _, text := range texts {
		if text != "" && c.spend(statementsCost(text)) {
			c.addStatements(kinds(withoutVariables(text)), c.index)
		}
	}
}

// withoutVariables turns an unresolved $name into a plain name, which the lexer would take for the start of a quoted $name$.
func withoutVariables(text string) string {
	if strings.Contains(text, "$$") || !strings.Contains(text, "$") {
		return text
	}
	return strings.ReplaceAll(text, "$", "_")
}

func (r *recorder) addStatements(kinds []string, invocation int) {
	first := len(r.Statements)
	for first > 0 && r.Statements[first-1].Invocation == invocation {
		first--
	}
	for _, kind := range kinds {
		if statement := (model.Statement{Kind: kind, Invocation: invocation, Script: r.place}); !slices.Contains(r.Statements[first:], statement) {
			r.Statements = append(r.Statements, statement)
		}
	}
}
