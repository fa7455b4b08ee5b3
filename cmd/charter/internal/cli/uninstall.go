package cli

import (
	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/cmd/charter/internal/install"
)

func newUninstallCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:       "uninstall " + hook.JoinHosts("|"),
		Short:     "Remove Charter's hooks, as the same flags installed them",
		ValidArgs: hostNames(),
	}
	where := addTargetFlags(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "your install for every project, and each one that you made for a single project")
	cmd.MarkFlagsMutuallyExclusive("all", "local", "team", "user", "machine")
	cmd.MarkFlagsMutuallyExclusive("all", "project")
	return local(cmd, func(out *printer, args []string) error {
		target, err := where.target(args[0])
		if err != nil {
			return err
		}
		var done install.Result
		if all {
			done, err = install.RemoveAll(cmd.Context(), target.Host)
		} else {
			done, err = install.Remove(cmd.Context(), target)
		}
		if err != nil {
			return err
		}
		changed := len(done.Changed) > 0 || done.Recorded
		return out.result(map[string]any{"files": append([]string{}, done.Changed...), "changed": changed}, func() {
			switch {
			case len(done.Changed) > 0:
				out.linef("Removed Charter's hooks from %s.", list(done.Changed))
			case changed:
				out.linef("Removed Charter's record of %s.", target.Dir)
			default:
				out.linef("Charter has no %s hooks to remove in %s.", target.Host, either(all || where.user || where.machine, done.File, target.Dir))
			}
			for _, note := range done.Notes {
				out.notef("%s", note)
			}
		})
	})
}
