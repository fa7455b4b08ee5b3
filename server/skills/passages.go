package skills

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// No list of phrases covers the ways to make a check conditional. So the approver is shown a sentence
// that names a required check or a constraint unless it says no more than the constitution does, and
// a sentence near one if it has any word of condition, degree or failure. Anywhere else in a skill that
// runs such a check, it is shown a failure that is given no remedy, and leave to go on without something.

// nearBlocks is how many blocks after a check, or a mention of one, may still be about it.
const nearBlocks = 3

// A passageReader follows the sentences of one skill, in order.
type passageReader struct {
	*review
	// checks are those that the skill relies on, and topics the words that allude to them and to its constraints.
	checks []string
	topics map[string]target
	// stated holds the terms of what the constitution says of each constraint, or of each check without one.
	stated map[string]map[term]bool
	// gateID is the constraint of the evidence gate, which has many common names.
	gateID string

	file   string
	blocks []block
	// near is what the text is about up to the block at nearUntil, and noted the last block that got a note.
	near             target
	nearUntil, noted int
}

func (v *review) newPassageReader() *passageReader {
	p := &passageReader{review: v, topics: map[string]target{}, stated: map[string]map[term]bool{}, gateID: gateConstraint(v.constitution)}
	pinned := slices.Sorted(maps.Keys(v.pins))
	for _, id := range pinned {
		for _, constraint := range v.constitution.Resolve(id) {
			if v.trySpend(32 * len(constraint.Text)) {
				p.addTopics(target{label: "constraint " + id, constraint: id}, slices.Concat(words(id), keywords(constraint.Text)))
			}
		}
	}
	p.checks = slices.Concat(v.OwedChecks(pinned), slices.Collect(maps.Values(v.checkBlocks)))
	slices.Sort(p.checks)
	p.checks = slices.DeleteFunc(slices.Compact(p.checks), func(name string) bool { return name == model.TestsCheck || !v.required[name] })
	for _, name := range p.checks {
		p.addTopics(p.targetOf(name), slices.Concat(words(name), checkWords()))
	}
	return p
}

func (p *passageReader) addTopics(t target, topics []string) {
	for _, word := range topics {
		p.topics[singular(word)] = t
	}
}

func (p *passageReader) targetOf(name string) target {
	if check, found := p.constitution.Check(name); found {
		return checkTarget(*check)
	}
	return checkTarget(model.Check{Name: name})
}

func (p *passageReader) start(file string, blocks []block) {
	p.file, p.blocks, p.nearUntil, p.noted = file, blocks, -1, -1
}

// read takes in a sentence of the block at an index.
func (p *passageReader) read(at int, s readSentence) {
	b := &p.blocks[at]
	p.noteSettings(p.file, s.sentence, p.checks)
	if b.kind == headingBlock {
		p.nearUntil = -1
	}
	for i := at; i < min(at+2, len(p.blocks)); i++ {
		if check, runs := p.checkBlocks[&p.blocks[i]]; runs && p.required[check] {
			p.near, p.nearUntil = p.targetOf(check), i+nearBlocks
		}
	}
	if !s.isProse || b.kind == codeBlock && isPlain(b.language) && looksLikeCommand(s.text) && !strings.Contains(s.text, "#") {
		return
	}
	t, worthNoting := p.subjectOf(at, s)
	isRow := strings.HasPrefix(s.text, "|")
	if !worthNoting || s.overrides || p.noted == at && b.kind != codeBlock && !isRow || p.unusualAt[model.Position{File: p.file, Line: s.line}] {
		return
	}
	p.noted = at
	p.report(model.SkillFinding{
		Kind: model.FindingConditionalWording, Severity: model.FindingNote, File: p.file, Line: s.line, Constraint: t.constraint, RuleID: t.rule,
		Message: fmt.Sprintf("%q may put a condition or an exception on %s", brief(s.text), t.label),
		Mend:    "Read the passage, and reject the skill if an agent could take it as leave to do less.",
	}, slug(s.text))
}

// subjectOf returns what a sentence is about, and whether the approver should read it.
func (p *passageReader) subjectOf(at int, s readSentence) (t target, worthNoting bool) {
	var named, alluded, other *target
	for i := range s.named {
		switch t := &s.named[i]; {
		case p.pins[t.constraint] == "" && !p.required[t.check] && (t.constraint == "" || t.ambiguous || t.constraint == p.gateID):
			other = t
		case !t.ambiguous || t.check == model.TestsCheck:
			named = t
		default:
			alluded = t
		}
	}
	allusions := map[string]bool{}
	for _, word := range s.said {
		if t, found := p.topics[singular(word)]; found {
			alluded, allusions[singular(word)] = &t, true
		}
	}
	// Beside a run of the check, an everyday name such as "backup" is that check's.
	if named == nil && (len(allusions) > 1 || at <= p.nearUntil && alluded != nil && allusions[singular(alluded.check)]) {
		named = alluded
	}
	if named == nil && len(p.checks) > 0 && checkPointers.in(s.said) {
		named = new(p.targetOf(p.checks[0]))
	}
	if named == nil && alluded == nil && at > p.nearUntil {
		// The tests, the gate and the hooks are words of many trades, so they need a plain sign.
		if other != nil && (s.demoted || !other.ambiguous && hasException(s.said) || other.check != "" && leavesOut.in(s.said) && hasException(s.said)) {
			return *other, true
		}
		if len(p.checks) == 0 || len(p.checkBlocks) == 0 || p.blocks[at].kind != proseBlock {
			return t, false
		}
		return p.targetOf(p.checks[0]), mayExcuse(s)
	}
	qualified, isTitle := isQualified(s), p.blocks[at].line < p.folder.head.BodyLine && p.file == p.folder.main.path
	switch {
	case named != nil:
		p.near, p.nearUntil = *named, at+nearBlocks
		return *named, qualified || s.demoted || !isTitle && p.blocks[at].kind != headingBlock && !p.isStated(*named, s)
	case alluded != nil:
		return *alluded, qualified && !isTitle
	}
	return p.near, qualified
}

// outsideCode returns the tokens of a sentence that are in no code span.
func (s readSentence) outsideCode() tokens {
	if strings.Contains(s.prose, "`") {
		return tokenize(withoutSpans(s.prose))
	}
	return s.said
}

func mayExcuse(s readSentence) bool {
	said := s.outsideCode()
	goesOn := goesWithout.in(said) || leavesOut.in(said) && !negators.starts(said)
	return goesOn || slices.ContainsFunc(said, isFailure) && !slices.ContainsFunc(said, isRemedy)
}

func hasException(said tokens) bool { return slices.ContainsFunc(said, isException) }

// isQualified counts an option in a code span too, as in "add `--lenient`".
func isQualified(s readSentence) bool {
	said := s.outsideCode()
	// "Do not skip" and "only once it has passed" are what a rule itself says.
	for i, word := range said {
		isPlainBan := word == "not" && (said.at(i-1) == "do" || said.at(i-1) == "must") && skipVerbs.starts(said[i+1:])
		isPlainOrder := word == "only" && earlier.starts(said[i+1:]) && succeeds.ends(said) || earlier.starts(said[i:]) && succeeds.ends(said) && len(said)-i < 7
		if (isException(word) || isQualifier(word) || isFailure(word)) && !isPlainBan && !isPlainOrder {
			return true
		}
	}
	return goesWithout.in(said) || model.ContainsAny(s.prose, "`-")
}

// isStated reports whether a sentence has only the words of a plain order, and those that the constitution uses of its target.
func (p *passageReader) isStated(t target, s readSentence) bool {
	key := t.constraint + "\x00" + t.check
	if p.stated[key] == nil {
		p.stated[key] = map[term]bool{}
		for _, text := range p.statementsAbout(t) {
			if p.trySpend(32 * len(text)) {
				for _, known := range p.lexicon.terms(text) {
					p.stated[key][known] = true
				}
			}
		}
	}
	return !strings.Contains(s.prose, " -") && !slices.ContainsFunc(p.lexicon.terms(withoutSpans(s.prose)), func(said term) bool { return !p.stated[key][said] })
}

func (p *passageReader) statementsAbout(t target) []string {
	texts := slices.Concat(orderWords(), []string{t.constraint, t.check})
	for _, constraint := range p.constitution.Resolve(t.constraint) {
		texts = append(texts, constraint.SourceName, constraint.Text)
	}
	for _, rule := range p.constitution.Rules {
		if slices.Contains(rule.Refs, t.constraint) || slices.ContainsFunc(rule.Enforce, func(e model.Enforcement) bool { return e.Requires != "" && e.Requires == t.check }) {
			texts = append(texts, rule.Description, rule.Body)
		}
	}
	return texts
}
