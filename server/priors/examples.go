package priors

import (
	"cmp"
	"context"
	"fmt"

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

func (p *Policy) runExample(entries []*entry, example model.RuleExample) (fault string) {
	action := example.Action
	label := quote(oneLine(cmp.Or(action.Command, action.Tool+" "+action.Path), maxQuoted))
	effects := shell.Analyze(context.Background(), action, exampleRoot, &p.constitution.Toolset)
	if effects.Unparsed != "" {
		return fmt.Sprintf("the example %s cannot be read: %s", label, model.Clip(effects.Unparsed, maxCause))
	}
	ev := p.newEvaluation(&action, &effects, &model.SessionInfo{WorkspaceRoot: exampleRoot, Labels: example.Labels, Principal: example.Principal})
	for _, e := range entries {
		if e.broken { // Compile has said why.
			return ""
		}
		ev.try(e)
	}
	for _, requirement := range ev.verdict.Requirements {
		ev.add(requirement.Violation, entries[0], hit{invocation: -1})
	}
	got := ev.verdict.Effect
	if got == model.Ask && ev.verdict.Violations[0].Confirm {
		got = model.Confirm
	}
	if got == example.Want || got == model.Halt && example.Want == model.Deny {
		return ""
	}
	fault = fmt.Sprintf("the example %s is listed under %s, but this rule gives %s", label, example.Want, got)
	if len(ev.verdict.Violations) > 0 {
		fault += ": " + ev.verdict.Violations[0].Message
	}
	return fault
}
