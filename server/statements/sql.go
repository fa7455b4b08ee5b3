package statements

import (
	"slices"
	"strings"

	"github.com/DataDog/go-sqllexer"
)

// Dialect decides how quotes and comments are read.
type Dialect = sqllexer.DBMSType

// The dialects. Standard serves Postgres and SQLite too.
const (
	Standard  Dialect = sqllexer.DBMSPostgres
	MySQL     Dialect = sqllexer.DBMSMySQL
	SQLServer Dialect = sqllexer.DBMSSQLServer
)

// maxTokens bounds what is kept of one statement. A longer one is an INSERT of many rows, or a
// DELETE with a long list, and its start says which.
const maxTokens = 4096

// SQL returns the kinds of statement in a script, each once. It reads tokens and their nesting, and
// not a grammar: a parser knows one dialect, and gives nothing for a script with one slip in it.
func SQL(text string, dialect Dialect) []string {
	s := script{dialect: dialect}
	s.read(withoutClientCommands(text), false)
	return appendNew(s.committed, s.pending...)
}

type script struct {
	dialect Dialect
	// pending are the kinds since BEGIN, which a ROLLBACK takes back.
	committed, pending []string
	inTransaction      bool
}

// withoutClientCommands ends the statement at each line that is for the client: \connect, .mode, GO.
func withoutClientCommands(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		word := strings.TrimSpace(line)
		if strings.EqualFold(word, "go") || len(word) > 1 && strings.ContainsAny(word[:1], `\.`) && isLetter(word[1]) {
			_, rest, _ := strings.Cut(line, ";")
			line = ";" + rest
		}
		kept.WriteString(line)
	}
	return kept.String()
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

// read splits text into statements. In the body of a DO block, BEGIN and THEN start one too.
func (s *script) read(text string, inBlock bool) {
	var tokens []string
	lexer := sqllexer.New(text, sqllexer.WithDBMS(s.dialect))
	// Each token takes at least a byte, so the count only guards against a lexer that stalls.
	for range len(text) {
		token := lexer.Scan()
		word := "?"
		switch token.Type {
		case sqllexer.SPACE, sqllexer.COMMENT, sqllexer.MULTILINE_COMMENT:
			continue
		case sqllexer.EOF:
			s.add(tokens)
			return
		case sqllexer.DOLLAR_QUOTED_STRING, sqllexer.DOLLAR_QUOTED_FUNCTION:
			if !inBlock && len(tokens) > 0 && tokens[0] == "do" {
				s.read(strings.ReplaceAll(token.Value, "$", ";"), true)
			}
		case sqllexer.STRING:
			if inBlock && slices.Contains(tokens, "execute") && len(tokens) < 8 {
				s.committed = appendNew(s.committed, SQL(strings.Trim(token.Value, "'"), s.dialect)...)
			}
		case sqllexer.INCOMPLETE_STRING, sqllexer.QUOTED_IDENT:
		default:
			word, _, _ = strings.Cut(strings.ToLower(token.Value), `"`) // TABLE"users" is one token.
		}
		if s.dialect == SQLServer && slices.Contains([]string{"drop", "truncate", "delete", "update"}, word) &&
			slices.Contains([]string{"if", "use", "set", "begin"}, at(tokens, 0)) { // It needs no ";" between statements.
			s.add(tokens)
			tokens = tokens[:0]
		}
		switch {
		case word == ";", inBlock && slices.Contains([]string{"begin", "then", "loop"}, word) && at(tokens, 0) != "update":
			s.add(tokens)
			tokens = tokens[:0]
		case len(tokens) < maxTokens:
			tokens = append(tokens, word)
		}
	}
	s.add(tokens)
}

func (s *script) add(tokens []string) {
	switch verb := at(tokens, 0); {
	case verb == "begin", verb == "start" && at(tokens, 1) == "transaction":
		s.inTransaction = true
	case verb == "rollback" && !slices.Contains(tokens, "to"):
		s.pending, s.inTransaction = nil, false
	case verb == "commit", verb == "end", s.dialect == MySQL && verb != "" && !isQuery(verb): // In MySQL a change of schema commits.
		s.committed, s.pending, s.inTransaction = appendNew(s.committed, append(s.pending, classify(tokens)...)...), nil, false
	case s.inTransaction:
		s.pending = appendNew(s.pending, classify(tokens)...)
	default:
		s.committed = appendNew(s.committed, classify(tokens)...)
	}
}

func at(tokens []string, i int) string {
	if i < len(tokens) {
		return tokens[i]
	}
	return ""
}

func isQuery(word string) bool {
	return slices.Contains([]string{"select", "insert", "update", "delete", "merge", "with"}, word)
}

// classify returns the kinds of one statement, and of the statements in its WITH clause.
func classify(tokens []string) []string {
	if at(tokens, 0) == "explain" { // Only EXPLAIN ANALYZE runs its statement.
		query := slices.IndexFunc(tokens, isQuery)
		if query < 0 || !slices.Contains(tokens[:query], "analyze") {
			return nil
		}
		tokens = tokens[query:]
	}
	outer, groups := splitGroups(tokens)
	if at(outer, 0) != "with" {
		return kindsOf(outer)
	}
	var kinds []string
	for _, group := range groups {
		inner, _ := splitGroups(group)
		kinds = append(kinds, kindsOf(inner)...)
	}
	return append(kinds, kindsOf(outer[1+max(slices.IndexFunc(outer[1:], isQuery), 0):])...)
}

// splitGroups takes what is in parentheses out of a statement, and leaves "()" in its place.
func splitGroups(tokens []string) (outer []string, groups [][]string) {
	depth, start := 0, 0
	for i, token := range tokens {
		switch {
		case token == "(":
			if depth++; depth == 1 {
				outer, start = append(outer, "()"), i+1
			}
		case token == ")" && depth > 0:
			if depth--; depth == 0 {
				groups = append(groups, tokens[start:i])
			}
		case depth == 0:
			outer = append(outer, token)
		}
	}
	return outer, groups
}

func kindsOf(tokens []string) []string {
	if len(tokens) < 2 { // A lone word may be the name of a database.
		return nil
	}
	switch verb := tokens[0]; {
	case verb == "drop":
		return []string{dropKind(tokens[1])}
	case verb == "alter":
		return append([]string{verb}, alterKinds(tokens)...)
	case verb == "delete", verb == "update" && slices.Contains(tokens, "set"):
		if hasCondition(tokens) {
			return []string{verb}
		}
		return []string{verb, verb + " all"}
	case verb == "truncate", slices.Contains(plainVerbs, verb):
		return []string{verb}
	}
	return nil
}

var objectSynonyms = map[string]string{
	"keyspace": "database", "dataset": "schema", "tables": "table", "materialized": "view", "procedure": "function", "user": "role",
}

func dropKind(object string) string {
	if usual, ok := objectSynonyms[object]; ok {
		object = usual
	}
	if !slices.Contains(droppable, object) {
		object = "other"
	}
	return "drop " + object
}

// notColumns are what else an ALTER TABLE may drop. The word COLUMN itself is optional.
var notColumns = []string{"constraint", "index", "key", "primary", "foreign", "check", "default", "not", "identity", "expression", "trigger"}

func alterKinds(tokens []string) (kinds []string) {
	for i, token := range tokens {
		switch next := at(tokens, i+1); {
		case token != "drop" || tokens[1] != "table" || slices.Contains(notColumns, next):
		case next == "partition":
			kinds = append(kinds, dropTable)
		default:
			kinds = append(kinds, dropColumn)
		}
	}
	return kinds
}

// hasCondition reports whether an UPDATE or a DELETE picks its rows. WHERE 1=1 picks none out.
func hasCondition(tokens []string) bool {
	where := slices.Index(tokens, "where")
	if where < 0 {
		// A join picks rows only of the tables before SET.
		join := slices.Index(tokens, "join")
		return slices.Contains(tokens, "limit") || slices.Contains(tokens, "top") || join >= 0 && !slices.Contains(tokens[:join], "set")
	}
	condition := tokens[where+1:]
	if end := slices.Index(condition, "returning"); end >= 0 {
		condition = condition[:end]
	}
	return !slices.Contains([]string{"true", "1", "1=1"}, strings.Join(condition, ""))
}
