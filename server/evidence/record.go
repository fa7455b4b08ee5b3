package evidence

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/model"
)

// action is a decision that ran, or may have, with its result if one has arrived.
type action struct {
	seq, resultSeq int64
	own            bool
	decision       *model.Decision
	result         *model.RecordedResult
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
	// lastWrites caches, by check, the two actions that wrote to its inputs last.
	lastWrites map[string][2]write
}

// write is the moment at which an action's write last counts.
type write struct {
	*action
	file string
}

func readHistory(history []model.Event) *record {
	actions := make([]action, 0, len(history)/2+1)
	for _, event := range history {
		switch {
		case event.Decision != nil && (event.Decision.Effect.Permits() || event.Decision.Effect == model.Ask):
			actions = append(actions, action{seq: event.Seq, own: event.Own, decision: event.Decision})
		case event.Result != nil:
			// A result nearly always answers the latest decision.
			i, found := len(actions)-1, true
			if i < 0 || actions[i].seq != event.Result.DecisionSeq {
				i, found = slices.BinarySearchFunc(actions, event.Result.DecisionSeq, func(a action, seq int64) int { return cmp.Compare(a.seq, seq) })
			}
			if found && actions[i].result == nil {
				actions[i].result, actions[i].resultSeq = event.Result, event.Seq
			}
		}
	}
	actions = slices.DeleteFunc(actions, func(a action) bool { return a.decision.Effect == model.Ask && a.result == nil })
	return &record{actions: actions, lastWrites: map[string][2]write{}}
}

var noResult = model.RunResult{Status: model.RunUnknown, Reason: "no result was recorded for it"}

// runs lists the runs of a check, oldest first.
func (r *record) runs(check string) []run {
	var runs []run
	for i := range r.actions {
		a := &r.actions[i]
		for j := range a.decision.Facts.Runs {
			if spec := &a.decision.Facts.Runs[j]; spec.Check == check {
				outcome := &noResult
				if a.result != nil && j < len(a.result.Facts.Runs) {
					outcome = &a.result.Facts.Runs[j]
				}
				runs = append(runs, run{a, spec, outcome})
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

// touched returns the first write to a check's inputs among the steps that count.
func (r *record) touched(facts *model.ActionFacts, c *check, counts func(step int) bool) (string, bool) {
	for i, file := range facts.Writes {
		if step := detailOf(facts, i).Step; (step == model.UnorderedStep || counts(step)) && !r.scratch[file] && mayTouch(file, c.Inputs) {
			return file, true
		}
	}
	return "", false
}

func everyStep(int) bool { return true }

// lastWrite returns the last write to a check's inputs by any action but the one given.
func (r *record) lastWrite(c *check, except *action) write {
	last, cached := r.lastWrites[c.Name]
	if !cached {
		for i := len(r.actions) - 1; i >= 0; i-- {
			a := &r.actions[i]
			if last[1].action != nil && a.lastSeq() < last[1].lastSeq() {
				continue
			}
			if file, ok := r.touched(&a.decision.Facts, c, everyStep); ok {
				if last[1] = (write{a, file}); last[0].action == nil || a.lastSeq() > last[0].lastSeq() {
					last[0], last[1] = last[1], last[0]
				}
			}
		}
		r.lastWrites[c.Name] = last
	}
	if last[0].action == except {
		return last[1]
	}
	return last[0]
}

// staleness is why a pass no longer describes the workspace; the zero value is a fresh pass.
type staleness struct {
	write
	sameLine, digest bool
}

func (s staleness) fresh() bool { return s == staleness{} }

func (s staleness) String() string {
	switch {
	case s.digest:
		return "the workspace's digest has changed since"
	case s.sameLine:
		return "the same command line then wrote " + nameOf(s.file)
	default:
		return fmt.Sprintf("event %d wrote %s after it began", s.seq, nameOf(s.file))
	}
}

func nameOf(file string) string {
	if file == anywhere {
		return "files in the workspace"
	}
	return code(file)
}

// staleness judges a pass against the writes since it began, and against the workspace's digest now, if known.
func (r *record) staleness(c *check, pass run, digest string) staleness {
	// A result's digest is taken as the action ends, so it cannot vouch for a write on the same line.
	if file, ok := r.touched(&pass.decision.Facts, c, func(step int) bool { return step > pass.spec.Step }); ok {
		return staleness{write: write{pass.action, file}, sameLine: true}
	}
	if digest != "" && pass.result != nil && pass.result.WorkspaceDigest != "" {
		if digest == pass.result.WorkspaceDigest {
			return staleness{}
		}
		// The digest covers more than a check with inputs reads: recorded writes may explain the change.
		if other := r.lastWrite(&check{}, pass.action); len(c.Inputs) == 0 || other.action == nil || other.lastSeq() < pass.seq {
			return staleness{digest: true}
		}
	}
	if last := r.lastWrite(c, pass.action); last.action != nil && last.lastSeq() > pass.seq {
		return staleness{write: last}
	}
	return staleness{}
}

// HasUnsettledWork reports whether the session or its descendants wrote in the workspace after closedSeq.
func HasUnsettledWork(history []model.Event, closedSeq int64) bool {
	return slices.ContainsFunc(readHistory(history).actions, func(a action) bool {
		return a.own && a.lastSeq() > closedSeq && len(a.decision.Facts.Writes) > 0
	})
}
