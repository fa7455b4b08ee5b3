package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/approvals"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

type escalationService struct {
	charterv1.UnsafeEscalationServiceServer
	inbox *approvals.Inbox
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

var stateOfResolution = map[charterv1.Resolution]model.EscalationState{
	charterv1.Resolution_RESOLUTION_APPROVE:     model.EscalationApproved,
	charterv1.Resolution_RESOLUTION_REJECT:      model.EscalationRejected,
	charterv1.Resolution_RESOLUTION_ACKNOWLEDGE: model.EscalationAcknowledged,
}

func (s escalationService) ResolveEscalation(ctx context.Context, req *charterv1.ResolveEscalationRequest) (*charterv1.ResolveEscalationResponse, error) {
	escalation, err := s.inbox.Resolve(ctx, req.GetId(), stateOfResolution[req.GetResolution()], reasonOf(req))
	return &charterv1.ResolveEscalationResponse{Escalation: escalationToProto(escalation)}, err
}

func escalationToProto(e model.Escalation) *charterv1.Escalation {
	return &charterv1.Escalation{
		Id: e.ID, Fleet: e.Fleet, Kind: toEnum[charterv1.EscalationKind](e.Kind), State: toEnum[charterv1.EscalationState](e.State),
		Summary: e.Summary, SessionId: e.SessionID, Agent: e.Agent, RuleIds: e.RuleIDs, Action: actionToProto(e.Action),
		RaisedAt: timestamppb.New(e.RaisedAt), ResolvedBy: e.ResolvedBy, ResolvedAt: timeToProto(e.ResolvedAt),
		Reason: e.Reason, ExpiresAt: timeToProto(e.ExpiresAt),
	}
}
