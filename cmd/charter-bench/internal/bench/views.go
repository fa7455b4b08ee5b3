package bench

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/migrations"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/localpg"
	"github.com/charter-governance/charter/store/sampleledger"
)

type viewsOptions struct {
	small, large, perDay, rounds int
	dir                          string
}

func newViewsCommand() *cobra.Command {
	var options viewsOptions
	cmd := &cobra.Command{
		Use:   "views GUIDE",
		Short: "Time the queries of docs/guides/audit.md, and the API's lists, on a small and a large ledger",
		Long: `Time the queries of docs/guides/audit.md, and the API's lists, on a small and a large ledger.

Each ledger is made up, in a private PostgreSQL of its own, and needs about 1 kB of disk an entry.
Both have the same recent past. They are made in the released schema, and their upgrade is timed too.
A query runs as the database's owner, and as a SQL login of one fleet.
The sizes take turns, and each time is the best of the rounds. Unlike time, the ratio of pages read
does not depend on the machine.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.small < 20_000 || options.large < options.small || options.perDay < 1 || options.rounds < 1 {
				return errors.New("--small must be at least 20000 and at most --large, and --per-day and --rounds at least 1")
			}
			guide, err := os.ReadFile(args[0])
			if err != nil {
				return err
			}
			questions, err := sampleledger.Questions(string(guide))
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			var ledgers [2]*filledLedger
			for i, entries := range []int{options.small, options.large} {
				cmd.PrintErrf("Filling a ledger with %d entries.\n", entries)
				ledgers[i] = &filledLedger{}
				defer ledgers[i].close()
				if err := ledgers[i].fill(ctx, cmd, options, entries); err != nil {
					return err
				}
			}
			return timeViews(ctx, cmd.OutOrStdout(), ledgers, questions, options)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&options.small, "small", 500_000, "entries in the small ledger")
	flags.IntVar(&options.large, "large", 5_000_000, "entries in the large ledger")
	flags.IntVar(&options.perDay, "per-day", 20_000, "entries a day")
	flags.IntVar(&options.rounds, "rounds", 5, "rounds for a question about the whole history; the others get ten times as many")
	flags.StringVar(&options.dir, "dir", "", "a `folder` for the databases (default: the temporary folder)")
	return cmd
}

type filledLedger struct {
	store        *store.Store
	owner, login *pgx.Conn
	closers      []func()
}

func (l *filledLedger) fill(ctx context.Context, cmd *cobra.Command, options viewsOptions, entries int) error {
	dir, err := os.MkdirTemp(options.dir, "charter-bench-")
	if err != nil {
		return err
	}
	postgres, err := localpg.Start(ctx, localpg.Options{Dir: dir, Disposable: true})
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	l.closers = append(l.closers, postgres.Stop)
	if _, _, err := migrations.UpTo(ctx, postgres.URL(), releasedSchema); err != nil {
		return err
	}
	if l.owner, err = l.connect(ctx, postgres.URL()); err != nil {
		return err
	}
	if err := sampleledger.Fill(ctx, l.owner, entries, options.perDay); err != nil {
		return err
	}
	if err := timeUpgrade(ctx, cmd.OutOrStdout(), cmd.ErrOrStderr(), postgres.URL(), l.owner, entries); err != nil {
		return err
	}
	if l.store, err = store.Open(ctx, postgres.URL()); err != nil {
		return err
	}
	l.closers = append(l.closers, l.store.Close)
	_, password, err := l.store.CreateSQLLogin(ctx, model.System, store.SQLLogin{Name: "lead", FleetScope: model.FleetScope{Fleets: []string{"default"}}})
	if err != nil {
		return err
	}
	l.login, err = l.connect(ctx, l.store.LoginURL("lead", password))
	return err
}

func (l *filledLedger) connect(ctx context.Context, url string) (*pgx.Conn, error) {
	conn, err := pgx.Connect(ctx, url)
	if err == nil {
		l.closers = append(l.closers, func() { _ = conn.Close(context.WithoutCancel(ctx)) })
	}
	return conn, err
}

func (l *filledLedger) close() {
	for _, closer := range slices.Backward(l.closers) {
		closer()
	}
}
