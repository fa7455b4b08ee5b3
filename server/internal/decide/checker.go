// Package decide answers an agent's questions: whether an action may run, which rules matter to
// its task, and whether its work is done. It loads what a pure verdict needs, asks for the verdict,
// and commits it before returning.
package decide

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// checkTimeout bounds the part of a check that reads the database.
const checkTimeout = 15 * time.Second

// Checker decides whether actions may run.
type Checker struct {
	Authorizer *auth.Authorizer
	Runner     *sessions.Runner
	Unanswered Unanswered
}

// Request is one action to check. It carries the token's secret, because a check authenticates itself.
type Request struct {
	Secret, SessionID, CallID string
	Action                    model.Action
	// Aliases are the same action under the other names of its files.
	Aliases []model.Action
	// Invalid is what is wrong with the request. Only an authorised caller is told.
	Invalid error

	askedAliases askedAliases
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
	Brought
	// Lifted are the exceptions that it rests on. Shadowed is what the rules in shadow would do, of which no agent is told.
	Lifted   []model.Lift
	Shadowed []model.Violation

	use model.PastUse
}

// PendingDecision is a check that has begun and is not committed.
type PendingDecision struct {
	request Request
	// evaluation is nil until the action has been judged. It holds for the epoch, which covers the caller's groups, and the session's version beside it.
	evaluation     *evaluation
	epoch, version int64
	// ready has no entries if memory is not enough to decide from.
	ready sessions.Ready
	// settled is the evaluation behind those entries.
	settled *evaluation
}

// Ready reports whether the decision needs only its commit.
func (p *PendingDecision) Ready() bool { return p.ready.Entries != nil }

// Check decides one action, and commits the decision.
func (c *Checker) Check(ctx context.Context, request Request) (Decision, error) {
	p := c.Begin(ctx, request)
	return c.Finish(ctx, &p)
}

// Begin takes a check as far as it can go in memory, so that a stream can commit many together.
func (c *Checker) Begin(ctx context.Context, request Request) PendingDecision {
	p := PendingDecision{request: request}
	credential, ok := c.Authorizer.RecallCheck(request.Secret)
	if !ok || len(request.Aliases) > 0 || request.refusal(credential.Caller) != nil {
		return p
	}
	s, ok := c.Runner.FromMemory(credential, request.SessionID)
	// A cancelled check is left unjudged, and Finish reports the cancellation.
	if !ok || p.judge(ctx, s) != nil {
		return p
	}
	if p.settled = p.evaluation; p.settled.usesPast() {
		if p.settled = p.settled.clone(); p.settled.recall(ctx, s, request.CallID) != nil {
			return p
		}
	}
	if !p.settled.needsRecord(s) {
		p.ready = sessions.Ready{Step: s, Entries: p.settled.entries(s.Caller.Name, request.CallID)}
	}
	return p
}

func (r *Request) refusal(caller model.Caller) error {
	if r.Invalid != nil {
		return r.Invalid
	}
	return r.Action.Facts.AllowedFrom(caller)
}

// judge evaluates the action, unless an earlier attempt did so from the same state.
func (p *PendingDecision) judge(ctx context.Context, s *sessions.Step) (err error) {
	if p.evaluation == nil || p.epoch != s.Fleet.Epoch || p.version != s.Version.Number {
		p.epoch, p.version = s.Fleet.Epoch, s.Version.Number
		p.evaluation, err = evaluate(ctx, s.Compiled, &s.Session, s.Caller.Identity(), s.Fleet.Revision.Number, p.request.Action)
		if err == nil {
			p.evaluation.addAliases(p.request.askedAliases)
		}
	}
	return err
}

// Finish commits a check, and first reads from the database whatever memory could not supply.
func (c *Checker) Finish(ctx context.Context, p *PendingDecision) (decision Decision, err error) {
	if p.Ready() {
		outcome, _ := p.ready.Step.Commit(ctx, p.ready.Entries...)
		if decision, err := c.result(p, outcome); !errors.Is(err, ErrUnfinished) {
			return decision, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if ctx, err = c.admit(ctx, &p.request); err != nil {
		return Decision{}, err
	}
	if len(p.request.Aliases) > 0 {
		return c.checkWithAliases(ctx, p.request)
	}
	err = c.Runner.Run(ctx, sessions.Target{SessionID: p.request.SessionID, Acts: true}, func(s *sessions.Step) error {
		if err := p.judge(ctx, s); err != nil {
			return err
		}
		check := recordedCheck{evaluation: p.evaluation.clone(), step: s, callID: p.request.CallID}
		decision, err = check.decide(ctx, c.Unanswered)
		return err
	})
	if err != nil {
		return Decision{}, fmt.Errorf("deciding the action: %w", err)
	}
	return decision, nil
}

// admit returns a context that holds the request's credential.
func (c *Checker) admit(ctx context.Context, request *Request) (context.Context, error) {
	ctx, err := c.Authorizer.AdmitCheck(ctx, request.Secret)
	if err != nil {
		return ctx, err
	}
	if err := request.refusal(auth.Caller(ctx)); err != nil {
		return ctx, cmp.Or(auth.Confirm(ctx), err)
	}
	return ctx, nil
}

// ErrUnfinished means that a pending decision could not be committed as it stood, and needs Finish.
var ErrUnfinished = errors.New("the decision needs more than memory holds")

// CommitAll commits ready decisions together, and calls done for each in order.
func (c *Checker) CommitAll(ctx context.Context, pending []PendingDecision, done func(i int, _ Decision, _ error)) {
	ready := make([]sessions.Ready, len(pending))
	for i := range pending {
		ready[i] = pending[i].ready
	}
	for i, outcome := range c.Runner.CommitAll(ctx, ready) {
		decision, err := c.result(&pending[i], outcome)
		done(i, decision, err)
	}
}

// result interprets the outcome of a ready decision's commit.
func (c *Checker) result(p *PendingDecision, outcome store.Outcome) (Decision, error) {
	switch err := outcome.Err; {
	case err == nil:
		return p.settled.decision(c.Unanswered.add(p.settled, outcome)), nil
	case errors.Is(err, store.ErrStale), errors.Is(err, store.ErrHeld):
		p.ready = sessions.Ready{}
		return Decision{}, ErrUnfinished
	default:
		return Decision{}, fmt.Errorf("recording the decision: %w", err)
	}
}
