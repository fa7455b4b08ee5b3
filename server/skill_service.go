package server

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
)

// skillService changes skills here, reads them in skill_read.go and serves them in skill_activate.go.
type skillService struct {
	charterv1.UnsafeSkillServiceServer
	*Server
}

func (s skillService) ProposeSkill(ctx context.Context, req *charterv1.ProposeSkillRequest) (*charterv1.ProposeSkillResponse, error) {
	state, err := s.lookup.SessionOrFleet(ctx, req.GetSessionId(), req.GetFleet())
	if err != nil {
		return nil, err
	}
	v, err := s.proposeSkill(ctx, state.Fleet, state.Session.ID, model.SkillProposal{
		Name: req.GetName(), Version: req.GetVersion(), Source: fromEnum[model.SkillSource](req.GetSource()), Generator: req.GetGenerator(),
		GovernanceRefs: req.GetGovernanceRefs(), Constraints: req.GetConstraints(), Files: sliceutil.Map(req.GetFiles(), fileFromProto),
	})
	return &charterv1.ProposeSkillResponse{Skill: skillToProto(v)}, err
}

type versionRequest interface {
	GetFleet() string
	GetName() string
	GetVersion() string
}

// decide makes the caller's change to the version that a request names.
func (s skillService) decide(ctx context.Context, req versionRequest, change func(*skills.Lifecycle, *model.SkillRecord) error) (model.SkillRecord, error) {
	fleet, err := s.lookup.FleetOrOrg(ctx, req.GetFleet())
	if err != nil {
		return model.SkillRecord{}, err
	}
	return s.changeVersion(ctx, auth.Caller(ctx).Principal, model.SkillKey{Fleet: fleet.Name, Name: req.GetName(), Version: req.GetVersion()}, change)
}

func (s skillService) ApproveSkill(ctx context.Context, req *charterv1.ApproveSkillRequest) (*charterv1.ApproveSkillResponse, error) {
	v, err := s.decide(ctx, req, func(l *skills.Lifecycle, v *model.SkillRecord) error {
		return l.Approve(v, req.GetDigest(), req.GetReason())
	})
	return &charterv1.ApproveSkillResponse{Skill: skillToProto(v)}, err
}

func (s skillService) RejectSkill(ctx context.Context, req *charterv1.RejectSkillRequest) (*charterv1.RejectSkillResponse, error) {
	v, err := s.decide(ctx, req, func(l *skills.Lifecycle, v *model.SkillRecord) error { return l.Reject(v, req.GetReason()) })
	return &charterv1.RejectSkillResponse{Skill: skillToProto(v)}, err
}

func (s skillService) DecideSkills(ctx context.Context, req *charterv1.DecideSkillsRequest) (*charterv1.DecideSkillsResponse, error) {
	response := &charterv1.DecideSkillsResponse{}
	add := func(req versionRequest, skill *charterv1.Skill, err error) {
		result := &charterv1.SkillDecisionResult{Name: req.GetName(), Version: req.GetVersion(), Skill: skill}
		if err != nil {
			refusal := s.statusOf(ctx, charterv1.SkillService_DecideSkills_FullMethodName, err)
			result.Skill, result.ErrorReason, result.ErrorMessage = nil, reasonOf(refusal), refusal.Message()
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
	v, err := s.decide(ctx, req, func(l *skills.Lifecycle, v *model.SkillRecord) error {
		return l.Waive(v, req.GetFindingIds(), req.GetReason())
	})
	return &charterv1.WaiveFindingsResponse{Skill: skillToProto(v)}, err
}

func (s skillService) WithdrawSkill(ctx context.Context, req *charterv1.WithdrawSkillRequest) (*charterv1.WithdrawSkillResponse, error) {
	v, err := s.decide(ctx, req, func(l *skills.Lifecycle, v *model.SkillRecord) error {
		return l.Withdraw(v, auth.Caller(ctx).Token.SessionID, req.GetReason())
	})
	return &charterv1.WithdrawSkillResponse{Skill: skillToProto(v)}, err
}

func (s skillService) RevokeSkill(ctx context.Context, req *charterv1.RevokeSkillRequest) (*charterv1.RevokeSkillResponse, error) {
	v, err := s.decide(ctx, req, func(l *skills.Lifecycle, v *model.SkillRecord) error { return l.Revoke(v, req.GetReason()) })
	if err != nil {
		return nil, err
	}
	holders, err := s.store.SkillHolders(ctx, v.SkillKey)
	return &charterv1.RevokeSkillResponse{Skill: skillToProto(v), SessionIds: holders}, err
}

func (s skillService) DeprecateSkill(ctx context.Context, req *charterv1.DeprecateSkillRequest) (*charterv1.DeprecateSkillResponse, error) {
	v, err := s.decide(ctx, req, func(l *skills.Lifecycle, v *model.SkillRecord) error { return l.Deprecate(v, req.GetReason()) })
	return &charterv1.DeprecateSkillResponse{Skill: skillToProto(v)}, err
}

func (s skillService) RollbackSkill(ctx context.Context, req *charterv1.RollbackSkillRequest) (*charterv1.RollbackSkillResponse, error) {
	v, err := s.decide(ctx, req, func(l *skills.Lifecycle, v *model.SkillRecord) error {
		return l.Rollback(v, req.GetDigest(), req.GetReason())
	})
	return &charterv1.RollbackSkillResponse{Skill: skillToProto(v)}, err
}

func skillToProto(v model.SkillRecord) *charterv1.Skill {
	skill := &charterv1.Skill{
		Name: v.Name, Version: v.Version, Digest: v.Digest, State: toEnum[charterv1.SkillState](v.State), Fleet: v.Fleet,
		Description: v.Description, Source: toEnum[charterv1.SkillSource](v.Source), Generator: v.Generator,
		GovernanceRefs: v.GovernanceRefs, Constraints: v.Constraints, Proposer: v.Proposer, SessionId: v.SessionID,
		ProposedAt: timestamppb.New(v.ProposedAt), Revision: v.Revision, Reason: model.Clip(v.Reason, 8192), FlagReason: v.Flag,
		Canonical: v.Canonical, InventoryOnly: v.InventoryOnly(), Findings: sliceutil.Map(v.StandingFindings(), skillFindingToProto),
		Votes: sliceutil.Map(v.Votes, func(vote model.SkillVote) *charterv1.SkillVote {
			return &charterv1.SkillVote{Approver: vote.Approver, Reason: vote.Reason, VotedAt: timestamppb.New(vote.VotedAt)}
		}),
	}
	if len(v.Votes) > 0 || v.State == model.SkillPending || v.State == model.SkillSuspended {
		skill.Quorum, skill.Tally = int32(v.Quorum), fmt.Sprintf("%d of %d", len(v.Votes), v.Quorum)
	}
	return skill
}

func skillFindingToProto(f model.StandingFinding) *charterv1.SkillFinding {
	return &charterv1.SkillFinding{
		Id: f.ID, Kind: f.Kind, Severity: toEnum[charterv1.FindingSeverity](f.Severity), File: f.File, Line: int32(f.Line),
		ConstraintId: f.Constraint, RuleId: f.RuleID, Message: model.Clip(f.Message, 8192), Mend: model.Clip(f.Mend, 8192),
		WaivedBy: f.WaivedBy, WaiverReason: f.WaiverReason,
	}
}
