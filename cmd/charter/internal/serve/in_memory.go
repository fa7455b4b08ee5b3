package serve

import (
	"context"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"
)

const (
	inMemoryBufferBytes = 256 << 10
	// inMemoryReplyBytes leaves room for a revision with all its files.
	inMemoryReplyBytes = 64 << 20
)

// connectInMemory serves api to one connection, which works whatever --listen and TLS are set to.
func connectInMemory(api *grpc.Server) (_ *grpc.ClientConn, stop func(), _ error) {
	listener := bufconn.Listen(inMemoryBufferBytes)
	conn, err := grpc.NewClient("passthrough:///charter",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(inMemoryReplyBytes)))
	if err != nil {
		return nil, nil, err
	}
	go func() { _ = api.Serve(listener) }() // This listener fails only by being closed.
	return conn, func() { conn.Close(); api.Stop() }, nil
}
