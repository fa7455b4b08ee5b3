package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
)

// group returns a command that only holds others. Left to cobra, a misspelt subcommand would
// print the help and succeed.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:                        use,
		Short:                      short,
		SuggestionsMinimumDistance: 2,
		FParseErrWhitelist:         cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			hint := "see " + cmd.CommandPath() + " --help"
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				hint = "did you mean " + strings.Join(near, " or ") + "?"
			}
			return fmt.Errorf("unknown command %q for %q; %s", args[0], cmd.CommandPath(), hint)
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

// local gives cmd a body that needs no server. Unless cmd sets Args, it takes the arguments that its usage line names.
func local(cmd *cobra.Command, run func(out *printer, args []string) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = argsInUsage(cmd.Use)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out := newPrinter(cmd)
		return cmp.Or(run(out, args), out.err)
	}
	return cmd
}

// remoteFunc is the body of a command that calls the server.
type remoteFunc func(ctx context.Context, c *client.Client, out *printer, args []string) error

// remote gives cmd the connection flags and run as its body. With no token given it acts as the local admin,
// unless it runs under a governed agent: see tokenPath.
func remote(cmd *cobra.Command, run remoteFunc) *cobra.Command {
	return remoteAs(datadir.AdminTokenFile, cmd, run)
}

// remoteAs is remote with another token file of the data folder.
func remoteAs(localToken string, cmd *cobra.Command, run remoteFunc) *cobra.Command {
	conn := &connection{localToken: localToken}
	conn.addFlags(cmd.Flags())
	return local(cmd, func(out *printer, args []string) error {
		if err := refuseEmpty(cmd, "addr", "token-file", "data-dir", "fleet", "session", "checkpoint"); err != nil {
			return err
		}
		conn.command = strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
		if err := conn.refuseAgentsAnswer(); err != nil {
			return err
		}
		addr, opts, err := conn.resolve()
		if err != nil {
			return err
		}
		c, err := client.Dial(addr, opts)
		if err != nil {
			return err
		}
		defer c.Close()
		return explainMissingFleet(cmd, explainUnreachable(addr, run(cmd.Context(), c, out, args)))
	})
}

// argsInUsage checks for the arguments that a usage line names before its first flag.
func argsInUsage(use string) cobra.PositionalArgs {
	names := strings.Fields(use)[1:]
	if at := slices.IndexFunc(names, func(name string) bool { return name[0] == '-' || name[0] == '(' }); at >= 0 {
		names = names[:at]
	}
	if len(names) == 0 {
		return cobra.NoArgs
	}
	return takes(names...)
}

// takes checks a command's arguments against their names. A name in brackets may be left out, and
// one that ends in "..." may be repeated.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		usage := "usage: " + strings.TrimSuffix(cmd.UseLine(), " [flags]")
		last := names[len(names)-1]
		if len(args) > len(names) && !strings.HasSuffix(last, "...") {
			return fmt.Errorf("unexpected argument %q (quote text that has spaces); %s", args[len(names)], usage)
		}
		for i, name := range names {
			if i >= len(args) && !strings.HasPrefix(name, "[") {
				return fmt.Errorf("%s is missing; %s", strings.TrimSuffix(name, "..."), usage)
			}
			// An unset shell variable must not turn into "this folder" or "the default".
			if i < len(args) && args[i] == "" {
				return fmt.Errorf("%s is empty; %s", strings.Trim(name, "[]."), usage)
			}
		}
		return nil
	}
}

func optionalArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
