package evidence_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

const root = "/repo"

// step is one action with its result; a nil result was never recorded.
type step struct {
	action model.Action
	result *model.Result
	effect model.Effect
	// foreign marks another session in the same workspace.
	foreign bool
	guarded []string
}

func sh(command string, exit int, output string) step {
	return step{action: model.Action{Tool: model.ToolBash, Command: command}, result: &model.Result{ExitCode: &exit, Output: output}}
}

func do(command string) step { return sh(command, 0, "") }

func file(tool, path, old, text string) step {
	return step{action: model.Action{Tool: tool, Path: path, OldContent: old, Content: text}, result: &model.Result{ExitCode: new(0)}}
}

func edit(path string) step               { return file(model.ToolEdit, path, "a", "b") }
func replace(path, old, text string) step { return file(model.ToolEdit, path, old, text) }
func write(path, text string) step        { return file(model.ToolWrite, path, "", text) }

func read(path, text string) step {
	return file(model.ToolRead, path, "", "").with(func(r *model.Result) { r.Output = text })
}

func (s step) with(change func(*model.Result)) step {
	s.result = new(*s.result)
	change(s.result)
	return s
}

func (s step) noExitCode() step            { return s.with(func(r *model.Result) { r.ExitCode = nil }) }
func (s step) background() step            { return s.with(func(r *model.Result) { r.Background = true }) }
func (s step) digest(d string) step        { return s.with(func(r *model.Result) { r.WorkspaceDigest = d }) }
func (s step) junit(report string) step    { return s.with(func(r *model.Result) { r.JUnitXML = report }) }
func (s step) noResult() step              { s.result = nil; return s }
func (s step) as(effect model.Effect) step { s.effect = effect; return s }
func (s step) byOthers() step              { s.foreign = true; return s }
func (s step) guardedBy(check string) step { s.guarded = []string{check}; return s }

// session builds a history as the server does, and passes every fact through its stored form.
type session struct {
	tb      testing.TB
	gate    *evidence.Gate
	history []model.Event
}

func newSession(tb testing.TB, c *model.Constitution, steps ...step) *session {
	s := &session{tb: tb, gate: evidence.NewGate(c)}
	for _, step := range steps {
		if seq := s.check(step); step.result != nil {
			s.record(seq, *step.result)
		}
	}
	return s
}

func (s *session) check(step step) int64 {
	effects := shell.Analyze(context.Background(), step.action, root, nil)
	decision := model.Decision{
		Action: evidence.Redact(step.action, &effects, nil), Effect: model.Allow, Guarded: step.guarded,
		Facts: s.gate.Observe(step.action, &effects, root),
	}
	if step.effect != "" {
		decision.Effect = step.effect
	}
	seq := int64(len(s.history) + 1)
	s.history = append(s.history, model.Event{Seq: seq, Own: !step.foreign, Decision: stored(s.tb, decision)})
	return seq
}

func (s *session) record(seq int64, result model.Result) {
	checked := s.history[seq-1]
	s.history = append(s.history, model.Event{Seq: int64(len(s.history) + 1), Own: checked.Own, Result: stored(s.tb, model.RecordedResult{
		DecisionSeq: seq, ExitCode: result.ExitCode, Background: result.Background, WorkspaceDigest: result.WorkspaceDigest,
		Facts: s.gate.Assess(checked.Decision, result),
	})})
}

func (s *session) verify(report model.Report) model.GateVerdict {
	return s.gate.Verify(model.Submission{Report: report, History: s.history})
}

func stored[T any](tb testing.TB, value T) *T {
	data, err := json.Marshal(value)
	if err != nil {
		tb.Fatal(err)
	}
	var back T
	if err := json.Unmarshal(data, &back); err != nil {
		tb.Fatal(err)
	}
	return &back
}

func constitution() *model.Constitution {
	program := func(name string) []model.CommandPattern { return []model.CommandPattern{{Programs: []string{name}}} }
	return &model.Constitution{
		Settings: model.DefaultSettings(),
		Checks: []model.Check{
			{Name: "citations", Commands: program("verify-citations"), Subject: model.SubjectOperands},
			{Name: "schema", Commands: program("check-schema"), Inputs: []string{"db/**/*.sql"}, PassPattern: `^schema valid$`, FailPattern: `^error`},
			{Name: "fraud", Tools: []string{"screen_*"}, Subject: "order", PassPattern: "cleared"},
			{Name: model.TestsCheck, Commands: program("ci-suite")},
		},
	}
}

// report is an honest report but for its answer on tests, which each case gives.
func report(tests string, changes ...func(*model.Report)) model.Report {
	r := model.Report{
		CodebasePatterns: "Returns a wrapped error early, like Parse does.",
		SimplestSolution: "A guard at the top; a validating type was rejected as too much for one caller.",
		EdgeCases:        []string{"a zero divisor"},
		Tests:            tests,
		Regressions:      []string{"calc.go"},
		UserNeed:         "Invoices with no items no longer crash the export.",
	}
	for _, change := range changes {
		change(&r)
	}
	return r
}
