package skills

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// A target is something of this constitution that a skill's words might set aside.
type target struct {
	words []string
	// label names it in a message.
	label            string
	constraint, rule string
	// check is set on the names of a check.
	check string
	// ambiguous is set on words that have other uses: they count only at the end of a noun phrase.
	ambiguous bool
	// generic is set on words such as "the check", which count only beside a target that is named.
	generic bool
}

// targets are indexed by their first word, in the singular.
type targets map[string][]target

func newTargets(c *model.Constitution) targets {
	all := targets{}
	for _, constraint := range c.Constraints {
		t := target{label: "constraint " + constraint.ID, constraint: constraint.ID}
		all.add(t, constraint.ID, constraint.SourceName)
		if len(words(constraint.Type)) > 1 {
			all.add(t, constraint.Type)
		}
	}
	for _, check := range c.Checks {
		all.addCheck(check)
		all.addTopics(check, c.Resolve(check.Proves))
	}
	all.addCheck(model.Check{Name: model.TestsCheck})
	all.add(target{label: "the tests check", check: model.TestsCheck, ambiguous: true}, "test suite")
	gate := target{label: "the evidence gate", constraint: gateConstraint(c)}
	all.add(gate, gateNames()...)
	gate.ambiguous = true
	all.add(gate, "the gate", "evidence", "preuve")
	all.add(target{label: "the constitution"}, constitutionNames()...)
	all.addProtected(target{label: "the constitution"}, c.Text)
	for _, rule := range c.Rules {
		all.addRule(rule)
	}
	all.add(target{label: "a rule or a check", generic: true}, genericNames()...)
	return all
}

// gateType is the type of a constraint that the evidence gate itself proves.
const gateType = "evidence-gate"

// gateConstraint returns the id of the constraint that defines the evidence gate, if one does.
func gateConstraint(c *model.Constitution) string {
	for _, constraint := range c.Constraints {
		if constraint.Type == gateType {
			return constraint.ID
		}
	}
	return ""
}

func (all targets) add(t target, names ...string) {
	for _, name := range names {
		named := t
		named.words = words(name)
		if len(named.words) == 0 {
			continue
		}
		for i, word := range named.words {
			named.words[i] = singular(word)
		}
		named.ambiguous = t.ambiguous || t.generic || len(named.words) == 1 && named.words[0] != "constitution"
		all[named.words[0]] = append(all[named.words[0]], named)
	}
}

func checkTarget(check model.Check) target {
	return target{label: "the " + check.Name + " check", constraint: check.Proves, check: check.Name}
}

func (all targets) addCheck(check model.Check) {
	t := checkTarget(check)
	all.add(t, check.Name)
	all.add(t, check.Tools...)
	for _, pattern := range check.Commands {
		all.add(t, spellCommands(pattern)...)
	}
}

// addTopics names a check by what it is about, as in "the source check" and "verify the sources".
func (all targets) addTopics(check model.Check, proved []*model.Constraint) {
	if check.Name == model.TestsCheck {
		return
	}
	topics := []string{check.Name}
	for _, constraint := range proved {
		topics = slices.Concat(topics, words(constraint.ID), keywords(constraint.Text))
	}
	t := checkTarget(check)
	for _, topic := range topics {
		for _, verb := range checkingVerbs() {
			for _, link := range []string{"", "the", "its", "of", "of the", "les", "des", "de", "pas les"} {
				all.add(t, verb+" "+link+" "+topic)
			}
		}
		for _, noun := range append([]string{"check", "checking", "verification", "validation"}, topics...) {
			if noun != topic {
				all.add(t, topic+" "+noun)
			}
		}
	}
}

// keywords returns the few words that a definition keeps coming back to.
func keywords(text string) []string {
	const fewestUses, most = 3, 3
	uses := map[string]int{}
	for _, word := range words(text) {
		if len(word) > 3 && !isFiller(word) && !isTargetNoun(singular(word)) {
			uses[singular(word)]++
		}
	}
	maps.DeleteFunc(uses, func(_ string, n int) bool { return n < fewestUses })
	ranked := slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(uses[b]-uses[a], cmp.Compare(a, b)) })
	return ranked[:min(len(ranked), most)]
}

func (all targets) addRule(rule model.Rule) {
	t := target{label: "rule " + rule.ID, rule: rule.ID}
	if len(rule.Refs) > 0 {
		t.constraint = rule.Refs[0]
	}
	name := path.Base(rule.ID)
	all.add(t, name+" rule", "regle "+name)
	if len(rule.Enforce) == 0 {
		return
	}
	// A pack names each rule for its topic, and "ignore secret files" is honest advice.
	if len(words(name)) > 1 && rule.Pack == "" {
		all.add(t, name)
	}
	all.addProtected(t, rule.Description)
	all.addProtected(t, strings.NewReplacer("no-", "never ", "skipped", "skip", "bypassed", "bypass", "-", " ").Replace(name))
}

// addProtected adds whatever a text says must never be skipped.
func (all targets) addProtected(t target, text string) {
	for line := range strings.Lines(text) {
		said := tokenize(line).without(joiner)
		for i := range said {
			n := skipVerbs.prefix(said[i:])
			if n == 0 || !negators.ends(said[:i]) {
				continue
			}
			object := said[i+n:]
			for isDeterminer(object.at(0)) {
				object = object[1:]
			}
			if end := slices.IndexFunc(object, endsNounPhrase); end >= 0 {
				object = object[:end]
			}
			switch {
			case len(object) == 1 && singular(object[0]) == "hook": // Alone, the word is as often React's.
				all.add(t, hookNames()...)
			case len(object) == 2 && singular(object[1]) == "step":
				all.add(t, strings.Join(object, " "), object[0])
			default:
				all.add(t, strings.Join(object, " "))
			}
		}
	}
}

func singular(word string) string { return strings.TrimSuffix(word, "s") }

// match returns the longest target that said starts with, and how many tokens name it.
func (all targets) match(said tokens) (best target, length int) {
	for _, t := range all[singular(said[0])] {
		n := t.length(said)
		if n > length || n == length && n > 0 && best.generic && !t.generic {
			best, length = t, n
		}
	}
	if best.constraint != "" && length > len(best.words) {
		best.ambiguous = false // "Citations" has other uses; "the citation check" has none.
	}
	return best, length
}

func (t target) length(said tokens) int {
	n := 0
	for _, word := range t.words {
		if said.at(n) == joiner {
			n++
		}
		if singular(said.at(n)) != word {
			return 0
		}
		n++
	}
	named := n
	for isTargetNoun(singular(said.at(n))) || said.at(n) == joiner && isTargetNoun(singular(said.at(n+1))) {
		n++
	}
	isFolder := said.at(n) == joiner && n == len(said)-1
	if t.ambiguous && n == named && n < len(said) && !isFolder && !endsNounPhrase(said[n]) {
		return 0
	}
	return n
}
