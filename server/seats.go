package server

import (
	"context"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const maxSeats = 16384

// seat is what CheckAction read of one token in one session, all of it no older than the fleet's
// epoch. It is never trusted alone: a decision made from it commits only if that epoch still stands.
type seat struct {
	caller model.Caller
	store.SessionState
	// shown holds the ids of the scoped rules that the session is known to have been given.
	shown sync.Map
}

type seatKey struct{ secret, sessionID string }

type seatCache = lru.Cache[seatKey, *seat]

func newSeatCache() *seatCache {
	cache, _ := lru.New[seatKey, *seat](maxSeats) // It fails only for a size below 1.
	return cache
}

// cachedSeat returns a seat and its governance if both are in memory and the token has not lapsed.
func (s *Server) cachedSeat(key seatKey) (*seat, *revisions.Compiled, bool) {
	seat, ok := s.seats.Get(key)
	if !ok || !time.Now().Before(seat.caller.Token.ExpiresAt) {
		return nil, nil, false
	}
	g, ok := s.revisions.Cached(seat.Fleet.Revision)
	return seat, g, ok
}

// loadSeat reads a seat afresh for an authorised caller.
func (s *Server) loadSeat(ctx context.Context, key seatKey, caller model.Caller) (*seat, *revisions.Compiled, error) {
	state, err := s.lookup.SessionOf(ctx, caller, key.sessionID)
	if err != nil {
		return nil, nil, err
	}
	if state.Session.EndedAt != nil {
		return nil, nil, sessions.ErrEnded(state.Session)
	}
	// Again, after the epoch was read: a revocation just before that read would otherwise be cached as valid.
	if caller, err = s.authorizer.Authorize(ctx, key.secret, charterv1.ActionService_CheckAction_FullMethodName); err != nil {
		return nil, nil, err
	}
	if !caller.Includes(state.Fleet.Name) {
		return nil, nil, auth.ErrForeignFleet(state.Fleet.Name)
	}
	g, err := s.revisions.Get(ctx, state.Fleet.Revision)
	if err != nil {
		return nil, nil, err
	}
	loaded := &seat{caller: caller, SessionState: state}
	if old, ok := s.seats.Peek(key); ok && old.Fleet.Epoch == state.Fleet.Epoch {
		old.shown.Range(func(id, shown any) bool { loaded.shown.Store(id, shown); return true })
	}
	s.seats.Add(key, loaded)
	return loaded, g, nil
}

// judge rules on an action. The ruling holds for as long as the seat's epoch does.
func (s *seat) judge(ctx context.Context, g *revisions.Compiled, action model.Action) (*ruling, error) {
	return judge(ctx, g, &s.Session, s.Fleet.Revision.Number, action)
}

// needsLock reports whether the session's next action changes its state, whatever the action is.
func (s *seat) needsLock() bool { return s.Session.Idle || s.Session.HasNotices }

// hasSeen reports whether the session is known to have been given all of the rules.
func (s *seat) hasSeen(rules []*model.Rule) bool {
	for _, rule := range rules {
		if _, ok := s.shown.Load(rule.ID); !ok {
			return false
		}
	}
	return true
}
