package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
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
	return local(cmd, func(out *printer, _ []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		return serve(ctx, out, opts)
	})
}

func serve(ctx context.Context, out *printer, opts serveOptions) error {
	log := slog.New(slog.NewTextHandler(out.stderr, nil))
	if out.json {
		log = slog.New(slog.NewJSONHandler(out.stderr, nil))
	}
	if err := opts.transport.load(opts.listen, opts.http); err != nil {
		return err
	}
	dir, err := findDataDir(opts.dataDir)
	if err != nil {
		return err
	}
	databaseURL, stopPostgres, err := opts.database.start(ctx, log)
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
	firstStart, err := server.Bootstrap(ctx, db, func(admin, orchestrator string) error {
		return errors.Join(saveToken(dir, adminTokenFile, admin), saveToken(dir, orchestratorTokenFile, orchestrator))
	})
	if err != nil {
		return fmt.Errorf("set up the database: %w", err)
	}

	// Only now does it listen: a client that can connect can be served.
	listener, err := net.Listen("tcp", opts.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	ready := readiness{Addr: dialAddr(listener), TLS: opts.tls != nil, DataDir: dir, FirstStart: firstStart}
	if err := saveLine(filepath.Join(dir, addrFile), ready.url()); err != nil {
		// A replica with a read-only data folder can still serve.
		log.Warn("local commands will not find this server", "error", err)
	}
	if err := out.result(ready, func() { ready.print(out) }); err != nil {
		return err
	}
	return run(ctx, log, server.New(server.Config{Store: db, Logger: log, DataDir: dir}), listener, opts.serverOptions())
}

// run serves until ctx ends, then lets the calls in flight finish.
func run(ctx context.Context, log *slog.Logger, charter *server.Server, listener net.Listener, options []grpc.ServerOption) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	grpcServer := charter.GRPC(options...)
	var background sync.WaitGroup
	background.Go(func() { charter.Run(ctx) })
	background.Go(func() {
		<-ctx.Done()
		log.Info("stopping")
		force := time.AfterFunc(drainTimeout, grpcServer.Stop)
		defer force.Stop()
		grpcServer.GracefulStop()
	})
	err := grpcServer.Serve(listener)
	stop()
	background.Wait()
	if errors.Is(err, grpc.ErrServerStopped) {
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
	TLS        bool   `json:"tls"`
	DataDir    string `json:"data_dir"`
	FirstStart bool   `json:"first_start"`
}

func (r readiness) url() string { return ifSet(r.TLS, "https://") + r.Addr }

func (r readiness) print(out *printer) {
	out.linef("Charter is listening on %s", r.url())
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
