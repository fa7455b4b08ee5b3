// Package server is Charter's gRPC API. Its handlers authenticate, load what a verdict needs from
// store, ask the pure subpackages for the verdict, and commit it before they answer.
package server

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/catalog"
	"github.com/charter-governance/charter/server/internal/monitor"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/watch"
	"github.com/charter-governance/charter/store"
)

const (
	// maxRequestBytes leaves room for the largest governance folder.
	maxRequestBytes = 48 << 20
	maxHeaderBytes  = 32 << 10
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
	// DataDir holds what must not live in the database: the key that signs checkpoints.
	DataDir string
	// Meter receives the server's metrics.
	Meter metric.Meter
}

// Server is one replica. All that it keeps in memory is a cache that epochs keep honest.
type Server struct {
	store       *store.Store
	log         *slog.Logger
	dataDir     string
	authorizer  *auth.Authorizer
	lookup      auth.Lookup
	revisions   *revisions.Cache
	reader      *revisions.Reader
	locker      sessions.Locker
	catalog     *catalog.Catalog
	skillEditor *catalog.Editor
	skillReader *catalog.Reader
	seats       *seatCache
	watcher     *watch.Watcher
	drift       monitor.Drift
	outcomes    monitor.Outcomes
	health      *healthService
	admission   *admission
	metrics     *metrics
	// draining is closed when Run's context ends. A stream that could go on for ever ends then.
	draining chan struct{}
}

// New returns a Server. Serve it through GRPC, and keep Run going beside that.
func New(config Config) *Server {
	draining := make(chan struct{})
	s := &Server{
		store:     config.Store,
		log:       cmp.Or(config.Logger, slog.Default()),
		dataDir:   config.DataDir,
		lookup:    auth.Lookup{Store: config.Store},
		revisions: revisions.NewCache(config.Store),
		seats:     newSeatCache(),
		health:    newHealthService(draining),
		draining:  draining,
		admission: newAdmission(),
	}
	s.authorizer = &auth.Authorizer{Store: s.store, OnInvalidToken: func(secret string) { s.admission.tokens.Remove(secret) }}
	s.reader = &revisions.Reader{Store: s.store, Lookup: s.lookup, Cache: s.revisions}
	s.locker = sessions.Locker{Store: s.store, Revisions: s.revisions}
	s.catalog = catalog.New(s.store, s.revisions)
	s.skillEditor = &catalog.Editor{Store: s.store, Lookup: s.lookup, Revisions: s.revisions, Catalog: s.catalog}
	s.skillReader = &catalog.Reader{Store: s.store, Lookup: s.lookup, Revisions: s.reader, Catalog: s.catalog}
	s.watcher = watch.New(s.store, s.lookup)
	s.drift = monitor.Drift{Store: s.store}
	s.outcomes = monitor.Outcomes{Store: s.store, Editor: s.skillEditor}
	var err error
	if s.metrics, err = newMetrics(cmp.Or[metric.Meter](config.Meter, noop.Meter{}), s.admission); err != nil {
		s.log.Warn("some metrics are missing", "error", err)
	}
	return s
}

// GRPC returns a gRPC server with every service, health and reflection registered.
func (s *Server) GRPC(options ...grpc.ServerOption) *grpc.Server {
	server := registrar{charter: s, Server: grpc.NewServer(append([]grpc.ServerOption{
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.StaticStreamWindowSize(streamWindowBytes),
		grpc.StaticConnWindowSize(connectionWindowBytes),
		grpc.NumStreamWorkers(callWorkers),
		grpc.ConnectionTimeout(10 * time.Second),
		// Pings free what a caller held when it vanished.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute, Timeout: 20 * time.Second}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
	}, options...)...)}

	charterv1.RegisterAccessServiceServer(server, accessService{Server: s})
	charterv1.RegisterActionServiceServer(server, actionService{Server: s})
	charterv1.RegisterAuditServiceServer(server, auditService{
		watcher: s.watcher, auditor: s.store.Auditor(), authorizer: s.authorizer, lookup: s.lookup, dataDir: s.dataDir, draining: s.draining,
	})
	charterv1.RegisterConstitutionServiceServer(server, constitutionService{Server: s})
	charterv1.RegisterEscalationServiceServer(server, escalationService{Server: s})
	charterv1.RegisterEvidenceServiceServer(server, evidenceService{Server: s})
	charterv1.RegisterFleetServiceServer(server, fleetService{Server: s})
	charterv1.RegisterInsightServiceServer(server, insightService{
		lookup: s.lookup, drift: s.drift, outcomes: s.outcomes,
		suggester: monitor.Suggester{Store: s.store, Revisions: s.revisions, Editor: s.skillEditor},
	})
	charterv1.RegisterRoutingServiceServer(server, routingService{Server: s})
	charterv1.RegisterSessionServiceServer(server, sessionService{Server: s})
	charterv1.RegisterSkillServiceServer(server, skillService{
		editor: s.skillEditor, reader: s.skillReader, statusOf: s.statusOf,
		activator: &catalog.Activator{Lookup: s.lookup, Locker: s.locker, Revisions: s.revisions, Catalog: s.catalog},
	})
	grpc_health_v1.RegisterHealthServer(server, s.health)
	reflection.Register(server)
	return server.Server
}

// Run does the replica's background work until ctx ends, and then begins the drain: health
// turns to NOT_SERVING and open streams end. Call it once.
func (s *Server) Run(ctx context.Context) {
	var jobs sync.WaitGroup
	jobs.Go(func() { s.repeat(ctx, healthInterval, "check the database", s.checkHealth) })
	jobs.Go(func() { s.repeat(ctx, idleSweepInterval, "settle idle sessions", s.sweepIdleSessions) })
	jobs.Go(func() { s.repeat(ctx, monitor.DriftInterval, "monitor drift", s.drift.Run) })
	jobs.Go(func() { s.repeat(ctx, monitor.OutcomesInterval, "monitor skill outcomes", s.outcomes.Run) })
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
