package decide

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// ask decides an action that needs a person's approval, from the answer to the last ask for the same action.
func (c *lockedCheck) ask(ctx context.Context, l sessions.Locked) (store.Receipt, error) {
	digest, err := c.actionDigest()
	if err != nil {
		return store.Receipt{}, err
	}
	asks, err := l.Tx.Asks(ctx, l.Session, digest)
	if err != nil {
		return store.Receipt{}, fmt.Errorf("reading earlier asks: %w", err)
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
		decision, retried, err := c.retriedDecision(ctx, l, last)
		if err != nil {
			return store.Receipt{}, fmt.Errorf("finding the decision that used the approval: %w", err)
		}
		if retried {
			c.liftAsks()
			return decision, nil
		}
	}

	c.escalationID = store.EscalationID(model.EscalationAsk, l.Session.ID, digest, strconv.Itoa(len(asks)))
	raised := c.escalation(c.escalationID, model.EscalationAsk, model.Ask)
	raised.ActionDigest = digest
	return c.record(ctx, l, raised)
}

// retriedDecision finds the decision that used an approval, if this check is a retry of that very call.
func (c *lockedCheck) retriedDecision(ctx context.Context, l sessions.Locked, used model.Escalation) (_ store.Receipt, retried bool, _ error) {
	decision, found, err := l.Tx.DecisionAt(ctx, l.Session, used.UsedSeq)
	if err != nil {
		return store.Receipt{}, false, err
	}
	// An id that is made from a call's contents is shared by every call like it, so it cannot mark a retry.
	if !found || c.callID == "" || strings.HasPrefix(c.callID, "content:") || decision.CallID != c.callID {
		return store.Receipt{}, false, nil
	}
	ran, err := hasRun(ctx, l, decision)
	return decision.Receipt, !ran, err
}

// hasRun reports whether a decision's call has a result. An alias never has one of its own: the
// result belongs to the decision about the action, which follows it.
func hasRun(ctx context.Context, l sessions.Locked, decision store.RecordedDecision) (bool, error) {
	_, ran, err := l.Tx.ResultOf(ctx, decision.Receipt)
	if err != nil {
		return false, err
	}
	callID, isAlias := strings.CutSuffix(decision.CallID, aliasSuffix)
	if ran || !isAlias {
		return ran, nil
	}
	action, err := l.Tx.DecisionOfCall(ctx, l.Session, callID)
	if refusal, ok := errors.AsType[*model.Error](err); ok && refusal.Kind == model.KindNotFound {
		return false, nil
	} else if err != nil {
		return false, err
	}
	_, ran, err = l.Tx.ResultOf(ctx, action.Receipt)
	return ran && action.Seq > decision.Seq, err
}

// actionDigest covers the contents that are never stored, and the rules that ask: an approval is
// for exactly what was shown, on exactly those grounds.
func (e *evaluation) actionDigest() (string, error) {
	encoded, err := json.Marshal([]any{e.action, e.action.Content, e.action.OldContent, e.ruleIDs(model.Ask)})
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
