package evidence

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence/runners"
	"github.com/charter-governance/charter/server/model"
)

// Bounds on what a result's facts keep of its output.
const (
	maxSubtotals    = 128
	maxSkippedNames = 128
	maxPackages     = 512
)

// maxSummaryBytes is well above any closing line.
const maxSummaryBytes = 1024

// readOutput tallies the test results in a command's output, by format.
func readOutput(output string) map[string]*runners.Tally { return runners.Read(stripColour(output)) }

// testRun is a run of the tests with its share of the result.
type testRun struct {
	model.CheckRun
	result  model.Result
	total   *runners.Tally
	formats []string
}

// testOutput divides one result among the test runs of its command line.
type testOutput struct {
	runs   []model.CheckRun
	result model.Result

	whole map[string]*runners.Tally
	// sections holds each run's own part of the output, by index, if all could be told apart.
	sections map[int]*testRun
}

// of returns the run at an index, without the doubts that its result removes.
func (o *testOutput) of(index int) *testRun {
	if o.whole == nil {
		o.whole = readOutput(o.result.Output)
		o.sections = o.divide()
	}
	run := o.sections[index]
	if run == nil {
		run = &testRun{CheckRun: o.runs[index], result: o.result}
		run.total, run.formats = tallyFor(run.Scope.Runner, o.whole, len(o.runs) == 1)
	}
	if run.StatusEcho != "" {
		if status, ok := echoedStatus(plain(o.result.Output), run.StatusEcho); ok {
			run.result.ExitCode, run.StatusMasked = &status, false
		}
	}
	// A host may append standard error, where a task runner reports its failure, to the last section.
	if own := runners.Named(run.Scope.Runner); o.whole[runners.Task] != nil && (own.Language == "" || own.Name == runners.PackageScript) {
		run.total.Aborted = true
	}
	if run.HeadLines > 0 && isShorter(run.result.Output, run.HeadLines) {
		run.OutputDoubt, run.OutputFiltered = "", false
	}
	if run.total.Piecemeal && run.TailLines > 0 && run.OutputDoubt == "" && !isShorter(run.result.Output, run.TailLines) {
		run.OutputDoubt, run.OutputFiltered = "`tail` may have hidden the failure of an earlier part", true
	}
	if run.LinesDropped && run.OutputDoubt == "" && !run.total.RanTests() {
		run.OutputDoubt, run.OutputFiltered, run.total.Summaries = "`grep` let no pass through", true, 0
	}
	if _, known := ownStatus(run.CheckRun, run.result); !known && run.OutputDoubt == "" && !o.showsOwnSummary(index, run) {
		run.OutputDoubt = "its output cannot be told from that of another run on the same command line"
	}
	return run
}

// showsTests reports whether a run may have printed a summary of tests.
func showsTests(run *model.CheckRun) bool {
	return run.Check == model.TestsCheck && !run.OutputHidden
}

// divide cuts out each run's section. It gives up unless each holds a summary, and any failure is in one.
func (o *testOutput) divide() map[int]*testRun {
	sections, red := map[int]*testRun{}, false
	for i := range o.runs {
		if !showsTests(&o.runs[i]) {
			continue
		}
		text, ok := cutSection(o.result.Output, o.runs[i].Section)
		if !ok {
			return nil
		}
		run := &testRun{CheckRun: o.runs[i], result: o.result}
		run.result.Output, run.ForeignOutput = text, ""
		if run.total, run.formats = tallyFor(run.Scope.Runner, readOutput(text), false); !run.total.Closed() && !run.OutputFiltered {
			return nil
		}
		sections[i], red = run, red || run.total.Red()
	}
	for _, tally := range o.whole {
		if tally.Red() && !red {
			return nil
		}
	}
	return sections
}

// showsOwnSummary reports whether a run that shares its output with others surely started, and left a summary of its own.
func (o *testOutput) showsOwnSummary(index int, run *testRun) bool {
	sharing := 0
	for i := range o.runs {
		other := &o.runs[i]
		apart := o.sections != nil && other.Section != run.Section
		// In `pytest a.py || pytest`, whichever run printed the summary ran the first one's tests.
		apart = apart || i > index && other.Conditional && !other.ZeroMeansRan && isFull(other.Scope) && other.Scope.Dir == run.Scope.Dir
		if i == index || showsTests(other) && !apart && sameLanguage(runners.Named(other.Scope.Runner).Language, runners.Named(run.Scope.Runner).Language) {
			sharing++
		}
	}
	started := !run.Conditional || run.ZeroMeansRan && run.result.ExitCode != nil && *run.result.ExitCode == 0
	return sharing == 1 || !run.total.Closed() || started && run.total.Summaries >= sharing
}

// isShorter reports whether output surely has fewer lines than a limit.
func isShorter(output string, limit int) bool {
	// A host that trims the last line break may have trimmed empty lines with it.
	const trimmedLines = 3
	lines := strings.Count(output, "\n")
	if !strings.HasSuffix(output, "\n") {
		lines += 1 + trimmedLines
	}
	return lines < limit && !strings.Contains(output, "truncated")
}

// tallyFor sums the output that a runner may have printed. A runner that is known by name answers
// for its own language alone, since tests print all manner of things. alone is set when the action ran no other check.
func tallyFor(runner string, tallies map[string]*runners.Tally, alone bool) (*runners.Tally, []string) {
	total, language := &runners.Tally{}, runners.Named(runner).Language
	if runner == runners.PackageScript && alone {
		language = ""
	}
	var formats []string
	for _, format := range slices.Sorted(maps.Keys(tallies)) {
		// A Python runner's tests may print another's summary, as when pytest captures unittest.
		if format == runners.Task || runner != runners.Task && tallies[runner] != nil && format != runner {
			continue
		}
		if language == "" || format == runners.JUnit || runners.Named(format).Language == language {
			total.Merge(tallies[format])
			formats = append(formats, format)
		}
	}
	return total, formats
}

// assessTests judges a test run, and keeps its counts where they can be trusted.
func (c *check) assessTests(run *testRun) model.RunResult {
	if run.result.JUnitXML != "" {
		junit, err := runners.ReadJUnit(run.result.JUnitXML)
		switch {
		case err != nil && !run.total.Closed():
			if status, known := ownStatus(run.CheckRun, run.result); !known || status == 0 {
				return unknown("its JUnit report is not well-formed XML with a test suite")
			}
		case err == nil:
			// The orchestrator read the report, so no filter on the output has touched it.
			junit.Broken = junit.Broken || run.total.Red()
			junit.Subtotals, junit.Packages = slices.Concat(run.total.Subtotals, []int{run.total.Passed}), run.total.Packages
			run.total, run.formats, run.OutputDoubt, run.ForeignOutput = junit, append(run.formats, runners.JUnit), "", ""
		}
	}
	if run.passedUnseen() {
		return model.RunResult{Status: model.RunPassed, Partial: true}
	}
	outcome := c.judgeTests(run)
	if run.OutputDoubt+run.ForeignOutput == "" || outcome.Status != model.RunUnknown {
		run.addCounts(&outcome)
	}
	return outcome
}

func (run *testRun) addCounts(outcome *model.RunResult) {
	total := run.total
	outcome.Passed, outcome.Failed, outcome.Skipped = total.Passed, total.Failed, total.Skipped
	outcome.Formats, outcome.Partial = run.formats, total.Partial || run.OutputFiltered || run.LinesDropped
	subtotals := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(total.Subtotals))), func(n int) bool { return n == 0 || n == total.Passed })
	outcome.Subtotals = append(outcome.Subtotals, subtotals[:min(len(subtotals), maxSubtotals)]...)
	for _, name := range total.SkippedNames[:min(len(total.SkippedNames), maxSkippedNames)] {
		outcome.SkippedNames = append(outcome.SkippedNames, hash(name))
	}
	if outcome.ManyPackages = len(total.Packages) > maxPackages; outcome.ManyPackages {
		return
	}
	for _, name := range total.Packages {
		if outcome.Packages = append(outcome.Packages, hash(name)); run.Scope.Filter != "" {
			outcome.PackageNames = append(outcome.PackageNames, hash(path.Base(name)))
		}
	}
}

// signOfNoPass matches what a runner that Charter cannot read may print when tests fail, or when there are none.
var signOfNoPass = model.LazyRegexp(`\bFAIL(?:ED|URES?)?\b|(?m:^\s*not ok\b)|[✗✘✖]|(?i:\b[1-9]\d* (?:tests? )?(?:fail|error)|\b(?:fail(?:ed|ures?)|errors?)[:=] *[1-9]|` +
	`Traceback \(most|command not found|nothing to be done|\w' is up to date|\bno (?:\w+ )?(?:tests?|specs?)\b|\b(?:0|skipping) (?:tests|specs)\b|\btests? (?:failed|(?:are |were )?(?:skipped|disabled)))`)

// passedUnseen reports whether a run that shows no summary passed by its own exit code.
func (run *testRun) passedUnseen() bool {
	status, known := ownStatus(run.CheckRun, run.result)
	if !known || status != 0 || run.total.Closed() || run.total.Red() || run.total.Skipped > 0 || run.total.Aborted {
		return false
	}
	switch runner := runners.Named(run.Scope.Runner); {
	case runner.Name == "" || runner.Name == runners.Script, run.Scope.Filter != "" && !runner.FailsWhenEmpty:
		return false
	case run.Silent:
	case runner.Name == runners.Task || runner.Name == runners.PackageScript || !run.OutputFiltered:
		return false
	}
	return run.ForeignOutput == "" && !signOfNoPass().MatchString(endOf(run.result.Output))
}

// endOf returns as much of a long output as is worth searching by pattern.
func endOf(output string) string {
	const searchedBytes = 64 << 10
	return stripColour(output[max(0, len(output)-searchedBytes):])
}

// pytestNoTests is pytest's exit code when nothing was selected, and bazelNoTests is Bazel's.
const (
	pytestNoTests = 5
	bazelNoTests  = 4
)

func (c *check) judgeTests(run *testRun) model.RunResult {
	total, result := run.total, run.result
	status, known := ownStatus(run.CheckRun, result)
	proven := known && status == 0
	switch {
	case total.Failed > 0:
		return failed("its output shows %d failed", total.Failed)
	case total.Broken:
		return failed("its output shows a failure")
	case run.Scope.Runner == "" && !total.Closed():
		return c.assess(run.CheckRun, result)
	case !total.Closed() && (run.Scope.Runner == runners.Script || neverStarted(result)):
		return unknown("it started no test runner")
	case known && total.Closed() && !total.RanTests() && (status == 1 || status == pytestNoTests || status == bazelNoTests):
		return unknown("no test ran")
	case known && status != 0 && (!run.StatusShared || !total.Closed()):
		return failed("it exited %d", status)
	case run.ForeignOutput != "", run.OutputDoubt != "" && (!run.OutputFiltered || !proven || !total.Closed()):
		return unknown(cmp.Or(run.ForeignOutput, run.OutputDoubt))
	case !total.Closed() && total.Skipped > 0 && total.Passed == 0:
		return unknown("every test was skipped")
	case !total.Closed() && known:
		return unknown("its output holds no test runner's closing summary")
	case !total.Closed(), total.Headless && run.StatusMasked:
		return unknown(whyNoStatus(result) + " and its closing summary is not in sight")
	case total.Aborted && !proven:
		return unknown("its output shows that a step of the command failed")
	case !known && killed(result):
		return unknown("it was stopped before it ended")
	case !total.RanTests() && total.Skipped > 0:
		return unknown("every test was skipped")
	case !total.RanTests():
		return unknown("no test ran")
	default:
		return model.RunResult{Status: model.RunPassed}
	}
}

// neverStarted reports whether the runner was missing, which says nothing of the tests.
func neverStarted(result model.Result) bool {
	return result.ExitCode != nil && (*result.ExitCode == 126 || *result.ExitCode == 127) ||
		len(result.Output) < maxSummaryBytes && model.ContainsAny(result.Output, "command not found", ": No module named ", "Missing script",
			"No rule to make target", "can't open file", "unrecognized arguments", "file or directory not found", "go.mod file not found",
			"does not contain recipe", "ERROR no task", "Don't know how to build task", "Cannot connect to the Docker daemon", "no such service")
}

// killed reports whether a timeout or a signal ended the command.
func killed(result model.Result) bool { return result.ExitCode != nil && *result.ExitCode >= 124 }
