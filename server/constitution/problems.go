package constitution

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/charter-governance/charter/server/model"
)

// maxProblems bounds the problems of each severity, so that a reply stays small.
const maxProblems = 1000

// report collects problems, so that one run shows them all.
type report struct {
	problems []model.Problem
	counts   map[model.Severity]int
}

func (r *report) add(severity model.Severity, at model.Position, format string, args ...any) {
	if r.counts == nil {
		r.counts = map[model.Severity]int{}
	}
	if r.counts[severity]++; r.counts[severity] <= maxProblems {
		r.problems = append(r.problems, model.Problem{Position: at, Severity: severity, Message: fmt.Sprintf(format, args...)})
	}
}

func (r *report) errorf(at model.Position, format string, args ...any) {
	r.add(model.SeverityError, at, format, args...)
}

func (r *report) warnf(at model.Position, format string, args ...any) {
	r.add(model.SeverityWarning, at, format, args...)
}

func (r *report) notef(at model.Position, format string, args ...any) {
	r.add(model.SeverityNote, at, format, args...)
}

func (r *report) include(problems []model.Problem) {
	for _, p := range problems {
		r.add(p.Severity, p.Position, "%s", p.Message)
	}
}

func (r *report) errors() int { return r.counts[model.SeverityError] }

// sorted returns the problems by file and line.
func (r *report) sorted() []model.Problem {
	problems := slices.Clone(r.problems)
	slices.SortFunc(problems, func(a, b model.Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	problems = slices.Compact(problems)
	for _, severity := range []model.Severity{model.SeverityError, model.SeverityWarning, model.SeverityNote} {
		if more := r.counts[severity] - maxProblems; more > 0 {
			problems = append(problems, model.Problem{Severity: severity, Message: fmt.Sprintf("%d more of this severity are not shown", more)})
		}
	}
	return problems
}

// maxChoices is the most names that a message lists, and maxCompared the most that it looks through.
const (
	maxChoices  = 12
	maxCompared = 500
)

// hint ends a message about an unknown word with the nearest known one, or else with all of them.
func hint(word string, known []string) string {
	if near := nearest(word, known); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	if len(known) == 0 || len(known) > maxChoices {
		return ""
	}
	return "; expected one of: " + strings.Join(known, ", ")
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// nearest returns the known word of which word looks like a misspelling, if there is one.
func nearest(word string, known []string) string {
	if len(word) > maxNameLength*2 {
		return ""
	}
	word = separators.Replace(strings.ToLower(word))
	best, bestDistance := "", min(len(word)/2, 2)+1
	for _, candidate := range known[:min(len(known), maxCompared)] {
		distance := levenshtein.ComputeDistance(word, separators.Replace(strings.ToLower(candidate)))
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// hintIfShown saves the search for a hint once no more problems will be shown.
func (r *report) hintIfShown(word string, known []string) string {
	if r.errors() >= maxProblems || r.counts[model.SeverityWarning] >= maxProblems {
		return ""
	}
	return hint(word, known)
}
