package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
		return enclosingRepository(dir), nil
	}
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return dir, nil
	}
	return "", fmt.Errorf("--project: %s is not a folder", dir)
}

func newInstallCommand() *cobra.Command {
	var projectDir, program string
	var private bool
	cmd := &cobra.Command{
		Use:   "install " + hook.JoinHosts("|"),
		Short: "Put a project's " + hostTitles() + " sessions under Charter",
		Long: `Add Charter's hooks to a project's settings, and keep everything else in that file.
Connection flags and --fleet are passed on to the hook. No token is written.`,
		Example:   "  charter install claude\n  charter doctor",
		ValidArgs: hostNames(),
	}
	passed := pflag.NewFlagSet("hook", pflag.ContinueOnError)
	flags := addHookFlags(passed)
	cmd.Flags().AddFlagSet(passed)
	projectFlag(cmd, &projectDir)
	cmd.Flags().BoolVar(&private, "local", false, "for claude, use settings.local.json, which is not shared")
	cmd.Flags().StringVar(&program, "program", "", "the `path` or name that the hooks run (default: this program's full path)")
	return local(cmd, func(out *printer, args []string) error {
		host, hostErr := parseHost(args[0])
		project, err := findProject(projectDir)
		if err := cmp.Or(hostErr, err, flags.checkTimeout()); err != nil {
			return err
		}
		files := install.Files(host, project)
		if private {
			if len(files) == 1 {
				return fmt.Errorf("--local is for claude: %s has one hooks file a project", host.Title())
			}
			slices.Reverse(files)
		}
		if flags.tokenFile != "" && isInside(project, flags.tokenFile) {
			return errors.New("--token-file is inside the project, where the agent or a commit could reach it: move it out")
		}
		hookArgs, err := givenFlags(passed)
		if err != nil {
			return err
		}
		command, err := install.CommandLine(program, host, hookArgs)
		if err != nil {
			return err
		}
		return installHooks(out, host, files, command)
	})
}

// installHooks installs in the first of the files, and warns of hooks in the others.
func installHooks(out *printer, host hook.Host, files []string, command string) error {
	changed, err := install.Set(files[0], host, command)
	if err != nil {
		return err
	}
	for _, other := range files[1:] {
		if installed, _ := install.Read(other, host); len(installed) > 0 {
			out.notef("%s has Charter's hooks too. To keep one set, run `charter uninstall %s` and install again.", other, host)
		}
	}
	return out.result(map[string]any{"file": files[0], "changed": changed, "command": command}, func() {
		out.linef("%s %s.", either(changed, "Installed Charter's hooks in", "Charter's hooks are already in"), files[0])
		if note := host.Settings().InstallNote; changed && note != "" {
			out.notef("%s", note)
		}
		out.notef("Check them with: charter doctor")
	})
}

// givenFlags returns the flags that were set, as arguments. Paths are made absolute, since the hook
// runs in whichever folder the agent is in.
func givenFlags(flags *pflag.FlagSet) (args []string, err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		value := flag.Value.String()
		if strings.HasSuffix(flag.Name, "-file") || strings.HasSuffix(flag.Name, "-dir") {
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
