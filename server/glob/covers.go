package glob

import (
	"slices"
	"strings"
)

// Covers reports whether every file that the path names is one of the glob's.
func (g *Pattern) Covers(p *Path) bool {
	if g.fixed < p.minFixed {
		return false
	}
	own, at, star, resume := 0, 0, -1, 0
	for at < len(p.names) {
		switch {
		case own < len(g.names) && g.names[own].kind == anyDepth:
			star, resume = own, at
			own++
		case own < len(g.names) && g.names[own].covers(p.names[at]):
			own, at = own+1, at+1
		case star >= 0:
			resume++
			own, at = star+1, resume
		default:
			return false
		}
	}
	return !slices.ContainsFunc(g.names[own:], func(n name) bool { return n.kind != anyDepth })
}

// covers reads a wildcard in the other name as a character that only a wildcard matches: *.pub covers id_*.pub.
func (n name) covers(other name) bool {
	if n.kind == literal || other.isRoot() {
		return n == other
	}
	takesOneCharacter := strings.ContainsAny(strings.ReplaceAll(n.text, "[*]", ""), "?[")
	if other.kind == anyDepth || other.kind != literal && takesOneCharacter {
		return n == other
	}
	return Match(n.text, other.text)
}

// CoversPattern reports whether every file that another pattern matches is one of this one's.
func (g *Pattern) CoversPattern(other *Pattern) bool { return g.Covers(&Path{names: other.names}) }
