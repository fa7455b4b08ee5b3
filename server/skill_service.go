package server

import (
	"context"
	"fmt"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/catalog"
	"github.com/charter-governance/charter/server/internal/middleware"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
)

// maxSkillTextBytes bounds a reason, or the text of a finding, in a response.
const maxSkillTextBytes = 8192

type skillService struct {
	charterv1.UnsafeSkillServiceServer
	editor    *catalog.Editor
	reader    *catalog.Reader
	activator *catalog.Activator
	// statusOf maps the error of one decision in a batch, as the interceptor maps that of a call.
	statusOf func(ctx context.Context, method string, err error) *status.Status
}

func (s skillService) ProposeSkill(ctx context.Context, req *charterv1.ProposeSkillRequest) (*charterv1.ProposeSkillResponse, error) {
	v, err := s.editor.Propose(ctx, req.GetSessionId(), req.GetFleet(), model.SkillProposal{
		Name: req.GetName(), Version: req.GetVersion(), Source: fromEnum[model.SkillSource](req.GetSource()), Generator: req.GetGenerator(),
		GovernanceRefs: req.GetGovernanceRefs(), Constraints: req.GetConstraints(), Files: sliceutil.Map(req.GetFiles(), fileFromProto),
	})
	if err != nil {
		return nil, err
	}
	summary, err := s.reader.Summary(ctx, v.Fleet, v, true)
	return &charterv1.ProposeSkillResponse{Skill: skillToProto(ctx, v), Summary: skillSummaryToProto(summary)}, err
}

func (s skillService) ApproveSkill(ctx context.Context, req *charterv1.ApproveSkillRequest) (*charterv1.ApproveSkillResponse, error) {
	v, err := s.editor.Decide(ctx, skillRef(req), func(l *skills.Lifecycle, v *model.SkillRecord) error {
		return l.Approve(v, req.GetDigest(), reasonOf(req))
	})
	return &charterv1.ApproveSkillResponse{Skill: skillToProto(ctx, v)}, err
}

func (s skillService) RejectSkill(ctx context.Context, req *charterv1.RejectSkillRequest) (*charterv1.RejectSkillResponse, error) {
	v, err := s.editor.Decide(ctx, skillRef(req), func(l *skills.Lifecycle, v *model.SkillRecord) error {
		if err := skills.CheckDigest(v, req.GetDigest()); err != nil {
			return err
		}
		return l.Reject(v, reasonOf(req))
	})
	return &charterv1.RejectSkillResponse{Skill: skillToProto(ctx, v)}, err
}

func (s skillService) DecideSkills(ctx context.Context, req *charterv1.DecideSkillsRequest) (*charterv1.DecideSkillsResponse, error) {
	response := &charterv1.DecideSkillsResponse{}
	add := func(req versionRequest, skill *charterv1.Skill, err error) {
		result := &charterv1.SkillDecisionResult{Name: req.GetName(), Version: req.GetVersion(), Skill: skill}
		if err != nil {
			refusal := s.statusOf(ctx, charterv1.SkillService_DecideSkills_FullMethodName, err)
			result.Skill, result.ErrorReason, result.ErrorMessage = nil, middleware.Reason(refusal), refusal.Message()
		}
		response.Results = append(response.Results, result)
	}
	for _, approval := range req.GetApprove() {
		approved, err := s.ApproveSkill(ctx, approval)
		add(approval, approved.GetSkill(), err)
	}
	for _, rejection := range req.GetReject() {
		rejected, err := s.RejectSkill(ctx, rejection)
		add(rejection, rejected.GetSkill(), err)
	}
	return response, ctx.Err()
}

func (s skillService) WaiveFindings(ctx context.Context, req *charterv1.WaiveFindingsRequest) (*charterv1.WaiveFindingsResponse, error) {
	v, err := s.editor.Decide(ctx, skillRef(req), func(l *skills.Lifecycle, v *model.SkillRecord) error {
		return l.Waive(v, req.GetFindingIds(), reasonOf(req))
	})
	return &charterv1.WaiveFindingsResponse{Skill: skillToProto(ctx, v)}, err
}

func (s skillService) WithdrawSkill(ctx context.Context, req *charterv1.WithdrawSkillRequest) (*charterv1.WithdrawSkillResponse, error) {
	v, err := s.editor.Decide(ctx, skillRef(req), func(l *skills.Lifecycle, v *model.SkillRecord) error {
		return l.Withdraw(v, auth.Caller(ctx).Token.SessionID, reasonOf(req))
	})
	return &charterv1.WithdrawSkillResponse{Skill: skillToProto(ctx, v)}, err
}

func (s skillService) RevokeSkill(ctx context.Context, req *charterv1.RevokeSkillRequest) (*charterv1.RevokeSkillResponse, error) {
	v, holders, err := s.editor.Revoke(ctx, skillRef(req), reasonOf(req))
	return &charterv1.RevokeSkillResponse{Skill: skillToProto(ctx, v), SessionIds: holders}, err
}

func (s skillService) DeprecateSkill(ctx context.Context, req *charterv1.DeprecateSkillRequest) (*charterv1.DeprecateSkillResponse, error) {
	v, err := s.editor.Decide(ctx, skillRef(req), func(l *skills.Lifecycle, v *model.SkillRecord) error { return l.Deprecate(v, reasonOf(req)) })
	return &charterv1.DeprecateSkillResponse{Skill: skillToProto(ctx, v)}, err
}

func (s skillService) RollbackSkill(ctx context.Context, req *charterv1.RollbackSkillRequest) (*charterv1.RollbackSkillResponse, error) {
	v, err := s.editor.Decide(ctx, skillRef(req), func(l *skills.Lifecycle, v *model.SkillRecord) error {
		return l.Rollback(v, req.GetDigest(), reasonOf(req))
	})
	return &charterv1.RollbackSkillResponse{Skill: skillToProto(ctx, v)}, err
}

func (s skillService) GetSkill(ctx context.Context, req *charterv1.GetSkillRequest) (*charterv1.GetSkillResponse, error) {
	v, files, err := s.reader.Get(ctx, skillRef(req), req.GetIncludeFiles())
	if err != nil {
		return nil, err
	}
	summary, err := s.reader.Summary(ctx, req.GetFleet(), v, false)
	return &charterv1.GetSkillResponse{Skill: skillWithFiles(ctx, v, files), Summary: skillSummaryToProto(summary)}, err
}

func (s skillService) ListSkills(ctx context.Context, req *charterv1.ListSkillsRequest) (*charterv1.ListSkillsResponse, error) {
	versions, next, err := s.reader.List(ctx, req.GetFleet(), req.GetName(), sliceutil.Map(req.GetStates(), fromEnum[model.SkillState]), req)
	return &charterv1.ListSkillsResponse{Skills: skillsToProto(ctx, versions), NextPageToken: next}, err
}

func (s skillService) ListPendingSkills(ctx context.Context, req *charterv1.ListPendingSkillsRequest) (*charterv1.ListPendingSkillsResponse, error) {
	versions, next, err := s.reader.ListPending(ctx, req.GetFleet(), req.GetIncludeBlocked(), req)
	return &charterv1.ListPendingSkillsResponse{Skills: skillsToProto(ctx, versions), NextPageToken: next}, err
}

func (s skillService) DiffSkill(ctx context.Context, req *charterv1.DiffSkillRequest) (*charterv1.DiffSkillResponse, error) {
	if req.GetAgainstReplaced() {
		if req.GetBaseVersion() != "" {
			return nil, model.Invalid("base_version", "must be empty with against_replaced")
		}
		return skillComparisonToProto(s.reader.DiffReplaced(ctx, skillRef(req)))
	}
	return skillComparisonToProto(s.reader.Diff(ctx, skillRef(req), req.GetBaseVersion()))
}

func skillComparisonToProto(c catalog.Comparison, err error) (*charterv1.DiffSkillResponse, error) {
	return &charterv1.DiffSkillResponse{Diff: c.Diff, BaseVersion: c.Base, Summary: skillSummaryToProto(c.Summary)}, err
}

func (s skillService) ActivateSkill(ctx context.Context, req *charterv1.ActivateSkillRequest) (*charterv1.ActivateSkillResponse, error) {
	activation, err := s.activator.Activate(ctx, req.GetSessionId(), req.GetName(), req.GetDigest())
	return &charterv1.ActivateSkillResponse{Skill: skillWithFiles(ctx, activation.Skill, activation.Files), Checks: activation.Checks}, err
}

func (s skillService) GetGenerationContext(ctx context.Context, req *charterv1.GetGenerationContextRequest) (*charterv1.GetGenerationContextResponse, error) {
	guidance, revision, err := s.reader.GenerationContext(ctx, req.GetFleet(), req.GetWorkflow())
	return &charterv1.GetGenerationContextResponse{
		Context: guidance.Prompt, GovernanceRefs: guidance.Refs, Revision: revision.Number, Guards: sliceutil.Map(guidance.Checks, guardToProto),
	}, err
}

// versionRequest is any request that names one version of a skill.
type versionRequest interface {
	GetFleet() string
	GetName() string
	GetVersion() string
}

func skillRef(req versionRequest) catalog.Ref {
	return catalog.Ref{Fleet: req.GetFleet(), Name: req.GetName(), Version: req.GetVersion()}
}

func skillWithFiles(ctx context.Context, v model.SkillRecord, files []model.File) *charterv1.Skill {
	skill := skillToProto(ctx, v)
	skill.Files = sliceutil.Map(files, fileToProto)
	return skill
}

func skillsToProto(ctx context.Context, versions []model.SkillRecord) []*charterv1.Skill {
	return sliceutil.Map(versions, func(v model.SkillRecord) *charterv1.Skill { return skillToProto(ctx, v) })
}

func skillToProto(ctx context.Context, v model.SkillRecord) *charterv1.Skill {
	caller := auth.Caller(ctx)
	skill := &charterv1.Skill{
		Name: v.Name, Version: v.Version, Digest: v.Digest, State: toEnum[charterv1.SkillState](v.State), Fleet: v.Fleet,
		Description: v.Description, Source: toEnum[charterv1.SkillSource](v.Source), Generator: v.Generator,
		GovernanceRefs: v.GovernanceRefs, Constraints: v.Constraints, Proposer: v.Proposer, SessionId: v.SessionID,
		ProposedAt: timestamppb.New(v.ProposedAt), Revision: v.Revision, Reason: model.Clip(v.Reason, maxSkillTextBytes), FlagReason: v.Flag,
		Canonical: v.Canonical, InventoryOnly: v.InventoryOnly(), Findings: sliceutil.Map(v.FindingsWithWaivers(), skillFindingToProto),
		Votes: sliceutil.Map(v.Votes, func(vote model.SkillVote) *charterv1.SkillVote {
			return &charterv1.SkillVote{
				Approver: vote.Approver, Reason: vote.Reason, VotedAt: timestamppb.New(vote.VotedAt),
				IssuedBy: vote.IssuedBy, SignedOn: vote.SignedOn, SharesIssuer: v.SharesIssuer(vote), Uncounted: !caller.Counts(vote.VoteOrigin),
			}
		}),
	}
	if len(v.Votes) > 0 || v.State == model.SkillPending || v.State == model.SkillSuspended {
		skill.Quorum, skill.Tally = int32(v.Quorum), fmt.Sprintf("%d of %d", v.Tally(&caller), v.Quorum)
	}
	return skill
}

func skillSummaryToProto(s *catalog.Summary) *charterv1.SkillSummary {
	if s == nil {
		return nil
	}
	effect := func(e skills.Effect) *charterv1.SkillEffect {
		return &charterv1.SkillEffect{Text: e.Text, File: e.At.File, Line: int32(e.At.Line), Added: e.Added}
	}
	return &charterv1.SkillSummary{
		Runs: sliceutil.Map(s.Runs, effect), Writes: sliceutil.Map(s.Writes, effect), Contacts: sliceutil.Map(s.Contacts, effect),
		BaseVersion: s.Base, Incomplete: s.Incomplete,
	}
}

func skillFindingToProto(f model.FindingWithWaiver) *charterv1.SkillFinding {
	return &charterv1.SkillFinding{
		Id: f.ID, Kind: f.Kind, Severity: toEnum[charterv1.FindingSeverity](f.Severity), File: f.File, Line: int32(f.Line),
		ConstraintId: f.Constraint, RuleId: f.RuleID, Message: model.Clip(f.Message, maxSkillTextBytes), Mend: model.Clip(f.Mend, maxSkillTextBytes),
		WaivedBy: f.WaivedBy, WaiverReason: f.WaiverReason,
	}
}

func skillChangeToProto(c catalog.Change) *charterv1.SkillChange {
	return &charterv1.SkillChange{
		Fleet: c.Skill.Fleet, Name: c.Skill.Name, Version: c.Skill.Version, Action: string(c.Action),
		State: toEnum[charterv1.SkillState](c.Skill.State), Reason: model.Clip(c.Reason, maxSkillTextBytes),
	}
}

func guardToProto(g skills.Guard) *charterv1.Guard {
	return &charterv1.Guard{Check: g.Check, Command: g.Command, GuardedCommands: g.Guards, ConstraintId: g.Constraint, RuleId: g.RuleID}
}
