package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/console"
)

const (
	consoleBufferBytes = 256 << 10
	// consoleReplyBytes leaves room for a revision with all its files.
	consoleReplyBytes = 64 << 20
)

// startConsole connects the console to the server in memory, whatever --listen and TLS are set to.
func startConsole(charter *server.Server, log *slog.Logger) (_ http.Handler, stop func(), _ error) {
	listener := bufconn.Listen(consoleBufferBytes)
	conn, err := grpc.NewClient("passthrough:///console",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(consoleReplyBytes)))
	if err != nil {
		return nil, nil, err
	}
	api := charter.GRPC()
	go func() { _ = api.Serve(listener) }() // This listener fails only by being closed.
	return console.New(conn, console.Options{Logger: log}), func() { conn.Close(); api.Stop() }, nil
}
