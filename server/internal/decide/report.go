package decide

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// maxStoredItems bounds each list of a report as the ledger keeps it.
const maxStoredItems = 100

// Verifier puts reports of finished work through a fleet's gate.
type Verifier struct{ Runner *sessions.Runner }

// Verify judges a submission against the session's record, which it fills in itself, and commits
// the verdict. A repeat of the last request id gets the same verdict.
func (vr *Verifier) Verify(ctx context.Context, sessionID, requestID string, submission model.Submission) (verdict model.RecordedVerdict, _ error) {
	if auth.Caller(ctx).Role == model.RoleAgent && submission.WorkspaceDigest != "" {
		return verdict, cmp.Or(auth.Confirm(ctx), model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN", "workspace_digest is evidence, so only an orchestrator may give it"))
	}
	err := vr.Runner.Run(ctx, sessions.Target{SessionID: sessionID, Acts: true}, func(s *sessions.Step) (err error) {
		v := verification{Submission: submission, requestID: requestID}
		if v.stored, err = storedReport(s.Compiled.Masker(), submission.Report); err != nil {
			return fmt.Errorf("encoding the report: %w", err)
		}
		verdict, err = v.decide(ctx, s)
		return err
	})
	return verdict, err
}

// Owed is what the gate would ask of a session now.
type Owed struct {
	Profile  string
	Criteria []model.Criterion
	Checks   []string
	Style    model.ReportStyle
	Revision int64
}

// Owed returns what a session's report must cover. It records nothing.
func (vr *Verifier) Owed(ctx context.Context, sessionID string) (Owed, error) {
	s, err := vr.Runner.Read(ctx, sessions.Target{SessionID: sessionID})
	if err != nil {
		return Owed{}, err
	}
	var submission model.Submission
	if _, err := addRecord(ctx, s, &submission); err != nil {
		return Owed{}, err
	}
	owed := Owed{Style: s.Compiled.Gate.Style(), Revision: s.Fleet.Revision.Number}
	owed.Profile, owed.Criteria, owed.Checks = s.Compiled.Gate.Owed(submission)
	return owed, nil
}

// verification is one attempt to put a report through the gate.
type verification struct {
	model.Submission
	requestID string
	// stored is the report as the ledger keeps it.
	stored string
}

// addRecord completes a submission with all that is on record for the session.
func addRecord(ctx context.Context, s *sessions.Step, to *model.Submission) (model.GateState, error) {
	if s.Compiled == nil {
		return model.GateState{}, revisions.ErrNoConstitution(s.Fleet.Name)
	}
	history, err := s.Work(ctx)
	if err != nil {
		return model.GateState{}, err
	}
	// Work stays owed until a report of it is accepted: giving up does not clear it.
	to.Session, to.History, to.ClosedSeq, to.Rejections = s.Session.SessionInfo, history.Events, history.Gate.AcceptedSeq, history.Gate.Rejections
	to.OwedChecks, err = s.DB.OwedChecks(ctx, s.Session)
	return history.Gate, err
}

func (v *verification) decide(ctx context.Context, s *sessions.Step) (model.RecordedVerdict, error) {
	state, err := addRecord(ctx, s, &v.Submission)
	if err != nil {
		return model.RecordedVerdict{}, err
	}
	last, err := s.DB.VerdictAt(ctx, s.Fleet.Name, state.LastVerdictSeq)
	if err != nil {
		return last, fmt.Errorf("reading the last verdict: %w", err)
	}
	if v.requestID != "" && last.RequestID == v.requestID {
		return last, nil
	}

	if v.Turn != nil {
		if v.Turn.StartSeq, err = s.DB.TurnStart(ctx, s.Session); err != nil {
			return model.RecordedVerdict{}, err
		}
	}
	verdict := s.Compiled.Gate.VerifyAfter(v.Submission, state, last)
	verdict.GateVerdict, verdict.Revision, verdict.RequestID = maskVerdict(s.Compiled.Masker(), verdict.GateVerdict), s.Fleet.Revision.Number, v.requestID
	switch {
	case verdict.Outcome == model.Open:
		_, err := s.Commit(ctx, store.SessionEntry(s.Session, model.EntryTurnLeftOpen, s.Caller.Name, verdict))
		return verdict, err
	case verdict.Outcome == model.Accepted && verdict.NothingOwed && v.Turn != nil:
		// The answer to a user's question is not a report, so its text is not stored.
		v.stored = ""
	}

	entries := []store.Entry{store.VerdictEntry(s.Session, s.Caller.Name, verdict, v.stored)}
	if verdict.Outcome == model.Unverified && verdict.EscalationID == "" {
		if entries, err = sessions.UnverifiedEntries(ctx, s.DB, s.Caller.Name, s.Session, state, &verdict, v.stored); err != nil {
			return verdict, err
		}
	}
	_, err = s.Commit(ctx, entries...)
	return verdict, err
}

func maskVerdict(masker *mask.Masker, verdict model.GateVerdict) model.GateVerdict {
	verdict.Reason = sessions.Summarize(masker, verdict.Reason)
	for i := range verdict.Findings {
		f := &verdict.Findings[i]
		f.Message, f.Mend = sessions.Summarize(masker, f.Message), sessions.Summarize(masker, f.Mend)
	}
	return verdict
}

// storedReport masks and bounds a report, and encodes it for the ledger.
func storedReport(masker *mask.Masker, r model.Report) (string, error) {
	keep := func(text string) string { return evidence.Ends(masker, text) }
	keepList := func(items []string) []string {
		return sliceutil.Map(items[:min(len(items), maxStoredItems)], func(item string) string { return sessions.Summarize(masker, item) })
	}
	stored := model.Report{
		CodebasePatterns: keep(r.CodebasePatterns), SimplestSolution: keep(r.SimplestSolution), EdgeCases: keepList(r.EdgeCases),
		Tests: keep(r.Tests), Regressions: keepList(r.Regressions), UserNeed: keep(r.UserNeed),
		Extra: map[string]string{}, Markdown: keep(r.Markdown), UnverifiedReason: keep(r.UnverifiedReason),
	}
	for name, answer := range r.Extra {
		stored.Extra[sessions.Summarize(masker, name)] = keep(answer)
	}
	encoded, err := json.Marshal(stored)
	return string(encoded), err
}
