package decide

import (
	"context"
	"slices"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

// recall completes a verdict with what the rules alone cannot tell: the past, and then the exceptions.
func (e *evaluation) recall(ctx context.Context, s *sessions.Step, callID string) error {
	if err := e.recallPast(ctx, s, callID); err != nil || !e.mayBeLifted() {
		return err
	}
	return e.lift(ctx, s)
}

// mayBeLifted is false for an action that breaks no rule, which thus never looks at an exception.
func (e *evaluation) mayBeLifted() bool {
	return e.policy != nil && len(e.verdict.Violations)+len(e.verdict.Requirements) > 0
}

// lift judges the action again without the rules that exceptions lift. To strike out their violations would not
// do, since one rule's violation can stand for another's.
func (e *evaluation) lift(ctx context.Context, s *sessions.Step) error {
	all, err := s.Exceptions(ctx)
	if err != nil || len(all) == 0 {
		return err
	}
	matched := e.matchedRules()
	if !slices.ContainsFunc(all, func(x model.Exception) bool {
		return slices.Contains(matched, x.RuleID) && x.Covers(e.session, e.by.Name)
	}) {
		return nil
	}
	if e.past.Now.IsZero() {
		if e.past.Now, err = s.Now(ctx); err != nil {
			return err
		}
	}
	var lifts []model.Lift
	for i := range all {
		if x := &all[i]; x.Covers(e.session, e.by.Name) && e.past.Now.Before(x.ExpiresAt) {
			lifts = append(lifts, model.Lift{ID: x.ID, RuleID: x.RuleID})
		}
	}
	strict := e.verdict
	e.lifts = lifts
	// A broad rule may be all that keeps an agent from governance.
	if e.judge(); len(e.verdict.Lifted) > 0 && e.escapesProtection() {
		e.lifts, e.verdict = nil, strict
	}
	return nil
}

// escapesProtection reports whether the verdict is milder than that of the starter's protection of governance and of Charter.
func (e *evaluation) escapesProtection() bool {
	protected := constitution.Protection().Judge(e.action, &e.effects, e.session.SessionInfo)
	return protected.Effect.Stricter(e.verdict.Effect) != e.verdict.Effect
}

// breakLimit adds the violation of a limit that only another name of the action's file counts towards.
func (e *evaluation) breakLimit(ruleID string) {
	v := model.Violation{RuleID: ruleID, Effect: model.Deny, Message: "Another name of this file counts towards a limit that is now used up."}
	switch lift, lifted := model.LiftOf(e.lifts, ruleID); {
	case e.policy.InShadow(ruleID):
		e.verdict.NoteShadowed(v)
	case lifted:
		e.verdict.NoteLifted(lift)
	case !slices.Contains(e.ruleIDs(), ruleID):
		e.verdict.Add(v)
	}
}

// shadowHits returns what the ledger keeps of the rules in shadow.
func (e *evaluation) shadowHits() []model.ShadowHit {
	if len(e.verdict.Shadowed) == 0 {
		return nil
	}
	return sliceutil.Map(e.verdict.Shadowed, func(v model.Violation) model.ShadowHit {
		return model.ShadowHit{RuleID: v.RuleID, Effect: v.RuleEffect(), Failed: v.Failed}
	})
}

// needsPasses reports whether any rule, in shadow or not, requires a check.
func (e *evaluation) needsPasses() bool {
	return len(e.verdict.Requirements)+len(e.verdict.ShadowRequirements) > 0
}
