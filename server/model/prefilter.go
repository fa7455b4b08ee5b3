package model

import "strings"

// A Prefilter holds words of two bytes or more, of which a regular expression needs one. Looking for
// them first spares ordinary text the expression, in one pass and with no allocation.
type Prefilter struct {
	// follows has a bit for each second byte of a word, under its first. Both ignore case.
	follows [64]uint64
	byFirst [64][]string
	equal   func(a, b string) bool
}

// ExactPrefilter looks for the words as they are.
func ExactPrefilter(words ...string) *Prefilter {
	return newPrefilter(words, func(a, b string) bool { return a == b })
}

// AnyCasePrefilter looks for the words in any case.
func AnyCasePrefilter(words ...string) *Prefilter { return newPrefilter(words, strings.EqualFold) }

func newPrefilter(words []string, equal func(a, b string) bool) *Prefilter {
	h := &Prefilter{equal: equal}
	for _, word := range words {
		first := bucket(word[0])
		h.follows[first] |= 1 << bucket(word[1])
		h.byFirst[first] = append(h.byFirst[first], word)
	}
	return h
}

// bucket gives both cases of a letter one number, apart from those of digits and spaces.
func bucket(c byte) byte { return c&31 | c&64>>1 }

// FoundIn reports whether the text holds any of the words.
func (h *Prefilter) FoundIn(text string) bool {
	for i := 0; i+1 < len(text); i++ {
		first := bucket(text[i])
		if h.follows[first]>>bucket(text[i+1])&1 == 0 {
			continue
		}
		for _, word := range h.byFirst[first] {
			if end := i + len(word); end <= len(text) && h.equal(text[i:end], word) {
				return true
			}
		}
	}
	return false
}
