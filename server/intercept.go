package server

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// callTimeout bounds a unary call whose caller set no deadline.
const callTimeout = 2 * time.Minute

// isCharter tells Charter's own methods from health and reflection, which need no token.
func isCharter(method string) bool { return strings.HasPrefix(method, "/charter.") }

func (s *Server) interceptUnary(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (_ any, err error) {
	if !isCharter(info.FullMethod) {
		return handler(ctx, req)
	}
	defer s.finishCall(ctx, info.FullMethod, &err)
	if info.FullMethod == charterv1.ActionService_CheckAction_FullMethodName {
		// It authenticates and validates for itself, from a cache that its commit confirms.
		return handler(ctx, req)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if ctx, err = s.admit(ctx, info.FullMethod); err != nil {
		return nil, err
	}
	if err := validate(req.(proto.Message)); err != nil {
		return nil, err
	}
	return handler(ctx, req)
}

func (s *Server) interceptStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) (err error) {
	if !isCharter(info.FullMethod) {
		return handler(service, stream)
	}
	defer s.finishCall(stream.Context(), info.FullMethod, &err)
	ctx, err := s.admit(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	// One bad check must not end a stream that many agents share, so CheckActions validates each.
	validates := info.FullMethod != charterv1.ActionService_CheckActions_FullMethodName
	return handler(service, admittedStream{ServerStream: stream, ctx: ctx, validates: validates})
}

// finishCall, deferred, turns a panic or an error into the status that the caller gets.
func (s *Server) finishCall(ctx context.Context, method string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
	if *err != nil {
		*err = s.statusOf(ctx, method, *err).Err()
	}
}

type admittedStream struct {
	grpc.ServerStream
	ctx       context.Context
	validates bool
}

func (s admittedStream) Context() context.Context { return s.ctx }

func (s admittedStream) RecvMsg(message any) error {
	if err := s.ServerStream.RecvMsg(message); err != nil || !s.validates {
		return err
	}
	return validate(message.(proto.Message))
}
