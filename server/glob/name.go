package glob

import (
	"strings"
	"unicode/utf8"
)

// A name is one segment of a path or of a glob.
type name struct {
	// text is the name itself when kind is literal, and otherwise a pattern.
	text string
	kind nameKind
}

type nameKind uint8

const (
	literal  nameKind = iota
	partial           // a pattern that spells out some characters, as *.md does
	wildcard          // a pattern that spells out none
	anyDepth          // **
)

// A path outside the workspace starts with one of these, which no file can be called.
var (
	systemRoot = name{text: "/"}
	homeRoot   = name{text: "~/"}
)

const metacharacters = `*?[]\`

func parseName(pattern string) name {
	switch {
	case pattern == "**":
		return name{pattern, anyDepth}
	case !strings.ContainsAny(pattern, metacharacters):
		return name{pattern, literal}
	}
	var spelled strings.Builder
	tokens, wild := tokenize(pattern), false
	for _, t := range tokens {
		if t.isChar {
			spelled.WriteString(t.text)
		} else {
			wild = true
		}
	}
	switch {
	case !wild:
		return name{spelled.String(), literal}
	case spelled.Len() == 0:
		return name{pattern, wildcard}
	}
	return name{pattern, partial}
}

func (n name) isRoot() bool { return n == systemRoot || n == homeRoot }

func (n name) folded() name { return name{strings.ToLower(n.text), n.kind} }

// selective reports whether the name spells anything out.
func (n name) selective() bool { return n.kind == literal || n.kind == partial }

// affixes returns text that every match starts with, and text that every match ends with.
func (n name) affixes() (head, tail string) {
	if n.kind == literal {
		return n.text, n.text
	}
	return n.text[:strings.IndexAny(n.text, metacharacters)], n.text[strings.LastIndexAny(n.text, metacharacters)+1:]
}

// A nameOverlap says how a name in a rule relates to a name in a target.
type nameOverlap uint8

const (
	disjoint   nameOverlap = iota
	byWildcard             // some file could have both names, but the target's does not point to the rule's
	byName                 // the target spells out the rule's name, or a telling part of it
)

// minSharedCharacters is how many characters two patterns must both spell out for one to point to the other.
// One is too few: *.* shares its dot with nearly every name. They must also be most of one of the
// two, since *test* and *staging share "st" only by chance.
const minSharedCharacters = 2

// compareNames ignores case, as the disks of macOS and Windows do.
func compareNames(rule, target name) nameOverlap {
	switch {
	case rule.kind == literal && target.kind == literal || rule.isRoot() || target.isRoot():
		if strings.EqualFold(rule.text, target.text) {
			return byName
		}
		return disjoint
	case !strings.Contains(rule.text, "[") && !strings.Contains(target.text, "["): // A class such as [A-Z] means its case.
		rule, target = rule.folded(), target.folded()
	}
	switch {
	case target.kind == literal:
		if Match(rule.text, target.text) {
			return byName
		}
		return disjoint
	case !affixesAgree(rule, target):
		return disjoint
	}
	ruleTokens, targetTokens := rule.tokens(), target.tokens()
	switch shared := sharedCharacters(ruleTokens, targetTokens); {
	case shared < 0:
		return disjoint
	case shared >= minSharedCharacters && 2*shared > min(spelled(ruleTokens), spelled(targetTokens)) || !rule.selective() || rule == target, rule.text[0] == '.' && target.text[0] == '.': // .* aims at hidden files.
		return byName
	}
	return byWildcard
}

func affixesAgree(a, b name) bool {
	aHead, aTail := a.affixes()
	bHead, bTail := b.affixes()
	return (strings.HasPrefix(aHead, bHead) || strings.HasPrefix(bHead, aHead)) &&
		(strings.HasSuffix(aTail, bTail) || strings.HasSuffix(bTail, aTail))
}

// A token is one character, or one of *, ? and [class].
type token struct {
	text   string
	isChar bool
}

var star = token{text: "*"}

func spelled(tokens []token) (count int) {
	for _, t := range tokens {
		if t.isChar {
			count++
		}
	}
	return count
}

func (n name) tokens() []token {
	if n.kind != literal {
		return tokenize(n.text)
	}
	tokens := make([]token, 0, len(n.text))
	for char := range strings.SplitSeq(n.text, "") {
		tokens = append(tokens, token{char, true})
	}
	return tokens
}

func tokenize(pattern string) []token {
	tokens := make([]token, 0, len(pattern))
	for pattern != "" {
		_, size := utf8.DecodeRuneInString(pattern)
		isChar := true
		switch pattern[0] {
		case '*', '?':
			isChar = false
		case '[':
			size = classLength(pattern)
			isChar = size == 1
		case '\\':
			if len(pattern) > 1 {
				pattern = pattern[1:]
				_, size = utf8.DecodeRuneInString(pattern)
			}
		}
		tokens = append(tokens, token{pattern[:size], isChar})
		pattern = pattern[size:]
	}
	return tokens
}

// classLength measures the [class] that starts pattern; 1 means that it is never closed.
func classLength(pattern string) int {
	const longest = 256
	for i := 2; i < min(len(pattern), longest); i++ {
		if pattern[i] == ']' && pattern[i-1] != '\\' && (pattern[i-1] != ':' || !strings.Contains(pattern[1:i], "[:")) {
			return i + 1
		}
	}
	return 1
}

func (t token) accepts(char string) bool {
	if t.isChar {
		return t.text == char
	}
	// A named class such as [[:alpha:]] is taken to hold every character.
	return t.text == "?" || strings.Contains(t.text, "[:") || Match(t.text, char)
}

// sharedCharacters returns the most characters that both patterns spell out in any one name that
// matches both, or -1 when no name does.
func sharedCharacters(a, b []token) int {
	above, row := make([]int, len(b)+1), make([]int, len(b)+1)
	for i := 0; i <= len(a); i++ {
		for j := range row {
			best := -1
			if i == 0 && j == 0 {
				best = 0
			}
			if i > 0 && (a[i-1] == star || j < len(b) && b[j] == star) {
				best = max(best, above[j])
			}
			if j > 0 && (b[j-1] == star || i < len(a) && a[i] == star) {
				best = max(best, row[j-1])
			}
			if i > 0 && j > 0 && above[j-1] >= 0 && a[i-1] != star && b[j-1] != star {
				if shared, ok := pairTokens(a[i-1], b[j-1]); ok {
					best = max(best, above[j-1]+shared)
				}
			}
			row[j] = best
		}
		above, row = row, above
	}
	return above[len(b)]
}

func pairTokens(a, b token) (shared int, ok bool) {
	switch {
	case a.isChar && b.isChar:
		return 1, a == b
	case a.isChar:
		return 0, b.accepts(a.text)
	case b.isChar:
		return 0, a.accepts(b.text)
	}
	return 0, true
}
