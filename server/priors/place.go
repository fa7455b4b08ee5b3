package priors

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/charter-governance/charter/server/model"
)

// A place is one spelling of a target, split into names. A target has several when it can be
// reached both from the workspace and from / or the home folder.
type place struct {
	target    *model.Target
	names     []name
	recursive bool
	isWrite   bool
	// floor is how many leading names a glob must spell out to apply. It keeps ~/** from
	// claiming a workspace that lies in the home folder.
	floor int
	// original indexes the place that the analyser gave, which this one is or respells.
	original int
	// underAnyRoot is set when the spelling starts at a folder that may be the root, and guessed when another is likelier.
	underAnyRoot, guessed bool
}

// appendSpelled adds the target as it is written, once for each alternative in its braces.
func (w *workspace) appendSpelled(places []place, target *model.Target, isWrite bool) []place {
	isGlob := target.Certainty == model.Pattern || target.Certainty == model.Possible
	paths := []string{target.Path}
	if isGlob && strings.Contains(target.Path, "{") {
		var ok bool
		if paths, ok = expandBraces(target.Path); !ok {
			head, _, _ := strings.Cut(target.Path, "{")
			paths = []string{head + "*/**"}
		}
	}
	for _, spelled := range paths {
		places = append(places, place{target: target, names: w.split(spelled, isGlob), recursive: target.Recursive, isWrite: isWrite, original: len(places)})
	}
	return places
}

func (p *place) isOutside() bool { return len(p.names) > 0 && p.names[0].isRoot() }

func (p *place) isUnsure() bool { return p.guessed || p.target.Certainty == model.Possible }

// sweeps reports whether the place spans folders at any depth.
func (p *place) sweeps() bool {
	return slices.ContainsFunc(p.names, func(n name) bool { return n.kind == anyDepth })
}

// coversWorkspace reports whether the place is every file of the workspace.
func (p *place) coversWorkspace() bool {
	return (p.recursive || p.sweeps()) && !slices.ContainsFunc(p.names, name.selective)
}

// editsEverything reports whether the place is an edit in place, such as a search and replace, across the workspace.
func (p *place) editsEverything() bool { return p.target.Edits && p.sweeps() && p.coversWorkspace() }

// leavesOut reports whether the command excludes the folder or file that a glob starts in.
func (p *place) leavesOut(g *glob) bool {
	// What a sweep spares still goes with its parent, as under find . -exec rm -r.
	if len(p.target.Except) == 0 || p.recursive && p.sweeps() && !p.names[len(p.names)-1].selective() {
		return false
	}
	start := ""
	for _, n := range g.names[:g.fixed] {
		start = path.Join(start, n.text)
		for _, except := range p.target.Except {
			if doublestar.MatchUnvalidated(strings.TrimSuffix(except, "/*"), start) {
				return true
			}
		}
	}
	return false
}

// homes are the usual home folders. The server cannot know which is the agent's, so each counts as ~.
var homes = [][]name{
	{systemRoot, {text: "home"}, {"*", wildcard}},
	{systemRoot, {text: "Users"}, {"*", wildcard}},
	{systemRoot, {text: "root"}},
	{systemRoot, {text: "c"}, {text: "Users"}, {"*", wildcard}},
}

// A workspace turns targets into places.
type workspace struct {
	// roots are the spellings of the workspace root: from /, and from ~ if it lies in a home.
	roots [][]name
	// names holds those of every root and place, end to end.
	names []name
	// rootless is set when the session named no root. roots then holds the working directory, if that is absolute.
	rootless bool
}

func (w *workspace) locate(root, cwd string) {
	if w.rootless = root == ""; w.rootless {
		root = cwd
	}
	rootPlace := place{names: w.split(root, false)}
	if !rootPlace.isOutside() {
		return
	}
	w.roots = append(w.roots, rootPlace.names)
	for _, home := range homes {
		if rest, ok := rootPlace.below(home); ok {
			w.roots = append(w.roots, w.join([]name{homeRoot}, rest))
		}
	}
}

func (w *workspace) split(path string, isGlob bool) []name {
	start := len(w.names)
	w.names = splitPath(w.names, path, isGlob)
	return slices.Clip(w.names[start:])
}

func (w *workspace) join(folder, rest []name) []name {
	start := len(w.names)
	w.names = append(append(w.names, folder...), rest...)
	return slices.Clip(w.names[start:])
}

// appendPlaces spells out the targets in every way that a glob could name them.
func (w *workspace) appendPlaces(places []place, targets []model.Target, isWrite bool) []place {
	for i := range targets {
		if targets[i].Certainty == model.Unknown {
			continue
		}
		first := len(places)
		places = w.appendSpelled(places, &targets[i], isWrite)
		for _, p := range places[first:] {
			places = w.appendAliases(places, p)
			if w.rootless {
				places = w.appendUnderAnyRoot(places, p)
			}
		}
	}
	return places
}

func (w *workspace) appendAliases(places []place, p place) []place {
	alias := p
	if !p.isOutside() {
		for _, root := range w.roots {
			alias.names, alias.floor = w.join(root, p.names), len(root)
			places = append(places, alias)
		}
		return places
	}
	for _, root := range w.roots {
		if rest, ok := p.below(root); ok {
			alias.names = rest
			places = append(places, alias)
		}
	}
	for _, home := range homes {
		if rest, ok := p.below(home); ok {
			alias.names = w.join([]name{homeRoot}, rest)
			places = append(places, alias)
		}
	}
	return places
}

// appendUnderAnyRoot spells a place from each folder above it, since any of them may be the root
// that the session did not name. Otherwise /repo/db/a would escape a rule on db/**.
func (w *workspace) appendUnderAnyRoot(places []place, p place) []place {
	const deepestRoot = 12
	full, last := p.names, len(p.names)-1
	p.underAnyRoot = true
	if !p.isOutside() {
		if len(w.roots) == 0 {
			return places
		}
		full = w.join(w.roots[0], p.names)
		// The working directory is taken for the root, or for a folder in it, unless it is / or ~.
		if last = len(full) - 1; len(w.roots[len(w.roots)-1]) > 1 {
			last, p.guessed = len(w.roots[0])-1, true
		}
	}
	for at := 1; at <= min(last, deepestRoot); at++ {
		if p.names = full[at:]; p.names[0].selective() {
			places = append(places, p)
		}
	}
	return places
}

// below returns the part of the place that lies in a folder, relative to that folder.
func (p *place) below(folder []name) ([]name, bool) {
	for i, want := range folder {
		switch {
		case i == len(p.names):
			return nil, p.recursive
		case p.names[i].kind == anyDepth:
			return p.names[i:], true
		case meet(want, p.names[i]) == apart:
			return nil, false
		}
	}
	return p.names[len(folder):], true
}
