// Package watch reads ledger entries for a caller: a page at a time, or as a stream that follows
// the ledgers and can resume on any replica.
package watch

import (
	"context"
	"sync"
	"time"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	headPollInterval  = 50 * time.Millisecond
	headPollTimeout   = 4 * time.Second
	defaultStallLimit = 30 * time.Second
)

// Watcher serves all of a replica's readers of the ledgers.
type Watcher struct {
	// StallLimit is how long a stream's reader may leave a message unread. Set it before the first use.
	StallLimit time.Duration

	store  *store.Store
	lookup auth.Lookup

	// The streams share one poll of the heads. Whichever of them finds the last answer stale asks
	// again, so there is no poll while nobody watches.
	mu      sync.Mutex
	heads   []store.Head
	pollErr error
	staleAt time.Time
}

// New returns a Watcher with the default StallLimit.
func New(s *store.Store, lookup auth.Lookup) *Watcher {
	return &Watcher{StallLimit: defaultStallLimit, store: s, lookup: lookup}
}

// List returns a page of the one ledger that the filter's fleet or session names.
func (w *Watcher) List(ctx context.Context, filter store.EventFilter, req paging.Request) (_ []store.Event, nextToken string, err error) {
	if filter.Fleet, err = w.ledgerOf(ctx, filter); err != nil {
		return nil, "", err
	}
	caller := auth.Caller(ctx)
	filter.StartedBy = caller.OnlySessionsOf()
	if filter.NewestFirst {
		filter.Before, err = paging.After[int64](req)
	} else {
		filter.After, err = paging.After[int64](req)
	}
	if err != nil {
		return nil, "", err
	}
	events, more, err := w.store.Events(ctx, filter, paging.Size(req))
	if more {
		nextToken, err = paging.Token(events[len(events)-1].Seq)
	}
	return events, nextToken, err
}

// mayRead keeps orchestrators and members out of the organisation's ledger, which lists every principal and token.
func mayRead(caller model.Caller, fleet string) bool {
	return caller.Includes(fleet) && (fleet != model.Org || !auth.IsWorker(caller.Role))
}

func (w *Watcher) ledgerOf(ctx context.Context, filter store.EventFilter) (string, error) {
	state, err := w.lookup.SessionOrFleet(ctx, filter.SessionID, filter.Fleet)
	if err == nil && !mayRead(auth.Caller(ctx), state.Fleet.Name) {
		err = auth.ErrForeignFleet(state.Fleet.Name)
	}
	return state.Fleet.Name, err
}

// latestHeads returns heads that the caller must not change, and when there will be newer ones.
func (w *Watcher) latestHeads(ctx context.Context) (_ []store.Head, staleAt time.Time, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !time.Now().Before(w.staleAt) {
		// Other streams get this answer too, so it must not fail because this one's reader leaves.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), headPollTimeout)
		defer cancel()
		w.heads, w.pollErr = w.store.Heads(ctx)
		w.staleAt = time.Now().Add(headPollInterval)
	}
	return w.heads, w.staleAt, w.pollErr
}
