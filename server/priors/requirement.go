package priors

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

func (ev *evaluation) require(e *entry, h hit) {
	requirement := model.Requirement{Violation: ev.violation(e, h), Check: e.Requires, Invocation: h.source()}
	if check, ok := ev.constitution.Check(e.Requires); ok && check.Subject != "" {
		subjects, known := ev.subjects(e, check, h)
		requirement.Subjects, requirement.SubjectUnknown = subjects, !known || len(subjects) == 0
	}
	ev.verdict.Requirements = append(ev.verdict.Requirements, requirement)
}

// maxRequirements bounds the guarded commands of one action, since each is held against the session's history.
const maxRequirements = 512

func (ev *evaluation) boundRequirements() {
	if len(ev.verdict.Requirements) > maxRequirements {
		ev.verdict.Requirements = ev.verdict.Requirements[:1]
		ev.verdict.Add(model.Violation{RuleID: ruleTooLarge, Effect: model.Deny, Message: fmt.Sprintf(
			"This is too large to judge (it runs more than %d commands that require a check). Split it into smaller steps.", maxRequirements)})
	}
}

// subjects returns what the action works on, which a pass of the entry's check must cover.
func (ev *evaluation) subjects(e *entry, check *model.Check, h hit) (subjects []string, known bool) {
	if value, given := ev.action.Arguments[check.Subject]; given && check.Subject != model.SubjectOperands {
		return ArgumentSubjects(value)
	}
	switch {
	case e.Command != nil:
		return shell.Subjects(e.Command, &ev.effects.Invocations[h.invocation], ev.session.WorkspaceRoot)
	case len(e.writes()) > 0:
		return ev.pathSubjects(e, ev.writes)
	}
	return ev.pathSubjects(e, ev.reads)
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

func (ev *evaluation) pathSubjects(e *entry, paths []glob.Path) (subjects []string, known bool) {
	for i := range paths {
		p := &paths[i]
		if _, m := ev.matchPath(e, hit{invocation: -1}, p); m == glob.No {
			continue
		}
		if p.Target.Certainty != model.Exact {
			return nil, false
		}
		subjects = append(subjects, p.Target.Path)
	}
	slices.Sort(subjects)
	return slices.Compact(subjects), true
}
