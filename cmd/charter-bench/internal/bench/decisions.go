package bench

import (
	"encoding/json"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/cmd/charter-bench/internal/load"
)

func newDecisionsCommand() *cobra.Command {
	var options load.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "decisions",
		Short: "Measure committed decisions a second, beside OPA and Cerbos",
		Long: `Measure committed decisions a second, beside OPA and Cerbos. It needs Linux.

Each contender runs as a process of its own on loopback, Charter with a private PostgreSQL that
syncs every commit. A wrong verdict, or a decision missing from the ledger, fails the run.

Scenarios:
  compare   Charter beside the peers that are given, and the bytes stored for a decision
  single    the same with one caller, in rounds a third as long
  scale     fleets, rules, ledger, replicas and pipelines beside a plain server, in rounds two thirds
            as long; each can be named alone, and ledger needs about 1 kB of disk an entry
  soak      one long run, for the server's peak memory`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			options.Progress = cmd.ErrOrStderr()
			report, err := load.Run(ctx, options)
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(report)
			}
			return report.Print(cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Charter, "charter", "charter", "the charter `program`")
	flags.StringVar(&options.OPA, "opa", "", "the opa `program`, to compare with")
	flags.StringVar(&options.Cerbos, "cerbos", "", "the cerbos `program`, to compare with")
	flags.StringVar(&options.Dir, "dir", "", "a `folder` on the disk to measure (default: the temporary folder)")
	flags.StringSliceVar(&options.Scenarios, "scenarios", []string{"compare", "single"}, "any of "+strings.Join(load.Scenarios, ", "))
	flags.Uint64Var(&options.Seed, "seed", 1, "the workload's seed")
	flags.IntVar(&options.Rules, "rules", 650, "rules in the workload")
	flags.IntVar(&options.Callers, "callers", 64, "callers, each with one call in flight")
	flags.IntVar(&options.Rounds, "rounds", 5, "rounds for each contender, after one to warm up")
	flags.DurationVar(&options.Round, "round", 4500*time.Millisecond, "the length of a round")
	flags.DurationVar(&options.Soak, "soak", 5*time.Minute, "the length of the soak scenario")
	flags.IntVar(&options.Fleets, "fleets", 100, "fleets in the fleets scenario")
	flags.IntVar(&options.ManyRules, "many-rules", 6500, "rules in the rules scenario")
	flags.IntVar(&options.Entries, "entries", 5_000_000, "entries in the ledger scenario")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
