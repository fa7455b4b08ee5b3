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
	// FailureText is what to find rules by, if the action failed.
	FailureText string
}

// Recorded is the answer to a result.
type Recorded struct {
	DecisionID string
	// Runs are the checks that the action ran.
	Runs []model.RunResult
	Brought
}

// Record commits a result. A repeat of the same result succeeds, so that a caller may retry.
func (r *Recorder) Record(ctx context.Context, request ResultRequest) (Recorded, error) {
	var decision store.RecordedDecision
	var recorded Recorded
	err := r.Runner.Run(ctx, sessions.Target{SessionID: request.SessionID}, func(s *sessions.Step) (err error) {
		if decision, err = r.answeredDecision(ctx, s, request); err == nil {
			recorded, err = record(ctx, s, &decision, request)
		}
		return err
	})
	if err != nil {
		return Recorded{}, fmt.Errorf("recording the result: %w", err)
	}
	if decision.Effect == model.Ask {
		err = r.Inbox.CloseAskThatRan(ctx, decision)
	}
	return recorded, err
}

func record(ctx context.Context, s *sessions.Step, decision *store.RecordedDecision, request ResultRequest) (Recorded, error) {
	if s.Compiled == nil {
		return Recorded{}, revisions.ErrNoConstitution(s.Fleet.Name)
	}
	seen := request.Result
	result := model.RecordedResult{
		DecisionSeq: decision.Seq, ExitCode: seen.ExitCode, Background: seen.Background, OutputBytes: len(seen.Output),
		WorkspaceDigest: seen.WorkspaceDigest, Facts: s.Compiled.Gate.Assess(&decision.Decision, seen),
	}
	if seen.Output != "" {
		result.OutputDigest = model.Digest([]byte(seen.Output))
	}
	var err error
	if result.Counts, err = countsOfResult(ctx, s, decision); err != nil {
		return Recorded{}, err
	}
	entries := []store.Entry{store.ResultEntry(s.Session, s.Caller.Name, decision, result, s.Compiled.Gate.Excerpt(&decision.Decision, seen.Output))}
	store.AddCounts(&entries[0], result.Counts)
	failed := result.Facts.Failure != 0
	if err := listFailure(s, decision, failed, &entries[0]); err != nil {
		return Recorded{}, err
	}
	recorded := Recorded{DecisionID: decision.ID()}
	if failed {
		if recorded.Brought, entries, err = bringForFailure(ctx, s, decision, request.FailureText, entries); err != nil {
			return Recorded{}, err
		}
	}
	if _, err = s.Commit(ctx, entries...); errors.Is(err, store.ErrDuplicate) {
		result, err = firstResult(ctx, s.DB, decision, result)
	}
	recorded.Runs = result.Facts.Runs
	return recorded, err
}

// bringForFailure returns the rules about a failure that the session has not read, and adds to the result's entry any that records that.
func bringForFailure(ctx context.Context, s *sessions.Step, decision *store.RecordedDecision, text string, entries []store.Entry) (Brought, []store.Entry, error) {
	// Finding them may build an index, which must not hold up the fleet. They can come with the next failure.
	if _, unlocked := s.Lock(); unlocked == nil || text == "" || s.Session.EndedAt != nil {
		return Brought{}, entries, nil
	}
	suggested := s.Compiled.Index().Failed(text, s.Session.TaskType)
	if !hasUnseen(s, suggested) {
		return Brought{}, entries, nil
	}
	// The ledger would take the delivery of a second result, though it leaves out the result.
	if _, answered, err := s.DB.ResultOf(ctx, decision.Receipt); answered || err != nil {
		return Brought{}, entries, err
	}
	brought, delivery, _, err := bring(ctx, s, model.ByFailure, nil, suggested)
	if delivery == nil {
		return Brought{}, entries, err
	}
	return brought, append(entries, *delivery), nil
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
