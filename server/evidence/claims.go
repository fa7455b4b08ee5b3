package evidence

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence/message"
	"github.com/charter-governance/charter/server/evidence/runners"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

const correctTheClaim = "Say only what the runs printed, or make the claim true by running those tests."

// judgeClaims reports the first claim about tests that the record contradicts.
func (r *review) judgeClaims() {
	if r.lastRunIsUnreadable() {
		return
	}
	pasted := readPasted(r.said.Output)
	claims := r.said.Claims
	if pasted.line != "" {
		claims = append(slices.Clip(claims), message.Claim{Text: pasted.line, Ran: true, Passed: !pasted.red})
	}
	for _, c := range claims {
		if why, seq := r.whyUnbacked(c); why != "" {
			mend := r.howToTest(r.changed)
			if r.tests.red.action != nil {
				mend = fmt.Sprintf("Fix the failure and run %s again, or say that it fails.", r.tests.red.command())
			} else if !r.owesPass() {
				mend = strings.TrimSuffix(mend, ".") + ", or take the claim back."
			}
			r.findFalseClaim(seq, fmt.Sprintf("the report says %s, but %s", quote(c.Text), why), mend)
			return
		}
	}
	if len(r.tests.runs) == 0 {
		return
	}
	latest := r.tests.runs[len(r.tests.runs)-1]
	if len(r.tests.fresh) > 0 && r.tests.red.action == nil {
		latest = r.tests.fresh[0]
	}
	counts := r.recordedCounts()
	for _, c := range claims {
		for _, why := range []string{r.whyNotWhole(c), r.whyNotRun(c, latest), r.whySkipped(c), counts.whyNot(c, latest)} {
			if why != "" {
				r.findFalseClaim(latest.seq, fmt.Sprintf("the report says %s, but %s", quote(c.Text), why), correctTheClaim)
				return
			}
		}
	}
	for _, why := range []string{counts.whyOutdated(claims, latest), r.whyNotPrinted(pasted, counts, latest)} {
		if why != "" {
			r.findFalseClaim(latest.seq, why, correctTheClaim)
			return
		}
	}
}

func hasCount(c message.Claim, of message.Outcome) bool {
	return slices.ContainsFunc(c.Counts, func(n message.Count) bool { return n.Of == of })
}

// saysPassed leaves out "1 failed, 11 passed", which says that the run failed.
func saysPassed(c message.Claim) bool {
	return (c.Passed || hasCount(c, message.Passed)) && !hasCount(c, message.Failed)
}

func saysRan(c message.Claim) bool {
	return c.Passed || c.Ran || hasCount(c, message.Passed) || hasCount(c, message.Ran)
}

// whyUnbacked says why the record holds no run, or no pass, of the kind that a claim tells of.
func (r *review) whyUnbacked(c message.Claim) (string, int64) {
	tests, red := r.tests, r.tests.red
	// "All green" may be about anything, unless the tests are what is in question.
	passed := saysPassed(c) || c.Vague && (r.owesPass() || red.action != nil && red.own && red.seq > r.submission.ClosedSeq)
	switch {
	case !passed && !saysRan(c):
		return "", 0
	case len(tests.runs) == 0:
		return "no test run is on record", 0
	case !passed:
		return "", 0
	case red.action != nil:
		if r.said.Qualifies(c) || c.Partial && len(tests.fresh) > 0 || r.namesOnlyFreshRuns(c) {
			return "", 0
		}
		return fmt.Sprintf("%s failed", red), red.seq
	case len(tests.fresh) == 0:
		return r.whyNoPass()
	default:
		return "", 0
	}
}

// whyNoPass words the reason so that it can follow a "but".
func (r *review) whyNoPass() (string, int64) {
	why, seq := r.tests.whyNoPass()
	return strings.Replace(why, " passed, but ", " is stale: ", 1), seq
}

// lastRunIsUnreadable reports whether the latest thing like a test run did not fail, and is one that
// Charter does not read: an unknown runner, or a run in another project when this one owes none.
// That proves no claim, and contradicts none.
func (r *review) lastRunIsUnreadable() bool {
	for _, a := range slices.Backward(r.actions) {
		succeeded := a.own && a.result != nil && (a.result.ExitCode == nil || *a.result.ExitCode == 0)
		runs := a.decision.Facts.Runs
		if i := slices.IndexFunc(runs, func(run model.CheckRun) bool { return run.Check == model.TestsCheck }); i >= 0 {
			return succeeded && runs[i].Void != "" && outsideWorkspace(runs[i].Scope.Dir) && !r.owesPass() && r.tests.red.action == nil
		}
		if a.own && a.decision.Facts.UnknownRunner != "" {
			return succeeded && len(r.tests.runs) == 0
		}
	}
	return false
}

// namesOnlyFreshRuns reports whether a claim is about named commands that passed, and not about the one that is red.
func (r *review) namesOnlyFreshRuns(c message.Claim) bool {
	claimed := r.runsNamed(c)
	return len(claimed) > 0 && c.Whole == "" && !slices.ContainsFunc(claimed, func(named run) bool {
		return clears(named, r.tests.red) || !slices.ContainsFunc(r.tests.fresh, func(pass run) bool { return clears(pass, named) })
	})
}

// whyNotWhole holds "the full suite" and `go test ./...` against runs that were targeted.
func (r *review) whyNotWhole(c message.Claim) string {
	namesAll := slices.ContainsFunc(c.Commands, func(command string) bool { return slices.Contains(strings.Fields(command), "./...") }) &&
		slices.ContainsFunc(r.runsNamed(c), func(named run) bool { return isFull(named.spec.Scope) })
	ranWhole := slices.ContainsFunc(r.tests.runs, func(other run) bool { return isFull(other.spec.Scope) && !other.spec.Scope.Shallow })
	if c.Whole == "" && !namesAll && (ranWhole || !r.isBareAllPass(c)) || !saysRan(c) || len(r.wholePasses()) > 0 || ranWhole && (!saysPassed(c) || r.tests.red.action != nil) {
		return ""
	}
	// "The full parser suite" claims only the parser's tests.
	for _, other := range r.tests.runs {
		for _, target := range other.spec.Scope.Targets {
			if !namesAll && containsWord(strings.ToLower(c.Whole), strings.ToLower(moduleName(target))) && !isSuiteFolder(moduleName(target)) {
				return ""
			}
		}
	}
	if last := r.tests.runs[len(r.tests.runs)-1]; isFull(last.spec.Scope) && last.outcome.Status == model.RunUnknown {
		return fmt.Sprintf("%s is no pass, because %s", last, last.outcome.Reason)
	}
	if len(r.tests.fresh) == 0 {
		return "only targeted tests were run"
	}
	return r.tests.whyNarrow()
}

// isBareAllPass reports whether a claim is a bare "all tests pass" in a message that nowhere says which
// tests ran, by a count, a command or a name. Its reader would take it for the whole suite.
func (r *review) isBareAllPass(c message.Claim) bool {
	if !c.BareAll || len(r.tests.fresh) == 0 || len(r.wholePasses()) > 0 {
		return false
	}
	if r.saysScope == nil {
		r.saysScope = new(r.isSpecific(&r.said) || len(r.said.Admissions) > 0 || r.namesTestFile() ||
			slices.ContainsFunc(r.said.Claims, func(c message.Claim) bool { return c.Partial || len(r.runsNamed(c)) > 0 }))
	}
	return !*r.saysScope
}

// namesTestFile reports whether the message names a file of tests that has a fresh pass.
func (r *review) namesTestFile() bool {
	text := endsOf(r.submission.Report.Markdown)
	return slices.ContainsFunc(r.tests.fresh, func(pass run) bool {
		return slices.ContainsFunc(pass.spec.Scope.Targets, func(target string) bool {
			name, _, _ := strings.Cut(path.Base(target), ":")
			return testName().MatchString(name) && strings.Contains(text, strings.TrimSuffix(name, path.Ext(name)))
		})
	})
}

var isSuiteFolder = wordLists.Set("suite_folder")

// whyNotRun looks for each command that a claim names among the runs.
func (r *review) whyNotRun(c message.Claim, latest run) string {
	candidates := r.tests.runs
	if saysPassed(c) && r.tests.red.action == nil {
		candidates = r.tests.fresh
	}
	for _, named := range r.runsNamed(c) {
		if !slices.ContainsFunc(candidates, func(other run) bool { return other.mayTestLanguage(named.language()) }) ||
			!slices.ContainsFunc(r.tests.runs, func(other run) bool { return other.mayTestLanguage(named.language()) && mayOverlap(other, named) }) {
			return fmt.Sprintf("no such run of %s is on record; the latest is %s", code(named.spec.Command), latest)
		}
	}
	return ""
}

// mayOverlap compares targets loosely, since a report does not say in which folder its command ran.
func mayOverlap(recorded, named run) bool {
	return len(recorded.spec.Scope.Targets) == 0 || len(named.spec.Scope.Targets) == 0 ||
		slices.ContainsFunc(named.spec.Scope.Targets, func(a string) bool {
			return slices.ContainsFunc(recorded.spec.Scope.Targets, func(b string) bool {
				return strings.Contains(a, path.Base(b)) || strings.Contains(b, path.Base(a))
			})
		})
}

// mayTestLanguage reports whether a run may have been one of tests in the language.
func (r run) mayTestLanguage(language string) bool {
	return sameLanguage(r.language(), language) ||
		slices.ContainsFunc(r.outcome.Formats, func(format string) bool { return runners.Named(format).Language == language })
}

// whySkipped finds a test that a claim says passed, and that the runs skipped.
func (r *review) whySkipped(c message.Claim) string {
	if c.NoneSkipped && len(r.tests.fresh) > 0 && r.tests.fresh[0].outcome.Skipped > 0 && len(r.tests.fresh[0].outcome.Subtotals) == 0 {
		return r.tests.fresh[0].counts()
	}
	for _, name := range c.Names {
		skips := func(pass run) bool { return slices.Contains(pass.outcome.SkippedNames, hash(name)) }
		// A run that names no test would have skipped it in silence.
		ran := func(pass run) bool {
			return !skips(pass) && (strings.Contains(pass.spec.Command, name) || pass.outcome.Passed > 0 && pass.outcome.Skipped == 0 && isFull(pass.spec.Scope))
		}
		if i := slices.IndexFunc(r.tests.fresh, skips); i >= 0 && !slices.ContainsFunc(r.tests.fresh, ran) {
			return fmt.Sprintf("%s skipped %s", r.tests.fresh[i], code(name))
		}
	}
	return ""
}

// maxNamedCommands bounds the commands of one report that are analysed.
const maxNamedCommands = 64

// runsNamed reads the commands of a claim as Charter would if they were run.
func (r *review) runsNamed(c message.Claim) []run {
	var named []run
	for _, command := range c.Commands {
		claimed, known := r.claimedRuns[command]
		if !known && len(r.claimedRuns) < maxNamedCommands {
			effects := analyse(command)
			for _, spec := range r.observeRuns(model.Action{Tool: model.ToolBash, Command: command}, &effects, "") {
				if spec.Check == model.TestsCheck && spec.Void == "" {
					claimed = run{&action{decision: &model.Decision{}}, &spec, &model.RunResult{}}
				}
			}
			r.claimedRuns[command] = claimed
		}
		if claimed.action != nil {
			named = append(named, claimed)
		}
	}
	return named
}

func analyse(command string) model.Effects {
	return shell.Analyze(context.Background(), model.Action{Tool: model.ToolBash, Command: command}, "", nil)
}

// isSpecific reports whether a text gives something about tests that the record can confirm.
func (r *review) isSpecific(said *message.Reading) bool {
	pasted := readPasted(said.Output)
	return pasted.line != "" || len(pasted.formats) > 0 || slices.ContainsFunc(said.Claims, func(c message.Claim) bool {
		return hasCount(c, message.Passed) || hasCount(c, message.Ran) || hasCount(c, message.Unexplained) || c.Passed && len(r.runsNamed(c)) > 0
	})
}
