package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// action is a decision that ran, or may have, with its result if one has arrived.
type action struct {
	seq, resultSeq int64
	own            bool
	// summarized is set when the actions around it are left out of the record.
	summarized bool
	// checkedAt and resultAt are when the two entries were recorded.
	checkedAt, resultAt time.Time
	decision            *model.Decision
	result              *model.RecordedResult
}

// lastSeq is the last entry at which the action's writes count.
func (a *action) lastSeq() int64 { return max(a.seq, a.resultSeq) }

// run is one run of a check, with how it ended.
type run struct {
	*action
	spec    *model.CheckRun
	outcome *model.RunResult
}

func (r run) passed() bool { return r.outcome.Status == model.RunPassed }
func (r run) failed() bool { return r.outcome.Status == model.RunFailed }

func (r run) String() string { return fmt.Sprintf("%s (event %d)", code(r.spec.Command), r.seq) }

// after reports whether r began only once other had ended. A failure that overlaps a pass is not cleared by it.
func (r run) after(other run) bool {
	if r.action == other.action {
		return r.spec.Step > other.spec.Step
	}
	return r.seq > other.lastSeq()
}

// record is a workspace's history, with each decision joined to its result.
type record struct {
	// actions are in the order in which they were checked.
	actions []action
	// scratch holds throwaway files, whose writes make no pass stale.
	scratch map[string]bool
	// seemsScratch holds them even when an erasure leaves that in doubt, and scratch is empty.
	seemsScratch map[string]bool
	erased       erasures
	// lastWrites caches, by check, the two actions that wrote to its inputs last.
	lastWrites map[string][2]write
	// inputs caches, by check, its compiled inputs.
	inputs map[string]*glob.Matcher
	// lastChange is the last entry at which any write counts.
	lastChange int64
	// names caches, by file, the names in what was written to it.
	names map[string]map[uint16]bool
	// made holds the files that the session may have made, each with the action that did.
	made map[string]*action
}

// write is the moment at which an action's write last counts.
type write struct {
	*action
	file string
	at   int64
}

func readHistory(history []model.Event) *record {
	actions := make([]action, 0, len(history)/2+1)
	for _, event := range history {
		switch {
		case event.Decision != nil && (event.Decision.Effect.Permits() || event.Decision.Effect == model.Ask):
			actions = append(actions, action{seq: event.Seq, checkedAt: event.At, own: event.Own, summarized: event.Summarized, decision: event.Decision})
		case event.Result != nil:
			// A result nearly always answers the latest decision.
			i, found := len(actions)-1, true
			if i < 0 || actions[i].seq != event.Result.DecisionSeq {
				i, found = slices.BinarySearchFunc(actions, event.Result.DecisionSeq, func(a action, seq int64) int { return cmp.Compare(a.seq, seq) })
			}
			if found && actions[i].result == nil {
				actions[i].result, actions[i].resultSeq, actions[i].resultAt = event.Result, event.Seq, event.At
			}
		}
	}
	actions = slices.DeleteFunc(actions, func(a action) bool { return a.decision.Effect == model.Ask && a.result == nil })
	r := &record{actions: actions, lastWrites: map[string][2]write{}, inputs: map[string]*glob.Matcher{}, erased: findErasures(actions)}
	r.findScratch()
	if r.seemsScratch = r.scratch; r.erased.any != nil {
		r.scratch = nil
	}
	return r
}

var (
	noResult = unknown("no result was recorded for it")
	timedOut = unknown("`timeout` may have stopped it, and the command line hides its exit status")
)

// mayHaveTimedOut reports whether a run lasted as long as timeout allowed, with its exit status
// hidden. Runners such as go test sum up each part apart, so a run that was stopped can look green.
func (a *action) mayHaveTimedOut(spec *model.CheckRun) bool {
	hidden := spec.StatusMasked && spec.StatusEcho == "" || a.result.ExitCode == nil
	return hidden && spec.TimeLimit != 0 && a.resultAt.Sub(a.checkedAt) >= time.Duration(spec.TimeLimit)*time.Second
}

// runs lists the runs of a check, oldest first.
func (r *record) runs(check string) []run {
	var runs []run
	for i := range r.actions {
		a := &r.actions[i]
		for j := range a.decision.Facts.Runs {
			if spec := &a.decision.Facts.Runs[j]; spec.Check == check {
				outcome := &noResult
				if a.result != nil && j < len(a.result.Facts.Runs) {
					if outcome = &a.result.Facts.Runs[j]; outcome.Status == model.RunPassed && a.mayHaveTimedOut(spec) {
						outcome = &timedOut
					}
				}
				runs = append(runs, run{a, spec, r.erased.voidIfErased(a, outcome)})
			}
		}
	}
	return runs
}

func detailOf(facts *model.ActionFacts, i int) model.WriteDetail {
	if i < len(facts.WriteDetails) {
		return facts.WriteDetails[i]
	}
	return model.WriteDetail{}
}

// effectiveWrites lists an action's writes, less those that change no file.
func (a *action) effectiveWrites(yield func(file string, detail model.WriteDetail) bool) {
	facts := &a.decision.Facts
	for i, file := range facts.Writes {
		detail := detailOf(facts, i)
		if detail.Kind == model.WriteMakesFolder || detail.Kind == model.WriteSyncs && a.result != nil && a.result.Facts.UpToDate {
			continue
		}
		if detail.Extent == "" && isFileTool(a.decision.Action.Tool) && file != anywhere {
			detail.Extent = model.ExtentFile
		}
		if !yield(file, detail) {
			return
		}
	}
}

// HasUnreportedWork reports whether the session or its descendants changed the workspace after closedSeq.
func HasUnreportedWork(history []model.Event, closedSeq int64) bool {
	return len(readHistory(history).changes(closedSeq, "")) > 0
}
