package priors

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// This file holds what local facts change in a verdict: scripts add violations, and a missing folder takes some away.

// GuardedNames returns the names of the files that rules guard wherever they lie. Any folder could hold one, so only a fact can show that a search reads it.
func GuardedNames(rules []model.Rule) []string {
	var names []string
	var add func(entries []model.Enforcement)
	add = func(entries []model.Enforcement) {
		for _, e := range entries {
			for _, source := range e.Read {
				patterns, _ := glob.Parse(source) // Compile reports a bad one.
				for i := range patterns {
					if name := patterns[i].NameAnywhere(); name != "" && len(names) < model.MaxSearchNames && !slices.Contains(names, name) {
						names = append(names, name)
					}
				}
			}
			if e.After != nil {
				add(e.After.Entries)
			}
		}
	}
	for i := range rules {
		add(rules[i].Enforce)
	}
	return names
}

// addScripts adds what the rules make of the files that the action runs. It only ever adds.
func (p *Policy) addScripts(ev *evaluation) {
	inner := p.newEvaluation(ev.action, ev.effects.WithScripts, ev.session)
	inner.withScripts = true
	p.tryAll(inner)
	ev.verdict.Use.Add(inner.verdict.Use)
	ev.verdict.NoteLifted(inner.verdict.Lifted...)
	for _, v := range inner.verdict.Violations {
		i := slices.IndexFunc(ev.verdict.Violations, func(known model.Violation) bool { return known.RuleID == v.RuleID })
		if i < 0 {
			ev.verdict.Add(v)
		} else if isStricter(v, ev.verdict.Violations[i]) {
			ev.verdict.Violations[i], ev.verdict.Effect = replacing(v, ev.verdict.Violations[i]), ev.verdict.Effect.Stricter(v.Effect)
		}
	}
	slices.SortStableFunc(ev.verdict.Violations, func(a, b model.Violation) int { return cmp.Compare(a.RuleID, b.RuleID) })
	room := max(0, maxRequirements-len(ev.verdict.Requirements))
	ev.verdict.Requirements = append(ev.verdict.Requirements, inner.verdict.Requirements[:min(room, len(inner.verdict.Requirements))]...)
}

// script returns the line of a file that a hit comes from, or nil.
func (ev *evaluation) script(h hit) *model.ScriptLine {
	switch target := h.target(); {
	case target != nil:
		return target.Script
	case h.statement != nil:
		return h.statement.Script
	case h.contact != nil:
		return h.contact.Script
	case h.invocation >= 0:
		return ev.effects.Invocations[h.invocation].Script
	}
	return nil
}

// isDoubtful reports whether a hit rests on a part of a script that may not run, or not as it was read.
func (ev *evaluation) isDoubtful(h hit) bool {
	if !ev.withScripts {
		return false
	}
	at := ev.script(h)
	return at == nil || at.MayNotRun || h.match == glob.Maybe
}

// strength orders the hits of one entry by the effect that they have.
func (ev *evaluation) strength(h hit) int {
	if ev.isDoubtful(h) {
		return int(h.match) - 1
	}
	return int(h.match)
}

// soften makes a confirmation of whatever a doubtful hit would stop. A quorum holds, or a branch in a script would lead round it.
func soften(v model.Violation) model.Violation {
	if v.Effect != model.Warn && len(v.Approvers) == 0 {
		v.Effect, v.Confirm = model.Ask, true
	}
	return v
}

// isVague reports whether a script only may reach a glob's files among others. An agent can narrow
// its own command, but not every script, and most that clean up would be stopped.
func isVague(h pathHit, m glob.Confidence) bool {
	return m == glob.Maybe && h.path.Target.Script != nil && h.isBroad()
}

// requireInScript is require for a hit in a file. The requirement is tied to the command that runs the file.
func (ev *evaluation) requireInScript(e *entry, h hit) {
	if ev.script(h) == nil {
		return
	}
	ev.require(e, h)
	need := &ev.verdict.Requirements[len(ev.verdict.Requirements)-1]
	if need.SubjectUnknown { // No pass could ever cover it.
		need.Violation = soften(need.Violation)
	}
	inner := need.Invocation
	need.Invocation = -1
	for _, earlier := range ev.effects.Invocations[:inner+1] {
		if earlier.Script == nil {
			need.Invocation++
		}
	}
}

func describeScript(at *model.ScriptLine) string {
	text := fmt.Sprintf("Line %d of %s", at.Line, quote(at.Path))
	if at.Task != "" {
		text += ", in " + quote(at.Task) + ","
	}
	return text
}

// reachesIfPresent returns the workspace path without which a sweep would not reach a glob's files, or "".
func (ev *evaluation) reachesIfPresent(h pathHit) string {
	t := h.path.Target
	makesFiles := h.path.IsWrite && !t.Edits && !t.Removes
	if ev.action.Facts == nil || makesFiles || h.path.UnderAnyRoot || t.Invocation < 0 || !h.isBroad() {
		return ""
	}
	// Most scripts run a build before they clean up, and would be stopped for a folder that is not there.
	if t.Script == nil && ev.effects.Invocations[t.Invocation].Findings&model.FilesAsSeen == 0 && (!h.path.IsWrite || ev.mayArrive(h.pattern)) {
		return ""
	}
	if start := h.pattern.WorkspacePath(); len(start) <= model.MaxFactName {
		return start
	}
	return ""
}

// mayArrive reports whether the action shows a way for a glob's files to get there, as a checkout or a move does.
// A program that cannot be seen into does not count: it could as well change those files itself.
func (ev *evaluation) mayArrive(pattern *glob.Pattern) bool {
	arrives, known := ev.arrivals[pattern]
	if known {
		return arrives
	}
	for i := 0; i < len(ev.writes) && !arrives; i++ {
		t := ev.writes[i].Target
		byGit := t.Certainty == model.WholeTree && t.Invocation >= 0 && ev.effects.Invocations[t.Invocation].Program == "git"
		arrives = byGit || !t.Edits && !t.Removes && pattern.Aim(&ev.writes[i]) != glob.No
	}
	if ev.arrivals == nil {
		ev.arrivals = map[*glob.Pattern]bool{}
	}
	ev.arrivals[pattern] = arrives
	return arrives
}

func (ev *evaluation) isMissing(h pathHit) bool {
	path := ev.reachesIfPresent(h)
	return path != "" && slices.Contains(ev.action.Facts.Paths, model.PathFact{Path: path, Missing: true})
}

// unlessMissing lists the paths of an entry that the action reaches only if they exist, and of which no fact tells.
func (ev *evaluation) unlessMissing(e *entry, h hit) (paths []string) {
	own := cmp.Or(h.write.path, h.read.path)
	if own == nil || ev.action.Facts == nil {
		return nil
	}
	all, globs := ev.reads, e.reads()
	if own.IsWrite {
		all, globs = ev.writes, e.writes()
	}
	for i := 0; i < len(all) && len(paths) < model.MaxPathFacts; i++ {
		for j := range globs {
			path := ev.reachesIfPresent(pathHit{&all[i], &globs[j]})
			if path != "" && !slices.Contains(paths, path) && aim(e, &globs[j], &all[i]) != glob.No &&
				!slices.ContainsFunc(ev.action.Facts.Paths, func(fact model.PathFact) bool { return fact.Path == path }) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
