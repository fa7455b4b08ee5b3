package skills

import (
	"hash/fnv"
	"strings"
	"sync"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"github.com/charter-governance/charter/server/fold"
)

func words(text string) []string {
	return strings.FieldsFunc(fold.Text(text), func(r rune) bool { return !isWordRune(r) })
}

// wordSet returns a function that tells the words of a list from all others.
func wordSet(list string) func(string) bool {
	set := sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsSeq(list) {
			set[word] = true
		}
		return set
	})
	return func(word string) bool { return set()[word] }
}

// isFiller holds numbers too: a copy is still a copy once its figures are changed.
var isFiller = wordSet(`an the and or of to in on at by for from with as is are was were be been it its this that these those
	their they them you your we our has have had do does if then than so also each every any all which who whose what when into
	must should can may will not no only but
	le la les un une des du de et ou au aux en dans par pour sur avec est sont ce cette ces qui que qu ne pas se sa son ses leur leurs
	one two three four five six seven eight nine ten deux trois quatre cinq sept huit neuf dix`)

// A term stands for a word and its inflections.
type term uint32

// A lexicon remembers the term of each word that it has met. It is not safe for concurrent use.
type lexicon map[string]term

// terms returns the words of text that carry its meaning, in order.
func (l lexicon) terms(text string) []term {
	all := words(text)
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
