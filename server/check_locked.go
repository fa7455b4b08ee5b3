package server

import (
	"context"
	"slices"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// maxBroughtChars keeps the rules that a check brings within what hook hosts pass on.
const maxBroughtChars = 8000

func (s *Server) checkUnderLock(ctx context.Context, secret string, seat *seat, r *ruling, callID string) (response *charterv1.CheckActionResponse, err error) {
	c := lockedCheck{actor: seat.caller.Name, callID: callID, ruling: r}
	// Read the bulk of the history before others have to wait.
	if len(c.verdict.Requirements) > 0 {
		if c.history, err = s.store.History(ctx, seat.Session, nil); err != nil {
			return nil, err
		}
	}
	sameEpoch := false
	err = s.locker.Act(ctx, seat.SessionState, func(l sessions.Locked) error {
		if sameEpoch = l.Fleet.Epoch == seat.Fleet.Epoch; !sameEpoch {
			if err := auth.StillEntitled(secret, seat.caller)(ctx, l.Tx.Reader); err != nil {
				return err
			}
			if c.ruling, err = judge(ctx, l.Compiled, &l.Session, l.Fleet.Revision.Number, r.action); err != nil {
				return err
			}
		}
		response, err = c.decide(ctx, l)
		return err
	})
	if err != nil {
		return nil, err
	}
	if sameEpoch && c.verdict.Effect.Permits() {
		for _, rule := range c.touched {
			if !slices.Contains(c.heldBack, rule) {
				seat.shown.Store(rule.ID, true)
			}
		}
	}
	return response, nil
}

// lockedCheck is a check that reads or changes history.
type lockedCheck struct {
	*ruling
	actor, callID string
	history       []model.Event
	// heldBack are the touched rules that the reply had no room for. A later check brings them.
	heldBack []*model.Rule
}

func (c *lockedCheck) decide(ctx context.Context, l sessions.Locked) (_ *charterv1.CheckActionResponse, err error) {
	if l.Session.HasNotices {
		notices, err := l.Tx.TakeNotices(ctx, l.Session)
		if err != nil {
			return nil, err
		}
		for _, notice := range notices {
			c.deny(ruleSkillWithdrawn, notice.Message())
		}
	}
	if len(c.verdict.Requirements) > 0 {
		if c.history, err = l.Tx.History(ctx, l.Session, c.history); err != nil {
			return nil, err
		}
		c.settle(l.Compiled, c.history)
	}

	var decision store.Receipt
	switch c.verdict.Effect {
	case model.Ask:
		decision, err = c.ask(ctx, l)
	case model.Halt:
		decision, err = c.halt(ctx, l)
	default:
		decision, err = c.record(ctx, l)
	}
	if err != nil {
		return nil, err
	}
	response := c.response(decision)
	if c.verdict.Effect.Permits() && len(c.touched) > 0 {
		err = c.bringRules(ctx, l, response)
	}
	return response, err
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
	if c.escalationID, err = nextHaltID(ctx, l); err != nil {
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

// bringRules adds to the response the scoped rules that the session has not read in full.
func (c *lockedCheck) bringRules(ctx context.Context, l sessions.Locked, response *charterv1.CheckActionResponse) error {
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
	response.Context, c.heldBack = text, unread[shown:]
	response.ContextRuleIds = sliceutil.Map(unread[:shown], func(rule *model.Rule) string { return rule.ID })
	_, err = l.Tx.Append(ctx, store.SessionEntry(l.Session, model.EntryDelivery, c.actor,
		model.Delivery{Revision: c.revision, RuleIDs: response.ContextRuleIds}))
	return err
}
