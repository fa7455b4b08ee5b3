package server

import (
	"context"

	"github.com/charter-governance/charter/server/model"
)

// MonitorDrift runs the background job until it has caught up.
func (s *Server) MonitorDrift(ctx context.Context) error {
	for {
		if err := s.drift.Run(ctx); err != nil {
			return err
		}
		if backlogs, err := s.store.DriftBacklogs(ctx, model.FleetScope{AllFleets: true}); len(backlogs) == 0 {
			return err
		}
	}
}

// MonitorOutcomes runs one round of the background job.
func (s *Server) MonitorOutcomes(ctx context.Context) error { return s.outcomes.Run(ctx) }
