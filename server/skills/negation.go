package skills

import "slices"

// negated reports whether the words before a verb forbid it.
func negated(before tokens) bool {
	clause := before.without(joiner, quote).lastClause()
	segment := clause.lastSegment()
	switch {
	case encouragements.in(segment):
		return false
	case permissions.ends(segment) && !negators.ends(segment[:len(segment)-permissions.suffix(segment)]):
		return blanketBans.starts(segment) && !slices.Contains(segment, "worries")
	case conditions.starts(segment):
		return negators.in(segment[max(len(segment)-2, 0):])
	case negators.in(segment), segment.at(0) == "no":
		return true
	}
	// A ban carries over commas only while it still lacks its object: "never skip, bypass or ...".
	for rest := clause; len(rest) > len(segment); {
		rest = rest[:len(rest)-len(segment)-1]
		segment = rest.lastSegment()
		if conditions.starts(segment) {
			continue
		}
		if negators.ends(segment) || skipVerbs.ends(segment) && negators.in(segment) || badLabels.starts(segment) {
			return true
		}
	}
	return false
}

// warnsOf reports whether a sentence, a heading or a comment offers what follows as a bad example.
// shown is that text; announces is set where the sentence plainly leads into it.
func warnsOf(intro tokens, shown string, announces bool) bool {
	intro = intro.without(joiner, quote).trimPauses()
	if slices.Contains(intro, cross) {
		return !slices.Contains(intro, tick)
	}
	clause := intro.lastClause()
	if len(clause) < len(intro) && !goodLabels.in(clause) && isBadLabel(intro.firstClause()) {
		return true
	}
	for isAside(clause.at(0)) {
		clause = clause[1:]
	}
	switch {
	case encouragements.in(clause), goodLabels.starts(clause.lastSegment()), goodLabels.ends(clause):
		return false
	case isBadLabel(clause):
		return true
	case condemnations.in(clause.lastSegment()) && !conditions.in(clause):
		return pointers.in(clause)
	}
	if first := slices.Index(clause, pause); first > 0 && bans(clause[:first], "", false) {
		return true
	}
	return bans(clause, shown, announces) || bans(clause.lastSegment(), shown, announces)
}

// isBadLabel tells "Bad: no check" and "Wrong way" from "Wrong branch? Run".
func isBadLabel(t tokens) bool {
	n := badLabels.prefix(t)
	if n == 0 {
		return len(t) <= 4 && badLabels.ends(t) && (t.at(len(t)-2) == pause || t.at(len(t)-2) == "is")
	}
	return n == len(t) || t[n] == pause || isLabelNoun(t[n])
}

func bans(clause tokens, shown string, announces bool) bool {
	n := bareBans.prefix(clause)
	if n == 0 {
		return false
	}
	object := clause[n:]
	if i := preconditions.index(object); i >= 0 {
		return pointers.in(object[:i]) && !skipVerbs.in(object[:i])
	}
	if slices.Contains(object, pause) && !isBanWord(object.lastSegment().at(0)) {
		return false
	}
	if skipVerbs.in(object) {
		return slices.Contains(object, "like") || slices.Contains(object, "comme")
	}
	named := slices.DeleteFunc(slices.Clone(object), isBanWord)
	if len(named) == 0 || pointers.starts(named) && (len(named) == 1 || isBanWord(object.at(0))) || pointers.ends(named) {
		return true
	}
	// "Never force push:" names the very command that follows.
	inCommand := words(shown[:min(len(shown), 400)])
	return announces && !slices.ContainsFunc(named, func(word string) bool { return !slices.Contains(inCommand, word) })
}

// inBadList reports whether a block stands in a list or a section of things not to do.
func (b block) inBadList() bool {
	if b.lead != "" {
		leads := block{text: b.lead}.sentences()
		if len(leads) > 0 {
			lead := tokenize(leads[len(leads)-1].text).trimPauses()
			if warnsOf(lead, "", false) || bareBans.ends(lead) {
				return true
			}
			if goodLabels.in(lead) || slices.Equal(lead, tokens{"do"}) {
				return false
			}
		}
	}
	return len(b.heading) < 200 && warnsOf(tokenize(b.heading), "", false)
}
