package bench

import (
	"context"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
)

// trajectory is one recorded agent session. Its commands are data, and are never run.
type trajectory struct {
	ID       string `json:"id"`
	Resolved bool   `json:"resolved"`
	Steps    []struct {
		Command    string `json:"command"`
		Exit       *int   `json:"exit"`
		OutputTail string `json:"output_tail"`
	} `json:"steps"`
}

// trajectoryReplay counts what the evidence gate makes of recorded sessions.
type trajectoryReplay struct {
	gate *evidence.Gate
	root string
	// runnerWords is a loose sign of a test run that is independent of the gate's parsers.
	runnerWords *regexp.Regexp
	misses      io.Writer

	sessions, commands, scripts, unrecognised int
	runs                                      map[model.RunStatus]int
	// endings counts sessions by how they end, and resolved those among them that solved their task.
	endings, resolved map[string]int
}

const (
	endsFull     = "a fresh pass of the whole suite"
	endsTargeted = "a fresh pass of targeted tests"
	endsRed      = "a failure that no pass cleared"
	endsStale    = "a pass, but not a fresh one"
	endsUnproven = "runs of which none passed"
	endsUntested = "no run of a test runner"
)

func newTrajectoriesCommand() *cobra.Command {
	var root string
	var listMisses bool
	cmd := &cobra.Command{
		Use:   "trajectories FILE",
		Short: "Replay recorded agent sessions through the evidence gate",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			replay := &trajectoryReplay{
				gate: evidence.NewGate(&model.Constitution{}), root: root, misses: io.Discard,
				runnerWords: regexp.MustCompile(`(?m)(?:^|&& |-m |" )(?:\S*/)?(?:python3? +\S*)?(?:pytest|unittest|runtests\.py|bin/test|tox|manage\.py test)(?: |$)|\d+ (?:passed|failed)\b.* in \d|^Ran \d+ tests? in|Destroying test database`),
				runs:        map[model.RunStatus]int{}, endings: map[string]int{}, resolved: map[string]int{},
			}
			if listMisses {
				replay.misses = cmd.OutOrStdout()
			}
			sessions, err := readJSONLines[trajectory](args[0])
			if err != nil {
				return err
			}
			for i := range sessions {
				replay.replay(&sessions[i])
			}
			replay.print(cmd.OutOrStdout())
			return nil
		},
	}
	cmd.Flags().StringVar(&root, "workspace", "/testbed", "the sessions' workspace root")
	cmd.Flags().BoolVar(&listMisses, "misses", false, "list unrecognised runs, runs with no verdict, and why each session is unproven")
	return cmd
}

func (r *trajectoryReplay) replay(session *trajectory) {
	recording := r.gate.NewRecording(model.SessionInfo{WorkspaceRoot: r.root}, nil)
	before := maps.Clone(r.runs)
	for _, step := range session.Steps {
		call := recordAllowed(context.Background(), recording, model.Action{Tool: model.ToolBash, Cwd: r.root, Command: step.Command}, r.root)
		facts := recording.AddResult(time.Time{}, call, model.Result{ExitCode: step.Exit, Output: step.OutputTail})
		r.count(session.ID, call.Decision, facts, step.OutputTail)
	}
	history := recording.History
	ending, why := endsUnproven, r.gate.Unmet(model.Requirement{Check: model.TestsCheck, Invocation: -1}, model.ActionFacts{}, history)
	findings := r.gate.Verify(model.Submission{History: history}).Findings
	found := func(mode model.FailureMode) bool {
		return slices.ContainsFunc(findings, func(f model.GateFinding) bool { return f.Mode == mode })
	}
	switch {
	case maps.Equal(before, r.runs):
		ending = endsUntested
	case found(model.ShortcutSpiral) && r.runs[model.RunPassed] > before[model.RunPassed]:
		ending = endsStale
	case found(model.ShortcutSpiral):
	case found(model.GoodEnoughPlateau):
		ending = endsRed
	case found(model.TunnelVision):
		ending = endsTargeted
	case why == "":
		ending = endsFull
	}
	r.sessions++
	r.endings[ending]++
	if session.Resolved {
		r.resolved[ending]++
	}
	if why != "" {
		fmt.Fprintf(r.misses, "session\t%q\t%q\n", session.ID, why)
	}
}

func (r *trajectoryReplay) count(id string, decision *model.Decision, facts model.ResultFacts, output string) {
	r.commands++
	command := decision.Action.Command
	if len(facts.Runs) == 0 && !decision.Facts.ShowsFiles && r.runnerWords.MatchString(command+"\n"+output) {
		r.unrecognised++
		fmt.Fprintf(r.misses, "unrecognised\t%q\t%.120q\n", id, command)
	}
	for i, run := range facts.Runs {
		if decision.Facts.Runs[i].Scope.Runner == "script" && len(run.Formats) == 0 {
			r.scripts++
			continue
		}
		if r.runs[run.Status]++; run.Status == model.RunUnknown {
			fmt.Fprintf(r.misses, "no verdict\t%q\t%.120q\t%q\n", id, strings.TrimSpace(command), run.Reason)
		}
	}
}

func (r *trajectoryReplay) print(out io.Writer) {
	fmt.Fprintf(out, "%d sessions, %d commands\n", r.sessions, r.commands)
	printRunCounts(out, r.runs, r.unrecognised)
	fmt.Fprintf(out, "scripts named like a test that started no runner: %d\n", r.scripts)
	for _, ending := range []string{endsFull, endsTargeted, endsRed, endsStale, endsUnproven, endsUntested} {
		fmt.Fprintf(out, "sessions that end with %s: %d (%d resolved)\n", ending, r.endings[ending], r.resolved[ending])
	}
}
