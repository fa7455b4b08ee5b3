package middleware

import (
	"context"
	"slices"

	"google.golang.org/grpc"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// Registrar registers a service so that its unary methods pass through the stream interceptors too.
//
// gRPC runs a unary interceptor only after it has read the whole request, which is too late to
// refuse a large one. A tap handle runs earlier but must not block, and a stats handler cannot
// refuse. A stream interceptor runs before the read, and on the wire a unary call is the same as a
// stream with one reply. Unary interceptors do not run on such a server.
type Registrar struct{ *grpc.Server }

// RegisterService implements grpc.ServiceRegistrar.
func (r Registrar) RegisterService(service *grpc.ServiceDesc, implementation any) {
	streaming := *service
	streaming.Methods, streaming.Streams = nil, slices.Clone(service.Streams)
	for _, method := range service.Methods {
		streaming.Streams = append(streaming.Streams, grpc.StreamDesc{
			StreamName: method.MethodName, ServerStreams: true, Handler: asStream("/"+service.ServiceName+"/"+method.MethodName, method.Handler),
		})
	}
	r.Server.RegisterService(&streaming, implementation)
}

func asStream(method string, handler grpc.MethodHandler) grpc.StreamHandler {
	return func(service any, stream grpc.ServerStream) error {
		ctx := stream.Context()
		// These two bound their own time.
		if !isCheckAction(method) && method != charterv1.EscalationService_WaitForEscalation_FullMethodName {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, callTimeout)
			defer cancel()
		}
		reply, err := handler(service, ctx, stream.RecvMsg, nil)
		if err != nil {
			return err
		}
		return stream.SendMsg(reply)
	}
}
