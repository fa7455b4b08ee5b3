package priors

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

func (t *trial) require(e *entry, h hit) {
	requirement := model.Requirement{Violation: t.violation(e, h), Check: e.Requires, Invocation: h.source()}
	if check, ok := t.constitution.Check(e.Requires); ok && check.Subject != "" {
		subjects, known := t.subjects(e, check, h)
		requirement.Subjects, requirement.SubjectUnknown = subjects, !known || len(subjects) == 0
	}
	t.verdict.Requirements = append(t.verdict.Requirements, requirement)
}

// maxRequirements bounds the guarded commands of one action, since each is held against the session's history.
const maxRequirements = 512

func (t *trial) boundRequirements() {
	if len(t.verdict.Requirements) > maxRequirements {
		t.verdict.Requirements = t.verdict.Requirements[:1]
		t.verdict.Add(model.Violation{RuleID: ruleTooLarge, Effect: model.Deny, Message: fmt.Sprintf(
			"This is too large to judge (it runs more than %d commands that require a check). Split it into smaller steps.", maxRequirements)})
	}
}

// subjects returns what the action works on, which a pass of the entry's check must cover.
func (t *trial) subjects(e *entry, check *model.Check, h hit) (subjects []string, known bool) {
	if value, given := t.action.Arguments[check.Subject]; given && check.Subject != model.SubjectOperands {
		return ArgumentSubjects(value)
	}
	switch {
	case e.Command != nil:
		return shell.Subjects(e.Command, &t.effects.Invocations[h.invocation], t.session.WorkspaceRoot)
	case len(e.writes()) > 0:
		return t.pathSubjects(e, t.writes)
	}
	return t.pathSubjects(e, t.reads)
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

func (t *trial) pathSubjects(e *entry, places []place) (subjects []string, known bool) {
	for i := range places {
		p := &places[i]
		if _, m := t.reaches(e, hit{invocation: -1}, p); m == no {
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
