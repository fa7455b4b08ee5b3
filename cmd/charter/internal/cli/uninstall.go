package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/cmd/charter/internal/install"
)

func newUninstallCommand() *cobra.Command {
	var projectDir string
	cmd := &cobra.Command{
		Use:       "uninstall " + hook.JoinHosts("|"),
		Short:     "Remove Charter's hooks from a project's settings",
		ValidArgs: hostNames(),
	}
	projectFlag(cmd, &projectDir)
	return local(cmd, func(out *printer, args []string) error {
		host, hostErr := parseHost(args[0])
		project, err := findProject(projectDir)
		if err := cmp.Or(hostErr, err); err != nil {
			return err
		}
		cleared := []string{}
		for _, file := range install.Files(host, project) {
			if changed, err := install.Set(file, host, ""); err != nil {
				return err
			} else if changed {
				cleared = append(cleared, file)
			}
		}
		return out.result(map[string]any{"files": cleared, "changed": len(cleared) > 0}, func() {
			out.linef("%s.", either(len(cleared) > 0, "Removed Charter's hooks from "+list(cleared), "Charter has no "+args[0]+" hooks in "+project))
		})
	})
}
