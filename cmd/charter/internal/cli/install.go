package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/cmd/charter/internal/install"
)

func projectFlag(cmd *cobra.Command, project *string) {
	cmd.Flags().StringVar(project, "project", "", "the project's `folder` (default: this repository's root)")
}

func isInside(dir, name string) bool {
	name, _ = filepath.Abs(name)
	relative, err := filepath.Rel(dir, name)
	return err == nil && filepath.IsLocal(relative)
}

func findProject(flag string) (string, error) {
	dir, err := filepath.Abs(flag)
	if err != nil {
		return "", err
	}
	if flag == "" {
		return install.RepositoryRoot(dir), nil
	}
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return dir, nil
	}
	return "", fmt.Errorf("--project: %s is not a folder", dir)
}

// targetFlags say which install is meant, for install and uninstall alike.
type targetFlags struct {
	project                    string
	local, team, user, machine bool
}

func addTargetFlags(cmd *cobra.Command) *targetFlags {
	f := &targetFlags{}
	projectFlag(cmd, &f.project)
	cmd.Flags().BoolVar(&f.local, "local", false, "for claude, use settings.local.json, which is not shared")
	cmd.Flags().BoolVar(&f.team, "team", false, "only the project's shared settings, in a form that a team can commit")
	cmd.Flags().BoolVar(&f.user, "user", false, "every project of yours")
	cmd.Flags().BoolVar(&f.machine, "machine", false, "every user and project of this machine, through managed settings; needs root")
	cmd.MarkFlagsMutuallyExclusive("local", "team", "user", "machine")
	cmd.MarkFlagsMutuallyExclusive("project", "user", "machine")
	return f
}

func (f *targetFlags) target(hostName string) (install.Target, error) {
	host, hostErr := parseHost(hostName)
	project, err := findProject(f.project)
	target := install.Target{Host: host, Scope: hook.ProjectScope, Dir: project, Team: f.team}
	switch {
	case f.local:
		target.Scope = hook.LocalScope
	case f.user:
		target.Scope = hook.UserScope
	case f.machine:
		target.Scope = hook.MachineScope
	}
	return target, cmp.Or(hostErr, err)
}

func newInstallCommand() *cobra.Command {
	var program string
	cmd := &cobra.Command{
		Use:   "install " + hook.JoinHosts("|"),
		Short: "Put a coding agent's sessions in a project under Charter",
		Long: "Govern " + hostTitles() + `.
Add Charter's hooks to a project's settings and to your own, so that the project is governed from
any subfolder and worktree. Other projects are left alone, and so is everything else in those files.
Connection flags and --fleet are passed on to the hook. No token is written.`,
		Example:   "  charter install claude\n  charter doctor",
		ValidArgs: hostNames(),
	}
	passed := pflag.NewFlagSet("hook", pflag.ContinueOnError)
	flags := addHookFlags(passed)
	cmd.Flags().AddFlagSet(passed)
	where := addTargetFlags(cmd)
	cmd.Flags().StringVar(&program, "program", "", "the `path` or name that the hooks run (default: this program's full path; with --team, charter)")
	return local(cmd, func(out *printer, args []string) error {
		target, err := where.target(args[0])
		if err := cmp.Or(err, flags.checkTimeout()); err != nil {
			return err
		}
		if home, _ := os.UserHomeDir(); !where.user && !where.machine && target.Dir != home && flags.tokenFile != "" &&
			!strings.HasPrefix(flags.tokenFile, "~/") && isInside(target.Dir, flags.tokenFile) {
			return errors.New("--token-file is inside the project, where the agent or a commit could reach it: move it out")
		}
		hookArgs, err := givenFlags(passed)
		if err != nil {
			return err
		}
		done, err := install.Add(cmd.Context(), target, install.Command{Program: program, Args: hookArgs})
		if err != nil {
			return err
		}
		changed := len(done.Changed) > 0 || done.Recorded
		return out.result(map[string]any{"file": done.File, "files": append([]string{}, done.Changed...), "changed": changed, "command": done.Line}, func() {
			out.linef("%s %s.", either(changed, "Installed Charter's hooks in", "Charter's hooks are already in"), cmp.Or(list(done.Changed), done.File))
			for _, note := range append(done.Notes, ifSet(changed, target.Host.Settings().InstallNote)) {
				if note != "" {
					out.notef("%s", note)
				}
			}
			out.notef("Check them with: charter doctor")
		})
	})
}

// givenFlags returns the flags that were set, as arguments. Paths are made absolute, since the hook
// runs in whichever folder the agent is in. One that starts with ~/ is left for each person's shell.
func givenFlags(flags *pflag.FlagSet) (args []string, err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		value := flag.Value.String()
		if isPath := strings.HasSuffix(flag.Name, "-file") || strings.HasSuffix(flag.Name, "-dir"); isPath && !strings.HasPrefix(value, "~/") {
			var absErr error
			value, absErr = filepath.Abs(value)
			err = cmp.Or(err, absErr)
		}
		if flag.Value.Type() != "bool" {
			args = append(args, "--"+flag.Name, value)
		} else if value == "true" {
			args = append(args, "--"+flag.Name)
		}
	})
	return args, err
}
