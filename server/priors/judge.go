package priors

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// Judge says what the rules make of an action, whose effects come from shell.Analyze. The verdict
// has one violation for each rule broken, in the order of their ids, and then Charter's own.
// Entries with requires become Requirements, for the caller to settle against history.
func (p *Policy) Judge(action model.Action, effects *model.Effects, session model.SessionInfo) model.Verdict {
	t := p.newTrial(&action, effects, &session)
	defer t.release()
	var space [32]int32
	for _, id := range p.candidates(space[:0], t) {
		t.try(&p.entries[id])
	}
	t.applyBuiltins(p.constitution.Settings.Strict)
	return t.verdict
}

// candidates returns, in order, the entries that the action could match.
func (p *Policy) candidates(ids []int32, t *trial) []int32 {
	ids = p.tools.find(append(ids, p.unindexed...), t.action.Tool)
	// A long script finds the same entries again and again.
	bounded := func(ids []int32) []int32 {
		if len(ids) > 4*len(p.entries) {
			return distinct(ids)
		}
		return ids
	}
	for i := range t.effects.Invocations {
		ids = bounded(p.commands.find(ids, &t.effects.Invocations[i]))
	}
	for i := range t.writes {
		ids = bounded(p.writes.find(ids, &t.writes[i], 0))
	}
	for i := range t.reads {
		ids = bounded(p.reads.find(ids, &t.reads[i], 0))
	}
	return distinct(ids)
}

func distinct(ids []int32) []int32 {
	slices.Sort(ids)
	return slices.Compact(ids)
}

// A trial is the judging of one action.
type trial struct {
	constitution  *model.Constitution
	action        model.Action
	effects       *model.Effects
	session       model.SessionInfo
	workspace     workspace
	writes, reads []place
	variables     map[string]any
	verdict       model.Verdict
}

var trials = sync.Pool{New: func() any { return &trial{} }}

func (p *Policy) newTrial(action *model.Action, effects *model.Effects, session *model.SessionInfo) *trial {
	t := trials.Get().(*trial)
	t.constitution, t.action, t.effects, t.session = p.constitution, *action, effects, *session
	t.verdict.Effect = model.Allow
	if len(effects.Writes)+len(effects.Reads) > 0 {
		t.workspace.locate(session.WorkspaceRoot)
		t.writes = t.workspace.appendPlaces(t.writes, effects.Writes, true)
		t.reads = t.workspace.appendPlaces(t.reads, effects.Reads, false)
	}
	return t
}

// release gives the trial's arrays to the next, unless an unusual action has made them large.
func (t *trial) release() {
	const mostKept = 1024
	if cap(t.workspace.names)+cap(t.writes)+cap(t.reads) > mostKept {
		return
	}
	*t = trial{workspace: workspace{roots: emptied(t.workspace.roots), names: emptied(t.workspace.names)}, writes: emptied(t.writes), reads: emptied(t.reads)}
	trials.Put(t)
}

func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

// A hit is a part of the action for which the keys of an entry hold, when aside.
type hit struct {
	match match
	// invocation indexes Effects.Invocations; -1 when the entry has no command.
	invocation  int
	write, read pathHit
}

type pathHit struct {
	target *model.Target
	glob   *glob
}

func (t *trial) try(e *entry) {
	if len(e.Tool) > 0 && !slices.ContainsFunc(e.Tool, func(tool string) bool { return shell.MatchGlob(tool, t.action.Tool) }) {
		return
	}
	var space [2]hit
	hits := t.appendHits(space[:0], e)
	if len(hits) == 0 {
		return
	}
	surest := slices.MaxFunc(hits, func(a, b hit) int { return cmp.Compare(a.match, b.match) })
	switch holds, err := t.conditionHolds(e); {
	case err != nil:
		t.add(model.Violation{RuleID: e.rule.ID, Effect: model.Deny, Message: failureMessage(e, err), Line: t.line(surest)})
	case !holds:
	case e.Requires == "":
		t.add(t.violation(e, surest))
	default:
		for _, h := range hits {
			t.require(e, h)
		}
	}
}

func (t *trial) appendHits(hits []hit, e *entry) []hit {
	consider := func(h hit) {
		if h = t.withPaths(e, h); h.match != no {
			hits = append(hits, h)
		}
	}
	if e.Command == nil {
		consider(hit{match: yes, invocation: -1})
		return hits
	}
	for i := range t.effects.Invocations {
		switch shell.MatchCommand(e.Command, &t.effects.Invocations[i]) {
		case shell.Matches:
			consider(hit{match: yes, invocation: i})
		case shell.MayMatch:
			consider(hit{match: maybe, invocation: i})
		}
	}
	return hits
}

// withPaths narrows a hit by the entry's write and read keys.
func (t *trial) withPaths(e *entry, h hit) hit {
	var m match
	if len(e.writes()) > 0 {
		h.write, m = t.surestPath(e.writes(), t.writes, h.invocation)
		h.match = min(h.match, m)
	}
	if len(e.reads()) > 0 {
		h.read, m = t.surestPath(e.reads(), t.reads, h.invocation)
		h.match = min(h.match, m)
	}
	return h
}

func (t *trial) surestPath(globs []glob, places []place, invocation int) (found pathHit, best match) {
	for i := range places {
		if !t.causes(invocation, places[i].target) {
			continue
		}
		for j := range globs {
			if m := globs[j].reach(&places[i]); m > best {
				if found, best = (pathHit{places[i].target, &globs[j]}), m; best == yes {
					return found, best
				}
			}
		}
	}
	return found, best
}

// causes reports whether an invocation touches a target, itself or through a program that it wraps.
func (t *trial) causes(invocation int, target *model.Target) bool {
	if invocation < 0 || invocation == target.Invocation {
		return true
	}
	if target.Invocation < invocation {
		return false
	}
	outer, inner := &t.effects.Invocations[invocation], &t.effects.Invocations[target.Invocation]
	return outer.Line == inner.Line && slices.ContainsFunc(outer.Args, func(arg string) bool { return strings.Contains(arg, inner.Program) })
}

func (t *trial) conditionHolds(e *entry) (bool, error) {
	if e.condition == nil {
		return true, nil
	}
	if t.variables == nil {
		t.variables = conditionVariables(t.action, t.effects, &t.session)
	}
	return evaluate(e.condition, t.variables)
}

func (t *trial) violation(e *entry, h hit) model.Violation {
	effect := cmp.Or(e.Effect, model.Deny)
	confirm := effect == model.Confirm
	if confirm || h.match == maybe && effect != model.Warn {
		effect = model.Ask
	}
	return model.Violation{RuleID: e.rule.ID, Effect: effect, Confirm: confirm, Message: t.message(e, h), Line: t.line(h)}
}

func (t *trial) line(h hit) int {
	if h.invocation >= 0 {
		return t.effects.Invocations[h.invocation].Line
	}
	if target := cmp.Or(h.write.target, h.read.target); target != nil {
		return target.Line
	}
	return 0
}

// add keeps the strictest violation of each rule. The entries of a rule are tried one after another.
func (t *trial) add(v model.Violation) {
	last := len(t.verdict.Violations) - 1
	if last >= 0 && t.verdict.Violations[last].RuleID == v.RuleID {
		if earlier := t.verdict.Violations[last].Effect; earlier.Stricter(v.Effect) == earlier {
			return
		}
		t.verdict.Violations = t.verdict.Violations[:last]
	}
	t.verdict.Add(v)
}

func (t *trial) applyBuiltins(strict bool) {
	if strict {
		isUnresolved := func(w model.Target) bool { return w.Certainty == model.Unknown || w.Certainty == model.Possible }
		if i := slices.IndexFunc(t.effects.Writes, isUnresolved); i >= 0 {
			t.add(model.Violation{RuleID: ruleStrict, Effect: model.Ask, Line: t.effects.Writes[i].Line,
				Message: "This writes to a path that cannot be known before it runs, and this fleet is strict. Spell the path out."})
		}
	}
	switch cause := model.Clip(t.effects.Unparsed, maxCause); {
	case t.effects.TooLarge:
		t.add(model.Violation{RuleID: ruleTooLarge, Effect: model.Deny,
			Message: fmt.Sprintf("This is too large to judge (%s). Split it into smaller steps.", cause)})
	case cause != "":
		t.add(model.Violation{RuleID: ruleUnparsed, Effect: model.Ask,
			Message: fmt.Sprintf("This cannot be read (%s), so what it does is not known. Correct it and try again.", cause)})
	}
}
