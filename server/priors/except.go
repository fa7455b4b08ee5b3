package priors

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// An exception takes back one hit, never the whole action: cat .env.example .env still reads .env.
// It must hold for certain, so an unresolved word or a condition that fails excepts nothing.

func (t *trial) isExcepted(e *entry, h hit) bool {
	for i := range e.except {
		x := &e.except[i]
		if !t.callsTool(x) || !t.exceptsCommand(e, x, h) || !t.exceptsPaths(x, h, true) || !t.exceptsPaths(x, h, false) ||
			!t.exceptsStatement(x, h) || len(x.Prints) > 0 && !anyGlob(x.Prints, h.variableName) {
			continue
		}
		if holds, _ := t.conditionHolds(x); holds {
			return true
		}
	}
	return false
}

var anyCommand = &model.CommandPattern{}

func (t *trial) exceptsCommand(e, x *entry, h hit) bool {
	invocation := h.source()
	switch {
	case x.Command == nil:
		return true
	case invocation >= 0:
		return t.runs(x, invocation) == yes && !shell.MatchesOtherOperand(cmp.Or(e.Command, anyCommand), x.Command, &t.effects.Invocations[invocation])
	case h.target() != nil || h.statement != nil:
		return false
	}
	// The entry is about the whole action, so every program in it must be excepted.
	for i := range t.effects.Invocations {
		if t.runs(x, i) != yes {
			return false
		}
	}
	return len(t.effects.Invocations) > 0 && t.effects.Unparsed == ""
}

// exceptsPaths holds the exception's write or read key against the hit's path. If the hit has
// none, every path that its command writes or reads must be covered.
func (t *trial) exceptsPaths(x *entry, h hit, writes bool) bool {
	globs, places, own := x.reads(), t.reads, h.read.place
	if writes {
		globs, places, own = x.writes(), t.writes, h.write.place
	}
	switch {
	case len(globs) == 0:
		return true
	case own != nil:
		return t.isOfKind(x, own) && coverAnySpelling(globs, places, own)
	}
	targets := t.effects.Reads
	if writes {
		targets = t.effects.Writes
	}
	caused := func(target model.Target) bool { return t.isCause(h.source(), target.Invocation) }
	if slices.ContainsFunc(targets, func(target model.Target) bool { return target.Certainty == model.Unknown && caused(target) }) {
		return false
	}
	found := false
	for i := range places {
		if p := &places[i]; p.original == i && caused(*p.target) {
			if found = true; !t.isOfKind(x, p) || !coverAnySpelling(globs, places, p) {
				return false
			}
		}
	}
	return found
}

func (t *trial) exceptsStatement(x *entry, h hit) bool {
	if len(x.Database) == 0 || h.statement != nil {
		return len(x.Database) == 0 || anyGlob(x.Database, h.statement.Kind)
	}
	found := false
	for _, statement := range t.effects.Statements {
		if t.isCause(h.source(), statement.Invocation) {
			if found = true; !anyGlob(x.Database, statement.Kind) {
				return false
			}
		}
	}
	return found
}

// coverAnySpelling reports whether a glob covers p under any of its names. The places of a target lie side by side.
func coverAnySpelling(globs []glob, places []place, p *place) bool {
	for i := p.original; i < len(places) && places[i].target == p.target; i++ {
		if spelling := &places[i]; spelling.original == p.original && !spelling.underAnyRoot {
			for j := range globs {
				if globs[j].covers(spelling) {
					return true
				}
			}
		}
	}
	return false
}

// covers reports whether every file that the place names is one of the glob's.
func (g *glob) covers(p *place) bool {
	if g.fixed < p.floor {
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
	return doublestar.MatchUnvalidated(n.text, other.text)
}
