package decide

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// maxStoredItems bounds each list of a report as the ledger keeps it.
const maxStoredItems = 100

// Verifier puts reports of finished work through a fleet's gate.
type Verifier struct {
	Store     *store.Store
	Lookup    auth.Lookup
	Revisions *revisions.Cache
	Locker    sessions.Locker
}

// Verify judges a submission against the session's record, which it fills in itself, and commits
// the verdict. A repeat of the last request id gets the same verdict.
func (vr *Verifier) Verify(ctx context.Context, sessionID, requestID string, submission model.Submission) (verdict model.RecordedVerdict, _ error) {
	caller := auth.Caller(ctx)
	if caller.Role == model.RoleAgent && submission.WorkspaceDigest != "" {
		return verdict, model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN", "workspace_digest is evidence, so only an orchestrator may give it")
	}
	state, err := vr.Lookup.Session(ctx, sessionID)
	if err != nil {
		return verdict, err
	}
	v := verification{Submission: submission, actor: caller.Name, requestID: requestID}
	// Read the bulk of the history before others have to wait.
	if v.History, err = vr.Store.History(ctx, state.Session, nil); err != nil {
		return verdict, fmt.Errorf("reading the history: %w", err)
	}
	if v.stored, err = storedReport(v.Report); err != nil {
		return verdict, fmt.Errorf("encoding the report: %w", err)
	}
	err = vr.Locker.Act(ctx, state, func(l sessions.Locked) error {
		verdict, err = v.decide(ctx, l)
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
	state, err := vr.Lookup.Session(ctx, sessionID)
	if err != nil {
		return Owed{}, err
	}
	compiled, err := vr.Revisions.Live(ctx, state.Fleet)
	if err != nil {
		return Owed{}, err
	}
	var submission model.Submission
	if err := addRecord(ctx, vr.Store.Reader, state.Session, &submission); err != nil {
		return Owed{}, err
	}
	owed := Owed{Style: compiled.Gate.Style(), Revision: state.Fleet.Revision.Number}
	owed.Profile, owed.Criteria, owed.Checks = compiled.Gate.Owed(submission)
	return owed, nil
}

// verification is one report on its way through the gate.
type verification struct {
	model.Submission
	actor, requestID string
	// stored is the report as the ledger keeps it.
	stored string
}

// addRecord completes a submission with all that is on record for the session.
func addRecord(ctx context.Context, r store.Reader, session model.Session, s *model.Submission) (err error) {
	// Work stays owed until a report of it is accepted: giving up does not clear it.
	s.Session, s.ClosedSeq, s.Rejections = session.SessionInfo, session.Gate.AcceptedSeq, session.Gate.Rejections
	if s.History, err = r.History(ctx, session, s.History); err != nil {
		return fmt.Errorf("reading the history: %w", err)
	}
	s.OwedChecks, err = r.OwedChecks(ctx, session)
	return err
}

func (v *verification) decide(ctx context.Context, l sessions.Locked) (model.RecordedVerdict, error) {
	if l.Compiled == nil {
		return model.RecordedVerdict{}, revisions.ErrNoConstitution(l.Fleet.Name)
	}
	state := l.Session.Gate
	last, err := l.Tx.VerdictAt(ctx, l.Fleet.Name, state.LastVerdictSeq)
	if err != nil {
		return last, fmt.Errorf("reading the last verdict: %w", err)
	}
	if v.requestID != "" && last.RequestID == v.requestID {
		return last, nil
	}
	if err := addRecord(ctx, l.Tx.Reader, l.Session, &v.Submission); err != nil {
		return model.RecordedVerdict{}, err
	}

	if v.Turn != nil {
		if v.Turn.StartSeq, err = l.Tx.TurnStart(ctx, l.Session); err != nil {
			return model.RecordedVerdict{}, err
		}
	}
	sameTurn := v.Turn == nil || v.Turn.Held || v.Turn.StartSeq < state.LastVerdictSeq
	if sameTurn && state.Rejections > 0 {
		v.LastFindings = last.Findings
	}

	verdict := model.RecordedVerdict{
		GateVerdict: maskVerdict(l.Compiled.Gate.Verify(v.Submission)),
		Revision:    l.Fleet.Revision.Number, Attempt: state.Rejections + 1, RequestID: v.requestID,
	}
	givenUp := last.Outcome == model.Unverified && !evidence.HasUnreportedWork(v.History, state.SettledSeq)
	newFalseClaim := verdict.HasFalseClaim() && (!sameTurn || !last.HasFalseClaim())
	switch {
	case verdict.Outcome == model.Open:
		return verdict, l.Append(ctx, model.EntryTurnLeftOpen, v.actor, verdict)
	case verdict.Outcome == model.Accepted && verdict.NothingOwed && v.Turn != nil:
		// The answer to a user's question is not a report, so its text is not stored.
		v.stored = ""
	case givenUp && verdict.Outcome != model.Accepted && !newFalseClaim && (last.Attempt > 0 || verdict.Outcome == model.Unverified):
		// A person has been told, and nothing was done since: holding the agent again would only loop.
		verdict.Outcome, verdict.Reason, verdict.EscalationID, verdict.NothingOwed = model.Unverified, last.Reason, last.EscalationID, true
	}

	if verdict.Outcome == model.Unverified && verdict.EscalationID == "" {
		err = sessions.RecordUnverified(ctx, l.Tx, v.actor, l.Session, &verdict, v.stored)
	} else {
		err = l.Tx.RecordVerdict(ctx, v.actor, l.Session, verdict, v.stored)
	}
	return verdict, err
}

func maskVerdict(verdict model.GateVerdict) model.GateVerdict {
	verdict.Reason = sessions.Summarize(verdict.Reason)
	for i := range verdict.Findings {
		f := &verdict.Findings[i]
		f.Message, f.Mend = sessions.Summarize(f.Message), sessions.Summarize(f.Mend)
	}
	return verdict
}

// storedReport masks and bounds a report, and encodes it for the ledger.
func storedReport(r model.Report) (string, error) {
	keep := evidence.Ends
	keepList := func(items []string) []string {
		return sliceutil.Map(items[:min(len(items), maxStoredItems)], sessions.Summarize)
	}
	stored := model.Report{
		CodebasePatterns: keep(r.CodebasePatterns), SimplestSolution: keep(r.SimplestSolution), EdgeCases: keepList(r.EdgeCases),
		Tests: keep(r.Tests), Regressions: keepList(r.Regressions), UserNeed: keep(r.UserNeed),
		Extra: map[string]string{}, Markdown: keep(r.Markdown), UnverifiedReason: keep(r.UnverifiedReason),
	}
	for name, answer := range r.Extra {
		stored.Extra[sessions.Summarize(name)] = keep(answer)
	}
	encoded, err := json.Marshal(stored)
	return string(encoded), err
}
