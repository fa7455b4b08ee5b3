package priors

import (
	"errors"
	"maps"

	"cel.dev/cel-go/common/types"

	"github.com/charter-governance/charter/server/model"
)

var (
	namesTask   = model.LazyRegexp(`\btask\b`)
	namesLabels = model.LazyRegexp(`\blabels\b`)

	errErased = errors.New("this session's task or labels were erased; start a new session")
)

// withoutErased makes session an error to a condition that may read erased text, so that its
// rule holds. To judge by what is left would lift a denial.
func withoutErased(variables map[string]any, condition string, s *model.SessionInfo) map[string]any {
	if s.Task == model.Erased && namesTask().MatchString(condition) || s.HasErasedLabels() && namesLabels().MatchString(condition) {
		variables = maps.Clone(variables)
		variables["session"] = types.WrapErr(errErased)
	}
	return variables
}
