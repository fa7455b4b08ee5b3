package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// maxAnswerBytes bounds what a verdict repeats of an answer. The whole report is stored beside it.
const maxAnswerBytes = 600

// assemble starts a verdict with the answer to each criterion, and where it comes from.
func (r *review) assemble() model.GateVerdict {
	verdict := model.GateVerdict{Profile: r.owed.Name, Style: r.Style()}
	if len(r.wholePasses()) > 0 {
		verdict.TestScope = model.ScopeWhole
	} else if len(r.tests.fresh) > 0 {
		verdict.TestScope = model.ScopeTargeted
	}
	recorded := map[string]string{
		model.CriterionEdgeCases:   r.testsWritten(),
		model.CriterionTests:       r.runsOnRecord(),
		model.CriterionRegressions: r.filesReached(),
		model.CriterionUserNeed:    r.submission.Session.Task,
	}
	for _, name := range r.criterionNames() {
		answer := model.CriterionAnswer{Criterion: name, Source: model.SourceNotStated}
		// The record is preferred for what ran. For the other criteria it is used only when the message is silent.
		recordFirst := name == model.CriterionTests || name == model.CriterionRegressions && !slices.Contains(r.owed.Criteria, name)
		switch written := r.answers[name]; {
		case recorded[name] != "" && (recordFirst || written == ""):
			answer.Source, answer.Text = model.SourceRecord, bounded(r.masker, recorded[name], maxAnswerBytes)
		case written != "":
			answer.Source, answer.Text = model.SourceMessage, bounded(r.masker, written, maxAnswerBytes)
		}
		verdict.Criteria = append(verdict.Criteria, answer)
	}
	return verdict
}

// runsOnRecord describes the uncleared failure and the fresh passes, or of why there is none.
func (r *review) runsOnRecord() string {
	var lines []string
	if r.tests.red.action != nil {
		lines = append(lines, r.tests.whyRed())
	}
	whole := r.wholePasses()
	for _, pass := range r.tests.fresh[:min(len(r.tests.fresh), maxListed)] {
		scope := "targeted"
		if slices.Contains(whole, pass) {
			scope = "whole suite"
		}
		if dir := pass.spec.Scope.Dir; dir != "" && dir != anywhere {
			scope += " in " + brief(dir)
		}
		lines = append(lines, fmt.Sprintf("%s: %s, %s", pass, pass.tally(), scope))
	}
	if len(lines) == 0 && (len(r.tests.runs) > 0 || r.owesPass()) {
		why, _ := r.tests.whyNoPass()
		return why
	}
	return strings.Join(lines, "\n")
}

func (r run) tally() string {
	switch o := r.outcome; {
	case o.Skipped > 0:
		return fmt.Sprintf("%d passed, %d skipped", o.Passed, o.Skipped)
	case o.Passed > 0:
		return fmt.Sprintf("%d passed", o.Passed)
	case len(o.Packages) > 0:
		return model.Count(len(o.Packages), "package") + " passed"
	default:
		return "passed, count unknown"
	}
}

// filesReached groups the changed files by the run that reached them.
func (r *review) filesReached() string {
	var groups []string
	files := map[string][]string{}
	for _, file := range r.changed {
		group := "no run is owed"
		if pass, reached := r.reachedBy(r.tests.fresh, file); owesTests(file) && reached {
			group = "reached by " + pass.String()
		} else if pass, reached := r.reachedBy(r.passesAfter(file), file); owesTests(file) && reached {
			group = "reached, before later changes to other files, by " + pass.String()
		} else if owesTests(file) {
			group = "reached by no fresh pass"
		}
		if files[group] == nil {
			groups = append(groups, group)
		}
		files[group] = append(files[group], file)
	}
	for i, group := range groups {
		groups[i] = listFiles(files[group]) + ": " + group
	}
	return strings.Join(groups, "\n")
}

// testsWritten names the test files that the work added or changed.
func (r *review) testsWritten() string {
	files := slices.DeleteFunc(r.changedCode(), func(file string) bool { return r.gone(file) || !testFile().MatchString(file) })
	if len(files) == 0 {
		return ""
	}
	return "tests added or changed in " + list(files)
}
