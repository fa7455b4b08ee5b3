package evidence

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// maxScratch bounds the deleted files that are looked for in the rest of the record, which keeps the gate linear.
const maxScratch = 64

var (
	scratchName = model.LazyRegexp(`(?i)(?:^|[/_.-])(?:scratch|repro|reproduce|reproduction|tmp|temp|debug|try|probe|experiment|playground|notes?)\d*(?:$|[/_.*-])|\.(?:log|out|bak|orig)$`)
	// loadedByName matches the files that a tool loads though nothing names them.
	loadedByName = model.LazyRegexp(`^(?:\..*|conftest\.py|__init__\.py|sitecustomize\.py|setup\.py|.*[._](?:config|setup)\.\w+|(?:spec|test|rails)_helper\.\w+|build\.rs|Makefile|Gemfile|BUILD.*|pom\.xml|.*\.(?:gradle|kts|csproj|props))$`)
	testName     = model.LazyRegexp(`(?i)(?:^|[_.-])(?:tests?|spec)[_.-]`)
)

// findScratch finds the files that the session made and then deleted, and that nothing left behind
// names. Neither step is a change to the work.
func (r *record) findScratch() {
	r.made, r.scratch = map[string]*action{}, map[string]bool{}
	written, removed, folders := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for i := range r.actions {
		a := &r.actions[i]
		for j, file := range a.decision.Facts.Writes {
			if a.own && !written[file] && detailOf(&a.decision.Facts, j).Kind == model.WriteMakesFolder {
				folders[file] = true
			}
		}
		for file, detail := range a.effectiveWrites {
			if a.own && !written[file] && (detail.Makes || a.lacksNames() && detail.Kind == model.WriteReplaces && scratchName().MatchString(file)) {
				r.made[file] = a
			}
			written[file], r.lastChange = true, max(r.lastChange, a.lastSeq())
			if delete(removed, file); detail.Kind == model.WriteRemoves && len(removed) < maxScratch {
				r.noteRemoval(removed, file, folders[file])
			}
		}
	}
	// A file that stays is a surviving edit for the others, so the search runs until none is added to those.
	for before := -1; before != len(removed); {
		before = len(removed)
		for _, file := range slices.Sorted(maps.Keys(removed)) {
			if r.made[file] != nil && !r.isDisposable(file, removed) {
				delete(removed, file)
			}
		}
	}
	// A folder or a glob is scratch only if all that the record knows in it is.
	for file := range removed {
		r.scratch[file] = r.made[file] != nil || !anyKey(written, func(other string) bool { return !removed[other] && covers(file, other) })
	}
}

// lacksNames reports whether an action is from an older record, which does not say what a write
// names. Only a scratch name then shows that a file is not needed.
func (a *action) lacksNames() bool { return detailOf(&a.decision.Facts, 0).Extent == "" }

func anyKey(set map[string]bool, holds func(string) bool) bool {
	for key := range set {
		if holds(key) {
			return true
		}
	}
	return false
}

func covers(removal, file string) bool {
	return within(file, removal) || isGlob(removal) && glob.Match(removal, file)
}

// noteRemoval marks what the session made and a deletion takes away. A folder or a glob may hold
// older files too, so it must be named like scratch.
func (r *record) noteRemoval(removed map[string]bool, file string, madeFolder bool) {
	if r.made[file] != nil {
		removed[file] = true
		return
	}
	if !madeFolder && !isGlob(file) || !scratchName().MatchString(path.Base(file)) {
		return
	}
	if madeFolder {
		removed[file] = true
	}
	for _, made := range slices.Sorted(maps.Keys(r.made)) {
		if covers(file, made) && len(removed) < maxScratch {
			removed[made], removed[file] = true, true
		}
	}
}

// isDisposable reports whether the session made a file, and no write but those to the gone files names it.
func (r *record) isDisposable(file string, gone map[string]bool) bool {
	maker, name := r.made[file], path.Base(file)
	if maker == nil || maker.summarized || loadedByName().MatchString(name) || manifestName().MatchString(name) {
		return false
	}
	// The record cannot always tell a new file from an overwritten one. If the file is all the
	// work that there was, the tests were about it.
	looksThrowaway := scratchName().MatchString(file)
	otherWork := looksThrowaway || testName().MatchString(name)
	names, declares := namesOf(file), maker.declares(file)
	for i := range r.actions {
		a := &r.actions[i]
		if a.seq < maker.seq && !looksThrowaway && (path.Base(a.decision.Action.Path) == name || strings.Contains(a.decision.Action.Command, name)) {
			return false
		}
		for other, detail := range a.effectiveWrites {
			if other == file || gone[other] {
				continue
			}
			otherWork = true
			isNamed := slices.ContainsFunc(names, func(h uint16) bool { return slices.Contains(detail.Names, h) })
			if isNamed || detail.ManyNames || declares && mayUseUnnamed(other, file) {
				return false
			}
			if a.lacksNames() && !looksThrowaway {
				return false
			}
		}
	}
	return otherWork
}

// isCommonWord holds the names of scratch files that code also uses for other things.
var isCommonWord = wordLists.Set("common_word")

// mayUseUnnamed reports whether code may use what a file declares with no import. The record does
// not hold the words of an edit, so it cannot show that the code does not.
func mayUseUnnamed(user, file string) bool {
	switch {
	case languageOf(user) != languageOf(file), testName().MatchString(path.Base(file)) && !testName().MatchString(path.Base(user)):
		return false
	case path.Ext(file) == ".go":
		return path.Dir(user) == path.Dir(file)
	default:
		return !scratchName().MatchString(file)
	}
}

// namesOf hashes the names by which an edit may refer to a file.
func namesOf(file string) []uint16 {
	name := path.Base(file)
	names := []uint16{nameHash(nameOfFile, name)}
	if testName().MatchString(name) && strings.Count(name, ".") > 1 { // calc.test.ts is not calc.
		return names
	}
	module := moduleOf(file)
	if path.Ext(file) == ".go" {
		module = path.Base(path.Dir(file))
	}
	if names = append(names, nameHash(nameOfImport, module)); isCommonWord(module) || len(module) < 3 {
		return names
	}
	return append(names, nameHash(nameOfQualifier, module))
}

func (a *action) declares(file string) bool {
	for written, detail := range a.effectiveWrites {
		if written == file {
			return detail.Declares
		}
	}
	return false
}
