package attention

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// maxTask is how much of a task is read; a longer one is mostly pasted material.
	maxTask     = 32 << 10
	reasonWords = 4

	commonWeight = 0.4
	// topicWeight is shared among the words of a topic.
	topicWeight = 0.75
	// briefTask is the number of telling words past which a task speaks for itself, and topics fade.
	briefTask = 10
	// maxTerms keeps the heaviest terms. The lightest are in the most documents: they cost most and say least.
	maxTerms = 96
)

// bothEnds keeps the two ends of a long task, where the request stands.
func bothEnds(task string) string {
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
	// telling counts the words that are not common.
	telling int
	topics  []taskTopic
	stacks  stacks
}

type taskWord struct {
	written, folded, stem string
	count                 int
	common                bool
}

func readTask(task string) *taskText {
	task = goSpeller().Replace(bothEnds(task))
	t := &taskText{language: detectLanguage(task)}
	const bytesPerWord = 10
	positions := make(map[string]int, len(task)/bytesPerWord)
	t.words = make([]taskWord, 0, len(task)/bytesPerWord)
	eachWord(task, func(word string) {
		var buffer [4]string
		all := appendForms(buffer[:0], word)
		t.stacks |= stackByWord()[all[0]]
		for n, form := range all {
			if t.language.ignores(form) {
				continue
			}
			position, seen := positions[form]
			if !seen {
				position = len(t.words)
				positions[form] = position
				t.words = append(t.words, taskWord{written: word, folded: form, stem: t.language.stem(form)})
			}
			t.words[position].count++
			if n > 0 || len(all) == 1 {
				t.sequence = append(t.sequence, position)
			}
		}
	})
	if !slices.ContainsFunc(t.words, func(word taskWord) bool { return !isSmallTalk(word.folded) }) {
		return &taskText{}
	}
	for i := range t.words {
		word := &t.words[i]
		if word.common = isCommon(word.folded, word.stem); !word.common {
			t.telling++
		}
	}
	t.findTopics()
	return t
}

// brevity is 1 for a task of a few words, and falls towards 0 as it grows.
func (t *taskText) brevity() float32 { return briefTask / float32(max(t.telling, briefTask)) }

// query is a task in the terms of one index.
type query struct {
	ix    *textIndex
	task  *taskText
	terms []queryTerm
	// positions leads from a term's id to its place in terms, until those are sorted.
	positions map[int32]int
	phrases   [][2]int32
}

type queryTerm struct {
	id int32
	// word is the task's own, and implied is set when the term is not that word but one that it suggests.
	word            string
	implied, common bool
	count           int
	weight          float32
}

func (ix *textIndex) newQuery(task *taskText) *query {
	q := &query{ix: ix, task: task, positions: make(map[int32]int, len(task.words)), terms: make([]queryTerm, 0, len(task.words))}
	ids := make([]int32, len(task.words))
	for i, word := range task.words {
		ids[i] = q.addWord(word, word.stem)
		// A few words do not show their language, and the two share many a stem.
		if other := 1 - task.language; ix.hasLanguage[other] {
			if stem := other.stem(word.folded); stem != word.stem {
				if id := q.addWord(word, stem); ids[i] < 0 {
					ids[i] = id
				}
			}
		}
	}
	for i := range q.terms {
		t := &q.terms[i]
		t.weight = dampen(float32(t.count)) * ix.idf(len(ix.postings[t.id]))
		if t.common {
			t.weight *= commonWeight
		}
	}
	for _, topic := range task.topics {
		q.addImplied(topic.stems, topic.word, topicWeight*task.brevity())
	}
	// Heaviest first, so that a document's best shares are found early and seldom displaced.
	slices.SortFunc(q.terms, func(a, b queryTerm) int { return cmp.Or(cmp.Compare(b.weight, a.weight), int(a.id-b.id)) })
	q.terms = q.terms[:min(len(q.terms), maxTerms)]
	for i := 1; i < len(task.sequence); i++ {
		if pair := [2]int32{ids[task.sequence[i-1]], ids[task.sequence[i]]}; pair[0] >= 0 && pair[1] >= 0 {
			q.phrases = append(q.phrases, pair)
		}
	}
	slices.SortFunc(q.phrases, func(a, b [2]int32) int { return slices.Compare(a[:], b[:]) })
	q.phrases = slices.Compact(q.phrases)
	return q
}

// addWord returns the id of the word's term, or -1 if no document has it.
func (q *query) addWord(word taskWord, stem string) int32 {
	id, known := q.ix.terms[stem]
	if !known {
		return -1
	}
	position, seen := q.positions[id]
	if !seen {
		position = len(q.terms)
		q.positions[id] = position
		q.terms = append(q.terms, queryTerm{id: id, word: word.written, common: word.common || isCommon(word.folded, stem)})
	}
	q.terms[position].count += word.count
	return id
}

// addImplied shares a weight among the terms that a word of the task suggests.
func (q *query) addImplied(stems []string, word string, weight float32) {
	share := weight / sqrt(float32(len(stems)))
	for _, stem := range stems {
		id, known := q.ix.terms[stem]
		if _, seen := q.positions[id]; known && !seen {
			q.positions[id] = len(q.terms)
			weight := share * q.ix.idf(len(q.ix.postings[id]))
			q.terms = append(q.terms, queryTerm{id: id, word: word, implied: true, common: commonStems()[stem], weight: weight})
		}
	}
}

// isFamiliar reports whether two thirds of the task's telling words are each in one document of a hundred, or more.
func (q *query) isFamiliar() bool {
	const oneIn = 100
	familiar := 0
	for _, word := range q.task.words {
		if id, known := q.ix.terms[word.stem]; known && !word.common && oneIn*len(q.ix.postings[id]) >= q.ix.size {
			familiar++
		}
	}
	return familiar > 0 && 3*familiar >= 2*q.task.telling
}

// explain names the words of the task that did most for a document.
func (q *query) explain(h hit) string {
	if h.best == nil {
		return ""
	}
	var words, matched, related []string
	for _, share := range h.best {
		if share.score == 0 {
			break
		}
		t := q.terms[share.position]
		if slices.Contains(words, t.word) || t.common && len(words) > 1 {
			continue
		}
		if words = append(words, t.word); t.implied {
			related = append(related, t.word)
		} else {
			matched = append(matched, t.word)
		}
	}
	var reasons []string
	if len(matched) > 0 {
		reasons = append(reasons, "matches "+strings.Join(matched, ", "))
	}
	if len(related) > 0 {
		reasons = append(reasons, "related to "+strings.Join(related, ", "))
	}
	return strings.Join(reasons, "; ")
}
