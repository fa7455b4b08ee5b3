package server

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// callTimeout bounds a unary call whose caller set no deadline.
const callTimeout = 2 * time.Minute

// registrar puts admission in front of every method that it registers. An interceptor would be
// too late: it runs once the whole request has been read.
type registrar struct {
	*grpc.Server
	charter *Server
}

func (r registrar) RegisterService(service *grpc.ServiceDesc, implementation any) {
	guarded := *service
	guarded.Methods, guarded.Streams = slices.Clone(service.Methods), slices.Clone(service.Streams)
	for i, unary := range service.Methods {
		guarded.Methods[i].Handler = r.charter.method(service, unary.MethodName).unary(unary.Handler)
	}
	for i, stream := range service.Streams {
		guarded.Streams[i].Handler = r.charter.method(service, stream.StreamName).stream(stream)
	}
	r.Server.RegisterService(&guarded, implementation)
}

// method is what admission knows of one RPC.
type method struct {
	*Server
	name string
	// public is health and reflection, which need no token.
	public bool
	// checks is CheckAction and CheckActions. They validate each check for themselves, and
	// authenticate it from a cache that its commit confirms.
	checks bool
	meter  *methodMeter
}

func (s *Server) method(service *grpc.ServiceDesc, name string) *method {
	name = "/" + service.ServiceName + "/" + name
	return &method{
		Server: s, name: name, meter: s.metrics.of(name), public: !strings.HasPrefix(name, "/charter."),
		checks: name == charterv1.ActionService_CheckAction_FullMethodName || name == charterv1.ActionService_CheckActions_FullMethodName,
	}
}

func (m *method) unary(handler grpc.MethodHandler) grpc.MethodHandler {
	return func(service any, ctx context.Context, _ func(any) error, interceptor grpc.UnaryServerInterceptor) (response any, err error) {
		defer m.meter.record(time.Now(), &err)
		defer m.finishCall(ctx, m.name, &err)
		if !m.checks {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, callTimeout)
			defer cancel()
		}
		admitted, q, err := m.enter(ctx, m.admission.healthChecks, !m.checks)
		if err != nil {
			m.recordIfApproval(ctx, err)
			return nil, err
		}
		ctx = admitted
		call := unaryCall{receiver: newReceiver(ctx, q), ctx: ctx, validates: m.validates()}
		defer call.leave()
		response, err = handler(service, ctx, call.receive, interceptor)
		if decision, ok := response.(*charterv1.CheckActionResponse); ok && err == nil {
			m.metrics.decided(decision)
			annotateSpan(ctx, decision)
		}
		return response, err
	}
}

func (m *method) validates() bool { return !m.public && !m.checks }

type unaryCall struct {
	receiver
	ctx       context.Context
	validates bool
	room      int64
}

func (c *unaryCall) receive(message any) (err error) {
	if c.room, err = c.only(c.ctx, message); err != nil || !c.validates {
		return err
	}
	return validate(message.(proto.Message))
}

func (c *unaryCall) leave() {
	c.quota.freeRoom(c.room)
	c.quota.leave(1)
}

// finishCall, deferred, turns a panic or an error into the status that the caller gets.
func (s *Server) finishCall(ctx context.Context, method string, err *error) {
	if cause := recover(); cause != nil {
		*err = panicError(cause)
	}
	if *err != nil {
		*err = s.statusOf(ctx, method, *err).Err()
	}
}

// recoverInto, deferred, turns a panic into an error.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = panicError(cause)
	}
}

func panicError(cause any) error { return fmt.Errorf("panic: %v\n%s", cause, debug.Stack()) }
