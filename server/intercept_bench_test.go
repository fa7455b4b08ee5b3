package server

import (
	"context"
	"encoding/binary"
	"io"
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

// BenchmarkAdmission is what quotas and metrics add to one CheckAction.
func BenchmarkAdmission(b *testing.B) {
	s := New(Config{Meter: sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader())).Meter("charter")})
	s.admission.enrol("secret", model.RoleOrchestrator)
	request, response := &charterv1.CheckActionRequest{}, &charterv1.CheckActionResponse{Effect: charterv1.Effect_EFFECT_ALLOW}
	call := s.method(&charterv1.ActionService_ServiceDesc, "CheckAction").unary(
		func(_ any, _ context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			return response, receive(request)
		})
	ctx := metadata.NewIncomingContext(b.Context(), metadata.Pairs("authorization", "Bearer secret"))
	ctx = grpc.NewContextWithServerTransportStream(ctx, &emptyRequests{})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := call(nil, ctx, nil, nil); err != nil {
			b.Fatal(err)
		}
	}
}
