package server

import (
	"context"

	"github.com/charter-governance/charter/server/model"
)

// MonitorDrift runs the background job until it has caught up.
func (s *Server) MonitorDrift(ctx context.Context) error {
	for {
		if unread, err := s.followLedgers(ctx, model.FleetScope{AllFleets: true}, backgroundDriftBudget); err != nil || unread == 0 {
			return err
		}
	}
}

// MonitorOutcomes runs one round of the background job.
func (s *Server) MonitorOutcomes(ctx context.Context) error { return s.monitorOutcomes(ctx) }
