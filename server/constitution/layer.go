package constitution

import (
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
)

// layer is one governance folder, parsed but not yet held against the other.
type layer struct {
	*report
	isOrg bool
	// mark goes before the file name in this layer's problems.
	mark  string
	files map[string][]byte
	paths []string
	// used holds the files that are read for something.
	used map[string]bool
	// imported holds the files whose text is part of a rule through an @import.
	imported      map[string]bool
	importedBytes int

	constitution string
	config       config
	registry     []registration
	rules        []rule
	foreign      []rule
	skills       []*skillFolder
	skillByDir   map[string]*skillFolder
	sources      map[string]*source
	knownRoots   []string

	// refused is set when the layer is past a limit. The other two are set when a file could not
	// be parsed, so that each name that it defines is not reported as unknown too.
	refused, configBroken, registryBroken bool
	// emptyRules are the rule files that say nothing and enforce nothing, as after a failed save.
	emptyRules []model.Position
}

func readLayer(r *report, files []model.File, isOrg bool, mark string) *layer {
	l := &layer{report: r, isOrg: isOrg, mark: mark, used: make(map[string]bool, len(files)), imported: map[string]bool{}, sources: map[string]*source{}}
	l.files = l.index(files)
	l.paths = sortedKeys(l.files)
	l.readTopFiles()
	l.findSkills()
	l.readRules()
	return l
}

func (l *layer) at(file string, line int) model.Position {
	return model.Position{File: l.mark + shown(file), Line: line}
}

func (l *layer) has(file string) bool {
	_, found := l.files[file]
	return found
}

// text returns a file's text, or reports why it has none.
func (l *layer) text(file string) (string, bool) {
	l.used[file] = true
	text, err := frontmatter.Decode(l.files[file])
	if err != nil {
		l.errorf(l.at(file, faultLine(err)), "%v", err)
	}
	return text, err == nil
}

func faultLine(err error) int {
	if fault, ok := errors.AsType[*frontmatter.NotTextError](err); ok {
		return fault.Line
	}
	return 0
}

func (l *layer) readTopFiles() {
	l.used[CapabilitiesFile] = true
	if l.has(ConstitutionFile) {
		l.readConstitution()
	}
	if l.has(ConfigFile) {
		text, ok := l.text(ConfigFile)
		if ok {
			l.config, ok = l.readConfig(l.mark+ConfigFile, text)
		}
		l.configBroken = !ok
	}
	if l.has(RegistryFile) {
		text, ok := l.text(RegistryFile)
		if ok {
			l.registry, ok = l.readRegistry(l.mark+RegistryFile, text)
		}
		l.registryBroken = !ok
	}
}

func (l *layer) readConstitution() {
	text, ok := l.text(ConstitutionFile)
	if l.constitution = trimBody(text); ok && l.constitution == "" {
		l.errorf(l.at(ConstitutionFile, 0), "the file is empty")
	}
	if line := findLine(text, enforceLine); line != 0 {
		l.errorf(l.at(ConstitutionFile, line), "enforce has no effect here: move it to a file in %s/", rulesDir)
	}
	if line := findLine(text, conflictLine); line != 0 {
		l.errorf(l.at(ConstitutionFile, line), "the file holds an unresolved merge conflict")
	}
}

func (l *layer) readRules() {
	var own, foreign []string
	for _, file := range l.paths {
		switch root, below := splitIncluded(file); {
		case isLitter(path.Base(file)) || root != "" && below == rootMarker:
			l.used[file] = true
		case under(file, rulesDir) && hasSuffixFold(file, ".md"):
			own = append(own, file)
		case root != "" && !l.used[file] && formatOf(below) != nil:
			foreign = append(foreign, file)
		}
	}
	if count := len(own) + len(foreign); count > MaxRules {
		l.errorf(l.at("", 0), "the folder has %d rules; the limit is %d", count, MaxRules)
		l.refused = true
		return
	}
	l.rules = make([]rule, 0, len(own))
	fileByID := make(map[string]string, len(own))
	for _, file := range own {
		id, _ := cutSuffixFold(file[len(rulesDir)+1:], ".md")
		if other, taken := fileByID[id]; taken {
			l.used[file] = true
			l.errorf(l.at(file, 0), "the rule has the same id as %s", other)
			continue
		}
		fileByID[id] = file
		l.readRule(file, id)
	}
	for _, file := range foreign {
		l.readForeign(file)
	}
}

// reportUnused runs last, when every file that has a use has been claimed.
func (l *layer) reportUnused() {
	for _, file := range l.paths {
		switch root, _ := splitIncluded(file); {
		case l.used[file] || l.refused:
		case root == "":
			l.reportStray(l.at(file, 0), file, l.files[file], l.has)
		default:
			l.notef(l.at(file, 0), "not read: it is no rule or skill, and no rule imports it")
		}
	}
}

func sortedKeys[V any](m map[string]V) []string {
	keys := slices.AppendSeq(slices.Grow([]string(nil), len(m)), maps.Keys(m))
	slices.Sort(keys)
	return keys
}

// unique drops repeats and keeps the order.
func unique(list []string) []string {
	seen := make(map[string]bool, len(list))
	return slices.DeleteFunc(list, func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
