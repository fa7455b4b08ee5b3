package evidence

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence/runners"
	"github.com/charter-governance/charter/server/model"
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
	isGo := pass.language() == runners.LangGo
	if isGo && scope.Filter != "" && len(pass.outcome.PackageNames) > 0 && path.Ext(file) == ".go" && path.Dir(file) != anywhere &&
		!slices.Contains(pass.outcome.PackageNames, hash(path.Base(path.Dir(file)))) {
		return false // The filter matched no test in the file's package.
	}
	if len(scope.Targets) == 0 {
		return pass.reaches(file) && (scope.Filter == "" || scope.Runner == runners.LangGo || r.filterKeeps(scope.Filter, file))
	}
	return slices.ContainsFunc(scope.Targets, func(target string) bool {
		if isGo {
			return inGoPackage(file, target, scope.Recursive)
		}
		target, _, _ = strings.Cut(target, ":")
		if r.isOwnScript(scope.Runner, target, file) {
			return false
		}
		return within(file, target) || isNamedAfter(target, file) || r.writesName(target, nameOfImport, moduleOf(file))
	})
}

// inGoPackage reports whether a file is in a package, given by its folder or its import path.
func inGoPackage(file, target string, recursive bool) bool {
	dir := path.Dir(file)
	if path.Ext(target) == ".go" {
		target = path.Dir(target)
	}
	if recursive || path.Ext(file) != ".go" && target != anywhere {
		if within(file, target) {
			return true
		}
	}
	host, _, _ := strings.Cut(target, "/")
	return dir == target && !manifestName().MatchString(path.Base(file)) || strings.Contains(host, ".") && strings.HasSuffix(target, "/"+dir)
}

// isOwnScript reports whether a target is a script of the session's, and no test that it added to the project.
func (r *record) isOwnScript(runner, target, file string) bool {
	if r.made[target] == nil {
		return false
	}
	isLoose := path.Dir(target) == anywhere && file != target && subjectOf(path.Base(target)) != singular(moduleOf(file))
	return runner == runners.Script || scratchName().MatchString(target) || isLoose
}

// writesName reports whether text that was written to a file holds a name of the given kind.
func (r *record) writesName(file, kind, name string) bool {
	if r.names == nil {
		r.names = map[string]map[uint16]bool{}
		for i := range r.actions {
			for written, detail := range r.actions[i].effectiveWrites {
				if r.names[written] == nil {
					r.names[written] = map[uint16]bool{}
				}
				for _, h := range detail.Names {
					r.names[written][h] = true
				}
			}
		}
	}
	return r.names[file][nameHash(kind, name)]
}

var (
	leavesOut    = model.LazyRegexp(`^(?:--(?:ignore|deselect|exclude|skip|grep-invert|testPathIgnore)|-[km] not |-//)`)
	isLayoutWord = wordLists.Set("layout_word")
)

// filterKeeps reports whether a filter picks the tests of a file, or leaves out only others.
func (r *record) filterKeeps(filter, file string) bool {
	var names, mentioned bool
	for option := range strings.FieldsSeq(filter) {
		if strings.HasPrefix(option, "-") && !strings.HasPrefix(option, "-//") {
			continue
		}
		for _, word := range strings.FieldsFunc(option, isNotNameRune) {
			names = names || isNamedAfter(word, file)
			subject := strings.TrimPrefix(strings.ToLower(word), "test_")
			mentioned = mentioned || len(subject) > 3 && !isLayoutWord(singular(subject)) &&
				(r.writesName(file, nameOfFunction, subject) || r.writesName(file, nameOfFunction, word))
		}
	}
	if leavesOut().MatchString(filter) && !model.ContainsAny(filter, " -k ", " -t ") {
		return !names
	}
	return names || mentioned || filter == "--lib" && strings.Contains("/"+file, "/src/")
}

// moduleOf returns the name by which other code knows a file, in lower case.
func moduleOf(file string) string {
	stem, _, _ := strings.Cut(path.Base(file), ".")
	if stem == "__init__" || stem == "index" || stem == "mod" {
		stem = path.Base(path.Dir(file))
	}
	return strings.ToLower(stem)
}

var testAffix = model.LazyRegexp(`^(?:tests?[_-]|Test)|(?:[_.-](?:[tT]ests?|[sS]pecs?|UnitTests)|Tests?|Spec|IT)$`)

// subjectOf returns what a test is named after: calc for test_calc.py, calc.spec.ts or CalcTests.
func subjectOf(name string) string {
	if languageOf(name) != "" {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	// Of a label such as billing.tests.test_invoice.InvoiceTests, the module says most.
	if _, module, found := strings.Cut(name, ".test_"); found {
		name, _, _ = strings.Cut(module, ".")
	}
	return singular(strings.ToLower(testAffix().ReplaceAllString(name, "")))
}

func singular(word string) string {
	word = strings.ReplaceAll(word, "-", "_")
	if stem, ok := strings.CutSuffix(word, "ies"); ok {
		return stem + "y"
	}
	return strings.TrimSuffix(word, "s")
}

// isNamedAfter reports whether a test file, folder or label is named after a file's module or one of its folders.
func isNamedAfter(target, file string) bool {
	subject := subjectOf(path.Base(target))
	for isLayoutWord(subject) || subject == "index" {
		if target = path.Dir(target); target == anywhere || target == "/" {
			return false
		}
		subject = subjectOf(path.Base(target))
	}
	module := singular(moduleOf(file))
	if testName().MatchString(path.Base(file)) && languageOf(target) == "" {
		module = subjectOf(path.Base(file))
	}
	words := "_" + strings.ReplaceAll(subject, ".", "_") + "_"
	if !isLayoutWord(module) && (model.ContainsAny(words, "_"+module+"_", "_"+module+"s_") || subject == strings.ReplaceAll(module, "_", "")) {
		return true
	}
	return slices.ContainsFunc(strings.Split(strings.ToLower(path.Dir(file)), "/"), func(folder string) bool { return singular(folder) == subject })
}

// moduleName returns the name of a file or package as prose would give it: calc for tests/test_calc.py.
func moduleName(p string) string {
	name, _, _ := strings.Cut(path.Base(p), ".")
	return strings.TrimSuffix(strings.TrimPrefix(name, "test_"), "_test")
}
