package server

import (
	"context"
	"sync"
	"time"

	"github.com/charter-governance/charter/store"
)

const (
	headPollInterval = 50 * time.Millisecond
	headPollTimeout  = 4 * time.Second
	watchStallLimit  = 30 * time.Second
)

// headFeed lets all of a replica's watchers share one poll of the heads. Whichever of them finds
// the last answer old asks again, so there is no poll while nobody watches.
type headFeed struct {
	store *store.Store
	// stallLimit is how long a watcher may leave a message unread.
	stallLimit time.Duration

	mu      sync.Mutex
	heads   []store.Head
	err     error
	staleAt time.Time
}

func newHeadFeed(s *store.Store) *headFeed { return &headFeed{store: s, stallLimit: watchStallLimit} }

// latest returns heads that the caller must not change, and when there will be newer ones.
func (f *headFeed) latest(ctx context.Context) (_ []store.Head, staleAt time.Time, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !time.Now().Before(f.staleAt) {
		// The answer is everyone's, so one watcher's leaving must not spoil it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), headPollTimeout)
		defer cancel()
		f.heads, f.err = f.store.Heads(ctx)
		f.staleAt = time.Now().Add(headPollInterval)
	}
	return f.heads, f.staleAt, f.err
}
