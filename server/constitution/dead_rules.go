package constitution

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
)

// reportDeadRules reports the rules that parse but could never fire.
func (b *builder) reportDeadRules() {
	problems := priors.Lint(b.out)
	for _, at := range slices.Concat(b.org.emptyRules, b.fleet.emptyRules) {
		problems = append(problems, model.Problem{Position: at, Severity: model.SeverityError,
			Message: "the rule is empty: it says nothing and enforces nothing. Put its text back, or delete the file"})
	}
	// A fleet cannot mend the organisation's files, so it is told and may still publish.
	for i, problem := range problems {
		if problem.Severity == model.SeverityError && strings.HasPrefix(problem.File, orgMark) {
			problems[i].Severity = model.SeverityWarning
		}
	}
	b.include(problems)
}
