package cli

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/store/localpg"
)

func newSQLCommand() *cobra.Command {
	var db database
	var query string
	cmd := &cobra.Command{
		Use:     "sql [-c QUERY] [-- PSQL-ARGUMENTS]",
		Short:   "Open psql on Charter's database",
		Example: "  charter sql -c 'SELECT * FROM audit.approval_history'",
		Args:    cobra.ArbitraryArgs,
	}
	db.addFlags(cmd.Flags())
	cmd.Flags().StringVarP(&query, "command", "c", "", "run this `query` and exit")
	return local(cmd, func(out *printer, args []string) error {
		psql, err := localpg.FindProgram("psql")
		if err != nil {
			return err
		}
		if query, err = queryFor(query, out.json); err != nil {
			return err
		}
		databaseURL, stop, err := db.locate(cmd.Context())
		if err != nil {
			return err
		}
		defer stop()
		if out.json {
			args = append(args, "--no-psqlrc", "--tuples-only", "--no-align")
		}
		if query != "" {
			args = append(args, "--command", query)
		}
		return runPsql(psql, databaseURL, args, out)
	})
}

func queryFor(query string, asJSON bool) (string, error) {
	switch {
	case !asJSON:
		return query, nil
	case query == "":
		return "", errors.New("--json needs a query: give -c")
	}
	return "SELECT coalesce(json_agg(result), '[]') FROM (" + strings.TrimRight(query, "; \t\n") + "\n) AS result", nil
}

func runPsql(program, databaseURL string, args []string, out *printer) error {
	target, env, err := localpg.PsqlTarget(databaseURL)
	if err != nil {
		return err
	}
	psql := exec.Command(program, append([]string{"--dbname", target}, args...)...)
	psql.Stdin, psql.Stdout, psql.Stderr, psql.Env = os.Stdin, out.stdout, out.stderr, append(os.Environ(), env...)
	// Ctrl-C is for psql, which cancels its query and goes on.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	err = psql.Run()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitCode(failed.ExitCode())
	}
	return err
}
