// Package exceptions grants, lists and revokes exceptions to rules. Package decide applies them.
package exceptions

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	maxLifetime = 365 * model.Day
	// maxActive bounds what a replica keeps of one fleet, and looks through when a rule fires.
	maxActive = 1000
	idLength  = 20
)

// Manager runs the life cycle of exceptions.
type Manager struct {
	Store     *store.Store
	Lookup    auth.Lookup
	Revisions *revisions.Cache
}

// Request is an exception to grant.
type Request struct {
	Fleet, RuleID, Reason string
	// One of these three says whom it covers.
	Principal, SessionID string
	WholeFleet           bool
	// One of these two says when it ends.
	TTL       *time.Duration
	ExpiresAt *time.Time
}

func (r *Request) validate() error {
	switch {
	case strings.TrimSpace(r.Reason) == "":
		return model.Invalid("reason", "is required")
	case r.WholeFleet == (r.Principal+r.SessionID != "") || r.Principal != "" && r.SessionID != "":
		return model.Invalid("principal", "give exactly one of principal, session_id and whole_fleet")
	case (r.TTL == nil) == (r.ExpiresAt == nil):
		return model.Invalid("expires_at", "an exception must end: give exactly one of ttl and expires_at")
	}
	return nil
}

// expiry takes the database's time.
func (r *Request) expiry(now time.Time) (time.Time, error) {
	field, at := "expires_at", r.ExpiresAt
	if r.TTL != nil {
		field, at = "ttl", new(now.Add(*r.TTL))
	}
	if !at.After(now) || at.Sub(now) > maxLifetime {
		return now, model.Invalid(field, "must end after now, which is %s, and within %d days", now.UTC().Format(time.RFC3339), maxLifetime/model.Day)
	}
	return at.UTC().Truncate(time.Microsecond), nil
}

// Grant lifts a rule. The exception holds on every replica once it returns.
func (m *Manager) Grant(ctx context.Context, request Request) (granted model.Exception, _ error) {
	if err := request.validate(); err != nil {
		return granted, err
	}
	caller := auth.Caller(ctx)
	err := revisions.RetryIfMoved(func() error {
		fleet, err := m.findCovered(ctx, &request)
		if err != nil {
			return err
		}
		compiled, err := m.Revisions.Live(ctx, fleet)
		if err != nil {
			return err
		}
		if err := checkRule(&caller, compiled, fleet.Name, request.RuleID); err != nil {
			return err
		}
		return m.Store.Update(ctx, fleet.Name, func(tx *store.Tx) (err error) {
			granted, err = record(ctx, tx, fleet, &request)
			return err
		})
	})
	return granted, err
}

// findCovered checks whom a request covers, and returns their fleet.
func (m *Manager) findCovered(ctx context.Context, request *Request) (model.Fleet, error) {
	self := auth.Caller(ctx).Name
	errSelf := model.Refuse(model.KindForbidden, "SELF_EXCEPTION", "nobody grants an exception to themselves, or to a session that they started: ask another admin")
	if request.SessionID != "" {
		state, err := m.Lookup.SessionOrFleet(ctx, request.SessionID, request.Fleet)
		if err != nil {
			return model.Fleet{}, err
		}
		if request.SessionID = state.Session.ID; state.Session.StartedBy == self {
			return model.Fleet{}, errSelf
		}
		return state.Fleet, nil
	}
	fleet, err := m.Lookup.Fleet(ctx, request.Fleet)
	if err != nil || request.WholeFleet {
		return fleet, err
	}
	if request.Principal == self {
		return fleet, errSelf
	}
	principal, err := m.Store.Principal(ctx, model.FleetScope{AllFleets: true}, request.Principal)
	refusal, refused := errors.AsType[*model.Error](err)
	if refused && refusal.Kind == model.KindNotFound || err == nil && (principal.Disabled || !principal.Includes(fleet.Name)) {
		err = model.Refuse(model.KindNotFound, "PRINCIPAL_NOT_FOUND", "no principal %q can act in fleet %q", request.Principal, fleet.Name)
	}
	return fleet, err
}

func checkRule(caller *model.Caller, compiled *revisions.Compiled, fleet, id string) error {
	switch rule, found := compiled.AnyRule(id); {
	case strings.HasPrefix(id, model.BuiltinRulePrefix):
		return model.Refuse(model.KindPrecondition, "RULE_PROTECTED", "no exception lifts Charter's own rules, such as %q", id)
	case !found:
		return model.Refuse(model.KindNotFound, "RULE_NOT_FOUND", "fleet %q has no rule %q", fleet, id)
	case !rule.Enforced():
		return model.Refuse(model.KindPrecondition, "RULE_NOT_ENFORCED", "rule %q is only advice, or is in shadow, so there is nothing to lift", id)
	case constitution.Protects(compiled.Policy, rule):
		return model.Refuse(model.KindPrecondition, "RULE_PROTECTED", "rule %q protects governance or Charter, and no exception lifts that: a person makes such a change", id)
	case rule.FromOrg && !caller.Includes(model.Org):
		return model.Refuse(model.KindForbidden, "FLEET_FORBIDDEN", "rule %q is the organisation's, so only an admin of all fleets may lift it", id)
	}
	return nil
}

// record stores the exception, unless the rule that was checked may have changed since.
func record(ctx context.Context, tx *store.Tx, checked model.Fleet, request *Request) (none model.Exception, _ error) {
	fleet, err := tx.Fleet(ctx, checked.Name)
	if err != nil {
		return none, err
	}
	if fleet.Revision.Number != checked.Revision.Number {
		return none, revisions.ErrMoved
	}
	active, err := tx.ActiveExceptions(ctx, fleet.Name)
	if err != nil {
		return none, err
	}
	if len(active) >= maxActive {
		return none, model.Refuse(model.KindPrecondition, "TOO_MANY_EXCEPTIONS", "fleet %q has %d active exceptions: revoke some, or change the rule", fleet.Name, maxActive)
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return none, err
	}
	x := model.ExceptionGranted{
		ID: "exc_" + strings.ToLower(rand.Text()[:idLength]), RuleID: request.RuleID, Principal: request.Principal, SessionID: request.SessionID, Reason: request.Reason,
	}
	if x.ExpiresAt, err = request.expiry(now); err != nil {
		return none, err
	}
	caller := auth.Caller(ctx)
	if err := tx.GrantException(ctx, caller.Name, x); err != nil {
		return none, fmt.Errorf("storing the exception: %w", err)
	}
	return tx.Exception(ctx, caller.FleetScope, x.ID)
}

// List returns one page of the exceptions of a fleet, or of all the caller's fleets.
func (m *Manager) List(ctx context.Context, fleet string, filter store.ExceptionFilter, page paging.Request) (_ []model.Exception, nextToken string, err error) {
	if filter.FleetScope, err = m.Lookup.ListScope(ctx, fleet); err != nil {
		return nil, "", err
	}
	return paging.Fetch(page,
		func(x model.Exception) store.ExceptionKey {
			return store.ExceptionKey{GrantedAt: x.GrantedAt, ID: x.ID}
		},
		func(after store.ExceptionKey, limit int) ([]model.Exception, error) {
			return m.Store.Exceptions(ctx, filter, after, limit)
		})
}

// Revoke ends an exception. That only tightens, so a fleet's admin may end one that the organisation's granted.
func (m *Manager) Revoke(ctx context.Context, id, reason string) (model.Exception, error) {
	caller := auth.Caller(ctx)
	x, err := m.Store.Exception(ctx, caller.FleetScope, id)
	if err != nil {
		return x, err
	}
	err = m.Store.Update(ctx, x.Fleet, func(tx *store.Tx) (err error) {
		if x, err = tx.Exception(ctx, caller.FleetScope, id); err != nil || x.State != model.ExceptionActive {
			return err
		}
		if err := tx.RevokeException(ctx, caller.Name, &x, reason); err != nil {
			return fmt.Errorf("revoking the exception: %w", err)
		}
		x, err = tx.Exception(ctx, caller.FleetScope, id)
		return err
	})
	return x, err
}
