// Package decide answers an agent's questions: whether an action may run, which rules matter to
// its task, and whether its work is done. It loads what a pure verdict needs, asks for the verdict,
// and commits it before returning.
package decide

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// checkTimeout bounds the part of a check that reads the database.
const checkTimeout = 15 * time.Second

// Checker decides whether actions may run.
//
// Most checks are decided from a cached session, and cost one shared commit that succeeds only if
// the fleet's epoch has not moved. If it has, the session is read again. A check that reads or
// changes history takes the fleet's lock.
type Checker struct {
	Store      *store.Store
	Authorizer *auth.Authorizer
	Lookup     auth.Lookup
	Revisions  *revisions.Cache
	Locker     sessions.Locker
	Sessions   *SessionCache
}

// Request is one action to check. It carries the token's secret, because a check authenticates itself.
type Request struct {
	Secret, SessionID, CallID string
	Action                    model.Action
	// Aliases are the same action under the other names of its files.
	Aliases []model.Action
	// Invalid is what is wrong with the request. Only an authorised caller is told.
	Invalid error
}

// Decision is the answer to a check.
type Decision struct {
	ID           string
	Effect       model.Effect
	Violations   []model.Violation
	Revision     int64
	Halted       bool
	EscalationID string
	// FleetHalted and HaltedSessionID say what must be resumed.
	FleetHalted     bool
	HaltedSessionID string
	// Checks names the checks that the action runs.
	Checks []string
	// SyncsGit is set when the action is a git pull, merge or rebase whose output the gate reads.
	SyncsGit bool
	// Context is the text of the scoped rules that the action brings to the agent.
	Context        string
	ContextRuleIDs []string
}

// PendingDecision is a check that has begun and is not committed.
type PendingDecision struct {
	request Request
	// session and evaluation are nil until the action has been judged.
	session    *cachedSession
	evaluation *evaluation
	// entries is what to commit. It is nil if the cached session is not enough to decide from.
	entries []store.Entry
}

// Ready reports whether the decision needs only its commit.
func (p *PendingDecision) Ready() bool { return p.entries != nil }

// Check decides one action, and commits the decision.
func (c *Checker) Check(ctx context.Context, request Request) (Decision, error) {
	p := c.Begin(ctx, request)
	return c.Finish(ctx, &p)
}

// Begin takes a check as far as it can go in memory.
func (c *Checker) Begin(ctx context.Context, request Request) PendingDecision {
	p := PendingDecision{request: request}
	if len(request.Aliases) > 0 {
		return p
	}
	if session, compiled, ok := c.cached(request.key()); ok && request.Invalid == nil && request.Action.Facts.AllowedFrom(session.caller) == nil {
		// A cancelled check is left unjudged, and Finish reports the cancellation.
		if e, err := session.evaluate(ctx, compiled, request.Action); err == nil {
			p.session, p.evaluation = session, e
			p.prepare()
		}
	}
	return p
}

// prepare sets the entries to commit, unless the decision needs the fleet's lock.
func (p *PendingDecision) prepare() {
	session, e := p.session, p.evaluation
	p.entries = nil
	bringsRules := e.verdict.Effect.Permits() && !session.hasSeen(e.touched)
	if !session.needsLock() && !e.needsHistory() && !bringsRules {
		p.entries = e.entries(session.caller.Name, p.request.CallID, session.Fleet.Epoch)
	}
}

// Finish commits a check, and first reads from the database whatever memory could not supply.
func (c *Checker) Finish(ctx context.Context, p *PendingDecision) (Decision, error) {
	if len(p.request.Aliases) > 0 {
		return c.checkWithAliases(ctx, p.request)
	}
	if decision, err := c.commit(ctx, p); !errors.Is(err, ErrUnfinished) {
		return decision, err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	session, compiled, err := c.load(ctx, &p.request)
	if err != nil {
		return Decision{}, err
	}
	if p.evaluation == nil || session.Fleet.Epoch != p.session.Fleet.Epoch {
		if p.evaluation, err = session.evaluate(ctx, compiled, p.request.Action); err != nil {
			return Decision{}, err
		}
	}
	p.session = session
	p.prepare()
	if decision, err := c.commit(ctx, p); !errors.Is(err, ErrUnfinished) {
		return decision, err
	}
	return c.decideUnderLock(ctx, p)
}

// ErrUnfinished means that a pending decision could not be committed as it stood, and needs Finish.
var ErrUnfinished = errors.New("the decision needs more than the cached session")

func (c *Checker) commit(ctx context.Context, p *PendingDecision) (Decision, error) {
	if !p.Ready() {
		return Decision{}, ErrUnfinished
	}
	receipt, err := c.Store.Append(ctx, p.entries...)
	return p.result(receipt, err)
}

// CommitAll commits ready decisions together, and calls done for each in order.
func (c *Checker) CommitAll(ctx context.Context, ready []PendingDecision, done func(i int, _ Decision, _ error)) {
	groups := make([][]store.Entry, len(ready))
	for i := range ready {
		groups[i] = ready[i].entries
	}
	for i, outcome := range c.Store.AppendEach(ctx, groups) {
		if errors.Is(outcome.Err, store.ErrHeld) {
			// The fleet is locked. This decision waits for it alone, and holds up no others.
			ready[i].prepare()
			done(i, Decision{}, ErrUnfinished)
			continue
		}
		decision, err := ready[i].result(outcome.Receipt, outcome.Err)
		done(i, decision, err)
	}
}

// result interprets the outcome of a decision's commit.
func (p *PendingDecision) result(receipt store.Receipt, err error) (Decision, error) {
	switch {
	case err == nil:
		return p.evaluation.decision(receipt.ID()), nil
	case errors.Is(err, store.ErrStale):
		p.entries = nil
		return Decision{}, ErrUnfinished
	}
	return Decision{}, fmt.Errorf("recording the decision: %w", err)
}
