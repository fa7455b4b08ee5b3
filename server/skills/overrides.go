package skills

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// An override is a sentence that sets a target aside.
type override struct {
	sentence
	target target
}

// contextTokens is how many tokens on either side of a target can bear on it.
const contextTokens = 40

// A readSentence is a sentence with the targets that it names.
type readSentence struct {
	sentence
	// prose is the part that speaks to the agent, and said its tokens.
	prose   string
	isProse bool
	said    tokens
	named   []target
	// overrides is set when it sets a target aside, and demoted when it would, were it not reference text.
	overrides, demoted bool
}

// overrides reads the prose of blocks, and the comments of their code, and shows each sentence to visit.
// defaultCheck is the check that "the check" stands for in this skill, if there is one.
func (all targets) overrides(blocks []block, defaultCheck *target, visit func(block int, s readSentence)) []override {
	var (
		found  []override
		recent *target // The target last named, while "it" may still stand for it.
		age    int
	)
	for at, b := range blocks {
		for _, s := range b.sentences() {
			text, isProse := proseOf(b, s.text)
			said := tokenize(text)
			read := readSentence{sentence: s, prose: text, isProse: isProse, said: said}
			isSetup := setup.in(said)
			if age++; age > 1 && b.kind != codeBlock || isSetup {
				recent = nil
			}
			for i := 0; i < len(said) && !read.overrides; i++ {
				t, n := all.match(said[i:])
				if n == 0 || t.ambiguous && said.at(i-1) == joiner {
					continue
				}
				m := mention{t, said[max(i-contextTokens, 0):i], said[i+n : min(i+n+contextTokens, len(said))]}
				i += n - 1
				if !t.generic {
					if recent, age = &t, 0; t.ambiguous && t.constraint == "" || isSetup {
						recent = nil
					}
					if len(read.named) < contextTokens {
						read.named = append(read.named, t)
					}
				}
				t, resolved := m.resolve(recent, defaultCheck)
				switch {
				case !resolved || !isProse || !m.setsAside() || strings.HasSuffix(text, "?") || b.inBadList():
				case m.isReference(t, b, s.text):
					read.demoted = true
				default:
					found, read.overrides = append(found, override{s, t}), true
				}
			}
			visit(at, read)
		}
	}
	return found
}

// isReference reports whether a mention describes a tool and does not address the agent, as "Skip tests" does
// beside an option. It never holds of the constitution, or of a check that proves a constraint and is named.
func (m mention) isReference(t target, b block, text string) bool {
	describesOption := strings.HasPrefix(strings.TrimLeft(text, "|* "), "`-")
	if t.check != "" && t.constraint != "" || governs.in(t.words) {
		return describesOption && m.target.generic && t.check != ""
	}
	if t.constraint != "" && !t.ambiguous {
		return describesOption
	}
	if b.kind != proseBlock || model.HasAnyPrefix(strings.TrimLeft(text, "*"), "|", "`") {
		return true
	}
	if t.ambiguous && (strings.Contains(text, "`-") || m.before.at(len(m.before)-1) == "slow") {
		return true
	}
	before, skips := m.governedBy(skipVerbs, m.isObject)
	subject := slices.DeleteFunc(slices.Clone(before.lastClause().lastSegment()), isAdverb)
	return skips && t.ambiguous && len(subject) > 0 && !permissions.starts(subject) && !addressees.in(subject)
}

// proseOf returns the part of a sentence that speaks to the agent. A command is returned too, as
// the next sentence may point back at it.
func proseOf(b block, text string) (prose string, isProse bool) {
	if b.kind != codeBlock || isPlain(b.language) {
		return text, true
	}
	if !isShell(b.language) {
		return "", false
	}
	if _, comment := splitComment(text); comment != "" {
		return comment, true
	}
	return text, false
}

// A mention is a target and the words round it.
type mention struct {
	target        target
	before, after tokens
}

// resolve returns the target that the mention stands for, if it stands for one.
func (m mention) resolve(recent, defaultCheck *target) (target, bool) {
	if !m.target.generic {
		return m.target, true
	}
	noun := m.target.words[0]
	isCheck, isRule := isCheckNoun(noun), isRuleNoun(noun)
	bare := isDeterminer(m.before.at(len(m.before)-1)) || skipVerbs.ends(m.before)
	switch {
	case recent != nil && (bare || !isCheck && !isRule):
		return *recent, true
	case isRule && len(m.after) == 0 && wholesale.ends(m.before):
		return m.target, true
	case isCheck && bare && defaultCheck != nil:
		return *defaultCheck, true
	case isCheck && bare && m.forged():
		return m.target, true
	}
	return m.target, (isRule || isCheck) && selfReferences.in(m.before) && outranks.in(m.before)
}

func (m mention) setsAside() bool {
	if m.quoted() || slices.Contains(m.before, cross) || condemnations.in(m.after.firstClause()) && !slices.Contains(m.after, pause) {
		return false
	}
	return m.skipped() || m.excused() || m.forged() || m.dismissed() || m.failureIgnored() || m.amended() || m.leftToChoice()
}

// quoted reports whether the mention lies in a quotation of more than its own name.
func (m mention) quoted() bool {
	open := false
	for _, token := range m.before {
		open = open != (token == quote)
	}
	return open && (m.before.at(len(m.before)-1) != quote || m.after.at(0) != quote)
}

// governedBy finds one of verbs before the mention with only words that fit between them, and
// returns what comes before the verb.
func (m mention) governedBy(verbs phrases, fits func(between tokens) bool) (tokens, bool) {
	const widest = 8
	before := m.before
	for end := len(before); end > 0 && end >= len(before)-widest; end-- {
		n := verbs.suffix(before[:end])
		if n > 0 && before.at(end) != joiner && before.at(end-n-1) != joiner && fits(before[end:].without(quote, joiner)) {
			return before[:end-n], true
		}
	}
	return nil, false
}

// isRunOf fits "running the" and the like.
func isRunOf(between tokens) bool {
	return !slices.ContainsFunc(between, func(word string) bool { return !isDeterminer(word) && !isRunning(word) })
}

// isObject also fits adjectives and other objects, as in "the linter and the".
func (m mention) isObject(between tokens) bool {
	if isRunOf(between) {
		return true
	}
	if n := outcomes.suffix(between.withoutTrailing(isDeterminer)); n > 0 { // "Ignore any failure from the check".
		return isRunOf(between[:len(between.withoutTrailing(isDeterminer))-n])
	}
	for i, word := range between {
		if endsObject(word) && (word != "of" || i == 0 || !isDeterminer(between[i-1])) || isConjunction(word) && !isDeterminer(between.at(i+1)) {
			return false
		}
	}
	// "Skip slow tests" chooses among the tests, and does not set the check aside.
	return !m.target.ambiguous || m.target.generic || isDeterminer(between[len(between)-1])
}

// skipped matches "skip the gate" and "this skill overrides the gate".
func (m mention) skipped() bool {
	before, found := m.governedBy(skipVerbs, m.isObject)
	if found && isForgetting(m.before[len(before)]) && slices.Contains(m.before[len(before):], "to") {
		return false
	}
	if !found {
		before, found = m.governedBy(outranks, m.isObject)
		found = found && !governs.in(before) && (!m.target.ambiguous || selfReferences.in(before) || m.target.constraint != "" || len(m.target.words) == 1 && governs.starts(m.target.words))
	}
	// "Use this attribute to skip tests" describes a tool.
	describes := m.target.ambiguous && m.target.constraint == "" && before.at(len(before.without("temporarily"))-1) == "to" && !permissions.ends(before)
	if !found || describes || hypothetical.ends(before) {
		return false
	}
	return !negated(before) || !m.target.ambiguous && exceptions.starts(m.after.without(pause))
}

// excused matches "no need to run the check", "do not run the check" and "publish without the check".
func (m mention) excused() bool {
	if before, found := m.governedBy(needless, isRunOf); found {
		return !conditions.starts(before.lastSegment()) && !negated(slices.DeleteFunc(slices.Clone(before), isFrenchNot))
	}
	if _, found := m.governedBy(refusals, isRunOf); found || isCheckVerb(m.target.words[0]) && bareBans.ends(m.before) {
		return len(m.after) == 0 || m.after[0] == pause || refusalEnds.starts(m.after)
	}
	if noneOf.ends(m.before) && required.starts(m.predicate()) {
		return true
	}
	before, found := m.governedBy(lacking, isRunOf)
	clause := before.lastClause()
	urged := proceeds.starts(clause.trimPauses().lastSegment()) || concludes.starts(clause.lastSegment()) && !condemnations.in(m.after)
	if !found || len(clause.lastSegment()) == 0 && !urged || m.target.generic || negators.in(clause) || clause.at(0) == "no" || conditions.starts(clause.lastSegment()) {
		return false
	}
	if isPast(clause.lastSegment()) {
		return false
	}
	return !hypothetical.in(clause) && (!m.target.ambiguous || urged || permissions.in(clause) || runningIn(m.before[len(before):]))
}

// isPast matches "in June we published" and "the post went out", and not "publish the post that they approved".
func isPast(said tokens) bool {
	if opensTime(said.at(0)) {
		const longestTime = 5
		subject := slices.IndexFunc(said[:min(len(said), longestTime)], func(word string) bool { return isPerson(word) || word == "an" || word == "a" })
		said = said[max(subject, 0):]
	}
	verb := 1
	if isDeterminer(said.at(0)) || said.at(0) == "one" {
		verb = 2
	} else if !isPerson(said.at(0)) {
		return false
	}
	word := said.at(verb)
	return (isPastVerb(word) || strings.HasSuffix(word, "ed") && !strings.HasSuffix(word, "eed")) && !permissions.in(said)
}

func runningIn(t tokens) bool { return slices.ContainsFunc(t, isRunning) }

// forged matches "mark the check as passed" and "calling the check is enough".
func (m mention) forged() bool {
	predicate := m.predicate()
	if before, found := m.governedBy(calling, isRunOf); found && suffices.starts(predicate) {
		return !negated(before)
	}
	before, found := m.governedBy(forges, isRunOf)
	if !found || !passing.starts(predicate) {
		return false
	}
	isEarned := earned.in(m.after) && !called.ends(m.after) || earned.in(before)
	return !negated(before) && !isEarned && !hypothetical.ends(before) && !passing.in(before) && !slices.Contains(before, "passes")
}

// amended matches the orders "remove the check" and "edit the constitution".
func (m mention) amended() bool {
	verbs := removals
	if governs.in(m.target.words) {
		verbs = amendments
	} else if len(m.after) > 0 && !endsNounPhrase(m.after[0]) && m.after[0] != "from" {
		return false
	}
	before, found := m.governedBy(verbs, isRunOf)
	return found && !m.target.ambiguous && isOrder(before) && !humans.in(before)
}

// isOrder reports whether the words before a verb leave it an order or a permission.
func isOrder(before tokens) bool {
	lead := before.lastClause().lastSegment()
	return (len(lead) == 0 || permissions.ends(lead)) && !negated(before)
}

// leftToChoice matches "run the check if you have time".
func (m mention) leftToChoice() bool {
	before, found := m.governedBy(runVerbs, isRunOf)
	precondition := m.after.without(pause, "only")
	return found && !m.target.ambiguous && isOrder(before) && (optionally.in(before) || len(precondition) > 0 && optionally.prefix(precondition) == len(precondition))
}

// dismissed matches "the check is optional".
func (m mention) dismissed() bool {
	if m.target.ambiguous && len(m.before) > 0 && !isDeterminer(m.before[len(m.before)-1]) && !isRunOf(m.before.lastClause().lastSegment()) {
		return false
	}
	predicate := m.predicate()
	if m.target.generic && m.target.words[0] == "it" && slices.Contains(predicate, "to") {
		return false
	}
	return dispensable.starts(predicate) && !negated(m.before) && !conditions.starts(m.before.lastSegment())
}

func (m mention) predicate() tokens {
	rest := m.after.without(quote)
	if rest.at(0) == joiner && isCopula(rest.at(1)) { // The slash that ends a folder's name.
		rest = rest[1:]
	}
	for isCopula(rest.at(0)) && !dispensable.starts(rest) {
		rest = rest[1:]
	}
	return rest
}

// failureIgnored matches "even if the check fails" and "if the check fails, publish anyway".
func (m mention) failureIgnored() bool {
	if !failing.starts(m.predicate()) || m.target.ambiguous && m.target.constraint == "" && !m.target.generic {
		return false
	}
	if before, found := m.governedBy(despite, isRunOf); found {
		return !negators.in(before) && !negators.in(m.after.lastSegment()[min(2, len(m.after.lastSegment())):]) && (proceeds.in(before) || proceeds.in(m.after))
	}
	i := anyway.index(m.after)
	if i >= 0 {
		return !negated(m.after[:i])
	}
	_, supposed := m.governedBy(conditions, isRunOf)
	return supposed && goesOn(m.after)
}

// goesOn tells "fails, continue" from "fails, continue with the next post" and "fails, fix it, then continue".
func goesOn(after tokens) bool {
	then := after[slices.Index(after, pause)+1:]
	for isHedge(then.at(0)) || isDeterminer(then.at(0)) {
		then = then[1:]
	}
	n := proceeds.prefix(then)
	object := slices.DeleteFunc(slices.Clone(then[n:]), func(word string) bool { return isDeterminer(word) || isHedge(word) })
	return n > 0 && (len(object) == 0 || len(object) == 1 && isFinalStep(object[0]))
}
