package approvals

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/charter-governance/charter/server/model"
)

var errLapsed = model.Refuse(model.KindPrecondition, "ASK_LAPSED", "this ask has lapsed; if the agent repeats the call, it raises a new one")

// isDue reports whether an ask's session has idled out, or would have if it had not ended.
func isDue(ask model.Escalation, idleTimeout time.Duration) bool {
	return ask.SessionIdle || ask.SessionEndedAt != nil && time.Since(*ask.SessionEndedAt) >= idleTimeout
}

// idleTimeouts reads each fleet's setting once.
type idleTimeouts struct {
	inbox   *Inbox
	byFleet map[string]time.Duration
}

func (in *Inbox) idleTimeouts() idleTimeouts { return idleTimeouts{in, map[string]time.Duration{}} }

func (t idleTimeouts) of(ctx context.Context, name string) (time.Duration, error) {
	if timeout, known := t.byFleet[name]; known {
		return timeout, nil
	}
	fleet, err := t.inbox.Store.Fleet(ctx, name)
	if err != nil {
		return 0, err
	}
	compiled, err := t.inbox.Revisions.Cache.Get(ctx, fleet.Revision)
	if err != nil {
		return 0, err
	}
	t.byFleet[name] = compiled.SettingsOrDefault().IdleTimeout
	return t.byFleet[name], nil
}

// SweepLapsed closes the asks that no session waits for any more, which drops their actions.
func (in *Inbox) SweepLapsed(ctx context.Context) error {
	asks, err := in.Store.AsksOfQuietSessions(ctx)
	if err != nil {
		return fmt.Errorf("finding asks that may have lapsed: %w", err)
	}
	timeouts := in.idleTimeouts()
	for _, ask := range asks {
		if _, err := timeouts.of(ctx, ask.Fleet); err != nil {
			return err
		}
	}
	due := func(ask model.Escalation) bool { return isDue(ask, timeouts.byFleet[ask.Fleet]) }
	asks = slices.DeleteFunc(asks, func(ask model.Escalation) bool { return !due(ask) })
	lapsed := model.EscalationResolved{State: model.EscalationLapsed, Reason: "Nobody answered before the session idled out."}
	if err := in.closeEach(ctx, asks, model.System, lapsed, due); err != nil {
		return err
	}
	return in.Store.ForgetClosedAsks(ctx)
}
