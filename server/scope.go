package server

import (
	"context"
	"errors"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// fleetOrOrg returns the fleet that a request names, which may be the organisation, or else the
// only one that the caller reaches.
func (s *Server) fleetOrOrg(ctx context.Context, name string) (model.Fleet, error) {
	caller := callerOf(ctx)
	if name != "" {
		if !caller.Includes(name) {
			return model.Fleet{}, errForeignFleet(name)
		}
		return s.store.Fleet(ctx, name)
	}
	fleets, err := s.store.Fleets(ctx, caller.FleetScope, "", 2)
	if err != nil {
		return model.Fleet{}, err
	}
	if len(fleets) != 1 {
		return model.Fleet{}, model.Invalid("fleet", "is required, because this token reaches more than one")
	}
	return fleets[0], nil
}

// fleet is fleetOrOrg for requests that make no sense for the organisation.
func (s *Server) fleet(ctx context.Context, name string) (model.Fleet, error) {
	if name == model.Org {
		return model.Fleet{}, model.Invalid("fleet", "must be a fleet, not the organisation")
	}
	return s.fleetOrOrg(ctx, name)
}

// listScope returns the fleets that a list spans: the one that it names, else all that the caller reaches.
func (s *Server) listScope(ctx context.Context, name string) (model.FleetScope, error) {
	if name == "" {
		return callerOf(ctx).FleetScope, nil
	}
	_, err := s.fleetOrOrg(ctx, name)
	return model.FleetScope{Fleets: []string{name}}, err
}

// sessionIDOf returns the session that a request is about, which for an agent is always its own.
func sessionIDOf(caller model.Caller, id string) (string, error) {
	switch own := caller.Token.SessionID; {
	case own == "" || strings.EqualFold(id, own):
		return id, nil
	case id == "":
		return own, nil
	}
	return "", errForeignSession()
}

// session returns the session that a request must name.
func (s *Server) session(ctx context.Context, caller model.Caller, id string) (store.SessionState, error) {
	id, err := sessionIDOf(caller, id)
	if err != nil {
		return store.SessionState{}, err
	}
	if id == "" {
		return store.SessionState{}, model.Invalid("session_id", "is required")
	}
	return s.store.Session(ctx, caller.FleetScope, id)
}

// sessionOrFleet serves requests in which a session is optional. Without one, only the state's Fleet is set.
func (s *Server) sessionOrFleet(ctx context.Context, sessionID, fleetName string) (state store.SessionState, err error) {
	caller := callerOf(ctx)
	if sessionID == "" && caller.Token.SessionID == "" {
		state.Fleet, err = s.fleetOrOrg(ctx, fleetName)
		return state, err
	}
	if state, err = s.session(ctx, caller, sessionID); err != nil || fleetName == "" || fleetName == state.Fleet.Name {
		return state, err
	}
	if _, err := s.fleetOrOrg(ctx, fleetName); err != nil {
		return state, err
	}
	return state, model.Invalid("fleet", "is %q, but the session is in fleet %q", fleetName, state.Fleet.Name)
}

// errMoved means that a publish came between the read that prepared a change and its lock.
var errMoved = errors.New("the revision moved")

// retryIfMoved repeats an attempt that was prepared for a revision that is no longer live.
// Compiling is kept out of the lock this way, so that it never holds up other decisions.
func retryIfMoved(attempt func() error) error {
	for range 16 {
		if err := attempt(); !errors.Is(err, errMoved) {
			return err
		}
	}
	return model.Refuse(model.KindUnavailable, "REVISION_MOVING", "the constitution is being published again and again; retry")
}

// locked is a session under its fleet's head lock, with the governance that is live.
type locked struct {
	tx      *store.Tx
	session model.Session
	fleet   model.Fleet
	// governance is nil when the fleet has no constitution.
	governance *governance
}

// updateSession runs change with the fleet's head locked and the session read again under the lock.
func (s *Server) updateSession(ctx context.Context, state store.SessionState, change func(locked) error) error {
	return retryIfMoved(func() error {
		prepared := state.Fleet.Revision
		g, err := s.governance.of(ctx, prepared)
		if err != nil {
			return err
		}
		return s.store.Update(ctx, prepared.Fleet, func(tx *store.Tx) error {
			if state, err = tx.Session(ctx, model.FleetScope{AllFleets: true}, state.Session.ID); err != nil {
				return err
			}
			if state.Fleet.Revision.Number != prepared.Number {
				return errMoved
			}
			return change(locked{tx: tx, session: state.Session, fleet: state.Fleet, governance: g})
		})
	})
}

// actInSession is updateSession for an agent's own steps: an ended session is refused, and an idle one woken.
func (s *Server) actInSession(ctx context.Context, state store.SessionState, act func(locked) error) error {
	return s.updateSession(ctx, state, func(l locked) error {
		if l.session.EndedAt != nil {
			return errEnded(l.session)
		}
		if l.session.Idle {
			if err := l.tx.WakeSession(ctx, l.session); err != nil {
				return err
			}
		}
		return act(l)
	})
}

func errEnded(session model.Session) error {
	return model.Refuse(model.KindPrecondition, "SESSION_ENDED", "session %s has ended", session.ID)
}

func errNoConstitution(fleet string) error {
	return model.Refuse(model.KindPrecondition, "NO_CONSTITUTION", "fleet %q has no constitution; an admin must run charter apply", fleet)
}

func errForeignFleet(name string) error {
	return model.Refuse(model.KindForbidden, "FLEET_FORBIDDEN", "this token does not reach fleet %q", name)
}

func errForeignSession() error {
	return model.Refuse(model.KindForbidden, "SESSION_FORBIDDEN", "an agent token is for its own session alone")
}
