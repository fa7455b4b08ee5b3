package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// This file asks which guarded files a search of a folder would print from, and records a read of each.
// Stopping every search that might would stop most of an agent's work.

// textSearch is where a grep looks.
type textSearch struct {
	places []searchPlace
	// These are globs over the end of a path: the files that it takes, and the files and folders that it leaves out.
	include, skipFiles, skipFolders []string
	// except are globs in the form of Target.Except.
	except                    []string
	skipsHidden, skipsIgnored bool
}

// searchPlace is one operand: a folder, and a glob over the paths below it.
type searchPlace struct {
	dir, below string
	// spelled is what grep prints before the path of a file below dir.
	spelled string
	// byShell is set when the shell expands the glob, and so leaves out hidden files.
	byShell bool
}

func (r *recorder) asksAboutSearches() bool { return r.facts != nil && len(r.toolset.GuardedNames) > 0 }

// noteSearch keeps a grep's places for followSearches, which knows what becomes of its output.
func (c *call) noteSearch(include []string) {
	if !c.asksAboutSearches() || !c.seesMachine() || c.place != nil {
		return
	}
	s := &textSearch{include: include}
	if program := c.Invocations[c.index].Program; listed("rg ag", program) {
		unrestricted := len(c.valuesOf("-u --unrestricted"))
		s.skipsIgnored = unrestricted == 0 && !c.has("--no-ignore --no-ignore-vcs --skip-vcs-ignores")
		s.skipsHidden = !c.has("--hidden -.") && (unrestricted == 0 || unrestricted == 1 && program == "rg")
	}
	for _, o := range c.options {
		switch pattern, negated := strings.CutPrefix(o.value.text, "!"); {
		case negated && listed("-g --glob --iglob", o.name):
			s.skip(pattern)
		case o.name == "--exclude":
			s.skipFiles = append(s.skipFiles, pattern)
		case o.name == "--exclude-dir":
			s.skipFolders = append(s.skipFolders, pattern)
		case listed("-T --type-not", o.name):
			s.skipFiles = append(s.skipFiles, kindGlob(pattern))
		}
	}
	files := c.files()
	if len(files) == 0 {
		s.places = []searchPlace{{dir: c.dir, below: "**"}}
	}
	lister := c.findBefore()
	if lister != nil {
		s.skipFiles = append(s.skipFiles, negatedNames(lister.words)...)
	}
	for _, file := range files {
		if file.open != nil && lister == nil {
			continue
		}
		if file.open != nil {
			s.except = append(s.except, c.exceptions(c.dir, file.open.except)...)
		}
		for _, name := range file.values() {
			if place, sweeps := c.placeOf(name); sweeps && len(s.places) < model.MaxSearchFacts {
				place.byShell = file.open == nil && file.glob
				s.places = append(s.places, place)
			}
		}
	}
	c.search = s
}

func (s *textSearch) skip(pattern string) {
	s.skipFiles, s.skipFolders = append(s.skipFiles, pattern), append(s.skipFolders, pattern)
}

// findBefore returns the find that gives a grep its files. Of other programs' lists, such as git's, it is not known which files they leave out.
func (c *call) findBefore() *call {
	const farthest = 6
	for _, earlier := range slices.Backward(c.calls[max(c.index-farthest, 0):c.index]) {
		switch program := c.Invocations[earlier.index].Program; {
		case program == "find":
			return earlier
		case !listed("xargs sort head tail grep", program) || earlier.search != nil:
			return nil
		}
	}
	return nil
}

// negatedNames returns the patterns of find's "! -name".
func negatedNames(words []word) (names []string) {
	for i := 2; i < len(words); i++ {
		if listed("! -not", words[i-2].text) && listed("-name -iname", words[i-1].text) {
			names = append(names, words[i].text)
		}
	}
	return names
}

// placeOf splits an operand at its first wildcard, and reports whether it may stand for guarded files that it does not name.
func (c *call) placeOf(operand string) (place searchPlace, sweeps bool) {
	place.spelled = strings.TrimSuffix(operand, "/") + "/"
	if wild := strings.IndexAny(operand, "*?["); wild >= 0 {
		cut := strings.LastIndexByte(operand[:wild], '/') + 1
		place.spelled, place.below = operand[:cut], operand[cut:]
		// Most such globs are over source files, and looking would only cost time.
		hasSuffix := func(name string) bool { return path.Ext(name) == strings.ToLower(path.Ext(operand)) }
		if looksLikeFile(operand) && !strings.HasSuffix(operand, "*") && !slices.ContainsFunc(c.toolset.GuardedNames, hasSuffix) {
			return place, false
		}
	}
	if place.dir = c.space.join(c.dir, place.spelled); c.isRecursive() {
		place.below = path.Join(place.below, "**")
	}
	return place, place.below != ""
}

func (a *analyzer) followSearches() {
	for _, c := range a.calls {
		if c.search == nil || len(c.search.places) == 0 || a.TooLarge {
			continue
		}
		if filters, printer, known := c.printedLines(); known {
			a.followSearch(c.search, filters, printer.withOrigin(model.Target{}))
		}
	}
}

// followSearchTool is for a host's own search, which is ripgrep with hidden files.
func (r *recorder) followSearchTool(arguments map[string]any, dir string) {
	pattern, _ := arguments["pattern"].(string)
	if !r.asksAboutSearches() || pattern == "" {
		return
	}
	s := &textSearch{places: []searchPlace{{dir: dir, below: "**"}}, skipsIgnored: arguments["no_ignore"] != true}
	if kind, _ := arguments["type"].(string); kind != "" {
		s.include = append(s.include, kindGlob(kind))
	}
	if filter, _ := arguments["glob"].(string); strings.HasPrefix(filter, "!") {
		s.skip(filter[1:])
	} else if filter != "" {
		s.include = append(s.include, filter)
	}
	if arguments["fixed_strings"] == true && len(pattern) <= model.MaxFilterBytes {
		pattern = regexp.QuoteMeta(pattern)
	}
	if arguments["-i"] == true {
		pattern = "(?i)" + pattern
	}
	filters := []model.LineFilter{{Pattern: pattern}}
	if !slices.ContainsFunc([]string{"-A", "-B", "-C", "context", "before", "after"}, func(key string) bool { return arguments[key] != nil }) {
		filters = append(filters, notPlainSetting)
	}
	r.followSearch(s, filters, model.Target{Invocation: -1})
}

func (r *recorder) followSearch(s *textSearch, filters []model.LineFilter, read model.Target) {
	misfit := func(f model.LineFilter) bool {
		return !r.spend(len(f.Pattern)) || len(f.Pattern) > model.MaxFilterBytes || model.ValidUTF8(f.Pattern) != f.Pattern || strings.Contains(f.Pattern, hole)
	}
	if len(filters) > model.MaxLineFilters || slices.ContainsFunc(filters, misfit) {
		return
	}
	for _, place := range s.places {
		dir, named := r.factName(place.dir)
		if !named || !fitsFact(place.spelled) {
			continue
		}
		question := model.SearchFact{Dir: dir, Names: r.toolset.GuardedNames, SkipsHidden: s.skipsHidden, SkipsIgnored: s.skipsIgnored}
		for _, filter := range filters {
			filter.Prefix = strings.Replace(filter.Prefix, fileField, place.spelled+fileField, 1)
			question.Filters = append(question.Filters, filter)
		}
		fact := findFact(r, func(f *model.LocalFacts) *[]model.SearchFact { return &f.Searches }, model.MaxSearchFacts, question, model.SearchFact.Answers)
		for _, name := range fact.Found {
			if full := path.Join(place.dir, name); r.reaches(s, place, name, full) {
				r.add(&r.Reads, full, read)
			}
		}
	}
}

// reaches reports whether a search opens a file, which has one name below a place and another in full.
func (r *recorder) reaches(s *textSearch, place searchPlace, name, full string) bool {
	matches := func(pattern, name string) bool {
		pattern = withinBraceLimit(pattern)
		return r.spend((wordCost+len(pattern)+len(name))*alternatives(pattern)) && glob.Match(pattern, name)
	}
	endsInAny := func(patterns []string, tail string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(path.Join("**", pattern, tail), name) })
	}
	switch relative := r.space.relative(full); {
	case !matches(place.below, name) && !matches(strings.TrimSuffix(place.below, "/**"), name):
	case place.byShell && strings.HasPrefix(name, ".") && !strings.HasPrefix(place.below, "."):
	case len(s.include) > 0 && !endsInAny(s.include, ""), endsInAny(s.skipFiles, ""), endsInAny(s.skipFolders, "**/?*"):
	case slices.ContainsFunc(s.except, func(pattern string) bool { return matches(pattern, relative) || matches(pattern+"/**", relative) }):
	default:
		return true
	}
	return false
}
