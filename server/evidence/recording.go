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

	seq, turnStart int64
	state          model.GateState
	last           model.RecordedVerdict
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
	r.gate.CheckShadows(verdict, decision.Facts, r.History)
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
	verdict := r.gate.VerifyAfter(model.Submission{
		Report: model.Report{Markdown: message}, Session: r.session, History: r.History, ClosedSeq: r.state.AcceptedSeq, Rejections: r.state.Rejections, Turn: &turn,
	}, r.state, r.last)
	if verdict.Outcome == model.Open {
		return verdict.GateVerdict
	}
	seq := r.next()
	r.last, r.state.LastVerdictSeq = verdict, seq
	switch verdict.Outcome {
	case model.Rejected:
		r.state.Rejections++
	case model.Accepted:
		r.state.AcceptedSeq, r.state.SettledSeq, r.state.Rejections = seq, seq, 0
	default:
		r.state.SettledSeq, r.state.Rejections = seq, 0
	}
	return verdict.GateVerdict
}
