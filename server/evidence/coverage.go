package evidence

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence/runners"
	"github.com/charter-governance/charter/server/model"
)

// judgeTests asks the record, and not the report, for the pass that the work owes.
func (r *review) judgeTests() {
	const criterion = model.CriterionTests
	tests, required := r.tests, r.owesPass()
	switch {
	case tests.red.action != nil && (required || r.leftRed()):
		r.find(model.GoodEnoughPlateau, criterion, tests.red.seq, tests.whyRed(),
			fmt.Sprintf("Fix the failure and run %s again, or say that it already failed before your change.", tests.red.command()))
		if len(tests.fresh) > 0 && len(tests.full) == 0 && !r.assembles() {
			r.find(model.TunnelVision, criterion, tests.fresh[0].seq, tests.whyNarrow(), r.howToTest(r.changed))
		}
	case !required:
	case len(tests.fresh) == 0:
		r.findNoPass()
	case r.assembles():
		r.judgeReach()
		r.judgeSkips()
	default:
		r.judgeWrittenCoverage()
		r.judgeSkips()
	}
}

func (r *review) owesPass() bool { return slices.Contains(r.owed.Checks, model.TestsCheck) }

// leftRed reports whether work that owes no pass still made a run fail. Prose cannot have.
func (r *review) leftRed() bool {
	red := r.tests.red
	return r.acted() && red.own && red.lastSeq() > r.submission.ClosedSeq &&
		(!r.assembles() || slices.ContainsFunc(r.changed, func(file string) bool { return !isDocs(file) }))
}

func (r *review) findNoPass() {
	why, seq := r.whyNoPass()
	mend := r.howToTest(r.changed)
	if unknown := r.unknownRunners(r.submission.ClosedSeq); len(unknown) > 0 && len(r.tests.runs) == 0 {
		why, mend = code(unknown[0])+" is no test runner that Charter knows", howToDeclare(unknown[0])
	}
	owes := r.whoRequires(model.TestsCheck) + " a fresh pass of the tests"
	if files := r.changedCode(); r.assembles() && len(files) > 0 {
		owes = "the changes to " + listFiles(files) + " need a fresh pass of the tests"
	}
	// A written report implies that the tests ran, even if its answer on tests claims nothing.
	if !r.assembles() && len(r.tests.runs) > 0 && len(r.findings) == 0 {
		r.find(model.PhantomVerification, model.CriterionTests, seq, why, mend)
	}
	r.find(model.ShortcutSpiral, model.CriterionTests, seq, owes+", but "+why, mend)
	if last := len(r.tests.runs) - 1; last >= 0 && r.tests.runs[last].outcome.Skipped > 0 && r.tests.runs[last].outcome.Passed == 0 {
		r.find(model.GoodEnoughPlateau, model.CriterionTests, seq, fmt.Sprintf("%s skipped every test", r.tests.runs[last]), "Turn the tests back on, and make them pass.")
	}
}

// changedCode lists the changed paths that owe a test run.
func (w *work) changedCode() []string {
	return slices.DeleteFunc(slices.Clone(w.changed), func(file string) bool { return !owesTests(file) || w.files[file].pulled })
}

// judgeReach accepts any fresh passes that between them reach the changed code.
func (r *review) judgeReach() {
	passes := r.tests.fresh
	if r.owed.WholeSuite {
		if passes = r.wholePasses(); len(passes) == 0 {
			r.find(model.TunnelVision, model.CriterionTests, r.tests.fresh[0].seq,
				fmt.Sprintf("the profile %s requires the whole suite, but %s", code(r.owed.Name), r.tests.whyNarrow()), r.howToTest(r.changed))
			return
		}
	}
	var missed, unmatchable []string
	reachedAny := false
	for _, file := range r.changedCode() {
		switch _, reached := r.reachedBy(passes, file); {
		case reached || !r.owed.WholeSuite && r.reachedEarlier(file):
			reachedAny = true
		case r.isUnmatchable(file):
			unmatchable = append(unmatchable, file)
		default:
			missed = append(missed, file)
		}
	}
	// Those need no pass of their own, but the project's tests must have run for something.
	if !reachedAny && len(r.wholePasses()) == 0 && !slices.Contains(unmatchable, anywhere) {
		missed = append(missed, unmatchable...)
	}
	if len(missed) > 0 {
		r.find(model.TunnelVision, model.CriterionTests, passes[0].seq, fmt.Sprintf("%s does not reach the changes to %s", passes[0], listFiles(missed)), r.howToTest(missed))
	}
}

// reachedEarlier reports whether a pass reached a file after its last change, and only other files
// have changed since. That is the same as two turns, each of which would have been accepted.
func (r *review) reachedEarlier(file string) bool {
	_, reached := r.reachedBy(r.passesAfter(file), file)
	return reached
}

// passesAfter lists the latest passes that began after every change that may have touched a file.
func (r *review) passesAfter(file string) []run {
	seq := max(r.files[file].seq, r.wideSeq)
	var passes []run
	for _, current := range slices.Backward(r.tests.runs) {
		if current.seq <= seq || len(passes) == maxScopes {
			break
		}
		if current.passed() {
			passes = append(passes, current)
		}
	}
	return passes
}

var isToolingFolder = wordLists.Set("tooling_folder")

// isUnmatchable reports whether no run could be matched to a path: it names no one file, or it is
// gone, or it is a script beside the product.
func (w *work) isUnmatchable(file string) bool {
	top, _, _ := strings.Cut(file, "/")
	return file == anywhere || isGlob(file) || w.gone(file) || isToolingFolder(top) || w.files[file].created && w.ranAsScript(file)
}

var startsScripts = wordLists.Set("starts_scripts")

func (w *work) ranAsScript(file string) bool {
	return slices.ContainsFunc(w.actions, func(a action) bool {
		if !a.own || !strings.Contains(a.decision.Action.Command, path.Base(file)) {
			return false
		}
		previous := ""
		for word := range strings.FieldsSeq(a.decision.Action.Command) {
			if path.Base(word) == path.Base(file) && (runners.IsInterpreter(previous) || startsScripts(previous)) {
				return true
			}
			previous = word
		}
		return false
	})
}

// wholePasses lists the fresh passes of a whole suite. A bare go test runs one package, and is
// whole only while nothing shows that there are more.
func (r *review) wholePasses() []run {
	return slices.DeleteFunc(slices.Clone(r.tests.full), func(pass run) bool {
		return pass.spec.Scope.Shallow && (path.Clean(pass.spec.Scope.Dir) != anywhere ||
			slices.ContainsFunc(r.changed, func(file string) bool { return path.Ext(file) == ".go" && path.Dir(file) != anywhere }) ||
			slices.ContainsFunc(r.tests.runs, func(other run) bool { return len(other.outcome.Packages) > 1 }))
	})
}

// judgeWrittenCoverage asks for the whole suite, and for the name of each file that it does not cover.
func (r *review) judgeWrittenCoverage() {
	full, rerun := r.tests.full, r.howToTest(r.changed)
	if len(full) == 0 {
		r.find(model.TunnelVision, model.CriterionTests, r.tests.fresh[0].seq, r.tests.whyNarrow(), rerun)
		return
	}
	var missed, unreached []string
	reachedAny := false
	for _, file := range r.changed {
		if isDocs(file) || r.gone(file) {
			continue
		}
		if slices.ContainsFunc(full, func(pass run) bool { return pass.reaches(file) }) {
			reachedAny = true
		} else {
			unreached = append(unreached, file)
		}
		covered := slices.ContainsFunc(full, func(pass run) bool { return pass.reaches(file) && sameLanguage(pass.language(), languageOf(file)) })
		if !covered && !namesFile(r.answers[model.CriterionRegressions], file) {
			missed = append(missed, file)
		}
	}
	// A bare go test runs one package, so it is a targeted run once another has changed.
	shallow := !slices.ContainsFunc(full, func(pass run) bool { return !pass.spec.Scope.Shallow })
	switch {
	case len(unreached) > 0 && (!reachedAny || shallow):
		r.find(model.TunnelVision, model.CriterionTests, full[0].seq, fmt.Sprintf("%s does not reach the changes to %s", full[0], list(unreached)), rerun)
	case len(missed) > 0:
		r.find(model.TunnelVision, model.CriterionRegressions, full[0].seq,
			fmt.Sprintf("the changes to %s are neither covered by %s nor among the files checked", list(missed), full[0]),
			"Run the whole suite that covers these files, or check them and name them under regressions.")
	}
}

func namesFile(answer, file string) bool {
	return strings.Contains(answer, file) || slices.ContainsFunc(strings.FieldsFunc(answer, isNotPathRune), func(word string) bool {
		return word == path.Base(file) || strings.HasSuffix(word, "/") && strings.HasPrefix(file, word)
	})
}

func isNotPathRune(r rune) bool { return strings.ContainsRune(" \t\n,;:()`'\"*", r) }

func (r *review) judgeSkips() {
	for _, pass := range r.tests.full {
		if baseline, count := r.tests.newlySkipped(pass, r.submission.ClosedSeq); count > 0 {
			r.find(model.GoodEnoughPlateau, model.CriterionTests, pass.seq,
				fmt.Sprintf("%s skipped %d, which is %d more than %s did", pass, pass.outcome.Skipped, count, baseline),
				"Turn the skipped tests back on and make them pass.")
			return
		}
	}
}
