package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/migrations"
)

func newMigrateCommand() *cobra.Command {
	var db database
	var role string
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Bring the database's schema up to this version",
		Long: "Bring the database's schema up to this version. serve does the same, if its role has the rights.\n\n" +
			"Replicas can keep serving. Progress goes to standard error. After an interruption, run it again.",
	}
	db.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&role, "grant", "", "also give this database `role` the least rights that a server needs, which later migrations then keep")
	return local(cmd, func(out *printer, _ []string) error {
		if err := refuseEmpty(cmd, "grant"); err != nil {
			return err
		}
		url, stop, err := db.locate(cmd.Context())
		if err != nil {
			return err
		}
		defer stop()
		from, to, err := migrations.UpWithProgress(cmd.Context(), url, func(line string) { out.notef("%s", line) })
		if err != nil {
			return err
		}
		if role != "" {
			if err := migrations.Grant(cmd.Context(), url, role); err != nil {
				return fmt.Errorf("--grant: %w", err)
			}
			out.notef("Role %s may serve.", role)
		}
		return out.result(map[string]uint{"from": from, "to": to}, func() {
			if from == to {
				out.linef("The schema is current, at version %d.", to)
			} else {
				out.linef("Migrated the schema from version %d to %d.", from, to)
			}
		})
	})
}
