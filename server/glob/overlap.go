package glob

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Confidence says how sure a match is.
type Confidence uint8

// The degrees of confidence, in order.
const (
	No Confidence = iota
	Maybe
	Yes
)

// Aim says whether a path aims at the files of a glob. Overlap alone is not enough: any folder
// could hold a .env, and any folder could hold a .pyc.
func (g *Pattern) Aim(p *Path) Confidence {
	if g.fixed < p.minFixed {
		return No
	}
	if p.Target.Certainty == model.WholeTree {
		root := *p
		root.recursive = false
		p = &root
	}
	best := No
	found := g.align(p)
	for t := range traits(traitCombinations) {
		if found.has(t) {
			best = max(best, g.confidence(t, p))
		}
	}
	if p.isUnsure() {
		return min(best, Maybe)
	}
	return best
}

func (g *Pattern) confidence(t traits, p *Path) Confidence {
	switch {
	case t&viaWildcard == 0:
		return Yes
	case t&unrelated != 0, p.leavesOut(g), p.editsEverything() && g.isToolState(), g.missesNestedSettings(p):
		return No
	case g.startsAnywhere() && t&named == 0:
		if p.IsWrite && p.coversWorkspace() {
			return Maybe
		}
		return No
	case g.startsAnywhere() && p.sweeps(), !g.startsAnywhere() && t&unsure != 0:
		return Maybe
	}
	return Yes
}

// traits describe one way of laying a path over a glob so that they share a file.
type traits uint8

const (
	// named: the path spells out one of the glob's names.
	named traits = 1 << iota
	// viaWildcard: the path reaches one of the glob's names only through a wildcard or by recursion.
	viaWildcard
	// unsure: the path picks files by a name that the glob's folder may or may not hold.
	unsure
	// unrelated: the path picks files by a name that is none of the glob's concern.
	unrelated

	traitCombinations = 1 << iota
)

// alignments is a set of traits values.
type alignments uint16

func (a alignments) has(t traits) bool { return a&(1<<t) != 0 }

// with adds traits to every member.
func (a alignments) with(add traits) alignments {
	if a == 0 || add == 0 {
		return a
	}
	var result alignments
	for t := range traits(traitCombinations) {
		if a.has(t) {
			result |= 1 << (t | add)
		}
	}
	return result
}

// namedOnly keeps the members that reach no name through a wildcard.
func (a alignments) namedOnly() alignments {
	return a &^ alignments(1<<traitCombinations-1).with(viaWildcard)
}

// align returns every way of laying the path over the glob; none means that they share no file.
func (g *Pattern) align(p *Path) alignments {
	// row[i] holds the ways in which the names of the path read so far cover g.names[:i].
	var rowSpace, nextSpace [12]alignments
	size := len(g.names) + 1
	row, next := slices.Grow(rowSpace[:0], size)[:size], slices.Grow(nextSpace[:0], size)[:size]
	row[0] = 1
	// Shell wildcards pass over hidden files; find, and a value that is not known, do not.
	skipsHidden := p.Target.Certainty == model.Pattern && !p.sweeps()
	fromWorkspace := true
	for at, n := range p.names {
		g.spread(row, n.kind == anyDepth, fromWorkspace)
		if n.kind == anyDepth {
			continue
		}
		fromWorkspace = false
		isFile := at == len(p.names)-1 && !p.recursive
		if !g.step(row, next, n, isFile, skipsHidden) {
			return 0
		}
		row, next = next, row
	}
	g.spread(row, p.recursive, fromWorkspace)
	return row[len(g.names)]
}

// spread moves past each ** of the glob and, when the path descends freely, past its other names too.
func (g *Pattern) spread(row []alignments, descends, fromWorkspace bool) {
	for i, n := range g.names {
		switch {
		case n.kind == anyDepth:
			row[i+1] |= row[i]
		case !descends || fromWorkspace && n.isRoot():
		case n.selective():
			row[i+1] |= row[i].with(viaWildcard)
		default:
			row[i+1] |= row[i]
		}
	}
}

// step reads one name of the path, and reports whether any alignment is left.
func (g *Pattern) step(row, next []alignments, n name, isFile, skipsHidden bool) bool {
	clear(next)
	last := len(g.names) - 1
	for i, own := range g.names {
		switch {
		case row[i] == 0:
		case i == last && g.impliedTail:
			next[i] |= row[i].namedOnly()
		case i == last && own.kind == anyDepth && row[i] == row[i].namedOnly(): // The path has named all that matters.
			next[i] |= row[i]
		case own.kind == anyDepth:
			next[i] |= row[i].with(g.folderHolds(n))
		case skipsHidden && n.kind != literal && strings.HasPrefix(own.text, ".") && !strings.HasPrefix(n.text, "."):
		default:
			isFolder := i == last-1 && g.names[last].kind == anyDepth && !g.impliedTail
			if t, ok := pairNames(own, n, isFile && isFolder); ok {
				next[i+1] |= row[i].with(t)
			}
		}
	}
	return slices.Max(next) != 0
}

func pairNames(own, n name, fileAgainstFolder bool) (traits, bool) {
	switch m := compareNames(own, n); {
	case m == disjoint:
		return 0, false
	case !own.selective():
		return 0, true
	case m == byName:
		return named, true
	case fileAgainstFolder: // rm * leaves folders alone.
		return viaWildcard | unrelated, true
	case own.kind == partial && n.kind == partial: // test_* against *.pem
		return viaWildcard | unsure, true
	}
	return viaWildcard, true
}
