package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/charter-governance/charter/server"
)

// httpAddrFile, in the data folder, holds the URL of the HTTP listener.
const httpAddrFile = "http-addr"

// routes is everything that the HTTP listener serves.
func routes(charter *server.Server, metrics, console http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", console)
	mux.Handle("GET /metrics", metrics)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "alive\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !charter.Ready() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ready\n")
	})
	return mux
}

func newHTTPServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
}

// listenHTTP returns nil if HTTP is off, or if its default port is taken: governance goes on without it.
func (o serveOptions) listenHTTP(log *slog.Logger) (net.Listener, error) {
	if o.http == "" {
		return nil, nil
	}
	listener, err := net.Listen("tcp", o.http)
	switch {
	case errors.Is(err, syscall.EADDRINUSE) && !o.httpGiven:
		log.Warn("the HTTP port is taken, so there is no console, metrics or HTTP health: give --http", "addr", o.http)
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("--http: %w", err)
	case o.tls != nil:
		return tls.NewListener(listener, o.tls), nil
	}
	return listener, nil
}
