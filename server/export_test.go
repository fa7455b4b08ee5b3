package server

import "context"

// SweepIdleSessions runs one round of the background job.
func (s *Server) SweepIdleSessions(ctx context.Context) error { return s.sessions.SweepIdle(ctx) }
