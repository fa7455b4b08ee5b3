package evidence

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence/runners"
)

// reachedBy returns the first of the passes that exercises a changed file, as far as names tell.
func (r *record) reachedBy(passes []run, file string) (run, bool) {
	for _, pass := range passes {
		if sameLanguage(pass.language(), languageOf(file)) && r.exercises(pass, file) {
			return pass, true
		}
	}
	return run{}, false
}

func (r *record) exercises(pass run, file string) bool {
	scope := &pass.spec.Scope
	if len(scope.Targets) == 0 {
		return pass.reaches(file) && (scope.Filter == "" || pass.language() == runners.LangGo || strings.Contains(scope.Filter, moduleName(file)))
	}
	return slices.ContainsFunc(scope.Targets, func(target string) bool {
		target, _, _ = strings.Cut(target, "::")
		return within(file, target) || pass.language() != runners.LangGo && moduleName(target) == moduleName(file)
	})
}

func moduleName(p string) string {
	name, _, _ := strings.Cut(path.Base(p), ".")
	return strings.TrimSuffix(strings.TrimPrefix(name, "test_"), "_test")
}
