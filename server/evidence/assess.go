package evidence

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Bounds on what a result's facts keep of its output.
const (
	maxSubtotals = 128
	maxPackages  = 512
)

// Assess works out how each check in an action ended, from its whole output.
func (g *Gate) Assess(decision *model.Decision, result model.Result) model.ResultFacts {
	var facts model.ResultFacts
	if showsFiles(decision) && len(decision.Facts.Writes) == 0 {
		facts.SeenMarkers = seenMarkers(result.Output)
	}
	var tallies map[string]*tally
	for _, run := range decision.Facts.Runs {
		var outcome model.RunResult
		switch c := g.check(run.Check); {
		case run.Void != "":
			outcome = unknown(run.Void)
		case result.Background:
			outcome = unknown("it was left running in the background")
		case run.Check != model.TestsCheck:
			outcome = c.assess(run, result)
		default:
			if tallies == nil {
				tallies = readOutput(result.Output)
			}
			outcome = c.assessTests(run, result, tallies, len(decision.Facts.Runs) == 1)
		}
		outcome.Check = run.Check
		facts.Runs = append(facts.Runs, outcome)
	}
	facts.ShownCounts = shownCounts(decision, result.Output, facts.Runs)
	return facts
}

func unknown(reason string) model.RunResult {
	return model.RunResult{Status: model.RunUnknown, Reason: reason}
}

func failed(format string, args ...any) model.RunResult {
	return model.RunResult{Status: model.RunFailed, Reason: fmt.Sprintf(format, args...)}
}

// ownStatus returns the exit code, if it is known and the run's failure would show in it.
func ownStatus(run model.CheckRun, result model.Result) (int, bool) {
	if result.ExitCode == nil || run.StatusMasked {
		return 0, false
	}
	return *result.ExitCode, true
}

func whyNoStatus(result model.Result) string {
	if result.ExitCode == nil {
		return "no exit code was recorded"
	}
	return "the command line hides its exit status"
}

// assess judges a declared check by its exit code or, failing that, by its patterns.
func (c *check) assess(run model.CheckRun, result model.Result) model.RunResult {
	status, known := ownStatus(run, result)
	switch {
	case known && status != 0:
		return failed("it exited %d", status)
	case c.fail != nil && c.fail.MatchString(plain(result.Output)):
		return failed("its output matches the check's fail pattern")
	case known:
		return model.RunResult{Status: model.RunPassed}
	case c.pass == nil:
		return unknown(whyNoStatus(result))
	case run.OutputDoubt != "":
		return unknown(whyNoStatus(result) + " and " + run.OutputDoubt)
	case c.pass.MatchString(plain(result.Output)):
		return model.RunResult{Status: model.RunPassed}
	default:
		return unknown(whyNoStatus(result) + " and its output does not match the check's pass pattern")
	}
}

func plain(output string) string { return strings.ReplaceAll(stripColour(output), "\r\n", "\n") }

// assessTests judges a test run. alone is set when the action ran no other check.
func (c *check) assessTests(run model.CheckRun, result model.Result, tallies map[string]*tally, alone bool) model.RunResult {
	total, formats := tallyFor(run.Scope.Runner, tallies, alone)
	if result.JUnitXML != "" {
		junit, err := readJUnit(result.JUnitXML)
		switch {
		case err != nil && !total.closed:
			if status, known := ownStatus(run, result); !known || status == 0 {
				return unknown("its JUnit report is not well-formed XML with a test suite")
			}
		case err == nil:
			// The orchestrator read the report, so no filter on the output has touched it.
			junit.broken = junit.broken || total.red()
			junit.subtotals, junit.packages = slices.Concat(total.subtotals, []int{total.passed}), total.packages
			total, formats, run.OutputDoubt = junit, append(formats, runJUnit), ""
		}
	}
	outcome := c.judgeTests(run, result, total)
	if run.OutputDoubt != "" && outcome.Status == model.RunUnknown {
		return outcome
	}
	outcome.Passed, outcome.Failed, outcome.Skipped = total.passed, total.failed, total.skipped
	outcome.Formats, outcome.Partial = formats, total.partial || run.OutputFiltered
	subtotals := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(total.subtotals))), func(n int) bool { return n == 0 || n == total.passed })
	outcome.Subtotals = append(outcome.Subtotals, subtotals[:min(len(subtotals), maxSubtotals)]...)
	if outcome.ManyPackages = len(total.packages) > maxPackages; !outcome.ManyPackages {
		for _, name := range total.packages {
			outcome.Packages = append(outcome.Packages, hash(name))
		}
	}
	return outcome
}

// tallyFor sums the output that a runner may have printed. A runner that is known by name answers
// for its own language alone, since tests print all manner of things.
func tallyFor(runner string, tallies map[string]*tally, alone bool) (*tally, []string) {
	total, language := &tally{}, runners[runner].language
	if runner == runPackage && alone {
		language = ""
	}
	var formats []string
	for _, format := range slices.Sorted(maps.Keys(tallies)) {
		// A Python runner's tests may print another's summary, as when pytest captures unittest.
		if tallies[runner] != nil && format != runner {
			continue
		}
		if language == "" || format == runJUnit || runners[format].language == language {
			total.merge(tallies[format])
			formats = append(formats, format)
		}
	}
	return total, formats
}

// pytestNoTests is pytest's exit code when nothing was selected.
const pytestNoTests = 5

func (c *check) judgeTests(run model.CheckRun, result model.Result, total *tally) model.RunResult {
	status, known := ownStatus(run, result)
	switch {
	case total.failed > 0:
		return failed("its output shows %d failed", total.failed)
	case total.broken:
		return failed("its output shows a failure")
	case run.Scope.Runner == "" && !total.closed:
		return c.assess(run, result)
	case !total.closed && (run.Scope.Runner == runScript || neverStarted(result)):
		return unknown("it started no test runner")
	case known && status != 0 && total.closed && !total.ranTests() && (status == 1 || status == pytestNoTests):
		return unknown("no test ran")
	case known && status != 0 && (!run.StatusShared || !total.closed):
		return failed("it exited %d", status)
	case run.OutputDoubt != "" && (!run.OutputFiltered || !known || status != 0 || !total.closed):
		return unknown(run.OutputDoubt)
	case !total.closed && known:
		return unknown("its output holds no test runner's closing summary")
	case !total.closed, total.headless && run.StatusMasked:
		return unknown(whyNoStatus(result) + " and its closing summary is not in sight")
	case !known && killed(result):
		return unknown("it was stopped before it ended")
	case !total.ranTests() && total.skipped > 0:
		return unknown("every test was skipped")
	case !total.ranTests():
		return unknown("no test ran")
	default:
		return model.RunResult{Status: model.RunPassed}
	}
}

// neverStarted reports whether the runner was missing, which says nothing of the tests.
func neverStarted(result model.Result) bool {
	return result.ExitCode != nil && (*result.ExitCode == 126 || *result.ExitCode == 127) ||
		len(result.Output) < maxSummaryBytes && containsAny(result.Output, "command not found", ": No module named ", "Missing script",
			"No rule to make target", "can't open file", "unrecognized arguments", "file or directory not found", "go.mod file not found")
}

// killed reports whether a timeout or a signal ended the command.
func killed(result model.Result) bool { return result.ExitCode != nil && *result.ExitCode >= 124 }
