package revisions

import (
	"context"
	"fmt"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
)

// SeesShadows reports whether the caller may know of rules in shadow. An agent's commands and its MCP server run
// with the hook's token, so no token that runs agents does.
func SeesShadows(ctx context.Context) bool { return !auth.IsWorker(auth.Caller(ctx).Role) }

// RulesFor returns the rules that the caller may know of, sorted by id.
func (c *Compiled) RulesFor(ctx context.Context) []model.Rule {
	if SeesShadows(ctx) {
		return c.AllRules()
	}
	return c.Rules
}

// ShadowReport returns nil unless the rule, as Rule returned it, is in shadow in the live revision.
func (r *Reader) ShadowReport(ctx context.Context, revision model.Revision, rule *model.Rule) (*model.ShadowReport, error) {
	if !rule.Shadow {
		return nil, nil
	}
	fleet, err := r.Store.Fleet(ctx, revision.Fleet)
	if err != nil || fleet.Revision.Number != revision.Number {
		return nil, err
	}
	report, err := r.Store.ShadowReport(ctx, fleet.Name, rule.ID)
	if err != nil {
		return nil, fmt.Errorf("counting what rule %s would have done: %w", rule.ID, err)
	}
	return &report, nil
}
