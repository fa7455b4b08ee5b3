// Package server is Charter's gRPC API. Its handlers authenticate, load what a verdict needs from
// store, ask the pure subpackages for the verdict, and commit it before they answer.
package server

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/store"
)

// maxRequestBytes leaves room for the largest governance folder.
const maxRequestBytes = 48 << 20

// Config is what a Server needs. Only Store is required.
type Config struct {
	Store  *store.Store
	Logger *slog.Logger
	// DataDir holds what must not live in the database: the key that signs checkpoints.
	DataDir string
}

// Server is one replica. All that it keeps in memory is a cache that epochs keep honest.
type Server struct {
	store      *store.Store
	log        *slog.Logger
	dataDir    string
	governance *governanceCache
	skills     *skillCache
	seats      *seatCache
	heads      *headFeed
	health     *healthService
	// draining is closed when Run's context ends. A stream that could go on for ever ends then.
	draining chan struct{}
}

// New returns a Server. Serve it through GRPC, and keep Run going beside that.
func New(config Config) *Server {
	draining := make(chan struct{})
	return &Server{
		store:      config.Store,
		log:        cmp.Or(config.Logger, slog.Default()),
		dataDir:    config.DataDir,
		governance: newGovernanceCache(config.Store),
		skills:     newSkillCache(),
		seats:      newSeatCache(),
		heads:      newHeadFeed(config.Store),
		health:     newHealthService(draining),
		draining:   draining,
	}
}

// GRPC returns a gRPC server with every service, health and reflection registered.
func (s *Server) GRPC(options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append([]grpc.ServerOption{
		grpc.MaxRecvMsgSize(maxRequestBytes),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
		grpc.ChainUnaryInterceptor(s.interceptUnary),
		grpc.ChainStreamInterceptor(s.interceptStream),
	}, options...)...)

	charterv1.RegisterAccessServiceServer(server, accessService{Server: s})
	charterv1.RegisterActionServiceServer(server, actionService{Server: s})
	charterv1.RegisterAuditServiceServer(server, auditService{Server: s})
	charterv1.RegisterConstitutionServiceServer(server, constitutionService{Server: s})
	charterv1.RegisterEscalationServiceServer(server, escalationService{Server: s})
	charterv1.RegisterEvidenceServiceServer(server, evidenceService{Server: s})
	charterv1.RegisterFleetServiceServer(server, fleetService{Server: s})
	charterv1.RegisterRoutingServiceServer(server, routingService{Server: s})
	charterv1.RegisterSessionServiceServer(server, sessionService{Server: s})
	charterv1.RegisterSkillServiceServer(server, skillService{Server: s})
	grpc_health_v1.RegisterHealthServer(server, s.health)
	reflection.Register(server)
	return server
}

// Run does the replica's background work until ctx ends, and then begins the drain: health
// turns to NOT_SERVING and open streams end. Call it once.
func (s *Server) Run(ctx context.Context) {
	var jobs sync.WaitGroup
	jobs.Go(func() { s.repeat(ctx, healthInterval, "check the database", s.checkHealth) })
	jobs.Go(func() { s.repeat(ctx, idleSweepInterval, "settle idle sessions", s.sweepIdleSessions) })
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
		failing = err != nil
	}
}
