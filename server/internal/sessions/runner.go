package sessions

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/cache"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// maxStaleAttempts is how often a step may lose a race before it takes the lock, where it cannot.
const maxStaleAttempts = 3

// Runner runs the calls of agents as steps: decided from memory, and committed in a shared commit
// on condition that what they read has not changed.
type Runner struct {
	store     *store.Store
	lookup    auth.Lookup
	revisions *revisions.Cache
	locker    Locker

	states     *cache.Sized[stateKey, *cachedSession]
	summaries  *cache.Sized[summaryKey, summary]
	counters   *cache.Sized[counterKey, store.Counter]
	sightings  *cache.Sized[counterKey, model.Sighting]
	clock      atomic.Pointer[clockReading]
	exceptions *cache.Sized[string, fleetExceptions]
	turns      turns
}

// NewRunner returns a runner with nothing in memory.
func NewRunner(lookup auth.Lookup, locker Locker) *Runner {
	return &Runner{
		store: locker.Store, lookup: lookup, revisions: locker.Revisions, locker: locker,
		states: cache.New[stateKey, *cachedSession](maxSessionBytes), summaries: cache.New[summaryKey, summary](maxSummaryBytes),
		counters: cache.New[counterKey, store.Counter](maxCounterBytes), sightings: cache.New[counterKey, model.Sighting](maxSightingBytes),
		exceptions: cache.New[string, fleetExceptions](maxExceptionBytes),
		turns:      turns{queues: map[store.Scope]*turnQueue{}},
	}
}

// Target is what a step is about.
type Target struct {
	// SessionID may be left out for an agent's token.
	SessionID string
	// OrFleet lets the step have no session. It then has only a fleet: this one, or the caller's only one.
	OrFleet bool
	Fleet   string
	// Acts marks the agent's own steps. They are refused in a session that has ended, and wake an idle one.
	Acts bool
}

// Run calls attempt until its step commits or it fails for good. An attempt that commits nothing is
// confirmed all the same. The last one runs under the fleet's lock, and must then read only through its step.
func (r *Runner) Run(ctx context.Context, target Target, attempt func(*Step) error) error {
	var read summary
	for stale, refused := 0, false; ; {
		s, err := r.begin(ctx, target, refused)
		if err == nil {
			s.summary = read
			err = s.run(ctx, target, attempt)
			read = s.summary
		}
		switch {
		case err == nil:
			return nil
		case errors.Is(err, store.ErrStale) && stale+1 < maxStaleAttempts:
			stale++
		case errors.Is(err, store.ErrStale), errors.Is(err, store.ErrHeld), errors.Is(err, errNeedsLock):
			return r.runLocked(ctx, target, s, attempt)
		case refused || !isRefusal(err) || s != nil && s.confirmed:
			return err
		default:
			// A refusal is an answer too, so it may not rest on memory.
			if err := auth.Confirm(ctx); err != nil {
				return err
			}
			refused = true
		}
	}
}

func isRefusal(err error) bool {
	refusal, ok := errors.AsType[*model.Error](err)
	return ok && refusal.Kind != model.KindOverloaded && refusal.Kind != model.KindUnavailable
}

func (s *Step) run(ctx context.Context, target Target, attempt func(*Step) error) error {
	defer s.releaseTurns()
	if target.Acts && s.Session.EndedAt != nil {
		return ErrEnded(s.Session)
	}
	s.mustLock = target.Acts && s.Session.Idle
	err := attempt(s)
	if err == nil && !s.confirmed {
		_, err = s.Commit(ctx)
	}
	return err
}

func (r *Runner) runLocked(ctx context.Context, target Target, last *Step, attempt func(*Step) error) error {
	defer r.states.Take(stateKey{sessionID: last.Session.ID})
	credential := auth.CredentialOf(ctx)
	return r.locker.Update(ctx, last.SessionState, func(l Locked) error {
		if err := prove(ctx, l.Tx.Reader, credential, &cachedSession{SessionState: l.SessionState}); err != nil {
			return err
		}
		credential.MarkConfirmed()
		if target.Acts {
			if err := l.wake(ctx); err != nil {
				return err
			}
		}
		s := r.lockedStep(l, last.summary)
		s.Caller = credential.Caller
		return attempt(s)
	})
}

func (r *Runner) lockedStep(l Locked, read summary) *Step {
	return &Step{SessionState: l.SessionState, Compiled: l.Compiled, DB: l.Tx.Reader, runner: r, tx: l.Tx, summary: read}
}

// Read returns a step that is current, for a call that records nothing.
func (r *Runner) Read(ctx context.Context, target Target) (*Step, error) {
	s, err := r.begin(ctx, target, true)
	if isRefusal(err) {
		if err := auth.Confirm(ctx); err != nil {
			return nil, err
		}
		s, err = r.begin(ctx, target, true)
	}
	if err == nil {
		err = r.store.NoticeEpoch(ctx, s.Fleet.Name, s.Fleet.Epoch)
	}
	if err != nil {
		return nil, err
	}
	s.confirm()
	return s, nil
}

// FromMemory begins a step in a session that is at work, if that takes no read of the database. CommitAll ends it.
func (r *Runner) FromMemory(credential *auth.Credential, sessionID string) (*Step, bool) {
	id, err := auth.SessionID(&credential.Caller, sessionID)
	if err != nil {
		return nil, false
	}
	c, ok := r.recall(&credential.Caller, stateKey{sessionID: id})
	if !ok || c.Session.Idle || !c.proves(&credential.Caller) {
		return nil, false
	}
	compiled, ok := r.revisions.Cached(c.Fleet.Revision)
	s := r.newStep(credential, c, compiled)
	s.inMemory = true
	return s, ok
}

func (r *Runner) recall(caller *model.Caller, key stateKey) (*cachedSession, bool) {
	c, ok := r.states.Get(key)
	return c, ok && !c.doubted.Load() && caller.Includes(c.Fleet.Name) && (key.sessionID == "" || caller.Reaches(&c.Session))
}

func (r *Runner) newStep(credential *auth.Credential, c *cachedSession, compiled *revisions.Compiled) *Step {
	return &Step{
		SessionState: c.SessionState, Compiled: compiled, Caller: credential.Caller, DB: r.store.Reader,
		runner: r, credential: credential, cached: c, shown: c.shownIDs(),
	}
}

func (r *Runner) begin(ctx context.Context, target Target, fresh bool) (*Step, error) {
	credential := auth.CredentialOf(ctx)
	load := r.loadSession
	if target.OrFleet && target.SessionID == "" && credential.Caller.Token.SessionID == "" {
		load = r.loadFleet
	}
	c, err := load(ctx, target, fresh)
	if err != nil {
		return nil, err
	}
	if err := prove(ctx, r.store.Reader, credential, c); err != nil {
		return nil, err
	}
	compiled, err := r.revisions.Get(ctx, c.Fleet.Revision)
	if err != nil {
		return nil, err
	}
	return r.newStep(credential, c, compiled), nil
}

func (r *Runner) loadSession(ctx context.Context, target Target, fresh bool) (*cachedSession, error) {
	caller := &auth.CredentialOf(ctx).Caller
	id, err := auth.SessionID(caller, target.SessionID)
	if err != nil {
		return nil, err
	}
	c, ok := r.recall(caller, stateKey{sessionID: id})
	if !ok || fresh {
		ctx, cancel := context.WithTimeout(ctx, auth.FirstQueryTimeout)
		defer cancel()
		state, err := r.store.SessionFor(ctx, caller, id)
		if err != nil {
			return nil, err
		}
		c = r.keepRead(state)
	}
	return c, r.lookup.RequireFleetOf(ctx, c.SessionState, target.Fleet)
}

func (r *Runner) loadFleet(ctx context.Context, target Target, fresh bool) (*cachedSession, error) {
	// A request that names no fleet means another one for each set of fleets that a token may have.
	keyOf := func(caller *model.Caller) (_ stateKey, known bool) {
		if target.Fleet == "" && len(caller.Fleets) == 1 {
			return stateKey{fleet: caller.Fleets[0]}, true
		}
		return stateKey{fleet: target.Fleet}, target.Fleet != "" || caller.AllFleets
	}
	caller := &auth.CredentialOf(ctx).Caller
	if key, known := keyOf(caller); known && !fresh {
		if c, ok := r.recall(caller, key); ok && c.proves(caller) {
			return c, nil
		}
	}
	fleet, err := r.lookup.FleetOrOrg(ctx, target.Fleet)
	if err != nil {
		return nil, err
	}
	c := &cachedSession{SessionState: store.SessionState{Fleet: fleet}}
	if key, known := keyOf(caller); known {
		r.states.Put(key, c, sessionOverhead+len(fleet.Revision.Reason))
	}
	return c, nil
}

// prove makes sure that the caller is valid for as long as the state is current. If memory cannot show that,
// it authenticates again: a later revocation then changes the state that was read before.
func prove(ctx context.Context, db store.Reader, credential *auth.Credential, c *cachedSession) error {
	caller := &credential.Caller
	if c.proves(caller) {
		return nil
	}
	if err := credential.Refresh(ctx, db); err != nil {
		return err
	}
	if !caller.Includes(c.Fleet.Name) {
		return auth.ErrForeignFleet(c.Fleet.Name)
	}
	if c.Session.ID != "" && !caller.Reaches(&c.Session) { // An orchestrator has just been made a member.
		return store.ErrNoSession(c.Session.ID)
	}
	if caller.Role == model.RoleAgent {
		c.agentToken.Store(new(caller.Token.ID))
	}
	return nil
}
