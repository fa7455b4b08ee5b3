package decide

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/charter-governance/charter/server/internal/approvals"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// Recorder records what came of the actions that were permitted.
type Recorder struct {
	Runner     *sessions.Runner
	Unanswered Unanswered
	Inbox      *approvals.Inbox
}

// ResultRequest is the result of one action, which it names by its decision or by the host's call id.
type ResultRequest struct {
	SessionID, DecisionID, CallID string
	model.Result
}

// Record commits a result, and returns the decision that it answers and the checks that it ran.
// A repeat of the same result succeeds, so that a caller may retry.
func (r *Recorder) Record(ctx context.Context, request ResultRequest) (decisionID string, _ []model.RunResult, _ error) {
	var decision store.RecordedDecision
	var result model.RecordedResult
	err := r.Runner.Run(ctx, sessions.Target{SessionID: request.SessionID}, func(s *sessions.Step) (err error) {
		if decision, err = r.answeredDecision(ctx, s, request); err == nil {
			result, err = record(ctx, s, &decision, request.Result)
		}
		return err
	})
	if err != nil {
		return "", nil, fmt.Errorf("recording the result: %w", err)
	}
	if decision.Effect == model.Ask {
		err = r.Inbox.CloseAskThatRan(ctx, decision)
	}
	return decision.ID(), result.Facts.Runs, err
}

func record(ctx context.Context, s *sessions.Step, decision *store.RecordedDecision, seen model.Result) (model.RecordedResult, error) {
	if s.Compiled == nil {
		return model.RecordedResult{}, revisions.ErrNoConstitution(s.Fleet.Name)
	}
	result := model.RecordedResult{
		DecisionSeq: decision.Seq, ExitCode: seen.ExitCode, Background: seen.Background, OutputBytes: len(seen.Output),
		WorkspaceDigest: seen.WorkspaceDigest, Facts: s.Compiled.Gate.Assess(&decision.Decision, seen),
	}
	if seen.Output != "" {
		result.OutputDigest = model.Digest([]byte(seen.Output))
	}
	var err error
	if result.Counts, err = countsOfResult(ctx, s, decision); err != nil {
		return result, err
	}
	entry := store.ResultEntry(s.Session, s.Caller.Name, decision, result, s.Compiled.Gate.Excerpt(&decision.Decision, seen.Output))
	store.AddCounts(&entry, result.Counts)
	if err := listFailure(s, decision, result.Facts.Failure != 0, &entry); err != nil {
		return result, err
	}
	if _, err = s.Commit(ctx, entry); errors.Is(err, store.ErrDuplicate) {
		return firstResult(ctx, s.DB, decision, result)
	}
	return result, err
}

func (r *Recorder) answeredDecision(ctx context.Context, s *sessions.Step, request ResultRequest) (decision store.RecordedDecision, err error) {
	switch found := false; {
	case request.DecisionID != "":
		if decision, found, err = r.Unanswered.take(s.Session.ID, request.DecisionID); !found {
			decision, err = s.DB.Decision(ctx, s.Session, request.DecisionID)
		}
	case request.CallID != "":
		// Only the ledger knows which is the latest, since another replica may have checked the call again.
		decision, err = s.DB.DecisionOfCall(ctx, s.Session, request.CallID)
	default:
		err = model.Invalid("decision_id", "is required, unless call_id is given")
	}
	// An ask may have a result, because a hook's host puts the question to its own user.
	if err == nil && decision.Effect == model.Deny {
		err = model.Refuse(model.KindPrecondition, "ACTION_DENIED", "decision %s denied its action, so it can have no result", decision.ID())
	}
	return decision, err
}

// firstResult returns the result on record if the new one only repeats it.
func firstResult(ctx context.Context, db store.Reader, decision *store.RecordedDecision, repeated model.RecordedResult) (model.RecordedResult, error) {
	first, _, err := db.ResultOf(ctx, decision.Receipt)
	repeated.Facts, repeated.Counts = first.Facts, first.Counts
	if err == nil && !reflect.DeepEqual(first, repeated) {
		err = model.Refuse(model.KindExists, "RESULT_EXISTS", "decision %s has another result already, and the first is final", decision.ID())
	}
	return first, err
}
