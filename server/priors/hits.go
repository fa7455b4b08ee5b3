package priors

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// A hit is a part of the action for which the keys of an entry hold, when aside.
type hit struct {
	match glob.Confidence
	// invocation indexes Effects.Invocations; -1 when the entry has none of command, prints and fact.
	invocation  int
	write, read pathHit
	statement   *model.Statement
	contact     *model.Contact
	// variable describes what is printed. variableName is one variable, or the text that a search of them looks for.
	variable, variableName string
}

type pathHit struct {
	path    *glob.Path
	pattern *glob.Pattern
}

func (h pathHit) isBroad() bool { return h.path != nil && !h.pattern.Covers(h.path) }

// target returns the path that the hit is about, if any.
func (h hit) target() *model.Target {
	if p := cmp.Or(h.write.path, h.read.path); p != nil {
		return p.Target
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
	case h.contact != nil:
		return h.contact.Invocation
	}
	return -1
}

// appendHits adds one hit for each invocation that the entry matches, or one for the whole action.
func (ev *evaluation) appendHits(hits []hit, e *entry) []hit {
	if !ev.matchesAction(e) {
		return hits
	}
	consider := func(h hit) {
		if h = ev.narrow(e, h); h.match != glob.No {
			hits = append(hits, h)
		}
	}
	if e.Command == nil && len(e.Prints) == 0 && e.Fact == 0 {
		consider(hit{match: glob.Yes, invocation: -1})
		return hits
	}
	for i := range ev.effects.Invocations {
		if m := ev.runs(e, i); m != glob.No && !ev.asksForHelp(e, i) {
			consider(hit{match: m, invocation: i})
		}
	}
	return hits
}

// asksForHelp spares the help of a guarded command, and that of a subcommand which an entry spells out. A
// program that is forbidden as a whole stays so, and so does whatever else the entry says of the invocation.
func (ev *evaluation) asksForHelp(e *entry, invocation int) bool {
	guards := e.Requires != ""
	if e.Command == nil || !shell.AsksForHelp(e.Command, &ev.effects.Invocations[invocation], guards) {
		return false
	}
	isGlob := func(subcommand string) bool { return strings.Contains(subcommand, "*") }
	spelt := len(e.Command.Subcommands) > 0 && !slices.ContainsFunc(e.Command.Subcommands, isGlob)
	return (guards || spelt) && len(e.globs)+len(e.Database)+len(e.Prints)+len(e.Host) == 0 && e.Output != model.OutputRun
}

// matchesAction holds the keys that are about the whole action, for an entry and an exception alike.
// A tool's name ignores case: one host's Bash is another's bash.
func (ev *evaluation) matchesAction(e *entry) bool {
	return len(e.Tool) == 0 || slices.ContainsFunc(e.Tool, func(tool string) bool {
		return glob.MatchWord(tool, ev.action.Tool) || glob.MatchWord(strings.ToLower(tool), strings.ToLower(ev.action.Tool))
	})
}

// runs holds the keys that are about one invocation, for an entry and an exception alike.
func (ev *evaluation) runs(e *entry, invocation int) glob.Confidence {
	run := &ev.effects.Invocations[invocation]
	if run.Findings&e.Fact != e.Fact {
		return glob.No
	}
	if e.Command == nil {
		return glob.Yes
	}
	switch m := shell.MatchCommand(e.Command, run); {
	case m == shell.NoMatch, e.Output == model.OutputRun && !run.Flow.OutputRun, e.Output == model.OutputShown && !shell.IsShown(ev.effects, invocation):
		return glob.No
	case m == shell.MayMatch && run.Script != nil && strings.ContainsAny(run.Program, "$`"):
		return glob.No // In a script, "$SUDO install" could be any program at all.
	case m == shell.MayMatch:
		return glob.Maybe
	}
	return glob.Yes
}

// narrow holds a hit against the entry's other keys, and against its exceptions.
func (ev *evaluation) narrow(e *entry, h hit) hit {
	start := h
	var m glob.Confidence
	if len(e.writes()) > 0 {
		h.write, m = ev.bestPath(e, start, ev.writes)
		h.match = min(h.match, m)
	}
	if len(e.reads()) > 0 {
		h.read, m = ev.bestPath(e, start, ev.reads)
		h.match = min(h.match, m)
	}
	if len(e.Database) > 0 {
		if h.statement = ev.statement(e, start); h.statement == nil {
			h.match = glob.No
		}
	}
	if len(e.Host) > 0 {
		h.contact, m = ev.bestContact(e, start)
		h.match = min(h.match, m)
	}
	if len(e.Prints) > 0 {
		h.variable, m = ev.printed(e, start)
		h.match = min(h.match, m)
	}
	if len(e.globs)+len(e.Database)+len(e.Prints)+len(e.Host) == 0 && ev.isExcepted(e, h) {
		h.match = glob.No
	}
	return h
}

func (ev *evaluation) bestPath(e *entry, h hit, paths []glob.Path) (found pathHit, best glob.Confidence) {
	for i := 0; i < len(paths) && best != glob.Yes; i++ {
		if !ev.isCause(h.invocation, paths[i].Target.Invocation) {
			continue
		}
		if g, m := ev.matchPath(e, h, &paths[i]); m > best {
			found, best = pathHit{&paths[i], g}, m
		}
	}
	return found, best
}

// matchPath returns the entry's glob that a path most surely aims at, unless an exception covers the path.
func (ev *evaluation) matchPath(e *entry, h hit, p *glob.Path) (found *glob.Pattern, best glob.Confidence) {
	globs := e.reads()
	if h.read.path = p; p.IsWrite {
		globs, h.write.path, h.read.path = e.writes(), p, nil
	}
	if !ev.isOfKind(e, p) {
		return nil, glob.No
	}
	for i := 0; i < len(globs) && best != glob.Yes; i++ {
		if m, at := aim(e, &globs[i], p), (pathHit{p, &globs[i]}); m > best && !isVague(at, m) && !ev.isMissing(at) {
			found, best = &globs[i], m
		}
	}
	if best != glob.No && ev.isExcepted(e, h) {
		return nil, glob.No
	}
	return found, best
}

func aim(e *entry, g *glob.Pattern, p *glob.Path) glob.Confidence {
	if e.Recursive && p.IsWrite && g.Plain {
		return g.DeletedWhole(p)
	}
	return g.Aim(p)
}

// isOfKind holds a path against the keys that narrow write and read.
func (ev *evaluation) isOfKind(e *entry, p *glob.Path) bool {
	switch {
	case !p.IsWrite:
		return !e.Exposed || shell.Exposes(ev.effects, p.Target)
	case e.Recursive:
		return p.DeletesFolders()
	}
	return !e.Deletes || p.Target.Removes
}

// isCause reports whether an invocation is another, or wraps it. -1 stands for the whole action.
func (ev *evaluation) isCause(invocation, of int) bool {
	if invocation < 0 || invocation == of {
		return true
	}
	if of < invocation {
		return false
	}
	outer, inner := &ev.effects.Invocations[invocation], &ev.effects.Invocations[of]
	return outer.Line == inner.Line && outer.Script == inner.Script && slices.ContainsFunc(outer.Args, func(arg string) bool { return strings.Contains(arg, inner.Program) })
}

func (ev *evaluation) statement(e *entry, h hit) *model.Statement {
	for i := range ev.effects.Statements {
		h.statement = &ev.effects.Statements[i]
		if ev.isCause(h.invocation, h.statement.Invocation) && glob.MatchAnyWord(e.Database, h.statement.Kind) && !ev.isExcepted(e, h) {
			return h.statement
		}
	}
	return nil
}

// printed describes a variable of the entry's that the hit's invocation shows to the agent.
func (ev *evaluation) printed(e *entry, h hit) (string, glob.Confidence) {
	names, searches := shell.PrintedVariables(ev.effects, h.invocation)
	for _, h.variableName = range names {
		if glob.MatchAnyWord(e.Prints, h.variableName) && !ev.isExcepted(e, h) {
			return quote("$" + h.variableName), glob.Yes
		}
	}
	// A search of the environment finds the names that hold its text: TOKEN, or AWS.
	const shortestSearch = 3
	for _, h.variableName = range searches {
		text := h.variableName
		finds := func(pattern string) bool {
			return glob.MatchWord(pattern, text) || len(text) >= shortestSearch && strings.Contains(pattern, text)
		}
		switch {
		case ev.isExcepted(e, h):
		case text == "":
			return "the whole environment", glob.Yes
		case slices.ContainsFunc(e.Prints, finds):
			return "the variables that hold " + quote(text), glob.Yes
		}
	}
	return "", glob.No
}
