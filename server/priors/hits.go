package priors

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// A hit is a part of the action for which the keys of an entry hold, when aside.
type hit struct {
	match match
	// invocation indexes Effects.Invocations; -1 when the entry has neither command nor prints.
	invocation  int
	write, read pathHit
	statement   *model.Statement
	// variable describes what is printed. variableName is empty unless that is one variable.
	variable, variableName string
}

type pathHit struct {
	place *place
	glob  *glob
}

func (h pathHit) isBroad() bool { return h.place != nil && !h.glob.covers(h.place) }

// target returns the path that the hit is about, if any.
func (h hit) target() *model.Target {
	if p := cmp.Or(h.write.place, h.read.place); p != nil {
		return p.target
	}
	return nil
}

// source returns the invocation behind the hit, or -1 if there is none.
func (h hit) source() int {
	switch target := h.target(); {
	case h.invocation >= 0:
		return h.invocation
	case target != nil:
		return target.Invocation
	case h.statement != nil:
		return h.statement.Invocation
	}
	return -1
}

// appendHits adds one hit for each invocation that the entry matches, or one for the whole action.
func (t *trial) appendHits(hits []hit, e *entry) []hit {
	if !t.callsTool(e) {
		return hits
	}
	consider := func(h hit) {
		if h = t.narrow(e, h); h.match != no {
			hits = append(hits, h)
		}
	}
	if e.Command == nil && len(e.Prints) == 0 {
		consider(hit{match: yes, invocation: -1})
		return hits
	}
	for i := range t.effects.Invocations {
		if m := t.runs(e, i); m != no {
			consider(hit{match: m, invocation: i})
		}
	}
	return hits
}

// callsTool ignores case: one host's Bash is another's bash.
func (t *trial) callsTool(e *entry) bool {
	return len(e.Tool) == 0 || slices.ContainsFunc(e.Tool, func(tool string) bool {
		return shell.MatchGlob(tool, t.action.Tool) || shell.MatchGlob(strings.ToLower(tool), strings.ToLower(t.action.Tool))
	})
}

// runs holds an invocation against the entry's command and output keys.
func (t *trial) runs(e *entry, invocation int) match {
	if e.Command == nil {
		return yes
	}
	run := &t.effects.Invocations[invocation]
	switch m := shell.MatchCommand(e.Command, run); {
	case m == shell.NoMatch, e.Output == model.OutputRun && !run.Flow.OutputRun, e.Output == model.OutputShown && !shell.IsShown(t.effects, invocation):
		return no
	case m == shell.MayMatch:
		return maybe
	}
	return yes
}

// narrow holds a hit against the entry's other keys, and against its exceptions.
func (t *trial) narrow(e *entry, h hit) hit {
	start := h
	var m match
	if len(e.writes()) > 0 {
		h.write, m = t.surestPath(e, start, t.writes)
		h.match = min(h.match, m)
	}
	if len(e.reads()) > 0 {
		h.read, m = t.surestPath(e, start, t.reads)
		h.match = min(h.match, m)
	}
	if len(e.Database) > 0 {
		if h.statement = t.statement(e, start); h.statement == nil {
			h.match = no
		}
	}
	if len(e.Prints) > 0 {
		h.variable, m = t.printed(e, start)
		h.match = min(h.match, m)
	}
	if len(e.globs)+len(e.Database)+len(e.Prints) == 0 && t.isExcepted(e, h) {
		h.match = no
	}
	return h
}

func (t *trial) surestPath(e *entry, h hit, places []place) (found pathHit, best match) {
	for i := 0; i < len(places) && best != yes; i++ {
		if !t.isCause(h.invocation, places[i].target.Invocation) {
			continue
		}
		if g, m := t.reaches(e, h, &places[i]); m > best {
			found, best = pathHit{&places[i], g}, m
		}
	}
	return found, best
}

// reaches returns the entry's glob that a place most surely aims at, unless an exception covers the place.
func (t *trial) reaches(e *entry, h hit, p *place) (found *glob, best match) {
	globs := e.reads()
	if h.read.place = p; p.isWrite {
		globs, h.write.place, h.read.place = e.writes(), p, nil
	}
	if !t.isOfKind(e, p) {
		return nil, no
	}
	for i := 0; i < len(globs) && best != yes; i++ {
		m := no
		if g := &globs[i]; e.Recursive && p.isWrite && g.plain {
			m = g.deletedWhole(p)
		} else {
			m = g.reach(p)
		}
		if m > best {
			found, best = &globs[i], m
		}
	}
	if best != no && t.isExcepted(e, h) {
		return nil, no
	}
	return found, best
}

// isOfKind holds a place against the keys that narrow write and read.
func (t *trial) isOfKind(e *entry, p *place) bool {
	switch {
	case !p.isWrite:
		return !e.Exposed || shell.Exposes(t.effects, p.target)
	case e.Recursive:
		return p.deletesFolders()
	}
	return !e.Deletes || p.target.Removes
}

// isCause reports whether an invocation is another, or wraps it. -1 stands for the whole action.
func (t *trial) isCause(invocation, of int) bool {
	if invocation < 0 || invocation == of {
		return true
	}
	if of < invocation {
		return false
	}
	outer, inner := &t.effects.Invocations[invocation], &t.effects.Invocations[of]
	return outer.Line == inner.Line && slices.ContainsFunc(outer.Args, func(arg string) bool { return strings.Contains(arg, inner.Program) })
}

func (t *trial) statement(e *entry, h hit) *model.Statement {
	for i := range t.effects.Statements {
		h.statement = &t.effects.Statements[i]
		if t.isCause(h.invocation, h.statement.Invocation) && anyGlob(e.Database, h.statement.Kind) && !t.isExcepted(e, h) {
			return h.statement
		}
	}
	return nil
}

// printed describes a variable of the entry's that the hit's invocation shows to the agent.
func (t *trial) printed(e *entry, h hit) (string, match) {
	names, searches := shell.PrintedVariables(t.effects, h.invocation)
	for _, h.variableName = range names {
		if anyGlob(e.Prints, h.variableName) && !t.isExcepted(e, h) {
			return quote("$" + h.variableName), yes
		}
	}
	// A search of the environment finds the names that hold its text: TOKEN, or AWS.
	const shortestSearch = 3
	for _, h.variableName = range searches {
		text := h.variableName
		finds := func(pattern string) bool {
			return shell.MatchGlob(pattern, text) || len(text) >= shortestSearch && strings.Contains(pattern, text)
		}
		switch {
		case t.isExcepted(e, h):
		case text == "":
			return "the whole environment", yes
		case slices.ContainsFunc(e.Prints, finds):
			return "the variables that hold " + quote(text), yes
		}
	}
	return "", no
}

func anyGlob(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return shell.MatchGlob(pattern, text) })
}
