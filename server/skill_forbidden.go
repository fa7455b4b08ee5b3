package server

import (
	"context"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store"
)

// recordForbidden appends one entry for each principal and version, so that repeats cannot fill the ledger.
func (s *Server) recordForbidden(ctx context.Context, attempt approvalAttempt, refusal *model.Error) error {
	fleet, err := s.lookup.FleetOrOrg(ctx, attempt.GetFleet())
	if err != nil {
		return err
	}
	caller := auth.Caller(ctx)
	plan := func(r store.Reader) ([]model.SkillStep, error) {
		versions, err := r.SkillVersions(ctx, fleet.Name, attempt.GetName())
		l := skills.Lifecycle{Versions: pointersTo(versions), Actor: caller.Name, Role: caller.Role}
		v := l.Find(attempt.GetVersion())
		if err != nil || v == nil {
			return nil, err
		}
		if recorded, err := r.HasSkillRefusal(ctx, v.SkillKey, caller.Name, refusal.Reason); err != nil || recorded {
			return nil, err
		}
		l.RecordRefusal(v, attempt.GetReason(), refusal)
		return l.Steps, nil
	}
	if steps, err := plan(s.store.Reader); len(steps) == 0 {
		return err
	}
	return s.store.Update(ctx, fleet.Name, func(tx *store.Tx) error {
		steps, err := plan(tx.Reader)
		if err != nil {
			return err
		}
		return recordSkillSteps(ctx, tx, steps)
	})
}
