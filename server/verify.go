package server

import (
	"context"
	"encoding/json"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// maxStoredItems bounds each list of a report as the ledger keeps it.
const maxStoredItems = 100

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
		return err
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
	if err != nil || v.requestID != "" && last.RequestID == v.requestID {
		return last, err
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
	givenUp := last.Outcome == model.Unverified && !evidence.HasUnsettledWork(v.History, state.SettledSeq)
	newFalseClaim := verdict.HasFalseClaim() && (!sameTurn || !last.HasFalseClaim())
	switch {
	case verdict.Outcome == model.Open:
		_, err = l.Tx.Append(ctx, store.SessionEntry(l.Session, model.EntryTurnLeftOpen, v.actor, verdict))
		return verdict, err
	case verdict.Outcome == model.Accepted && verdict.NothingOwed && v.Turn != nil:
		// The answer to a user's question is no report, and none of Charter's business to keep.
		v.stored = ""
	case givenUp && verdict.Outcome != model.Accepted && !newFalseClaim && (last.Attempt > 0 || verdict.Outcome == model.Unverified):
		// A person has been told, and nothing was done since: holding the agent again would only loop.
		verdict.Outcome, verdict.Reason, verdict.EscalationID, verdict.NothingOwed = model.Unverified, last.Reason, last.EscalationID, true
	}

	if verdict.Outcome == model.Unverified && verdict.EscalationID == "" {
		err = recordUnverified(ctx, l.Tx, v.actor, l.Session, &verdict, v.stored)
	} else {
		err = l.Tx.RecordVerdict(ctx, v.actor, l.Session, verdict, v.stored)
	}
	return verdict, err
}

func maskVerdict(verdict model.GateVerdict) model.GateVerdict {
	verdict.Reason = summarize(verdict.Reason)
	for i := range verdict.Findings {
		f := &verdict.Findings[i]
		f.Message, f.Mend = summarize(f.Message), summarize(f.Mend)
	}
	return verdict
}

// storedReport masks and bounds a report, and encodes it for the ledger.
func storedReport(r model.Report) (string, error) {
	keep := evidence.Ends
	keepList := func(items []string) []string {
		return sliceutil.Map(items[:min(len(items), maxStoredItems)], summarize)
	}
	stored := model.Report{
		CodebasePatterns: keep(r.CodebasePatterns), SimplestSolution: keep(r.SimplestSolution), EdgeCases: keepList(r.EdgeCases),
		Tests: keep(r.Tests), Regressions: keepList(r.Regressions), UserNeed: keep(r.UserNeed),
		Extra: map[string]string{}, Markdown: keep(r.Markdown), UnverifiedReason: keep(r.UnverifiedReason),
	}
	for name, answer := range r.Extra {
		stored.Extra[summarize(name)] = keep(answer)
	}
	encoded, err := json.Marshal(stored)
	return string(encoded), err
}
