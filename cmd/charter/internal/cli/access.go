package cli

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func newWhoAmICommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "whoami",
		Short: "Show the principal behind the token",
		Args:  cobra.NoArgs,
	}, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		me, err := c.Access.WhoAmI(ctx, &charterv1.WhoAmIRequest{})
		if err != nil {
			return err
		}
		return out.result(me, func() {
			out.fields(
				"Principal", me.GetPrincipal().GetName(),
				"Role", word(me.GetPrincipal().GetRole()),
				"Fleets", reachOf(me.GetPrincipal()),
				"Session", me.GetSessionId(),
				"Token", me.GetToken().GetId(),
				"Expires", when(me.GetToken().GetExpiresAt()),
			)
		})
	})
}

// reachOf words the fleets of a principal or a login.
func reachOf(holder interface {
	GetFleets() []string
	GetAllFleets() bool
}) string {
	if holder.GetAllFleets() {
		return "all fleets"
	}
	return list(holder.GetFleets())
}

func reachFlags(cmd *cobra.Command, fleets *[]string, all *bool) {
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

const roleUsage = "its `role`: auditor, approver, admin or orchestrator"

func newPrincipalCreateCommand() *cobra.Command {
	req := &charterv1.CreatePrincipalRequest{}
	cmd := &cobra.Command{
		Use:     "create NAME --role ROLE (--fleet NAME... | --all-fleets)",
		Short:   "Add a person or a service",
		Example: "  charter principal create reviewer --role approver --fleet default",
		Args:    takes("NAME"),
	}
	cmd.Flags().Var(enumFlag[charterv1.Role]{&req.Role}, "role", roleUsage)
	cobra.CheckErr(cmd.MarkFlagRequired("role"))
	reachFlags(cmd, &req.Fleets, &req.AllFleets)
	cmd.MarkFlagsOneRequired("fleet", "all-fleets")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Name = args[0]
		created, err := c.Access.CreatePrincipal(ctx, req)
		if err != nil {
			return err
		}
		return out.result(created, func() {
			printPrincipal(out, created.GetPrincipal())
			out.notef("Give it a token with: charter token create %s", created.GetPrincipal().GetName())
		})
	})
}

func printPrincipal(out *printer, p *charterv1.Principal) {
	out.linef("%s is %s for %s.", p.GetName(), word(p.GetRole()), reachOf(p))
}

func newPrincipalListCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "list",
		Short: "List principals",
		Args:  cobra.NoArgs,
	}, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Access.ListPrincipals, &charterv1.ListPrincipalsRequest{})
		if err != nil {
			return err
		}
		return out.result(all, func() {
			out.table("NAME\tROLE\tFLEETS\tCREATED\tSTATE", rows(all.GetPrincipals(), func(p *charterv1.Principal) []string {
				return []string{p.GetName(), word(p.GetRole()), reachOf(p), when(p.GetCreatedAt()), either(p.GetDisabled(), "disabled", "active")}
			}))
		})
	})
}

func newPrincipalUpdateCommand() *cobra.Command {
	req := &charterv1.UpdatePrincipalRequest{}
	cmd := &cobra.Command{
		Use:   "update NAME",
		Short: "Change a principal's role, or replace its fleets",
		Args:  takes("NAME"),
	}
	cmd.Flags().Var(enumFlag[charterv1.Role]{&req.Role}, "role", roleUsage)
	reachFlags(cmd, &req.Fleets, &req.AllFleets)
	cmd.MarkFlagsOneRequired("role", "fleet", "all-fleets")
	reasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Name = args[0]
		updated, err := c.Access.UpdatePrincipal(ctx, req)
		if err != nil {
			return err
		}
		return out.result(updated, func() { printPrincipal(out, updated.GetPrincipal()) })
	})
}

func newPrincipalDisableCommand() *cobra.Command {
	req := &charterv1.DisablePrincipalRequest{}
	cmd := &cobra.Command{
		Use:   "disable NAME",
		Short: "Shut a principal out for good",
		Args:  takes("NAME"),
	}
	reasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Name = args[0]
		disabled, err := c.Access.DisablePrincipal(ctx, req)
		if err != nil {
			return err
		}
		return out.result(disabled, func() { out.linef("%s is disabled.", disabled.GetPrincipal().GetName()) })
	})
}

func newTokenCommand() *cobra.Command {
	return group("token", "Issue and revoke tokens",
		newTokenCreateCommand(),
		newTokenListCommand(),
		newTokenRevokeCommand(),
		newRecoverCommand(),
	)
}

func newTokenCreateCommand() *cobra.Command {
	req := &charterv1.CreateTokenRequest{}
	var ttl spanFlag
	cmd := &cobra.Command{
		Use:     "create PRINCIPAL",
		Short:   "Issue a token, and print its secret, once",
		Example: "  (umask 077; charter token create reviewer --ttl 30d > reviewer.token)",
		Args:    takes("PRINCIPAL"),
	}
	cmd.Flags().Var(&ttl, "ttl", "how long it lasts, as 12h or 30d (default 90d)")
	cmd.Flags().StringVar(&req.Description, "description", "", "what it is for")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Principal = args[0]
		if ttl.length != 0 {
			req.Ttl = durationpb.New(ttl.length)
		}
		created, err := c.Access.CreateToken(ctx, req)
		if err != nil {
			return err
		}
		return out.result(created, func() {
			token := created.GetToken()
			out.notef("Token %s for %s expires %s. Its secret is shown only now.", token.GetId(), token.GetPrincipal(), when(token.GetExpiresAt()))
			out.linef("%s", created.GetSecret())
		})
	})
}

func newTokenListCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "list [PRINCIPAL]",
		Short: "List tokens, without their secrets",
		Args:  takes("[PRINCIPAL]"),
	}, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		all, err := allPages(ctx, c.Access.ListTokens, &charterv1.ListTokensRequest{Principal: optionalArg(args)})
		if err != nil {
			return err
		}
		return out.result(all, func() {
			out.table("ID\tPRINCIPAL\tCREATED\tEXPIRES\tREVOKED\tDESCRIPTION", rows(all.GetTokens(), func(t *charterv1.Token) []string {
				return []string{t.GetId(), t.GetPrincipal(), when(t.GetCreatedAt()), when(t.GetExpiresAt()), when(t.GetRevokedAt()), t.GetDescription()}
			}))
		})
	})
}

func newTokenRevokeCommand() *cobra.Command {
	req := &charterv1.RevokeTokenRequest{}
	cmd := &cobra.Command{
		Use:   "revoke ID",
		Short: "Revoke a token, and the agent tokens issued with it",
		Args:  takes("ID"),
	}
	reasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Id = args[0]
		revoked, err := c.Access.RevokeToken(ctx, req)
		if err != nil {
			return err
		}
		return out.result(revoked, func() {
			out.linef("Token %s of %s is revoked.", revoked.GetToken().GetId(), revoked.GetToken().GetPrincipal())
		})
	})
}
