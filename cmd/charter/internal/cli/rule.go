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
	cmd := &cobra.Command{Use: "list", Short: "List the live rules", Args: cobra.NoArgs}
	fleetFlag(cmd, &req.Fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Constitution.ListRules, req)
		if err != nil {
			return err
		}
		return out.result(all, func() {
			out.table("RULE\tKIND\tEFFECTS\tLAYER\tROUTED\tDESCRIPTION", rows(all.GetRules(), func(r *charterv1.Rule) []string {
				routed := routingOf(r.GetRouted(), r.GetAlways(), r.GetPaths(), r.GetTaskTypes())
				return []string{r.GetId(), ruleKind(r.GetEnforced()), list(r.GetEffects()), layerName(r.GetFromOrg()), model.ClipLine(routed, 40), model.ClipLine(r.GetDescription(), 70)}
			}))
		})
	})
}

func ruleKind(enforced bool) string { return either(enforced, "enforced", "advice") }

func layerName(fromOrg bool) string { return either(fromOrg, "org", "fleet") }

// routingOf words when a rule is delivered.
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
	cmd := &cobra.Command{Use: "show ID", Short: "Show a live rule, with its text", Args: takes("ID")}
	fleetFlag(cmd, &req.Fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Id = args[0]
		got, err := c.Constitution.GetRule(ctx, req)
		if err != nil {
			return err
		}
		r := got.GetRule()
		return out.result(got, func() {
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

func newConstraintCommand() *cobra.Command {
	return group("constraint", "Read the live constraints", newConstraintListCommand(), newConstraintShowCommand())
}

func newConstraintListCommand() *cobra.Command {
	req := &charterv1.ListConstraintsRequest{}
	cmd := &cobra.Command{Use: "list", Short: "List the live constraints", Args: cobra.NoArgs}
	fleetFlag(cmd, &req.Fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Constitution.ListConstraints, req)
		if err != nil {
			return err
		}
		return out.result(all, func() {
			out.table("CONSTRAINT\tTYPE\tLAYER\tOVERRIDABLE\tSOURCE\tPROVED BY", rows(all.GetConstraints(), func(c *charterv1.Constraint) []string {
				return []string{c.GetId(), c.GetType(), layerName(c.GetFromOrg()), either(c.GetOverridable(), "yes", "no"), c.GetCanonicalSource(), list(c.GetChecks())}
			}))
		})
	})
}

func newConstraintShowCommand() *cobra.Command {
	req := &charterv1.GetConstraintRequest{}
	cmd := &cobra.Command{Use: "show ID", Short: "Show a constraint, with its canonical text and its dependants", Args: takes("ID")}
	fleetFlag(cmd, &req.Fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Id = args[0]
		got, err := c.Constitution.GetConstraint(ctx, req)
		if err != nil {
			return err
		}
		constraint := got.GetConstraint()
		return out.result(got, func() {
			out.fields(
				"Constraint", constraint.GetId(), "Type", constraint.GetType(),
				"Source", constraint.GetCanonicalSource(), "Digest", constraint.GetDigest(),
				"Layer", layerName(constraint.GetFromOrg()), "Overridable", either(constraint.GetOverridable(), "yes", "no"),
				"Proved by", list(constraint.GetChecks()),
				"Rules", list(constraint.GetDependentRuleIds()), "Skills", list(constraint.GetDependentSkills()),
				"Revision", number(got.GetRevision()),
			)
			out.section("Text", constraint.GetText())
		})
	})
}
