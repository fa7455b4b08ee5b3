package attention

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// How many times over a word counts, by where it stands.
const nameWeight, summaryWeight = 4, 3

const (
	// shortRule is the length, in terms, past which one mention of a word means less and less.
	shortRule = 100
	// unseenDocuments are imagined beside the real ones, so that a word in two rules of three keeps some weight.
	unseenDocuments = 10
	maxKeyTerms     = 20
	// A cosine favours a long text, which has some of every task's words. So its norm is multiplied by
	// the sum of its squared weights, as a share of usualSquares, to the power of lengthPower.
	lengthPower, usualSquares = 0.1, 800
)

// document is the text of a rule or a skill. Its name, its description and its examples say what it is about.
type document struct {
	name, description, body string
	examples                []string
}

// posting is one term in one document.
type posting struct {
	doc int32
	// whole is its weight in the vector of all the text. about is that in the vector of what the document is about, or zero.
	whole, about float32
	// presence is how much the document is about the term, from 0 to 1, whatever other documents hold.
	presence float32
}

// phrase is an occurrence of two terms in a row.
type phrase struct{ first, second, doc int32 }

// keyTerm is one of the terms that best tell a document from the others, and that some other has too.
type keyTerm struct {
	id     int32
	weight float32
}

// textIndex is an inverted index over documents and their two-word phrases.
type textIndex struct {
	size  int
	terms map[string]int32
	// hasLanguage says which stemmers made the terms.
	hasLanguage [2]bool
	// postings holds a list for each term, in the order of the documents.
	postings [][]posting
	// phrases is sorted by first term, second term and document, with no repeats.
	phrases []phrase
	// phraseStarts says where in phrases each term's own begin.
	phraseStarts []int
	// The rest have an item for each document. lengths counts the terms of its body, and stacks holds those that it is about.
	keyTerms [][]keyTerm
	lengths  []float32
	stacks   []stacks
}

// indexer holds what is needed only while an index is built. Until they are weighed, postings hold raw counts.
type indexer struct {
	*textIndex
	// words caches the terms of each word as written, since stemming is most of the work.
	words [2]map[string][]int32
	// common is set for each term that is the stem of a common word.
	common   []bool
	language language
	doc      int32
}

func newTextIndex(documents []document) *textIndex {
	b := indexer{
		textIndex: &textIndex{size: len(documents), terms: map[string]int32{}, lengths: make([]float32, len(documents))},
		words:     [2]map[string][]int32{{}, {}},
	}
	for i, d := range documents {
		b.doc = int32(i)
		b.addDocument(d)
	}
	b.weigh()
	b.pickKeyTerms()
	b.sortPhrases()
	return b.textIndex
}

func (b *indexer) addDocument(d document) {
	b.language = detectLanguage(d.description + "\n" + d.body[:min(len(d.body), languageSample)])
	b.hasLanguage[b.language] = true
	b.stacks = append(b.stacks, stacksIn(d.name+" "+d.description))
	b.addText(d.name, nameWeight, true)
	b.addText(d.description, summaryWeight, true)
	body := d.body
	if d.description == "" {
		opening := openingLine(body)
		b.addText(opening, summaryWeight, true)
		body = strings.TrimSpace(body)[len(opening):]
	}
	for line := range strings.Lines(body) {
		b.addText(line, 1, false)
	}
	for _, example := range d.examples {
		b.language = detectLanguage(example) // As it would be read, were it the task.
		b.hasLanguage[b.language] = true
		b.addText(goSpeller().Replace(example), summaryWeight, true)
	}
}

func (b *indexer) addText(text string, weight float32, about bool) {
	previous := int32(-1)
	eachWord(text, func(word string) {
		terms := b.termsOf(word)
		for _, term := range terms {
			b.addTerm(term, weight, about)
		}
		if len(terms) > 1 {
			terms = terms[1:] // An identifier reads as its parts.
		}
		for _, term := range terms {
			if previous >= 0 {
				b.phrases = append(b.phrases, phrase{previous, term, b.doc})
			}
			previous = term
		}
	})
}

func (b *indexer) termsOf(word string) []int32 {
	terms, seen := b.words[b.language][word]
	if seen {
		return terms
	}
	for _, form := range appendForms(nil, word) {
		if b.language.ignores(form) {
			continue
		}
		stem := b.language.stem(form)
		term, known := b.terms[stem]
		if !known {
			term = int32(len(b.terms))
			b.terms[strings.Clone(stem)] = term
			b.postings, b.common = append(b.postings, nil), append(b.common, commonStems()[stem])
		}
		terms = append(terms, term)
	}
	b.words[b.language][word] = terms
	return terms
}

func (b *indexer) addTerm(term int32, weight float32, about bool) {
	if list := b.postings[term]; len(list) == 0 || list[len(list)-1].doc != b.doc {
		b.postings[term] = append(list, posting{doc: b.doc})
	}
	p := &b.postings[term][len(b.postings[term])-1]
	if p.whole += weight; about {
		p.about += weight
	} else {
		b.lengths[b.doc]++
	}
}

// weigh turns counts into two vectors for each document. How rare a term is counts on the task's side alone.
func (b *indexer) weigh() {
	wholeSquares, aboutSquares := make([]float32, b.size), make([]float32, b.size)
	for term, list := range b.postings {
		for i := range list {
			p := &list[i]
			if p.presence = 1; p.about == 0 {
				p.presence = p.whole / (p.whole + max(1, b.lengths[p.doc]/shortRule))
			} else {
				p.about = dampen(p.about / summaryWeight)
			}
			p.whole = dampen(p.whole)
			wholeSquares[p.doc] += times(p.whole, p.whole)
			aboutSquares[p.doc] += times(p.about, p.about)
		}
		b.postings[term] = slices.Clone(list)
	}
	norms := make([]float32, b.size)
	for doc, squares := range wholeSquares {
		norms[doc] = sqrt(squares) * float32(math.Pow(float64(squares/usualSquares), lengthPower))
	}
	for _, list := range b.postings {
		for i := range list {
			p := &list[i]
			p.whole /= norms[p.doc]
			p.about /= sqrt(max(aboutSquares[p.doc], 1))
		}
	}
}

func (b *indexer) pickKeyTerms() {
	b.keyTerms = make([][]keyTerm, b.size)
	for term, list := range b.postings {
		if len(list) < 2 || b.common[term] {
			continue
		}
		idf := b.idf(len(list))
		for _, p := range list {
			b.keyTerms[p.doc] = append(b.keyTerms[p.doc], keyTerm{int32(term), p.whole * idf})
		}
	}
	for doc, terms := range b.keyTerms {
		slices.SortFunc(terms, func(a, b keyTerm) int { return cmp.Or(cmp.Compare(b.weight, a.weight), int(a.id-b.id)) })
		b.keyTerms[doc] = slices.Clone(terms[:min(len(terms), maxKeyTerms)])
	}
}

// sortPhrases is a radix sort, which keeps indexing linear. Phrases arrive in document order.
func (b *indexer) sortPhrases() {
	scratch := make([]phrase, len(b.phrases))
	byFirst := func(p phrase) int32 { return p.first }
	starts := func(phrases []phrase, key func(phrase) int32) []int {
		at := make([]int, len(b.terms)+1)
		for _, p := range phrases {
			at[key(p)+1]++
		}
		for i := range len(b.terms) {
			at[i+1] += at[i]
		}
		return at
	}
	pass := func(from, to []phrase, key func(phrase) int32) {
		next := starts(from, key)
		for _, p := range from {
			to[next[key(p)]] = p
			next[key(p)]++
		}
	}
	pass(b.phrases, scratch, func(p phrase) int32 { return p.second })
	pass(scratch, b.phrases, byFirst)
	b.phrases = slices.Clone(slices.Compact(b.phrases))
	b.phraseStarts = starts(b.phrases, byFirst)
}

// idf is the weight of a term that n documents hold.
func (ix *textIndex) idf(n int) float32 {
	return float32(math.Log(1 + (float64(ix.size+unseenDocuments-n)+0.5)/(float64(n)+0.5)))
}

// find returns a term's posting for one document, which is zero if the document lacks the term.
func (ix *textIndex) find(term, doc int32) posting {
	list := ix.postings[term]
	if i, found := slices.BinarySearchFunc(list, doc, func(p posting, doc int32) int { return int(p.doc - doc) }); found {
		return list[i]
	}
	return posting{}
}

// dampen makes each further use of a word count for less.
func dampen(count float32) float32 { return float32(1 + math.Log(float64(count))) }

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// times is for a product that is then added to. Without the conversion, some processors would round once and others twice.
func times(a, b float32) float32 { return float32(a * b) }
