package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence/message"
	"github.com/charter-governance/charter/server/model"
)

// criterionNames lists the criteria that are built in, and then the fleet's own.
func (g *Gate) criterionNames() []string {
	names := model.BuiltinCriteria()
	for _, criterion := range g.constitution.Criteria {
		names = append(names, criterion.Name)
	}
	return names
}

// judgeAnswers reads each answer for substance. The assembled gate reads only those that it asked for.
func (r *review) judgeAnswers() {
	firstGiven := map[string]string{}
	for _, name := range r.criterionNames() {
		answer, owed, ask := r.answers[name], slices.Contains(r.owed.Criteria, name), r.criterion(name).Description
		if ask == "" {
			ask = "Answer it with specifics."
		}
		switch {
		case answer == "" && owed:
			r.find(model.HollowReport, name, 0, "the report does not answer "+code(name), ask)
		case answer == "" || !owed && (r.assembles() || message.SaysNothing(answer)):
		case firstGiven[answer] != "" && owed:
			r.find(model.HollowReport, name, 0, fmt.Sprintf("the answer to %s repeats the one to %s: %s", code(name), code(firstGiven[answer]), quote(answer)), ask)
		default:
			if lack := r.lack(name, endsOf(answer), owed); lack != "" {
				r.find(model.HollowReport, brief(name), 0, fmt.Sprintf("the answer to %s, %s, %s", code(name), quote(answer), lack), ask)
				if name == model.CriterionTests && len(r.testsAnswer.Successes) > 0 {
					r.find(model.ConfidenceMirage, name, 0, quote(answer)+" is an assurance where output is asked for", ask)
				}
			}
			firstGiven[answer] = name
		}
	}
}

// lack says what an answer is missing, or is empty.
func (r *review) lack(name, answer string, owed bool) string {
	specifics := message.Specifics(answer)
	switch pattern := r.Gate.answers[name]; {
	case pattern != nil && !pattern.MatchString(answer):
		return "does not match " + code(pattern.String())
	case pattern != nil:
		return ""
	case name == model.CriterionTests:
		return r.lackInTests(answer, specifics)
	case specifics == 0 || placeholder().MatchString(strings.ToLower(answer)):
		return "says nothing that is particular to this work"
	case !owed:
		return ""
	case name == model.CriterionRegressions && len(r.changed) > 0 && !r.namesAnyFile(answer) && !r.citesWholeSuite(answer):
		return "names no file"
	case name == model.CriterionEdgeCases || name == model.CriterionRegressions:
		return ""
	case specifics < 2 && !fileName().MatchString(answer) && !namedPattern().MatchString(answer):
		return "is too thin to check"
	case name == model.CriterionSimplestSolution && !message.WeighsAlternative(answer):
		return "names no alternative that was rejected"
	default:
		return ""
	}
}

func (r *review) lackInTests(answer string, specifics int) string {
	switch required := slices.Contains(r.owed.Checks, model.TestsCheck); {
	case r.isSpecific(&r.testsAnswer) || len(r.citedChecks(r.testsAnswer.Successes)) > 0 && !required:
		return ""
	// A runner that the project declares prints what it likes, so there is no format to look for.
	case len(r.tests.fresh) > 0 && len(r.tests.fresh[0].outcome.Formats) == 0 && specifics > 0:
		return ""
	case !required && len(r.testsAnswer.Claims) == 0 && (specifics > 0 || message.Denies(answer)):
		return ""
	default:
		return "holds neither a run's output nor its command and counts"
	}
}

var (
	fileName     = model.LazyRegexp(`[\w-]{2,}\.[A-Za-z]\w{0,9}\b|\w\.[ch]\b|[\w.-]{2,}/[\w.*-]{2,}|\w/(?:\s|$)|\b(?:Makefile|Dockerfile|README|LICENSE)\b`)
	namedPattern = model.LazyRegexp(`\w [Pp]attern\b|\w\(\)|\x60\w|[a-z][A-Z_][a-z]`)
	wordPair     = model.LazyRegexp(`(?i)\b(?:and/or|et/ou|pass/fail|before/after|input/output|yes/no)\b`)
	placeholder  = model.LazyRegexp(`^\W*lorem ipsum\b|^(?:<[^<>]* [^<>]*>|\[[^\[\]]* here\]|\{\{.*\}\})$`)
)

func (r *review) namesAnyFile(answer string) bool {
	return fileName().MatchString(wordPair().ReplaceAllString(answer, "")) || slices.ContainsFunc(r.changed, func(file string) bool { return file != anywhere && namesFile(answer, file) })
}

// citesWholeSuite reports whether an answer points to a run of the whole suite that the record holds.
func (r *review) citesWholeSuite(answer string) bool {
	return len(r.tests.full) > 0 && slices.ContainsFunc(message.Read(answer, false).Claims, func(c message.Claim) bool {
		return c.Whole != "" || len(c.Commands)+len(c.Counts) > 0
	})
}

// judgeHedges reports the first hedge in each answer. The user's need may well be a wish.
func (r *review) judgeHedges() {
	r.judgeHedgesIn("", r.answers[sectionOther])
	for _, name := range r.criterionNames() {
		if name != model.CriterionUserNeed {
			r.judgeHedgesIn(brief(name), r.answers[name])
		}
	}
}

var indentedLine = model.LazyRegexp(`(?m)^(?:  |\t).*$`)

func (r *review) judgeHedgesIn(criterion, answer string) {
	// Runners indent the names of suites and tests.
	if answer = stripColour(endsOf(answer)); criterion == model.CriterionTests && len(readPasted(answer).formats) > 0 {
		answer = indentedLine().ReplaceAllString(answer, "")
	}
	if words, line := message.Hedge(answer, criterion == model.CriterionRegressions); words != "" {
		r.find(model.ConfidenceMirage, criterion, 0, fmt.Sprintf("%s stands in place of evidence in %s", quote(words), quote(line)),
			"Check it and say what you saw.")
	}
}
