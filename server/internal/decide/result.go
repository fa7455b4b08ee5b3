package decide

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/internal/approvals"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// Recorder records what came of the actions that were permitted.
type Recorder struct {
	Store     *store.Store
	Lookup    auth.Lookup
	Revisions *revisions.Cache
	Inbox     *approvals.Inbox
}

// ResultRequest is the result of one action, which it names by its decision or by the host's call id.
type ResultRequest struct {
	SessionID, DecisionID, CallID string
	model.Result
}

// Record commits a result, and returns the decision that it answers and the checks that it ran.
// A repeat of the same result succeeds, so that a caller may retry.
func (r *Recorder) Record(ctx context.Context, request ResultRequest) (decisionID string, _ []model.RunResult, _ error) {
	state, err := r.Lookup.Session(ctx, request.SessionID)
	if err != nil {
		return "", nil, err
	}
	decision, err := r.answeredDecision(ctx, state.Session, request)
	if err != nil {
		return "", nil, err
	}
	compiled, err := r.Revisions.Live(ctx, state.Fleet)
	if err != nil {
		return "", nil, err
	}

	result := model.RecordedResult{
		DecisionSeq: decision.Seq, ExitCode: request.ExitCode, Background: request.Background, OutputBytes: len(request.Output),
		WorkspaceDigest: request.WorkspaceDigest, Facts: compiled.Gate.Assess(&decision.Decision, request.Result),
	}
	if request.Output != "" {
		result.OutputDigest = model.Digest([]byte(request.Output))
	}
	entry := store.SessionEntry(state.Session, model.EntryResult, auth.Caller(ctx).Name, result)
	entry.AnswersSeq, entry.Attachment = decision.Seq, evidence.Excerpt(&decision.Decision, request.Output)
	if _, err = r.Store.Append(ctx, entry); errors.Is(err, store.ErrDuplicate) {
		result, err = r.firstResult(ctx, decision, result)
	}
	if err != nil {
		return "", nil, fmt.Errorf("recording the result: %w", err)
	}
	if decision.Effect == model.Ask {
		err = r.Inbox.CloseAskThatRan(ctx, decision)
	}
	return decision.ID(), result.Facts.Runs, err
}

func (r *Recorder) answeredDecision(ctx context.Context, session model.Session, request ResultRequest) (decision store.RecordedDecision, err error) {
	switch {
	case request.DecisionID != "":
		decision, err = r.Store.Decision(ctx, session, request.DecisionID)
	case request.CallID != "":
		decision, err = r.Store.DecisionOfCall(ctx, session, request.CallID)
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
func (r *Recorder) firstResult(ctx context.Context, decision store.RecordedDecision, repeated model.RecordedResult) (model.RecordedResult, error) {
	first, _, err := r.Store.ResultOf(ctx, decision.Receipt)
	repeated.Facts = first.Facts
	if err == nil && !reflect.DeepEqual(first, repeated) {
		err = model.Refuse(model.KindExists, "RESULT_EXISTS", "decision %s has another result already, and the first is final", decision.ID())
	}
	return first, err
}
