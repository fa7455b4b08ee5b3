package routing

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/model"
)

// ranker returns the indexes of the best documents for a task, best first.
type ranker func(Task) []int

// rankers holds Charter first, and then its peers.
var rankers = []struct {
	name  string
	build func([]Document) ranker
}{{"charter", newCharter}, {"tf-idf", newTFIDF}, {"bm25", newBM25}}

// Constitution makes a rule of each document, in the same order.
func Constitution(documents []Document) *model.Constitution {
	c := &model.Constitution{Rules: make([]model.Rule, len(documents))}
	for i, d := range documents {
		c.Rules[i] = model.Rule{ID: fmt.Sprintf("%08d", i), Name: d.Name, Description: d.Description, Body: d.Body}
	}
	return c
}

func newCharter(documents []Document) ranker {
	c := Constitution(documents)
	indexes := make(map[*model.Rule]int, len(documents))
	for i := range c.Rules {
		indexes[&c.Rules[i]] = i
	}
	index := attention.NewIndex(c)
	return func(task Task) (ranked []int) {
		workspace := attention.Workspace{Files: task.Files, Dependencies: task.Dependencies}
		for _, routed := range index.Route(attention.Request{Task: task.Task, Workspace: workspace, MaxRules: budget}).Rules {
			ranked = append(ranked, indexes[routed.Rule])
		}
		return ranked
	}
}

// plainIndex is what both peers rank from: the stems of the whole text, less stop words.
type plainIndex struct {
	postings map[string][]posting
	lengths  []float64
	// stems caches the stem of each word of the documents.
	stems map[string]string
}

type posting struct {
	doc    int
	weight float64
}

var stopWords = strings.Fields(`a about all an and any are as at be been but by can do does for from has have how i if in into is it its my
	no not of on or our should so than that the their them then there these they this to us was we were what when which who will with you your`)

// counts returns the stems of a text in order of first use, and how often each is used.
func (ix *plainIndex) counts(text string) (stems []string, counts map[string]float64) {
	counts = map[string]float64{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		stem, known := ix.stems[word]
		if !known && !slices.Contains(stopWords, word) {
			env := snowballstem.NewEnv(strings.Clone(word))
			english.Stem(env)
			stem = env.Current()
		}
		if !known {
			ix.stems[strings.Clone(word)] = stem
		}
		if counts[stem]++; counts[stem] == 1 && stem != "" {
			stems = append(stems, stem)
		}
	}
	return stems, counts
}

// newPlainIndex leaves raw counts as the weights. It also returns the stems in order of first use, so that sums do not follow a map's order.
func newPlainIndex(documents []Document) (_ *plainIndex, vocabulary []string) {
	ix := &plainIndex{postings: map[string][]posting{}, lengths: make([]float64, len(documents)), stems: map[string]string{}}
	for doc, d := range documents {
		stems, counts := ix.counts(d.Name + " " + d.Description + " " + d.Body)
		for _, stem := range stems {
			if ix.postings[stem] == nil {
				vocabulary = append(vocabulary, stem)
			}
			ix.postings[stem] = append(ix.postings[stem], posting{doc, counts[stem]})
			ix.lengths[doc] += counts[stem]
		}
	}
	return ix, vocabulary
}

// ranker scores a document by the sum of its weights, each times that of the query's term. A workspace adds its names to the query.
func (ix *plainIndex) ranker(queryWeight func(count float64, documents int) float64) ranker {
	return func(task Task) (ranked []int) {
		scores := make([]float64, len(ix.lengths))
		stems, counts := ix.counts(strings.Join(slices.Concat([]string{task.Task}, task.Files, task.Dependencies), " "))
		for _, stem := range stems {
			weight := queryWeight(counts[stem], len(ix.postings[stem]))
			for _, p := range ix.postings[stem] {
				scores[p.doc] += weight * p.weight
			}
		}
		for doc, score := range scores {
			if score > 0 {
				ranked = append(ranked, doc)
			}
		}
		slices.SortFunc(ranked, func(x, y int) int { return cmp.Or(cmp.Compare(scores[y], scores[x]), x-y) })
		return ranked[:min(len(ranked), budget)]
	}
}

// newTFIDF is the cosine of vectors with logarithmic counts and smoothed inverse frequencies.
func newTFIDF(documents []Document) ranker {
	ix, vocabulary := newPlainIndex(documents)
	weigh := func(count float64, holders int) float64 {
		return (1 + math.Log(count)) * (1 + math.Log(float64(1+len(documents))/float64(1+holders)))
	}
	squares := make([]float64, len(documents))
	for _, stem := range vocabulary {
		list := ix.postings[stem]
		for i := range list {
			list[i].weight = weigh(list[i].weight, len(list))
			squares[list[i].doc] += list[i].weight * list[i].weight
		}
	}
	for _, list := range ix.postings {
		for i := range list {
			list[i].weight /= math.Sqrt(squares[list[i].doc])
		}
	}
	return ix.ranker(weigh)
}

// newBM25 is textbook BM25.
func newBM25(documents []Document) ranker {
	const k1, b = 1.2, 0.75
	ix, _ := newPlainIndex(documents)
	meanLength := mean(ix.lengths)
	for _, list := range ix.postings {
		for i, p := range list {
			list[i].weight = p.weight * (k1 + 1) / (p.weight + k1*(1-b+b*ix.lengths[p.doc]/meanLength))
		}
	}
	return ix.ranker(func(count float64, holders int) float64 {
		return count * math.Log(1+(float64(len(documents)-holders)+0.5)/(float64(holders)+0.5))
	})
}
