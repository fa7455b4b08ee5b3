package watch

import (
	"context"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// History returns a page of the history of approvals in a fleet, or in all of the caller's.
func (w *Watcher) History(ctx context.Context, fleet string, filter store.ApprovalFilter, req paging.Request) (_ []store.Approval, nextToken string, err error) {
	if filter.FleetScope, err = w.lookup.ListScope(ctx, fleet); err != nil {
		return nil, "", err
	}
	for _, kind := range filter.Kinds {
		if !slices.Contains(store.ApprovalKinds, kind) {
			return nil, "", model.Invalid("kinds", "%q is not one of %s", kind, strings.Join(store.ApprovalKinds, ", "))
		}
	}
	if len(filter.Kinds) == 0 {
		filter.Kinds = store.ApprovalKinds
	}
	return paging.Search(req, func(after store.ApprovalKey, limit int) (store.Found[store.Approval, store.ApprovalKey], error) {
		return w.store.Approvals(ctx, filter, after, limit)
	})
}
