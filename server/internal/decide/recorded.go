package decide

import (
	"context"

	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// needsRecord reports whether the decision reads or changes more than the step holds in memory.
func (e *evaluation) needsRecord(s *sessions.Step) bool {
	return s.Session.HasNotices || e.needsPasses() || e.verdict.Effect == model.Ask || e.verdict.Effect == model.Halt || e.bringsRules(s)
}

func (e *evaluation) bringsRules(s *sessions.Step) bool {
	return e.verdict.Effect.Permits() && (hasUnseen(s, e.touched) || hasUnseen(s, e.suggested))
}

// recordedCheck is one attempt at a check that may read the record.
type recordedCheck struct {
	*evaluation
	step   *sessions.Step
	callID string
	// escalations are the entries that follow the decision, and usesApproval is set if it spends an ask instead.
	escalations  []store.Entry
	usesApproval bool
	// shown is the JSON of the model.Shown of the ask that it raises.
	shown []byte
	// retried is the id of the earlier decision that this check only repeats.
	retried string
}

func (c *recordedCheck) decide(ctx context.Context, unanswered Unanswered) (_ Decision, err error) {
	if err := c.recall(ctx, c.step, c.callID); err != nil {
		return Decision{}, err
	}
	if err := c.tellNotices(ctx); err != nil {
		return Decision{}, err
	}
	if c.needsPasses() {
		history, err := c.step.Passes(ctx)
		if err != nil {
			return Decision{}, err
		}
		c.checkRequirements(c.step.Compiled, history)
	}
	switch c.settleRetry(); c.verdict.Effect {
	case model.Halt:
		return c.halt(ctx)
	case model.Ask:
		if err := c.ask(ctx); err != nil {
			return Decision{}, err
		}
	}

	decision := c.decision(c.retried)
	brought, err := c.bringRules(ctx, &decision)
	if err != nil {
		return Decision{}, err
	}
	outcome, err := c.step.Commit(ctx, append(c.ownEntries(), brought...)...)
	if err == nil && c.retried == "" {
		decision.ID = unanswered.add(c.evaluation, outcome)
	}
	return decision, err
}

func (c *recordedCheck) tellNotices(ctx context.Context) error {
	if !c.step.Session.HasNotices {
		return nil
	}
	l, err := c.step.Lock()
	if err != nil {
		return err
	}
	notices, err := l.Tx.TakeNotices(ctx, l.Session)
	for _, notice := range notices {
		c.deny(ruleSkillWithdrawn, notice.Message())
	}
	return err
}

// ownEntries returns the decision, and after it any escalation that it raises.
func (c *recordedCheck) ownEntries() []store.Entry {
	if c.retried != "" {
		return nil
	}
	entries := c.entries(c.step.Caller.Name, c.callID)
	if c.usesApproval {
		store.UseApproval(&entries[0], c.escalationID)
	} else if c.shown != nil {
		store.KeepShown(&entries[0], c.escalationID, c.shown)
	}
	return append(entries, c.escalations...)
}

// halt takes the lock, because a halt starts a new epoch.
func (c *recordedCheck) halt(ctx context.Context) (Decision, error) {
	l, err := c.step.Lock()
	if err != nil {
		return Decision{}, err
	}
	if c.escalationID, err = l.NextHaltID(ctx); err != nil {
		return Decision{}, err
	}
	raised := c.escalation(c.escalationID, model.EscalationHalt, model.Halt)
	c.escalations = append(c.escalations, store.SessionEntry(l.Session, model.EntryEscalationRaised, c.step.Caller.Name, raised))
	outcome, err := c.step.Commit(ctx, c.ownEntries()...)
	if err != nil {
		return Decision{}, err
	}
	_, err = l.Tx.HaltSession(ctx, model.System, l.Session, "rule "+raised.RuleIDs[0]+": "+raised.Summary)
	return c.decision(outcome.Receipt.ID()), err
}

// bringRules adds to the decision the rules about its action that the session has not read, and returns any entry that records that.
func (c *recordedCheck) bringRules(ctx context.Context, decision *Decision) ([]store.Entry, error) {
	if !c.bringsRules(c.step) {
		return nil, nil
	}
	brought, entry, read, err := bring(ctx, c.step, model.ByAction, c.touched, c.suggested)
	if c.step.MarkSeen(read...); entry == nil {
		return nil, err
	}
	decision.Brought = brought
	return []store.Entry{*entry}, nil
}
