package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newRuleCommand() *cobra.Command {
	return group("rule", "Read the live rules", newRuleListCommand(), newRuleShowCommand(), newRuleRoutingCommand())
}

func newRuleListCommand() *cobra.Command {
	req := &charterv1.ListRulesRequest{}
	cmd := &cobra.Command{Use: "list", Short: "List the live rules"}
	fleetFlag(cmd, &req.Fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Constitution.ListRules, req)
		return out.response(all, err, func() {
			out.table("RULE\tKIND\tEFFECTS\tLAYER\tROUTED\tDESCRIPTION", rows(all.GetRules(), func(r *charterv1.Rule) []string {
				routed := routingOf(r.GetRouted(), r.GetAlways(), r.GetPaths(), r.GetTaskTypes())
				return []string{r.GetId(), ruleKind(r.GetEnforced(), r.GetShadow()), list(r.GetEffects()), layerName(r.GetFromOrg()), model.ClipLine(routed, 40), model.ClipLine(r.GetDescription(), 70)}
			}))
		})
	})
}

// The kinds of rule.
const (
	enforcedRule = "enforced"
	adviceRule   = "advice"
	shadowRule   = "shadow"
)

func ruleKind(enforced, shadow bool) string {
	return either(shadow, shadowRule, either(enforced, enforcedRule, adviceRule))
}

func layerName(fromOrg bool) string { return either(fromOrg, "org", "fleet") }

// routingOf describes when a rule is delivered.
func routingOf(routed, always bool, paths, taskTypes []string) string {
	if !routed {
		return "never"
	}
	scope := paths
	if len(taskTypes) > 0 {
		scope = append([]string{"tasks of type " + list(taskTypes)}, paths...)
	}
	return either(always, "always", either(len(scope) == 0, "by its text", list(scope)))
}

func newRuleShowCommand() *cobra.Command {
	req := &charterv1.GetRuleRequest{}
	cmd := &cobra.Command{Use: "show ID", Short: "Show a live rule, with its text"}
	fleetFlag(cmd, &req.Fleet)
	cmd.Flags().StringVar(&req.SessionId, "session", "", "the `id` of the session whose agent reads it, so that the ledger notes the fetch; that takes an orchestrator's or a member's token")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Id = args[0]
		got, err := c.Constitution.GetRule(ctx, req)
		r := got.GetRule()
		return out.response(got, err, func() {
			out.fields(
				"Rule", r.GetId(), "Description", r.GetDescription(), "Kind", ruleKind(r.GetEnforced(), r.GetShadow()),
				"Effects", list(r.GetEffects()), "Pack", r.GetPack(), "Source", r.GetSource(), "Layer", layerName(r.GetFromOrg()),
				"Routed", routingOf(r.GetRouted(), r.GetAlways(), r.GetPaths(), r.GetTaskTypes()),
				"Relies on", list(r.GetGovernanceRefs()), "Revision", number(got.GetRevision()),
			)
			out.section("Text", r.GetText())
			if report := got.GetShadowReport(); report != nil {
				printShadowReport(out, report)
			}
		})
	})
}

func printShadowReport(out *printer, r *charterv1.ShadowReport) {
	out.linef("")
	if r.GetCount() == 0 {
		out.linef("In shadow: it stops nothing, and would not have fired since %s.", formatTime(r.GetSince()))
		return
	}
	out.linef("In shadow: it stops nothing, and would have fired %s in %s since %s.",
		model.Count(r.GetCount(), "time"), model.Count(r.GetSessionCount(), "session"), formatTime(r.GetSince()))
	if r.GetFailedCount() > 0 {
		out.linef("It could not be evaluated on %d of those; charter check says why.", r.GetFailedCount())
	}
	out.table("TIMES\tEFFECT\tLATEST\tDECISION\tACTION", rows(r.GetActions(), func(a *charterv1.ShadowedAction) []string {
		effect := a.GetEffect() + ifSet(a.GetFailed(), " (error)")
		return []string{number(a.GetCount()), effect, formatTime(a.GetOccurredAt()), a.GetDecisionId(), model.ClipLine(actionSummary(a.GetAction()), 100)}
	}))
	if r.GetPartial() || int(r.GetActionCount()) > len(r.GetActions()) {
		out.notef("There are more in the view audit.shadow_decisions.")
	}
}
