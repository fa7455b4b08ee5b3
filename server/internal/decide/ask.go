package decide

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/charter-governance/charter/server/internal/approvals"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// ruleNotShown tells the agent of an ask that nobody can approve.
const ruleNotShown = model.BuiltinRulePrefix + "cannot-be-shown"

// ask settles an action that needs a person's approval, from the answer to the last ask for the same action.
// An answer, and the use of an approval, both move the session's version.
func (c *recordedCheck) ask(ctx context.Context) error {
	digest, err := c.actionDigest()
	if err != nil {
		return err
	}
	asks, err := c.step.DB.Asks(ctx, c.step.Session, digest)
	if err != nil {
		return fmt.Errorf("reading earlier asks: %w", err)
	}
	var last model.Escalation
	if len(asks) > 0 {
		last = asks[len(asks)-1]
	}
	c.escalationID = last.ID

	switch needed := model.ConsentFor(c.verdict.Violations...); last.State {
	case model.EscalationOpen:
		if last.Implies(needed) && needed.Implies(last.Consent) && (last.Unshown != "" || approvals.CanBeShown(last)) {
			c.tellIfUnshown(last.EscalationRaised)
			return nil
		}
		c.escalations = append(c.escalations, store.ResolutionEntry(model.System, last,
			model.EscalationResolved{State: model.EscalationLapsed, Reason: "A new ask for the same action took its place."}))
	case model.EscalationRejected:
		if !last.WasDeclinedInHost() {
			c.deny(ruleAskRejected, "A person refused this action; do not try it another way. The reason: "+cmp.Or(last.Reason, "none was given."))
			return nil
		}
	case model.EscalationApproved:
		// A rule that has come to need more since is not met by the earlier yes.
		if c.usesApproval = last.Implies(needed); c.usesApproval {
			c.liftAsks()
			return nil
		}
	case model.EscalationUsed:
		if c.retried, err = c.retriedDecision(ctx, last); err != nil {
			return fmt.Errorf("finding the decision that used the approval: %w", err)
		}
		if c.retried != "" {
			c.liftAsks()
			return nil
		}
	}
	c.escalationID = store.EscalationID(model.EscalationAsk, c.step.Session.ID, digest, strconv.Itoa(len(asks)))
	return c.raiseAsk(ctx, digest)
}

func (c *recordedCheck) raiseAsk(ctx context.Context, actionDigest string) error {
	shown, whyNot, err := c.show(ctx, c.step.Compiled)
	if err != nil {
		return err
	}
	ask := c.escalation(c.escalationID, model.EscalationAsk, model.Ask)
	ask.ActionDigest, ask.Consent, ask.Unshown = actionDigest, model.ConsentFor(c.verdict.Violations...), whyNot
	if shown != nil {
		if c.shown, err = json.Marshal(shown); err != nil {
			return fmt.Errorf("encoding the action for its approver: %w", err)
		}
		ask.ShownDigest = model.Digest(c.shown)
	}
	c.escalations = append(c.escalations, store.SessionEntry(c.step.Session, model.EntryEscalationRaised, c.step.Caller.Name, ask))
	c.tellIfUnshown(ask)
	return nil
}

// tellIfUnshown leaves a confirmation one, since the agent's host can still show the action to its person.
func (e *evaluation) tellIfUnshown(ask model.EscalationRaised) {
	if ask.Unshown != "" {
		e.verdict.Add(model.Violation{RuleID: ruleNotShown, Effect: model.Ask, Confirm: ask.Confirm, Message: unshownAdvice(ask.Unshown)})
	}
}

// marksRetry reports whether a repeat of a call's id means a repeat of that call. One that is made from contents is shared by every call like it.
func marksRetry(callID string) bool { return callID != "" && !model.IsFromContents(callID) }

// retriedDecision returns the id of the decision that used an approval, if this check is a retry of that very call.
func (c *recordedCheck) retriedDecision(ctx context.Context, used model.Escalation) (string, error) {
	if !marksRetry(c.callID) {
		return "", nil
	}
	decision, found, err := c.step.DB.DecisionAt(ctx, c.step.Session, used.UsedSeq)
	if err != nil || !found || decision.CallID != c.callID {
		return "", err
	}
	if _, ran, err := c.step.DB.ResultOf(ctx, decision.Receipt); ran || err != nil {
		return "", err
	}
	return decision.ID(), nil
}

// actionDigest covers the contents that the ledger leaves out, and the rules that ask: an approval is
// for exactly what was shown, on exactly those grounds.
func (e *evaluation) actionDigest() (string, error) {
	covered := []any{e.action, e.action.Content, e.action.OldContent, e.ruleIDs(model.Ask)}
	if len(e.aliases.paths) > 0 {
		covered = append(covered, e.aliases.paths)
	}
	encoded, err := json.Marshal(covered)
	return model.Digest(encoded), err
}

// liftAsks leaves only the warnings, once a person has approved.
func (e *evaluation) liftAsks() {
	e.verdict.Violations = slices.DeleteFunc(e.verdict.Violations, func(v model.Violation) bool { return v.Effect == model.Ask })
	e.verdict.Effect = model.Allow
	if len(e.verdict.Violations) > 0 {
		e.verdict.Effect = model.Warn
	}
}
