package store

import (
	"slices"
	"strings"
	"unicode"
)

// searchBudget is the most rows that one search reads from each part of an index, such as a fleet's. It keeps a
// call short however large the ledger is, with no index that every write would have to keep up.
const searchBudget = 10_000

// Found is one page of a search. It may be short, or even empty, although more follows.
type Found[Item, Key any] struct {
	Items []Item
	// Next is where to go on, or nil at the end.
	Next *Key
}

// candidate is a row that a search returns: one that matches, or the last that the budget of its part allowed.
type candidate[Item, Key any] struct {
	item             Item
	key              Key
	matches, lastOne bool
}

// pageOf takes up to limit+1 candidates in order. Nothing after the end of one part's budget is
// returned, since the rest of that part may come before it.
func pageOf[Item, Key any](candidates []candidate[Item, Key], limit int) (found Found[Item, Key]) {
	for i, c := range candidates {
		if len(found.Items) == limit {
			found.Next = &candidates[i-1].key
			break
		}
		if c.matches {
			found.Items = append(found.Items, c.item)
		}
		if c.lastOne {
			found.Next = &c.key
			break
		}
	}
	return found
}

// searchPattern returns a regular expression that finds text in any case, and with any spacing between
// its words. It lists each letter's cases, because ILIKE knows only ASCII's under the C locale.
func searchPattern(text string) string {
	var pattern strings.Builder
	for _, r := range strings.Join(strings.Fields(text), " ") {
		cases := []rune{unicode.ToLower(r), unicode.ToUpper(r), r}
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			cases = append(cases, other)
		}
		slices.Sort(cases)
		switch cases = slices.Compact(cases); {
		case r == ' ':
			pattern.WriteString("[\\s\u00a0\u202f\u3000]+")
		case len(cases) > 1:
			pattern.WriteString("[" + string(cases) + "]")
		case r <= unicode.MaxASCII && !unicode.IsDigit(r):
			pattern.WriteString(`\` + string(r))
		default:
			pattern.WriteRune(r)
		}
	}
	return pattern.String()
}
