package skills

import (
	"hash/fnv"
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"github.com/charter-governance/charter/server/fold"
)

func words(text string) []string {
	return strings.FieldsFunc(fold.Text(text), func(r rune) bool { return !isWordRune(r) })
}

// A term stands for a word and its inflections.
type term uint32

// A lexicon remembers the term of each word that it has met. It is not safe for concurrent use.
type lexicon map[string]term

// terms returns the words of text that carry its meaning, in order.
func (l lexicon) terms(text string) []term { return l.termsOf(words(text)) }

func (l lexicon) termsOf(all []string) []term {
	terms := make([]term, 0, len(all))
	for _, word := range all {
		t, known := l[word]
		if !known {
			t = termOf(word)
			l[word] = t
		}
		if t != 0 {
			terms = append(terms, t)
		}
	}
	return terms
}

func termOf(word string) term {
	const longestWord = 40
	if len(word) < 2 || isFiller(word) || strings.Trim(word, "0123456789") == "" {
		return 0
	}
	env := snowballstem.NewEnv(word[:min(len(word), longestWord)])
	english.Stem(env)
	hash := fnv.New32a()
	hash.Write([]byte(env.Current()))
	return term(hash.Sum32())
}

// pairOf names two neighbouring terms, in either order.
func pairOf(a, b term) uint64 { return uint64(min(a, b))<<32 | uint64(max(a, b)) }
