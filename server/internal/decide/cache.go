package decide

import (
	"context"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const maxCachedSessions = 16384

// cachedSession is what a check read about one token in one session, all of it no older than the
// fleet's epoch. It may be stale, so a decision made from it commits only if that epoch still stands.
type cachedSession struct {
	caller model.Caller
	store.SessionState
	// shown holds the ids of the scoped rules that the session is known to have been given.
	shown sync.Map
}

type sessionKey struct{ secret, sessionID string }

func (r *Request) key() sessionKey { return sessionKey{r.Secret, r.SessionID} }

// SessionCache holds the sessions that were checked most recently.
type SessionCache = lru.Cache[sessionKey, *cachedSession]

// NewSessionCache returns an empty cache.
func NewSessionCache() *SessionCache {
	cache, _ := lru.New[sessionKey, *cachedSession](maxCachedSessions) // It fails only for a size below 1.
	return cache
}

// cached returns a session and its revision if both are in memory and the token has not expired.
func (c *Checker) cached(key sessionKey) (*cachedSession, *revisions.Compiled, bool) {
	session, ok := c.Sessions.Get(key)
	if !ok || !time.Now().Before(session.caller.Token.ExpiresAt) {
		return nil, nil, false
	}
	compiled, ok := c.Revisions.Cached(session.Fleet.Revision)
	return session, compiled, ok
}

// load authorises a request, reads its session from the database, and caches it.
func (c *Checker) load(ctx context.Context, request *Request) (*cachedSession, *revisions.Compiled, error) {
	caller, err := c.Authorizer.AuthorizeCheck(ctx, request.Secret)
	if err != nil {
		return nil, nil, err
	}
	if request.Invalid != nil {
		return nil, nil, request.Invalid
	}
	if err := request.Action.Facts.AllowedFrom(caller); err != nil {
		return nil, nil, err
	}
	state, err := c.Lookup.SessionOf(ctx, caller, request.SessionID)
	if err != nil {
		return nil, nil, err
	}
	if state.Session.EndedAt != nil {
		return nil, nil, sessions.ErrEnded(state.Session)
	}
	// Authorise again now that the epoch is read. Otherwise a token revoked just before that read would be cached as valid.
	if caller, err = c.Authorizer.AuthorizeCheck(ctx, request.Secret); err != nil {
		return nil, nil, err
	}
	if !caller.Includes(state.Fleet.Name) {
		return nil, nil, auth.ErrForeignFleet(state.Fleet.Name)
	}
	compiled, err := c.Revisions.Get(ctx, state.Fleet.Revision)
	if err != nil {
		return nil, nil, err
	}
	loaded := &cachedSession{caller: caller, SessionState: state}
	if old, ok := c.Sessions.Peek(request.key()); ok && old.Fleet.Epoch == state.Fleet.Epoch {
		old.shown.Range(func(id, shown any) bool { loaded.shown.Store(id, shown); return true })
	}
	c.Sessions.Add(request.key(), loaded)
	return loaded, compiled, nil
}

// evaluate judges an action. The result holds for as long as the session's epoch does.
func (s *cachedSession) evaluate(ctx context.Context, compiled *revisions.Compiled, action model.Action) (*evaluation, error) {
	return evaluate(ctx, compiled, &s.Session, s.Fleet.Revision.Number, action)
}

// needsLock reports whether the session's next action changes its state, whatever the action is.
func (s *cachedSession) needsLock() bool { return s.Session.Idle || s.Session.HasNotices }

// hasSeen reports whether the session is known to have been given all of the rules.
func (s *cachedSession) hasSeen(rules []*model.Rule) bool {
	for _, rule := range rules {
		if _, ok := s.shown.Load(rule.ID); !ok {
			return false
		}
	}
	return true
}
