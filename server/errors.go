package server

import (
	"context"
	"errors"
	"log/slog"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// errorDomain is the domain of every ErrorInfo.
const errorDomain = "charter"

// A status travels in a header, so it must stay small. charter lint lists problems without limit.
const (
	maxStatusMessageBytes = 2048
	maxProblemDetails     = 50
)

var codeOfKind = map[model.ErrorKind]codes.Code{
	model.KindInvalid:         codes.InvalidArgument,
	model.KindNotFound:        codes.NotFound,
	model.KindExists:          codes.AlreadyExists,
	model.KindPrecondition:    codes.FailedPrecondition,
	model.KindUnauthenticated: codes.Unauthenticated,
	model.KindForbidden:       codes.PermissionDenied,
	model.KindOverloaded:      codes.ResourceExhausted,
	model.KindUnavailable:     codes.Unavailable,
	model.KindDataLoss:        codes.DataLoss,
}

// errorMapper is the one place where errors become gRPC codes.
type errorMapper struct{ log *slog.Logger }

// statusOf shows the caller only the words of a model.Error. Any other error may hold SQL, and goes to the log.
func (m errorMapper) statusOf(ctx context.Context, method string, err error) *status.Status {
	if refusal, ok := errors.AsType[*model.Error](err); ok {
		if refusal.Cause != nil {
			m.log.ErrorContext(ctx, refusal.Message, "method", method, "error", refusal.Cause)
		}
		return newStatus(codeOfKind[refusal.Kind], refusal.Reason, refusal.Message, detailsOf(refusal)...)
	}
	if ctx.Err() != nil {
		return status.FromContextError(ctx.Err())
	}
	if transport, ok := status.FromError(err); ok {
		return transport
	}
	if store.Unavailable(err) {
		m.log.DebugContext(ctx, "database unavailable", "method", method, "error", err)
		return newStatus(codes.Unavailable, "DATABASE_UNAVAILABLE", "the database did not answer in time; nothing is permitted, and the call is safe to retry")
	}
	m.log.ErrorContext(ctx, "internal error", "method", method, "error", err)
	return newStatus(codes.Internal, "INTERNAL", "internal error; the server's log has the cause")
}

func detailsOf(refusal *model.Error) (details []protoadapt.MessageV1) {
	if refusal.Field != "" {
		details = append(details, &errdetails.BadRequest{
			FieldViolations: []*errdetails.BadRequest_FieldViolation{{Field: refusal.Field, Description: model.Clip(refusal.Message, 512)}},
		})
	}
	for _, problem := range refusal.Problems[:min(len(refusal.Problems), maxProblemDetails)] {
		details = append(details, problemToProto(problem))
	}
	return details
}

func newStatus(code codes.Code, reason, message string, details ...protoadapt.MessageV1) *status.Status {
	plain := status.New(code, model.Clip(message, maxStatusMessageBytes))
	detailed, err := plain.WithDetails(append([]protoadapt.MessageV1{&errdetails.ErrorInfo{Domain: errorDomain, Reason: reason}}, details...)...)
	if err != nil {
		return plain
	}
	return detailed
}
