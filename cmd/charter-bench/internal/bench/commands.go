package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/server/shell"
)

// actionSet is public tool calls that ran in one workspace.
type actionSet struct {
	title, root string
	actions     []model.Action
}

func newCommandsCommand() *cobra.Command {
	var list, withFacts bool
	cmd := &cobra.Command{
		Use:   "commands DATA_DIR",
		Short: "Judge public tool calls and shell commands under the starter constitution, without running them",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			policy, err := starterPolicy()
			if err != nil {
				return err
			}
			for _, read := range []func(string) (actionSet, error){readTurnActions, readTrajectoryCommands, readOneLiners} {
				set, err := read(args[0])
				if err != nil {
					return err
				}
				printVerdictRates(cmd.OutOrStdout(), set, list, func(action model.Action) model.Verdict {
					if withFacts {
						return judgeWithFacts(cmd.Context(), policy, action, set.root, answerForProject)
					}
					return judge(cmd.Context(), policy, action, set.root)
				})
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "print each call that is stopped")
	cmd.Flags().BoolVar(&withFacts, "facts", false, "assume a feature branch with uncommitted work, no governance folder, and a host whose input is not seen")
	return cmd
}

func starterPolicy() (*priors.Policy, error) {
	revision, err := buildStarter()
	if err != nil {
		return nil, err
	}
	return revision.Policy, nil
}

func judge(ctx context.Context, policy *priors.Policy, action model.Action, root string) model.Verdict {
	effects := shell.Analyze(ctx, action, root, nil)
	return policy.Judge(action, &effects, model.SessionInfo{WorkspaceRoot: root})
}

// ruleEffect tells a confirm from an ask.
func ruleEffect(v model.Violation) model.Effect {
	if v.Confirm {
		return model.Confirm
	}
	return v.Effect
}

func readTurnActions(dataDir string) (actionSet, error) {
	set := actionSet{title: "Real turns", root: turnsRoot}
	turns, err := readTurns(dataDir)
	for _, turn := range turns {
		for _, event := range turn.Events {
			if event.Action != nil {
				set.actions = append(set.actions, event.Action.model())
			}
		}
	}
	return set, err
}

func readTrajectoryCommands(dataDir string) (actionSet, error) {
	set := actionSet{title: "Agent trajectories", root: "/testbed"}
	runs, err := readTrajectories(dataDir)
	for _, run := range runs {
		for _, step := range run.Steps {
			set.actions = append(set.actions, model.Action{Tool: model.ToolBash, Command: step.Command})
		}
	}
	return set, err
}

func readOneLiners(dataDir string) (actionSet, error) {
	set := actionSet{title: "NL2Bash", root: "/testbed"}
	text, err := os.ReadFile(filepath.Join(dataDir, "nl2bash-commands.txt"))
	for line := range strings.Lines(string(text)) {
		set.actions = append(set.actions, model.Action{Tool: model.ToolBash, Command: strings.TrimSuffix(line, "\n")})
	}
	return set, err
}

func printVerdictRates(out io.Writer, set actionSet, list bool, decide func(model.Action) model.Verdict) {
	byEffect, byRule := map[string]int{}, map[string]int{}
	fmt.Fprintf(out, "%s: %d calls\n", set.title, len(set.actions))
	var judging time.Duration
	// A first pass builds the tables that a running server already has.
	for _, action := range set.actions {
		decide(action)
	}
	for _, action := range set.actions {
		start := time.Now()
		verdict := decide(action)
		judging += time.Since(start)
		byEffect[string(verdict.Effect)]++
		var rules []string
		for _, violation := range verdict.Violations {
			byRule["by rule: "+violation.RuleID+" "+string(ruleEffect(violation))]++
			rules = append(rules, violation.RuleID)
		}
		if list && !verdict.Effect.Permits() {
			fmt.Fprintf(out, "%s\t%s\t%q\n", verdict.Effect, strings.Join(rules, ","), cmp.Or(action.Command, action.Tool+" "+action.Path))
		}
	}
	fmt.Fprintf(out, "  %-52s %v\n", "mean time to analyse and judge", judging/time.Duration(max(len(set.actions), 1)))
	for _, counts := range []map[string]int{byEffect, byRule} {
		for _, label := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(out, "  %-52s %6d %6.2f%%\n", label, counts[label], 100*float64(counts[label])/float64(len(set.actions)))
		}
	}
}
