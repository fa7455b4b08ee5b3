package priors

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

func (t *trial) require(e *entry, h hit) {
	requirement := model.Requirement{Violation: t.violation(e, h), Check: e.Requires, Invocation: h.invocation}
	if target := cmp.Or(h.write.target, h.read.target); h.invocation < 0 && target != nil {
		requirement.Invocation = target.Invocation
	}
	if check, ok := t.constitution.Check(e.Requires); ok && check.Subject != "" {
		subjects, known := t.subjects(e, check, h)
		requirement.Subjects, requirement.SubjectUnknown = subjects, !known || len(subjects) == 0
	}
	t.verdict.Requirements = append(t.verdict.Requirements, requirement)
}

// subjects returns what the action works on, which a pass of the entry's check must cover.
func (t *trial) subjects(e *entry, check *model.Check, h hit) (subjects []string, known bool) {
	if value, given := t.action.Arguments[check.Subject]; given && check.Subject != model.SubjectOperands {
		return ArgumentSubjects(value)
	}
	switch {
	case h.invocation >= 0:
		return shell.Subjects(e.Command, &t.effects.Invocations[h.invocation], t.session.WorkspaceRoot)
	case len(e.writes()) > 0:
		return pathSubjects(e.writes(), t.writes)
	}
	return pathSubjects(e.reads(), t.reads)
}

// ArgumentSubjects returns the subjects that the value of a tool's argument names, for a check and a guarded action alike.
func ArgumentSubjects(value any) (subjects []string, known bool) {
	switch value := value.(type) {
	case string:
		return []string{value}, value != ""
	case float64:
		return []string{strconv.FormatFloat(value, 'f', -1, 64)}, true
	case []any:
		for _, item := range value {
			more, known := ArgumentSubjects(item)
			if !known {
				return nil, false
			}
			subjects = append(subjects, more...)
		}
		return subjects, true
	}
	return nil, false
}

func pathSubjects(globs []glob, places []place) (subjects []string, known bool) {
	for i := range places {
		p := &places[i]
		if !slices.ContainsFunc(globs, func(g glob) bool { return g.reach(p) != no }) {
			continue
		}
		if p.target.Certainty != model.Exact {
			return nil, false
		}
		subjects = append(subjects, p.target.Path)
	}
	slices.Sort(subjects)
	return slices.Compact(subjects), true
}
