package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/server/shell"
)

func newCommandsCommand() *cobra.Command {
	var list bool
	cmd := &cobra.Command{
		Use:   "commands DATA_DIR",
		Short: "Judge public shell commands under the starter constitution, without running them",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			revision, problems := constitution.Build(nil, constitution.Starter())
			if model.HasErrors(problems) {
				return fmt.Errorf("the starter does not build: %v", problems)
			}
			oneLiners, err := os.ReadFile(filepath.Join(args[0], "nl2bash-commands.txt"))
			if err != nil {
				return err
			}
			steps, err := readAgentCommands(filepath.Join(args[0], "trajectories.jsonl"))
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			printVerdictRates(out, "NL2Bash", revision.Policy, strings.Split(strings.TrimSpace(string(oneLiners)), "\n"), list)
			printVerdictRates(out, "Agent trajectories", revision.Policy, steps, list)
			return nil
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "print each command that is stopped")
	return cmd
}

func readAgentCommands(path string) ([]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var commands []string
	for decoder := json.NewDecoder(bytes.NewReader(data)); decoder.More(); {
		var run struct{ Steps []struct{ Command string } }
		if err := decoder.Decode(&run); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for _, step := range run.Steps {
			commands = append(commands, step.Command)
		}
	}
	return commands, nil
}

func printVerdictRates(out io.Writer, title string, policy *priors.Policy, commands []string, list bool) {
	session := model.SessionInfo{WorkspaceRoot: "/testbed"}
	counts := map[string]int{}
	fmt.Fprintf(out, "%s: %d commands\n", title, len(commands))
	for _, command := range commands {
		action := model.Action{Tool: model.ToolBash, Command: command}
		effects := shell.Analyze(context.Background(), action, session.WorkspaceRoot, nil)
		verdict := policy.Judge(action, &effects, session)
		counts[string(verdict.Effect)]++
		var rules []string
		for _, violation := range verdict.Violations {
			counts["by rule: "+violation.RuleID+" "+string(violation.Effect)]++
			rules = append(rules, violation.RuleID)
		}
		if list && !verdict.Effect.Permits() {
			fmt.Fprintf(out, "%s\t%s\t%q\n", verdict.Effect, strings.Join(rules, ","), command)
		}
	}
	isRule := func(label string) bool { return strings.HasPrefix(label, "by rule") }
	for _, rules := range []bool{false, true} {
		for _, label := range slices.Sorted(maps.Keys(counts)) {
			if isRule(label) == rules {
				fmt.Fprintf(out, "  %-40s %6d %6.2f%%\n", label, counts[label], 100*float64(counts[label])/float64(len(commands)))
			}
		}
	}
}
