package evidence

import (
	"slices"

	"github.com/charter-governance/charter/server/model"
)

// An erased action no longer says which files it wrote or which tests it ran. The gate reads
// it in the way that asks the most, so that a session never gains by an erasure.

func (a *action) isErased() bool {
	return a.decision.Facts.Erased || a.result != nil && a.result.Facts.Erased
}

// erasures is what the gate must know of a record's erased actions. Each is the last of its kind, or nil.
type erasures struct {
	// any may have named a file that looks like scratch, run may have failed any check, and maker may have made any task file.
	any, run, maker *action
}

func findErasures(actions []action) (found erasures) {
	for i := range actions {
		a := &actions[i]
		if !a.isErased() {
			continue
		}
		facts := &a.decision.Facts
		if len(facts.Runs) > 0 && (found.run == nil || a.lastSeq() > found.run.lastSeq()) {
			found.run = a
		}
		if !facts.Erased {
			continue
		}
		if found.any = a; a.own && slices.ContainsFunc(facts.WriteDetails, func(d model.WriteDetail) bool { return d.Makes }) {
			found.maker = a
		}
	}
	return found
}

// voidIfErased takes away a pass unless it began after the last erased run.
func (e erasures) voidIfErased(a *action, outcome *model.RunResult) *model.RunResult {
	if e.run == nil || outcome.Status != model.RunPassed || a.seq > e.run.lastSeq() {
		return outcome
	}
	void := *outcome
	void.Status, void.Reason = model.RunUnknown, "its record, or that of a later run, was erased"
	return &void
}

// lostScope reports whether a run was erased, and had named which tests it was about.
func (r run) lostScope() bool {
	s := &r.spec.Scope
	return r.decision.Facts.Erased && (r.spec.SubjectUnknown || s.Dir != "" && s.Dir != anywhere || s.Suite != "" || !isFull(*s))
}

// workIsErased reports whether the report covers work of which too little is left to say what it owes.
func (r *review) workIsErased() bool {
	if r.erased.any == nil || !r.acted() {
		return false
	}
	for i := range r.actions {
		a := &r.actions[i]
		if !a.own || !a.decision.Facts.Erased || a.lastSeq() <= r.submission.ClosedSeq {
			continue
		}
		for _, detail := range a.effectiveWrites {
			if detail.Kind != model.WriteSwitchesBranch {
				return true
			}
		}
		if slices.ContainsFunc(a.decision.Facts.Runs, func(spec model.CheckRun) bool { return run{action: a, spec: &spec}.lostScope() }) {
			return true
		}
	}
	return false
}

// accept is the outcome of a report with no finding.
func (r *review) accept() (model.Outcome, string) {
	switch {
	case !r.workIsErased():
		return model.Accepted, ""
	case r.turnDidNothing():
		return model.Open, ""
	default:
		return model.Unverified, "Part of the record of this session's work was erased before it was accepted, so Charter cannot check it. A new session starts with a whole record."
	}
}
