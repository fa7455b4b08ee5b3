package sessions

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// errNeedsLock makes the runner try a step again under its fleet's lock.
var errNeedsLock = errors.New("the step needs the fleet's lock")

// Step is one attempt at an agent's call. Its state may be out of date, so nothing that is worked out
// from it counts until Commit has succeeded. What it reads through DB is newer than that state, and must
// be covered by the session's version, the fleet's epoch, or a version given to DependOn.
type Step struct {
	store.SessionState
	// Compiled is nil when the fleet has no constitution.
	Compiled *revisions.Compiled
	Caller   model.Caller
	DB       store.Reader

	runner     *Runner
	credential *auth.Credential
	cached     *cachedSession
	// tx is set under the fleet's lock.
	tx   *store.Tx
	read []store.Version
	turn turn
	// counters are those that the step has read, and counterTurns its holds on them.
	counters     []store.Counter
	counterTurns []turn
	// summary is the last one that this call read, in this attempt or an earlier one. It may be too large for the cache.
	summary summary
	// shown is what the session will be known to have been brought once the step is committed.
	shown []string
	// mustLock is set when the session is to be woken, and confirmed once the state has proved current.
	mustLock, confirmed bool
	inMemory            bool
}

// Lock returns an error unless the step runs under its fleet's lock. Return that error, and it will.
func (s *Step) Lock() (Locked, error) {
	if s.tx == nil {
		return Locked{}, errNeedsLock
	}
	return Locked{Tx: s.tx, SessionState: s.SessionState, Compiled: s.Compiled}, nil
}

// DependOn makes the commit conditional on a version too.
func (s *Step) DependOn(version store.Version) { s.read = append(s.read, version) }

// HasSeen reports whether the session is known to have been brought a rule.
func (s *Step) HasSeen(rule *model.Rule) bool { return slices.Contains(s.shown, rule.ID) }

// MarkSeen notes rules that the session has been brought, or is brought by this step.
func (s *Step) MarkSeen(ids ...string) {
	for _, id := range ids {
		if !slices.Contains(s.shown, id) {
			s.shown = append(slices.Clip(s.shown), id)
		}
	}
}

// ForgetSeen notes that the step records a compaction.
func (s *Step) ForgetSeen() { s.shown = nil }

// Passes returns enough of the workspace's history to judge a rule that requires a check.
func (s *Step) Passes(ctx context.Context) ([]model.Event, error) {
	h, err := s.history(ctx, false)
	return h.Events, err
}

// Work returns enough of the workspace's history to judge the session's unreported work.
func (s *Step) Work(ctx context.Context) (store.History, error) { return s.history(ctx, true) }

func (s *Step) history(ctx context.Context, withWork bool) (store.History, error) {
	if s.tx == nil && !s.confirmed {
		s.turn.release()
		s.turn = s.runner.turns.exclusive(ctx, store.WorkspaceScope(s.Session))
	}
	key, known := summaryKey{s.Session.ID, withWork}, s.summary
	if known.key != key {
		known, _ = s.runner.summaries.Get(key)
	}
	if known.revision != s.Fleet.Revision.Number {
		known = summary{}
	}
	h, err := s.DB.History(ctx, s.Session, known.History, func(h store.History) []model.Event {
		switch {
		case s.Compiled == nil:
			return h.Events
		case withWork:
			return s.Compiled.Gate.Summarize(h.Events, h.Gate.AcceptedSeq)
		}
		return s.Compiled.Gate.Summarize(h.Events, evidence.NoOpenWork)
	})
	if err != nil {
		return h, fmt.Errorf("reading the history: %w", err)
	}
	s.summary = summary{h, key, s.Fleet.Revision.Number}
	s.runner.keepSummary(s.summary)
	s.DependOn(h.Version)
	return h, nil
}

// Commit appends entries if all that the step read still stands. A step that changes its own session sets
// s.Session first. Unless it holds the lock, a step commits once, and returns any error of this.
func (s *Step) Commit(ctx context.Context, entries ...store.Entry) (store.Outcome, error) {
	if s.tx != nil {
		outcome := s.tx.AppendGroup(ctx, store.Group{Fleet: s.Fleet.Name, Entries: entries})
		return outcome, outcome.Err
	}
	if s.mustLock {
		return store.Outcome{}, errNeedsLock
	}
	if scope, moved := s.movedWorkspace(entries); moved && !s.turn.held() {
		s.turn = s.runner.turns.shared(ctx, scope)
	}
	queued := s.runner.store.Enqueue(s.group(entries))
	s.turn.share()
	outcome := queued.Wait(ctx)[0]
	s.finish(entries, outcome)
	return outcome, outcome.Err
}

func (s *Step) group(entries []store.Entry) store.Group {
	if s.Session.ID != "" {
		s.DependOn(s.Version)
	}
	return store.Group{Fleet: s.Fleet.Name, Epoch: s.Fleet.Epoch, Read: s.read, Entries: entries}
}

func (s *Step) movedWorkspace(entries []store.Entry) (scope store.Scope, moved bool) {
	if s.Session.ID == "" || !slices.ContainsFunc(entries, func(e store.Entry) bool { return len(e.Moves) > 0 }) {
		return scope, false
	}
	scope = store.WorkspaceScope(s.Session)
	return scope, moves(entries, scope)
}

func moves(entries []store.Entry, scope store.Scope) bool {
	return slices.ContainsFunc(entries, func(e store.Entry) bool { return slices.Contains(e.Moves, scope) })
}

// finish brings memory into line with the outcome of the step's commit.
func (s *Step) finish(entries []store.Entry, outcome store.Outcome) {
	s.keepCounters(entries, outcome)
	s.releaseTurns()
	if outcome.Err != nil && !errors.Is(outcome.Err, store.ErrDuplicate) {
		s.cached.doubted.Store(true)
		return
	}
	s.confirm()
	switch {
	case s.Session.ID != "" && moves(entries, s.Version.Scope):
		s.Version.Number = outcome.Version
		s.runner.keep(s.SessionState, s.shown, s.cached.agentToken.Load())
	case len(s.shown) > len(s.cached.shownIDs()):
		s.cached.shown.Store(new(s.shown))
	}
}

func (s *Step) confirm() {
	s.confirmed = true
	s.credential.MarkConfirmed()
}

// Ready is a step that needs nothing but the commit of its entries.
type Ready struct {
	Step    *Step
	Entries []store.Entry
}

// CommitAll commits steps that FromMemory began, at the cost of one wait. It waits for no workspace: a step
// that would have to is left out, as stale.
func (r *Runner) CommitAll(ctx context.Context, ready []Ready) []store.Outcome {
	outcomes := make([]store.Outcome, len(ready))
	groups, sent := make([]store.Group, 0, len(ready)), make([]int, 0, len(ready))
	for i, next := range ready {
		if scope, moved := next.Step.movedWorkspace(next.Entries); moved {
			if next.Step.turn = r.turns.tryShared(scope); !next.Step.turn.held() {
				outcomes[i].Err = store.ErrStale
				continue
			}
		}
		groups, sent = append(groups, next.Step.group(next.Entries)), append(sent, i)
	}
	for n, outcome := range r.store.Enqueue(groups...).Wait(ctx) {
		i := sent[n]
		outcomes[i] = outcome
		ready[i].Step.finish(ready[i].Entries, outcome)
	}
	return outcomes
}
