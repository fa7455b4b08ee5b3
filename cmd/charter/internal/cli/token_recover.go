package cli

import (
	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/store"
)

func newRecoverCommand() *cobra.Command {
	var db database
	var principal string
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Issue a new admin token, on the database's own credentials",
		Long:  "Issue a new admin token, on the database's own credentials, and print it. The ledger records this.\nThe lost token stays valid until you revoke it.",
	}
	db.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&principal, "principal", server.AdminPrincipal, "the admin of all fleets to issue it to")
	return local(cmd, func(out *printer, _ []string) error {
		ctx := cmd.Context()
		return db.withStore(ctx, migrateAny, func(s *store.Store) error {
			secret, err := server.RecoverAdminToken(ctx, s, principal)
			if err != nil {
				return err
			}
			return out.result(map[string]string{"principal": principal, "secret": secret}, func() { out.linef("%s", secret) })
		})
	})
}
