package server

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// ask decides an action that a rule puts to a person, by what became of the last time it was asked.
func (c *lockedCheck) ask(ctx context.Context, l sessions.Locked) (store.Receipt, error) {
	digest, err := c.actionDigest()
	if err != nil {
		return store.Receipt{}, err
	}
	asks, err := l.Tx.Asks(ctx, l.Session, digest)
	if err != nil {
		return store.Receipt{}, err
	}
	var last model.Escalation
	if len(asks) > 0 {
		last = asks[len(asks)-1]
	}
	c.escalationID = last.ID

	switch last.State {
	case model.EscalationOpen:
		return c.record(ctx, l)
	case model.EscalationRejected:
		c.deny(ruleAskRejected, "A person refused this action; do not try it another way. The reason: "+cmp.Or(last.Reason, "none was given."))
		return c.record(ctx, l)
	case model.EscalationApproved:
		c.liftAsks()
		decision, err := c.record(ctx, l)
		if err != nil {
			return store.Receipt{}, err
		}
		return decision, l.Tx.UseApproval(ctx, last.ID, decision)
	case model.EscalationUsed:
		if decision, retried, err := c.lostAnswer(ctx, l, last); retried || err != nil {
			c.liftAsks()
			return decision, err
		}
	}

	c.escalationID = store.EscalationID(model.EscalationAsk, l.Session.ID, digest, strconv.Itoa(len(asks)))
	raised := c.escalation(c.escalationID, model.EscalationAsk, model.Ask)
	raised.ActionDigest = digest
	return c.record(ctx, l, raised)
}

// lostAnswer finds the decision that used an approval, if this check is a retry of that very call.
func (c *lockedCheck) lostAnswer(ctx context.Context, l sessions.Locked, used model.Escalation) (_ store.Receipt, retried bool, _ error) {
	decision, found, err := l.Tx.DecisionAt(ctx, l.Session, used.UsedSeq)
	if err != nil || !found || c.callID == "" || decision.CallID != c.callID {
		return store.Receipt{}, false, err
	}
	_, ran, err := l.Tx.ResultOf(ctx, decision.Receipt)
	return decision.Receipt, !ran, err
}

// actionDigest covers the contents that are never stored, and the rules that ask: an approval is
// for exactly what was shown, on exactly those grounds.
func (r *ruling) actionDigest() (string, error) {
	encoded, err := json.Marshal([]any{r.action, r.action.Content, r.action.OldContent, r.ruleIDs(model.Ask)})
	return model.Digest(encoded), err
}

// confirmable reports whether the session's own person may say yes to all that stops the action.
func (r *ruling) confirmable() bool {
	return r.verdict.Effect == model.Ask &&
		!slices.ContainsFunc(r.verdict.Violations, func(v model.Violation) bool { return v.Effect == model.Ask && !v.Confirm })
}

// liftAsks leaves only the warnings, once a person has approved.
func (r *ruling) liftAsks() {
	r.verdict.Violations = slices.DeleteFunc(r.verdict.Violations, func(v model.Violation) bool { return v.Effect == model.Ask })
	r.verdict.Effect = model.Allow
	if len(r.verdict.Violations) > 0 {
		r.verdict.Effect = model.Warn
	}
}

// closeAskThatRan closes an ask whose action ran on the word of the host's own user. Left open,
// approving it later would grant a second run.
func (s *Server) closeAskThatRan(ctx context.Context, by model.Caller, decision store.RecordedDecision) error {
	return s.store.Update(ctx, decision.Fleet, func(tx *store.Tx) error {
		ask, err := tx.Escalation(ctx, by.FleetScope, decision.EscalationID)
		if err != nil || ask.State != model.EscalationOpen {
			return err
		}
		return tx.ResolveEscalation(ctx, by.Name, ask, model.EscalationResolved{
			ID: ask.ID, Kind: ask.Kind, State: model.EscalationAcknowledged, Role: by.Role,
			Reason: "The action ran without an approval in Charter, as when the host's own user allows it.",
		})
	})
}
