package decide

import (
	"context"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// NoteFetch records that a session's agent asked for a live rule which it had not read in full. It records
// nothing outside a session, or for a person who only looks.
func (r *Router) NoteFetch(ctx context.Context, sessionID string, revision model.Revision, rule *model.Rule) error {
	if caller := auth.Caller(ctx); !auth.IsWorker(caller.Role) || sessionID == "" && caller.Token.SessionID == "" || !rule.Routed() {
		return nil
	}
	return r.Runner.Run(ctx, sessions.Target{SessionID: sessionID}, func(s *sessions.Step) error {
		if s.Session.EndedAt != nil || s.Fleet.Name != revision.Fleet || s.Fleet.Revision.Number != revision.Number {
			return nil
		}
		deliveries, err := s.DB.Deliveries(ctx, s.Session, revision.Number, 0)
		if err != nil {
			return fmt.Errorf("reading earlier deliveries: %w", err)
		}
		if slices.ContainsFunc(deliveries, func(d model.Delivery) bool { return slices.Contains(d.RuleIDs, rule.ID) }) {
			return nil
		}
		fetched := model.Delivery{Revision: revision.Number, RuleIDs: []string{rule.ID}, Cause: model.ByFetch}
		_, err = s.Commit(ctx, store.SessionEntry(s.Session, model.EntryDelivery, s.Caller.Name, fetched))
		return err
	})
}
