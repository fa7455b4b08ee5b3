package glob

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// A Path is one spelling of a target, split into names. A target has several when it can be
// reached both from the workspace and from / or the home folder.
type Path struct {
	Target    *model.Target
	names     []name
	recursive bool
	IsWrite   bool
	// minFixed is how many leading names a glob must spell out to apply. It keeps ~/** from
	// claiming a workspace that lies in the home folder.
	minFixed int
	// Original indexes the path that the analyser gave, which this one is or respells.
	Original int
	// UnderAnyRoot is set when the spelling starts at a folder that may be the root, and guessed when another is likelier.
	UnderAnyRoot, guessed bool
}

// appendSpelled adds the target as it is written, once for each alternative in its braces.
func appendSpelled(paths []Path, target *model.Target, isWrite bool) []Path {
	isGlob := target.Certainty == model.Pattern || target.Certainty == model.Possible
	alternatives := []string{target.Path}
	if isGlob && strings.Contains(target.Path, "{") {
		var ok bool
		if alternatives, ok = ExpandBraces(target.Path); !ok {
			head, _, _ := strings.Cut(target.Path, "{")
			alternatives = []string{head + "*/**"}
		}
	}
	for _, spelled := range alternatives {
		paths = append(paths, Path{Target: target, names: splitPath(spelled, isGlob), recursive: target.Recursive, IsWrite: isWrite, Original: len(paths)})
	}
	return paths
}

func (p *Path) isOutside() bool { return len(p.names) > 0 && p.names[0].isRoot() }

func (p *Path) isUnsure() bool { return p.guessed || p.Target.Certainty == model.Possible }

// sweeps reports whether the path spans folders at any depth.
func (p *Path) sweeps() bool {
	return slices.ContainsFunc(p.names, func(n name) bool { return n.kind == anyDepth })
}

// coversWorkspace reports whether the path is every file of the workspace.
func (p *Path) coversWorkspace() bool {
	return (p.recursive || p.sweeps()) && !slices.ContainsFunc(p.names, name.selective)
}

// editsEverything reports whether the path is an edit in place, such as a search and replace, across the workspace.
func (p *Path) editsEverything() bool { return p.Target.Edits && p.sweeps() && p.coversWorkspace() }

// leavesOut reports whether the command excludes the folder or file that a glob starts in.
func (p *Path) leavesOut(g *Pattern) bool {
	// What a sweep spares still goes with its parent, as under find . -exec rm -r.
	if len(p.Target.Except) == 0 || p.recursive && p.sweeps() && !p.names[len(p.names)-1].selective() {
		return false
	}
	start := ""
	for _, n := range g.names[:g.fixed] {
		start = path.Join(start, n.text)
		for _, except := range p.Target.Except {
			if Match(strings.TrimSuffix(except, "/*"), start) {
				return true
			}
		}
	}
	return false
}

// usualHomes each count as ~, since the server is not always told which is the agent's.
var usualHomes = [][]name{
	{systemRoot, {text: "home"}, {"*", wildcard}},
	{systemRoot, {text: "Users"}, {"*", wildcard}},
	{systemRoot, {text: "root"}},
	{systemRoot, {text: "c"}, {text: "Users"}, {"*", wildcard}},
}

// UnusualHome returns an agent's home folder if it counts as ~ beside the usual ones, and otherwise "".
// Containers often give as the home a folder for all, or the workspace. Those do not count, or any
// cleaning up in them would be taken for a loss of the user's files.
func UnusualHome(home, root string) string {
	if !path.IsAbs(home) {
		return ""
	}
	home = path.Clean(home)
	if slices.Contains([]string{"/", "/tmp", "/var/tmp", "/root"}, home) || slices.Contains([]string{"/home", "/Users", "/c/Users"}, path.Dir(home)) ||
		root != "" && Within(home, root) {
		return ""
	}
	return home
}

// A Workspace turns targets into paths.
type Workspace struct {
	// roots are the spellings of the workspace root: from /, and from ~ if it lies in a home.
	roots [][]name
	homes [][]name
	// rootless is set when the session named no root. roots then holds the working directory, if that is absolute.
	rootless bool
}

// NewWorkspace takes the root that a session named, if any, the action's working directory, and the agent's home if it is known.
func NewWorkspace(root, cwd, home string) *Workspace {
	w := &Workspace{rootless: root == "", homes: usualHomes}
	if home = UnusualHome(home, cmp.Or(root, cwd)); home != "" {
		w.homes = append(slices.Clip(usualHomes), splitPath(home, false))
	}
	top := Path{names: splitPath(cmp.Or(root, cwd), false)}
	if !top.isOutside() {
		return w
	}
	w.roots = append(w.roots, top.names)
	for _, home := range w.homes {
		if rest, ok := top.below(home); ok {
			w.roots = append(w.roots, slices.Concat([]name{homeRoot}, rest))
		}
	}
	return w
}

// Paths spells out the targets in every way that a glob could name them.
func (w *Workspace) Paths(targets []model.Target, isWrite bool) []Path {
	paths := make([]Path, 0, len(targets)*(1+len(w.roots)))
	for i := range targets {
		if targets[i].Certainty == model.Unknown {
			continue
		}
		first := len(paths)
		paths = appendSpelled(paths, &targets[i], isWrite)
		for _, p := range paths[first:] {
			paths = w.appendAliases(paths, p)
			if w.rootless {
				paths = w.appendUnderAnyRoot(paths, p)
			}
		}
	}
	return paths
}

func (w *Workspace) appendAliases(paths []Path, p Path) []Path {
	alias := p
	if !p.isOutside() {
		for _, root := range w.roots {
			alias.names, alias.minFixed = slices.Concat(root, p.names), len(root)
			paths = append(paths, alias)
		}
		return paths
	}
	for _, root := range w.roots {
		if rest, ok := p.below(root); ok {
			alias.names = rest
			paths = append(paths, alias)
		}
	}
	for _, home := range w.homes {
		if rest, ok := p.below(home); ok {
			alias.names = slices.Concat([]name{homeRoot}, rest)
			paths = append(paths, alias)
		}
	}
	return paths
}

// appendUnderAnyRoot spells a path from each folder above it, since any of them may be the root
// that the session did not name. Otherwise /repo/db/a would escape a rule on db/**.
func (w *Workspace) appendUnderAnyRoot(paths []Path, p Path) []Path {
	const deepestRoot = 12
	full, last := p.names, len(p.names)-1
	p.UnderAnyRoot = true
	if !p.isOutside() {
		if len(w.roots) == 0 {
			return paths
		}
		full = slices.Concat(w.roots[0], p.names)
		// The working directory is taken for the root, or for a folder in it, unless it is / or ~.
		if last = len(full) - 1; len(w.roots[len(w.roots)-1]) > 1 {
			last, p.guessed = len(w.roots[0])-1, true
		}
	}
	for at := 1; at <= min(last, deepestRoot); at++ {
		if p.names = full[at:]; p.names[0].selective() {
			paths = append(paths, p)
		}
	}
	return paths
}

// below returns the part of the path that lies in a folder, relative to that folder.
func (p *Path) below(folder []name) ([]name, bool) {
	for i, want := range folder {
		switch {
		case i == len(p.names):
			return nil, p.recursive
		case p.names[i].kind == anyDepth:
			return p.names[i:], true
		case compareNames(want, p.names[i]) == disjoint:
			return nil, false
		}
	}
	return p.names[len(folder):], true
}
