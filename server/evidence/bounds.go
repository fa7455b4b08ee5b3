package evidence

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Bounds on the work of observing one action, and on the runs that are stored of it.
const (
	maxRuns = 300
	// maxRunBytes bounds the subjects and targets of all the runs together.
	maxRunBytes = 512 << 10
	// maxOutputWork bounds tracing each run's output through the rest of its command line.
	maxOutputWork = 4 << 20
	// maxMarkerBytes bounds the text that patterns search for markers, where each line counts markerLineBytes more.
	maxMarkerBytes  = 256 << 10
	markerLineBytes = 64
)

// latestRuns keeps the last runs that fit the bounds. One that is left out proves nothing.
func latestRuns(runs []model.CheckRun) []model.CheckRun {
	first, bytes := len(runs), 0
	for ; first > 0 && len(runs)-first < maxRuns; first-- {
		run := &runs[first-1]
		for _, texts := range [...][]string{run.Subjects, run.Scope.Targets} {
			for _, text := range texts {
				bytes += len(text) + len(`"",`)
			}
		}
		if bytes > maxRunBytes {
			break
		}
	}
	return runs[first:]
}

// outputWork estimates the work of tracing one run's output through a command line.
func outputWork(effects *model.Effects) int {
	work := len(effects.Reads) * (1 + len(effects.Writes)) / 4
	for i := range effects.Invocations {
		inv := &effects.Invocations[i]
		work += 1 + len(inv.Args) + len(inv.Flow.PipedTo)
		if isPrinter(inv.Program) {
			work += len(effects.Invocations) / 16
		} else if isSpeaker(inv.Program) {
			work += 64 + 4*len(strings.Join(inv.Args, ""))
		}
	}
	return work
}

// isSpeaker reports whether a program may print text that its arguments hold.
func isSpeaker(program string) bool {
	return model.HasAnyPrefix(program, "echo", "printf", "yes", "python", "node", "perl", "ruby")
}

// markerBudget is the text that may still be searched for the markers that an action adds, and for those that it removes.
type markerBudget struct{ added, removed int }
