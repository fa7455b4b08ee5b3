// Package serve wires a Charter server to its database, its listeners and its telemetry, and runs it.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/cmd/charter/internal/httpapi"
	"github.com/charter-governance/charter/cmd/charter/internal/secrets"
	"github.com/charter-governance/charter/migrations"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/signon"
	"github.com/charter-governance/charter/store"
)

const drainTimeout = 10 * time.Second

// Config is what Run needs.
type Config struct {
	DataDir string
	// Database may be left out, for a private Postgres in DataDir.
	Database secrets.Database
	// PrivateDatabase allows that even if DataDir has served an outside one.
	PrivateDatabase bool
	Keys            secrets.Keys
	// Addr is where gRPC is served, and HTTPAddr where the console, the JSON API, metrics and health are, unless it is empty.
	Addr, HTTPAddr string
	// RequireHTTP makes it an error that HTTPAddr is in use. Otherwise the server then runs without HTTP.
	RequireHTTP bool
	// PublicURL is where people reach the console. If it is empty, it is worked out from the HTTP listener.
	PublicURL string
	// SignOn is nil for a server with no identity provider.
	SignOn *signon.Settings
	// Certificate protects both listeners. Nil means plaintext.
	Certificate *Certificate
	Version     string
	Log         *slog.Logger
	// OnReady is called once the listeners are open. An error stops the server.
	OnReady func(Ready) error
}

// Ready describes a server that has begun to listen.
type Ready struct {
	Addr       string `json:"addr"`
	HTTP       string `json:"http,omitempty"`
	TLS        bool   `json:"tls"`
	DataDir    string `json:"data_dir"`
	Database   string `json:"database"`
	FirstStart bool   `json:"first_start"`
}

// Target returns the address in the form that clients are given.
func (r Ready) Target() string {
	if r.TLS {
		return "https://" + r.Addr
	}
	return r.Addr
}

// save writes the gRPC address last, so that whoever waits for that file finds the others in place.
func (r Ready) save() error {
	if r.HTTP != "" {
		if err := datadir.SaveValue(filepath.Join(r.DataDir, datadir.HTTPAddrFile), r.HTTP); err != nil {
			return err
		}
	}
	return datadir.SaveValue(filepath.Join(r.DataDir, datadir.AddrFile), r.Target())
}

// Run serves until ctx ends or a listener fails, and then lets the calls in flight finish.
func Run(ctx context.Context, config Config) error {
	paceCollector(ctx)
	telemetry, err := startTelemetry(ctx, config.Version, config.Log)
	if err != nil {
		return err
	}
	defer telemetry.flush()
	keys, err := config.readGivenKeys()
	if err != nil {
		return err
	}
	databaseURL, stopDatabase, err := config.locateDatabase(ctx)
	if err != nil {
		return err
	}
	defer stopDatabase()
	if _, _, err := migrations.UpWithProgress(ctx, databaseURL, func(line string) { config.Log.Info(line) }); err != nil {
		return err
	}
	db, err := store.Open(ctx, databaseURL, store.Writable)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := errors.Join(db.Measure(telemetry.meter), db.MeasureTokens(telemetry.meter)); err != nil {
		return fmt.Errorf("register the database's metrics: %w", err)
	}
	database := config.noteDatabase(databaseURL)
	firstStart, err := config.bootstrap(ctx, db, keys.adminToken)
	if err != nil {
		return fmt.Errorf("set up the database: %w", err)
	}
	stopReloading, err := config.startReloading(ctx, db)
	if err != nil {
		return err
	}
	defer stopReloading()

	consoleKey := config.consoleKey(keys)
	charter := server.New(server.Config{
		Store: db, Logger: config.Log, DataDir: config.DataDir, SignOn: config.SignOn, Meter: telemetry.meter,
		SigningKey: keys.signing.Given, ConsoleKey: consoleKey, WebhookKeys: config.webhookKeys(keys),
	})
	if err := charter.StartIntegrity(ctx); err != nil {
		return err
	}
	defer charter.StopIntegrity()
	config.reportKeys(ctx, charter, keys)
	if err := charter.StartSignOn(ctx); err != nil {
		return fmt.Errorf("--sign-on: %w", err)
	}
	defer charter.StopSignOn()
	pages, stopConsole, err := startConsole(charter, consoleKey, config.Log)
	if err != nil {
		return fmt.Errorf("start the console: %w", err)
	}
	defer stopConsole()
	conn, disconnect, err := connectInMemory(charter.GRPC(telemetry.serverOptions()...))
	if err != nil {
		return fmt.Errorf("start the JSON API: %w", err)
	}
	defer disconnect()
	metrics := newMetricsPage(telemetry.metrics, charterv1.NewAccessServiceClient(conn), config.Log)
	web := newHTTPServer(routes(charter, httpapi.New(conn), metrics, pages), config.Log)
	options := telemetry.serverOptions()
	if config.Certificate != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(config.Certificate.config())))
	}
	r := replica{Config: config, charter: charter, grpc: charter.GRPC(options...), http: web}
	// Listening comes last, so that a client that can connect can be served.
	return r.listenAndServe(ctx, Ready{TLS: config.Certificate != nil, DataDir: config.DataDir, Database: database, FirstStart: firstStart})
}

// replica is one server process, with its gRPC and HTTP front ends.
type replica struct {
	Config
	charter *server.Server
	grpc    *grpc.Server
	http    *http.Server
}

func (r replica) listenAndServe(ctx context.Context, ready Ready) error {
	grpcListener, err := net.Listen("tcp", r.Addr)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer grpcListener.Close()
	ready.Addr = dialAddr(grpcListener)
	httpListener, httpURL, err := r.listenHTTP()
	if err != nil {
		return err
	}
	if ready.HTTP = httpURL; httpListener != nil {
		defer httpListener.Close()
		r.PublicURL = cmp.Or(r.PublicURL, r.defaultPublicURL(httpListener.Addr().(*net.TCPAddr)))
	}
	r.charter.SetConsoleURL(r.PublicURL)
	if err := ready.save(); err != nil {
		// A replica with a read-only data folder can still serve.
		r.Log.Warn("local commands will not find this server", "error", err)
	}
	if err := r.OnReady(ready); err != nil {
		return err
	}

	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return ignore(r.grpc.Serve(grpcListener), grpc.ErrServerStopped) })
	if httpListener != nil {
		tasks.Go(func() error { return ignore(r.http.Serve(httpListener), http.ErrServerClosed) })
	}
	tasks.Go(func() error {
		r.charter.Run(ctx)
		r.drain()
		return nil
	})
	return tasks.Wait()
}

// drain stops HTTP last, so that /readyz says "not ready" while the calls in flight finish.
func (r replica) drain() {
	r.Log.Info("stopping")
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, r.grpc.Stop)()
	r.grpc.GracefulStop()
	if r.http.Shutdown(ctx) != nil {
		r.http.Close()
	}
}

// ignore returns err unless it is the expected one.
func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// dialAddr returns the address at which this machine reaches a listener.
func dialAddr(listener net.Listener) string {
	addr := *listener.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return addr.String()
}
