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
	aliased.Action = *alias
	// A call with no id must not get one, or its repeat would pass for a retry and reuse an approval.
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

// strictestAlias returns nil if no alias is stricter than the action. It records nothing.
func (c *Checker) strictestAlias(ctx context.Context, request *Request) (alias *model.Action, _ error) {
	s, err := c.Runner.Read(ctx, sessions.Target{SessionID: request.SessionID})
	if err != nil {
		return nil, err
	}
	strictest, _, err := explain(ctx, s, request.Action)
	if err != nil {
		return nil, err
	}
	for i, action := range request.Aliases {
		decision, _, err := explain(ctx, s, action)
		if err != nil {
			return nil, err
		}
		if decision.stricterThan(strictest) {
			alias, strictest = &request.Aliases[i], decision
		}
	}
	return alias, nil
}

func (d Decision) stricterThan(other Decision) bool {
	if d.Effect != other.Effect {
		return other.Effect.Stricter(d.Effect) == d.Effect
	}
	return d.Effect == model.Ask && needsApprover(d.Violations) && !needsApprover(other.Violations)
}

// needsApprover reports whether a violation asks for more than the session's own person can grant.
func needsApprover(violations []model.Violation) bool {
	return slices.ContainsFunc(violations, func(v model.Violation) bool { return v.Effect == model.Ask && !v.Confirm })
}
