package attention

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// Scopes finds rules by the paths that they cover. It is immutable and safe for concurrent use.
type Scopes struct {
	// rules are those that are routed and not always on, and globs holds the paths of each that has any.
	rules []*model.Rule
	globs map[int32][]*pathScope
	// exceptions holds the paths that a rule writes with a leading "!".
	exceptions map[int32][]*pathScope
	// keyed files each glob under one segment or extension that its matches must have.
	keyed   map[string][]*pathScope
	unkeyed []*pathScope
	// anchored files each glob that has a base under that folder and those above it.
	anchored map[string][]*pathScope
}

// NewScopes indexes the paths of the rules that are not always on. It reads none of their text.
func NewScopes(c *model.Constitution) *Scopes {
	s := &Scopes{
		rules: make([]*model.Rule, 0, len(c.Rules)), globs: map[int32][]*pathScope{}, exceptions: map[int32][]*pathScope{},
		keyed: map[string][]*pathScope{}, anchored: map[string][]*pathScope{},
	}
	for i := range c.Rules {
		rule := &c.Rules[i]
		if rule.Always || !rule.Routed() {
			continue
		}
		var globs []*pathScope
		number := int32(len(s.rules))
		for _, source := range rule.Paths {
			if strings.HasPrefix(source, "!") {
				s.exceptions[number] = append(s.exceptions[number], newPathScopes(number, source)...)
			} else {
				globs = append(globs, newPathScopes(number, source)...)
			}
		}
		if len(globs) == 0 && len(rule.Paths) > 0 {
			globs = newPathScopes(number, "**")
		}
		for _, g := range globs {
			s.add(g)
		}
		if s.rules = append(s.rules, rule); len(globs) > 0 {
			s.globs[number] = globs
		}
	}
	return s
}

func (s *Scopes) add(g *pathScope) {
	for folder := g.base; folder != ""; folder = folder[:max(strings.LastIndexByte(folder, '/'), 0)] {
		s.anchored[folder] = append(s.anchored[folder], g)
	}
	keys := g.keys()
	if len(keys) == 0 {
		s.unkeyed = append(s.unkeyed, g)
		return
	}
	// The emptiest list keeps a thousand globs under one "src" from being tried one by one.
	key := slices.MinFunc(keys, func(a, b string) int { return len(s.keyed[a]) - len(s.keyed[b]) })
	s.keyed[key] = append(s.keyed[key], g)
}

// Touched returns the path-scoped rules that cover what an action reads or writes, in id order.
func (s *Scopes) Touched(effects *model.Effects) []*model.Rule {
	if effects == nil || len(s.keyed)+len(s.unkeyed) == 0 {
		return nil
	}
	var found []int32
	for _, targets := range [...][]model.Target{effects.Writes, effects.Reads} {
		for i := range targets {
			target := &targets[i]
			if target.Certainty == model.Unknown || !inWorkspace(target.Path) {
				continue
			}
			folder := target.Recursive || target.Certainty == model.WholeTree
			s.eachMatch(target.Path, folder, func(g *pathScope) { found = append(found, g.rule) })
		}
	}
	slices.Sort(found)
	var rules []*model.Rule
	for _, rule := range slices.Compact(found) {
		rules = append(rules, s.rules[rule])
	}
	return rules
}

// inWorkspace reports whether a clean path names something below the workspace root. The root
// itself does not count: a search of the whole tree is about no rule's files in particular.
func inWorkspace(name string) bool {
	return name != "" && name != "." && name[0] != '/' && !glob.Within(name, "~") && !glob.Within(name, "..")
}

// eachMatch visits the globs that cover a file or folder, some of them more than once.
func (s *Scopes) eachMatch(name string, folder bool, visit func(*pathScope)) {
	try := func(globs []*pathScope) {
		for _, g := range globs {
			if (g.matches(name) || folder && g.anchoredAt(name)) && !s.excepts(g.rule, name) {
				visit(g)
			}
		}
	}
	try(s.unkeyed)
	for segment := range strings.SplitSeq(name, "/") {
		try(s.keyed[segment])
	}
	try(s.keyed[path.Ext(name)])
	if !folder {
		return
	}
	for above := name; above != ""; above = above[:max(strings.LastIndexByte(above, '/'), 0)] {
		try(s.anchored[above])
	}
}

func (s *Scopes) excepts(rule int32, name string) bool {
	return slices.ContainsFunc(s.exceptions[rule], func(g *pathScope) bool { return g.matches(name) })
}

// scopeMatch is a path of the task and the glob that covers it.
type scopeMatch struct {
	path string
	glob *pathScope
}

// scopeFit is how the path-scoped rules stand to the paths of one task.
type scopeFit struct {
	scopes  *Scopes
	matches map[int32]*scopeMatch
	// known is set when some path is certainly one, and vague holds those that are not whole file paths.
	known bool
	vague []taskPath
}

func (s *Scopes) fit(paths []taskPath) scopeFit {
	fit := scopeFit{scopes: s, matches: map[int32]*scopeMatch{}}
	for _, p := range paths {
		fit.known = fit.known || !p.doubtful
		if p.kind != filePath && !p.doubtful {
			fit.vague = append(fit.vague, p)
		}
		s.eachMatch(p.name, p.kind == folderPath, func(g *pathScope) {
			if p.doubtful && g.universal() {
				return
			}
			if earlier := fit.matches[g.rule]; earlier == nil || earlier.glob.universal() && !g.universal() {
				fit.matches[g.rule] = &scopeMatch{path: p.name, glob: g}
			}
		})
	}
	return fit
}

// excludes reports whether a rule is for other files than the task's.
func (f *scopeFit) excludes(rule int) bool {
	globs := f.scopes.globs[int32(rule)]
	if !f.known || len(globs) == 0 || f.matches[int32(rule)] != nil {
		return false
	}
	for _, p := range f.vague {
		if slices.ContainsFunc(globs, p.mayMatch) {
			return false
		}
	}
	return true
}
