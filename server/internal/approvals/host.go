package approvals

import (
	"context"
	"errors"
	"fmt"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// This file records the answers that a person gives to the program that runs their agent.

const ruleRanUnapproved = model.BuiltinRulePrefix + "ran-unapproved"

// Decline closes a confirmation to which the session's own person has said no.
func (in *Inbox) Decline(ctx context.Context, id string) (Item, error) {
	by := auth.Caller(ctx)
	e, err := in.find(ctx, id)
	if err != nil {
		return Item{}, err
	}
	if !e.Confirm {
		return Item{}, model.Invalid("id", "names no confirmation, so the answer is an approver's to give")
	}
	declined := model.EscalationResolved{State: model.EscalationRejected, Role: by.Role, Reason: model.DeclinedInHost}
	if err := in.closeEach(ctx, []model.Escalation{e}, by.Name, declined, always); err != nil {
		return Item{}, err
	}
	return in.current(ctx, id)
}

// CloseAskThatRan closes an ask whose action ran without a second check, or an approval would grant
// another run. That is how a confirmation ends in the host's prompt. For any other ask, and after a no, it is a violation.
func (in *Inbox) CloseAskThatRan(ctx context.Context, decision store.RecordedDecision) error {
	by := auth.Caller(ctx)
	return in.Store.Update(ctx, decision.Fleet, func(tx *store.Tx) error {
		ask, err := tx.Escalation(ctx, by.FleetScope, decision.EscalationID)
		if err != nil {
			return fmt.Errorf("reading the decision's ask: %w", err)
		}
		ran := model.EscalationResolved{State: model.EscalationAcknowledged, Role: by.Role, Reason: "The action ran without the approval that it needed."}
		switch open := ask.State == model.EscalationOpen; {
		case ask.State == model.EscalationApproved:
			return tx.SpendApproval(ctx, ask, decision.Seq)
		case open && ask.Confirm:
			ran.Reason = "The session's own person confirmed it in the agent's host, and it ran."
			return tx.ResolveEscalation(ctx, by.Name, ask, ran)
		case open:
			_, err = tx.Append(ctx, store.ResolutionEntry(by.Name, ask, ran), ranUnapproved(by.Name, ask))
		case ask.State == model.EscalationRejected && !ask.WasDeclinedInHost(), ask.State == model.EscalationLapsed && !ask.Confirm:
			if _, err = tx.Append(ctx, ranUnapproved(by.Name, ask)); errors.Is(err, store.ErrDuplicate) {
				return nil // The result was sent twice.
			}
		}
		return err
	})
}

func ranUnapproved(actor string, ask model.Escalation) store.Entry {
	summary := "This ran without the approval that ask " + ask.ID + " needed. An old hook lets the person at the keyboard allow it."
	if ask.State == model.EscalationRejected {
		summary = "This ran although " + ask.ResolvedBy + " had rejected ask " + ask.ID + "."
	}
	return store.Entry{
		Fleet: ask.Fleet, SessionID: ask.SessionID, Kind: model.EntryEscalationRaised, Actor: actor,
		Body: model.EscalationRaised{
			ID: store.EscalationID(model.EscalationViolation, ask.ID), Kind: model.EscalationViolation, Agent: ask.Agent,
			Summary: summary, RuleIDs: []string{ruleRanUnapproved}, Action: ask.Action, Revision: ask.Revision,
		},
	}
}
