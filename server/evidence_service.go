package server

import (
	"context"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/internal/decide"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

type evidenceService struct {
	charterv1.UnsafeEvidenceServiceServer
	recorder *decide.Recorder
	verifier *decide.Verifier
}

func (s evidenceService) RecordResult(ctx context.Context, req *charterv1.RecordResultRequest) (*charterv1.RecordResultResponse, error) {
	result := model.Result{Output: req.GetOutput(), Background: req.GetBackground(), JUnitXML: req.GetJunitXml(), WorkspaceDigest: req.GetWorkspaceDigest()}
	if req.ExitCode != nil {
		result.ExitCode = new(int(req.GetExitCode()))
	}
	recorded, err := s.recorder.Record(ctx, decide.ResultRequest{
		SessionID: req.GetSessionId(), DecisionID: req.GetDecisionId(), CallID: req.GetCallId(), Result: result, FailureText: req.GetFailureText(),
	})
	return &charterv1.RecordResultResponse{
		DecisionId: recorded.DecisionID, Checks: sliceutil.Map(recorded.Runs, runToProto), Context: recorded.Context, ContextRuleIds: recorded.ContextRuleIDs,
	}, err
}

func (s evidenceService) VerifyEvidence(ctx context.Context, req *charterv1.VerifyEvidenceRequest) (*charterv1.VerifyEvidenceResponse, error) {
	submission := model.Submission{Report: reportFromProto(req.GetReport()), WorkspaceDigest: req.GetWorkspaceDigest()}
	if turn := req.GetTurnEnd(); turn != nil {
		submission.Turn = &model.TurnEnd{Held: turn.GetHeld(), Paused: turn.GetPaused()}
	}
	verdict, err := s.verifier.Verify(ctx, req.GetSessionId(), req.GetRequestId(), submission)
	return verdictToProto(&verdict), err
}

func (s evidenceService) GetGate(ctx context.Context, req *charterv1.GetGateRequest) (*charterv1.GetGateResponse, error) {
	owed, err := s.verifier.Owed(ctx, req.GetSessionId())
	return &charterv1.GetGateResponse{
		Profile: owed.Profile, Checks: owed.Checks, Revision: owed.Revision, ReportStyle: toEnum[charterv1.ReportStyle](owed.Style),
		Criteria: sliceutil.Map(owed.Criteria, func(c model.Criterion) *charterv1.Criterion {
			return &charterv1.Criterion{Name: c.Name, Description: c.Description}
		}),
	}, err
}

func (evidenceService) ListFailureModes(context.Context, *charterv1.ListFailureModesRequest) (*charterv1.ListFailureModesResponse, error) {
	return &charterv1.ListFailureModesResponse{FailureModes: sliceutil.Map(evidence.FailureModes(), func(g model.FailureModeGuide) *charterv1.FailureModeGuide {
		return &charterv1.FailureModeGuide{
			FailureMode: toEnum[charterv1.FailureMode](g.Mode), Name: g.Name, Definition: g.Definition, Signal: g.Signal, Response: g.Response,
		}
	})}, nil
}

func runToProto(run model.RunResult) *charterv1.CheckResult {
	return &charterv1.CheckResult{Check: run.Check, Status: toEnum[charterv1.CheckStatus](run.Status), Reason: model.Clip(run.Reason, 4096)}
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
