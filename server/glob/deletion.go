package glob

import (
	"slices"
	"strings"
)

// DeletesFolders reports whether the path is a deletion, for good, of a folder or of what it holds:
// rm -r DIR, rm DIR/* or find DIR -delete. A sweep for leftovers such as *.pyc is none.
func (p *Path) DeletesFolders() bool {
	if !p.Target.Deletes || len(p.names) == 0 {
		return p.Target.Deletes && p.recursive
	}
	last := p.names[len(p.names)-1]
	return !last.selective() || (p.recursive || p.sweeps()) && !slices.ContainsFunc(leftovers, last.isKindOf)
}

// DeletedWhole says whether such a deletion takes the one folder that the glob spells out: the
// folder itself, all that it holds, or a folder above it.
func (g *Pattern) DeletedWhole(p *Path) Confidence {
	folder, emptied := g.names[:g.fixed], p.names
	for len(emptied) > 0 && !emptied[len(emptied)-1].selective() {
		emptied = emptied[:len(emptied)-1]
	}
	switch {
	case g.fixed < p.minFixed, len(emptied) > len(folder), len(emptied) == 0 && len(folder) > 0 && folder[0].isRoot():
		return No
	case len(emptied) < len(folder) && !p.recursive && !p.sweeps(): // rm DIR/* leaves the folders in DIR alone.
		return No
	case len(emptied) < len(folder) && len(emptied) < len(p.names) && !p.sweeps() && strings.HasPrefix(folder[len(emptied)].text, "."):
		return No // So does * leave a hidden one.
	}
	for i, n := range emptied {
		if n.kind == anyDepth || compareNames(folder[i], n) == disjoint {
			return No
		}
	}
	if p.isUnsure() {
		return Maybe
	}
	return Yes
}
