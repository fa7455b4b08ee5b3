package sessions

import (
	"context"
	"fmt"
	"strconv"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// Halt stops a session by hand.
func (m *Manager) Halt(ctx context.Context, id, reason string) (store.SessionState, error) {
	actor := auth.Caller(ctx).Name
	return m.update(ctx, id, func(l Locked) error { return l.halt(ctx, actor, reason, "Halted by "+actor+": "+reason) })
}

// halt raises an escalation too, so that the halt stays in the inbox until someone resumes the session.
func (l Locked) halt(ctx context.Context, actor, reason, summary string) error {
	changed, err := l.Tx.HaltSession(ctx, actor, l.Session, l.Compiled.Masker().Secrets(reason))
	if err != nil {
		return fmt.Errorf("halting the session: %w", err)
	}
	if !changed {
		return nil
	}
	escalationID, err := l.NextHaltID(ctx)
	if err != nil {
		return err
	}
	return l.Append(ctx, model.EntryEscalationRaised, actor, model.EscalationRaised{
		ID: escalationID, Kind: model.EscalationHalt, Summary: Summarize(l.Compiled.Masker(), summary), Agent: l.Session.Agent,
	})
}

// NextHaltID returns the id for the escalation of the session's next halt.
func (l Locked) NextHaltID(ctx context.Context) (string, error) {
	halts, err := l.Tx.Halts(ctx, l.Session)
	return store.EscalationID(model.EscalationHalt, l.Session.ID, strconv.Itoa(len(halts))), err
}

// Resume lets a halted session go on.
func (m *Manager) Resume(ctx context.Context, id, reason string) (store.SessionState, error) {
	return m.update(ctx, id, func(l Locked) error { return LiftHalt(ctx, l.Tx, l.Session, reason) })
}

// LiftHalt lifts a session's own halt, and closes the escalation that went with it.
func LiftHalt(ctx context.Context, tx *store.Tx, session model.Session, reason string) error {
	by := auth.Caller(ctx)
	halts, err := tx.Halts(ctx, session)
	if err != nil {
		return fmt.Errorf("reading the session's halts: %w", err)
	}
	for _, halt := range halts {
		if halt.State != model.EscalationOpen {
			continue
		}
		answer := model.EscalationResolved{ID: halt.ID, Kind: halt.Kind, State: model.EscalationApproved, Role: by.Role, Reason: reason}
		if err := tx.ResolveEscalation(ctx, by.Name, halt, answer); err != nil {
			return fmt.Errorf("closing escalation %s: %w", halt.ID, err)
		}
	}
	_, err = tx.ResumeSession(ctx, by.Name, session, reason)
	return err
}
