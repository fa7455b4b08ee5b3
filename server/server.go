// Package server is Charter's gRPC API. It has one file for each service, whose handlers convert
// a request, call a use case in server/internal, and convert the answer.
package server

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/integrity"
	"github.com/charter-governance/charter/server/internal/middleware"
	"github.com/charter-governance/charter/server/internal/monitor"
	"github.com/charter-governance/charter/server/internal/notify"
	"github.com/charter-governance/charter/server/internal/privacy"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/signon"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/audit"
)

const (
	maxHeaderBytes = 32 << 10
	// streamWindowBytes is how much of a request can arrive before it is admitted. gRPC would let it grow to 16 MiB.
	streamWindowBytes     = 64 << 10
	connectionWindowBytes = 16 << 20
	// callWorkers are goroutines that keep their grown stacks from call to call. Further calls get new ones.
	callWorkers = 96
)

// Config is what a Server needs. Only Store is required.
type Config struct {
	Store  *store.Store
	Logger *slog.Logger
	// DataDir holds what must not live in the database: the checkpoints, and the key that signs them.
	DataDir string
	// SigningKey, if set, takes the place of the one in DataDir.
	SigningKey audit.GivenKey
	// ConsoleKey is only compared with the other replicas'.
	ConsoleKey [32]byte
	// WebhookKeys seal webhooks' URLs and secrets. The first seals, and any opens.
	WebhookKeys [][32]byte
	// SignOn is nil on a server with no identity provider.
	SignOn *signon.Settings
	// Meter receives the server's metrics.
	Meter metric.Meter
}

// Server is one replica. It keeps only caches in memory, and the database confirms them before any answer.
type Server struct {
	useCases
	store      *store.Store
	log        *slog.Logger
	dataDir    string
	keys       audit.KeySource
	consoleKey [32]byte
	errors     errorMapper
	chain      *middleware.Chain
	health     *healthService
	keeper     *integrity.Keeper
	// draining is closed when Run's context ends. A stream that could go on for ever ends then.
	draining chan struct{}
}

// New returns a Server. Serve it through GRPC, and keep Run going beside that.
func New(config Config) *Server {
	log, draining, quotas := cmp.Or(config.Logger, slog.Default()), make(chan struct{}), middleware.NewQuotas()
	meter := cmp.Or[metric.Meter](config.Meter, noop.Meter{})
	metrics, err := middleware.NewMetrics(meter, quotas)
	if err := errors.Join(err, notify.Measure(meter, config.Store, log)); err != nil {
		log.Warn("some metrics are missing", "error", err)
	}
	s := &Server{
		useCases:   newUseCases(config.Store, auth.NewSignOn(config.Store, config.SignOn, log), log, quotas),
		store:      config.Store,
		log:        log,
		dataDir:    config.DataDir,
		keys:       audit.KeySource{Dir: config.DataDir, Given: config.SigningKey},
		consoleKey: config.ConsoleKey,
		errors:     errorMapper{log},
		health:     newHealthService(draining),
		draining:   draining,
	}
	s.eraser.Keys, s.webhooks.Sender.Keys = s.keys, config.WebhookKeys
	s.keeper = &integrity.Keeper{Store: s.store, Series: audit.SeriesIn(s.dataDir), Log: log, Key: func(ctx context.Context) (ed25519.PrivateKey, error) {
		return s.store.Auditor().SigningKey(ctx, s.keys, model.System)
	}}
	if err := s.keeper.Measure(meter); err != nil {
		log.Warn("some metrics are missing", "error", err)
	}
	s.chain = &middleware.Chain{
		Authorizer: s.authorizer, Quotas: quotas, Metrics: metrics, Status: s.errors.statusOf,
		OnForbidden: refusedApprovals(s.skillEditor, log), Draining: draining,
	}
	return s
}

// SetConsoleURL says where people open the console. Call it before the server serves.
func (s *Server) SetConsoleURL(url string) {
	s.signOn.ConsoleURL, s.webhooks.Sender.ConsoleURL = url, url
}

// GRPC returns a gRPC server with every service, health and reflection registered. Every call,
// unary or not, passes through stream interceptors; Charter's own run after any among the options.
func (s *Server) GRPC(options ...grpc.ServerOption) *grpc.Server {
	defaults := []grpc.ServerOption{
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.StaticStreamWindowSize(streamWindowBytes),
		grpc.StaticConnWindowSize(connectionWindowBytes),
		grpc.NumStreamWorkers(callWorkers),
		grpc.ConnectionTimeout(10 * time.Second),
		// Pings free what a caller held when it vanished.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute, Timeout: 20 * time.Second}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
	}
	chain := []grpc.ServerOption{grpc.ChainStreamInterceptor(s.chain.Interceptors()...)}
	server := middleware.Registrar{Server: grpc.NewServer(slices.Concat(defaults, options, chain)...)}
	s.register(server)
	grpc_health_v1.RegisterHealthServer(server, s.health)
	reflection.Register(server)
	return server.Server
}

// Run does the replica's background work until ctx ends, and then begins the drain: health
// turns to NOT_SERVING and open streams end. Call it once.
func (s *Server) Run(ctx context.Context) {
	var jobs sync.WaitGroup
	jobs.Go(func() { s.repeat(ctx, healthInterval, "check the database", s.checkHealth) })
	jobs.Go(func() {
		s.repeat(ctx, healthInterval, "compare the database with its last state", s.store.CheckWitness)
	})
	jobs.Go(func() { s.repeat(ctx, healthInterval, "take a checkpoint", s.keeper.TakeIfDue) })
	jobs.Go(func() { s.repeat(ctx, sessions.SweepInterval, "sweep idle sessions", s.sessions.SweepIdle) })
	jobs.Go(func() { s.repeat(ctx, sessions.SweepInterval, "sweep lapsed asks", s.inbox.SweepLapsed) })
	jobs.Go(func() { s.repeat(ctx, monitor.DriftInterval, "monitor drift", s.drift.Run) })
	jobs.Go(func() { s.repeat(ctx, monitor.OutcomesInterval, "monitor skill outcomes", s.outcomes.Run) })
	jobs.Go(func() { s.repeat(ctx, notify.ForgetInterval, "forget old webhook deliveries", s.dispatcher.Forget) })
	jobs.Go(func() {
		defer s.dispatcher.Stop()
		s.repeat(ctx, notify.PollInterval, "deliver webhooks", s.dispatcher.Poll)
	})
	jobs.Go(func() { s.repeat(ctx, privacy.ExpiryInterval, "erase expired text", s.eraser.Expire) })
	jobs.Go(func() { s.repeat(ctx, store.SpentInterval, "delete spent leases and counts", s.store.DeleteSpent) })
	jobs.Go(func() { s.repeat(ctx, keyInterval, "note the console key", s.noteConsoleKey) })
	jobs.Go(func() { s.signOn.Probe(ctx) })
	<-ctx.Done()
	s.health.Shutdown()
	close(s.draining)
	jobs.Wait()
}

// repeat runs a job at intervals, and logs when it starts failing rather than each time it does.
func (s *Server) repeat(ctx context.Context, interval time.Duration, name string, job func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		jobCtx, cancel := context.WithTimeout(ctx, time.Minute)
		err := job(jobCtx)
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			s.log.WarnContext(ctx, "background job failed", "job", name, "error", err)
		}
		if err == nil && failing {
			s.log.InfoContext(ctx, "background job recovered", "job", name)
		}
		failing = err != nil
	}
}
