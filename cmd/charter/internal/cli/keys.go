package cli

import (
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/cmd/charter/internal/secrets"
)

func newKeysCommand() *cobra.Command {
	return group("keys", "Make the keys that a server's replicas share", newKeysGenerateCommand())
}

func newKeysGenerateCommand() *cobra.Command {
	var asVariables bool
	cmd := &cobra.Command{
		Use:   "generate [DIR]",
		Short: "Make a server's keys and its first admin token",
		Long: "Make a server's keys and its first admin token, as files for serve --keys-dir. A file that exists is kept.\n" +
			"For a server that has run before, first copy the *.key files from its data folder.",
		Example: "  charter keys generate keys\n  (umask 077; charter keys generate --env > charter.env)",
	}
	cmd.Flags().BoolVar(&asVariables, "env", false, "print new keys as variables, and write no file")
	return local(cmd, func(out *printer, args []string) error {
		if asVariables == (len(args) > 0) {
			return errors.New("give either a folder or --env")
		}
		if asVariables {
			variables := secrets.GenerateVariables()
			return out.result(variables, func() {
				for _, name := range slices.Sorted(maps.Keys(variables)) {
					out.linef("%s=%s", name, variables[name])
				}
			})
		}
		made, kept, err := secrets.Generate(args[0])
		if err != nil {
			return err
		}
		return out.result(map[string][]string{"made": made, "kept": kept}, func() {
			out.fields("Made", list(made), "Kept", list(kept))
			out.notef("Give every replica --keys-dir %s, and back the folder up apart from the database.", shellQuote(args[0]))
		})
	})
}
