package attention

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// What a workspace does to a score that is 1 at most.
const (
	// ownRuleBonus is for a rule that one of its signs singles out, which then comes even if it has none of the task's words.
	ownRuleBonus = 0.5
	// The factors are for a rule about one of its stacks, and for a rule about other stacks only.
	ownStackFactor, foreignStackFactor = 1.25, 0.7
)

// Workspace is what a caller has seen of the folder that a task is in.
type Workspace struct {
	// Files are the names of its manifests and of some of its sources. Any others are ignored.
	Files        []string
	Dependencies []string
}

// workspaceFit is how the rules stand to one workspace.
type workspaceFit struct {
	stacks stacks
	// signs holds, for each rule that is about the workspace's stack, the file or dependency that shows it.
	signs map[int32]string
}

// fit ignores the stacks that the task rules out by naming another.
func (s *Signs) fit(r Request, task *taskText) workspaceFit {
	w := r.Workspace
	fit := workspaceFit{signs: map[int32]string{}}
	if len(task.words) == 0 {
		return fit
	}
	add := func(mentions []mention, sign string) {
		for _, m := range mentions {
			if _, found := fit.signs[m.rule]; !found && m.place != inCommand && s.isOpen(m.rule, r.TaskType) {
				fit.signs[m.rule] = sign
			}
		}
	}
	for _, file := range tellingFiles(w.Files) {
		for _, subject := range subjects().ofFile(file) {
			if fit.stacks |= subject.stacks; !subject.stacks.foreignTo(task.stacks) {
				add(s.bySubject[subject], file)
			}
		}
	}
	for _, dependency := range slices.Sorted(slices.Values(w.Dependencies)) {
		if name := productOf(dependency); !isCommonWord(name) && !stackByWord()[name].foreignTo(task.stacks) {
			add(slices.DeleteFunc(slices.Clone(s.byWord[singular(name)]), func(m mention) bool { return m.place != inName }), dependency)
		}
	}
	if task.stacks&^games != 0 {
		fit.stacks = 0
	}
	return fit
}

// favour changes the scores of the hits, and adds one for each of the workspace's own rules that had none.
func (f workspaceFit) favour(hits []hit, eligible []bool, ix *textIndex) []hit {
	if f.stacks == 0 && len(f.signs) == 0 {
		return hits
	}
	for doc := range f.signs {
		if eligible[doc] && !slices.ContainsFunc(hits, func(h hit) bool { return h.doc == doc }) {
			hits = append(hits, hit{doc: doc})
		}
	}
	// Dividing by the most that a score can now reach keeps it within 1.
	const most = ownStackFactor + ownRuleBonus
	for i := range hits {
		h := &hits[i] // Each product is converted, as in times.
		if own := ix.stacks[h.doc]; own&f.stacks != 0 {
			h.score = float64(h.score * ownStackFactor)
		} else if (own &^ games).foreignTo(f.stacks) {
			h.score = float64(h.score * foreignStackFactor)
		}
		if _, own := f.signs[h.doc]; own {
			h.score, h.weak = h.score+ownRuleBonus, false
		}
		h.score /= most
	}
	return hits
}

// tellingFiles returns the manifests, and a file for each suffix that a fair share of the sources have. One script does not make a shell project.
func tellingFiles(files []string) (telling []string) {
	const oneIn = 5
	sources, bySuffix := 0, map[string][]string{}
	for _, file := range files {
		switch name := path.Base(cleanPath(file)); {
		case isManifest(name):
			telling = append(telling, name)
		case subjects().ofFile(name) != nil:
			sources, bySuffix[path.Ext(name)] = sources+1, append(bySuffix[path.Ext(name)], name)
		}
	}
	slices.Sort(telling)
	for _, suffix := range slices.Sorted(maps.Keys(bySuffix)) {
		if names := bySuffix[suffix]; oneIn*len(names) >= sources || isProjectSuffix(suffix) {
			telling = append(telling, slices.Min(names))
		}
	}
	return slices.Compact(telling)
}

// productOf returns the name that rules would use for a package: nestjs for @nestjs/core, cobra for
// github.com/spf13/cobra, and spring-boot for spring-boot-starter-web.
func productOf(dependency string) string {
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(dependency, "@")), "/")
	if strings.Contains(name, ".") {
		name = strings.ToLower(path.Base(dependency))
	}
	words := strings.SplitN(name, "-", 3)
	return strings.Join(words[:min(len(words), 2)], "-")
}
