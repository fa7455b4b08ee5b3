package attention

import (
	"cmp"
	"math"
	"sort"
)

// bar is what a document must clear to be shown at all.
type bar struct {
	// score is relative to the best document, so it cannot tell when nothing fits.
	score float32
	// evidence can: it is the presence of the task's words in the document, relative to
	// chance, and owes nothing to the other documents.
	evidence float32
	// described asks for a word of the task in the name or the description.
	described bool
}

// A missed rule costs more than a spare one. A skill is an offer, and a wrong one leads astray.
var (
	ruleBar  = bar{score: 0.1, evidence: 0.1}
	skillBar = bar{score: 0.3, evidence: 0.4, described: true}
)

const (
	// strongScore is asked of a document that rests on one passing word, or is for another stack.
	strongScore    = 0.5
	phraseEvidence = 0.25
	// commonEvidence is for a common word in a name or description, when the task has few better ones:
	// "function too long" has none.
	commonEvidence = 0.2
	fewWords       = 2
)

// hit is a document whose text fits the task, with a score above 0 and at most 1.
type hit struct {
	doc   int32
	score float64
	best  *shares
}

// shares are the terms that add most to a document's score, the greatest first.
type shares [reasonWords]struct {
	position int32
	score    float32
}

func (s *shares) insert(position int, score float32) {
	i := len(s) - 1
	for ; i > 0 && s[i-1].score < score; i-- {
		s[i] = s[i-1]
	}
	s[i].position, s[i].score = int32(position), score
}

func compareHits(a, b hit) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return cmp.Compare(a.doc, b.doc)
}

// tally is what each ranker makes of one document.
type tally struct {
	bm25, cosine, about, passage, phrases float32
	// coverage sums the weights of the task's own terms that are found, however often.
	coverage float32
	evidence float32
	// matches counts the telling terms and the phrases found, and own those terms that the task itself has.
	matches, own int32
	best         shares
}

// search returns the eligible documents that clear the bar, in no order of merit.
func (q *query) search(eligible []bool, b bar) []hit {
	tallies := make([]tally, q.ix.size)
	q.tallyTerms(tallies)
	q.tallyPassages(tallies)
	q.tallyPhrases(tallies)
	const tiny = 1e-9
	top := tally{bm25: tiny, cosine: tiny, about: tiny, passage: tiny, coverage: tiny}
	for doc := range tallies {
		if t := &tallies[doc]; eligible[doc] {
			top.bm25, top.cosine = max(top.bm25, t.bm25), max(top.cosine, t.cosine)
			top.about, top.passage = max(top.about, t.about), max(top.passage, t.passage)
			top.coverage = max(top.coverage, t.coverage)
		}
	}
	hits := make([]hit, 0, len(tallies))
	for doc := range tallies {
		t := &tallies[doc]
		// However long a rule is, it does not hold every word of a task by chance.
		complete := !b.described && q.task.telling > 1 && int(t.own) >= q.task.telling
		if !eligible[doc] || t.evidence == 0 || !complete && t.evidence < b.evidence*q.chance(doc) {
			continue
		}
		if t.about == 0 && (b.described || q.task.telling == 0 && t.phrases == 0) {
			continue
		}
		score := t.fuse(&top, q.task.brevity())
		foreign := q.ix.stacks[doc].foreignTo(q.task.stacks)
		thin := t.matches < 2 && t.evidence < 1
		if score < b.score || (foreign || thin) && score < strongScore {
			continue
		}
		hits = append(hits, hit{int32(doc), float64(score), &t.best})
	}
	return hits
}

// chance grows with the words that the task and a document could share by accident. A one-line
// rule can share only a few, however long the task.
func (q *query) chance(doc int) float32 {
	words := min(float32(q.task.telling), q.ix.lengths[doc]/4)
	return max(float32(math.Sqrt(float64(words))), words/3, 1)
}

// fuse averages the rankers, each scaled by its best. The two that see the whole text count double,
// and so does coverage for a brief task, where one word repeated must not outweigh the others missing.
func (t *tally) fuse(top *tally, brevity float32) float32 {
	covering := brevity * brevity
	whole := t.bm25/top.bm25 + t.cosine/top.cosine + covering*t.coverage/top.coverage
	parts := t.about/top.about + t.passage/top.passage + min(t.phrases/top.bm25, 1)
	return (2*whole + parts) / (7 + 2*covering)
}

func (q *query) tallyTerms(tallies []tally) {
	for position, term := range q.terms {
		weight, covered, matches, own := term.weight, term.weight, int32(1), int32(1)
		if term.implied {
			covered = 0
		}
		if term.implied || term.common {
			own = 0
		}
		// What the term's presence proves in a body, and what it adds to that in a name or description.
		inBody, inAbout := float32(1), float32(0)
		switch {
		case term.common && q.task.telling <= fewWords:
			inBody, inAbout, matches = 0, commonEvidence, 0
		case term.common:
			inBody, matches = 0, 0
		case term.implied:
			inBody, inAbout = 0.5, 0.5
		}
		for _, p := range q.ix.postings[term.id] {
			t := &tallies[p.doc]
			score := weight * p.bm25
			if score > t.best[reasonWords-1].score {
				t.best.insert(position, score)
			}
			t.bm25 += score
			t.coverage += covered
			t.cosine += weight * p.cosine
			t.evidence += inBody * p.presence
			t.matches += matches
			t.own += own
			if p.about > 0 {
				t.about += weight * p.about
				t.evidence += inAbout
			}
		}
	}
}

// tallyPassages scores a document by its best passage, which finds the one section of a long rule that fits.
func (q *query) tallyPassages(tallies []tally) {
	scores := make([]float32, q.ix.passageStarts[q.ix.size])
	for _, term := range q.terms {
		weight := term.weight
		for _, p := range q.ix.passages[term.id] {
			scores[p.passage] += weight * p.bm25
		}
	}
	for doc := range tallies {
		// Floats that are not negative order as their bits do, and integers compare without a branch.
		var best uint32
		for _, score := range scores[q.ix.passageStarts[doc]:q.ix.passageStarts[doc+1]] {
			best = max(best, math.Float32bits(score))
		}
		tallies[doc].passage = math.Float32frombits(best)
	}
}

func (q *query) tallyPhrases(tallies []tally) {
	for _, pair := range q.phrases {
		found := q.ix.phrase(pair[0], pair[1])
		weight := q.ix.idf(len(found))
		for _, p := range found {
			t := &tallies[p.doc]
			t.phrases += weight
			t.evidence += phraseEvidence
			t.matches++
		}
	}
}

func (ix *textIndex) phrase(first, second int32) []phrase {
	list := ix.phrases[ix.phraseStarts[first]:ix.phraseStarts[first+1]]
	from := sort.Search(len(list), func(i int) bool { return list[i].second >= second })
	to := from
	for to < len(list) && list[to].second == second {
		to++
	}
	return list[from:to]
}
