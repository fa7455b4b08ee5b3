package decide

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/store"
)

// recalled is what an evaluation has read of the past, and would add to it.
type recalled struct {
	past     model.Past
	counters []countedAs
	// call is moved when the action is counted, and retryOf is the decision that counted this very call before.
	call    store.Scope
	retryOf *store.RecordedDecision
}

// countedAs is a counter that an action reads or adds to.
type countedAs struct {
	query        store.CounterQuery
	ruleID, mark string
	total        decimal.Decimal
	// amount is added if the action runs. For a mark it is the sighting to reach, and found is one that holds either way.
	amount, found decimal.Decimal
}

// count returns the record of an addition to the counter, if there is one.
func (c *countedAs) count(runs bool) (_ model.Counted, adds bool) {
	amount := decimal.Zero
	if runs {
		amount = c.amount
	}
	if c.mark != "" {
		amount = decimal.Max(amount, c.found).Sub(c.total)
	}
	return model.Counted{Counter: store.CounterID(c.query.Scope), RuleID: c.ruleID, Mark: c.mark, Amount: amount.String(), Total: c.total.Add(amount).String()}, amount.IsPositive()
}

func countsOf(counters []countedAs, runs bool) (counts []model.Counted) {
	for i := range counters {
		if count, adds := counters[i].count(runs); adds {
			counts = append(counts, count)
		}
	}
	return counts
}

// usesPast reports whether the evaluation needs recall.
func (e *evaluation) usesPast() bool {
	return !e.verdict.Use.IsZero() || e.loopStart() > 0 || e.mayBeLifted()
}

// recallPast reads what the verdict needs of the time and of earlier actions, and judges the action again wherever that could change it.
func (e *evaluation) recallPast(ctx context.Context, s *sessions.Step, callID string) (err error) {
	if from := e.loopStart(); from > 0 {
		if err := e.recallFailures(ctx, s, from); err != nil {
			return err
		}
	}
	if e.verdict.Use.Clock && e.past.Now.IsZero() {
		if e.past.Now, err = s.Now(ctx); err != nil {
			return err
		}
		e.judge()
	}
	if e.listCounters(callID); len(e.counters) == 0 {
		return nil
	}
	counters, callVersion, err := readCounters(ctx, s, e.counters)
	if err != nil {
		return err
	}
	if e.call != (store.Scope{}) {
		if s.DependOn(store.Version{Scope: e.call, Number: callVersion}); callVersion != 0 {
			if e.retryOf, err = e.firstTry(ctx, s, callID); err != nil {
				return fmt.Errorf("finding the call's earlier decision: %w", err)
			}
		}
	}
	for i := range e.counters {
		c := &e.counters[i]
		switch charge := c.query.Charge; {
		case charge == nil && slices.Contains(e.verdict.Use.Marks, c.mark):
			if err := e.recallMark(ctx, s, c); err != nil {
				return err
			}
		case charge == nil:
		case e.retryOf != nil && slices.ContainsFunc(e.retryOf.Counts, func(count model.Counted) bool { return count.Counter == store.CounterID(c.query.Scope) }):
			c.amount = decimal.Zero
		case charge.Exceeds(counters[i].Used()):
			e.past.Used = with(e.past.Used, charge.Counter, model.Usage{Used: counters[i].Used(), RenewsAt: counters[i].RenewsAt})
		}
	}
	if len(e.past.Marks)+len(e.past.Used) > 0 {
		e.judge()
	}
	return nil
}

func with[V any](values map[string]V, key string, value V) map[string]V {
	if values == nil {
		values = map[string]V{}
	}
	values[key] = value
	return values
}

func (e *evaluation) listCounters(callID string) {
	use := &e.verdict.Use
	if len(use.Charges) > 0 && marksRetry(callID) {
		a := &e.action
		if call, err := json.Marshal([]any{callID, a.Tool, a.Cwd, a.Command, a.Path, a.Content, a.OldContent, a.Arguments}); err == nil {
			e.call = store.CallScope(*e.session, string(call))
		}
	}
	for i := range use.Charges {
		charge := &use.Charges[i]
		scope := store.CounterScope(e.session.Fleet, charge.CounterOf(e.session.TreeID(), e.by.Name))
		e.counters = append(e.counters, countedAs{query: store.CounterQuery{Scope: scope, Charge: charge, Call: e.call}, ruleID: charge.RuleID, amount: charge.Amount})
	}
	if e.session.ID == "" {
		return
	}
	for _, mark := range use.Leaves {
		e.counters = append(e.counters, markCounter(e.session, mark, e.call))
	}
	for _, id := range use.Marks {
		if !slices.ContainsFunc(use.Leaves, func(mark model.Mark) bool { return mark.ID == id }) {
			e.counters = append(e.counters, markCounter(e.session, model.Mark{ID: id}, e.call))
		}
	}
}

func markCounter(session *model.Session, mark model.Mark, call store.Scope) countedAs {
	return countedAs{query: store.CounterQuery{Scope: store.MarkScope(*session, mark.ID), Call: call}, mark: mark.ID, amount: decimal.NewFromInt(int64(mark.Sighting))}
}

// readCounters fills in the totals.
func readCounters(ctx context.Context, s *sessions.Step, wanted []countedAs) (_ []store.Counter, callVersion int64, _ error) {
	queries := make([]store.CounterQuery, len(wanted))
	for i := range wanted {
		queries[i] = wanted[i].query
	}
	counters, callVersion, err := s.Counters(ctx, queries)
	for i := range counters {
		wanted[i].total = counters[i].Total
	}
	return counters, callVersion, err
}

// firstTry returns the decision that permitted this call, unless the action has a result: it would then run a second time.
func (e *evaluation) firstTry(ctx context.Context, s *sessions.Step, callID string) (*store.RecordedDecision, error) {
	first, err := s.DB.DecisionOfCall(ctx, *e.session, callID)
	if refusal, refused := errors.AsType[*model.Error](err); refused && refusal.Kind == model.KindNotFound {
		return nil, nil
	}
	if err != nil || !first.Effect.Permits() || len(first.Counts) == 0 {
		return nil, err
	}
	if stored := e.stored(); first.Action.Tool != stored.Tool || first.Action.Command != stored.Command || first.Action.Path != stored.Path ||
		priors.ActionHash(&first.Action) != priors.ActionHash(stored) {
		return nil, nil
	}
	if _, ran, err := s.DB.ResultOf(ctx, first.Receipt); ran || err != nil {
		return nil, err
	}
	return &first, nil
}

// AwaitsCount reports whether an action that is asked about would count toward a limit that stops actions.
func (d *Decision) AwaitsCount() bool {
	return d.Effect == model.Ask && slices.ContainsFunc(d.use.Charges, func(charge model.Charge) bool { return !charge.Warns })
}

// settleRetry answers a call that was counted before with its first decision, unless the rules now stop it.
func (c *recordedCheck) settleRetry() {
	if first := c.retryOf; first != nil && (c.verdict.Effect.Permits() || c.verdict.Effect == model.Ask && first.EscalationID != "" && first.Revision == c.revision) {
		c.liftAsks()
		c.retried, c.escalationID = first.ID(), first.EscalationID
	}
}

// recordPast puts into a decision and its entry the time that it was judged at, and what it counts.
func (e *evaluation) recordPast(d *model.Decision, entry *store.Entry) {
	d.Now, d.Counts = e.past.Now, countsOf(e.counters, d.Effect.Permits())
	if store.AddCounts(entry, d.Counts); e.call != (store.Scope{}) && d.Effect.Permits() {
		entry.Moves = append(entry.Moves, e.call)
	}
	if d.Effect != model.Ask {
		return
	}
	for _, c := range e.counters {
		if c.amount.IsPositive() {
			d.CountsIfRun = append(d.CountsIfRun, model.Counted{Counter: store.CounterID(c.query.Scope), RuleID: c.ruleID, Mark: c.mark, Amount: c.amount.String()})
		}
	}
}

// countsOfResult returns what is counted when an action that was asked about turns out to have run, because its host's user said yes.
func countsOfResult(ctx context.Context, s *sessions.Step, d *store.RecordedDecision) ([]model.Counted, error) {
	if d.Effect != model.Ask {
		return nil, nil
	}
	var counters []countedAs
	for _, count := range d.CountsIfRun {
		amount, err := decimal.NewFromString(count.Amount)
		if err != nil {
			return nil, fmt.Errorf("reading the counts of decision %s: %w", d.ID(), err)
		}
		counters = append(counters, countedAs{query: store.CounterQuery{Scope: store.ScopeOfCounter(count.Counter)}, ruleID: count.RuleID, mark: count.Mark, amount: amount})
	}
	if d.Revision != s.Fleet.Revision.Number { // The rules may have come to watch for more.
		now, err := s.Now(ctx)
		if err != nil {
			return nil, err
		}
		asked := store.SessionDecision{RecordedDecision: *d, Session: s.Session.SessionInfo, At: now}
		asked.Session.Principal = s.Caller.Identity()
		for _, id := range s.Compiled.Marks() {
			if slices.ContainsFunc(d.CountsIfRun, func(count model.Counted) bool { return count.Mark == id }) {
				continue
			}
			seen, err := sightingIn(ctx, s.Compiled, asked, id)
			if err != nil {
				return nil, err
			}
			counters = append(counters, markCounter(&s.Session, model.Mark{ID: id, Sighting: seen}, store.Scope{}))
		}
	}
	_, _, err := readCounters(ctx, s, counters)
	return countsOf(counters, true), err
}
