package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/charter-governance/charter/migrations"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/store"
)

const (
	defaultHTTPAddr = "127.0.0.1:7421"
	drainTimeout    = 10 * time.Second
)

type serveOptions struct {
	database
	transport
	listen, http string
	httpGiven    bool
	logLevel     slog.Level
}

func newServeCommand() *cobra.Command {
	var opts serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: "Run the server. With no database URL it runs a private PostgreSQL in the data folder.\n" +
			"The first start makes fleet \"default\" with the starter constitution, and two token files.",
		Args: cobra.NoArgs,
	}
	opts.database.addFlags(cmd.Flags())
	opts.transport.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&opts.listen, "listen", defaultAddr, "serve gRPC at this `host:port`")
	cmd.Flags().StringVar(&opts.http, "http", defaultHTTPAddr, "serve the console, metrics and health at this `host:port`; empty turns them off")
	cmd.Flags().TextVar(&opts.logLevel, "log-level", slog.LevelInfo, "log from this `level` up: debug, info, warn or error")
	return local(cmd, func(out *printer, _ []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		opts.httpGiven = cmd.Flags().Changed("http")
		return serve(ctx, out, opts)
	})
}

func serve(ctx context.Context, out *printer, opts serveOptions) error {
	paceCollector(ctx)
	log := newLogger(out, opts.logLevel)
	if err := opts.loadTLS(opts.listen, opts.http); err != nil {
		return err
	}
	dir, err := findDataDir(opts.dataDir)
	if err != nil {
		return err
	}
	telemetry, err := startTelemetry(ctx, log)
	if err != nil {
		return err
	}
	defer telemetry.flush()
	databaseURL, stopPostgres, err := opts.startDatabase(ctx, log)
	if err != nil {
		return err
	}
	defer stopPostgres()
	if _, _, err := migrations.Up(ctx, databaseURL); err != nil {
		return err
	}
	db, err := store.Open(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.Measure(telemetry.meter); err != nil {
		return err
	}
	firstStart, err := server.Bootstrap(ctx, db, func(admin, orchestrator string) error {
		return errors.Join(saveToken(dir, adminTokenFile, admin), saveToken(dir, orchestratorTokenFile, orchestrator))
	})
	if err != nil {
		return fmt.Errorf("set up the database: %w", err)
	}

	charter := server.New(server.Config{Store: db, Logger: log, DataDir: dir, Meter: telemetry.meter})
	pages, stopConsole, err := startConsole(charter, dir, log)
	if err != nil {
		return err
	}
	defer stopConsole()
	return listenAndServe(ctx, out, opts, readiness{TLS: opts.tls != nil, DataDir: dir, FirstStart: firstStart}, replica{
		log: log, charter: charter,
		grpc: charter.GRPC(append(opts.serverOptions(), telemetry.serverOptions()...)...),
		http: newHTTPServer(routes(charter, telemetry.metrics, pages), log),
	})
}

// listenAndServe comes last, so that a client that can connect can be served.
func listenAndServe(ctx context.Context, out *printer, opts serveOptions, ready readiness, r replica) (err error) {
	if r.grpcListener, err = net.Listen("tcp", opts.listen); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer r.grpcListener.Close()
	ready.Addr = dialAddr(r.grpcListener)
	if r.httpListener, err = opts.listenHTTP(r.log); err != nil {
		return err
	}
	if r.httpListener != nil {
		defer r.httpListener.Close()
		ready.HTTP = cmp.Or(ifSet(ready.TLS, "https://"), "http://") + dialAddr(r.httpListener)
	}
	if err := ready.save(); err != nil {
		// A replica with a read-only data folder can still serve.
		r.log.Warn("local commands will not find this server", "error", err)
	}
	if err := out.result(ready, func() { ready.print(out) }); err != nil {
		return err
	}
	return r.run(ctx)
}

// replica is a server with its listeners. httpListener may be nil.
type replica struct {
	log                        *slog.Logger
	charter                    *server.Server
	grpc                       *grpc.Server
	http                       *http.Server
	grpcListener, httpListener net.Listener
}

// run serves until ctx ends or a listener fails, then lets the calls in flight finish.
func (r replica) run(ctx context.Context) error {
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return unless(r.grpc.Serve(r.grpcListener), grpc.ErrServerStopped) })
	if r.httpListener != nil {
		tasks.Go(func() error { return unless(r.http.Serve(r.httpListener), http.ErrServerClosed) })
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
	r.log.Info("stopping")
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, r.grpc.Stop)()
	r.grpc.GracefulStop()
	if r.http.Shutdown(ctx) != nil {
		r.http.Close()
	}
}

// unless returns err unless it is the expected one.
func unless(err, expected error) error {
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

// readiness is what serve prints once it listens.
type readiness struct {
	Addr       string `json:"addr"`
	HTTP       string `json:"http,omitempty"`
	TLS        bool   `json:"tls"`
	DataDir    string `json:"data_dir"`
	FirstStart bool   `json:"first_start"`
}

func (r readiness) url() string { return ifSet(r.TLS, "https://") + r.Addr }

// save writes addrFile last: whoever waits for it finds everything else in place.
func (r readiness) save() error {
	if r.HTTP != "" {
		if err := saveLine(filepath.Join(r.DataDir, httpAddrFile), r.HTTP); err != nil {
			return err
		}
	}
	return saveLine(filepath.Join(r.DataDir, addrFile), r.url())
}

func (r readiness) print(out *printer) {
	out.linef("Charter is listening on %s", r.url())
	if r.HTTP != "" {
		out.linef("The console, metrics and health are at %s", r.HTTP)
	}
	if !r.FirstStart {
		return
	}
	admin := filepath.Join(r.DataDir, adminTokenFile)
	out.linef("Fleet %q has the starter constitution. The tokens, valid for a year, are in:", server.DefaultFleet)
	out.linef("  %s", admin)
	out.linef("  %s", filepath.Join(r.DataDir, orchestratorTokenFile))
	out.linef("Try:")
	out.linef(`  grpcurl %s-H "authorization: Bearer $(cat %s)" -d '{"task":"fix the login form"}' %s charter.v1.RoutingService/RouteRules`,
		ifSet(!r.TLS, "-plaintext "), cmp.Or(shellQuote(admin), adminTokenFile), r.Addr)
}
