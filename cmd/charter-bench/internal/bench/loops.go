package bench

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/server/shell"
)

func newLoopsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "loops DATA_DIR",
		Short: "Count how often public sessions repeat an action that keeps failing",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			starter, err := buildStarter()
			if err != nil {
				return err
			}
			turns, err := readTurns(args[0])
			if err != nil {
				return err
			}
			runs, err := readTrajectories(args[0])
			if err != nil {
				return err
			}
			gate := evidence.NewGate(starter.Constitution)
			countLoops(cmd.Context(), cmd.OutOrStdout(), gate, "Real turns", turnsRoot, turns)
			countLoops(cmd.Context(), cmd.OutOrStdout(), gate, "Agent trajectories", "/testbed", asTurns(runs))
			return nil
		},
	}
}

func asTurns(runs []trajectory) []turn {
	turns := make([]turn, len(runs))
	for i, run := range runs {
		for call, step := range run.Steps {
			turns[i].Events = append(turns[i].Events,
				turnEvent{Call: call, Action: &turnAction{Tool: model.ToolBash, Command: step.Command}},
				turnEvent{Call: call, Result: &turnResult{ExitCode: step.Exit, Output: step.OutputTail}})
		}
	}
	return turns
}

// countLoops knows no times, so a pause ends no loop here.
func countLoops(ctx context.Context, out io.Writer, gate *evidence.Gate, title, root string, turns []turn) {
	var calls, failed int
	var repeats [3]int
	for _, turn := range turns {
		loops, decided := priors.Loops{}, map[int]*model.Decision{}
		for _, event := range turn.Events {
			if event.Action != nil {
				action := event.Action.model()
				effects := shell.Analyze(ctx, action, root, nil)
				d := &model.Decision{Action: evidence.Redact(action, &effects, nil), Facts: gate.Observe(action, &effects, root)}
				for i := range min(len(repeats), loops.Failures("", &d.Action, time.Time{})) {
					repeats[i]++
				}
				loops.Ran("", d, time.Time{})
				decided[event.Call], calls = d, calls+1
			} else if d := decided[event.Call]; d != nil && event.Result != nil {
				failure := gate.Assess(d, event.Result.model()).Failure
				if loops.Ended("", &d.Action, failure, time.Time{}); failure != 0 {
					failed++
				}
			}
		}
	}
	fmt.Fprintf(out, "%s: %d calls, of which %d failed. Calls that meet failed: 1, 2 and 3: %v\n", title, calls, failed, repeats)
}
