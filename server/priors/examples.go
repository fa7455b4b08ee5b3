package priors

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// exampleRoot is the workspace in which the examples of rules are judged.
const exampleRoot = "/repo"

// RunExamples judges each example by its own rule alone, and reports those that do not get the
// effect they want. No check has passed, so a requirement counts as its effect.
func (p *Policy) RunExamples() []model.Problem {
	entries := map[*model.Rule][]*entry{}
	for i := range p.entries {
		e := &p.entries[i]
		entries[e.rule] = append(entries[e.rule], e)
	}
	var problems []model.Problem
	if p.shadows != nil {
		problems = p.shadows.RunExamples()
	}
	for i := range p.constitution.Rules {
		rule := &p.constitution.Rules[i]
		for _, example := range rule.Examples {
			if fault := p.runExample(entries[rule], example); fault != "" {
				at := cmp.Or(example.At, model.Position{File: rule.Source})
				problems = append(problems, model.Problem{Position: at, Severity: model.SeverityError, Message: fault})
			}
		}
	}
	return problems
}

func labelOf(action model.Action) string {
	return quote(oneLine(cmp.Or(action.Command, action.Tool+" "+action.Path), maxQuoted))
}

// play judges one step of an example and, unless it is denied, adds it to the timeline.
func (p *Policy) play(entries []*entry, timeline *Timeline, step model.ExampleStep) (verdict model.Verdict, fault string) {
	action := step.Action
	effects := shell.Analyze(context.Background(), action, exampleRoot, &p.constitution.Toolset)
	if effects.Unparsed != "" {
		return verdict, fmt.Sprintf("the example %s cannot be read: %s", labelOf(action), model.Clip(effects.Unparsed, maxCause))
	}
	var facts model.ActionFacts
	for _, write := range effects.Writes {
		facts.Writes = append(facts.Writes, write.Path)
	}
	moment := &Moment{
		Session: model.SessionInfo{ID: step.Session, WorkspaceRoot: exampleRoot, Labels: step.Labels, Principal: step.Principal},
		Tree:    step.Session, Stored: action, At: step.Time,
	}
	for range step.Times {
		verdict = timeline.Judge(moment, func(session model.SessionInfo) model.Verdict {
			ev := p.newEvaluation(&action, &effects, &session)
			for _, e := range entries {
				ev.try(e)
			}
			for _, requirement := range ev.verdict.Requirements {
				ev.add(requirement.Violation, entries[0], hit{invocation: -1})
			}
			return ev.verdict
		})
		if verdict.Use.Clock && step.Time.IsZero() {
			return verdict, fmt.Sprintf("the example %s depends on the time: give it one, as in at: 2027-01-08T18:00:00Z", labelOf(action))
		}
		if verdict.Effect.Permits() || verdict.Effect == model.Ask {
			timeline.Ran(moment, verdict.Use, facts)
			timeline.Ended(moment, FailureHash(step.Result, nil), step.Time)
		}
	}
	return verdict, ""
}

// stepsOf lists an example's actions. An earlier one takes from the example what it does not give itself.
func stepsOf(example model.RuleExample) []model.ExampleStep {
	steps := append(slices.Clone(example.Earlier), model.ExampleStep{RuleExample: example, Times: 1})
	for i := range steps {
		step := &steps[i]
		if step.Session = cmp.Or(step.Session, example.Session); step.Time.IsZero() {
			step.Time = example.Time
		}
		if step.Labels == nil {
			step.Labels = example.Labels
		}
		if step.Principal.Name == "" && step.Principal.Groups == nil {
			step.Principal = example.Principal
		}
	}
	return steps
}

func (p *Policy) runExample(entries []*entry, example model.RuleExample) (fault string) {
	if slices.ContainsFunc(entries, func(e *entry) bool { return e.broken }) { // Compile has said why.
		return ""
	}
	label, steps, timeline := labelOf(example.Action), stepsOf(example), NewTimeline()
	if !slices.IsSortedFunc(steps, func(a, b model.ExampleStep) int { return a.Time.Compare(b.Time) }) {
		return fmt.Sprintf("the times of the example %s are out of order: give it an at of its own, and list earlier actions oldest first", label)
	}
	var verdict model.Verdict
	for _, step := range steps {
		if verdict, fault = p.play(entries, timeline, step); fault != "" {
			return fault
		}
	}
	got := verdict.Effect
	if got == model.Ask && verdict.Violations[0].Confirm {
		got = model.Confirm
	}
	if got == example.Want || got == model.Halt && example.Want == model.Deny {
		return ""
	}
	fault = fmt.Sprintf("the example %s is listed under %s, but this rule gives %s", label, example.Want, got)
	if len(verdict.Violations) > 0 {
		fault += ": " + verdict.Violations[0].Message
	}
	return fault
}
