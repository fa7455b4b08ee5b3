package evidence

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var unprovenForOrg = model.RunResult{
	Check: model.TestsCheck, Status: model.RunUnknown,
	Reason: "only the fleet declares it, and the organisation counts it only when it shows a known test runner's summary",
}

// testsForOrg returns the tests check that the organisation's rules and gate rely on, and takes
// from the record each pass that rests on the fleet's word alone.
func (g *Gate) testsForOrg(r *record) *check {
	if declared := g.check(model.TestsCheck); !declared.AddsOnly {
		return declared
	}
	for i := range r.actions {
		a := &r.actions[i]
		for j, spec := range a.decision.Facts.Runs {
			if spec.Check != model.TestsCheck || spec.Scope.Runner != "" || a.result == nil || j >= len(a.result.Facts.Runs) {
				continue
			}
			if outcome := a.result.Facts.Runs[j]; outcome.Status == model.RunPassed && (len(outcome.Formats) == 0 || !mayStartRunner(a, spec.Command)) {
				// The history is shared with the fleet's own rules.
				result := *a.result
				result.Facts.Runs = slices.Clone(result.Facts.Runs)
				result.Facts.Runs[j], a.result = unprovenForOrg, &result
			}
		}
	}
	return &check{Check: model.Check{Name: model.TestsCheck}}
}

var givesCode = wordLists.Set("gives_code")

// mayStartRunner reports whether a declared command is a script or task of the project's, like
// make test. A tool, echo, cat or a one-liner prints what it is given.
func mayStartRunner(a *action, command string) bool {
	effects := analyse(command)
	return a.decision.Action.Command != "" && len(effects.Invocations) > 0 && !a.decision.Facts.ShowsFiles &&
		effects.Invocations[len(effects.Invocations)-1].Opaque && !slices.ContainsFunc(strings.Fields(command), givesCode)
}
