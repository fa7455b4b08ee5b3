package shell

import (
	"path"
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
	// include and exclude are globs over a file's name or the end of its path. Those in exclude leave out folders too.
	include, exclude []string
	// except are globs in the form of Target.Except.
	except                    []string
	skipsHidden, skipsIgnored bool
}

// searchPlace is one operand: a folder, and a glob over the paths below it.
type searchPlace struct {
	dir, below string
	// byShell is set when the shell expands the glob, and so leaves out hidden files.
	byShell bool
}

func (r *recorder) asksAboutSearches() bool { return r.facts != nil && len(r.toolset.GuardedNames) > 0 }

// noteSearch keeps a grep's places for followSearches, which knows what becomes of its output.
func (c *call) noteSearch(files []word, include []string) {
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
		if pattern, negated := strings.CutPrefix(o.value.text, "!"); listed("--exclude --exclude-dir", o.name) || negated && listed("-g --glob --iglob", o.name) {
			s.exclude = append(s.exclude, pattern)
		}
	}
	// Of other programs' lists, such as git's, it is not known which files they leave out.
	fromFind := c.index >= 2 && c.Invocations[c.index-2].Program == "find" && c.Invocations[c.index-1].Program == "xargs"
	for _, file := range files {
		if file.open != nil && !file.open.sure && !fromFind {
			continue
		}
		if file.open != nil {
			s.except = append(s.except, c.exceptions(c.dir, file.open.except)...)
		}
		for _, name := range file.values() {
			if place, sweeps := placeOf(c.space.join(c.dir, name), c.isRecursive()); sweeps && len(s.places) < model.MaxSearchFacts {
				place.byShell = file.open == nil && file.glob
				s.places = append(s.places, place)
			}
		}
	}
	c.search = s
}

// placeOf splits a full path at its first wildcard, and reports whether it may stand for files that it does not name.
func placeOf(full string, recursive bool) (place searchPlace, sweeps bool) {
	if looksLikeFile(full) && strings.ContainsAny(full, "*?[") {
		return place, false
	}
	if wild := strings.IndexAny(full, "*?["); wild >= 0 {
		cut := strings.LastIndexByte(full[:wild], '/') + 1
		place.dir, place.below = path.Clean(full[:cut]), full[cut:]
	} else {
		place.dir = full
	}
	if recursive {
		place.below = path.Join(place.below, "**")
	}
	return place, place.below != ""
}

func (a *analyzer) followSearches() {
	for _, c := range a.calls {
		if c.search == nil || len(c.search.places) == 0 || a.TooLarge {
			continue
		}
		if filters, known := c.printedLines(); known {
			a.followSearch(c.search, filters, c.withOrigin(model.Target{}))
		}
	}
}

// followSearchTool is for a host's own search, which is ripgrep with hidden files.
func (r *recorder) followSearchTool(arguments map[string]any, dir string) {
	pattern, _ := arguments["pattern"].(string)
	if !r.asksAboutSearches() || pattern == "" {
		return
	}
	s := &textSearch{places: []searchPlace{{dir: dir, below: "**"}}, skipsIgnored: true}
	if kind, _ := arguments["type"].(string); kind != "" {
		s.include = append(s.include, kindGlob(kind))
	}
	if filter, _ := arguments["glob"].(string); strings.HasPrefix(filter, "!") {
		s.exclude = append(s.exclude, filter[1:])
	} else if filter != "" {
		s.include = append(s.include, filter)
	}
	if arguments["-i"] == true {
		pattern = "(?i)" + pattern
	}
	filters := []model.LineFilter{{Pattern: pattern}}
	if arguments["-A"] == nil && arguments["-B"] == nil && arguments["-C"] == nil && arguments["context"] == nil {
		filters = append(filters, notPlainSetting)
	}
	r.followSearch(s, filters, model.Target{Invocation: -1})
}

func (r *recorder) followSearch(s *textSearch, filters []model.LineFilter, read model.Target) {
	misfit := func(f model.LineFilter) bool {
		return !r.spend(len(f.Pattern)) || len(f.Pattern) > model.MaxFilterBytes || model.ValidUTF8(f.Pattern) != f.Pattern
	}
	if len(filters) > model.MaxLineFilters || slices.ContainsFunc(filters, misfit) {
		return
	}
	for _, place := range s.places {
		dir, named := r.factName(place.dir)
		if !named {
			continue
		}
		question := model.SearchFact{Dir: dir, Names: r.toolset.GuardedNames, Filters: filters, SkipsHidden: s.skipsHidden, SkipsIgnored: s.skipsIgnored}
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
	holds := func(pattern, name string) bool { return matches(pattern, name) || matches(pattern+"/**", name) }
	anywhere := func(pattern string) string { return path.Join("**", pattern) }
	switch {
	case !matches(place.below, name), place.byShell && strings.HasPrefix(name, ".") && !strings.HasPrefix(place.below, "."):
	case len(s.include) > 0 && !slices.ContainsFunc(s.include, func(pattern string) bool { return matches(anywhere(pattern), name) }):
	case slices.ContainsFunc(s.exclude, func(pattern string) bool { return holds(anywhere(pattern), name) }):
	case slices.ContainsFunc(s.except, func(pattern string) bool { return holds(pattern, r.space.relative(full)) }):
	default:
		return true
	}
	return false
}
