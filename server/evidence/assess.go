package evidence

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
)

// Assess works out how each check in an action ended, from its whole output.
func (g *Gate) Assess(decision *model.Decision, result model.Result) model.ResultFacts {
	var facts model.ResultFacts
	if showsFiles(decision) && len(decision.Facts.Writes) == 0 {
		facts.SeenMarkers = seenMarkers(result.Output)
	}
	facts.UpToDate, facts.FastForward = readSync(decision, result)
	output := testOutput{runs: decision.Facts.Runs, result: result}
	for i, run := range decision.Facts.Runs {
		var outcome model.RunResult
		switch c := g.check(run.Check); {
		case run.Void != "":
			outcome = unknown(run.Void)
		case result.Background:
			outcome = unknown("it was left running in the background")
		case run.Check != model.TestsCheck:
			outcome = c.assess(run, result)
		default:
			outcome = c.assessTests(output.of(i))
		}
		outcome.Check, outcome.Reason = run.Check, g.masker.Secrets(outcome.Reason)
		facts.Runs = append(facts.Runs, outcome)
	}
	facts.ShownCounts = shownCounts(decision, result.Output, facts.Runs)
	facts.Failure = priors.FailureHash(result, facts.Runs)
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
	case run.OutputDoubt != "" || run.ForeignOutput != "":
		return unknown(whyNoStatus(result) + " and " + cmp.Or(run.ForeignOutput, run.OutputDoubt))
	case c.pass.MatchString(plain(result.Output)):
		return model.RunResult{Status: model.RunPassed}
	default:
		return unknown(whyNoStatus(result) + " and its output does not match the check's pass pattern")
	}
}

func plain(output string) string { return strings.ReplaceAll(stripColour(output), "\r\n", "\n") }
