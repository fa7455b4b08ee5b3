package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// runCount counts what the evidence gate makes of the test runs in recorded turns.
type runCount struct {
	gate *evidence.Gate
	// runnerWords and failureWords are loose signs of a test run and of a failure that are independent of the gate's parsers.
	runnerWords, failureWords *regexp.Regexp
	misses                    io.Writer

	statuses                map[model.RunStatus]int
	reasons                 map[string]int
	unrecognised, redPasses int
}

func newRunsCommand() *cobra.Command {
	var listMisses bool
	cmd := &cobra.Command{
		Use:   "runs DATA_DIR",
		Short: "Count the test runs in real-turns.jsonl that the evidence gate can judge",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			turns, err := readTurns(args[0])
			if err != nil {
				return err
			}
			count := &runCount{
				gate: evidence.NewGate(&model.Constitution{}), misses: io.Discard,
				runnerWords:  regexp.MustCompile(`(?m)(?:^|[;&|] *|=\S+ )(?:go test|(?:mise run|make|just) test)\b`),
				failureWords: regexp.MustCompile(`(?m)(?:^|\] )\s*(?:--- FAIL|FAIL\b|panic:)`),
				statuses:     map[model.RunStatus]int{}, reasons: map[string]int{},
			}
			if listMisses {
				count.misses = cmd.OutOrStdout()
			}
			for i := range turns {
				count.replay(cmd.Context(), &turns[i])
			}
			count.print(cmd.OutOrStdout())
			return nil
		},
	}
	cmd.Flags().BoolVar(&listMisses, "misses", false, "list the runs that are unrecognised, have no verdict, or pass beside a failure")
	return cmd
}

func (c *runCount) replay(ctx context.Context, t *turn) {
	actions := map[int]model.Action{}
	for _, event := range t.Events {
		if event.Action != nil {
			actions[event.Call] = event.Action.model()
		}
		if result := event.Result; result != nil {
			c.judge(ctx, t.ID, actions[event.Call], result.model())
		}
	}
}

func (c *runCount) judge(ctx context.Context, id int, action model.Action, result model.Result) {
	effects := shell.Analyze(ctx, action, turnsRoot, nil)
	decision := &model.Decision{Action: action, Facts: c.gate.Observe(action, &effects, turnsRoot)}
	miss := func(kind, why string) {
		fmt.Fprintf(c.misses, "%s\t%d\t%.240q\t%s\t%q\n", kind, id, action.Command, why, result.Output[max(0, len(result.Output)-160):])
	}
	runs := c.gate.Assess(decision, result).Runs
	if len(runs) == 0 && c.runnerWords.MatchString(action.Command) {
		c.unrecognised++
		miss("unrecognised", "")
	}
	for _, run := range runs {
		c.statuses[run.Status]++
		switch {
		case run.Status == model.RunUnknown:
			c.reasons[run.Reason]++
			miss("no verdict", run.Reason)
		case run.Status == model.RunPassed && c.failureWords.MatchString(result.Output):
			c.redPasses++
			miss("pass beside a failure", "")
		}
	}
}

func (c *runCount) print(out io.Writer) {
	printRunCounts(out, c.statuses, c.unrecognised)
	fmt.Fprintf(out, "passes whose output shows a failure: %d\n", c.redPasses)
	byCount := func(a, b string) int { return cmp.Or(c.reasons[b]-c.reasons[a], cmp.Compare(a, b)) }
	for _, reason := range slices.SortedFunc(maps.Keys(c.reasons), byCount) {
		fmt.Fprintf(out, "%5d  %s\n", c.reasons[reason], reason)
	}
}

func printRunCounts(out io.Writer, statuses map[model.RunStatus]int, unrecognised int) {
	passed, failed, unknown := statuses[model.RunPassed], statuses[model.RunFailed], statuses[model.RunUnknown]
	fmt.Fprintf(out, "test runs recognised: %d (%d passed, %d failed, %d with no verdict)\n", passed+failed+unknown, passed, failed, unknown)
	fmt.Fprintf(out, "commands that look like a test run and were not recognised: %d\n", unrecognised)
}
