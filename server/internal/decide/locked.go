package decide

import (
	"context"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// maxBroughtChars keeps the rules that a check brings within what hook hosts pass on.
const maxBroughtChars = 8000

// decideUnderLock decides a check that reads or changes history. If the epoch has moved by the time
// that the lock is held, it authorises the caller and judges the action again.
func (c *Checker) decideUnderLock(ctx context.Context, p *PendingDecision) (decision Decision, err error) {
	session := p.session
	check := lockedCheck{actor: session.caller.Name, callID: p.request.CallID, evaluation: p.evaluation}
	// Read the bulk of the history before others have to wait.
	if len(check.verdict.Requirements) > 0 {
		if check.history, err = c.Store.History(ctx, session.Session, nil); err != nil {
			return Decision{}, fmt.Errorf("reading the history: %w", err)
		}
	}
	sameEpoch := false
	err = c.Locker.Act(ctx, session.SessionState, func(l sessions.Locked) error {
		if sameEpoch = l.Fleet.Epoch == session.Fleet.Epoch; !sameEpoch {
			if err := auth.StillEntitled(p.request.Secret, session.caller)(ctx, l.Tx.Reader); err != nil {
				return err
			}
			if check.evaluation, err = evaluate(ctx, l.Compiled, &l.Session, l.Fleet.Revision.Number, p.request.Action); err != nil {
				return err
			}
		}
		decision, err = check.decide(ctx, l)
		return err
	})
	if err != nil {
		return Decision{}, fmt.Errorf("deciding under the fleet's lock: %w", err)
	}
	if sameEpoch && check.verdict.Effect.Permits() {
		for _, rule := range check.touched {
			if !slices.Contains(check.heldBack, rule) {
				session.shown.Store(rule.ID, true)
			}
		}
	}
	return decision, nil
}

// lockedCheck is a check that reads or changes history.
type lockedCheck struct {
	*evaluation
	actor, callID string
	history       []model.Event
	// heldBack are the touched rules that the reply was too short to hold. A later check brings them.
	heldBack []*model.Rule
}

func (c *lockedCheck) decide(ctx context.Context, l sessions.Locked) (_ Decision, err error) {
	if l.Session.HasNotices {
		notices, err := l.Tx.TakeNotices(ctx, l.Session)
		if err != nil {
			return Decision{}, err
		}
		for _, notice := range notices {
			c.deny(ruleSkillWithdrawn, notice.Message())
		}
	}
	if len(c.verdict.Requirements) > 0 {
		if c.history, err = l.Tx.History(ctx, l.Session, c.history); err != nil {
			return Decision{}, err
		}
		c.checkRequirements(l.Compiled, c.history)
	}

	var receipt store.Receipt
	switch c.verdict.Effect {
	case model.Ask:
		receipt, err = c.ask(ctx, l)
	case model.Halt:
		receipt, err = c.halt(ctx, l)
	default:
		receipt, err = c.record(ctx, l)
	}
	if err != nil {
		return Decision{}, err
	}
	decision := c.decision(receipt.ID())
	if c.verdict.Effect.Permits() && len(c.touched) > 0 {
		err = c.bringRules(ctx, l, &decision)
	}
	return decision, err
}

// record appends the decision, and after it any escalation that it raises.
func (c *lockedCheck) record(ctx context.Context, l sessions.Locked, raised ...model.EscalationRaised) (store.Receipt, error) {
	entries := c.entries(c.actor, c.callID, 0)
	for _, escalation := range raised {
		entries = append(entries, store.SessionEntry(l.Session, model.EntryEscalationRaised, c.actor, escalation))
	}
	return l.Tx.Append(ctx, entries...)
}

func (c *lockedCheck) halt(ctx context.Context, l sessions.Locked) (_ store.Receipt, err error) {
	if c.escalationID, err = l.NextHaltID(ctx); err != nil {
		return store.Receipt{}, err
	}
	raised := c.escalation(c.escalationID, model.EscalationHalt, model.Halt)
	decision, err := c.record(ctx, l, raised)
	if err != nil {
		return store.Receipt{}, err
	}
	_, err = l.Tx.HaltSession(ctx, model.System, l.Session, "rule "+raised.RuleIDs[0]+": "+raised.Summary)
	return decision, err
}

// bringRules adds to the decision the scoped rules that the session has not read in full.
func (c *lockedCheck) bringRules(ctx context.Context, l sessions.Locked, decision *Decision) error {
	deliveries, err := l.Tx.Deliveries(ctx, l.Session, c.revision, 0)
	if err != nil {
		return err
	}
	unread := slices.DeleteFunc(slices.Clone(c.touched), func(rule *model.Rule) bool {
		return slices.ContainsFunc(deliveries, func(d model.Delivery) bool { return slices.Contains(d.RuleIDs, rule.ID) })
	})
	if len(unread) == 0 {
		return nil
	}
	text, shown := attention.Render(unread, maxBroughtChars)
	decision.Context, c.heldBack = text, unread[shown:]
	decision.ContextRuleIDs = sliceutil.Map(unread[:shown], func(rule *model.Rule) string { return rule.ID })
	return l.Append(ctx, model.EntryDelivery, c.actor, model.Delivery{Revision: c.revision, RuleIDs: decision.ContextRuleIDs})
}
