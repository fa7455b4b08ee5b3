package priors

import (
	"cmp"
	"slices"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// An exception takes back one hit, never the whole action: cat .env.example .env still reads .env.
// It must hold for certain, so an unresolved word or a condition that fails excepts nothing.

func (ev *evaluation) isExcepted(e *entry, h hit) bool {
	for i := range e.except {
		x := &e.except[i]
		if !ev.matchesAction(x) || !ev.exceptsCommand(e, x, h) || !ev.exceptsPaths(x, h, true) || !ev.exceptsPaths(x, h, false) ||
			!ev.exceptsStatement(x, h) || !ev.exceptsHost(x, h) || len(x.Prints) > 0 && !glob.MatchAnyWord(x.Prints, h.variableName) {
			continue
		}
		if holds, _ := ev.conditionHolds(x); holds {
			return true
		}
	}
	return false
}

var anyCommand = &model.CommandPattern{}

func (ev *evaluation) exceptsCommand(e, x *entry, h hit) bool {
	invocation := h.source()
	switch {
	case x.Command == nil && x.Fact == 0:
		return true
	case invocation >= 0:
		return ev.runs(x, invocation) == glob.Yes &&
			!shell.MatchesOtherOperand(cmp.Or(e.Command, anyCommand), cmp.Or(x.Command, anyCommand), &ev.effects.Invocations[invocation])
	case h.target() != nil || h.statement != nil || h.contact != nil:
		return false
	}
	// The entry is about the whole action, so every program in it must be excepted.
	for i := range ev.effects.Invocations {
		if ev.runs(x, i) != glob.Yes {
			return false
		}
	}
	return len(ev.effects.Invocations) > 0 && ev.effects.Unparsed == ""
}

// exceptsPaths holds the exception's write or read key against the hit's path. If the hit has
// none, every path that its command writes or reads must be covered.
func (ev *evaluation) exceptsPaths(x *entry, h hit, writes bool) bool {
	globs, paths, own := x.reads(), ev.reads, h.read.path
	if writes {
		globs, paths, own = x.writes(), ev.writes, h.write.path
	}
	switch {
	case len(globs) == 0:
		return true
	case own != nil:
		return ev.isOfKind(x, own) && coverAnySpelling(globs, paths, own)
	}
	targets := ev.effects.Reads
	if writes {
		targets = ev.effects.Writes
	}
	caused := func(target model.Target) bool { return ev.isCause(h.source(), target.Invocation) }
	if slices.ContainsFunc(targets, func(target model.Target) bool { return target.Certainty == model.Unknown && caused(target) }) {
		return false
	}
	found := false
	for i := range paths {
		if p := &paths[i]; p.Original == i && caused(*p.Target) {
			if found = true; !ev.isOfKind(x, p) || !coverAnySpelling(globs, paths, p) {
				return false
			}
		}
	}
	return found
}

func (ev *evaluation) exceptsStatement(x *entry, h hit) bool {
	if len(x.Database) == 0 || h.statement != nil {
		return len(x.Database) == 0 || glob.MatchAnyWord(x.Database, h.statement.Kind)
	}
	found := false
	for _, statement := range ev.effects.Statements {
		if ev.isCause(h.source(), statement.Invocation) {
			if found = true; !glob.MatchAnyWord(x.Database, statement.Kind) {
				return false
			}
		}
	}
	return found
}

// coverAnySpelling reports whether a glob covers p under any of its names. The paths of a target lie side by side.
func coverAnySpelling(globs []glob.Pattern, paths []glob.Path, p *glob.Path) bool {
	for i := p.Original; i < len(paths) && paths[i].Target == p.Target; i++ {
		if spelling := &paths[i]; spelling.Original == p.Original && !spelling.UnderAnyRoot {
			for j := range globs {
				if globs[j].Covers(spelling) {
					return true
				}
			}
		}
	}
	return false
}
