package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/exceptions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

type exceptionService struct {
	charterv1.UnsafeExceptionServiceServer
	exceptions *exceptions.Manager
}

func (s exceptionService) GrantException(ctx context.Context, req *charterv1.GrantExceptionRequest) (*charterv1.GrantExceptionResponse, error) {
	request := exceptions.Request{
		Fleet: req.GetFleet(), RuleID: req.GetRuleId(), Reason: reasonOf(req),
		Principal: req.GetPrincipal(), SessionID: req.GetSessionId(), WholeFleet: req.GetWholeFleet(),
	}
	if ttl := req.GetTtl(); ttl != nil {
		request.TTL = new(ttl.AsDuration())
	}
	if at := req.GetExpiresAt(); at != nil {
		request.ExpiresAt = new(at.AsTime())
	}
	granted, err := s.exceptions.Grant(ctx, request)
	return &charterv1.GrantExceptionResponse{Exception: exceptionToProto(granted)}, err
}

func (s exceptionService) ListExceptions(ctx context.Context, req *charterv1.ListExceptionsRequest) (*charterv1.ListExceptionsResponse, error) {
	listed, next, err := s.exceptions.List(ctx, req.GetFleet(), store.ExceptionFilter{RuleID: req.GetRuleId(), IncludeEnded: req.GetIncludeEnded()}, req)
	return &charterv1.ListExceptionsResponse{Exceptions: sliceutil.Map(listed, exceptionToProto), NextPageToken: next}, err
}

func (s exceptionService) RevokeException(ctx context.Context, req *charterv1.RevokeExceptionRequest) (*charterv1.RevokeExceptionResponse, error) {
	revoked, err := s.exceptions.Revoke(ctx, req.GetId(), reasonOf(req))
	return &charterv1.RevokeExceptionResponse{Exception: exceptionToProto(revoked)}, err
}

func exceptionToProto(x model.Exception) *charterv1.Exception {
	return &charterv1.Exception{
		Id: x.ID, Fleet: x.Fleet, RuleId: x.RuleID, Principal: x.Principal, SessionId: x.SessionID, Reason: x.Reason,
		GrantedBy: x.GrantedBy, GrantedAt: timestamppb.New(x.GrantedAt), ExpiresAt: timestamppb.New(x.ExpiresAt), State: toEnum[charterv1.ExceptionState](x.State),
		RevokedBy: x.RevokedBy, RevokedAt: timeToProto(x.RevokedAt), RevokeReason: x.RevokeReason,
	}
}

func liftToProto(lift model.Lift) *charterv1.UsedException {
	return &charterv1.UsedException{Id: lift.ID, RuleId: lift.RuleID}
}
