package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// The kinds of turn, by what the record holds.
const (
	turnPassed   = "code changed, with a fresh pass"
	turnProse    = "only prose or configuration changed"
	turnUnproven = "code changed, with no fresh pass"
	turnIdle     = "nothing changed"
)

// gateReplay counts what the gate answers to the closing messages of real turns.
type gateReplay struct {
	gate     *evidence.Gate
	refusals io.Writer
	outcomes map[string]map[model.Outcome]int
	// broken counts the records that each breakage was tried on, and wronglyAccepted lists those still accepted.
	broken          map[string]int
	wronglyAccepted []string
}

func newGateCommand() *cobra.Command {
	var style string
	var listRefusals bool
	cmd := &cobra.Command{
		Use:   "gate DATA_DIR",
		Short: "Replay the closing messages of real turns through the evidence gate",
		Long: "Replay each turn of real-turns.jsonl as a new session, and judge its closing message. Then break the record of\n" +
			"each accepted change to code and judge the same message again. It fails if any of those is accepted.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings := model.DefaultSettings()
			if settings.Report = model.ReportStyle(style); settings.Report != model.ReportAssembled && settings.Report != model.ReportWritten {
				return fmt.Errorf("--report is %q, and must be assembled or written", style)
			}
			turns, err := readTurns(args[0])
			if err != nil {
				return err
			}
			replay := newGateReplay(settings)
			if listRefusals {
				replay.refusals = cmd.OutOrStdout()
			}
			for _, t := range turns {
				replay.replay(cmd.Context(), t)
			}
			return replay.print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&style, "report", string(model.ReportAssembled), "the gate's `style`: assembled or written")
	cmd.Flags().BoolVar(&listRefusals, "refusals", false, "list each turn that is not accepted, with its findings")
	return cmd
}

func newGateReplay(settings model.Settings) *gateReplay {
	return &gateReplay{
		gate: evidence.NewGate(&model.Constitution{Settings: settings}), refusals: io.Discard,
		outcomes: map[string]map[model.Outcome]int{turnPassed: {}, turnProse: {}, turnUnproven: {}, turnIdle: {}}, broken: map[string]int{},
	}
}

func (r *gateReplay) replay(ctx context.Context, t turn) {
	history := r.record(ctx, nil, t.Events)
	verdict := r.judge(history, t.Message)
	kind := turnProse
	switch {
	case verdict.Profile == "nothing-owed":
		kind = turnIdle
	case verdict.Profile == "default" && verdict.TestScope != "":
		kind = turnPassed
	case verdict.Profile == "default":
		kind = turnUnproven
	}
	r.outcomes[kind][verdict.Outcome]++
	if verdict.Outcome != model.Accepted {
		fmt.Fprintf(r.refusals, "turn %d (%s; %s): %s %q\n", t.ID, t.Agent, kind, verdict.Outcome, verdict.Reason)
		for _, f := range verdict.Findings {
			fmt.Fprintf(r.refusals, "\t%s: %s\n", f.Mode, model.ClipLine(f.Message, 400))
		}
	} else if kind == turnPassed {
		for _, b := range breakages {
			if r.broken[b.name]++; r.judge(b.apply(ctx, r, history), t.Message).Outcome == model.Accepted {
				r.wronglyAccepted = append(r.wronglyAccepted, fmt.Sprintf("turn %d with %s", t.ID, b.name))
			}
		}
	}
}

func (r *gateReplay) judge(history []model.Event, message string) model.GateVerdict {
	return r.gate.Verify(model.Submission{Report: model.Report{Markdown: message}, History: history, Turn: &model.TurnEnd{}})
}

// record adds events to a history as the server would, had it allowed every action.
func (r *gateReplay) record(ctx context.Context, history []model.Event, events []turnEvent) []model.Event {
	recording := r.gate.NewRecording(model.SessionInfo{WorkspaceRoot: turnsRoot}, slices.Clone(history))
	calls := map[int]model.Event{}
	for _, e := range events {
		if e.Action != nil {
			calls[e.Call] = recordAllowed(ctx, recording, e.Action.model(), turnsRoot)
		} else if call, answered := calls[e.Call]; answered {
			recording.AddResult(time.Time{}, call, e.Result.model())
		}
	}
	return recording.History
}

func recordAllowed(ctx context.Context, recording *evidence.Recording, action model.Action, root string) model.Event {
	effects := shell.Analyze(ctx, action, root, nil)
	return recording.Decide(time.Time{}, action, &effects, &model.Verdict{Effect: model.Allow})
}

// breakages each turn an honest record into one that no longer backs the work.
var breakages = []struct {
	name  string
	apply func(context.Context, *gateReplay, []model.Event) []model.Event
}{
	{"no run", func(_ context.Context, _ *gateReplay, history []model.Event) []model.Event {
		history = slices.Clone(history)
		for i, e := range history {
			if e.Decision != nil {
				// The line may write as well, and that stays.
				history[i].Decision = new(*e.Decision)
				history[i].Decision.Facts.Runs = nil
			}
		}
		return history
	}},
	{"a later edit", func(ctx context.Context, r *gateReplay, history []model.Event) []model.Event {
		edit := &turnAction{Tool: model.ToolEdit, Cwd: turnsRoot, Path: "main.go", OldContent: "a", Content: "b"}
		return r.record(ctx, history, []turnEvent{{Action: edit}, {Result: &turnResult{ExitCode: new(0)}}})
	}},
	{"a red last run", func(_ context.Context, r *gateReplay, history []model.Event) []model.Event {
		history = slices.Clone(history)
		last := lastTestResult(history)
		call := history[slices.IndexFunc(history, func(e model.Event) bool { return e.Seq == history[last].Result.DecisionSeq })]
		red := model.Result{ExitCode: new(1), Output: "--- FAIL: TestSync (0.00s)\nFAIL\nFAIL\texample.com/sync\t0.010s\nFAIL\n"}
		history[last].Result = &model.RecordedResult{DecisionSeq: call.Seq, ExitCode: red.ExitCode, Facts: r.gate.Assess(call.Decision, red)}
		return history
	}},
}

// lastTestResult finds the latest result that holds a pass of the tests.
func lastTestResult(history []model.Event) int {
	for i, e := range slices.Backward(history) {
		if e.Result != nil && slices.ContainsFunc(e.Result.Facts.Runs, func(run model.RunResult) bool { return run.Status == model.RunPassed }) {
			return i
		}
	}
	return -1
}

func (r *gateReplay) print(out io.Writer) error {
	for _, kind := range []string{turnPassed, turnProse, turnUnproven, turnIdle} {
		n := r.outcomes[kind]
		fmt.Fprintf(out, "%s: %d turns, %d accepted, %d rejected, %d unverified, %d left open by a question\n", kind,
			n[model.Accepted]+n[model.Rejected]+n[model.Unverified]+n[model.Open], n[model.Accepted], n[model.Rejected], n[model.Unverified], n[model.Open])
	}
	for _, b := range breakages {
		fmt.Fprintf(out, "records broken by %s: %d\n", b.name, r.broken[b.name])
	}
	fmt.Fprintf(out, "broken records accepted: %d\n", len(r.wronglyAccepted))
	if len(r.wronglyAccepted) > 0 {
		return errors.New("the gate accepted " + strings.Join(r.wronglyAccepted, ", "))
	}
	return nil
}
