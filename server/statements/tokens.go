package statements

import (
	"errors"
	"strings"
)

// A reading is one database's way to tell strings and comments from code. The lexer behind SQL is lenient, as suits a search
// for accidents: it nests no comments and skips those that MySQL runs. To vouch for a query takes each database's exact rules.
type reading struct {
	// mysql has backslash escapes and # comments, and wants a space after "--".
	// postgres has $$ and E'' strings, and ends a comment at a carriage return.
	mysql, postgres, nestsComments bool
}

// readings are those of SQLite, Postgres, MySQL and SQL Server.
var readings = []reading{{}, {postgres: true, nestsComments: true}, {mysql: true}, {nestsComments: true}}

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedToken
	stringToken
	numberToken
	symbolToken
)

type token struct {
	kind tokenKind
	// spaced is set after white space or a comment.
	spaced bool
	// text is a symbol, or a word in lower case. raw is the token as it is written.
	text, raw string
}

var (
	// errUnclosed is an error to the database too, so nothing of such a statement runs.
	errUnclosed  = errors.New("a quote, a comment or a parenthesis is not closed")
	errAmbiguous = errors.New("databases differ on where a quote, a comment or a number in it ends")
)

// tokens returns, with an error, the tokens that come before it.
func (r reading) tokens(text string) (tokens []token, _ error) {
	spaced, parentheses, brackets := true, 0, 0
	for text != "" {
		kind, n, err := r.next(text)
		if err != nil {
			return tokens, err
		}
		t := token{kind: kind, spaced: spaced, raw: text[:n]}
		// To SQLite and SQL Server, [ quotes a name up to the first ].
		if brackets > 0 && (kind != symbolToken && strings.Contains(t.raw, "]") || t.raw == ";") {
			return tokens, errAmbiguous
		}
		if text, spaced = text[n:], kind == endToken; spaced {
			continue
		}
		if kind == wordToken || kind == symbolToken {
			t.text = strings.ToLower(t.raw)
		}
		switch t.text {
		case "(":
			parentheses++
		case ")":
			parentheses--
		case "[":
			brackets++
		case "]":
			brackets--
		}
		tokens = append(tokens, t)
	}
	if parentheses != 0 {
		return tokens, errUnclosed
	}
	return tokens, nil
}

// next returns the kind and length of the token that starts a text. White space and comments are of the kind endToken.
func (r reading) next(text string) (tokenKind, int, error) {
	switch c := text[0]; {
	case strings.IndexByte(" \t\n\r\f", c) >= 0:
		return endToken, 1, nil
	case strings.HasPrefix(text, "--") && (!r.mysql || len(text) == 2 || text[2] <= ' '), r.mysql && c == '#':
		return endToken, span(text, func(c byte) bool { return c != '\n' && (c != '\r' || !r.postgres) }), nil
	case strings.HasPrefix(text, "/*"):
		n, err := r.comment(text)
		return endToken, n, err
	case c == '\'':
		n, err := quoted(text, r.mysql)
		return stringToken, n, err
	case r.postgres && c|0x20 == 'e' && strings.HasPrefix(text[1:], "'"):
		n, err := quoted(text[1:], true)
		return stringToken, n + 1, err
	case c == '"':
		n, err := quoted(text, r.mysql)
		return quotedToken, n, err
	case c == '`': // Postgres reads on inside these.
		n, err := quoted(text, false)
		if err != nil || strings.ContainsAny(text[:n], `;'"`) {
			return endToken, 0, errAmbiguous
		}
		return quotedToken, n, nil
	case isDigit(c), c == '.' && len(text) > 1 && isDigit(text[1]):
		return number(text)
	case r.postgres && c == '$' && dollarTag(text) != "":
		tag := dollarTag(text)
		if n := strings.Index(text[len(tag):], tag); n >= 0 {
			return stringToken, n + 2*len(tag), nil
		}
		return endToken, 0, errUnclosed
	case inWord(c):
		return wordToken, span(text, inWord), nil
	case strings.HasPrefix(text, "::"):
		return symbolToken, 2, nil
	}
	return symbolToken, 1, nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func inWord(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' || c == '$' || c >= 0x80 }

func span(text string, holds func(byte) bool) (n int) {
	for n < len(text) && holds(text[n]) {
		n++
	}
	return n
}

func dollarTag(text string) string {
	n := 1 + span(text[1:], func(c byte) bool { return c != '$' && inWord(c) })
	if n == len(text) || text[n] != '$' || isDigit(text[1]) {
		return ""
	}
	return text[:n+1]
}

// number refuses a word that touches a number, as in 1INTO, which is one token to some databases and two to others.
func number(text string) (tokenKind, int, error) {
	n := span(text, func(c byte) bool { return isDigit(c) || c == '.' })
	if strings.HasPrefix(text, "0x") {
		n = 2 + span(text[2:], func(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' })
	} else if n+1 < len(text) && text[n]|0x20 == 'e' {
		sign := min(1, span(text[n+1:], func(c byte) bool { return c == '+' || c == '-' }))
		if digits := span(text[n+1+sign:], isDigit); digits > 0 {
			n += 1 + sign + digits
		}
	}
	if n < len(text) && inWord(text[n]) {
		return endToken, 0, errAmbiguous
	}
	return numberToken, n, nil
}

func quoted(text string, backslashes bool) (int, error) {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && backslashes, text[i] == text[0] && i+1 < len(text) && text[i+1] == text[0]:
			i++
		case text[i] == text[0]:
			return i + 1, nil
		}
	}
	return 0, errUnclosed
}

func (r reading) comment(text string) (int, error) {
	if strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!") { // MySQL runs what these hold.
		return 0, errAmbiguous
	}
	for i, depth := 2, 1; i+1 < len(text); i++ {
		switch pair := text[i : i+2]; {
		case pair == "*/":
			if i, depth = i+1, depth-1; depth == 0 {
				return i + 1, nil
			}
		case pair == "/*" && r.nestsComments:
			i, depth = i+1, depth+1
		}
	}
	if r == readings[0] || r.mysql { // These let the end of the text close it.
		return 0, errAmbiguous
	}
	return 0, errUnclosed
}
