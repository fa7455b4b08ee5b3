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

// ask settles an action that needs a person's approval, from the answer to the last ask for the same action.
// An answer, and the use of an approval, both move the session's version.
func (c *recordedCheck) ask(ctx context.Context) error {
	digest, err := c.actionDigest()
	if err != nil {
		return err
	}
	session := c.step.Session
	asks, err := c.step.DB.Asks(ctx, session, digest)
	if err != nil {
		return fmt.Errorf("reading earlier asks: %w", err)
	}
	var last model.Escalation
	if len(asks) > 0 {
		last = asks[len(asks)-1]
	}
	c.escalationID = last.ID

	switch last.State {
	case model.EscalationOpen:
		return nil
	case model.EscalationRejected:
		c.deny(ruleAskRejected, "A person refused this action; do not try it another way. The reason: "+cmp.Or(last.Reason, "none was given."))
		return nil
	case model.EscalationApproved:
		c.liftAsks()
		c.usesApproval = true
		return nil
	case model.EscalationUsed:
		if c.retried, err = c.retriedDecision(ctx, last); err != nil {
			return fmt.Errorf("finding the decision that used the approval: %w", err)
		}
		if c.retried != "" {
			c.liftAsks()
			return nil
		}
	}

	c.escalationID = store.EscalationID(model.EscalationAsk, session.ID, digest, strconv.Itoa(len(asks)))
	c.raised = new(c.escalation(c.escalationID, model.EscalationAsk, model.Ask))
	c.raised.ActionDigest = digest
	return nil
}

// retriedDecision returns the id of the decision that used an approval, if this check is a retry of that very call.
func (c *recordedCheck) retriedDecision(ctx context.Context, used model.Escalation) (string, error) {
	// An id that is made from a call's contents is shared by every call like it, so it cannot mark a retry.
	if c.callID == "" || strings.HasPrefix(c.callID, "content:") {
		return "", nil
	}
	decision, found, err := c.step.DB.DecisionAt(ctx, c.step.Session, used.UsedSeq)
	if err != nil || !found || decision.CallID != c.callID {
		return "", err
	}
	if ran, err := hasRun(ctx, c.step, decision); ran || err != nil {
		return "", err
	}
	return decision.ID(), nil
}

// hasRun reports whether a decision's call has a result. An alias never has one of its own: the
// result belongs to the decision about the action, which follows it.
func hasRun(ctx context.Context, s *sessions.Step, decision store.RecordedDecision) (bool, error) {
	_, ran, err := s.DB.ResultOf(ctx, decision.Receipt)
	if err != nil {
		return false, err
	}
	callID, isAlias := strings.CutSuffix(decision.CallID, aliasSuffix)
	if ran || !isAlias {
		return ran, nil
	}
	action, err := s.DB.DecisionOfCall(ctx, s.Session, callID)
	if refusal, ok := errors.AsType[*model.Error](err); ok && refusal.Kind == model.KindNotFound {
		return false, nil
	} else if err != nil {
		return false, err
	}
	_, ran, err = s.DB.ResultOf(ctx, action.Receipt)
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
