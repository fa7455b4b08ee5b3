package conformance_test

import (
	"maps"
	"net"
	"path"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

var errAway = status.Error(codes.Unavailable, "the server is away")

// front is one scenario's own port on the server. It counts calls, and makes the faults that a step lists.
type front struct {
	addr   string
	server *servertest.Server

	mu     sync.Mutex
	faults map[string][]string
	seen   map[string]int
	// ask is the id of the scenario's latest escalation.
	ask string
}

func startFront(t *testing.T, server *servertest.Server) *front {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	f := &front{addr: listener.Addr().String(), server: server}
	// The server passes unary calls through its stream interceptors too.
	grpcServer := server.GRPC(grpc.ChainStreamInterceptor(f.intercept))
	go func() { _ = grpcServer.Serve(listener) }()
	t.Cleanup(grpcServer.Stop)
	return f
}

func (f *front) expect(faults map[string][]string, ask string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults, f.seen, f.ask = faults, map[string]int{}, ask
}

func (f *front) calls() map[string]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.seen)
}

func (f *front) nextFault(method string) (fault, ask string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seen[method]++
	if f.seen[method] > len(f.faults[method]) {
		return "", ""
	}
	return f.faults[method][f.seen[method]-1], f.ask
}

func (f *front) intercept(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	changed := changedStream{ServerStream: stream, send: stream.SendMsg}
	withEffect := func(effect charterv1.Effect) func(any) error {
		return func(reply any) error {
			decision := proto.CloneOf(reply.(*charterv1.CheckActionResponse))
			decision.Effect = effect
			return stream.SendMsg(decision)
		}
	}
	switch fault, ask := f.nextFault(path.Base(info.FullMethod)); fault {
	case "":
	case "away":
		return errAway
	case "hang":
		<-stream.Context().Done()
		return status.Error(codes.DeadlineExceeded, "the server hung")
	case "lose": // The server acts, and its answer never arrives.
		changed.send = func(any) error { return nil }
		if err := handle(service, changed); err != nil {
			return err
		}
		return errAway
	case "unknown-effect":
		changed.send = withEffect(99)
	case "no-effect":
		changed.send = withEffect(charterv1.Effect_EFFECT_UNSPECIFIED)
	case "still-open": // A wait ends at once, as if its time were up.
		open := &charterv1.Escalation{Id: ask, State: charterv1.EscalationState_ESCALATION_STATE_OPEN}
		return stream.SendMsg(&charterv1.WaitForEscalationResponse{Escalation: open})
	case "approve": // The approver answers as the call arrives.
		if err := resolve(stream.Context(), f.server, ask, charterv1.Resolution_RESOLUTION_APPROVE, ""); err != nil {
			return err
		}
	default:
		panic("no fault is named " + fault)
	}
	return handle(service, changed)
}

type changedStream struct {
	grpc.ServerStream
	send func(any) error
}

func (s changedStream) SendMsg(reply any) error { return s.send(reply) }
