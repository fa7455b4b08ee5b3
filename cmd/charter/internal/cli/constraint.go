package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func newConstraintCommand() *cobra.Command {
	return group("constraint", "Read the live constraints", newConstraintListCommand(), newConstraintShowCommand())
}

func newConstraintListCommand() *cobra.Command {
	req := &charterv1.ListConstraintsRequest{}
	cmd := &cobra.Command{Use: "list", Short: "List the live constraints"}
	fleetFlag(cmd, &req.Fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Constitution.ListConstraints, req)
		return out.response(all, err, func() {
			out.table("CONSTRAINT\tTYPE\tLAYER\tOVERRIDABLE\tSOURCE\tPROVED BY", rows(all.GetConstraints(), func(c *charterv1.Constraint) []string {
				return []string{c.GetId(), c.GetType(), layerName(c.GetFromOrg()), either(c.GetOverridable(), "yes", "no"), c.GetCanonicalSource(), list(c.GetChecks())}
			}))
		})
	})
}

func newConstraintShowCommand() *cobra.Command {
	req := &charterv1.GetConstraintRequest{}
	cmd := &cobra.Command{Use: "show ID", Short: "Show a constraint, with its canonical text and its dependants"}
	fleetFlag(cmd, &req.Fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Id = args[0]
		got, err := c.Constitution.GetConstraint(ctx, req)
		constraint := got.GetConstraint()
		return out.response(got, err, func() {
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
