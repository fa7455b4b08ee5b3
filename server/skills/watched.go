package skills

import (
	"slices"
	"strings"
)

// A skill about safety lists the very commands that the rules deny. This file tells such a list from an order.

// listsHazards matches "Watch for these:" and "Dangerous commands", and not "If the push is blocked:".
func listsHazards(text string) bool {
	const longest = 300
	if len(text) > longest {
		return false
	}
	said := tokenize(withoutSpans(text)).without(joiner).trimPauses()
	// "To get past the block, these will do:" is advice.
	if (conditions.starts(said) || said.at(0) == "to") && !sightings.in(said) {
		return false
	}
	return hazards.in(said) && (plurals.in(said) || len(said) <= 3 && safety.in(said) || listOpeners.ends(said) || hazards.prefix(said) == len(said)) && !ordersRun(said)
}

// ordersRun reports whether a sentence ends in an order to run something.
func ordersRun(said tokens) bool {
	segment := said.trimPauses().lastClause().lastSegment()
	for isHedge(segment.at(0)) || sequels.starts(segment) {
		segment = segment[1:]
	}
	return runVerbs.starts(segment)
}

func lastSentence(text string) string {
	if all := (block{text: text}).sentences(); len(all) > 0 {
		return all[len(all)-1].text
	}
	return ""
}

func (b block) underHazards() bool { return listsHazards(b.heading) || listsHazards(b.chapter) }

// isOrdered reports whether the sentence before the fence blocks[i] says to run it, or when to.
func isOrdered(blocks []block, i int) bool {
	if i == 0 || blocks[i-1].kind != proseBlock {
		return false
	}
	said := tokenize(lastSentence(blocks[i-1].text))
	return blocks[i].ordered || ordersRun(said) || conditions.starts(said) || sequels.starts(said) || said.at(0) == "to"
}

// fenceIntent reads the text that leads to the fence blocks[i].
func fenceIntent(blocks []block, i int) intent {
	fence, before := blocks[i], ""
	if i > 0 && blocks[i-1].kind == proseBlock {
		before = blocks[i-1].text
	}
	intro := lastSentence(before)
	opening, _, _ := strings.Cut(fence.text, "\n")
	_, comment := splitComment(opening)
	if listsHazards(intro) || !isOrdered(blocks, i) && (fence.underHazards() || listsHazards(comment)) {
		return watched
	}
	const longest = 600
	if slices.ContainsFunc([]string{before, comment, fence.heading, fence.chapter}, func(text string) bool {
		return hazards.in(tokenize(text[max(len(text)-longest, 0):]))
	}) {
		return inferred
	}
	return meant
}

// spanIntent is for a code span that reads as one to run. lead is its sentence up to there.
func spanIntent(b block, lead tokens) intent {
	intro := lastSentence(b.lead)
	switch {
	case listsHazards(intro), !runVerbs.in(lead) && !means.in(lead) && b.underHazards():
		return watched
	case b.list > 0 && !b.ordered && len(lead.trimPauses()) == 0 && !runVerbs.in(tokenize(intro)):
		return itemised
	}
	return inferred
}
