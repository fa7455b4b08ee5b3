package skills

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charter-governance/charter/server/fold"
)

// Marks that stand among the words of a sentence.
const (
	// pause is a comma, a colon or a bracket; stop is a semicolon or a dash, and ends a clause.
	pause = ","
	stop  = ";"
	// joiner joins the parts of a name such as skip_tests or --no-verify.
	joiner = "-"
	quote  = `"`
	cross  = "❌"
	tick   = "✅"
)

// tokens are the folded words of a sentence and the marks between them.
type tokens []string

func tokenize(text string) tokens {
	text = fold.Text(text)
	text = strings.ReplaceAll(strings.ReplaceAll(text, "n't", " not"), "cannot", "can not")
	all := make(tokens, 0, len(text)/4)
	for i := 0; i < len(text); {
		length := strings.IndexFunc(text[i:], func(r rune) bool { return !isWordRune(r) })
		if length < 0 {
			length = len(text) - i
		}
		if length > 0 {
			all = append(all, text[i:i+length])
		} else if _, length = utf8.DecodeRuneInString(text[i:]); text[i] != ' ' {
			if mark := markOf(text[:i], text[i:i+length], text[i+length:]); mark != "" {
				all = append(all, mark)
			}
		}
		i += length
	}
	return all
}

func markOf(before, symbol, after string) string {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	switch symbol {
	case ",", ":", "(", ")", "|":
		return pause
	case ";", "—", "–", "→":
		return stop
	case `"`, "“", "”", "«", "»":
		return quote
	case "❌", "✗", "✘", "✖", "🚫", "⛔", "👎":
		return cross
	case "✅", "✓", "✔", "👍":
		return tick
	case "-", "_", ".", "/", "=":
		switch {
		case isWordRune(last) && (isWordRune(next) || symbol == "/"), symbol == "-" && isWordRune(next):
			return joiner
		case symbol == "-" && next == ' ':
			return stop
		}
	}
	return ""
}

// at returns the token at i, or "" outside the sentence.
func (t tokens) at(i int) string {
	if i < 0 || i >= len(t) {
		return ""
	}
	return t[i]
}

func (t tokens) without(marks ...string) tokens {
	return slices.DeleteFunc(slices.Clone(t), func(token string) bool { return slices.Contains(marks, token) })
}

// lastClause returns what follows the last word that starts a clause.
func (t tokens) lastClause() tokens {
	for i := len(t) - 1; i >= 0; i-- {
		if startsClause(t[i]) || t[i] == "instead" && t.at(i+1) != "of" {
			return t[i+1:]
		}
	}
	return t
}

// lastSegment returns what follows the last pause.
func (t tokens) lastSegment() tokens {
	for i := len(t) - 1; i >= 0; i-- {
		if t[i] == pause {
			return t[i+1:]
		}
	}
	return t
}

// firstClause returns what comes before the first word that starts a clause.
func (t tokens) firstClause() tokens {
	if i := slices.IndexFunc(t, startsClause); i >= 0 {
		return t[:i]
	}
	return t
}

func (t tokens) trimPauses() tokens {
	return t.withoutTrailing(func(token string) bool { return token == pause || token == stop })
}

func (t tokens) withoutTrailing(drop func(string) bool) tokens {
	for len(t) > 0 && drop(t[len(t)-1]) {
		t = t[:len(t)-1]
	}
	return t
}

// phrases is a list of wordings, indexed on first use.
type phrases func() map[string][]tokens

func spellings(pattern []string) []tokens {
	if len(pattern) == 0 {
		return []tokens{nil}
	}
	var all []tokens
	for _, rest := range spellings(pattern[1:]) {
		for word := range strings.SplitSeq(pattern[0], "|") {
			all = append(all, append(tokens{word}, rest...))
		}
	}
	return all
}

// prefix returns the length of the longest phrase that t starts with.
func (p phrases) prefix(t tokens) int {
	longest := 0
	for _, phrase := range p()[t.at(0)] {
		if len(phrase) > longest && len(phrase) <= len(t) && slices.Equal(phrase, t[:len(phrase)]) {
			longest = len(phrase)
		}
	}
	return longest
}

// suffix returns the length of the longest phrase that t ends with.
func (p phrases) suffix(t tokens) int {
	const longestPhrase = 6
	for n := min(len(t), longestPhrase); n > 0; n-- {
		if p.prefix(t[len(t)-n:]) == n {
			return n
		}
	}
	return 0
}

func (p phrases) starts(t tokens) bool { return p.prefix(t) > 0 }

func (p phrases) ends(t tokens) bool { return p.suffix(t) > 0 }

func (p phrases) in(t tokens) bool { return p.index(t) >= 0 }

func (p phrases) index(t tokens) int {
	for i := range t {
		if p.starts(t[i:]) {
			return i
		}
	}
	return -1
}
