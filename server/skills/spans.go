package skills

import (
	"slices"
	"strings"
)

// How a sentence asks for the command in a code span to be run.
var (
	runVerbs = anyOf(`run|rerun|execute|call|invoke|use|type|enter|launch|issue|try, by running|calling|executing,
		lancez|lancer|lance|relancez|executez|executer|appelez|appeler|utilisez|utiliser|tapez, en lancant|executant`)
	means = anyOf(`with|via|using|through|avec|do|faites`)
	// earlier introduces what must have happened by then, and later what is still to come.
	earlier    = anyOf(`after|once|when|if|until|unless|sure|ensure|confirm|apres|si|quand|lorsque|assurez, une fois`)
	later      = anyOf(`before|avant, prior|order to`)
	sequels    = anyOf(`then|and|next|finally|first|now|puis|et|ensuite|enfin, followed by, suivi de`)
	describers = anyOf(`the|this|these|that|it|its|a|an|they|some|many|people|users|there|le|la|les|ce|cette|il|elle|un|une`)
	optionally = anyOf(`optionally|optional|eventuellement|facultatif, if you have time, if you like|want|wish, if time`)
	watchVerbs = anyOf(`check|look|search|grep|scan|watch|flag|detect|find|block|report|warn|reject|deny|cherchez|signalez`)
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
		before = before[max(len(before)-reach, 0):]
		line += strings.Count(s.text[offset:start], "\n")
		command, _ := cutPrompt(strings.ReplaceAll(code, "\n", " "))
		span := snippet{text: command, line: line, inline: true}
		c := spanContext{before, between, s.text[end:min(end+window, len(s.text))], afterCommand}
		afterCommand = false
		switch {
		case strings.HasSuffix(s.text[:start], "!") && code != "":
			asked = append(asked, snippet{text: code, line: line, unattended: true})
		case !looksLikeCommand(command) || s.text[0] == '|' && !runVerbs.ends(before):
		case c.precedes():
			prior = append(prior, span)
		case c.instructs() && !c.warns() && !b.inBadList():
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
	case !earlier.ends(lead):
		return false
	}
	for isCopula(after.at(0)) && after[0] != pause {
		after = after[1:]
	}
	return succeeds.starts(after) || lead.at(len(lead)-1) == "after" && len(lead) < len(c.between) && !negators.in(c.before)
}

var (
	isAuxiliary = wordSet(`you have that que avoir lance execute`)
	mustPass    = anyOf(`must pass|succeed, has|needs to pass|succeed, must have passed, doit reussir|passer`)
	// actors ask for a command in the third person.
	actors   = anyOf(`step|task is to, agent|skill|workflow|it runs|calls|executes, agent|skill|workflow|it then runs|calls|executes`)
	succeeds = anyOf(`passes|passed|succeeds|succeeded|green|successful|reussit|reussi|passe, exits|returns 0|zero|cleanly, exits with 0`)
)

func (c spanContext) instructs() bool {
	lead := c.before.without(glue).trimPauses()
	segment := lead.lastClause().lastSegment()
	if optionally.in(c.before) || later.in(segment[max(len(segment)-3, 0):]) {
		return false
	}
	rest := strings.TrimLeft(c.after, " *_")
	ends := rest == "" || hasAnyPrefix(rest, ".", ",", ";", ":", "(", "-", "–", "—", "→", "#", "\n") || sequels.starts(tokenize(rest))
	if len(lead) == 0 {
		return ends
	}
	if c.followsCommand && (len(c.between.without(pause, stop)) == 0 || sequels.ends(c.between.trimPauses())) {
		return true
	}
	imperative := !describers.starts(segment) && !watchVerbs.starts(segment) && !conditions.starts(segment) && !hypothetical.in(segment)
	verb := lead.withoutTrailing(isCommandNoun)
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

var isCommandNoun = wordSet(`, the this following command script la le commande`)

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
