package priors

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// Judge says what the rules make of an action, whose effects come from shell.Analyze. The verdict
// has one violation for each rule broken, in the order of their ids, and then Charter's own.
// Entries with requires become Requirements, which the caller checks against history. Verdict.Use says what
// was read of session.Past. An entry that needs the time does not apply while that is unknown.
func (p *Policy) Judge(action model.Action, effects *model.Effects, session model.SessionInfo) model.Verdict {
	ev := p.newEvaluation(&action, effects, &session)
	if p.tryAll(ev); effects.WithScripts != nil {
		p.addScripts(ev)
	}
	ev.boundRequirements()
	if ev.applyBuiltins(p.constitution.Settings.Strict); p.shadows != nil {
		p.addShadows(ev)
	}
	return ev.verdict
}

func (p *Policy) tryAll(ev *evaluation) {
	var space [32]int32
	for _, id := range p.candidates(space[:0], ev) {
		ev.try(&p.entries[id])
	}
	if !p.inShadow {
		ev.dropRepeats()
	}
}

// candidates returns, in order, the entries that the action could match.
func (p *Policy) candidates(ids []int32, ev *evaluation) []int32 {
	ids = p.tools.Find(append(ids, p.unindexed...), ev.action.Tool)
	// A long script finds the same entries again and again.
	bounded := func(ids []int32) []int32 {
		if len(ids) > 4*len(p.entries) {
			return distinct(ids)
		}
		return ids
	}
	for i := range ev.effects.Invocations {
		ids = bounded(p.commands.find(ids, &ev.effects.Invocations[i]))
	}
	if len(ev.effects.Statements) > 0 {
		ids = append(ids, p.databases...)
	}
	if ev.session.Past.Failures > 0 {
		ids = append(ids, p.onFailures...)
	}
	ids = p.hostCandidates(ids, ev)
	if ev.action.Facts != nil {
		ids = append(ids, p.onFacts...)
	}
	for i := range ev.writes {
		ids = bounded(p.writes.Find(ids, &ev.writes[i]))
	}
	for i := range ev.reads {
		ids = bounded(p.reads.Find(ids, &ev.reads[i]))
	}
	return distinct(ids)
}

func distinct(ids []int32) []int32 {
	slices.Sort(ids)
	return slices.Compact(ids)
}

// An evaluation holds the state of judging one action.
type evaluation struct {
	constitution  *model.Constitution
	action        *model.Action
	effects       *model.Effects
	session       *model.SessionInfo
	writes, reads []glob.Path
	variables     map[string]any
	verdict       model.Verdict
	// causes answers verdict.Violations one for one.
	causes []cause
	// withScripts is set when effects take in the files that the action runs.
	withScripts bool
	// contacted holds the answer of contacts, once knowsContacts is set.
	knowsContacts bool
	contacted     []model.Contact
	// spent is the cost of the conditions so far. Only rules in shadow are held to a total.
	spent    uint64
	inShadow bool
	// arrivals remembers the answers of mayArrive.
	arrivals map[*glob.Pattern]bool
	counted  map[countedPart]bool
}

func (p *Policy) newEvaluation(action *model.Action, effects *model.Effects, session *model.SessionInfo) *evaluation {
	ev := &evaluation{constitution: p.constitution, action: action, effects: effects, session: session, inShadow: p.inShadow, verdict: model.Verdict{Effect: model.Allow}}
	if len(effects.Writes)+len(effects.Reads) > 0 {
		workspace := glob.NewWorkspace(session.WorkspaceRoot, action.Cwd, action.Facts.HomeFolder())
		ev.writes, ev.reads = workspace.Paths(effects.Writes, true), workspace.Paths(effects.Reads, false)
	}
	return ev
}

func (ev *evaluation) try(e *entry) {
	var space [2]hit
	hits := ev.appendHits(space[:0], e)
	if len(hits) == 0 || ev.session.Past.Failures < e.Failed || e.needsClock && ev.lacksClock() {
		return
	}
	best := slices.MaxFunc(hits, func(a, b hit) int { return cmp.Compare(ev.strength(a), ev.strength(b)) })
	if e.mark != "" {
		ev.leaveMark(e, best)
		return
	}
	switch holds, err := ev.conditionHolds(e); {
	case err != nil:
		ev.add(ev.failure(e, best, err), e, best)
	case !holds:
	case e.After != nil:
		ev.tryAfter(e, best)
	case e.Limit != nil:
		ev.tryLimit(e, best)
	case e.Failed > 0:
		ev.add(ev.repeated(e, best), e, best)
	case e.Requires == "" || ev.isLifted(e):
		ev.add(ev.violation(e, best), e, best)
	case ev.withScripts:
		for _, h := range hits[:min(len(hits), maxRequirements)] {
			ev.requireInScript(e, h)
		}
	default:
		for _, h := range hits {
			ev.require(e, h)
		}
	}
}

// failure is the violation of an entry whose condition gave an error. One that only warns still only warns.
func (ev *evaluation) failure(e *entry, h hit, err error) model.Violation {
	effect := model.Deny
	if e.Effect == model.Warn {
		effect = model.Warn
	}
	v := model.Violation{RuleID: e.rule.ID, Effect: effect, Message: failureMessage(e, effect, err), Line: ev.line(h), Failed: true}
	if ev.isDoubtful(h) {
		return soften(v)
	}
	return v
}

func (ev *evaluation) violation(e *entry, h hit) model.Violation {
	effect := cmp.Or(e.Effect, model.Deny)
	confirm := effect == model.Confirm
	if confirm || h.match == glob.Maybe && effect != model.Warn {
		effect = model.Ask
	}
	v := model.Violation{RuleID: e.rule.ID, Effect: effect, Confirm: confirm, Message: ev.message(e, h), Line: ev.line(h), UnlessMissing: ev.unlessMissing(e, h)}
	if v.Approvers = v.Approvers.With(e.Approvers); ev.isDoubtful(h) {
		return soften(v)
	}
	return v
}

func (ev *evaluation) line(h hit) int {
	if target := h.target(); h.invocation < 0 && target != nil {
		return target.Line
	}
	if invocation := h.source(); invocation >= 0 {
		return ev.effects.Invocations[invocation].Line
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
func (ev *evaluation) add(v model.Violation, e *entry, h hit) {
	if ev.isLifted(e) {
		return
	}
	last := len(ev.verdict.Violations) - 1
	if last >= 0 && ev.verdict.Violations[last].RuleID == v.RuleID {
		if !isStricter(v, ev.verdict.Violations[last]) {
			return
		}
		v = replacing(v, ev.verdict.Violations[last])
		ev.verdict.Violations, ev.causes = ev.verdict.Violations[:last], ev.causes[:last]
	}
	ev.verdict.Add(v)
	ev.causes = append(ev.causes, cause{fromPack: e.rule.Pack != "", invocation: h.source(), broad: h.write.isBroad() || h.read.isBroad()})
}

func isStricter(v, than model.Violation) bool {
	return than.Effect.Stricter(v.Effect) != than.Effect ||
		v.Effect == model.Ask && than.Effect == model.Ask && !model.ConsentFor(than).Implies(model.ConsentFor(v))
}

// replacing returns a rule's stricter violation, with the quorums of the one that it replaces.
func replacing(stricter, milder model.Violation) model.Violation {
	if stricter.Effect == model.Ask {
		stricter.Approvers = milder.Approvers.With(stricter.Approvers...)
	}
	return stricter
}

// dropRepeats leaves out what a pack says of a command that a more telling rule stops as strictly:
// one of the folder's own, or one that names the very path. The agent should read one reason, not five.
func (ev *evaluation) dropRepeats() {
	all := ev.verdict.Violations
	if len(all) < 2 {
		return
	}
	ev.verdict.Violations = make([]model.Violation, 0, len(all))
	for i, v := range all {
		repeats := false
		for j, other := range all {
			repeats = repeats || ev.causes[i].givesWayTo(ev.causes[j]) && !isStricter(v, other)
		}
		if !repeats {
			ev.verdict.Violations = append(ev.verdict.Violations, v)
		}
	}
}

func (c cause) givesWayTo(other cause) bool {
	return c.fromPack && c.invocation == other.invocation && !other.broad && (c.broad || !other.fromPack)
}

func (ev *evaluation) applyBuiltins(strict bool) {
	if strict {
		isUnresolved := func(w model.Target) bool { return w.Certainty == model.Unknown || w.Certainty == model.Possible }
		if i := slices.IndexFunc(ev.effects.Writes, isUnresolved); i >= 0 {
			ev.verdict.Add(model.Violation{RuleID: ruleStrict, Effect: model.Ask, Line: ev.effects.Writes[i].Line,
				Message: "This writes to a path that cannot be known before it runs, and this fleet is strict. Spell the path out."})
		}
	}
	if name := ev.effects.MissingArgument; name != "" {
		ev.verdict.Add(model.Violation{RuleID: ruleMissingArgument, Effect: model.Deny, Message: fmt.Sprintf(
			"This call of %s has no text under %s, where charter.yaml says to look, so what it does is not known. "+
				"Give that argument; if the tool has none, tell a person that its declaration needs mending.", quote(ev.action.Tool), quote(name))})
	}
	switch cause := model.Clip(ev.effects.Unparsed, maxCause); {
	case ev.effects.TooLarge:
		ev.verdict.Add(model.Violation{RuleID: ruleTooLarge, Effect: model.Deny,
			Message: fmt.Sprintf("This is too large to judge (%s). Split it into smaller steps.", cause)})
	case cause != "":
		ev.verdict.Add(model.Violation{RuleID: ruleUnparsed, Effect: model.Ask,
			Message: fmt.Sprintf("This cannot be read (%s), so what it does is not known. Correct it and try again.", cause)})
	}
}
