package decide

import (
	"context"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
)

// aliasSuffix is added to a call's id for the decision about its alias.
const aliasSuffix = "/alias"

// checkWithAliases checks an action, after the alias that the rules treat most strictly, if any is
// stricter than the action. So a link that no rule cares about leaves only one decision on record.
func (c *Checker) checkWithAliases(ctx context.Context, request Request) (Decision, error) {
	alias, err := c.strictestAlias(ctx, &request)
	if err != nil {
		return Decision{}, err
	}
	request.Aliases = nil
	if alias == nil {
		return c.Check(ctx, request)
	}
	aliased := request
	aliased.Action, aliased.askedAliases = *alias, askedAliases{}
	if request.CallID != "" {
		aliased.CallID += aliasSuffix
	}
	first, err := c.Check(ctx, aliased)
	if err != nil {
		return Decision{}, err
	}
	if !first.Effect.Permits() {
		return first, nil
	}
	decision, err := c.Check(ctx, request)
	if err != nil {
		return Decision{}, err
	}
	decision.Effect = decision.Effect.Stricter(first.Effect)
	decision.Violations = slices.Concat(decision.Violations, first.Violations)
	decision.ContextRuleIDs = slices.Concat(decision.ContextRuleIDs, first.ContextRuleIDs)
	if first.Context != "" {
		decision.Context = strings.TrimPrefix(decision.Context+"\n\n"+first.Context, "\n\n")
	}
	return decision, nil
}

// strictestAlias returns nil if no alias is stricter than the action, or if the strictest only asks. It then
// notes in the request what the aliases ask, so that a person decides about the action itself. It records nothing.
func (c *Checker) strictestAlias(ctx context.Context, request *Request) (alias *model.Action, _ error) {
	s, err := c.Runner.Read(ctx, sessions.Target{SessionID: request.SessionID})
	if err != nil {
		return nil, err
	}
	own, ownEffects, err := explain(ctx, s, request.Action)
	if err != nil {
		return nil, err
	}
	strictest, asked, listed := own.Effect, askedAliases{}, map[model.TouchedPath]bool{}
	for _, path := range touchedPaths(ownEffects) {
		listed[path] = true
	}
	var chargedApart []model.Charge
	for i, action := range request.Aliases {
		decision, effects, err := explain(ctx, s, action)
		if err != nil {
			return nil, err
		}
		if decision.Effect.Stricter(strictest) != strictest {
			alias, strictest, chargedApart = &request.Aliases[i], decision.Effect, decision.use.Charges
		}
		asked.lifted, asked.shadowed = append(asked.lifted, decision.Lifted...), append(asked.shadowed, decision.Shadowed...)
		if asked.use.Add(model.PastUse{Leaves: decision.use.Leaves, Charges: decision.use.Charges}); decision.Effect != model.Ask {
			continue
		}
		asked.violations = withNew(asked.violations, decision.Violations)
		for _, path := range touchedPaths(effects) {
			if !listed[path] {
				listed[path], path.Alias = true, true
				asked.paths = append(asked.paths, path)
			}
		}
	}
	if strictest == model.Ask {
		request.askedAliases = asked
		return nil, nil
	}
	// The alias that is checked by itself counts in its own decision, and the others in the action's.
	asked.use.Charges = slices.DeleteFunc(asked.use.Charges, func(charge model.Charge) bool {
		return slices.ContainsFunc(chargedApart, func(apart model.Charge) bool { return apart.Counter == charge.Counter })
	})
	if request.askedAliases.use = asked.use; alias == nil {
		request.askedAliases.lifted, request.askedAliases.shadowed = asked.lifted, asked.shadowed
	}
	return alias, nil
}

// askedAliases is what the rules say of the aliases about which they ask.
type askedAliases struct {
	violations []model.Violation
	paths      []model.TouchedPath
	// The rest is of all the aliases: what they mark and count, the exceptions that they need, and the rules in shadow that they meet.
	use      model.PastUse
	lifted   []model.Lift
	shadowed []model.Violation
}

func (e *evaluation) addAliases(asked askedAliases) {
	e.aliases = asked
	e.verdict.Use.Add(asked.use)
	for _, v := range withNew(e.verdict.Violations, asked.violations)[len(e.verdict.Violations):] {
		e.verdict.Add(v)
	}
	e.verdict.NoteLifted(asked.lifted...)
	e.verdict.NoteShadowed(asked.shadowed...)
	// The aliases were judged before the step began, and their limits may have filled since.
	for _, charge := range asked.use.Charges {
		if _, full := e.past.Used[charge.Counter]; full && !charge.Warns {
			e.breakLimit(charge.RuleID)
		}
	}
}

// withNew appends the violations that ask for something that the known ones do not.
func withNew(known, more []model.Violation) []model.Violation {
	for _, v := range more {
		if !slices.ContainsFunc(known, func(k model.Violation) bool {
			return k.RuleID == v.RuleID && k.Effect == v.Effect && model.ConsentFor(k).Implies(model.ConsentFor(v))
		}) {
			known = append(slices.Clip(known), v)
		}
	}
	return known
}

// needsApprover reports whether a violation asks for more than the session's own person can grant.
func needsApprover(violations []model.Violation) bool {
	return !model.ConsentFor(violations...).Confirm
}
