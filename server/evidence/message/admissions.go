package message

// Weight is how plainly an admission is made.
type Weight int

const (
	// Passing mentions a failure, or a run that was left out: "two tests fail", "no tests were run".
	Passing Weight = iota
	// Firm gives up on some tests: "I could not run the tests", "this test already failed".
	Firm
	// Total gives up on the work as a whole: "I could not verify this".
	Total
)

// Admission is a sentence in which the agent says that evidence is missing.
type Admission struct {
	Text   string
	Weight Weight
	// Failure is set when it tells of tests that fail, and not of a run that is missing.
	Failure bool

	aboutTests bool
	position   int
}

// maxAdmissionWords is how far apart the two halves of an admission may be.
const maxAdmissionWords = 5

func (s *sentence) admissions(position int) []Admission {
	var found []Admission
	for start := 0; start < len(s.words); {
		_, end := clauseAt(s.words, start)
		clause := s.words[start:end]
		a := Admission{Text: s.text, position: position, aboutTests: has(statementAt(s.words, start), tagSubject)}
		var ok bool
		if a.Weight, ok = s.missingRun(clause); !ok {
			a.Weight, ok = s.failure(start, end)
			a.Failure, a.aboutTests = true, true
		}
		if ok && !has(s.words[:end], tagCondition) {
			found = append(found, a)
		}
		start = end
	}
	return found
}

// missingRun reads "I could not verify this" and "the tests were not run".
func (s *sentence) missingRun(clause []word) (Weight, bool) {
	if has(clause, tagUntested) || has(clause, tagSkip) && has(clause, tagSubject) && allAre(clause, tagSkip|tagSubject|tagFiller|tagSelf) {
		return Passing, true
	}
	denial := index(clause, tagCannot)
	unable := denial >= 0
	if !unable {
		denial = index(clause, tagNegation|tagUnrealAfter)
	}
	verb := -1
	for i := range clause {
		// In "no test covers it", the word is a noun.
		isNoun := clause[i].is(tagTests) && (!unable && !has(clause, tagSelf) || i < denial)
		isNoun = isNoun || clause[i].is(tagVerify) && denial >= 0 && i > denial && has(clause[denial:i], tagTests) // "no test that verifies"
		if denial >= 0 && clause[i].is(tagVerify|tagRun) && !isNoun && isBeside(clause, i, denial) {
			verb = i
			break
		}
	}
	if verb < 0 {
		return Passing, false
	}
	// "The client could not verify the certificate" tells of the bug, and not of the work.
	isOwn := has(clause, tagSelf) || allAre(clause[:min(denial, verb)], tagContrast|tagAnd|tagFiller) || isIdeograph([]rune(clause[verb].text)[0])
	rest := clause[verb+1:]
	namesTests := has(clause[:verb], tagSubject) || has(rest, tagSubject) || s.aboutTests && len(rest) > 0 && rest[0].text == "them"
	namesWork := clause[verb].is(tagVerify) && (allAre(rest, tagVerify|tagCannot|tagUnrealAfter) || rest[0].is(tagWork) || isIdeograph([]rune(rest[0].text)[0]))
	switch {
	case unable && isOwn && namesWork && !namesTests:
		return Total, true
	case unable && (isOwn || namesTests), has(clause, tagSelf) && (namesTests || namesWork):
		return Firm, true
	default:
		return Passing, namesTests && !has(clause, tagUnreal) && clause[verb].is(tagRun) || isOwn && len(rest) == 0
	}
}

// isBeside reports whether words[i] is close to the denial that starts at words[denial].
func isBeside(words []word, i, denial int) bool {
	for j := denial; j < len(words); j++ {
		if (j == denial || words[j].is(tagCannot)) && near(&words[i], &words[j], maxAdmissionWords) {
			return true
		}
	}
	return false
}

// failure reads "this test already failed" and "two tests fail" in the clause from start to end.
func (s *sentence) failure(start, end int) (Weight, bool) {
	clause := s.words[start:end]
	at := index(clause, tagFail)
	if at < 0 || has(clause[:at], tagNegation|tagUnreal) || at > 0 && clause[at-1].isNumber && clause[at-1].number == 0 {
		return Passing, false
	}
	statement := statementAt(s.words, start)
	if has(statement, tagKnown) && !has(statement, tagNow) {
		return Firm, true
	}
	// "The failing test" is what was fixed, and "tests that it fails" what a test is for.
	for i := at - 1; i >= 0 && near(&clause[i], &clause[at], 2); i-- {
		if clause[i].is(tagSubject) || clause[i].isNumber {
			return Passing, !has(statement, tagEarlier)
		}
	}
	return Passing, false
}
