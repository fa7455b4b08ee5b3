package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newRuleCommand() *cobra.Command {
	return group("rule", "Read the live rules", newRuleListCommand(), newRuleShowCommand())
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
				return []string{r.GetId(), ruleKind(r.GetEnforced()), list(r.GetEffects()), layerName(r.GetFromOrg()), model.ClipLine(routed, 40), model.ClipLine(r.GetDescription(), 70)}
			}))
		})
	})
}

func ruleKind(enforced bool) string { return either(enforced, "enforced", "advice") }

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
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Id = args[0]
		got, err := c.Constitution.GetRule(ctx, req)
		r := got.GetRule()
		return out.response(got, err, func() {
			out.fields(
				"Rule", r.GetId(), "Description", r.GetDescription(), "Kind", ruleKind(r.GetEnforced()),
				"Effects", list(r.GetEffects()), "Pack", r.GetPack(), "Source", r.GetSource(), "Layer", layerName(r.GetFromOrg()),
				"Routed", routingOf(r.GetRouted(), r.GetAlways(), r.GetPaths(), r.GetTaskTypes()),
				"Relies on", list(r.GetGovernanceRefs()), "Revision", number(got.GetRevision()),
			)
			out.section("Text", r.GetText())
		})
	})
}
