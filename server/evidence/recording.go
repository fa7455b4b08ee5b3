package evidence

import (
	"time"

	"github.com/charter-governance/charter/server/model"
)

// Recording is one session's record kept in memory, to replay past work with no ledger. It holds what
// the ledger would, and settles each turn as the server does.
type Recording struct {
	gate    *Gate
	session model.SessionInfo
	// History is the decisions and results so far.
	History []model.Event

	seq, turnStart, acceptedSeq, settledSeq, lastSeq int64
	rejections                                       int
	// last is the latest verdict, and lastSeq its entry.
	last model.GateVerdict
}

// NewRecording returns a session's record, which starts with the given history.
func (g *Gate) NewRecording(session model.SessionInfo, history []model.Event) *Recording {
	r := &Recording{gate: g, session: session, History: history}
	if len(history) > 0 {
		r.seq = history[len(history)-1].Seq
	}
	return r
}

func (r *Recording) next() int64 {
	r.seq++
	return r.seq
}

// StartTurn marks a prompt of the user's.
func (r *Recording) StartTurn() { r.turnStart = r.next() }

// Decide adds to a verdict the requirements that no fresh pass meets, and records the decision.
func (r *Recording) Decide(at time.Time, action model.Action, effects *model.Effects, verdict *model.Verdict) model.Event {
	decision := &model.Decision{Action: Redact(action, effects, r.gate.masker), Facts: r.gate.Observe(action, effects, r.session.WorkspaceRoot)}
	for _, need := range verdict.Requirements {
		decision.Guarded = union(decision.Guarded, []string{need.Check})
		if why := r.gate.Unmet(need, decision.Facts, r.History); why != "" {
			need.Message = why + " " + need.Message
			verdict.Add(need.Violation)
		}
	}
	decision.Effect = verdict.Effect
	event := model.Event{Seq: r.next(), At: at, Own: true, Decision: decision}
	r.History = append(r.History, event)
	return event
}

// AddResult records how a decided action ended. The gate reads no result of one that was denied.
func (r *Recording) AddResult(at time.Time, decided model.Event, result model.Result) model.ResultFacts {
	facts := r.gate.Assess(decided.Decision, result)
	r.History = append(r.History, model.Event{Seq: r.next(), At: at, Own: true, Result: &model.RecordedResult{
		DecisionSeq: decided.Seq, ExitCode: result.ExitCode, Background: result.Background, OutputBytes: len(result.Output), Facts: facts,
	}})
	return facts
}

// EndTurn judges a turn's last message, and records the verdict.
func (r *Recording) EndTurn(message string, turn model.TurnEnd) model.GateVerdict {
	turn.StartSeq = r.turnStart
	s := model.Submission{
		Report: model.Report{Markdown: message}, Session: r.session, History: r.History, ClosedSeq: r.acceptedSeq, Rejections: r.rejections, Turn: &turn,
	}
	sameTurn := turn.Held || turn.StartSeq < r.lastSeq
	if sameTurn && r.rejections > 0 {
		s.LastFindings = r.last.Findings
	}
	verdict := r.gate.Verify(s)
	if verdict.Outcome == model.Open {
		return verdict
	}
	newFalseClaim := verdict.HasFalseClaim() && (!sameTurn || !r.last.HasFalseClaim())
	if r.last.Outcome == model.Unverified && verdict.Outcome != model.Accepted && !newFalseClaim && !HasUnreportedWork(r.History, r.settledSeq) {
		// A person has been told, and nothing was done since.
		verdict.Outcome, verdict.Reason, verdict.NothingOwed = model.Unverified, r.last.Reason, true
	}
	r.last, r.lastSeq = verdict, r.next()
	switch verdict.Outcome {
	case model.Rejected:
		r.rejections++
	case model.Accepted:
		r.acceptedSeq, r.settledSeq, r.rejections = r.lastSeq, r.lastSeq, 0
	default:
		r.settledSeq, r.rejections = r.lastSeq, 0
	}
	return verdict
}
