package middleware

import (
	"cmp"
	"context"
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
)

// admit authenticates a call and counts it against its caller's quota, before any of its request is read.
func (c *Chain) admit(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	method := info.FullMethod
	ctx, q, err := c.enterUnlessGap(stream.Context(), method)
	if err != nil {
		c.reportIfForbidden(ctx, method, err)
		return err
	}
	defer q.leave(1)
	if info.IsClientStream {
		return c.serveRequestStream(ctx, q, service, stream, handler)
	}
	call := &singleRequest{ServerStream: stream, receiver: newReceiver(ctx, q), metrics: c.Metrics, validates: !isPublic(method) && !isCheckAction(method)}
	defer func() { q.releaseBytes(call.reserved) }()
	err = handler(service, call)
	// A token that was admitted from memory may have been revoked, and must then learn nothing else.
	if refusal, ok := errors.AsType[*model.Error](err); ok && refusal.Kind == model.KindInvalid {
		return cmp.Or(auth.Confirm(ctx), err)
	}
	return err
}

// enterUnlessGap is enter, but for the calls that a gap in the database stops.
func (c *Chain) enterUnlessGap(ctx context.Context, method string) (context.Context, *quota, error) {
	if isPublic(method) {
		return c.enter(ctx, method)
	}
	ctx, err := c.Authorizer.RefuseBeforeAdmit(ctx, method)
	if err != nil {
		return ctx, nil, err
	}
	ctx, q, err := c.enter(ctx, method)
	if err != nil {
		return ctx, q, err
	}
	if err = c.Authorizer.RefuseAfterAdmit(ctx, method); err != nil {
		q.leave(1)
	}
	return ctx, q, err
}

// enter returns a context that holds the caller, and the quota that the call now counts against.
// A CheckAction with a known token is not authorised here, and its context holds no caller.
func (c *Chain) enter(ctx context.Context, method string) (context.Context, *quota, error) {
	if isPublic(method) || auth.IsOpen(method) {
		q := c.Quotas.public(method)
		return ctx, q, q.enter(1)
	}
	secret, err := auth.BearerToken(ctx)
	if err != nil {
		return ctx, nil, err
	}
	q, known := c.Quotas.tokens.Get(secret)
	if !known {
		if ctx, err = c.admitUnproven(ctx, method); err != nil {
			return ctx, nil, err
		}
		q = c.Quotas.addToken(secret, auth.Caller(ctx).Role)
	}
	if err := q.enter(1); err != nil {
		return ctx, nil, err
	}
	if known && !isCheckAction(method) {
		if ctx, err = c.Authorizer.Admit(ctx, method); err != nil {
			q.leave(1)
		}
	}
	return ctx, q, err
}

func (c *Chain) admitUnproven(ctx context.Context, method string) (context.Context, error) {
	if err := c.Quotas.unproven.enter(1); err != nil {
		return ctx, err
	}
	defer c.Quotas.unproven.leave(1)
	return c.Authorizer.Admit(ctx, method)
}

// reportIfForbidden runs a method's OnForbidden hook under the quota that takes only small requests.
func (c *Chain) reportIfForbidden(ctx context.Context, method string, err error) {
	report, q := c.OnForbidden[method], c.Quotas.unproven
	refusal, refused := errors.AsType[*model.Error](err)
	if report == nil || !refused || refusal.Reason != "ROLE_FORBIDDEN" || q.enter(1) != nil {
		return
	}
	defer q.leave(1)
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	call := &singleRequest{receiver: newReceiver(ctx, q), validates: true}
	report(ctx, call.RecvMsg, refusal)
}

// singleRequest is an admitted call that has exactly one request.
type singleRequest struct {
	grpc.ServerStream
	receiver
	metrics   *Metrics
	validates bool
	// reserved is the bytes that the request holds of the quota until the call ends.
	reserved int64
}

func (s *singleRequest) Context() context.Context { return s.ctx }

func (s *singleRequest) RecvMsg(message any) (err error) {
	if s.reserved, err = s.only(message); err != nil {
		return err
	}
	if s.validates {
		return Validate(message.(proto.Message))
	}
	return nil
}

func (s *singleRequest) SendMsg(message any) error {
	// Each use case has done this as a rule, at no cost.
	if err := auth.Confirm(s.ctx); err != nil {
		return err
	}
	if decision, ok := message.(*charterv1.CheckActionResponse); ok {
		s.metrics.decided(decision)
		annotateSpan(s.ctx, decision)
	}
	return s.ServerStream.SendMsg(message)
}
