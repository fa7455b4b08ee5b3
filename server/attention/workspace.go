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
	// foreignStackFactor is for a rule about other stacks only, or about a rival tool.
	foreignStackFactor = 0.7
)

const relatedSign = "it speaks of the workspace's stack"

// Workspace is what a caller has seen of the folder that a task is in.
type Workspace struct {
	// Files are the names of its manifests and of some of its sources. Any others are ignored.
	Files        []string
	Dependencies []string
}

// workspaceFit is how the rules stand to one workspace.
type workspaceFit struct {
	stacks stacks
	// words are those that rules use for its subjects and dependencies.
	words []string
	// signs says, for each rule that is about the workspace's stack, what shows that.
	signs map[int32]string
	// rivals holds the rules for a tool whose job another does here, such as Gradle's in a Maven project.
	rivals map[int32]bool
}

// shownSubject is a subject of a workspace, and the file that shows it.
type shownSubject struct {
	*subject
	file string
}

func subjectsOf(files []string) (shown []shownSubject) {
	files = tellingFiles(files)
	for _, file := range files {
		for _, subject := range subjects().ofFile(file) {
			shown = append(shown, shownSubject{subject, file})
		}
	}
	// Three tools read this manifest. With no lock file to tell which, take the usual one.
	const manifest = "package.json"
	npm := subjects().byProgram["npm"][0]
	if slices.Contains(files, manifest) && !slices.ContainsFunc(shown, func(s shownSubject) bool { return slices.Contains(npm.rivals, s.subject) }) {
		shown = append(shown, shownSubject{npm, manifest})
	}
	return shown
}

// rivalRules returns the rules that name a rival of one of the subjects, and no such tool that the workspace has or the task names.
func (s *Signs) rivalRules(shown []shownSubject, task *taskText) map[int32]bool {
	rules := map[int32]bool{}
	for _, own := range shown {
		for _, rival := range own.rivals {
			for _, m := range s.naming[rival] {
				rules[m.rule] = true
			}
		}
	}
	for tool, mentions := range s.naming {
		if slices.ContainsFunc(shown, func(own shownSubject) bool { return own.subject == tool }) ||
			slices.ContainsFunc(task.words, func(word taskWord) bool { return slices.Contains(tool.names, word.folded) }) {
			for _, m := range mentions {
				delete(rules, m.rule)
			}
		}
	}
	return rules
}

// fit ignores the stacks that the task rules out by naming another.
func (s *Signs) fit(r Request, task *taskText) (fit workspaceFit) {
	if len(task.words) == 0 {
		return fit
	}
	shown := subjectsOf(r.Workspace.Files)
	fit.signs, fit.rivals = map[int32]string{}, s.rivalRules(shown, task)
	add := func(mentions []mention, sign string, last place) {
		for _, m := range mentions {
			if fit.signs[m.rule] == "" && m.place <= last && !fit.rivals[m.rule] && s.isOpen(m.rule, r.TaskType) {
				fit.signs[m.rule] = "the workspace has " + sign
			}
		}
	}
	for _, subject := range shown {
		if fit.stacks |= subject.stacks; subject.stacks.foreignTo(task.stacks) {
			continue
		}
		last := inDescription
		if isManifest(subject.file) {
			last = inCommand
		}
		add(s.bySubject[subject.subject], subject.file, last)
		fit.words = append(fit.words, subject.names...)
	}
	for _, dependency := range slices.Sorted(slices.Values(r.Workspace.Dependencies)) {
		if name := productOf(dependency); !isCommonWord(name) && !stackByWord()[name].foreignTo(task.stacks) {
			add(s.byWord[singular(name)], dependency, inName)
			fit.words = append(fit.words, name)
		}
	}
	if task.stacks&^games != 0 {
		fit.stacks = 0
	}
	return fit
}

// favour changes the scores of the hits, and adds one for each of the workspace's own rules that had none. So it does
// for the rules whose text best fits the workspace's words, since many rules may name a language or a framework.
func (f workspaceFit) favour(hits []hit, eligible []bool, q *query) []hit {
	if f.stacks == 0 && len(f.words) == 0 {
		return hits
	}
	var bestOwn float64
	for _, h := range hits {
		if f.signs[h.doc] != "" {
			bestOwn = max(bestOwn, h.score)
		}
	}
	byDoc := make([]hit, len(eligible))
	for _, h := range hits {
		if f.rivals[h.doc] || (q.ix.stacks[h.doc] &^ games).foreignTo(f.stacks) {
			// "Fix the build" fits the rule of every build tool, and means this project's.
			h.weak = h.weak || len(f.signs) > 0 && q.task.telling <= fewWords || 2*bestOwn >= h.score
			h.score = float64(h.score * foreignStackFactor) // Each product is converted, as in times.
		}
		byDoc[h.doc] = h
	}
	related, _ := q.ix.newQuery(readTask(strings.Join(f.words, " "))).search(eligible, ruleBar)
	related = slices.DeleteFunc(related, func(h hit) bool { return h.weak || f.rivals[h.doc] })
	slices.SortFunc(related, compareHits)
	weight := float64(q.task.brevity() * q.task.brevity())
	for rank, r := range related {
		h := &byDoc[r.doc]
		if h.score == 0 && rank >= unsurePlaces {
			continue
		}
		if h.score == 0 && f.signs[r.doc] == "" {
			f.signs[r.doc], h.weak = relatedSign, true
		}
		h.score += float64(weight * r.score)
	}
	hits = hits[:0]
	for doc, h := range byDoc {
		h.doc = int32(doc)
		if sign := f.signs[h.doc]; sign != "" && sign != relatedSign && eligible[doc] {
			h.score, h.weak = h.score+ownRuleBonus, false
		}
		// Dividing by the most that a score can now reach keeps it within 1.
		if h.score /= 1 + weight + ownRuleBonus; h.score > 0 {
			hits = append(hits, h)
		}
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
