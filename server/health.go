package server

import (
	"context"
	"time"

	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
)

const healthInterval = 500 * time.Millisecond

// Ready reports whether the replica can answer: its database is there and has no open gap, and it is not stopping.
func (s *Server) Ready() bool {
	response, err := s.health.Check(context.Background(), &grpc_health_v1.HealthCheckRequest{})
	return err == nil && !s.WentBack() && response.GetStatus() == grpc_health_v1.HealthCheckResponse_SERVING
}

// checkHealth makes the health service follow the database, without which nothing is answered.
func (s *Server) checkHealth(ctx context.Context) error {
	state := grpc_health_v1.HealthCheckResponse_SERVING
	err := s.store.Ping(ctx)
	if err != nil || s.WentBack() {
		state = grpc_health_v1.HealthCheckResponse_NOT_SERVING
	}
	s.health.SetServingStatus("", state)
	return err
}

// healthService is gRPC's own, but for watches that end with the replica and so do not hold up its drain.
type healthService struct {
	*health.Server
	draining <-chan struct{}
}

func newHealthService(draining <-chan struct{}) *healthService {
	return &healthService{Server: health.NewServer(), draining: draining}
}

func (h *healthService) Watch(req *grpc_health_v1.HealthCheckRequest, stream grpc_health_v1.Health_WatchServer) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	go func() {
		select {
		case <-h.draining:
			cancel()
		case <-ctx.Done():
		}
	}()
	err := h.Server.Watch(req, healthWatch{stream, ctx})
	if ctx.Err() == nil || stream.Context().Err() != nil {
		return err
	}
	return stream.Send(&grpc_health_v1.HealthCheckResponse{Status: grpc_health_v1.HealthCheckResponse_NOT_SERVING})
}

type healthWatch struct {
	grpc_health_v1.Health_WatchServer
	ctx context.Context
}

func (w healthWatch) Context() context.Context { return w.ctx }
