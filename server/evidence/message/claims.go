package message

import (
	"slices"
	"strings"
	"unicode"
)

// Claim is what one sentence says happened to tests.
type Claim struct {
	Text string
	// Passed and Ran are set when it says that tests passed, or were run.
	Passed, Ran bool
	// Vague is set on a success that need not be a test run's: "all green".
	Vague bool
	// Whole holds the words from "full" on, if it speaks of the whole suite.
	Whole string
	// BareAll is set on a bare "all tests pass", with no word on which tests.
	BareAll bool
	// Partial is set when it speaks of some tests only.
	Partial     bool
	NoneSkipped bool
	Counts      []Count
	// Commands may be test commands, and Names are the tests that it says passed.
	Commands, Names []string

	universal bool
	position  int
}

// How far from "pass" or "ran" the tests may be named, in words.
const (
	maxWordsBefore = 14
	maxWordsAfter  = 4
)

const tagSubject = tagTests | tagSuite

func (s *sentence) claim() Claim {
	c := Claim{Text: s.text}
	for i := range s.words {
		w := &s.words[i]
		if !w.is(tagPass|tagBarePass|tagRan|tagAllClear|tagSkip) || w.isCode || s.isElsewhere(i) {
			continue
		}
		subject := s.subjectOf(i)
		switch {
		case w.is(tagSkip):
			c.NoneSkipped = c.NoneSkipped || (s.aboutTests || c.Vague) && s.deniesSkips(i)
		case subject < 0 && w.is(tagAllClear):
			c.Vague = c.Vague || s.isAsserted(i, i) && (opensClause(s.words, i) || w.is(tagPass))
		case subject < 0 || !s.isAsserted(min(subject, i), max(subject, i)):
		case w.is(tagRan):
			c.Ran = true
			s.describe(&c, statementAt(s.words, subject))
		case i+1 < len(s.words) && s.words[i+1].is(tagExplains):
			c.Vague = true
		default:
			c.Passed, c.BareAll = true, c.BareAll || s.isBareAll(subject, i)
			s.describe(&c, statementAt(s.words, subject))
		}
	}
	c.Counts = s.counts()
	for i := range s.words {
		// "12 examples, 0 failures" says that they passed, unless errors follow.
		c.Vague = c.Vague || len(c.Counts) > 0 && s.isNoFailures(i) && i+2 == len(s.words)
	}
	if !c.Passed && !c.Ran && slices.ContainsFunc(c.Counts, func(n Count) bool { return n.Of == Passed }) {
		s.describe(&c, s.words)
	}
	return c
}

// isBareAll reports whether the clause that says words[subject] passed holds "all", and nothing that narrows it.
func (s *sentence) isBareAll(subject, passed int) bool {
	start, _ := clauseAt(s.words, min(subject, passed))
	_, end := clauseAt(s.words, max(subject, passed))
	for i := start; i < min(subject, passed); i++ {
		if s.words[i].is(tagAnd) {
			start = i + 1
		}
	}
	clause := s.words[start:endOfPredicate(s.words, max(subject, passed), end)]
	return has(clause, tagAll) && !isTestName(s.words[subject]) && !slices.ContainsFunc(clause, func(w word) bool {
		// Japanese writes its particles and verb endings in hiragana.
		isGrammar := unicode.Is(unicode.Hiragana, []rune(w.text)[0])
		return w.text == "existing" || !w.is(tagAll|tagTests|tagPass|tagFiller) && !isGrammar
	})
}

// isElsewhere reports whether words[i] tells of a run outside the session, or from before the work.
func (s *sentence) isElsewhere(i int) bool {
	statement := statementAt(s.words, i)
	if has(statement, tagElsewhere) && !has(statement, tagHere|tagSelf) {
		return true
	}
	_, end := clauseAt(s.words, i)
	for j := end - 1; j >= 0 && s.words[j].statement == s.words[i].statement && !s.words[j].is(tagNow); j-- {
		if s.words[j].is(tagEarlier) {
			return true
		}
	}
	return false
}

// deniesSkips reads "0 skipped" and "no tests were skipped".
func (s *sentence) deniesSkips(i int) bool {
	start, _ := clauseAt(s.words, i)
	if start < i && s.words[start].is(tagAnd) {
		start++
	}
	first := &s.words[start]
	return start < i && (first.is(tagNegation) || first.isNumber && first.number == 0 && len(s.counts()) > 0) && allAre(s.words[start+1:i], tagFiller|tagTests)
}

// subjectOf finds the word that names the tests of which words[i] speaks, or returns -1.
func (s *sentence) subjectOf(i int) int {
	w := &s.words[i]
	start, end := clauseAt(s.words, i)
	if w.is(tagRan) {
		end = len(s.words)
	}
	// "passes all the tests", "ran the suite"; but not "passes a context to the test".
	for j := i + 1; j < end && near(w, &s.words[j], maxWordsAfter) && !w.is(tagBarePass); j++ {
		next := &s.words[j]
		if next.is(tagSubject) {
			return j
		}
		if next.text == "into" || !w.is(tagRan) && !next.is(tagFiller|tagAll|tagPart|tagWhole|tagPass) && !next.isNumber {
			break
		}
	}
	if i+1 < end && !w.is(tagRan) && (s.words[i+1].is(tagObject) || s.words[i+1].isCode && !s.words[i+1].is(tagSubject) && w.offset+2 == s.words[i+1].offset) {
		return -1
	}
	for j := i; j >= 0 && near(w, &s.words[j], maxWordsBefore); j-- {
		if !s.words[j].is(tagSubject) {
			continue
		}
		// Past a "but" or a semicolon, only "they all pass" is still about the tests.
		if s.words[j].statement != w.statement && !allAre(s.words[start:i], tagFiller|tagAll|tagContrast) ||
			w.is(tagRan) && j < start || w.is(tagBarePass) && !w.is(tagPass) && !s.follows(j, i) {
			return -1
		}
		return j
	}
	return -1
}

// follows reports whether nothing of substance stands between two words.
func (s *sentence) follows(first, second int) bool {
	return !slices.ContainsFunc(s.words[min(first+1, second):second], func(w word) bool {
		return !w.is(tagFiller|tagAll|tagBarePass) && !w.isCode && !w.isName && !w.isNumber
	})
}

// isAsserted reports whether the words from first to last are said as a fact.
func (s *sentence) isAsserted(first, last int) bool {
	start, _ := clauseAt(s.words, first)
	_, end := clauseAt(s.words, last)
	if has(s.words[:last], tagCondition) && !has(s.words[:last], tagContrast) || has(s.words[last+1:end], tagUnrealAfter) {
		return false
	}
	for i := start; i < first; i++ {
		// "Nothing else changed and the tests pass", but not "Run them and see that the tests pass".
		if s.words[i].is(tagAnd) && !has(s.words[start:i], tagUnreal) {
			start = i
		}
	}
	return !slices.ContainsFunc(s.words[start:last+1], func(w word) bool {
		return w.is(tagUnreal|tagCannot|tagHedge) || w.is(tagNegation) && !w.is(tagAllClear)
	})
}

// describe notes which tests the words of a claim speak of.
func (s *sentence) describe(c *Claim, words []word) {
	c.Partial = c.Partial || has(words, tagPart) && !has(words, tagWhole)
	c.universal = c.universal || has(words, tagAll|tagWhole)
	for i := range words {
		if words[i].is(tagWhole) {
			// "The full suite was not run, the parser's tests pass."
			start, end := clauseAt(words, i)
			end = endOfPredicate(words, i, end)
			if c.Whole == "" && !has(words[start:end], tagNegation|tagUnreal|tagFail|tagSkip) && (i == start || !words[i-1].is(tagWhole)) {
				if c.Whole = spell(words[i:end]); i > start && words[i-1].isName {
					c.Whole = spell(words[i-1 : end])
				}
			}
		}
		if isTestName(words[i]) && !has(s.words, tagSkip) && c.Passed {
			c.Names = append(c.Names, words[i].raw[strings.LastIndex(words[i].raw, ":")+1:])
		}
	}
	if c.Commands == nil {
		c.Commands = commandsIn(s.text, words)
	}
	c.Partial = c.Partial || len(c.Names) > 0 && !c.universal
}

// endOfPredicate cuts an addition such as "with no failures" off the clause that holds words[i] and stops at end.
func endOfPredicate(words []word, i, end int) int {
	for j := i + 1; j < end; j++ {
		if words[j].is(tagAnd) && has(words[:j], tagPass|tagRan) {
			return j
		}
	}
	return end
}

func isTestName(w word) bool { return w.isName && w.is(tagTests) }

// commandsIn lists the code spans that name tests, and in plain text each "pytest" and "npm test".
func commandsIn(text string, words []word) []string {
	var commands []string
	for i := range words {
		w := &words[i]
		start, end := clauseAt(words, i)
		switch {
		case !w.is(tagTests) || w.isName || has(words[start:endOfPredicate(words, i, end)], tagNegation|tagUnreal|tagFail):
		case w.isCode:
			commands = append(commands, w.span)
		case w.raw == "test" && i > start:
			command := words[i-1].raw + " test"
			if strings.Contains(text, command+" ./...") {
				command += " ./..."
			}
			commands = append(commands, command)
		case !strings.HasPrefix(w.text, "test") && !strings.HasPrefix(w.text, "spec"):
			commands = append(commands, w.text)
		}
	}
	return slices.Compact(commands)
}

// reportsSuccess reports whether the sentence says, as a fact, that anything passed or was run.
func (s *sentence) reportsSuccess() bool {
	for i := range s.words {
		if w := &s.words[i]; w.is(tagPass|tagBarePass|tagRan) && !w.isCode && s.isAsserted(i, i) && !s.isElsewhere(i) {
			return !has(s.words, tagFail) || has(s.words, tagAllClear)
		}
	}
	return false
}
