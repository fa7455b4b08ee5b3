package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/client/hook"
)

// installTarget says which settings file a command works on.
type installTarget struct {
	project string
	local   bool
}

func projectFlag(cmd *cobra.Command, project *string) {
	cmd.Flags().StringVar(project, "project", "", "the project's `folder` (default: this repository's root)")
}

func findProject(flag string) (string, error) {
	dir, err := filepath.Abs(flag)
	if err != nil {
		return "", err
	}
	if flag == "" {
		return enclosingRepository(dir), nil
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("--project: %s is not a folder", dir)
	}
	return dir, nil
}

// settingsFiles returns a project's files that can hold the host's hooks, the shared one first.
func settingsFiles(host hook.Host, project string) []string {
	if host == hook.Codex {
		return []string{filepath.Join(project, ".codex", "hooks.json")}
	}
	return []string{filepath.Join(project, ".claude", "settings.json"), filepath.Join(project, ".claude", "settings.local.json")}
}

func parseHost(name string) (hook.Host, error) {
	if !slices.Contains(hostNames, name) {
		return "", fmt.Errorf("unknown host %q: give claude or codex", name)
	}
	return hook.Host(name), nil
}

func newInstallCommand() *cobra.Command {
	var target installTarget
	var program string
	cmd := &cobra.Command{
		Use:   "install claude|codex",
		Short: "Put a project's Claude Code or Codex sessions under Charter",
		Long: `Add Charter's hooks to a project's settings, and keep everything else in that file.
Connection flags and --fleet are passed on to the hook. No token is written.`,
		Example:   "  charter install claude\n  charter doctor",
		Args:      takes("claude|codex"),
		ValidArgs: hostNames,
	}
	passed := pflag.NewFlagSet("hook", pflag.ContinueOnError)
	flags := addHookFlags(passed)
	cmd.Flags().AddFlagSet(passed)
	projectFlag(cmd, &target.project)
	cmd.Flags().BoolVar(&target.local, "local", false, "for claude, use settings.local.json, which is not shared")
	cmd.Flags().StringVar(&program, "program", "", "the `path` or name that the hooks run (default: this program's full path)")
	return local(cmd, func(out *printer, args []string) error {
		host, hostErr := parseHost(args[0])
		project, err := findProject(target.project)
		if err := cmp.Or(hostErr, err, flags.checkTimeout()); err != nil {
			return err
		}
		if target.local && host != hook.Claude {
			return errors.New("--local is for claude: Codex has one hooks file a project")
		}
		if flags.tokenFile != "" && isInside(project, flags.tokenFile) {
			return errors.New("--token-file is inside the project, where the agent or a commit could reach it: move it out")
		}
		command, err := hookCommandLine(program, host, passed)
		if err != nil {
			return err
		}
		return install(out, host, project, target.local, command)
	})
}

func newUninstallCommand() *cobra.Command {
	var project string
	cmd := &cobra.Command{
		Use:       "uninstall claude|codex",
		Short:     "Remove Charter's hooks from a project's settings",
		Args:      takes("claude|codex"),
		ValidArgs: hostNames,
	}
	projectFlag(cmd, &project)
	return local(cmd, func(out *printer, args []string) error { return uninstall(out, args[0], project) })
}

func install(out *printer, host hook.Host, project string, local bool, command string) error {
	files := settingsFiles(host, project)
	if local {
		slices.Reverse(files)
	}
	changed, err := setHooks(files[0], host, command)
	if err != nil {
		return err
	}
	for _, other := range files[1:] {
		if installed, _ := installedHooks(other, host); len(installed) > 0 {
			out.notef("%s has Charter's hooks too. To keep one set, run `charter uninstall %s` and install again.", other, host)
		}
	}
	return out.result(map[string]any{"file": files[0], "changed": changed, "command": command}, func() {
		out.linef("%s %s.", either(changed, "Installed Charter's hooks in", "Charter's hooks are already in"), files[0])
		if changed && host == hook.Codex {
			out.notef("Codex skips new or changed hooks until you trust them: open /hooks there.")
		}
		out.notef("Check them with: charter doctor")
	})
}

func uninstall(out *printer, hostName, projectFlag string) error {
	host, hostErr := parseHost(hostName)
	project, err := findProject(projectFlag)
	if err := cmp.Or(hostErr, err); err != nil {
		return err
	}
	cleared := []string{}
	for _, file := range settingsFiles(host, project) {
		if changed, err := setHooks(file, host, ""); err != nil {
			return err
		} else if changed {
			cleared = append(cleared, file)
		}
	}
	return out.result(map[string]any{"files": cleared, "changed": len(cleared) > 0}, func() {
		out.linef("%s.", either(len(cleared) > 0, "Removed Charter's hooks from "+list(cleared), "Charter has no "+hostName+" hooks in "+project))
	})
}

// hookCommandLine returns the shell command that runs the hook with the flags that were given.
func hookCommandLine(program string, host hook.Host, passed *pflag.FlagSet) (string, error) {
	var err error
	if program == "" {
		program, err = ownPath()
	} else if filepath.Base(program) != program {
		program, err = filepath.Abs(program)
	}
	if !isCharterProgram(program) {
		return "", cmp.Or(err, fmt.Errorf(`the name of %s lacks "charter", by which uninstall and doctor know its hooks: rename it`, program))
	}
	words := []string{filepath.ToSlash(program), "hook", string(host)}
	passed.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		value := flag.Value.String()
		if strings.HasSuffix(flag.Name, "-file") || strings.HasSuffix(flag.Name, "-dir") {
			var absErr error
			value, absErr = filepath.Abs(value) // the hook runs in whichever folder the agent is in
			err = cmp.Or(err, absErr)
		}
		if flag.Value.Type() != "bool" {
			words = append(words, "--"+flag.Name, value)
		} else if value == "true" {
			words = append(words, "--"+flag.Name)
		}
	})
	for i, word := range words {
		var quoteErr error
		if words[i], quoteErr = syntax.Quote(word, syntax.LangPOSIX); quoteErr != nil {
			return "", fmt.Errorf("%q cannot go in a shell command: %w", word, quoteErr)
		}
	}
	return strings.Join(words, " "), err
}

// ownPath prefers this program's name on PATH, often a link that outlives an upgrade.
func ownPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath, err := exec.LookPath("charter"); err == nil {
		a, _ := os.Stat(onPath)
		if b, _ := os.Stat(self); os.SameFile(a, b) {
			return onPath, nil
		}
	}
	return self, nil
}

func isInside(dir, name string) bool {
	name, _ = filepath.Abs(name)
	relative, err := filepath.Rel(dir, name)
	return err == nil && filepath.IsLocal(relative)
}
