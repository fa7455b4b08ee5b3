package server

import (
	"context"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/approvals"
	"github.com/charter-governance/charter/server/internal/middleware"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

type escalationService struct {
	charterv1.UnsafeEscalationServiceServer
	inbox    *approvals.Inbox
	errors   errorMapper
	draining <-chan struct{}
}

func (s escalationService) ListEscalations(ctx context.Context, req *charterv1.ListEscalationsRequest) (*charterv1.ListEscalationsResponse, error) {
	filter := store.EscalationFilter{
		Kinds: sliceutil.Map(req.GetKinds(), fromEnum[model.EscalationKind]), SessionID: req.GetSessionId(), IncludeResolved: req.GetIncludeResolved(),
	}
	escalations, next, err := s.inbox.List(ctx, req.GetFleet(), filter, req)
	return &charterv1.ListEscalationsResponse{Escalations: sliceutil.Map(escalations, escalationToProto), NextPageToken: next}, err
}

func (s escalationService) GetEscalation(ctx context.Context, req *charterv1.GetEscalationRequest) (*charterv1.GetEscalationResponse, error) {
	escalation, err := s.inbox.Get(ctx, req.GetId())
	return &charterv1.GetEscalationResponse{Escalation: escalationToProto(escalation)}, err
}

func (s escalationService) WaitForEscalation(ctx context.Context, req *charterv1.WaitForEscalationRequest) (*charterv1.WaitForEscalationResponse, error) {
	timeout := approvals.DefaultWait
	if req.GetTimeout() != nil {
		timeout = req.GetTimeout().AsDuration()
	}
	var escalation approvals.Item
	err := untilDraining(ctx, s.draining, func(ctx context.Context) (err error) {
		escalation, err = s.inbox.Wait(ctx, req.GetId(), timeout)
		return err
	})
	return &charterv1.WaitForEscalationResponse{Escalation: escalationToProto(escalation)}, err
}

var stateOfResolution = map[charterv1.Resolution]model.EscalationState{
	charterv1.Resolution_RESOLUTION_APPROVE:     model.EscalationApproved,
	charterv1.Resolution_RESOLUTION_REJECT:      model.EscalationRejected,
	charterv1.Resolution_RESOLUTION_ACKNOWLEDGE: model.EscalationAcknowledged,
}

func (s escalationService) ResolveEscalation(ctx context.Context, req *charterv1.ResolveEscalationRequest) (*charterv1.ResolveEscalationResponse, error) {
	escalation, err := s.inbox.Resolve(ctx, approvals.Answer{
		ID: req.GetId(), State: stateOfResolution[req.GetResolution()], Reason: reasonOf(req), ShownDigest: req.GetShownDigest(),
	})
	return &charterv1.ResolveEscalationResponse{Escalation: escalationToProto(escalation)}, err
}

func (s escalationService) AcknowledgeEscalations(ctx context.Context, req *charterv1.AcknowledgeEscalationsRequest) (*charterv1.AcknowledgeEscalationsResponse, error) {
	refusals, err := s.inbox.Acknowledge(ctx, req.GetIds(), reasonOf(req))
	response := &charterv1.AcknowledgeEscalationsResponse{}
	for i, refusal := range refusals {
		result := &charterv1.AcknowledgeResult{Id: req.GetIds()[i]}
		if refusal != nil {
			refused := s.errors.statusOf(ctx, charterv1.EscalationService_AcknowledgeEscalations_FullMethodName, refusal)
			result.ErrorReason, result.ErrorMessage = middleware.Reason(refused), refused.Message()
		}
		response.Results = append(response.Results, result)
	}
	return response, err
}

func (s escalationService) DeclineConfirmation(ctx context.Context, req *charterv1.DeclineConfirmationRequest) (*charterv1.DeclineConfirmationResponse, error) {
	escalation, err := s.inbox.Decline(ctx, req.GetId())
	return &charterv1.DeclineConfirmationResponse{Escalation: escalationToProto(escalation)}, err
}

func escalationToProto(e approvals.Item) *charterv1.Escalation {
	converted := &charterv1.Escalation{
		Id: e.ID, Fleet: e.Fleet, Kind: toEnum[charterv1.EscalationKind](e.Kind), State: toEnum[charterv1.EscalationState](e.State),
		Summary: e.Summary, SessionId: e.SessionID, Agent: e.Agent, RuleIds: e.RuleIDs, Action: actionToProto(e.Action),
		RaisedAt: timestamppb.New(e.RaisedAt), ResolvedBy: e.ResolvedBy, ResolvedAt: timeToProto(e.ResolvedAt),
		Reason: e.Reason, ExpiresAt: timeToProto(e.ExpiresAt), StartedBy: e.StartedBy, Task: e.Task, Revision: e.Revision,
		Confirm: e.Confirm, SessionEndedAt: timeToProto(e.SessionEndedAt), LapsesAt: timeToProto(e.LapsesAt),
		ShownDigest: e.ShownDigest, Approvable: e.Approvable,
	}
	if e.Refusal != nil {
		converted.NotApprovableReason = e.Refusal.Error()
	}
	for i, quorum := range e.Approvers {
		converted.Approvers = append(converted.Approvers, &charterv1.Quorum{Quorum: int32(quorum.Quorum), Groups: quorum.Groups, ApprovedBy: e.ApprovedBy[i]})
	}
	for _, vote := range e.Votes {
		converted.Votes = append(converted.Votes, &charterv1.EscalationVote{
			Principal: vote.By, VotedAt: timestamppb.New(vote.At), Reason: vote.Reason, IssuedBy: vote.IssuedBy, SignedOn: vote.SignedOn,
			SharesIssuer: slices.ContainsFunc(e.Votes, func(other model.EscalationVote) bool {
				return model.SharesIssuer(vote.By, vote.VoteOrigin, other.By, other.VoteOrigin)
			}),
		})
	}
	if shown := e.Shown; shown != nil {
		converted.Action, converted.Detail = actionToProto(&shown.Action), detailToProto(shown)
		converted.Action.Content, converted.Action.OldContent = shown.Content, shown.OldContent
	}
	return converted
}

func detailToProto(shown *model.Shown) *charterv1.ActionDetail {
	return &charterv1.ActionDetail{
		Reasons: sliceutil.Map(shown.Reasons, func(r model.ShownReason) *charterv1.Violation {
			return violationToProto(model.Violation{RuleID: r.RuleID, Message: r.Message, Effect: model.Ask, Confirm: r.Confirm})
		}),
		Paths: sliceutil.Map(shown.Paths, func(p model.TouchedPath) *charterv1.TouchedPath {
			return &charterv1.TouchedPath{
				Target: &charterv1.Target{Path: p.Path, Certainty: certaintyToProto[p.Certainty], Recursive: p.Recursive}, Use: p.Use, Alias: p.Alias,
			}
		}),
		Changes: sliceutil.Map(shown.Changes, func(c model.FileChange) *charterv1.FileChange {
			return &charterv1.FileChange{Path: c.Path, Diff: c.Diff}
		}),
		Scripts: sliceutil.Map(shown.Scripts, func(s model.ShownScript) *charterv1.ShownScript {
			return &charterv1.ShownScript{Path: s.Path, Text: s.Text}
		}),
		MaskedValues: int32(shown.MaskedValues),
	}
}
