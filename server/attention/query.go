package attention

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"
)

const (
	// maxTask is how much of a task is read; a longer one is mostly pasted material.
	maxTask     = 32 << 10
	reasonWords = 4
)

var (
	commonWeight       = P("common", 0.4)
	floor              = P("floor", 0.2)
	wB, wC, wA, wP, wH = P("wB", 1), P("wC", 1), P("wA", 0.5), P("wP", 0.5), P("wH", 0.5)
)

// clip keeps the two ends of a long task, where the request stands.
func clip(task string) string {
	if len(task) <= maxTask {
		return task
	}
	return task[:maxTask/2] + "\n" + task[len(task)-maxTask/2:]
}

// taskText is a task's words, ready to be looked up in any index.
type taskText struct {
	language language
	words    []taskWord
	// sequence indexes words in reading order.
	sequence []int
}

type taskWord struct {
	text, stem string
	count      int
}

func readTask(task string) taskText {
	task = clip(task)
	t := taskText{language: detectLanguage(task)}
	seen := map[string]int{}
	eachWord(task, func(word string) {
		all := forms(word)
		for n, form := range all {
			if t.language.ignores(form) {
				continue
			}
			i, ok := seen[form]
			if !ok {
				i = len(t.words)
				seen[form] = i
				t.words = append(t.words, taskWord{text: form, stem: t.language.stem(form)})
			}
			t.words[i].count++
			if n > 0 || len(all) == 1 {
				t.sequence = append(t.sequence, i)
			}
		}
	})
	return t
}

// query is a task in the terms of one index.
type query struct {
	ix      *textIndex
	terms   []queryTerm
	phrases [][2]int
}

type queryTerm struct {
	id     int32
	word   string
	count  int
	common bool
	weight float32
}

func (ix *textIndex) newQuery(task taskText) *query {
	q := &query{ix: ix}
	places := make(map[int32]int, len(task.words))
	termOf := make([]int, len(task.words))
	for i, word := range task.words {
		termOf[i] = -1
		stems := []string{word.stem}
		if other := 1 - task.language; ix.hasLanguage[other] {
			stems = append(stems, other.stem(word.text))
		}
		for _, stem := range slices.Compact(stems) {
			id, known := ix.terms[stem]
			if !known {
				continue
			}
			place, seen := places[id]
			if !seen {
				place = len(q.terms)
				places[id] = place
				q.terms = append(q.terms, queryTerm{id: id, word: word.text, common: commonStems()[stem]})
			}
			q.terms[place].count += word.count
			if termOf[i] < 0 {
				termOf[i] = place
			}
		}
	}
	for i := range q.terms {
		t := &q.terms[i]
		t.weight = float32(1+math.Log(float64(t.count))) * ix.idf(len(ix.postings[t.id]))
		if t.common {
			t.weight *= commonWeight
		}
	}
	for i := 1; i < len(task.sequence); i++ {
		if pair := [2]int{termOf[task.sequence[i-1]], termOf[task.sequence[i]]}; pair[0] >= 0 && pair[1] >= 0 {
			q.phrases = append(q.phrases, pair)
		}
	}
	slices.SortFunc(q.phrases, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	q.phrases = slices.Compact(q.phrases)
	return q
}

// hit is a document whose text fits the task, with a score above 0 and at most 1.
type hit struct {
	doc   int32
	score float64
}

func compareHits(a, b hit) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return cmp.Compare(a.doc, b.doc)
}

type scores struct {
	bm25, cosine, about, passage, phrase float32
	telling                              int32
}

func (q *query) search(eligible []bool) []hit {
	ix := q.ix
	docs := make([]scores, ix.size)
	passages := make([]float32, len(ix.passageDoc))
	for _, t := range q.terms {
		for _, p := range ix.postings[t.id] {
			d := &docs[p.doc]
			d.bm25 += t.weight * p.bm25
			d.cosine += t.weight * p.cosine
			d.about += t.weight * p.about
			if !t.common {
				d.telling++
			}
		}
		for _, p := range ix.passages[t.id] {
			passages[p.passage] += t.weight * p.bm25
		}
	}
	for i, score := range passages {
		if d := &docs[ix.passageDoc[i]]; score > d.passage {
			d.passage = score
		}
	}
	for _, pair := range q.phrases {
		a, b := q.terms[pair[0]], q.terms[pair[1]]
		list := ix.phrase(a.id, b.id)
		for _, p := range list {
			docs[p.doc].phrase += ix.idf(len(list))
		}
	}
	top := scores{1e-9, 1e-9, 1e-9, 1e-9, 1e-9, 0}
	for i, d := range docs {
		if eligible[i] {
			top = scores{max(top.bm25, d.bm25), max(top.cosine, d.cosine), max(top.about, d.about), max(top.passage, d.passage), max(top.phrase, d.phrase), 0}
		}
	}
	var hits []hit
	for i, d := range docs {
		score := (wB*d.bm25/top.bm25 + wC*d.cosine/top.cosine + wA*d.about/top.about + wP*d.passage/top.passage + wH*d.phrase/top.bm25) / (wB + wC + wA + wP + wH)
		if eligible[i] && d.telling > 0 && score >= floor {
			hits = append(hits, hit{int32(i), float64(min(score, 1))})
		}
	}
	return hits
}

func (ix *textIndex) phrase(first, second int32) []phrase {
	from := func(second int32) int {
		return sort.Search(len(ix.phrases), func(i int) bool {
			p := ix.phrases[i]
			return p.first > first || p.first == first && p.second >= second
		})
	}
	return ix.phrases[from(second):from(second+1)]
}

// explain names the words of the task that did most for a document.
func (q *query) explain(h hit) string {
	if h.score == 0 {
		return ""
	}
	type share struct {
		word  string
		score float32
	}
	var shares []share
	for _, t := range q.terms {
		list := q.ix.postings[t.id]
		if i, ok := slices.BinarySearchFunc(list, h.doc, func(p posting, doc int32) int { return int(p.doc - doc) }); ok && !t.common {
			shares = append(shares, share{t.word, t.weight * list[i].bm25})
		}
	}
	if len(shares) == 0 {
		return ""
	}
	slices.SortStableFunc(shares, func(a, b share) int { return cmp.Compare(b.score, a.score) })
	var words []string
	for _, s := range shares[:min(len(shares), reasonWords)] {
		words = append(words, s.word)
	}
	return "matches " + strings.Join(words, ", ")
}
