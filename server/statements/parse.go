package statements

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Bounds on the SQL that Parse reads.
const (
	MaxParsedBytes = 256 << 10
	maxDepth       = 200
)

// Parsed is what a text of SQL does, under every database that would accept it.
type Parsed struct {
	// Tables are the tables and views named, in lower case and with their schema if that is written.
	Tables []string
	// Functions are those called that are not known to be free of side effects.
	Functions []string
	// Changes is set unless the text is one statement that only reads, and locks nothing.
	Changes bool
}

// Parse reads queries and the usual changes, in what Postgres, MySQL, SQLite and SQL Server commonly write.
// Unlike SQL, it follows a grammar and refuses all else, so that a caller may trust what it does not find.
func Parse(text string) (all Parsed, _ error) {
	if len(text) > MaxParsedBytes {
		return all, fmt.Errorf("it is longer than %d bytes", MaxParsedBytes)
	}
	if strings.Contains(text, "\x00") {
		return all, errors.New("it holds a NUL byte")
	}
	text = strings.TrimPrefix(text, "\ufeff")
	tried := readings
	if !strings.ContainsAny(text, `\#$`) && !strings.Contains(text, "--") && !strings.Contains(text, "/*") {
		tried = tried[:1]
	}
	accepted := false
	for _, r := range tried {
		tokens, err := r.tokens(text)
		if errors.Is(err, errUnclosed) && !slices.ContainsFunc(tokens, func(t token) bool { return t.text == ";" }) {
			continue
		}
		p := parser{tokens: tokens, err: err}
		if p.script(); p.err != nil {
			return Parsed{}, p.err
		}
		accepted = true
		all = Parsed{append(all.Tables, p.Tables...), append(all.Functions, p.Functions...), all.Changes || p.Changes}
	}
	if !accepted {
		return all, errUnclosed
	}
	slices.Sort(all.Tables)
	slices.Sort(all.Functions)
	all.Tables, all.Functions = slices.Compact(all.Tables), slices.Compact(all.Functions)
	return all, nil
}

// IsReadOnly reports whether a text is one statement that surely only reads. It may call the functions in allowed too.
func IsReadOnly(text string, allowed ...string) bool {
	parsed, err := Parse(text)
	return err == nil && !parsed.Changes && !slices.ContainsFunc(parsed.Functions, func(called string) bool {
		return !slices.ContainsFunc(allowed, func(name string) bool { return strings.EqualFold(name, called) })
	})
}

// A parser sees no more tokens once it has failed, so that every loop ends.
type parser struct {
	Parsed
	tokens []token
	err    error
	depth  int
	// defined counts the names, as they are written, that a WITH in scope gives to a query.
	defined map[string]int
}

func (p *parser) peek(ahead int) token {
	if p.err != nil || ahead >= len(p.tokens) {
		return token{}
	}
	return p.tokens[ahead]
}

func (p *parser) take() token {
	t := p.peek(0)
	if t.kind == endToken {
		p.fail()
	} else {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) fail() {
	switch t := p.peek(0); {
	case p.err != nil:
	case t.kind == endToken:
		p.err = errors.New("it ends too soon")
	case t.text == "":
		p.err = errors.New("a value or a quoted name is out of place")
	default:
		p.err = fmt.Errorf("%.40q is out of place, or not known", t.text)
	}
}

func (p *parser) at(choices ...string) bool { return slices.Contains(choices, p.peek(0).text) }

// accept takes the next token if it is one of some words or symbols.
func (p *parser) accept(choices ...string) bool {
	found := p.at(choices...)
	if found {
		p.take()
	}
	return found
}

// phrase takes several tokens in a row, or none.
func (p *parser) phrase(words ...string) bool {
	for i, word := range words {
		if p.peek(i).text != word {
			return false
		}
	}
	p.tokens = p.tokens[len(words):]
	return true
}

func (p *parser) expect(choices ...string) {
	if !p.accept(choices...) {
		p.fail()
	}
}

// skip takes any number of some words.
func (p *parser) skip(choices ...string) {
	for p.at(choices...) {
		p.take()
	}
}

func (p *parser) list(item func()) {
	for item(); p.accept(","); {
		item()
	}
}

// descend enters one more level, and returns the function that leaves it.
func (p *parser) descend() func() {
	if p.depth++; p.depth > maxDepth && p.err == nil {
		p.err = fmt.Errorf("it nests deeper than %d levels", maxDepth)
	}
	return func() { p.depth-- }
}

func (p *parser) atEnd() bool { return p.peek(0).kind == endToken || p.at(";") }

func (p *parser) script() {
	for {
		p.statement()
		if p.skip(";"); p.peek(0).kind == endToken {
			return
		}
		p.Changes = true
	}
}

func (p *parser) statement() {
	switch {
	case p.accept("explain"):
		p.explain()
	case p.accept("describe", "desc"):
		p.table()
	case p.accept("show"):
		p.show()
	case p.accept("pragma"):
		p.pragma()
	case p.accept("begin", "commit", "rollback") || p.phrase("start", "transaction"):
		p.Changes = true
		p.skip("transaction", "work")
	case p.at("create", "alter", "drop", "truncate"):
		p.definition()
	default:
		p.query()
	}
	if !p.atEnd() {
		p.fail()
	}
}

func (p *parser) explain() {
	options := []string{"verbose", "costs", "settings", "format", "text", "json", "yaml", "xml", "tree", "query", "plan", "true", "false", "on", "off", "=", ","}
	runs := []string{"analyze", "analyse", "buffers", "timing"}
	inParentheses := p.at("(") && slices.Contains(slices.Concat(options, runs), p.peek(1).text) && p.accept("(")
	for p.skip(options...); p.accept(runs...); p.skip(options...) {
		p.Changes = true
	}
	if inParentheses {
		p.expect(")")
	}
	p.query()
}

func (p *parser) show() {
	namesTable := false
	for first := true; first || !p.atEnd(); first = false {
		switch {
		case p.accept("where", "like"):
			p.expression()
			return
		case p.phrase("create", "table"), namesTable && p.accept("from", "in"):
			p.table()
		case p.peek(0).kind == wordToken && !statementWords()[p.peek(0).text] || p.peek(0).kind == quotedToken || p.at("."):
			namesTable = p.at("columns", "fields", "index", "indexes", "keys")
			p.take()
		default:
			p.fail()
		}
	}
}

// pragma reads those of SQLite's that only describe the schema.
func (p *parser) pragma() {
	if p.accept("table_list", "database_list") {
		return
	}
	p.expect("table_info", "table_xinfo", "index_list", "index_info", "index_xinfo", "foreign_key_list")
	p.expect("(")
	if t := p.peek(0); t.kind == stringToken {
		p.Tables = append(p.Tables, unquote(p.take()))
	} else {
		p.table()
	}
	p.expect(")")
}

// definition finds the tables of a change to the schema. It does not check the rest.
func (p *parser) definition() {
	p.Changes = true
	verb := p.take().text
	p.skip("or", "replace", "temp", "temporary", "unlogged", "materialized", "unique")
	switch {
	case verb == "create" && p.accept("index"):
		for !p.atEnd() && !p.accept("on") {
			p.take()
		}
	case !p.accept("table", "view") && verb != "truncate":
		p.fail()
	}
	p.skip("if", "not", "exists", "only")
	p.list(p.table)
	for !p.atEnd() {
		switch {
		case p.atQuery():
			p.query()
		case p.accept("references", "inherit"), p.phrase("rename", "to"), verb == "create" && p.accept("like"), p.phrase("partition", "of"):
			p.table()
		default:
			p.take()
		}
	}
}

func unquote(t token) string {
	if t.kind == wordToken {
		return t.text
	}
	quote := t.raw[:1]
	return strings.ToLower(strings.ReplaceAll(t.raw[1:len(t.raw)-1], quote+quote, quote))
}

func (p *parser) atName() bool {
	t := p.peek(0)
	return t.kind == quotedToken || t.text == "[" || t.kind == wordToken && !reserved()[t.text]
}

// identifier reads one part of a name, which after a dot or AS may be a reserved word.
func (p *parser) identifier() string {
	switch t := p.peek(0); {
	case t.kind == wordToken || t.kind == quotedToken:
		return unquote(p.take())
	case p.accept("["):
		var words []string
		for p.peek(0).kind == wordToken || p.peek(0).kind == numberToken {
			words = append(words, strings.ToLower(p.take().raw))
		}
		p.expect("]")
		return strings.Join(words, " ")
	}
	p.fail()
	return ""
}

// name reads a name with its qualifiers.
func (p *parser) name() string {
	if !p.atName() {
		p.fail()
	}
	parts := []string{p.identifier()}
	for p.at(".") && p.peek(1).text != "*" {
		p.take()
		parts = append(parts, p.identifier())
	}
	return strings.Join(parts, ".")
}

func (p *parser) table() { p.Tables = append(p.Tables, p.name()) }
