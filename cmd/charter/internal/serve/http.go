package serve

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/charter-governance/charter/cmd/charter/internal/httpapi"
	"github.com/charter-governance/charter/server"
)

// routes is everything that the HTTP listener serves.
func routes(charter *server.Server, api, metrics, console http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", console)
	mux.Handle("GET /metrics", metrics)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "alive\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if charter.WentBack() {
			http.Error(w, "not ready: the database went back; see `charter audit gaps`", http.StatusServiceUnavailable)
			return
		}
		if !charter.Ready() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ready\n")
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A pattern cannot match part of a segment.
		if strings.HasPrefix(r.URL.Path, httpapi.Prefix) {
			api.ServeHTTP(w, r)
			return
		}
		mux.ServeHTTP(w, r)
	})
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

// listenHTTP returns no listener if HTTP is off, or if its default port is taken, since decisions do not need it.
func (c Config) listenHTTP() (_ net.Listener, url string, _ error) {
	if c.HTTPAddr == "" {
		return nil, "", nil
	}
	listener, err := net.Listen("tcp", c.HTTPAddr)
	switch {
	case errors.Is(err, syscall.EADDRINUSE) && !c.RequireHTTP:
		c.Log.Warn("the HTTP port is taken, so there is no console, metrics or HTTP health: give --http", "addr", c.HTTPAddr)
		return nil, "", nil
	case err != nil:
		return nil, "", fmt.Errorf("--http: %w", err)
	case c.Certificate != nil:
		return tls.NewListener(listener, c.Certificate.config()), "https://" + dialAddr(listener), nil
	}
	return listener, "http://" + dialAddr(listener), nil
}
