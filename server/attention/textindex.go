package attention

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/markdown"
)

// BM25's customary constants.
const (
	saturation = 1.2
	lengthBias = 0.75
)

// How many times over a word counts, by where it stands.
const (
	nameWeight    = 4
	summaryWeight = 3
	headingWeight = 2
)

const (
	// passageTerms is the length at which a passage ends even without a heading.
	passageTerms = 60
	// shortRule is the length, in terms, past which one mention of a word means less and less.
	shortRule = 100
	// unseenDocuments are imagined beside the real ones, so that a word in two rules of three keeps some weight.
	unseenDocuments = 10
)

// document is the text of a rule or a skill.
type document struct{ name, description, body string }

// posting is what one term adds to one document's score under each ranker.
type posting struct {
	doc          int32
	bm25, cosine float32
	// about is the BM25 weight within the name and the description alone; zero if the term is in neither.
	about float32
	// presence is how much the document is about the term, from 0 to 1, whatever other documents hold.
	presence float32
}

// passagePosting is what one term adds to one passage's score.
type passagePosting struct {
	passage int32
	bm25    float32
}

// phrase is an occurrence of two terms in a row.
type phrase struct{ first, second, doc int32 }

// textIndex is an inverted index over documents, their passages and their two-word phrases.
type textIndex struct {
	size  int
	terms map[string]int32
	// vocabulary holds the keys of terms, sorted.
	vocabulary []string
	// hasLanguage says which stemmers made the terms.
	hasLanguage [2]bool
	postings    [][]posting
	passages    [][]passagePosting
	// passageStarts numbers each document's first passage, and ends with the count of them all.
	passageStarts []int
	// phrases is sorted by first term, second term and document, with no repeats.
	phrases []phrase
	// phraseStarts says where in phrases each term's own begin.
	phraseStarts []int
	// stacks holds those that each document's name and description speak of.
	stacks []stacks
	// lengths counts the terms of each document's body.
	lengths []float32
}

// indexer holds what is needed only while an index is built. Until finish, postings hold raw counts.
type indexer struct {
	*textIndex
	// words caches the terms of each word as written, since stemming is most of the work.
	words                        [2]map[string][]int32
	aboutLengths, passageLengths []float32
	language                     language
	doc                          int32
}

func newTextIndex(documents []document) *textIndex {
	b := indexer{
		textIndex:    &textIndex{size: len(documents), terms: map[string]int32{}, passageStarts: []int{0}, lengths: make([]float32, len(documents))},
		words:        [2]map[string][]int32{{}, {}},
		aboutLengths: make([]float32, len(documents)),
	}
	for i, d := range documents {
		b.doc = int32(i)
		b.addDocument(d)
		b.passageStarts = append(b.passageStarts, len(b.passageLengths))
	}
	b.weighDocuments()
	b.weighPassages()
	b.sortPhrases()
	b.vocabulary = slices.Sorted(maps.Keys(b.terms))
	return b.textIndex
}

func (b *indexer) addDocument(d document) {
	b.language = detectLanguage(d.description + "\n" + d.body[:min(len(d.body), languageSample)])
	b.hasLanguage[b.language] = true
	b.stacks = append(b.stacks, stacksIn(d.name+" "+d.description))
	b.startPassage()
	b.addText(d.name, nameWeight, true)
	b.addText(d.description, summaryWeight, true)
	inUsage, titled := false, false
	// With no description the opening line counts for more, and with no title either it stands for one.
	opening := d.description == ""
	for _, l := range markdown.Lines(strings.TrimSuffix(d.body, "\n")) {
		line := strings.TrimSpace(l.Text)
		if b.passageLengths[len(b.passageLengths)-1] >= passageTerms {
			b.startPassage()
		}
		switch {
		case line == "":
		case l.Kind != markdown.Prose:
			b.addText(line, 1, false)
		case strings.HasPrefix(strings.TrimLeft(line, "#"), " "):
			if b.passageLengths[len(b.passageLengths)-1] >= passageTerms/3 {
				b.startPassage()
			}
			inUsage = announcesUsage(line)
			b.addText(line, headingWeight, !titled)
			titled = true
		case inUsage || opening:
			b.addText(line, headingWeight, opening && !titled && len(line) < 2*maxSummary)
			opening, titled = false, true
		default:
			b.addText(line, 1, false)
			titled = true
		}
	}
}

// announcesUsage reports whether a heading opens a passage on when the document applies.
func announcesUsage(heading string) bool {
	heading = strings.ToLower(heading)
	cues := []string{"when to", "use when", "use this", "use case", "applies", "trigger", "symptom", "purpose", "overview", "quand ", "objectif"}
	return !strings.Contains(heading, " not ") && slices.ContainsFunc(cues, func(cue string) bool { return strings.Contains(heading, cue) })
}

func (b *indexer) startPassage() {
	b.passageLengths = append(b.passageLengths, 0)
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
			b.postings, b.passages = append(b.postings, nil), append(b.passages, nil)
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
	if about {
		p.about += weight
		b.aboutLengths[b.doc] += weight
	} else {
		p.bm25 += weight
		b.lengths[b.doc]++
	}

	passage := int32(len(b.passageLengths) - 1)
	if list := b.passages[term]; len(list) == 0 || list[len(list)-1].passage != passage {
		b.passages[term] = append(list, passagePosting{passage: passage})
	}
	b.passages[term][len(b.passages[term])-1].bm25++
	b.passageLengths[passage]++
}

// weighDocuments turns counts into weights: BM25F over both fields, BM25 over one, and unit TF-IDF vectors.
func (b *indexer) weighDocuments() {
	body, about := lengthNorms(b.lengths), lengthNorms(b.aboutLengths)
	squares := make([]float64, b.size)
	for term, list := range b.postings {
		idf := b.idf(len(list))
		for i := range list {
			p := &list[i]
			p.cosine = float32(1+math.Log(float64(max(p.bm25+p.about, 1)))) * idf
			squares[p.doc] += float64(p.cosine * p.cosine)
			p.presence = 1
			if p.about == 0 {
				p.presence = p.bm25 / (p.bm25 + max(1, b.lengths[p.doc]/shortRule))
			}
			p.bm25 = saturate(p.bm25/body[p.doc] + p.about/about[p.doc])
			p.about = saturate(p.about / summaryWeight / about[p.doc])
		}
		b.postings[term] = slices.Clone(list)
	}
	for _, list := range b.postings {
		for i := range list {
			list[i].cosine /= float32(math.Sqrt(squares[list[i].doc]))
		}
	}
}

func (b *indexer) weighPassages() {
	norms := lengthNorms(b.passageLengths)
	for term, list := range b.passages {
		for i := range list {
			// A short passage is a fragment, not a concise text: it earns nothing for its length.
			list[i].bm25 = saturate(list[i].bm25 / max(norms[list[i].passage], 1))
		}
		b.passages[term] = slices.Clone(list)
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

func saturate(count float32) float32 { return count * (saturation + 1) / (count + saturation) }

func lengthNorms(lengths []float32) []float32 {
	var total float64
	for _, length := range lengths {
		total += float64(length)
	}
	mean := max(total/float64(max(len(lengths), 1)), 1)
	norms := make([]float32, len(lengths))
	for i, length := range lengths {
		norms[i] = float32(1 - lengthBias + lengthBias*float64(length)/mean)
	}
	return norms
}
