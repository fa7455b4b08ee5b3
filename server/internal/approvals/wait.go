package approvals

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	// DefaultWait is the wait of a caller who names none.
	DefaultWait = 30 * time.Second
	maxWait     = time.Hour
	// answerMargin is the part of a call's deadline that is kept for the answer.
	answerMargin = 500 * time.Millisecond
	pollInterval = 100 * time.Millisecond

	// A wait counts as a call in flight. These bounds leave half of each quota of agents to their checks.
	maxWaits        = 4096
	maxWaitsOfToken = 1024
)

var errTooManyWaits = model.Refuse(model.KindOverloaded, "TOO_MANY_WAITS", "too many calls are waiting for an answer; try again shortly, or watch the events")

// Wait returns an escalation once it is closed, or as it stands after the timeout. It holds no
// connection meanwhile, and fails as soon as the caller loses the right to see the escalation.
func (in *Inbox) Wait(ctx context.Context, id string, timeout time.Duration) (Item, error) {
	if timeout < 0 || timeout > maxWait {
		return Item{}, model.Invalid("timeout", "must be from 0 to an hour")
	}
	if deadline, bounded := ctx.Deadline(); bounded {
		left := time.Until(deadline)
		timeout = min(timeout, max(left-answerMargin, left/2))
	}
	timeUp := time.After(timeout)
	item, err := in.current(ctx, id)
	if err != nil || item.State != model.EscalationOpen {
		return item, err
	}
	credential := auth.CredentialOf(ctx)
	leave, err := in.waiters.enter(id, credential.Caller.Token.ID)
	if err != nil {
		return Item{}, err
	}
	defer leave()
	for over := false; ; {
		select {
		case <-ctx.Done():
			return Item{}, ctx.Err()
		case <-timeUp:
			over = true
		case <-time.After(pollInterval):
			seen, err := in.waiters.poll(ctx, in.Store)
			if err != nil {
				return Item{}, err
			}
			if !seen.concerns(id, &credential.Caller) {
				continue
			}
		}
		if err := credential.Refresh(ctx, in.Store.Reader); err != nil {
			return Item{}, err
		}
		if item, err = in.current(ctx, id); err != nil || over || item.State != model.EscalationOpen {
			return item, err
		}
	}
}

// Waiting returns how many calls are waiting on this replica.
func (in *Inbox) Waiting() int {
	in.waiters.mu.Lock()
	defer in.waiters.mu.Unlock()
	return in.waiters.total
}

// waiters are the calls that wait on one replica. They share one poll: whichever of them finds the last
// answer stale asks again for all, so the database's work does not grow with their number.
type waiters struct {
	mu             sync.Mutex
	total          int
	ofID, ofToken  map[string]int
	latest         polled
	latestErr      error
	latestGoodTill time.Time
}

type polled struct {
	closed, ended map[string]bool
	accessEpoch   int64
}

// concerns reports whether a waiter must look again: for an answer, or because its token may have stopped
// working. An agent's does so when its session ends.
func (p polled) concerns(id string, caller *model.Caller) bool {
	return p.closed[id] || p.accessEpoch != caller.AccessEpoch || !caller.InTime(time.Now()) || caller.Role == model.RoleAgent && p.ended[id]
}

func (w *waiters) enter(id, token string) (leave func(), _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.total >= maxWaits || w.ofToken[token] >= maxWaitsOfToken {
		return nil, errTooManyWaits
	}
	if w.ofID == nil {
		w.ofID, w.ofToken = map[string]int{}, map[string]int{}
	}
	w.count(id, token, 1)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.count(id, token, -1)
	}, nil
}

func (w *waiters) count(id, token string, change int) {
	w.total += change
	if w.ofID[id] += change; w.ofID[id] == 0 {
		delete(w.ofID, id)
	}
	if w.ofToken[token] += change; w.ofToken[token] == 0 {
		delete(w.ofToken, token)
	}
}

func (w *waiters) poll(ctx context.Context, db *store.Store) (polled, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !time.Now().Before(w.latestGoodTill) {
		// Others get this answer too, so it must not fail because this caller leaves.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), auth.FirstQueryTimeout)
		defer cancel()
		awaited, err := db.Awaited(ctx, slices.Collect(maps.Keys(w.ofID)))
		w.latest, w.latestErr = polled{setOf(awaited.Closed), setOf(awaited.Ended), awaited.AccessEpoch}, err
		w.latestGoodTill = time.Now().Add(pollInterval)
	}
	return w.latest, w.latestErr
}

func setOf(ids []string) map[string]bool {
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}
