package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/cmd/charter/internal/install"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

// maxHookTimeout lets the hook answer before the host gives up on it and runs the tool.
const maxHookTimeout = hook.HostTimeout - 10*time.Second

func hostNames() []string { return strings.Fields(hook.JoinHosts(" ")) }

func hostTitles() string {
	var titles []string
	for _, host := range hook.Hosts() {
		titles = append(titles, host.Title())
	}
	return oneOf(titles)
}

// oneOf lists two or more alternatives in a sentence.
func oneOf(items []string) string {
	last := len(items) - 1
	return strings.Join(items[:last], ", ") + " or " + items[last]
}

func parseHost(name string) (hook.Host, error) {
	if !slices.Contains(hook.Hosts(), hook.Host(name)) {
		return "", fmt.Errorf("unknown host %q: give %s", name, oneOf(hostNames()))
	}
	return hook.Host(name), nil
}

// hookFlags are the flags of `charter hook`, which install passes on to it and doctor reads back.
type hookFlags struct {
	connection
	fleet string
	wait  time.Duration
}

func addHookFlags(flags *pflag.FlagSet) *hookFlags {
	f := &hookFlags{connection: connection{localToken: datadir.OrchestratorTokenFile, timeout: hook.DefaultTimeout}}
	f.addFlags(flags)
	flags.StringVar(&f.fleet, "fleet", "", "the fleet's `name` "+fleetDefault)
	flags.DurationVar(&f.wait, "wait", hook.DefaultWait, "how long a call that needs an approver waits for one; 0 denies it at once")
	return f
}

func (f *hookFlags) fleetName() string { return cmp.Or(f.fleet, envFleet()) }

func (f *hookFlags) checkTimeout() error {
	if f.timeout <= 0 || f.timeout > maxHookTimeout {
		return fmt.Errorf("--timeout must be above 0 and at most %s, to answer before the host gives up", maxHookTimeout)
	}
	if f.wait < 0 || f.wait > hook.MaxWait {
		return fmt.Errorf("--wait must be from 0 to %s, to answer before the host gives up", hook.MaxWait)
	}
	return nil
}

func (f *hookFlags) dial() (*client.Client, error) {
	addr, opts, err := f.resolve()
	if err != nil {
		return nil, err
	}
	return client.Dial(addr, opts)
}

func newHookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hook " + hook.JoinHosts("|"),
		Short: "Answer one hook event of a coding agent",
		Long: "Answer one hook event of " + hostTitles() + `, read from standard input.
"charter install" sets a project up to call it. A fault is answered too, so the exit status is 0.`,
		ValidArgs: hostNames(),
		// On a bad flag cobra would exit with 1, and the host would run the tool.
		DisableFlagParsing: true,
	}
	flags := addHookFlags(cmd.Flags())
	scope := cmd.Flags().String(install.ScopeFlag, "", "set by install: `machine` or user, for a hook that governs every project")
	cmd.Flags().String(install.ProjectsFlag, "", "set by install: the `folder` that records which projects this hook governs, and how")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		debug.SetGCPercent(400) // The process is too brief to gain from frequent collections.
		cmd.Flags().SetOutput(io.Discard)
		usage := cmp.Or(cmd.Flags().Parse(args), flags.checkTimeout())
		if help, _ := cmd.Flags().GetBool("help"); help {
			return cmd.Help()
		}
		if usage == nil && cmd.Flags().NArg() != 1 {
			usage = errors.New("it takes one host, " + oneOf(hostNames()))
		}
		if usage == nil && !slices.Contains([]string{"", "machine", "user"}, *scope) {
			usage = errors.New("--scope is machine or user")
		}
		host := hook.Host(cmd.Flags().Arg(0))
		if usage != nil {
			// The fault must be answered in the shape of the host that was meant, where that can be told.
			host = hook.Hosts()[max(0, slices.IndexFunc(hostNames(), func(name string) bool { return slices.Contains(args, name) }))]
			return hook.Run(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), faultConfig(host, fmt.Errorf("the hook's command line is wrong: %w", usage)))
		}
		return answerEvent(cmd, host, flags, install.Command{Program: os.Args[0], Args: args[1:]})
	}
	return cmd
}

// answerEvent judges an event if it is this hook's turn, with the flags of the project that it belongs to.
func answerEvent(cmd *cobra.Command, host hook.Host, flags *hookFlags, self install.Command) error {
	glimpse, event := host.Glance(cmd.InOrStdin(), flags.timeout)
	turn, err := install.TakeTurn(host, self, glimpse)
	if !turn.Judge {
		return nil
	}
	if err == nil && turn.Project != nil {
		flags, err = parseHookFlags(turn.Project.Args)
		if err == nil && turn.Project.Program != "" {
			if err = flags.admitEvent(glimpse.Session); err == nil {
				return turn.Project.Delegate(cmd.Context(), host, event, cmd.OutOrStdout(), cmd.ErrOrStderr())
			}
		}
	}
	config := hookConfig(host, flags.dial)
	config.Fleet, config.Timeout, config.Workspace, config.Admit = flags.fleetName(), flags.timeout, turn.Workspace, flags.admitEvent
	config.Wait = flags.wait
	if err != nil {
		config = faultConfig(host, err)
	}
	if glimpse.Probe {
		return hook.AnswerProbe(cmd.Context(), cmd.OutOrStdout(), config)
	}
	return hook.Run(cmd.Context(), event, cmd.OutOrStdout(), config)
}

// hookConfig has what the hook needs of this machine. It needs that in a fault too, to see that a prompt calls a skill.
func hookConfig(host hook.Host, connect func() (*client.Client, error)) hook.Config {
	config := hook.Config{Host: host, Connect: connect, SkillDigest: digestSkillFolder, Frontmatter: frontmatterList}
	if cache, err := os.UserCacheDir(); err == nil {
		config.NotesDir = filepath.Join(cache, "charter", "hook")
	}
	return config
}

// faultConfig has the hook answer any event with a fault.
func faultConfig(host hook.Host, err error) hook.Config {
	return hookConfig(host, func() (*client.Client, error) { return nil, err })
}

// parseHookFlags reads the flags that an install has recorded.
func parseHookFlags(args []string) (*hookFlags, error) {
	set := pflag.NewFlagSet("hook", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	flags := addHookFlags(set)
	if err := cmp.Or(set.Parse(args), flags.checkTimeout()); err != nil {
		return flags, fmt.Errorf("the hook's flags are wrong: %w; install the hooks again", err)
	}
	return flags, nil
}

func digestSkillFolder(dir string) (string, error) {
	files, err := constitution.ReadSkill(dir)
	return model.DigestFiles(files), err
}
