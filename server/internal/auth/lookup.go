package auth

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// Lookup finds the fleets and sessions that a request names, and refuses those outside the
// caller's scope. Use cases go through it, so that tenants are kept apart in one place.
type Lookup struct{ Store *store.Store }

// FleetOrOrg returns the named fleet, which may be the organisation. With no name, it returns the
// caller's only fleet.
func (l Lookup) FleetOrOrg(ctx context.Context, name string) (model.Fleet, error) {
	if err := Confirm(ctx); err != nil {
		return model.Fleet{}, err
	}
	caller := Caller(ctx)
	if name != "" {
		if !caller.Includes(name) {
			return model.Fleet{}, ErrForeignFleet(name)
		}
		return l.Store.Fleet(ctx, name)
	}
	fleets, err := l.Store.Fleets(ctx, caller.FleetScope, "", 2)
	if err != nil {
		return model.Fleet{}, fmt.Errorf("finding the caller's fleet: %w", err)
	}
	if len(fleets) != 1 {
		return model.Fleet{}, model.Invalid("fleet", "is required, because this token reaches more than one")
	}
	return fleets[0], nil
}

// Fleet is FleetOrOrg for requests that make no sense for the organisation.
func (l Lookup) Fleet(ctx context.Context, name string) (model.Fleet, error) {
	if name == model.Org {
		return model.Fleet{}, model.Invalid("fleet", "must be a fleet, not the organisation")
	}
	return l.FleetOrOrg(ctx, name)
}

// ListScope returns the fleets that a list spans: the one that it names, or else all of the caller's.
func (l Lookup) ListScope(ctx context.Context, name string) (model.FleetScope, error) {
	if name == "" {
		return Caller(ctx).FleetScope, nil
	}
	_, err := l.FleetOrOrg(ctx, name)
	return model.FleetScope{Fleets: []string{name}}, err
}

// GrantedScope checks that the fleets that a request grants exist, and are the caller's to grant.
func (l Lookup) GrantedScope(ctx context.Context, scope model.FleetScope) (model.FleetScope, error) {
	scope.Fleets = slices.Compact(slices.Sorted(slices.Values(scope.Fleets)))
	if scope.AllFleets == (len(scope.Fleets) > 0) || slices.Contains(scope.Fleets, "") {
		return scope, model.Invalid("fleets", "give either the names of fleets or all_fleets")
	}
	if !Caller(ctx).Covers(scope) {
		return scope, model.Refuse(model.KindForbidden, "FLEET_FORBIDDEN", "an admin grants only fleets among their own")
	}
	for _, name := range scope.Fleets {
		if _, err := l.Fleet(ctx, name); err != nil {
			return scope, err
		}
	}
	return scope, nil
}

// Session returns the session that a request must name. An agent's token names its own.
func (l Lookup) Session(ctx context.Context, id string) (store.SessionState, error) {
	if err := Confirm(ctx); err != nil {
		return store.SessionState{}, err
	}
	caller := Caller(ctx)
	id, err := SessionID(&caller, id)
	if err != nil {
		return store.SessionState{}, err
	}
	return l.Store.SessionFor(ctx, &caller, id)
}

// SessionID returns the id of the session that a request means.
func SessionID(caller *model.Caller, id string) (string, error) {
	own := caller.Token.SessionID
	switch id = cmp.Or(id, own); {
	case id == "":
		return "", model.Invalid("session_id", "is required")
	case own != "" && !strings.EqualFold(id, own):
		return "", ErrForeignSession
	}
	return id, nil
}

// SessionOrFleet serves requests in which a session is optional. Without one, only the state's Fleet is set.
func (l Lookup) SessionOrFleet(ctx context.Context, sessionID, fleetName string) (state store.SessionState, err error) {
	if sessionID == "" && Caller(ctx).Token.SessionID == "" {
		state.Fleet, err = l.FleetOrOrg(ctx, fleetName)
		return state, err
	}
	if state, err = l.Session(ctx, sessionID); err != nil {
		return state, err
	}
	return state, l.RequireFleetOf(ctx, state, fleetName)
}

// RequireFleetOf refuses a request that names another fleet than its session's.
func (l Lookup) RequireFleetOf(ctx context.Context, state store.SessionState, fleetName string) error {
	if fleetName == "" || fleetName == state.Fleet.Name {
		return nil
	}
	if _, err := l.FleetOrOrg(ctx, fleetName); err != nil {
		return err
	}
	return model.Invalid("fleet", "is %q, but the session is in fleet %q", fleetName, state.Fleet.Name)
}

// ErrForeignFleet refuses a fleet outside the caller's scope.
func ErrForeignFleet(name string) error {
	return model.Refuse(model.KindForbidden, "FLEET_FORBIDDEN", "this token does not reach fleet %q", name)
}

// ErrForeignSession refuses an agent's token for any session but its own.
var ErrForeignSession = model.Refuse(model.KindForbidden, "SESSION_FORBIDDEN", "an agent token is for its own session alone")
