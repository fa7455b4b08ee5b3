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
	var dataDir string
	cmd := &cobra.Command{
		Use:   "decisions",
		Short: "Measure whole sessions, and committed decisions a second, beside OPA and Cerbos",
		Long: `Measure whole sessions, and committed decisions a second, beside OPA and Cerbos. It needs Linux.

Each contender runs as a process of its own on loopback, Charter with a private PostgreSQL that
syncs every commit. A wrong verdict, or a decision missing from the ledger, fails the run.

Scenarios:
  sessions  whole sessions of real commands beside checks alone: in shared workspaces, on two
            replicas, and as a lone caller in another fleet feels them
  open      the server's peak memory with many sessions open
  compare   Charter beside the peers that are given, and the bytes stored for a decision
  single    the same with one caller, in rounds a third as long
  scale     fleets, rules, ledger, replicas and pipelines beside a plain server;
            each can be named alone, and ledger needs about 1 kB of disk an entry
  soak      one long run, for the server's peak memory`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			options.Progress = cmd.ErrOrStderr()
			if dataDir != "" {
				turns, err := readTurns(dataDir)
				if err != nil {
					return err
				}
				options.Steps = stepsOf(turns)
			}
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
	flags.StringVar(&dataDir, "data", "", "the `folder` that holds real-turns.jsonl")
	flags.IntVar(&options.GOGC, "gogc", 100, "GOGC for Charter and the peers alike, in the scenarios compare and single")
	flags.IntVar(&options.Open, "open", 10_000, "sessions in the open scenario")
	flags.StringSliceVar(&options.Scenarios, "scenarios", []string{"sessions", "open", "compare"}, "any of "+strings.Join(load.Scenarios, ", "))
	flags.Uint64Var(&options.Seed, "seed", 1, "the workload's seed")
	flags.IntVar(&options.Rules, "rules", 650, "rules in the workload")
	flags.IntSliceVar(&options.Callers, "callers", []int{32, 64}, "numbers of callers, each with one call in flight; open, scale and soak use the largest")
	flags.IntVar(&options.Rounds, "rounds", 5, "rounds for each contender, after one to warm up")
	flags.DurationVar(&options.Round, "round", 1500*time.Millisecond, "the length of a round")
	flags.DurationVar(&options.Soak, "soak", 5*time.Minute, "the length of the soak scenario")
	flags.IntVar(&options.Fleets, "fleets", 100, "fleets in the fleets scenario")
	flags.IntVar(&options.ManyRules, "many-rules", 6500, "rules in the rules scenario")
	flags.IntVar(&options.Entries, "entries", 5_000_000, "entries in the ledger scenario")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// stepsOf lists the tool calls that have a result, in order.
func stepsOf(turns []turn) (steps []load.Step) {
	for _, t := range turns {
		actions := map[int]*turnAction{}
		for _, event := range t.Events {
			if event.Action != nil {
				actions[event.Call] = event.Action
			} else if action := actions[event.Call]; action != nil && event.Result != nil {
				steps = append(steps, load.Step{Action: action.model(), Result: event.Result.model(), Message: t.Message})
			}
		}
	}
	return steps
}
