package priors

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// A match says how sure it is that an action meets a condition.
type match uint8

const (
	no match = iota
	maybe
	yes
)

// reach says whether a place aims at the files of a glob. Overlap alone is not enough: any folder
// could hold a .env, and any folder could hold a .pyc.
func (g *glob) reach(p *place) match {
	if g.fixed < p.floor {
		return no
	}
	if p.target.Certainty == model.WholeTree {
		root := *p
		root.recursive = false
		p = &root
	}
	best := no
	found := g.align(p)
	for t := range traits(traitCombinations) {
		if found.has(t) {
			best = max(best, g.weigh(t, p))
		}
	}
	if p.isUnsure() {
		return min(best, maybe)
	}
	return best
}

func (g *glob) weigh(t traits, p *place) match {
	switch {
	case t&blind == 0:
		return yes
	case t&foreign != 0, p.leavesOut(g), p.editsEverything() && g.isToolState():
		return no
	case g.floats() && t&named == 0:
		if p.isWrite && p.coversWorkspace() {
			return maybe
		}
		return no
	case g.floats() && p.sweeps(), !g.floats() && t&unsure != 0:
		return maybe
	}
	return yes
}

// traits describe one way of laying a place over a glob so that they share a file.
type traits uint8

const (
	// named: the place spells out one of the glob's names.
	named traits = 1 << iota
	// blind: the place reaches one of the glob's names only through a wildcard or by recursion.
	blind
	// unsure: the place picks files by a name that the glob's folder may or may not hold.
	unsure
	// foreign: the place picks files by a name that is none of the glob's concern.
	foreign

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

// sighted keeps the members that are not blind.
func (a alignments) sighted() alignments { return a &^ alignments(1<<traitCombinations-1).with(blind) }

// align returns every way of laying the place over the glob; none means that they share no file.
func (g *glob) align(p *place) alignments {
	// row[i] holds the ways in which the names of the place read so far cover g.names[:i].
	var rowSpace, nextSpace [12]alignments
	size := len(g.names) + 1
	row, next := slices.Grow(rowSpace[:0], size)[:size], slices.Grow(nextSpace[:0], size)[:size]
	row[0] = 1
	// Shell wildcards pass over hidden files; find, and a value that is not known, do not.
	skipsHidden := p.target.Certainty == model.Pattern && !p.sweeps()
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

// spread moves past each ** of the glob and, when the place descends freely, past its other names too.
func (g *glob) spread(row []alignments, descends, fromWorkspace bool) {
	for i, n := range g.names {
		switch {
		case n.kind == anyDepth:
			row[i+1] |= row[i]
		case !descends || fromWorkspace && n.isRoot():
		case n.selective():
			row[i+1] |= row[i].with(blind)
		default:
			row[i+1] |= row[i]
		}
	}
}

// step reads one name of the place, and reports whether any alignment is left.
func (g *glob) step(row, next []alignments, n name, isFile, skipsHidden bool) bool {
	clear(next)
	last := len(g.names) - 1
	for i, own := range g.names {
		switch {
		case row[i] == 0:
		case i == last && g.impliedTail:
			next[i] |= row[i].sighted()
		case i == last && own.kind == anyDepth && row[i] == row[i].sighted(): // The place has named all that matters.
			next[i] |= row[i]
		case own.kind == anyDepth:
			next[i] |= row[i].with(g.holds(n))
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
	switch m := meet(own, n); {
	case m == apart:
		return 0, false
	case !own.selective():
		return 0, true
	case m == byName:
		return named, true
	case fileAgainstFolder: // rm * leaves folders alone.
		return blind | foreign, true
	case own.kind == partial && n.kind == partial: // test_* against *.pem
		return blind | unsure, true
	}
	return blind, true
}
