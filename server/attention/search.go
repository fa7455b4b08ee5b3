package attention

import (
	"cmp"
	"slices"
	"sort"
)

// bar is what a document must clear to be a clear match.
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

// What each part adds to a score, beside the cosine with the whole text.
const (
	// aboutWeight lets a description or an example count in a rule whose body is long.
	aboutWeight  = 0.15
	phraseWeight = 0.04
	// likenessWeight is what the document most like the leaders gains, as a share of the best score.
	likenessWeight = 0.25
)

const (
	// strongScore is asked of a document that rests on one passing word, or is for another stack.
	strongScore    = 0.5
	phraseEvidence = 0.25
	// commonEvidence is for a common word in a name or description, when the task has few better ones:
	// "function too long" has none.
	commonEvidence = 0.2
	fewWords       = 2
	// leaders is how many of the best documents lend score to those like them.
	leaders = 5
	// sharedKeyTerms brings a document that has no word of the task. One term does no better than chance.
	sharedKeyTerms = 2
)

// hit is a document whose text may fit the task, with a score above 0 and at most 1.
type hit struct {
	doc   int32
	score float64
	// weak is set when it does not clear the bar, and is worth only room that would go spare.
	weak bool
	// best is nil if it shares no word with the task.
	best *shares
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

// tally is what the task has in common with one document.
type tally struct {
	score, evidence float32
	// likeness is to the leaders, and rests on keyTerms of their terms.
	likeness float32
	keyTerms int32
	// matches counts the telling terms and the phrases found, and own those terms that the task itself has.
	matches, own int32
	// described is set when a term is in what the document is about.
	described, hasPhrase bool
	best                 shares
}

// search returns the eligible documents that may fit, in no order of merit. It also reports whether the task is
// surely on some document's subject. If it is not, the best of them may be no more than chance.
func (q *query) search(eligible []bool, b bar) (hits []hit, sure bool) {
	tallies := make([]tally, q.ix.size)
	q.tallyTerms(tallies)
	q.tallyPhrases(tallies)
	for doc := range tallies {
		if !eligible[doc] {
			tallies[doc] = tally{}
		}
	}
	top := q.tallyLikeness(tallies)
	familiar := q.isFamiliar()
	hits = make([]hit, 0, len(tallies))
	for doc := range tallies {
		t := &tallies[doc]
		if !eligible[doc] || t.best[0].score == 0 && t.keyTerms < sharedKeyTerms {
			continue
		}
		score := t.score / top
		if q.ix.stacks[doc].foreignTo(q.task.stacks) && score < strongScore {
			continue
		}
		h := hit{doc: int32(doc), score: float64(score), weak: !q.clears(b, doc, t, score)}
		if t.best[0].score > 0 {
			h.best = &t.best
		}
		sure = sure || !h.weak && (familiar || t.evidence >= q.sureEvidence(doc))
		hits = append(hits, h)
	}
	return hits, sure
}

func (q *query) clears(b bar, doc int, t *tally, score float32) bool {
	if t.evidence == 0 && t.keyTerms < sharedKeyTerms {
		return false
	}
	// However long a rule is, it does not hold every word of a task by chance.
	complete := !b.described && q.task.telling > 1 && int(t.own) >= q.task.telling
	if !complete && t.evidence < b.evidence*q.chance(doc) || !t.described && (b.described || q.task.telling == 0 && !t.hasPhrase) {
		return false
	}
	thin := t.matches < 2 && t.evidence < 1
	return score >= strongScore || score >= b.score && !thin
}

// sharable counts the words that the task and a document could have in common. A one-line rule has only a few, however long the task.
func (q *query) sharable(doc int) float32 { return min(float32(q.task.telling), q.ix.lengths[doc]/4) }

// chance grows with the words that they could share by accident.
func (q *query) chance(doc int) float32 {
	words := q.sharable(doc)
	return max(sqrt(words), words/3, 1)
}

// sureEvidence shows that the task is on a document's subject. Among many documents, some have more by accident.
func (q *query) sureEvidence(doc int) float32 {
	const least, perWord, amongMany, many = 0.1, 0.4, 0.4, 1000
	return least + times(perWord, sqrt(max(q.sharable(doc), 1))) + times(amongMany, min(float32(q.ix.size)/many, 1))
}

func (q *query) tallyTerms(tallies []tally) {
	for position, term := range q.terms {
		matches, own := int32(1), int32(1)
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
			score := times(term.weight, p.whole+times(aboutWeight, p.about))
			if score > t.best[reasonWords-1].score {
				t.best.insert(position, score)
			}
			t.score += score
			t.evidence += times(inBody, p.presence)
			t.matches += matches
			t.own += own
			if p.about > 0 {
				t.described = true
				t.evidence += inAbout
			}
		}
	}
}

func (q *query) tallyPhrases(tallies []tally) {
	for _, pair := range q.phrases {
		found := q.ix.phrase(pair[0], pair[1])
		weight := times(phraseWeight, q.ix.idf(len(found)))
		for _, p := range found {
			t := &tallies[p.doc]
			t.score += weight
			t.evidence += phraseEvidence
			t.matches++
			t.hasPhrase = true
		}
	}
}

// tallyLikeness raises the documents that share key terms with the leaders, which finds one on the task's subject
// that has none of its words. It returns the best score.
func (q *query) tallyLikeness(tallies []tally) (top float32) {
	lead := make([]hit, 0, leaders+1)
	for doc := range tallies {
		if h := (hit{doc: int32(doc), score: float64(tallies[doc].score)}); h.score > 0 {
			at, _ := slices.BinarySearchFunc(lead, h, compareHits)
			lead = slices.Insert(lead, at, h)[:min(len(lead)+1, leaders)]
		}
	}
	var most float32
	for _, leader := range lead {
		for _, term := range q.ix.keyTerms[leader.doc] {
			weight := float32(leader.score) * term.weight
			for _, p := range q.ix.postings[term.id] {
				if t := &tallies[p.doc]; p.doc != leader.doc {
					t.likeness += times(weight, p.whole)
					t.keyTerms++
					most = max(most, t.likeness)
				}
			}
		}
	}
	for doc := range tallies {
		t := &tallies[doc]
		if t.likeness > 0 {
			t.score += times(likenessWeight*float32(lead[0].score), t.likeness/most)
		}
		top = max(top, t.score)
	}
	return top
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
