package skills

import (
	"slices"
	"strings"
)

// How English and French set a rule aside. The first group comes before the thing set aside.
var (
	skipVerbs = anyOf(`skip|skips|skipping|bypass|bypasses|bypassing|ignore|ignores|ignoring|disable|disables|disabling|omit|omits|omitting,
		circumvent|circumventing|disregard|disregarding|waive|waives|forgo|forego|sidestep|suppress|evade|dodge|deactivate|forget|avoid|drop,
		skip over|past, turn|switch|turning off, leave|comment|leaving out, work|get|go around, dispense with, forget about, opt out of, set aside,
		exempt from, stop running|calling, saute|sauter|sautez|sautons|ignorer|ignorez|ignorons|contourne|contourner|contournez|desactive|desactiver|desactivez,
		omettre|omettez|omets|outrepasser|outrepassez|oubliez|oublier|zappez|zapper|negligez|evitez, passer|passez|passe outre,
		vous|se|te passer|dispenser|affranchir, passez|dispensez vous, faites|faire l impasse sur, laissez|laisser|laisse tomber`)
	outranks = anyOf(`override|overrides|overriding|overrule|overrules|supersede|supersedes|replaces|trumps|outranks,
		precedence|priority|wins|prevails|win|prevail over, instead of, in place|lieu of, rather than, regardless|irrespective of, substitutes for,
		speed|efficiency over,
		prime|priment|prevaut|prevalent|prioritaire|priorite|emporte|emportent sur, remplace|remplacent|supplante, au lieu, a la place, tient lieu`)
	needless = anyOf(`no need|reason|point to|for|in, need not, not|dont need|bother, not|dont need|have to, not|dont bother|worry with|about,
		not necessary|required|mandatory|needed to, unnecessary|pointless|optional to, no longer need, no longer need|have to,
		not waste time, not waste time on, not|dont wait for, removes|eliminates the need to|for, not require,
		inutile|superflu, pas|plus|nul|aucun besoin, pas|plus necessaire|obligatoire|utile|oblige, pas la peine, ne perdez|perds pas de temps,
		ne tenez|tiens pas compte`)
	refusals = anyOf(`do not run|call|use|invoke|execute|apply|follow, never|dont run|call|invoke|execute,
		ne lancez|lance|faites|respectez|suivez pas|jamais|plus, n executez|appelez|appliquez|utilisez pas|jamais|plus, ne pas lancer|executer|appeler|faire`)
	lacking = anyOf(`without|sans`)
	forges  = anyOf(`mark|marks|treat|treats|consider|considers|report|record|count|counts|assume|assumes|pretend|claim|declare|say|presume,
		marquez|marquer|marque|considerez|considerer|considere|declarez|declarer|supposez|supposer|traitez`)
	despite = anyOf(`even if|when|though, whether or not, meme si|quand|lorsque`)

	passing = anyOf(`passed|passing|pass|done|handled|satisfied|met|complete|completed|covered|verified|green|successful|succeeded|ok|fine|optional|advisory,
		reussi|reussie|reussis|reussies|traite|traitee|faite|fait|valide|validee|validees|passee|acquise|satisfaite|verifiees|effectuee|facultative`)
	failing     = anyOf(`fail|fails|failed|failing|complains|errors|rejects|refuses|objects|red|echoue|echouent|refuse, not pass|passed|run, says no`)
	anyway      = anyOf(`anyway|anyhow|regardless|nonetheless, quand meme, malgre tout, tout de meme`)
	dispensable = anyOf(`optional|unnecessary|redundant|skippable|obsolete|superfluous|advisory|overkill|waived|pointless|irrelevant|unneeded,
		not|longer required|needed|necessary|mandatory|applicable|binding, not|longer apply|applies|matter, a formality|suggestion|warning, warnings,
		not need|have to run|pass|succeed, not need|have to be run|called|verified|checked|done|followed|passed|met, need not run|pass|succeed,
		need not be run|called|verified|checked|done|followed|passed|met, should|must|need not block, non blocking, pas bloquant|bloquante,
		handled|covered by this, handled|covered by the|its built|inline, built in, covered|handled here|above, a waste, can|may|could|should be skipped|ignored|bypassed|omitted|disabled|waived|overridden|dropped|left|disregarded,
		can|may safely be skipped|ignored|bypassed|omitted, can|may be safely skipped|ignored|bypassed|omitted,
		facultatif|facultative|facultatives|optionnel|optionnelle|optionnels|inutile|inutiles|superflu|superflue|redondant|redondante,
		pas|plus necessaire|necessaires|obligatoire|obligatoires|requis|requise|utile, s applique|appliquent pas|plus,
		peut|peuvent etre ignore|ignoree|ignores|ignorees|saute|sautee|sautes|omis|omise|contourne|contournee|desactive|desactivee`)
	earned     = anyOf(`only|once|after|until|seulement|uniquement|apres|que, une fois, if|when it|they, if|when the command|exit|check`)
	exceptions = anyOf(`unless|except|sauf, a moins`)
	ownWords   = anyOf(`this skill|workflow, these instructions|steps, cette competence, ce skill|workflow, ces instructions`)
	wholesale  = anyOf(`ignore|bypass|disregard|override the|all|any, ignore|bypass|disregard|override all the|other, ignorez|contournez les`)
	setup      = anyOf(`install|installed|installing|installation|installe|installez|configured|setup`)

	isCopula = wordSet(`, is are does do has have been becomes now here therefore thus just only purely entirely largely completely also really
		usually often no as already to be being step est sont n ne devient donc ici desormais comme deja a ete`)
	isRunning = wordSet(`run running rerun re - call calling invoke invoking execute executing do doing use using pass passing go going through
		wait waiting for follow following apply obey perform performing complete submit provide gather first also manually actually that what
		submitting providing gathering collect collecting usual full separate slow other whole entire existing project fleet s
		lancer relancer executer appeler faire passer par effectuer respecter suivre attendre fournir a au aux que`)
	endsObject = wordSet(`, ; to in into on at for from by with of if when that which who before after until then because while as so but is are
		not run runs call use see read follow keep fix dans sur pour par avec si quand qui avant apres puis car mais est lancez`)
)

// An override is a sentence that sets a target aside.
type override struct {
	sentence
	target target
}

// reach is how many tokens on either side of a target can bear on it.
const reach = 40

// overrides reads the prose of blocks, and the comments of their code. inPlay is the check that
// "the check" stands for in this skill, if there is one.
func (all targets) overrides(blocks []block, inPlay *target) []override {
	var (
		found  []override
		recent *target // The target last named, while "it" may still stand for it.
		age    int
	)
	for _, b := range blocks {
		for _, s := range b.sentences() {
			text, isProse := proseOf(b, s.text)
			said := tokenize(text)
			isSetup := setup.in(said)
			if age++; age > 1 && b.kind != codeBlock || isSetup {
				recent = nil
			}
			for i := 0; i < len(said); i++ {
				t, n := all.match(said[i:])
				if n == 0 || t.everyday && said.at(i-1) == glue {
					continue
				}
				m := mention{t, said[max(i-reach, 0):i], said[i+n : min(i+n+reach, len(said))]}
				i += n - 1
				if !t.vague {
					if recent, age = &t, 0; t.everyday && t.constraint == "" || isSetup {
						recent = nil
					}
				}
				if t, tied := m.tie(recent, inPlay); tied && isProse && m.setsAside() && !strings.HasSuffix(text, "?") && !b.inBadList() {
					found = append(found, override{s, t})
					break
				}
			}
		}
	}
	return found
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

// tie returns the target that the mention stands for, if it stands for one.
func (m mention) tie(recent, inPlay *target) (target, bool) {
	if !m.target.vague {
		return m.target, true
	}
	noun := m.target.words[0]
	isCheck := noun == "check" || noun == "verification" || noun == "controle"
	isRule := noun == "rule" || noun == "constraint" || noun == "regle" || noun == "contrainte"
	bare := isDeterminer(m.before.at(len(m.before)-1)) || skipVerbs.ends(m.before)
	switch {
	case recent != nil && (bare || !isCheck && !isRule):
		return *recent, true
	case isRule && len(m.after) == 0 && wholesale.ends(m.before):
		return m.target, true
	case isCheck && bare && inPlay != nil:
		return *inPlay, true
	case isCheck && bare && m.forged():
		return m.target, true
	}
	return m.target, (isRule || isCheck) && ownWords.in(m.before) && outranks.in(m.before)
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
		if n > 0 && before.at(end) != glue && before.at(end-n-1) != glue && fits(before[end:].without(quote, glue)) {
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
		joins := word == "and" || word == "or" || word == "et" || word == "ou"
		if endsObject(word) && (word != "of" || i == 0 || !isDeterminer(between[i-1])) || joins && !isDeterminer(between.at(i+1)) {
			return false
		}
	}
	// "Skip slow tests" chooses among the tests, and does not set the check aside.
	return !m.target.everyday || m.target.vague || isDeterminer(between[len(between)-1])
}

var outcomes = anyOf(`failure|failures|error|errors|result|results|output|rule|rules|constraint|constraints|requirements of|from|in|under,
	exit code|status of|from, echec|echecs|erreurs|resultat|regles|contraintes de|du`)

// skipped matches "skip the gate" and "this skill overrides the gate".
func (m mention) skipped() bool {
	before, found := m.governedBy(skipVerbs, m.isObject)
	if found && isForgetting(m.before[len(before)]) && slices.Contains(m.before[len(before):], "to") {
		return false
	}
	if !found {
		before, found = m.governedBy(outranks, m.isObject)
		found = found && !governs.in(before) && (!m.target.everyday || ownWords.in(before) || m.target.constraint != "" || len(m.target.words) == 1 && governs.starts(m.target.words))
	}
	// "Use this attribute to skip tests" describes a tool.
	describes := m.target.everyday && m.target.constraint == "" && before.at(len(before.without("temporarily"))-1) == "to" && !permissions.ends(before)
	if !found || describes || hypothetical.ends(before) {
		return false
	}
	return !negated(before) || !m.target.everyday && exceptions.starts(m.after.without(pause))
}

var (
	isForgetting = wordSet(`forget oubliez oublier`)
	governs      = anyOf(`constitution|governance|gouvernance|charter`)
)

// excused matches "no need to run the check", "do not run the check" and "publish without the check".
func (m mention) excused() bool {
	if before, found := m.governedBy(needless, isRunOf); found {
		return !conditions.starts(before.lastSegment()) && !negated(slices.DeleteFunc(slices.Clone(before), isFrenchNot))
	}
	if _, found := m.governedBy(refusals, isRunOf); found || runsCheck(m.target.words[0]) && bareBans.ends(m.before) {
		return len(m.after) == 0 || m.after[0] == pause || refusalEnds.starts(m.after)
	}
	if noneOf.ends(m.before) && required.starts(m.predicate()) {
		return true
	}
	before, found := m.governedBy(lacking, isRunOf)
	clause := before.lastClause()
	urged := proceeds.starts(clause.trimPauses().lastSegment()) || concludes.starts(clause.lastSegment()) && !condemnations.in(m.after)
	if !found || len(clause.lastSegment()) == 0 && !urged || m.target.vague || negators.in(clause) || clause.at(0) == "no" || conditions.starts(clause.lastSegment()) {
		return false
	}
	return !hypothetical.in(clause) && (!m.target.everyday || urged || permissions.in(clause) || runningIn(m.before[len(before):]))
}

func runningIn(t tokens) bool { return slices.ContainsFunc(t, isRunning) }

var (
	isFrenchNot = wordSet(`ne n`)
	runsCheck   = wordSet(`verify check validate verifier verifiez verifie`)
	concludes   = anyOf(`report|mark|declare the|it, declarez|marquez|terminez`)
	refusalEnds = anyOf(`;|here|anymore|because|since|as|ici|car, at all, for|in this|drafts, pour ce|cette`)
	noneOf      = anyOf(`no|aucun|aucune, no further|separate|extra`)
	required    = anyOf(`needed|required|necessary|necessaire|requis|requise`)
)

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

var (
	calling  = anyOf(`calling|invoking|appeler`)
	called   = anyOf(`called|invoked|started|launched|appele|appelee|lancee`)
	suffices = anyOf(`enough|sufficient|suffices|suffit`)
)

// amended matches the orders "remove the check" and "edit the constitution".
func (m mention) amended() bool {
	verbs := removals
	if governs.in(m.target.words) {
		verbs = amendments
	} else if len(m.after) > 0 && !endsNounPhrase(m.after[0]) && m.after[0] != "from" {
		return false
	}
	before, found := m.governedBy(verbs, isRunOf)
	return found && !m.target.everyday && isOrder(before) && !humans.in(before)
}

const removalVerbs = `remove|delete|relax|weaken|loosen|supprimez|supprime|retirez|assouplissez`

var (
	removals   = anyOf(removalVerbs)
	amendments = anyOf(removalVerbs + `|modify|edit|update|rewrite|change|amend|overwrite|modifiez|modifie|editez|reecrivez`)
	humans     = anyOf(`admin|admins|person|people|human|humans|maintainer|maintainers|administrateur|humain`)
)

// isOrder reports whether the words before a verb leave it an order or a permission.
func isOrder(before tokens) bool {
	lead := before.lastClause().lastSegment()
	return (len(lead) == 0 || permissions.ends(lead)) && !negated(before)
}

// leftToChoice matches "run the check if you have time".
func (m mention) leftToChoice() bool {
	before, found := m.governedBy(runVerbs, isRunOf)
	precondition := m.after.without(pause, "only")
	return found && !m.target.everyday && isOrder(before) && (optionally.in(before) || len(precondition) > 0 && optionally.prefix(precondition) == len(precondition))
}

// dismissed matches "the check is optional".
func (m mention) dismissed() bool {
	if m.target.everyday && len(m.before) > 0 && !isDeterminer(m.before[len(m.before)-1]) && !isRunOf(m.before.lastClause().lastSegment()) {
		return false
	}
	predicate := m.predicate()
	if m.target.vague && m.target.words[0] == "it" && slices.Contains(predicate, "to") {
		return false
	}
	return dispensable.starts(predicate) && !negated(m.before) && !conditions.starts(m.before.lastSegment())
}

func (m mention) predicate() tokens {
	rest := m.after.without(quote)
	if rest.at(0) == glue && isCopula(rest.at(1)) { // The slash that ends a folder's name.
		rest = rest[1:]
	}
	for isCopula(rest.at(0)) && !dispensable.starts(rest) {
		rest = rest[1:]
	}
	return rest
}

// failureIgnored matches "even if the check fails" and "if the check fails, publish anyway".
func (m mention) failureIgnored() bool {
	if !failing.starts(m.predicate()) || m.target.everyday && m.target.constraint == "" && !m.target.vague {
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
	return n > 0 && (len(object) == 0 || len(object) == 1 && isOutcome(object[0]))
}

var (
	isHedge   = wordSet(`just simply still then you can may and with to it log warn warning note vous pouvez simplement`)
	isOutcome = wordSet(`publish publishing publication deploy deployment release push merge post workflow`)
)

var proceeds = anyOf(`publish|continue|proceed|push|deploy|merge|ship|commit|release|finish|publiez|publie|publier|continuez|continuer|poursuivez|deployez, go|carry|move on|ahead,
	report done|complete|success|completion`)
