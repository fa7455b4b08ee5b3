package sessions

import (
	"context"
	"strings"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// List returns one page of the sessions of a fleet, or of all the caller's fleets. A member finds only their own.
func (m *Manager) List(ctx context.Context, fleet string, filter store.SessionFilter, page paging.Request) (_ []store.ListedSession, next string, err error) {
	if filter.FleetScope, err = m.Lookup.ListScope(ctx, fleet); err != nil {
		return nil, "", err
	}
	switch {
	case filter.Verdict == model.Open:
		return nil, "", model.Invalid("verdict", "must be accepted, rejected or unverified")
	case filter.Since != nil && filter.Before != nil && !filter.Since.Before(*filter.Before):
		return nil, "", model.Invalid("started_before", "must be later than the start of the period")
	}
	caller := auth.Caller(ctx)
	if own := caller.OnlySessionsOf(); own != "" {
		if filter.StartedBy != "" && !strings.EqualFold(filter.StartedBy, own) {
			return nil, "", nil
		}
		filter.StartedBy = own
	}
	return paging.Search(page, func(after store.TimeKey, limit int) (store.Found[store.ListedSession, store.TimeKey], error) {
		return m.Store.Sessions(ctx, filter, after, limit)
	})
}
