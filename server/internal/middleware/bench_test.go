package middleware

import (
	"context"
	"encoding/binary"
	"io"
	"slices"
	"testing"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

// emptyRequests is a wire on which each call sends one empty message.
type emptyRequests struct {
	grpc.ServerTransportStream
	sent bool
}

func (w *emptyRequests) ReadMessageHeader(header []byte) error {
	if w.sent = !w.sent; !w.sent {
		return io.EOF
	}
	binary.BigEndian.PutUint32(header[1:], 0)
	return nil
}

func (*emptyRequests) Read(int) (mem.BufferSlice, error) { return nil, nil }

// silentStream is a call whose replies go nowhere.
type silentStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s silentStream) Context() context.Context { return s.ctx }
func (silentStream) SendMsg(any) error          { return nil }

// BenchmarkAdmission is what the interceptors add to one CheckAction, less gRPC's chaining of them.
func BenchmarkAdmission(b *testing.B) {
	chain := &Chain{Quotas: NewQuotas()}
	var err error
	if chain.Metrics, err = NewMetrics(sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader())).Meter("charter"), chain.Quotas); err != nil {
		b.Fatal(err)
	}
	chain.Quotas.addToken("secret", model.RoleOrchestrator)
	info := &grpc.StreamServerInfo{FullMethod: charterv1.ActionService_CheckAction_FullMethodName}
	request, response := &charterv1.CheckActionRequest{}, &charterv1.CheckActionResponse{Effect: charterv1.Effect_EFFECT_ALLOW}
	call := asStream(info.FullMethod, func(_ any, _ context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		return response, receive(request)
	})
	for _, intercept := range slices.Backward(chain.Interceptors()) {
		next := call
		call = func(service any, stream grpc.ServerStream) error { return intercept(service, stream, info, next) }
	}
	ctx := metadata.NewIncomingContext(b.Context(), metadata.Pairs("authorization", "Bearer secret"))
	stream := &silentStream{ctx: grpc.NewContextWithServerTransportStream(ctx, &emptyRequests{})}
	b.ReportAllocs()
	for b.Loop() {
		if err := call(nil, stream); err != nil {
			b.Fatal(err)
		}
	}
}
