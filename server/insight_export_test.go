package server

import "context"

// MonitorDrift runs one round of the background job.
func (s *Server) MonitorDrift(ctx context.Context) error { return s.monitorDrift(ctx) }

// MonitorOutcomes runs one round of the background job.
func (s *Server) MonitorOutcomes(ctx context.Context) error { return s.monitorOutcomes(ctx) }
