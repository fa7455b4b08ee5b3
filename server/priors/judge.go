package priors

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/charter-governance/charter/server/model"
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
	t.dropRepeats()
	t.boundRequirements()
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
	if len(t.effects.Statements) > 0 {
		ids = append(ids, p.databases...)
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
	// causes answers verdict.Violations one for one.
	causes []cause
}

var trials = sync.Pool{New: func() any { return &trial{} }}

func (p *Policy) newTrial(action *model.Action, effects *model.Effects, session *model.SessionInfo) *trial {
	t := trials.Get().(*trial)
	t.constitution, t.action, t.effects, t.session = p.constitution, *action, effects, *session
	t.verdict.Effect = model.Allow
	if len(effects.Writes)+len(effects.Reads) > 0 {
		t.workspace.locate(session.WorkspaceRoot, action.Cwd)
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

func (t *trial) try(e *entry) {
	var space [2]hit
	hits := t.appendHits(space[:0], e)
	if len(hits) == 0 {
		return
	}
	surest := slices.MaxFunc(hits, func(a, b hit) int { return cmp.Compare(a.match, b.match) })
	switch holds, err := t.conditionHolds(e); {
	case err != nil:
		t.add(t.failure(e, surest, err), e, surest)
	case !holds:
	case e.Requires == "":
		t.add(t.violation(e, surest), e, surest)
	default:
		for _, h := range hits {
			t.require(e, h)
		}
	}
}

// failure is the violation of an entry whose condition gave an error. One that only warns still only warns.
func (t *trial) failure(e *entry, h hit, err error) model.Violation {
	effect := model.Deny
	if e.Effect == model.Warn {
		effect = model.Warn
	}
	return model.Violation{RuleID: e.rule.ID, Effect: effect, Message: failureMessage(e, effect, err), Line: t.line(h)}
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
	if target := h.target(); h.invocation < 0 && target != nil {
		return target.Line
	}
	if invocation := h.source(); invocation >= 0 {
		return t.effects.Invocations[invocation].Line
	}
	return 0
}

// A cause is the rule and the invocation behind a violation.
type cause struct {
	fromPack   bool
	invocation int
	// broad is set when a path reaches the rule's files among others, as rm -rf ~ reaches ~/.ssh. That is no reason to hide another rule.
	broad bool
}

// add keeps the strictest violation of each rule. The entries of a rule are tried one after another.
func (t *trial) add(v model.Violation, e *entry, h hit) {
	last := len(t.verdict.Violations) - 1
	if last >= 0 && t.verdict.Violations[last].RuleID == v.RuleID {
		if !isStricter(v, t.verdict.Violations[last]) {
			return
		}
		t.verdict.Violations, t.causes = t.verdict.Violations[:last], t.causes[:last]
	}
	t.verdict.Add(v)
	t.causes = append(t.causes, cause{fromPack: e.rule.Pack != "", invocation: h.source(), broad: h.write.isBroad() || h.read.isBroad()})
}

func isStricter(v, than model.Violation) bool {
	return than.Effect.Stricter(v.Effect) != than.Effect || v.Effect == model.Ask && than.Confirm && !v.Confirm
}

// dropRepeats leaves out what a pack says of a command that the folder's own rules stop as strictly.
// Packs overlap with those rules, and the agent should read one reason, not two.
func (t *trial) dropRepeats() {
	all := t.verdict.Violations
	if len(all) < 2 {
		return
	}
	t.verdict.Violations = make([]model.Violation, 0, len(all))
	for i, v := range all {
		repeats := false
		for j, own := range all {
			repeats = repeats || t.causes[i].fromPack && !isStricter(v, own) && t.causes[j] == cause{invocation: t.causes[i].invocation}
		}
		if !repeats {
			t.verdict.Violations = append(t.verdict.Violations, v)
		}
	}
}

func (t *trial) applyBuiltins(strict bool) {
	if strict {
		isUnresolved := func(w model.Target) bool { return w.Certainty == model.Unknown || w.Certainty == model.Possible }
		if i := slices.IndexFunc(t.effects.Writes, isUnresolved); i >= 0 {
			t.verdict.Add(model.Violation{RuleID: ruleStrict, Effect: model.Ask, Line: t.effects.Writes[i].Line,
				Message: "This writes to a path that cannot be known before it runs, and this fleet is strict. Spell the path out."})
		}
	}
	if name := t.effects.MissingArgument; name != "" {
		t.verdict.Add(model.Violation{RuleID: ruleMissingArgument, Effect: model.Deny, Message: fmt.Sprintf(
			"This call of %s has no text under %s, where charter.yaml says to look, so what it does is not known. "+
				"Give that argument; if the tool has none, tell a person that its declaration needs mending.", quote(t.action.Tool), quote(name))})
	}
	switch cause := model.Clip(t.effects.Unparsed, maxCause); {
	case t.effects.TooLarge:
		t.verdict.Add(model.Violation{RuleID: ruleTooLarge, Effect: model.Deny,
			Message: fmt.Sprintf("This is too large to judge (%s). Split it into smaller steps.", cause)})
	case cause != "":
		t.verdict.Add(model.Violation{RuleID: ruleUnparsed, Effect: model.Ask,
			Message: fmt.Sprintf("This cannot be read (%s), so what it does is not known. Correct it and try again.", cause)})
	}
}
