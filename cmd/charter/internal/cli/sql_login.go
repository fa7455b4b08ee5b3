package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func newSQLLoginCommand() *cobra.Command {
	return group("sql-login", "Manage read-only SQL logins to schema audit",
		newSQLLoginCreateCommand(),
		newSQLLoginListCommand(),
		newSQLLoginRevokeCommand(),
	)
}

func newSQLLoginCreateCommand() *cobra.Command {
	req := &charterv1.CreateSQLLoginRequest{}
	cmd := &cobra.Command{
		Use:     "create NAME (--fleet NAME... | --all-fleets | --principal NAME)",
		Short:   "Make a SQL login, and print its password, once",
		Example: "  charter sql-login create team-lead --fleet default\n  charter sql-login create engineer-1 --principal engineer-1",
	}
	fleetScopeFlags(cmd, &req.Fleets, &req.AllFleets)
	cmd.Flags().StringVar(&req.Principal, "principal", "", "show it only the sessions that the principal with this `name` started")
	cmd.MarkFlagsOneRequired("fleet", "all-fleets", "principal")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		if err := refuseEmpty(cmd, "principal"); err != nil {
			return err
		}
		req.Name = args[0]
		created, err := c.Access.CreateSQLLogin(ctx, req)
		return out.response(created, err, func() {
			login := created.GetLogin()
			out.fields("Login", login.GetName(), "Fleets", fleetScopeOf(login), "Only sessions of", login.GetPrincipal(), "Password", created.GetPassword(), "URL", created.GetUrl())
			out.notef("The password is shown only now.")
		})
	})
}

func newSQLLoginListCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "list",
		Short: "List SQL logins",
	}, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Access.ListSQLLogins, &charterv1.ListSQLLoginsRequest{})
		return out.response(all, err, func() {
			out.table("NAME\tFLEETS\tCREATED\tONLY SESSIONS OF", rows(all.GetLogins(), func(l *charterv1.SQLLogin) []string {
				return []string{l.GetName(), fleetScopeOf(l), formatTime(l.GetCreatedAt()), l.GetPrincipal()}
			}))
		})
	})
}

func newSQLLoginRevokeCommand() *cobra.Command {
	req := &charterv1.RevokeSQLLoginRequest{}
	cmd := &cobra.Command{
		Use:   "revoke NAME",
		Short: "Drop a SQL login",
	}
	reasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Name = args[0]
		revoked, err := c.Access.RevokeSQLLogin(ctx, req)
		return out.response(revoked, err, func() {
			out.linef("Login %s is revoked.", req.GetName())
			if revoked.GetRoleRemains() {
				out.notef("It sees no rows, but PostgreSQL would not drop its role; the server's log has the cause.")
			}
		})
	})
}
