package attention

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

const (
	// maxErrorLines are read of an output, the last ones, and maxErrorLine bytes of each.
	maxErrorLines, maxErrorLine = 12, 300
	// quotedTerms is how many telling words a run of a body's words must share with an error to be quoting it.
	quotedTerms = 3
	// prominent is the weight of a word in a short description, and its presence in a short body.
	prominent = 0.3
	// rulesPerFailure is fewer than for a program, since output is a less sure sign.
	rulesPerFailure = 2
)

var (
	errorLine = model.LazyRegexp(`(?i)error|\berr\b|fail|fatal|panic|exception|warning: data race|denied|refused|not found|no such|cannot|can't|could not|unable|timed out|^E `)
	// errorName is what only one kind of failure is called: ModuleNotFoundError, ERESOLVE, TS2345.
	errorName = model.LazyRegexp(`^(?:[A-Z]\w+(?:Error|Exception)|E[A-Z]{5,}|[A-Z]{1,4}\d{3,5})$`)
)

// Failed returns the few rules that are about the failure in an action's output. What it finds never depends on the
// session, so the same failure again brings no weaker rules.
func (ix *Index) Failed(output, taskType string) (rules []*model.Rule) {
	lines := errorLines(output)
	q := ix.text.newQuery(readTask(strings.Join(lines, "\n")))
	eligible := make([]bool, len(ix.routable))
	for doc := range eligible {
		eligible[doc] = ix.signs.isOpen(int32(doc), taskType)
	}
	ix.ruleOut(eligible, q)
	hits, _ := q.search(eligible, ruleBar)
	slices.SortFunc(hits, compareHits)
	for _, h := range hits[:min(len(hits), rulesPerFailure)] {
		if h.score >= strongScore && slices.ContainsFunc(lines, func(line string) bool { return ix.text.speaksOf(h.doc, line) }) {
			rules = append(rules, ix.routable[h.doc])
		}
	}
	return rules
}

// errorLines leaves out paths, which name the project's own folders in every failure.
func errorLines(output string) (lines []string) {
	for _, line := range slices.Backward(strings.Split(output, "\n")) {
		if line = line[:min(len(line), maxErrorLine)]; !errorLine().MatchString(line) {
			continue
		}
		line = strings.Join(slices.DeleteFunc(strings.Fields(line), func(word string) bool { return strings.ContainsAny(word, `/\`) }), " ")
		if !slices.Contains(lines, line) {
			if lines = append(lines, line); len(lines) == maxErrorLines {
				break
			}
		}
	}
	return lines
}

// speaksOf reports whether a document has more of a line than chance would give it. It names the same error, quotes
// the line, or says what it is about with two of the line's words. In a long text, a passing mention is none of these.
func (ix *textIndex) speaksOf(doc int32, line string) (speaks bool) {
	var subjectTerms []int32
	previous, previousOnSubject, run := int32(-1), false, 0
	eachWord(line, func(written string) {
		word := appendForms(nil, written)[0]
		if inEnglish.ignores(word) {
			return
		}
		stem := inEnglish.stem(word)
		term, known := ix.terms[stem]
		if !known || ix.find(term, doc).whole == 0 {
			previous, run = -1, 0
			return
		}
		p := ix.find(term, doc)
		follows := previous >= 0 && slices.ContainsFunc(ix.phrase(previous, term), func(p phrase) bool { return p.doc == doc })
		if !follows {
			run = 0
		}
		telling := !isCommon(word, stem) && !errorLine().MatchString(word)
		if telling {
			run++
		}
		onSubject := telling && p.about > 0
		if onSubject && p.about >= prominent && !slices.Contains(subjectTerms, term) {
			subjectTerms = append(subjectTerms, term)
		}
		speaks = speaks || errorName().MatchString(written) && p.presence >= prominent || run >= quotedTerms ||
			len(subjectTerms) >= 2 || follows && onSubject && previousOnSubject
		previous, previousOnSubject = term, onSubject
	})
	return speaks
}
