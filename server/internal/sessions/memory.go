package sessions

import (
	"sync/atomic"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// What a replica keeps in memory, and about what each thing takes beside its text.
const (
	maxSessionBytes = 16 << 20
	maxSummaryBytes = 8 << 20

	sessionOverhead = 1300
	failureBytes    = 16
	summaryOverhead = 400
	eventOverhead   = 400
)

// stateKey names a session or, with no session, a fleet. An empty fleet is the only one that there is.
type stateKey struct{ sessionID, fleet string }

// cachedSession is a session, or a fleet alone, as it was at its epoch and version.
type cachedSession struct {
	store.SessionState
	// shown holds the ids of scoped rules that the session is known to have been given.
	shown atomic.Pointer[[]string]
	// agentToken is the id of an agent's token that was valid later than this state was read. The end
	// of a session revokes such tokens, and moves its version but no epoch.
	agentToken atomic.Pointer[string]
	// doubted is set once a step that used it has failed. It is then read again.
	doubted atomic.Bool
}

func (c *cachedSession) shownIDs() []string {
	if ids := c.shown.Load(); ids != nil {
		return *ids
	}
	return nil
}

// proves reports whether the caller is valid for as long as this state is current.
func (c *cachedSession) proves(caller *model.Caller) bool {
	if caller.AccessEpoch != c.Fleet.AccessEpoch {
		return false
	}
	token := c.agentToken.Load()
	return caller.Role != model.RoleAgent || token != nil && *token == caller.Token.ID
}

// keep puts a session in memory. One that has ended seldom comes back, so it is dropped instead.
func (r *Runner) keep(state store.SessionState, shown []string, agentToken *string) *cachedSession {
	c, s := &cachedSession{SessionState: state}, &state.Session
	if c.agentToken.Store(agentToken); len(shown) > 0 {
		c.shown.Store(&shown)
	}
	if s.EndedAt != nil {
		r.forget(s.ID)
		return c
	}
	bytes := sessionOverhead + len(s.Task) + len(s.WorkspaceRoot) + len(s.WorkspaceID) + len(s.ExternalID) + len(s.Halt.Reason) + len(state.Fleet.Revision.Reason)
	bytes += failureBytes * len(s.Failures)
	for name, value := range s.Labels {
		bytes += len(name) + len(value)
	}
	r.states.Put(stateKey{sessionID: s.ID}, c, bytes)
	return c
}

// keepRead is keep for a state that has just been read. It retains what is known of the same state.
func (r *Runner) keepRead(state store.SessionState) *cachedSession {
	if known, ok := r.states.Get(stateKey{sessionID: state.Session.ID}); ok && known.Fleet.Epoch == state.Fleet.Epoch && known.Version == state.Version {
		return r.keep(state, known.shownIDs(), known.agentToken.Load())
	}
	return r.keep(state, nil, nil)
}

func (r *Runner) forget(sessionID string) {
	r.states.Take(stateKey{sessionID: sessionID})
	r.summaries.Take(summaryKey{sessionID, false})
	r.summaries.Take(summaryKey{sessionID, true})
}

// summaryKey names a session's running summary of its workspace. One that holds its open work may be far longer.
type summaryKey struct {
	sessionID string
	withWork  bool
}

// summary is a history, less what one revision's gate has no use for.
type summary struct {
	store.History
	key      summaryKey
	revision int64
}

func (r *Runner) keepSummary(s summary) {
	bytes := summaryOverhead
	for i := range s.Events {
		bytes += eventOverhead + s.Events[i].Bytes
	}
	r.summaries.Put(s.key, s, bytes)
}
