package priors

import (
	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// The entries under after are indexed with the others. One that matches leaves its mark, and breaks no rule.

func (c *entryCompiler) compileAfter(constitution *model.Constitution) {
	for i := range c.After.Entries {
		earlier := entryCompiler{entry: entry{Enforcement: &c.After.Entries[i], rule: c.rule, mark: c.After.Mark}, governance: c.governance}
		earlier.compile(constitution)
		c.after, c.problems, c.broken = append(c.after, earlier.entry), append(c.problems, earlier.problems...), c.broken || earlier.broken
	}
}

// AfterEntries returns the entries that leave a mark.
func (p *Policy) AfterEntries(mark string) (entries []*model.Enforcement) {
	if p.shadows != nil {
		entries = p.shadows.AfterEntries(mark)
	}
	for i := range p.entries {
		if p.entries[i].mark == mark {
			entries = append(entries, p.entries[i].Enforcement)
		}
	}
	return entries
}

// sighting says how surely a hit of an entry under after counts, given what its condition gave.
func (ev *evaluation) sighting(h hit, holds bool, err error) model.Sighting {
	switch {
	case err == nil && !holds:
		return model.NotSeen
	case err != nil || h.match == glob.Maybe || ev.isDoubtful(h):
		return model.MaybeSeen
	}
	return model.Seen
}

func (ev *evaluation) leaveMark(e *entry, best hit) {
	holds, err := ev.conditionHolds(e)
	if seen := ev.sighting(best, holds, err); seen != model.NotSeen {
		ev.verdict.Use.Leave(model.Mark{ID: e.mark, Sighting: seen})
	}
}

func (ev *evaluation) tryAfter(e *entry, best hit) {
	earlier := "An earlier part of this action"
	h, seen := ev.firstOnLine(e)
	if seen != model.Seen || ev.strength(h) < ev.strength(best) {
		ev.verdict.Use.Read(e.After.Mark)
		if past := ev.session.Past.Marks[e.After.Mark]; past >= seen {
			earlier, h, seen = "An earlier action of this session", best, past
		}
	}
	if seen == model.NotSeen {
		return
	}
	what := quote(e.After.Text)
	if e.rule.Pack != "" { // Its message says that in words.
		what = "what this rule watches for"
	}
	v := ev.violation(e, h)
	if seen == model.Seen {
		v.Message = earlier + " matched " + what + ". " + v.Message
	} else if v.Message = earlier + " may have matched " + what + ", and Charter cannot rule that out. " + v.Message; v.Effect != model.Warn {
		v.Effect = model.Ask
	}
	ev.add(v, e, h)
}

// maxPartsCompared bounds the parts of one action that are compared with each other, at each end of it.
const maxPartsCompared = 64

// firstOnLine returns a hit of the entry that follows a match of its after within the same action.
func (ev *evaluation) firstOnLine(e *entry) (found hit, seen model.Sighting) {
	var later []hit
	for i := range e.after {
		earlier := ev.hitsByPart(&e.after[i])
		if len(earlier) == 0 {
			continue
		}
		if later == nil {
			later = ev.hitsByPart(e)
			later = later[max(0, len(later)-maxPartsCompared):]
		}
		holds, err := ev.conditionHolds(&e.after[i])
		for _, first := range earlier[:min(len(earlier), maxPartsCompared)] {
			for _, h := range later {
				s := ev.sighting(first, holds, err)
				if ev.precedes(first, h) && (s > seen || s == seen && ev.strength(h) > ev.strength(found)) {
					found, seen = h, s
				}
			}
		}
	}
	return found, seen
}

// precedes reports whether one part of an action may come before another.
func (ev *evaluation) precedes(first, then hit) bool {
	from, to := first.source(), then.source()
	switch runs := ev.effects.Invocations; {
	case from >= 0 && to >= 0 && runs[from].Loop != 0 && runs[from].Loop == runs[to].Loop:
		return true // In an earlier turn.
	case from >= 0 && to >= 0 && from != to:
		return from < to || ev.isCause(to, from)
	case from >= 0 && to < 0 && then.target() == nil && from < len(ev.effects.Invocations)-1:
		return true // The entry is about the whole line, which goes on.
	case from != to && (from < 0 && first.target() != nil || to < 0 && then.target() != nil):
		return true // A bare redirection has no place in the order.
	}
	// A program reads before it does anything with what it read, as in curl -d @.env.
	return first.read.path != nil && then.read.path == nil
}

// maxPartsApart bounds the programs of one action that are matched one by one. Past it, each is taken to match.
const maxPartsApart = 1024

// hitsByPart is appendHits with one hit for each program that matches, even if the entry names no command.
func (ev *evaluation) hitsByPart(e *entry) []hit {
	hits := ev.appendHits(nil, e)
	if len(hits) != 1 || hits[0].invocation >= 0 || hits[0].source() < 0 && hits[0].target() == nil {
		return hits
	}
	whole := hits[0]
	for i := range ev.effects.Invocations {
		h := whole
		if h.invocation = i; len(ev.effects.Invocations) <= maxPartsApart {
			h = ev.narrow(e, hit{match: glob.Yes, invocation: i})
			h.invocation = -1 // A wrapper's hit then names the program inside, and is left out.
		}
		if h.match != glob.No && h.source() == i && i != whole.source() {
			hits = append(hits, h)
		}
	}
	return hits
}
