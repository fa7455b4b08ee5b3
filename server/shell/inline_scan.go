package shell

import (
	"iter"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// literalSpans yields the string literals and whole-line comments of code in another language. A
// regular expression would search to the end of the line again for each quote that never closes.
func literalSpans(text string) iter.Seq[model.Span] {
	return func(yield func(model.Span) bool) {
		// unclosed holds, for each kind of quote, the offset before which none closes.
		var unclosed [2]int
		for i := 0; i < len(text); {
			end := 0
			switch c := text[i]; {
			case c == '`':
				end = closedBy(text, i, "`")
			case c == '"' || c == '\'':
				if end = closedBy(text, i, strings.Repeat(text[i:i+1], 3)); end > 0 {
					break
				}
				if before := &unclosed[strings.IndexByte(`"'`, c)]; i >= *before {
					if at, closed := closingQuote(text, i); closed {
						end = at + 1
					} else {
						*before = at
					}
				}
			case i == 0 || text[i-1] == '\n':
				line, _, _ := strings.Cut(text[i:], "\n")
				if rest := strings.TrimLeft(line, " \t"); strings.HasPrefix(rest, "#") || strings.HasPrefix(rest, "//") {
					end = i + len(line)
				}
			}
			if end > 0 && !yield(model.Span{Start: i, End: end}) {
				return
			}
			i = max(end, i+1)
		}
	}
}

// closedBy returns the end of a literal that a delimiter opens at start and closes later, or else 0.
func closedBy(text string, start int, delimiter string) int {
	if rest, opens := strings.CutPrefix(text[start:], delimiter); opens {
		if length := strings.Index(rest, delimiter); length >= 0 {
			return start + length + 2*len(delimiter)
		}
	}
	return 0
}

// closingQuote finds the quote that closes the one at start, or else the end of its line.
func closingQuote(text string, start int) (at int, closed bool) {
	for at = start + 1; at < len(text) && text[at] != '\n'; at++ {
		switch text[at] {
		case '\\':
			at++
		case text[start]:
			return at, true
		}
	}
	return at, false
}

// callNames yields each dotted name that a parenthesis follows, or spaces and then a quote or a $.
func callNames(bare string) iter.Seq[model.Span] {
	return func(yield func(model.Span) bool) {
		start := 0
		for i, c := range []byte(bare) {
			if c == '.' || c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' {
				continue
			}
			if start < i && bare[i-1] != '.' {
				next := strings.TrimLeft(bare[i:], " ")
				isCall := c == '(' || c == ' ' && next != "" && strings.IndexByte(`"'$`, next[0]) >= 0
				if isCall && !yield(model.Span{Start: start, End: i}) {
					return
				}
			}
			start = i + 1
		}
	}
}
