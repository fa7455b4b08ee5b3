package server

import (
	"context"
	"time"

	"google.golang.org/grpc/health/grpc_health_v1"
)

const (
	healthInterval = time.Second
	healthTimeout  = 2 * time.Second
)

// checkHealth makes the health service follow the database, without which nothing is answered.
func (s *Server) checkHealth(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	state := grpc_health_v1.HealthCheckResponse_SERVING
	err := s.store.Ping(ctx)
	if err != nil {
		state = grpc_health_v1.HealthCheckResponse_NOT_SERVING
	}
	s.health.SetServingStatus("", state)
	return err
}
