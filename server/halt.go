package server

import (
	"context"
	"strconv"

	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

func nextHaltID(ctx context.Context, l sessions.Locked) (string, error) {
	halts, err := l.Tx.Halts(ctx, l.Session)
	return store.EscalationID(model.EscalationHalt, l.Session.ID, strconv.Itoa(len(halts))), err
}

// haltByHand raises an escalation too, so that the halt stays in the inbox until someone resumes it.
func haltByHand(ctx context.Context, l sessions.Locked, actor, reason string) error {
	changed, err := l.Tx.HaltSession(ctx, actor, l.Session, reason)
	if err != nil || !changed {
		return err
	}
	id, err := nextHaltID(ctx, l)
	if err != nil {
		return err
	}
	_, err = l.Tx.Append(ctx, store.SessionEntry(l.Session, model.EntryEscalationRaised, actor, model.EscalationRaised{
		ID: id, Kind: model.EscalationHalt, Summary: summarize("Halted by " + actor + ": " + reason), Agent: l.Session.Agent,
	}))
	return err
}

// resume lifts a session's own halt, and closes the escalation that went with it.
func resume(ctx context.Context, tx *store.Tx, session model.Session, by model.Caller, reason string) error {
	halts, err := tx.Halts(ctx, session)
	if err != nil {
		return err
	}
	for _, halt := range halts {
		if halt.State != model.EscalationOpen {
			continue
		}
		answer := model.EscalationResolved{ID: halt.ID, Kind: halt.Kind, State: model.EscalationApproved, Role: by.Role, Reason: reason}
		if err := tx.ResolveEscalation(ctx, by.Name, halt, answer); err != nil {
			return err
		}
	}
	_, err = tx.ResumeSession(ctx, by.Name, session, reason)
	return err
}
