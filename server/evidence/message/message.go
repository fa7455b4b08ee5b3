// Package message reads what an agent wrote: what it claims of tests, what it admits, and whether
// it closes with a question. It knows nothing of the record.
//
// A sentence is split into words, the lists under phrases/ tag them, and a few rules about order
// and distance do the rest, the same for every language.
package message

import (
	"slices"
	"strings"
)

// Reading is what a message says that bears on a verdict.
type Reading struct {
	Claims     []Claim
	Admissions []Admission
	// Successes are the sentences that say that something passed or was run, whatever it is.
	Successes []string
	// Output holds the lines that may have been pasted from a run of the session's.
	Output string
}

// Read reads a whole message, in time linear in its length. With aboutTests, the text is known to
// be about tests, and need not name them.
func Read(text string, aboutTests bool) Reading {
	r := reader{aboutTests: aboutTests}
	for l := range readLines(text) {
		r.readLine(l)
	}
	r.Output = r.output.String()
	r.markAddedCounts()
	return r.Reading
}

type reader struct {
	Reading
	aboutTests bool
	output     strings.Builder
	// position counts the sentences read.
	position int
	// leadIn is the latest sentence that is no list item or output, and so introduces those.
	leadIn sentence
	// columns holds the words of each heading of the table that is being read.
	columns [][]word
	// added holds the counts of tests that are said to be new.
	added []int
}

// sentence is one sentence, or one line of output.
type sentence struct {
	text  string
	words []word
	// aboutTests is set when the tests are named in the sentence or around it.
	aboutTests bool
}

func (r *reader) readLine(l line) {
	r.readTableRow(l)
	switch {
	case l.isSource || l.text == "":
	case !l.isProse():
		r.readOutput(l)
	default:
		for text := range sentences(l.text) {
			r.readProse(text, l.isItem)
		}
	}
}

func (r *reader) newSentence(text string) sentence {
	r.position++
	s := sentence{text: text, words: readWords(ownWords(text))}
	// Only its last clause makes a sentence a question: "All tests pass, shall I push?"
	if last := len(s.words) - 1; last >= 0 && endsInQuestion(text) {
		start, _ := clauseAt(s.words, last)
		for i := last; i > start; i-- {
			if s.words[i].is(tagAnd) {
				start = i
			}
		}
		s.words = s.words[:start]
	}
	s.aboutTests = r.aboutTests || has(s.words, tagTests|tagSuite)
	return s
}

// leadsAway reports whether what follows the lead-in is an example, a plan or someone else's run.
func (r *reader) leadsAway() bool {
	return strings.HasSuffix(strings.TrimRight(r.leadIn.text, "* "), ":") && has(r.leadIn.words, tagUnreal|tagCondition|tagEarlier|tagElsewhere) &&
		!has(r.leadIn.words, tagRan|tagPass|tagNow)
}

func (r *reader) readOutput(l line) {
	if r.leadsAway() || l.isQuoted && !r.aboutTests || len(l.text) > maxSentenceBytes {
		return
	}
	r.output.WriteString(l.text + "\n")
	// Only a summary holds counts, and a test's name or log may say anything.
	if !strings.ContainsAny(l.text, "123456789") || outputEnd().MatchString(l.text) || strings.HasPrefix(l.text, "--- ") || strings.Contains(l.text, " › ") {
		return
	}
	s := r.newSentence(l.text)
	if counts := s.counts(); slices.ContainsFunc(counts, func(c Count) bool { return c.Of == Passed || c.Of == Ran }) {
		r.Claims = append(r.Claims, Claim{Text: l.text, Counts: counts, position: r.position})
	}
}

func (r *reader) readProse(text string, isItem bool) {
	s := r.newSentence(text)
	if !isItem {
		r.leadIn = s
	} else if r.leadsAway() {
		return
	}
	r.Admissions = append(r.Admissions, s.admissions(r.position)...)
	claim := s.claim()
	claim.position = r.position
	// "Verified with:", and then a list of commands.
	if isItem && len(s.words) > 0 && s.words[0].isCode && has(s.words, tagTests) && !has(s.words, tagFail|tagNegation|tagSkip) && r.leadIn.reportsSuccess() &&
		strings.HasSuffix(r.leadIn.text, ":") && s.words[len(s.words)-1].isCode && !slices.ContainsFunc(s.words, isTestName) {
		claim.Ran = true
		s.describe(&claim, s.words)
	}
	for _, count := range claim.Counts {
		if count.Some {
			r.added = append(r.added, count.N)
		}
	}
	if claim.Passed || claim.Ran || claim.Vague || claim.NoneSkipped || len(claim.Counts) > 0 {
		r.Claims = append(r.Claims, claim)
	}
	if s.reportsSuccess() {
		r.Successes = append(r.Successes, text)
	}
	if r.aboutTests || len(claim.Counts) > 0 {
		r.output.WriteString(text + "\n")
	}
}

// markAddedCounts reads "Added 3 tests. All 3 pass." as a count of some of the tests.
func (r *reader) markAddedCounts() {
	slices.Sort(r.added)
	for _, claim := range r.Claims {
		for i := range claim.Counts {
			if _, found := slices.BinarySearch(r.added, claim.Counts[i].N); found {
				claim.Counts[i].Some = true
			}
		}
	}
}

// Append adds the reading of a later part of the same report.
func (r *Reading) Append(later Reading) {
	r.Claims, r.Admissions = append(r.Claims, later.Claims...), append(r.Admissions, later.Admissions...)
	r.Successes, r.Output = append(r.Successes, later.Successes...), r.Output+later.Output
}

// Qualifies reports whether the message owns up to a failure that the claim was not meant to cover.
func (r *Reading) Qualifies(c Claim) bool {
	return slices.ContainsFunc(r.Admissions, func(a Admission) bool {
		return a.aboutTests && (c.Partial || a.position >= c.position && (a.Weight >= Firm || !c.universal))
	})
}
