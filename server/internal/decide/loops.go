package decide

import (
	"context"
	"slices"

	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/store"
)

// A session carries a short list of its actions that failed. Only a check of one that is on it often enough reads the ledger.
const maxListedFailures = 2 * model.MaxFailed

// loopStart returns the decision from which the action may have been failing in a loop, or else 0.
func (e *evaluation) loopStart() (seq int64) {
	if len(e.session.Failures) == 0 || e.policy == nil {
		return 0
	}
	least, most := e.policy.FailureRange()
	if least == 0 || len(e.session.Failures) < least {
		return 0
	}
	action, count := priors.ActionHash(e.stored()), 0
	for _, failure := range slices.Backward(e.session.Failures) {
		if failure.Action == action && count < most {
			if count++; seq == 0 || failure.Seq < seq {
				seq = failure.Seq
			}
		}
	}
	if count < least {
		return 0
	}
	return seq
}

// recallFailures depends on the session's version, which each failure moves. A write that races with the check counts as later.
func (e *evaluation) recallFailures(ctx context.Context, s *sessions.Step, fromSeq int64) error {
	if s.InMemory() {
		return sessions.ErrNotInMemory
	}
	events, err := s.DB.LatestEvents(ctx, *e.session, fromSeq)
	if err != nil {
		return err
	}
	if e.past.Now, err = s.Now(ctx); err != nil {
		return err
	}
	e.past.Failures = priors.LoopsOf(events).Failures(e.session.ID, e.stored(), e.past.Now)
	e.judge()
	return nil
}

// listFailure makes a result's entry keep the session's list of failures in step.
func listFailure(s *sessions.Step, d *store.RecordedDecision, failed bool, entry *store.Entry) error {
	listed := s.Session.Failures
	if least, _ := s.Compiled.Policy.FailureRange(); least == 0 || !failed && len(listed) == 0 {
		return nil
	}
	action := priors.ActionHash(&d.Action)
	isOwn := func(f model.Failure) bool { return f.Action == action }
	switch {
	case failed && action != 0:
		listed = append(slices.Clone(listed[max(0, len(listed)+1-maxListedFailures):]), model.Failure{Action: action, Seq: d.Seq})
	case slices.ContainsFunc(listed, isOwn):
		listed = slices.DeleteFunc(slices.Clone(listed), isOwn)
	default:
		return nil
	}
	s.Session.Failures = listed
	return store.SetFailures(entry, listed)
}
