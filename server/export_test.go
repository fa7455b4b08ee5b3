package server

import (
	"context"
	"time"

	"github.com/charter-governance/charter/server/internal/notify"
	"github.com/charter-governance/charter/server/model"
)

// SweepIdleSessions runs one round of the background job.
func (s *Server) SweepIdleSessions(ctx context.Context) error { return s.sessions.SweepIdle(ctx) }

// SweepLapsedAsks runs one round of the background job.
func (s *Server) SweepLapsedAsks(ctx context.Context) error { return s.inbox.SweepLapsed(ctx) }

// Waiting returns how many calls wait for the answer to an escalation.
func (s *Server) Waiting() int { return s.inbox.Waiting() }

// DropStalledWatchersAfter must be called before the server serves.
func (s *Server) DropStalledWatchersAfter(limit time.Duration) { s.watcher.StallLimit = limit }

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

// FlagSkill does what a monitor does when it finds a skill harmful.
func (s *Server) FlagSkill(ctx context.Context, fleet, name, version, why string) error {
	return s.skillEditor.Flag(ctx, fleet, name, version, why)
}

// ExpireText runs one round of the background job.
func (s *Server) ExpireText(ctx context.Context) error { return s.eraser.Expire(ctx) }

// Dispatcher lets a test run the rounds of that background job.
func (s *Server) Dispatcher() *notify.Dispatcher { return s.dispatcher }

// WebhookSender lets a test change the timeout.
func (s *Server) WebhookSender() *notify.Sender { return s.webhooks.Sender }
