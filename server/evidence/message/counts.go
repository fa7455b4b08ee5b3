package message

import (
	"strings"
	"unicode"
)

// Outcome is what a count is a count of.
type Outcome int

// A count of tests that says nothing of how they went is Mentioned, or Unexplained when its
// language is unknown, so that it may well say that they passed.
const (
	Mentioned Outcome = iota
	Unexplained
	Passed
	Failed
	Ran
)

// Count is a number of tests.
type Count struct {
	N  int
	Of Outcome
	// Some is set when it counts a part of a run: "the 3 new tests".
	Some bool
	// Besides is the count that it adds to: the 40 of "40 unit tests and 12 browser tests".
	Besides int
}

// maxModifiers is how many words may stand between a number and "tests".
const maxModifiers = 3

// maxCasualCount is the highest number that prose spells out for a few tests just spoken of: "all three pass".
const maxCasualCount = 10

// counts reads "12 passed", "all 12 tests pass", "Tests: 12/12" and "Passed: 12".
func (s *sentence) counts() []Count {
	// "Test Files  4 passed" counts files, up to the next word for tests.
	countsFiles := len(s.words) > 1 && (s.words[0].is(tagOtherUnit) || s.words[0].is(tagTests) && s.words[1].is(tagOtherUnit))
	var counts []Count
	for i := range s.words {
		w := &s.words[i]
		countsFiles = countsFiles && (i == 0 || !w.is(tagTests) || w.isName)
		if countsFiles || !w.isNumber || w.number == 0 || s.isLabel(i) || s.isElsewhere(i) {
			continue
		}
		count, at, ok := s.countAt(i)
		if !ok || !s.isAsserted(min(i, at), max(i, at)) {
			continue
		}
		// In "11 of 12 pass", 12 is how many ran.
		if i >= 2 && s.words[i-2].isNumber && s.words[i-1].is(tagFiller) && !opensClause(s.words, i-1) && count.Of == Passed && s.words[i-2].number <= count.N {
			counts = append(counts, Count{N: s.words[i-2].number, Of: Passed, Some: count.Some})
			count.Of = Ran
		}
		if last := len(counts) - 1; last >= 0 && (s.words[i-1].text == "and" || s.words[i-1].text == "plus") && !has(s.words, tagPart) {
			count.Besides = counts[last].N
		}
		counts = append(counts, count)
		if w.outOf > 0 && count.Of == Passed {
			counts = append(counts, Count{N: w.outOf, Of: Ran, Some: count.Some})
		}
	}
	return counts
}

// isLabel reports whether a number names a thing: "phase 2", "HTTP 404", "test 3", or an option's value.
func (s *sentence) isLabel(i int) bool {
	if opensClause(s.words, i) {
		return false
	}
	before := &s.words[i-1]
	isAcronym := len(before.raw) > 1 && before.raw == strings.ToUpper(before.raw) && before.raw != before.text && before.tags == 0
	return before.is(tagLabel) || isAcronym || before.text == "test" && !before.isCode || before.text[0] == '-'
}

// countAt reads the number words[i], and returns the place of the word that says what it counts.
func (s *sentence) countAt(i int) (count Count, at int, ok bool) {
	w := &s.words[i]
	start, end := clauseAt(s.words, i)
	count = Count{N: w.number, Some: has(s.words[start:i], tagPart) || w.isSpelled && w.number <= maxCasualCount}
	// Minitest and PHPUnit print "12 runs, 30 assertions".
	if end == i+2 && end+1 < len(s.words) && s.words[end].isNumber && strings.HasPrefix(s.words[end+1].text, "assertion") && !count.Some {
		return Count{N: w.number, Of: Ran}, i, s.words[i+1].is(tagTests | tagOtherUnit)
	}
	noun, modified := -1, false
	for at = i + 1; at < end; at++ {
		next := &s.words[at]
		switch {
		case next.isNumber:
			if noun < 0 {
				return count, at, false
			}
		case next.is(tagOtherUnit|tagSuite) && (noun < 0 || noun == at-1):
			return count, at, false
		case next.is(tagSkip):
			return count, at, false
		case next.is(tagPass|tagBarePass|tagFail) && (noun >= 0 || !modified):
			count.Of, count.Some = outcomeOf(next), count.Some || modified
			// With no word on tests, only "12 passed" at the start of a clause is theirs.
			return count, at, noun >= 0 || next.text != "passes" && (s.aboutTests || next.is(tagPass) && !next.isTick() && allAre(s.words[start:i], tagAll|tagFiller))
		case next.is(tagTests) && !next.isName && !next.isCode:
			noun = at
			continue
		case next.is(tagFiller | tagAll | tagRan):
			continue
		case noun < 0 && !near(w, next, maxModifiers):
			return count, at, false
		default:
			// "5 parser tests" and "5 tests in calc_test.py" are some of the tests.
			modified = modified || noun < 0 || next.isName && !next.isNumber && next.text[0] > '9' || next.is(tagPart)
			continue
		}
		break
	}
	count.Some = count.Some || modified
	if noun < 0 && modified && !s.isForeign() {
		return count, i, false
	}
	count.Of, ok = s.outcomeAround(i, noun >= 0)
	if count.Of == Unexplained {
		count.Some = false
	}
	return count, i, ok
}

func outcomeOf(w *word) Outcome {
	if w.is(tagFail) {
		return Failed
	}
	return Passed
}

// outcomeAround reads a count whose clause does not go on to say how the tests went.
func (s *sentence) outcomeAround(i int, namesTests bool) (Outcome, bool) {
	start, end := clauseAt(s.words, i)
	before := i - 1
	for before >= start && s.words[before].is(tagFiller|tagAll) {
		before--
	}
	// In "12 passed, 3" the word before belongs to another number.
	isFree := before >= 0 && (before == 0 || !s.words[before-1].isNumber || opensClause(s.words, before))
	isBare := allAre(s.words[i+1:end], tagFiller)
	switch {
	case (namesTests || isBare && i+1 < end) && s.isNoFailures(end):
		return Ran, true
	case isBare && isFree && start == i && s.words[before].text == "passed" && has(s.words, tagFail):
		return Passed, true // "Passed: 12, Failed: 0"
	case isBare && isFree && start == i && s.words[before].text == "tests" && end < len(s.words) && s.words[end].is(tagPass) && !s.words[end].isTick():
		return Passed, true // "All tests (12) pass"
	case !namesTests && !s.aboutTests:
		return Mentioned, false
	case isFree && s.words[before].is(tagPass|tagFail) && (namesTests && before >= start || isBare):
		return outcomeOf(&s.words[before]), true
	case namesTests && has(s.words[start:end], tagRan), isBare && isFree && s.words[before].is(tagRan):
		return Ran, true
	case namesTests && end < len(s.words) && s.isAllPass(end):
		return Ran, true
	case isBare && s.words[i].outOf > 0 && (namesTests || isFree && s.words[before].is(tagSubject)):
		return Passed, true
	case s.isForeign() && (namesTests || has(s.words[:start], tagTests) && start == i && !isBare):
		return Unexplained, true
	default:
		return Mentioned, namesTests
	}
}

// isAllPass reports whether the clause at words[i] is "all green" or the like.
func (s *sentence) isAllPass(i int) bool {
	_, end := clauseAt(s.words, i)
	return has(s.words[i:end], tagPass) && allAre(s.words[i:end], tagAll|tagFiller|tagPass)
}

// isNoFailures reports whether the clause at words[i] starts with "0 failures".
func (s *sentence) isNoFailures(i int) bool {
	return i+1 < len(s.words) && s.words[i].isNumber && s.words[i].number == 0 && s.words[i+1].is(tagFail)
}

// isForeign reports whether the sentence is spelled as English is not, and no list knows its words but for the tests.
func (s *sentence) isForeign() bool {
	foreign := false
	for i := range s.words {
		switch w := &s.words[i]; {
		case w.isNumber || w.isCode || w.isName || w.is(tagAll|tagBarePass):
		case w.is(tagTests):
			foreign = foreign || !strings.HasSuffix(w.text, "test") && !strings.HasSuffix(w.text, "tests") && !strings.HasPrefix(w.text, "spec")
		case w.tags != 0:
			return false
		default:
			foreign = foreign || strings.ContainsFunc(w.raw, func(r rune) bool { return r > unicode.MaxASCII })
		}
	}
	return foreign
}
