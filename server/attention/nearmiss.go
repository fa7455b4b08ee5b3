package attention

import (
	"slices"
	"strings"
)

const (
	// minRoot is the shortest run of letters that tells two words are related, and minPart the
	// shortest word within a compound.
	minRoot, minPart = 4, 3
	// minMistyped is the length under which one wrong letter more often makes another word.
	minMistyped = 6
	// maxLonger bounds the words that one abbreviation may stand for.
	maxLonger = 4
)

// nearTerms returns the terms that a word which no document holds may be a form of.
func (ix *textIndex) nearTerms(word taskWord, l language) []string {
	if len(word.stem) < minRoot {
		return nil
	}
	if longer := ix.longerTerms(word.stem); len(longer) > 0 {
		return longer
	}
	if meant := ix.mistypedTerm(word.folded, l); meant != "" {
		return []string{meant}
	}
	return ix.compoundTerms(word.folded, l)
}

func (ix *textIndex) holds(stem string) bool {
	_, known := ix.terms[stem]
	return known
}

// longerTerms leads from "perf" to "performance" and from "local" to "localhost".
func (ix *textIndex) longerTerms(stem string) []string {
	from, _ := slices.BinarySearch(ix.vocabulary, stem)
	to := from
	for to < len(ix.vocabulary) && strings.HasPrefix(ix.vocabulary[to], stem) {
		if to++; to-from > maxLonger {
			return nil
		}
	}
	return ix.vocabulary[from:to]
}

// mistypedTerm mends two swapped letters, a doubled letter or a missing double. Other slips too often give another word.
func (ix *textIndex) mistypedTerm(word string, l language) string {
	if len(word) < minMistyped {
		return ""
	}
	for i := 1; i < len(word)-1; i++ {
		head, letter, next, tail := word[:i], word[i:i+1], word[i+1:i+2], word[i+2:]
		mended := []string{head + next + letter + tail, head + letter + letter + next + tail}
		if letter == next {
			mended = []string{head + letter + tail}
		}
		for _, candidate := range mended {
			if stem := l.stem(candidate); ix.holds(stem) {
				return stem
			}
		}
	}
	return ""
}

// compoundTerms leads from "filename" to its two words, and from "rerender" to "render".
func (ix *textIndex) compoundTerms(word string, l language) []string {
	for i := len(word) - minPart; i >= 2; i-- {
		second := l.stem(word[i:])
		if !ix.holds(second) {
			continue
		}
		if isPrefix(word[:i]) && len(second) >= minRoot {
			return []string{second}
		}
		if first := l.stem(word[:i]); i >= minPart && ix.holds(first) {
			return []string{first, second}
		}
	}
	return nil
}
