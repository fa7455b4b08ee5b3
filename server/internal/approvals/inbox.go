// Package approvals lists the escalations that wait for a person, and records that person's answer.
package approvals

import (
	"context"
	"fmt"
	"time"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// Inbox reads and resolves escalations.
type Inbox struct {
	Store     *store.Store
	Lookup    auth.Lookup
	Revisions *revisions.Reader
}

// List returns one page of the escalations of a fleet, or of all the caller's fleets.
func (in *Inbox) List(ctx context.Context, fleet string, filter store.EscalationFilter, page paging.Request) (_ []model.Escalation, next string, err error) {
	if filter.FleetScope, err = in.Lookup.ListScope(ctx, fleet); err != nil {
		return nil, "", err
	}
	return paging.Fetch(page,
		func(e model.Escalation) store.TimeKey { return store.TimeKey{At: e.RaisedAt, ID: e.ID} },
		func(after store.TimeKey, limit int) ([]model.Escalation, error) {
			return in.Store.Escalations(ctx, filter, after, limit)
		})
}

// Get returns an escalation. An agent sees only those of its own session.
func (in *Inbox) Get(ctx context.Context, id string) (model.Escalation, error) {
	caller := auth.Caller(ctx)
	escalation, err := in.Store.Escalation(ctx, caller.FleetScope, id)
	if err == nil && caller.Role == model.RoleAgent && escalation.SessionID != caller.Token.SessionID {
		return model.Escalation{}, auth.ErrForeignSession
	}
	return escalation, err
}

// Resolve approves, rejects or acknowledges an escalation. A repeat of the same answer succeeds.
func (in *Inbox) Resolve(ctx context.Context, id string, state model.EscalationState, reason string) (model.Escalation, error) {
	caller := auth.Caller(ctx)
	e, err := in.Get(ctx, id)
	if err != nil {
		return e, err
	}
	answer := model.EscalationResolved{ID: e.ID, Kind: e.Kind, State: state, Role: caller.Role, Reason: reason}
	switch awaited := e.Kind == model.EscalationAsk || e.Kind == model.EscalationHalt; {
	case awaited && state == model.EscalationAcknowledged:
		return e, model.Invalid("resolution", "an escalation of kind %s is approved or rejected", e.Kind)
	case !awaited && state != model.EscalationAcknowledged:
		return e, model.Invalid("resolution", "an escalation of kind %s can only be acknowledged", e.Kind)
	case e.Kind == model.EscalationAsk && state == model.EscalationApproved:
		compiled, _, err := in.Revisions.Live(ctx, e.Fleet)
		if err != nil {
			return e, err
		}
		answer.ExpiresAt = new(time.Now().UTC().Add(compiled.Settings.ApprovalTTL).Truncate(time.Microsecond))
	}
	err = in.Store.Update(ctx, e.Fleet, func(tx *store.Tx) error {
		if e, err = tx.Escalation(ctx, caller.FleetScope, id); err != nil {
			return err
		}
		if err := resolve(ctx, tx, e, answer); err != nil {
			return fmt.Errorf("resolving escalation %s: %w", id, err)
		}
		e, err = tx.Escalation(ctx, caller.FleetScope, id)
		return err
	})
	return e, err
}

func resolve(ctx context.Context, tx *store.Tx, e model.Escalation, answer model.EscalationResolved) error {
	by := auth.Caller(ctx)
	wasApproved := e.State == model.EscalationUsed || e.State == model.EscalationExpired
	switch {
	case e.State == answer.State, wasApproved && answer.State == model.EscalationApproved:
		return nil
	case e.State != model.EscalationOpen:
		return model.Refuse(model.KindPrecondition, "ESCALATION_RESOLVED", "escalation %s is %s already, by %s", e.ID, e.State, e.ResolvedBy)
	case e.Kind == model.EscalationHalt && answer.State == model.EscalationApproved:
		state, err := tx.Session(ctx, by.FleetScope, e.SessionID)
		if err != nil {
			return err
		}
		return sessions.LiftHalt(ctx, tx, state.Session, answer.Reason)
	}
	return tx.ResolveEscalation(ctx, by.Name, e, answer)
}

// CloseAskThatRan closes an ask whose action ran because the host's own user allowed it. If it
// stayed open, a later approval would grant a second run.
func (in *Inbox) CloseAskThatRan(ctx context.Context, decision store.RecordedDecision) error {
	by := auth.Caller(ctx)
	return in.Store.Update(ctx, decision.Fleet, func(tx *store.Tx) error {
		ask, err := tx.Escalation(ctx, by.FleetScope, decision.EscalationID)
		if err != nil {
			return fmt.Errorf("reading the decision's ask: %w", err)
		}
		if ask.State != model.EscalationOpen {
			return nil
		}
		return tx.ResolveEscalation(ctx, by.Name, ask, model.EscalationResolved{
			ID: ask.ID, Kind: ask.Kind, State: model.EscalationAcknowledged, Role: by.Role,
			Reason: "The action ran without an approval in Charter, as when the host's own user allows it.",
		})
	})
}
