package server

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

type escalationService struct {
	charterv1.UnsafeEscalationServiceServer
	*Server
}

func (s escalationService) ListEscalations(ctx context.Context, req *charterv1.ListEscalationsRequest) (*charterv1.ListEscalationsResponse, error) {
	reach, err := s.lookup.ListScope(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	filter := store.EscalationFilter{
		FleetScope: reach, Kinds: sliceutil.Map(req.GetKinds(), fromEnum[model.EscalationKind]), SessionID: req.GetSessionId(), IncludeResolved: req.GetIncludeResolved(),
	}
	escalations, next, err := paging.Fetch(req,
		func(e model.Escalation) store.TimeKey { return store.TimeKey{At: e.RaisedAt, ID: e.ID} },
		func(after store.TimeKey, limit int) ([]model.Escalation, error) {
			return s.store.Escalations(ctx, filter, after, limit)
		})
	return &charterv1.ListEscalationsResponse{Escalations: sliceutil.Map(escalations, escalationToProto), NextPageToken: next}, err
}

func (s escalationService) GetEscalation(ctx context.Context, req *charterv1.GetEscalationRequest) (*charterv1.GetEscalationResponse, error) {
	caller := auth.Caller(ctx)
	escalation, err := s.store.Escalation(ctx, caller.FleetScope, req.GetId())
	if err == nil && caller.Role == model.RoleAgent && escalation.SessionID != caller.Token.SessionID {
		err = auth.ErrForeignSession
	}
	return &charterv1.GetEscalationResponse{Escalation: escalationToProto(escalation)}, err
}

func (s escalationService) ResolveEscalation(ctx context.Context, req *charterv1.ResolveEscalationRequest) (*charterv1.ResolveEscalationResponse, error) {
	caller := auth.Caller(ctx)
	escalation, err := s.store.Escalation(ctx, caller.FleetScope, req.GetId())
	if err != nil {
		return nil, err
	}
	answer, err := s.answer(ctx, escalation, req)
	if err != nil {
		return nil, err
	}
	err = s.store.Update(ctx, escalation.Fleet, func(tx *store.Tx) error {
		if escalation, err = tx.Escalation(ctx, caller.FleetScope, req.GetId()); err != nil {
			return err
		}
		if err := resolve(ctx, tx, caller, escalation, answer); err != nil {
			return err
		}
		escalation, err = tx.Escalation(ctx, caller.FleetScope, req.GetId())
		return err
	})
	return &charterv1.ResolveEscalationResponse{Escalation: escalationToProto(escalation)}, err
}

// answer works out what a resolution means for this kind of escalation.
func (s escalationService) answer(ctx context.Context, e model.Escalation, req *charterv1.ResolveEscalationRequest) (model.EscalationResolved, error) {
	answer := model.EscalationResolved{ID: e.ID, Kind: e.Kind, Role: auth.Caller(ctx).Role, Reason: req.GetReason()}
	awaited := e.Kind == model.EscalationAsk || e.Kind == model.EscalationHalt
	switch resolution := req.GetResolution(); {
	case awaited && resolution == charterv1.Resolution_RESOLUTION_ACKNOWLEDGE:
		return answer, model.Invalid("resolution", "an escalation of kind %s is approved or rejected", e.Kind)
	case !awaited && resolution != charterv1.Resolution_RESOLUTION_ACKNOWLEDGE:
		return answer, model.Invalid("resolution", "an escalation of kind %s can only be acknowledged", e.Kind)
	case !awaited:
		answer.State = model.EscalationAcknowledged
	case resolution == charterv1.Resolution_RESOLUTION_REJECT:
		answer.State = model.EscalationRejected
	case e.Kind == model.EscalationHalt:
		answer.State = model.EscalationApproved
	default:
		g, _, err := s.reader.Live(ctx, e.Fleet)
		answer.State, answer.ExpiresAt = model.EscalationApproved, new(time.Now().UTC().Add(g.SettingsOrDefault().ApprovalTTL).Truncate(time.Microsecond))
		return answer, err
	}
	return answer, nil
}

func resolve(ctx context.Context, tx *store.Tx, by model.Caller, e model.Escalation, answer model.EscalationResolved) error {
	wasApproved := e.State == model.EscalationUsed || e.State == model.EscalationExpired
	switch {
	case e.State == answer.State, wasApproved && answer.State == model.EscalationApproved:
		return nil
	case e.State != model.EscalationOpen:
		return model.Refuse(model.KindPrecondition, "ESCALATION_RESOLVED", "escalation %s is %s already, by %s", e.ID, e.State, e.ResolvedBy)
	case e.Kind == model.EscalationHalt && answer.State == model.EscalationApproved:
		state, err := tx.Session(ctx, by.FleetScope, e.SessionID)
		if err != nil {
			return err
		}
		return resume(ctx, tx, state.Session, by, answer.Reason)
	}
	return tx.ResolveEscalation(ctx, by.Name, e, answer)
}

func escalationToProto(e model.Escalation) *charterv1.Escalation {
	return &charterv1.Escalation{
		Id: e.ID, Fleet: e.Fleet, Kind: toEnum[charterv1.EscalationKind](e.Kind), State: toEnum[charterv1.EscalationState](e.State),
		Summary: e.Summary, SessionId: e.SessionID, Agent: e.Agent, RuleIds: e.RuleIDs, Action: actionToProto(e.Action),
		RaisedAt: timestamppb.New(e.RaisedAt), ResolvedBy: e.ResolvedBy, ResolvedAt: timeToProto(e.ResolvedAt),
		Reason: e.Reason, ExpiresAt: timeToProto(e.ExpiresAt),
	}
}
