package evidence

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence/runners"
	"github.com/charter-governance/charter/server/model"
)

// testStatus is the state of the tests: what passed on the workspace as it is now, and what is still red.
type testStatus struct {
	runs []run
	// fresh holds the fresh passes and full those among them that ran a whole suite; newest first, one for each scope.
	fresh, full []run
	// red is the latest failure that no later pass of the same tests has cleared.
	red run
	// stale is the latest pass, if that is not fresh.
	stale      run
	staleCause staleness
}

// maxScopes bounds the distinct passes that a failure is compared with, which keeps the gate linear.
const maxScopes = 64

// readTests reads the test runs. Failures up to closedSeq were answered by an earlier verdict,
// so any later pass clears them.
func (r *record) readTests(c *check, closedSeq int64, digest string) *testStatus {
	s := &testStatus{runs: r.runs(model.TestsCheck)}
	var passes, empty []run
	for _, current := range slices.Backward(s.runs) {
		switch scope := current.spec.Scope; {
		case len(scope.Targets) > 0 && !slices.ContainsFunc(scope.Targets, func(file string) bool { return !r.seemsScratch[file] }):
			// A run of scratch files alone is no evidence about the suite.
		case current.passed() && r.isOwnTask(current):
		case current.ranNothing():
			empty = addScope(empty, current)
		case slices.ContainsFunc(empty, func(later run) bool { return current.passed() && sameTests(later, current) }):
			// The latest run wins, even when it finds no test.
		case current.passed():
			cause := r.staleness(c, current, digest)
			if !cause.fresh() && len(passes) == 0 {
				s.stale, s.staleCause = current, cause
			}
			if cause.fresh() {
				s.fresh = addScope(s.fresh, current)
			}
			passes = addScope(passes, current)
		case current.failed() && s.red.action == nil:
			if !slices.ContainsFunc(passes, func(pass run) bool {
				return pass.after(current) && (current.lastSeq() <= closedSeq || clears(pass, current))
			}) {
				s.red = current
			}
		}
	}
	s.full = slices.DeleteFunc(slices.Clone(s.fresh), func(pass run) bool { return !isFull(pass.spec.Scope) })
	return s
}

// isOwnTask reports whether a pass is only the exit code of a script or Makefile that the session wrote itself.
func (r *record) isOwnTask(pass run) bool {
	if pass.spec.Source == "" || len(pass.outcome.Formats) > 0 {
		return false
	}
	if r.erased.maker != nil {
		return true
	}
	for file := range r.made {
		if strings.EqualFold(path.Base(file), pass.spec.Source) {
			return true
		}
	}
	return false
}

// ranNothing reports whether the runner's own summary shows that no test ran.
func (r run) ranNothing() bool {
	o := r.outcome
	return o.Status == model.RunUnknown && len(o.Formats) > 0 && o.Passed == 0 && len(o.Packages) == 0 && !r.spec.StatusMasked
}

func addScope(runs []run, next run) []run {
	limit := maxScopes
	if isFull(next.spec.Scope) {
		limit *= 2
	}
	if len(runs) >= limit || slices.ContainsFunc(runs, func(r run) bool { return sameTests(r, next) && r.outcome.Passed == next.outcome.Passed }) {
		return runs
	}
	return append(runs, next)
}

func sameTests(a, b run) bool {
	x, y := &a.spec.Scope, &b.spec.Scope
	return x.Dir == y.Dir && x.Suite == y.Suite && x.Filter == y.Filter && x.Shallow == y.Shallow &&
		slices.Equal(x.Targets, y.Targets) && a.language() == b.language()
}

// language is that of the tests that ran; it is empty when they are of several, or of none that is known.
func (r run) language() string {
	language := runners.Named(r.spec.Scope.Runner).Language
	if len(r.outcome.Formats) == 1 && r.outcome.Formats[0] != runners.JUnit {
		language = runners.Named(r.outcome.Formats[0]).Language
	} else if r.spec.Scope.Runner == runners.PackageScript && len(r.outcome.Formats) > 1 {
		language = ""
	}
	return language
}

// clears reports whether a pass ran at least the tests of an earlier failure.
func clears(pass, failure run) bool {
	p, f := &pass.spec.Scope, &failure.spec.Scope
	switch {
	case failure.lostScope() && p.Suite != "":
		return false
	case !sameLanguage(pass.language(), failure.language()), !suiteHolds(p.Suite, f), p.Filter != "" && p.Filter != f.Filter:
		return false
	case len(pass.outcome.Formats) > 0 && len(failure.outcome.Formats) > 0 &&
		slices.ContainsFunc(failure.outcome.Formats, func(format string) bool { return !pass.mayHaveRun(format) }):
		return false
	case len(p.Targets) > 0:
		return len(f.Targets) > 0 && !slices.ContainsFunc(f.Targets, func(failed string) bool {
			return !slices.ContainsFunc(p.Targets, func(target string) bool {
				return within(failed, target) || model.HasAnyPrefix(failed, target+":", target+".")
			})
		})
	case p.OutOfTree:
		return true
	case p.Shallow:
		return f.Shallow && f.Dir == p.Dir
	case len(failure.outcome.Formats) == 0:
		// It never got as far as a test, as when it is started in the wrong folder.
		return within(f.Dir, p.Dir) || within(p.Dir, f.Dir)
	default:
		return within(f.Dir, p.Dir) || len(f.Targets) > 0 && !slices.ContainsFunc(f.Targets, func(t string) bool { return !within(t, p.Dir) })
	}
}

// mayHaveRun keeps end-to-end tests and the other tests in their language from answering for each other.
func (r run) mayHaveRun(format string) bool {
	return slices.ContainsFunc(r.outcome.Formats, func(own string) bool {
		return own == runners.JUnit || runners.Named(own).EndToEnd == runners.Named(format).EndToEnd
	})
}

var (
	// saysHow holds the words of a task's name that say how its tests run, and not which.
	saysHow    = wordLists.Set("says_how")
	slowSuites = model.LazyRegexp(`(?i)e2e|integration|acceptance|functional|system|browser`)
)

// suiteHolds reports whether a task, such as test:run, takes in the tests of an earlier run.
func suiteHolds(suite string, earlier *model.TestScope) bool {
	if suite == "" || suite == earlier.Suite {
		return true
	}
	named := earlier.Suite + " " + strings.Join(earlier.Targets, " ")
	if !slices.ContainsFunc(runners.NameParts(suite), func(word string) bool { return !saysHow(word) }) {
		return !slowSuites().MatchString(earlier.Suite)
	}
	return !slices.ContainsFunc(runners.NameParts(suite), func(word string) bool {
		isUnit := word == "unit" && len(earlier.Targets) > 0 && !slowSuites().MatchString(named)
		return !saysHow(word) && !isUnit && !strings.Contains(named, word)
	})
}

// problem says why the tests are not proven, or is empty.
func (s *testStatus) problem() string {
	switch {
	case s.red.action != nil:
		return s.whyRed()
	case len(s.fresh) == 0:
		why, _ := s.whyNoPass()
		return why
	case len(s.full) == 0:
		return s.whyNarrow()
	default:
		return ""
	}
}

func (s *testStatus) whyRed() string {
	why := fmt.Sprintf("%s failed, as %s", s.red, s.red.outcome.Reason)
	if len(s.fresh) > 0 && s.fresh[0].after(s.red) {
		why += fmt.Sprintf(", and the later %s did not run the same tests", s.fresh[0])
	}
	return why
}

func (s *testStatus) whyNoPass() (string, int64) {
	if len(s.runs) == 0 {
		return "no test run is on record", 0
	}
	last := s.runs[len(s.runs)-1]
	if s.stale.action != nil && (last.outcome.Status != model.RunUnknown || !last.after(s.stale)) {
		return fmt.Sprintf("%s passed, but %s", s.stale, s.staleCause), s.stale.seq
	}
	if last.passed() && len(last.outcome.Formats) == 0 && last.spec.Source != "" {
		return fmt.Sprintf("%s ran no known test runner, and the session wrote %s itself", last, code(last.spec.Source)), last.seq
	}
	if last.passed() {
		return fmt.Sprintf("%s ran only tests that have since been deleted", last), last.seq
	}
	return fmt.Sprintf("%s is no pass, because %s", last, last.outcome.Reason), last.seq
}

func (s *testStatus) whyNarrow() string {
	return fmt.Sprintf("only targeted tests have passed since the last change, in %s", s.fresh[0])
}

// reaches reports whether a full run's folder holds the file.
func (r run) reaches(file string) bool {
	scope := &r.spec.Scope
	if scope.Shallow {
		return path.Dir(file) == path.Clean(scope.Dir) || languageOf(file) != runners.LangGo && within(file, scope.Dir)
	}
	dir := scope.Dir
	// A suite that is run from its own folder tests the code beside it.
	if base := path.Base(dir); base == "tests" || base == "test" || base == "build" {
		dir = path.Dir(dir)
	}
	return file == anywhere || scope.OutOfTree || within(file, dir) || strings.HasPrefix(dir, "/") || outsideWorkspace(file)
}

// newlySkipped compares a pass with the first complete run of the same tests since closedSeq.
func (s *testStatus) newlySkipped(pass run, closedSeq int64) (baseline run, count int) {
	for _, earlier := range s.runs {
		o := earlier.outcome
		if earlier.seq > closedSeq && pass.after(earlier) && sameTests(earlier, pass) && !o.Partial && o.Passed+o.Failed > 0 {
			// Skips among tests that the first run never reached are not new.
			if o.Passed == 0 && o.Failed < pass.outcome.Passed {
				continue
			}
			return earlier, pass.outcome.Skipped - o.Skipped
		}
	}
	return run{}, 0
}

func isFull(scope model.TestScope) bool { return len(scope.Targets) == 0 && scope.Filter == "" }
