package shell

import (
	"iter"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

const quoteMarks = "\"'`"

// foreignSource is a script in another language, such as Python or JavaScript. It is not parsed: its
// calls are found in a copy whose string literals and comments are blanked, so that what a string
// merely mentions counts for nothing.
type foreignSource struct {
	// bare is the blanked copy of text. It keeps each offset, and the first character of each literal.
	text, bare string
	literals   []model.Span
	// maxExpression bounds how far an expression is followed, in bytes.
	maxExpression int
	// spend counts work, and reports whether the scan may go on.
	spend func(work int) bool
	// launchers holds the program's own functions that start the command which they are given.
	launchers map[string]launcher
	// trustsNames lets a variable such as repo_root stand for the workspace.
	trustsNames bool
}

// newForeignSource leaves bare empty if the work runs out, so that nothing is found in it.
func newForeignSource(text string, maxExpression int, spend func(int) bool) *foreignSource {
	s := &foreignSource{text: text, maxExpression: maxExpression, spend: spend}
	if !spend(4 * len(text)) {
		return s
	}
	bare := []byte(text)
	for literal := range literalSpans(text) {
		if !spend(wordCost / 2) {
			return s
		}
		s.literals = append(s.literals, literal)
		for i := literal.Start + 1; i < literal.End; i++ {
			bare[i] = ' '
		}
	}
	s.bare = string(bare)
	return s
}

// argumentsAt splits the arguments of the call whose name ends at an offset. It returns two at least.
func (s *foreignSource) argumentsAt(at int) []model.Span {
	var args []model.Span
	start, depth, end := at+1, 0, min(len(s.bare), at+s.maxExpression)
	i := start
	for ; i < end && depth >= 0 && s.bare[i] != ';'; i++ {
		if depth += nesting(s.bare[i]); depth == 0 && s.bare[i] == ',' {
			args, start = append(args, model.Span{Start: start, End: i}), i+1
		}
	}
	s.spend(i - at + len(args)*wordCost/2)
	return append(args, model.Span{Start: start, End: i}, model.Span{})
}

// nesting is what a byte adds to the depth of brackets.
func nesting(b byte) int {
	switch b {
	case '(', '[', '{':
		return 1
	case ')', ']', '}':
		return -1
	}
	return 0
}

// objectBefore returns the expression that ends at the dot of a method call.
func (s *foreignSource) objectBefore(end int) model.Span {
	start, depth := end, 0
	for ; start > max(0, end-s.maxExpression); start-- {
		switch b := s.bare[start-1]; {
		case b == ')' || b == ']':
			depth++
		case depth > 0 && (b == '(' || b == '['):
			depth--
		case depth == 0 && strings.IndexByte(" \t\n;:=,([", b) >= 0:
			return model.Span{Start: start, End: end}
		}
	}
	return model.Span{Start: start, End: end}
}

// strings returns the contents of the literals within a span.
func (s *foreignSource) strings(span model.Span) []string {
	var found []string
	for _, at := range s.literalsFrom(span.Start) {
		if at.Start >= span.End || !s.spend(wordCost/2+at.End-at.Start) {
			break
		}
		if strings.IndexByte(quoteMarks, s.text[at.Start]) >= 0 {
			found = append(found, s.unquote(at))
		}
	}
	return found
}

func (s *foreignSource) literalsFrom(offset int) []model.Span {
	first, _ := slices.BinarySearchFunc(s.literals, offset, func(at model.Span, offset int) int { return at.Start - offset })
	return s.literals[first:]
}

// unquote returns what a string literal holds. Of its escapes, only those of its own quote are read.
func (s *foreignSource) unquote(literal model.Span) string {
	text := s.text[literal.Start:literal.End]
	quote, width := text[:1], 1
	if len(text) >= len(`""""""`) && text[1] == text[0] {
		width = 3
	}
	return strings.ReplaceAll(text[width:len(text)-width], `\`+quote, quote)
}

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
			if inDottedName(c) {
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

func inDottedName(c byte) bool {
	return c == '.' || c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
