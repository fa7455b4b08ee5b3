package cli

import (
	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/migrations"
)

func newMigrateCommand() *cobra.Command {
	var db database
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Bring the database's schema up to this version",
		Long: "Bring the database's schema up to this version. serve does the same, if its role has the rights.\n\n" +
			"Replicas can keep serving. Progress goes to standard error. After an interruption, run it again.",
	}
	db.addFlags(cmd.Flags())
	return local(cmd, func(out *printer, _ []string) error {
		url, stop, err := db.locate(cmd.Context())
		if err != nil {
			return err
		}
		defer stop()
		from, to, err := migrations.UpWithProgress(cmd.Context(), url, func(line string) { out.notef("%s", line) })
		if err != nil {
			return err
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
