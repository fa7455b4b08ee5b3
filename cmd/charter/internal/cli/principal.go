package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// fleetScopeOf describes the fleets of a principal or a login.
func fleetScopeOf(holder interface {
	GetFleets() []string
	GetAllFleets() bool
}) string {
	if holder.GetAllFleets() {
		return "all fleets"
	}
	return list(holder.GetFleets())
}

func fleetScopeFlags(cmd *cobra.Command, fleets *[]string, all *bool) {
	cmd.Flags().StringSliceVar(fleets, "fleet", nil, "the `name` of a fleet that it reaches; repeat for more")
	cmd.Flags().BoolVar(all, "all-fleets", false, "let it reach every fleet, and the organisation")
	cmd.MarkFlagsMutuallyExclusive("fleet", "all-fleets")
}

func newPrincipalCommand() *cobra.Command {
	return group("principal", "Manage the people and services that hold tokens",
		newPrincipalCreateCommand(),
		newPrincipalListCommand(),
		newPrincipalUpdateCommand(),
		newPrincipalDisableCommand(),
	)
}

const roleUsage = "its `role`: auditor, approver, admin, orchestrator or member"

const groupUsage = "the `name` of a group that it is in; repeat for more"

func newPrincipalCreateCommand() *cobra.Command {
	req := &charterv1.CreatePrincipalRequest{}
	cmd := &cobra.Command{
		Use:     "create NAME --role ROLE (--fleet NAME... | --all-fleets)",
		Short:   "Add a person or a service",
		Example: "  charter principal create reviewer --role approver --fleet default\n  charter principal create engineer-1 --role member --fleet default --group sre",
	}
	cmd.Flags().Var(enumFlag[charterv1.Role]{&req.Role}, "role", roleUsage)
	cobra.CheckErr(cmd.MarkFlagRequired("role"))
	cmd.Flags().StringSliceVar(&req.Groups, "group", nil, groupUsage)
	fleetScopeFlags(cmd, &req.Fleets, &req.AllFleets)
	cmd.MarkFlagsOneRequired("fleet", "all-fleets")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Name = args[0]
		created, err := c.Access.CreatePrincipal(ctx, req)
		return out.response(created, err, func() {
			printPrincipal(out, created.GetPrincipal())
			out.notef("Give it a token with: charter token create %s", created.GetPrincipal().GetName())
		})
	})
}

func printPrincipal(out *printer, p *charterv1.Principal) {
	out.linef("%s is %s for %s%s.", p.GetName(), enumName(p.GetRole()), fleetScopeOf(p), ifSet(len(p.GetGroups()) > 0, ", in the groups "+list(p.GetGroups())))
}

func newPrincipalListCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "list",
		Short: "List principals",
	}, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Access.ListPrincipals, &charterv1.ListPrincipalsRequest{})
		return out.response(all, err, func() {
			out.table("NAME\tROLE\tFLEETS\tCREATED\tSTATE\tGROUPS\tSIGNS ON AT", rows(all.GetPrincipals(), func(p *charterv1.Principal) []string {
				return []string{
					p.GetName(), enumName(p.GetRole()), fleetScopeOf(p), formatTime(p.GetCreatedAt()), either(p.GetDisabled(), "disabled", "active"), list(p.GetGroups()),
					p.GetSignOn().GetIssuer(),
				}
			}))
		})
	})
}

func newPrincipalUpdateCommand() *cobra.Command {
	req := &charterv1.UpdatePrincipalRequest{}
	cmd := &cobra.Command{
		Use:   "update NAME",
		Short: "Change a principal's role, or replace its fleets or groups",
	}
	cmd.Flags().Var(enumFlag[charterv1.Role]{&req.Role}, "role", roleUsage)
	fleetScopeFlags(cmd, &req.Fleets, &req.AllFleets)
	cmd.Flags().StringSliceVar(&req.Groups, "group", nil, groupUsage)
	cmd.Flags().BoolVar(&req.NoGroups, "no-groups", false, "take it out of every group")
	cmd.MarkFlagsMutuallyExclusive("group", "no-groups")
	cmd.MarkFlagsOneRequired("role", "fleet", "all-fleets", "group", "no-groups")
	reasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Name = args[0]
		updated, err := c.Access.UpdatePrincipal(ctx, req)
		return out.response(updated, err, func() { printPrincipal(out, updated.GetPrincipal()) })
	})
}

func newPrincipalDisableCommand() *cobra.Command {
	req := &charterv1.DisablePrincipalRequest{}
	cmd := &cobra.Command{
		Use:   "disable NAME",
		Short: "Shut a principal out for good",
	}
	reasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Name = args[0]
		disabled, err := c.Access.DisablePrincipal(ctx, req)
		return out.response(disabled, err, func() { out.linef("%s is disabled.", disabled.GetPrincipal().GetName()) })
	})
}
