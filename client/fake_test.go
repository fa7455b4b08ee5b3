package client_test

import (
	"context"
	"net"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

var errAway = status.Error(codes.Unavailable, "away")

// fake is a gRPC server that misbehaves as a test tells it to, which the real one cannot be made to.
type fake struct {
	charterv1.UnimplementedAccessServiceServer
	charterv1.UnimplementedActionServiceServer
	charterv1.UnimplementedAuditServiceServer
	charterv1.UnimplementedConstitutionServiceServer
	charterv1.UnimplementedEvidenceServiceServer
	charterv1.UnimplementedFleetServiceServer
	charterv1.UnimplementedRoutingServiceServer
	charterv1.UnimplementedSessionServiceServer

	// unary answers every unary call.
	unary  func(ctx context.Context, req any) (any, error)
	checks func(charterv1.ActionService_CheckActionsServer) error
	watch  func(*charterv1.WatchEventsRequest, charterv1.AuditService_WatchEventsServer) error
}

func (f *fake) CheckActions(stream charterv1.ActionService_CheckActionsServer) error {
	return f.checks(stream)
}

func (f *fake) WatchEvents(req *charterv1.WatchEventsRequest, stream charterv1.AuditService_WatchEventsServer) error {
	return f.watch(req, stream)
}

func (f *fake) serve(t testing.TB, opts ...grpc.ServerOption) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(append(opts, grpc.MaxRecvMsgSize(64<<20),
		grpc.UnaryInterceptor(func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, _ grpc.UnaryHandler) (any, error) {
			return f.unary(ctx, req)
		}))...)
	charterv1.RegisterAccessServiceServer(server, f)
	charterv1.RegisterActionServiceServer(server, f)
	charterv1.RegisterAuditServiceServer(server, f)
	charterv1.RegisterConstitutionServiceServer(server, f)
	charterv1.RegisterEvidenceServiceServer(server, f)
	charterv1.RegisterFleetServiceServer(server, f)
	charterv1.RegisterRoutingServiceServer(server, f)
	charterv1.RegisterSessionServiceServer(server, f)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func dial(t testing.TB, addr string, opts client.Options) *client.Client {
	t.Helper()
	c, err := client.Dial(addr, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func bash(command string) *charterv1.Action { return &charterv1.Action{Tool: "Bash", Command: command} }

func wantCode(t *testing.T, err error, want codes.Code) {
	t.Helper()
	if status.Code(err) != want {
		t.Errorf("got the error %v, want the code %v", err, want)
	}
}
