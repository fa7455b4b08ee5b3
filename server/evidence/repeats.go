package evidence

import "github.com/charter-governance/charter/server/model"

// VerifyAfter is Verify in the light of the session's earlier reports: state is where they have left
// it, and last is the latest verdict. The caller fills in the result's revision and request id.
func (g *Gate) VerifyAfter(s model.Submission, state model.GateState, last model.RecordedVerdict) model.RecordedVerdict {
	sameTurn := s.Turn == nil || s.Turn.Held || s.Turn.StartSeq < state.LastVerdictSeq
	if sameTurn && state.Rejections > 0 {
		s.LastFindings = last.Findings
	}
	verdict := model.RecordedVerdict{GateVerdict: g.Verify(s), Attempt: state.Rejections + 1}
	if verdict.Outcome == model.Open || verdict.Outcome == model.Accepted {
		return verdict
	}
	givenUp := last.Outcome == model.Unverified && !HasUnreportedWork(s.History, state.SettledSeq)
	newFalseClaim := verdict.HasFalseClaim() && (!sameTurn || !last.HasFalseClaim())
	if givenUp && !newFalseClaim && (last.Attempt > 0 || verdict.Outcome == model.Unverified) {
		// A person has been told, and nothing was done since: holding the agent again would only loop.
		verdict.Outcome, verdict.Reason, verdict.EscalationID, verdict.NothingOwed = model.Unverified, last.Reason, last.EscalationID, true
	}
	return verdict
}
