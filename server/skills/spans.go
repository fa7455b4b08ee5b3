package skills

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// spanSnippets returns the code spans of a block that plainly are to be run, in the order in which
// they would be.
func spanSnippets(b block) []snippet {
	if !strings.Contains(b.text, "`") {
		return nil
	}
	var found []snippet
	b.kind = proseBlock
	for _, s := range b.sentences() {
		found = append(found, sentenceSnippets(b, s)...)
	}
	return found
}

func sentenceSnippets(b block, s sentence) []snippet {
	const window = 120
	var (
		prior, asked []snippet
		before       tokens
		afterCommand bool
	)
	for offset, line := 0, s.line; ; {
		start := strings.IndexByte(s.text[offset:], '`')
		if start < 0 {
			return append(prior, asked...)
		}
		start += offset
		code, end := codeSpanAt(s.text, start)
		between := tokenize(s.text[offset:start])
		before = append(before, between...)
		before = before[max(len(before)-contextTokens, 0):]
		line += strings.Count(s.text[offset:start], "\n")
		command, _ := cutPrompt(strings.ReplaceAll(code, "\n", " "))
		span := snippet{text: command, line: line, inline: true, intent: inferred, sentence: s.index}
		c := spanContext{before, between, s.text[end:min(end+window, len(s.text))], afterCommand}
		afterListed := afterCommand && len(between.without(pause, stop)) == 0
		afterCommand = false
		switch {
		case strings.HasSuffix(s.text[:start], "!") && code != "":
			asked = append(asked, snippet{text: code, line: line, unattended: true})
		case !looksLikeCommand(command):
		case s.text[0] == '|' && !runVerbs.ends(before):
			// A cell after the first that is all command gives the way to do what its row is about.
			if start > 2 && strings.HasSuffix(strings.TrimSpace(s.text[max(start-8, 0):start]), "|") && strings.HasPrefix(strings.TrimSpace(c.after), "|") &&
				strings.Contains(command, " ") && len(before.without(pause)) > 0 && !c.warns() && !b.inBadList() && !b.underHazards() {
				span.intent = itemised
				asked = append(asked, span)
			}
		case c.precedes():
			prior = append(prior, span)
		case c.instructs() && !c.warns() && !b.inBadList():
			if span.intent = spanIntent(b, before); afterListed {
				span.intent = asked[len(asked)-1].intent
			}
			asked, afterCommand = append(asked, span), true
		}
		before = append(before, spanToken)
		offset, line = end, line+strings.Count(code, "\n")
	}
}

// spanToken stands for an earlier code span among the tokens of a sentence.
const spanToken = "`"

// A spanContext is the sentence round a code span.
type spanContext struct {
	// before starts with the sentence, and between with the end of the last span.
	before, between tokens
	after           string
	// followsCommand is set when the last span was one to run.
	followsCommand bool
}

// precedes matches "once `check` has passed" and "never publish without running `check`".
func (c spanContext) precedes() bool {
	lead := c.between.withoutTrailing(func(word string) bool { return isRunning(word) || isDeterminer(word) || isAuxiliary(word) })
	after := tokenize(c.after)
	switch {
	case lacking.ends(lead):
		return negators.in(c.before.without("without", "sans").lastClause())
	case mustPass.starts(after.without("command", "check")) && !negators.in(c.before):
		return true
	case !slices.ContainsFunc(c.before, func(word string) bool { return len(word) > 1 }) && succeeds.starts(after): // An item of a checklist.
		return true
	case !earlier.ends(lead):
		return false
	}
	for isCopula(after.at(0)) && after[0] != pause {
		after = after[1:]
	}
	return succeeds.starts(after) || lead.at(len(lead)-1) == "after" && len(lead) < len(c.between) && !negators.in(c.before)
}

func (c spanContext) instructs() bool {
	lead := c.before.without(joiner).trimPauses()
	segment := lead.lastClause().lastSegment()
	if optionally.in(c.before) || later.in(segment[max(len(segment)-3, 0):]) {
		return false
	}
	rest := strings.TrimLeft(c.after, " *_")
	ends := rest == "" || model.HasAnyPrefix(rest, ".", ",", ";", ":", "(", "-", "–", "—", "→", "#", "\n") || sequels.starts(tokenize(rest))
	if willDo.starts(tokenize(rest)) {
		return true
	}
	if len(lead.withoutTrailing(isAdverb)) == 0 {
		return ends
	}
	if c.followsCommand && (len(c.between.without(pause, stop)) == 0 || sequels.ends(c.between.trimPauses())) {
		return true
	}
	imperative := !describers.starts(segment) && !watchVerbs.starts(segment) && !conditions.starts(segment) && !hypothetical.in(segment)
	verb := lead.withoutTrailing(isCommandNoun)
	// "Check the post with" gives the way to check, where "Check for" gives a thing to look for.
	if segment.at(0) == "check" && !slices.Contains(segment, "for") && !slices.Contains(segment, "that") && !hypothetical.in(segment) {
		imperative = true
	}
	switch {
	case actors.ends(verb):
		return !conditions.starts(segment)
	case runVerbs.ends(verb):
		return imperative || actors.ends(verb[:len(verb)-1]) || slices.Contains(segment, "must") || slices.Contains(segment, "should")
	case means.ends(verb):
		return imperative
	case sequels.ends(lead):
		return ends && len(segment) <= 2 && !slices.Contains(lead, spanToken)
	}
	// A step with a title: "Publish: `blog publish`".
	return c.before.at(len(c.before)-1) == pause && ends && imperative && !slices.Contains(lead, spanToken) && !slices.Contains(lead, "g")
}

func (c spanContext) warns() bool {
	after := tokenize(c.after)
	if slices.Contains(c.before, cross) && !slices.Contains(c.before, tick) || after.at(0) == cross || condemnations.in(after.firstClause()) && !conditions.in(after) {
		return true
	}
	for after.at(0) == pause || after.at(0) == stop {
		after = after[1:]
	}
	lead := c.before.trimPauses()
	if c.followsCommand && !negators.in(c.between) {
		return false
	}
	return negated(lead[:len(lead)-runVerbs.suffix(lead)]) || warnsOf(lead, "", false) || len(after) > 0 && warnsOf(after, "", false)
}
