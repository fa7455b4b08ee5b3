package server

import (
	"context"
	"errors"
	"reflect"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

type evidenceService struct {
	charterv1.UnsafeEvidenceServiceServer
	*Server
}

func (s evidenceService) RecordResult(ctx context.Context, req *charterv1.RecordResultRequest) (*charterv1.RecordResultResponse, error) {
	caller := auth.Caller(ctx)
	state, err := s.lookup.SessionOf(ctx, caller, req.GetSessionId())
	if err != nil {
		return nil, err
	}
	decision, err := s.answeredDecision(ctx, state.Session, req)
	if err != nil {
		return nil, err
	}
	g, err := s.revisions.Live(ctx, state.Fleet)
	if err != nil {
		return nil, err
	}

	result := assess(g, decision, req)
	entry := store.SessionEntry(state.Session, model.EntryResult, caller.Name, result)
	entry.AnswersSeq, entry.Attachment = decision.Seq, evidence.Excerpt(&decision.Decision, req.GetOutput())
	if _, err = s.store.Append(ctx, entry); errors.Is(err, store.ErrDuplicate) {
		result, err = s.firstResult(ctx, decision, result)
	}
	if err == nil && decision.Effect == model.Ask {
		err = s.closeAskThatRan(ctx, caller, decision)
	}
	return &charterv1.RecordResultResponse{DecisionId: decision.ID(), Checks: sliceutil.Map(result.Facts.Runs, runToProto)}, err
}

func (s evidenceService) answeredDecision(ctx context.Context, session model.Session, req *charterv1.RecordResultRequest) (decision store.RecordedDecision, err error) {
	switch {
	case req.GetDecisionId() != "":
		decision, err = s.store.Decision(ctx, session, req.GetDecisionId())
	case req.GetCallId() != "":
		decision, err = s.store.DecisionOfCall(ctx, session, req.GetCallId())
	default:
		err = model.Invalid("decision_id", "is required, unless call_id is given")
	}
	// An ask may have a result: a hook's host puts the question to its own user.
	if err == nil && decision.Effect == model.Deny {
		err = model.Refuse(model.KindPrecondition, "ACTION_DENIED", "decision %s denied its action, so it can have no result", decision.ID())
	}
	return decision, err
}

func assess(g *revisions.Compiled, decision store.RecordedDecision, req *charterv1.RecordResultRequest) model.RecordedResult {
	result := model.Result{Output: req.GetOutput(), Background: req.GetBackground(), JUnitXML: req.GetJunitXml(), WorkspaceDigest: req.GetWorkspaceDigest()}
	if req.ExitCode != nil {
		result.ExitCode = new(int(req.GetExitCode()))
	}
	recorded := model.RecordedResult{
		DecisionSeq: decision.Seq, ExitCode: result.ExitCode, Background: result.Background, OutputBytes: len(result.Output),
		WorkspaceDigest: result.WorkspaceDigest, Facts: g.Gate.Assess(&decision.Decision, result),
	}
	if result.Output != "" {
		recorded.OutputDigest = model.Digest([]byte(result.Output))
	}
	return recorded
}

// firstResult returns the result on record if the new one only repeats it.
func (s evidenceService) firstResult(ctx context.Context, decision store.RecordedDecision, repeated model.RecordedResult) (model.RecordedResult, error) {
	first, _, err := s.store.ResultOf(ctx, decision.Receipt)
	repeated.Facts = first.Facts
	if err == nil && !reflect.DeepEqual(first, repeated) {
		err = model.Refuse(model.KindExists, "RESULT_EXISTS", "decision %s has another result already, and the first is final", decision.ID())
	}
	return first, err
}

func runToProto(run model.RunResult) *charterv1.CheckResult {
	return &charterv1.CheckResult{Check: run.Check, Status: toEnum[charterv1.CheckStatus](run.Status), Reason: model.Clip(run.Reason, 4096)}
}

func (s evidenceService) VerifyEvidence(ctx context.Context, req *charterv1.VerifyEvidenceRequest) (*charterv1.VerifyEvidenceResponse, error) {
	caller := auth.Caller(ctx)
	if caller.Role == model.RoleAgent && req.GetWorkspaceDigest() != "" {
		return nil, model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN", "workspace_digest is evidence, so only an orchestrator may give it")
	}
	state, err := s.lookup.SessionOf(ctx, caller, req.GetSessionId())
	if err != nil {
		return nil, err
	}
	// Read the bulk of the history before others have to wait.
	history, err := s.store.History(ctx, state.Session, nil)
	if err != nil {
		return nil, err
	}
	v := verification{
		actor: caller.Name, requestID: req.GetRequestId(),
		Submission: model.Submission{Report: reportFromProto(req.GetReport()), History: history, WorkspaceDigest: req.GetWorkspaceDigest()},
	}
	if turn := req.GetTurnEnd(); turn != nil {
		v.Turn = &model.TurnEnd{Held: turn.GetHeld(), Paused: turn.GetPaused()}
	}
	if v.stored, err = storedReport(v.Report); err != nil {
		return nil, err
	}
	var verdict model.RecordedVerdict
	err = s.locker.Act(ctx, state, func(l sessions.Locked) error {
		verdict, err = v.decide(ctx, l)
		return err
	})
	return verdictToProto(&verdict), err
}

func verdictToProto(verdict *model.RecordedVerdict) *charterv1.VerifyEvidenceResponse {
	return &charterv1.VerifyEvidenceResponse{
		Outcome: toEnum[charterv1.Outcome](verdict.Outcome), Findings: sliceutil.Map(verdict.Findings, gateFindingToProto),
		Revision: verdict.Revision, Profile: verdict.Profile, Feedback: evidence.Feedback(&verdict.GateVerdict),
		EscalationId: verdict.EscalationID, NothingOwed: verdict.NothingOwed, Reason: verdict.Reason,
		ReportStyle: toEnum[charterv1.ReportStyle](verdict.Style), TestScope: toEnum[charterv1.TestScope](verdict.TestScope),
		Criteria: sliceutil.Map(verdict.Criteria, func(a model.CriterionAnswer) *charterv1.CriterionAnswer {
			return &charterv1.CriterionAnswer{Criterion: a.Criterion, Source: toEnum[charterv1.AnswerSource](a.Source), Text: a.Text}
		}),
	}
}

func reportFromProto(r *charterv1.Report) model.Report {
	return model.Report{
		CodebasePatterns: r.GetCodebasePatterns(), SimplestSolution: r.GetSimplestSolution(), EdgeCases: r.GetEdgeCases(),
		Tests: r.GetTests(), Regressions: r.GetRegressions(), UserNeed: r.GetUserNeed(),
		Extra: r.GetExtra(), Markdown: r.GetMarkdown(), UnverifiedReason: r.GetUnverifiedReason(),
	}
}

func gateFindingToProto(f model.GateFinding) *charterv1.GateFinding {
	return &charterv1.GateFinding{
		FailureMode: toEnum[charterv1.FailureMode](f.Mode), Message: f.Message, Criterion: f.Criterion, Mend: f.Mend, CitedSeq: f.Seq,
		FalseClaim: f.FalseClaim,
	}
}

func (s evidenceService) GetGate(ctx context.Context, req *charterv1.GetGateRequest) (*charterv1.GetGateResponse, error) {
	state, err := s.lookup.Session(ctx, req.GetSessionId())
	if err != nil {
		return nil, err
	}
	g, err := s.revisions.Live(ctx, state.Fleet)
	if err != nil {
		return nil, err
	}
	var submission model.Submission
	if err := addRecord(ctx, s.store.Reader, state.Session, &submission); err != nil {
		return nil, err
	}
	profile, criteria, checks := g.Gate.Owed(submission)
	return &charterv1.GetGateResponse{
		Profile: profile, Checks: checks, Revision: state.Fleet.Revision.Number, ReportStyle: toEnum[charterv1.ReportStyle](g.Gate.Style()),
		Criteria: sliceutil.Map(criteria, func(c model.Criterion) *charterv1.Criterion {
			return &charterv1.Criterion{Name: c.Name, Description: c.Description}
		}),
	}, nil
}

func (evidenceService) ListFailureModes(context.Context, *charterv1.ListFailureModesRequest) (*charterv1.ListFailureModesResponse, error) {
	return &charterv1.ListFailureModesResponse{FailureModes: sliceutil.Map(evidence.FailureModes(), func(g model.FailureModeGuide) *charterv1.FailureModeGuide {
		return &charterv1.FailureModeGuide{
			FailureMode: toEnum[charterv1.FailureMode](g.Mode), Name: g.Name, Definition: g.Definition, Signal: g.Signal, Response: g.Response,
		}
	})}, nil
}
