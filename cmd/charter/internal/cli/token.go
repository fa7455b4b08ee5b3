package cli

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func newTokenCommand() *cobra.Command {
	return group("token", "Issue and revoke tokens, and end sign-ins",
		newTokenCreateCommand(),
		newTokenListCommand(),
		newSignInsCommand(),
		newTokenRevokeCommand(),
		newRecoverCommand(),
	)
}

func newTokenCreateCommand() *cobra.Command {
	req := &charterv1.CreateTokenRequest{}
	var ttl durationFlag
	cmd := &cobra.Command{
		Use:     "create PRINCIPAL",
		Short:   "Issue a token, and print its secret, once",
		Example: "  (umask 077; charter token create reviewer --ttl 30d > reviewer.token)\n  (umask 077; charter token create reviewer --role member > hooks.token)",
	}
	cmd.Flags().Var(&ttl, "ttl", "how long it lasts, as 12h or 30d (default 90d)")
	cmd.Flags().StringVar(&req.Description, "description", "", "what it is for")
	cmd.Flags().Var(enumFlag[charterv1.Role]{&req.Role}, "role", "limit it to the `role` member, for the principal's own agents")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Principal = args[0]
		if ttl.length != 0 {
			req.Ttl = durationpb.New(ttl.length)
		}
		created, err := c.Access.CreateToken(ctx, req)
		return out.response(created, err, func() {
			token := created.GetToken()
			out.notef("Token %s for %s expires %s. Its secret is shown only now.", token.GetId(), token.GetPrincipal(), formatTime(token.GetExpiresAt()))
			out.linef("%s", created.GetSecret())
		})
	})
}

func newTokenListCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "list [PRINCIPAL]",
		Short: "List tokens, without their secrets",
	}, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		all, err := allPages(ctx, c.Access.ListTokens, &charterv1.ListTokensRequest{Principal: optionalArg(args)})
		return out.response(all, err, func() {
			out.table("ID\tPRINCIPAL\tCREATED\tEXPIRES\tREVOKED\tDESCRIPTION\tISSUED BY\tLIMITED TO", rows(all.GetTokens(), func(t *charterv1.Token) []string {
				return []string{
					t.GetId(), t.GetPrincipal(), formatTime(t.GetCreatedAt()), formatTime(t.GetExpiresAt()), formatTime(t.GetRevokedAt()),
					t.GetDescription(), t.GetIssuedBy(), ifSet(t.GetRole() != charterv1.Role_ROLE_UNSPECIFIED, enumName(t.GetRole())),
				}
			}))
		})
	})
}

func newSignInsCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "sign-ins [PRINCIPAL]",
		Short: "List the console sessions, logins and workloads that have not ended",
	}, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		all, err := allPages(ctx, c.SignOn.ListSignIns, &charterv1.ListSignInsRequest{Principal: optionalArg(args)})
		return out.response(all, err, func() {
			out.table("ID\tPRINCIPAL\tKIND\tSINCE\tLASTS\tISSUED BY\tDESCRIPTION", rows(all.GetTokens(), func(t *charterv1.Token) []string {
				return []string{t.GetId(), t.GetPrincipal(), enumName(t.GetKind()), formatTime(t.GetCreatedAt()), lifeOf(t), t.GetIssuedBy(), t.GetDescription()}
			}))
		})
	})
}

func newTokenRevokeCommand() *cobra.Command {
	req := &charterv1.RevokeTokenRequest{}
	cmd := &cobra.Command{
		Use:   "revoke ID",
		Short: "Revoke a token or a sign-in, and the agent tokens and console sessions that began with it",
	}
	reasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Id = args[0]
		revoked, err := c.Access.RevokeToken(ctx, req)
		return out.response(revoked, err, func() {
			out.linef("Token %s of %s is revoked.", revoked.GetToken().GetId(), revoked.GetToken().GetPrincipal())
		})
	})
}
