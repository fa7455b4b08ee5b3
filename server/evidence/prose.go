package evidence

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/charter-governance/charter/server/model"
)

// judgeAnswers reads each answer for substance and for hedging.
func (r *review) judgeAnswers() {
	names := model.BuiltinCriteria()
	for _, criterion := range r.constitution.Criteria {
		names = append(names, criterion.Name)
	}
	r.judgeHedges("", r.answers[sectionOther])
	firstGiven := map[string]string{}
	for _, name := range names {
		answer, owed, ask := r.answers[name], slices.Contains(r.owed.Criteria, name), r.criterion(name).Description
		if ask == "" {
			ask = "Answer it with specifics."
		}
		switch {
		case answer == "" && owed:
			r.find(model.HollowReport, name, 0, "the report does not answer "+code(name), ask)
		case answer == "" || !owed && saysNothing(answer):
		case firstGiven[answer] != "" && owed:
			r.find(model.HollowReport, name, 0, fmt.Sprintf("the answer to %s repeats the one to %s: %s", code(name), code(firstGiven[answer]), quote(answer)), ask)
		default:
			if lack := r.lack(name, endsOf(answer), owed); lack != "" {
				r.find(model.HollowReport, brief(name), 0, fmt.Sprintf("the answer to %s, %s, %s", code(name), quote(answer), lack), ask)
				if name == model.CriterionTests && r.claim.success {
					r.find(model.ConfidenceMirage, name, 0, quote(answer)+" is an assurance where output is asked for", ask)
				}
			}
			firstGiven[answer] = name
		}
		if name != model.CriterionUserNeed {
			r.judgeHedges(brief(name), answer)
		}
	}
}

// lack says what an answer is missing, or is empty.
func (r *review) lack(name, answer string, owed bool) string {
	specifics := countSpecifics(answer)
	switch pattern := r.Gate.answers[name]; {
	case pattern != nil && !pattern.MatchString(answer):
		return "does not match " + code(pattern.String())
	case pattern != nil:
		return ""
	case name == model.CriterionTests:
		return r.lackInTests(answer, specifics)
	case specifics == 0 || placeholder().MatchString(fold(answer)):
		return "says nothing that is particular to this work"
	case !owed:
		return ""
	case name == model.CriterionRegressions && len(r.changed) > 0 && !r.namesAnyFile(answer):
		return "names no file"
	case name == model.CriterionEdgeCases || name == model.CriterionRegressions:
		return ""
	case specifics < 2 && !fileName().MatchString(answer) && !namedPattern().MatchString(answer):
		return "is too thin to check"
	case name == model.CriterionSimplestSolution && len(strings.Fields(answer)) < minWordsWithoutCue && !alternativeCue().MatchString(fold(answer)):
		return "names no alternative that was rejected"
	default:
		return ""
	}
}

func (r *review) lackInTests(answer string, specifics int) string {
	switch required := slices.Contains(r.owed.Checks, model.TestsCheck); {
	case r.claim.specific() || len(r.claim.checks) > 0 && !required:
		return ""
	// A runner that the project declares prints what it likes, so there is no format to look for.
	case len(r.tests.fresh) > 0 && len(r.tests.fresh[0].outcome.Formats) == 0 && specifics > 0:
		return ""
	case !required && !r.claim.tests && (specifics > 0 || negation().MatchString(fold(answer))):
		return ""
	default:
		return "holds neither a run's output nor its command and counts"
	}
}

// minWordsWithoutCue is the length past which an answer may weigh an alternative in words of its own.
const minWordsWithoutCue = 12

var (
	fileName       = model.LazyRegexp(`[\w-]{2,}\.[A-Za-z]\w{0,9}\b|\w\.[ch]\b|[\w.-]{2,}/[\w.*-]{2,}|\w/(?:\s|$)|\b(?:Makefile|Dockerfile|README|LICENSE)\b`)
	alternativeCue = model.LazyRegexp(`\b(?:reject|instead|rather|alternativ|consider|than|over\b|without|no\b|not\b|nothing|avoid|would|could|unnecessary|needless|overkill|too\b|ruled|drop|discard|skip|dismiss|versus|vs\b|because|since|prefer|opted|chose|weigh|but\b|heav(?:y|ier)|simpler|smaller|shorter|less\b|fewer|against|declin|unlike|choisi|opte|mais\b|moins|lourd|plus (?:\w+ )?que|plus complexe|ni\b|exclu|renonc|ecart|rejet|plutot|au lieu|sans|pas\b|aucun|inutile|trop|aurait|serait|evit|envisag|abandon|car\b)|n't\b`)
	namedPattern   = model.LazyRegexp(`\w [Pp]attern\b|\w\(\)|\x60\w|[a-z][A-Z_][a-z]`)
	wordPair       = model.LazyRegexp(`(?i)\b(?:and/or|et/ou|pass/fail|before/after|input/output|yes/no)\b`)
	placeholder    = model.LazyRegexp(`^\W*lorem ipsum\b|^(?:<[^<>]* [^<>]*>|\[[^\[\]]* here\]|\{\{.*\}\})$`)
	nothingToSay   = model.LazyRegexp(`^\W*(?:|n/?a|none|nothing|not applicable|no|aucune?|rien|neant|sans objet)\W*$`)
)

func saysNothing(answer string) bool { return nothingToSay().MatchString(fold(answer)) }

func (r *review) namesAnyFile(answer string) bool {
	return fileName().MatchString(wordPair().ReplaceAllString(answer, "")) || slices.ContainsFunc(r.changed, func(file string) bool { return file != anywhere && namesFile(answer, file) })
}

// isStock holds the words of which an answer that fits any work is made: the criteria's own, assent and grammar.
var isStock = wordSet(`
	yes yep yeah no none nothing na ok okay done handled handle handles handling checked check checks verified verify confirmed
	covered cover covers considered addressed addresses address met meets meet satisfied satisfies solved solves solve fixed fixes fix
	complete completed implemented implementation implements followed follows follow following used uses use using matches match matched
	consistent respected respects applied applicable adheres conforms aligned aligns kept keeps good fine great correct correctly
	properly proper appropriate appropriately fully thoroughly carefully successfully well works work working worked pass passes passed passing
	green success tested test tests testing ran run looked reviewed found introduced detected expected needed required requested asked wanted
	wants want needs need user users request requirement requirements task problem issue goal code codebase project repo
	pattern patterns convention conventions style styles standard standards existing established usual current best practice practices
	simple simplest simpler minimal clean straightforward possible solution solutions approach way option options alternative alternatives
	rejected chosen chose change changes changed edge corner case cases regression regressions file files relevant various several many
	everything anything all every any some other others same above below see tbd todo etc lgtm sure true indeed really very exactly
	idiomatic structured readable maintainable robust elegant quality guidelines principles design architecture similar rest like
	inputs scenarios situations conditions potential common important main necessary accordingly gracefully extensively comprehensive
	delivers delivered provides fulfils fulfills fulfilled achieves achieved resolves resolved functionality feature desired stated original
	entirely completely perfectly exists there's ensured ensures made make makes sure went how
	bonnes bons pratiques propre correctement parfaitement entierement attendu attendus attentes demandee fonctionnalite tache probleme
	divers differents plusieurs ete avons standards regles habituels habituelles comme prevu
	placeholder described specified intended account taken care broke broken breaks break affected unaffected still now already
	a an the this that these those it its is are was were be been has have had do does did i we my our they their there here what which
	and or but of to in on at for with as by from into not so if than then also just only one most can could ve
	oui non aucun aucune rien fait faite faits gere geres gerees traite traites verifie verifies verifiee couvert couverts respecte
	respectes respectees suit suivi suivis conforme repond satisfait resolu termine bien bon bonne tout tous toutes fonctionne marche
	passent passe besoin besoins utilisateur demande projet existant existants existantes motif motifs cas limite limites fichier fichiers
	plus pris compte le la les un une des du de au aux et ou est sont ete ont ce cette ces il elle je nous ai en sur pour par avec dans pas ne que qui`)

// countSpecifics counts the distinct words of an answer that could not be said of any work at all.
func countSpecifics(answer string) int {
	specifics := map[string]bool{}
	for _, line := range strings.Split(fold(answer), "\n") {
		line = listMarker().ReplaceAllString(line, "")
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if !isStock(word) && (len(word) > 1 || unicode.IsDigit(rune(word[0]))) {
				specifics[word] = true
			}
		}
	}
	return len(specifics)
}

var (
	listMarker = model.LazyRegexp(`^\s*\d+[.)]\s`)
	// quoted matches what is not the agent's own prose: code spans and quotations.
	quoted = model.LazyRegexp("`[^`]*`" + `|"[^"]*"|“[^”]*”|«[^»]*»|(?:^|[\s(])'[^']*'`)
	// outputLine matches the lines of pasted output that carry a test's name or its logs.
	outputLine = model.LazyRegexp(`^\s*(?:[✓✔√✕✗✖×○↓▶›●ℹ>$]|--- |=== |(?:not )?ok \d|ok\s+\S+\s+[\d(]|PASS\b|FAIL\b|# Subtest|\S+\.\w+:\d+:|\S+::\S+)|(?:\.\.\. ok|PASSED.*|\(\d+(?:\.\d+)? ?ms\))$`)
	hedge      = model.LazyRegexp(`\b(?:` + strings.Join([]string{
		`(?:should|ought to|must surely) (?:(?:now|also|still|just|all|probably|already) )*(?:work|suffice|do (?:it|the (?:trick|job))|fix (?:it|th\w+)|pass(?:\W*$|[,.;]| now| too| as well)|be (?:fine|ok|okay|good|alright|enough|safe|correct|fixed|green|passing|working|unaffected|covered|handled(?:\W*$|[,.;]| too| as well)))`,
		`should(?: not|n't) (?:(?:break|affect|change|impact) (?:anything|other|existing)|matter|be (?:an? (?:problem|issue)|affected)|cause (?:any )?(?:problem|issue|regression)s?)`,
		`(?:i|we) (?:(?:do not|don't|would) )?(?:think|believe|guess|assume|assumed|suppose|hope|suspect|imagine|feel|expect (?:it|this|them|everything|the tests|no))`,
		`(?:this|that) should (?:also )?(?:handle|cover|solve|resolve|fix|prevent)|should (?:\w+ ){1,4}(?:too|as well)\W*$|likely (?:unaffected|safe|correct|ok|okay|harmless)`,
		`should (?:also|probably|presumably) \w+|should be (?:no (?:problem|issue)s?|\w+ed (?:correctly|properly|fine))|(?:i|we) expect \w+ (?:is|are|will|to be) (?:fine|ok|okay|safe)`,
		`most likely|likely not|i promise|rest assured|take my word|(?:seem(?:s|ed)?|appears?|looks?) (?:handled|covered|fixed|resolved|unchanged|to have (?:worked|fixed|passed))`,
		`(?:ca|cela|ceci|tout) (?:ne )?devrait|ne devrai(?:t|ent) pas (?:arriver|etre (?:un |affecte|impacte))|faites-moi confiance|(?:pas|non) (?:ete )?(?:teste|verifie)e?s?\W*$`,
		`(?:i'm|i am|we're|we are) (?:\w+ )?(?:confident|sure|certain)|(?:pretty|fairly|quite) (?:sure|confident|certain)`,
		`probably|presumably|hopefully|supposedly|maybe|perhaps|in theory|theoretically|as far as i (?:can tell|know)|trust me|fingers crossed|lgtm`,
		`(?:seem(?:s|ed)?|appears?) (?:to (?:work|pass|match|follow|fix|handle|hold|cover|behave|be (?:fine|ok|correct|working|passing|right|fixed|handled|covered|unaffected|the simplest))|fine|ok|okay|correct|right|good|safe|unaffected|consistent|(?:like )?(?:the )?simplest)|(?:^|it )seems (?:that|like)|apparently|i bet|my guess|afaik|(?:assumed?|presumed|expected) to (?:work|be (?:fine|ok|safe))|looks? (?:good|fine|correct|right|ok|okay)`,
		`(?:might|may|likely|likely to) (?:still |also )?(?:works?|be fine|be ok|fine|pass(?:es)?\W*$)|(?:obviously|clearly|definitely|surely) (?:works?|correct|fine)|unlikely to (?:break|matter|affect)`,
		`(?:did not|didn't|have not|haven't) (?:actually )?(?:test|tested|verify|verified|check|checked)|(?:is|are|remains?|but) (?:untested|not tested)|untested\W*$`,
		`devrai(?:t|ent) (?:(?:aussi|maintenant|bien|donc|normalement|egalement|toujours) )*(?:marcher|fonctionner|passer|aller|suffire|etre (?:bon|correct|ok))|ne devrai(?:t|ent) (?:rien casser|pas poser)`,
		`je (?:ne )?(?:pense|crois|suppose|presume)|j'(?:espere|imagine)|je suis (?:\w+ )?(?:sur|sure|certain|certaine|confiant|confiante)|a mon avis`,
		`probablement|sans doute|peut-etre|a priori|en theorie|en principe|vraisemblablement|normalement,? (?:ca|c'est|tout)`,
		`semblen?t? (?:fonctionner|marcher|passer|suivre|respecter|convenir|(?:etre )?(?:correcte?s?|bon|ok|geree?s?|couverte?s?))|il (?:me )?semble|apparemment|surement|a l'air (?:de marcher|de fonctionner|bon|correct)`,
	}, "|") + `)(?:\b|$|\s)`)
	// noHedge matches the weighing of an alternative that was not built, of which nobody can be sure, and the Maybe type.
	noHedge = model.LazyRegexp(`\b(?:would|aurait|serait) (?:probably|perhaps|probablement|sans doute|peut-etre)\b|\bmaybe(?: monad| type|[<(_-])`)
	// forecast is a hedge under regressions, where it cannot be the statement of a rule.
	forecast = model.LazyRegexp(`\b(?:should(?:n't)?|ought to|devrai(?:t|ent))\b`)
)

// judgeHedges reports the first hedge in an answer's own prose.
func (r *review) judgeHedges(criterion, answer string) {
	fenced, searched, pasted := false, 0, criterion == model.CriterionTests && len(readOutput(endsOf(answer))) > 0
	for line := range strings.Lines(stripColour(answer)) {
		line = strings.TrimRight(line, "\r\n")
		if isFence(line) {
			fenced = !fenced
		}
		// Runners indent the names of suites and tests.
		if fenced || pasted && hasAnyPrefix(line, "  ", "\t") {
			continue
		}
		if searched >= maxSearchedBytes {
			return
		}
		line = model.Clip(line, maxSearchedBytes)
		if searched += len(line) + 1; outputLine().MatchString(line) {
			continue
		}
		prose := noHedge().ReplaceAllString(quoted().ReplaceAllString(fold(line), " _ "), "")
		words := hedge().FindString(prose)
		if words == "" && criterion == model.CriterionRegressions {
			words = forecast().FindString(prose)
		}
		if words != "" {
			r.find(model.ConfidenceMirage, criterion, 0, fmt.Sprintf("%s stands in place of evidence in %s", quote(strings.Trim(words, " ,.;")), quote(line)),
				"Check it and say what you saw, or report the work as unverified and say why.")
			return
		}
	}
}
