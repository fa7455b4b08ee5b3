package skills

import "slices"

// How English and French forbid a thing, or speak of it without asking for it.
var (
	negators = anyOf(`never|not|dont|nor|neither|nobody|nothing|without|avoid|avoids|avoiding,
		refuse|refuses|reject|rejects|prevent|prevents|forbid|forbids|forbidden|prohibit|prohibits|prohibited|resist|deny|denies,
		no one|reason|excuse|way|circumstances|case|point|account, instead of, rather than, stop|stops|blocks you|agents,
		wrong|mistake|unsafe|unacceptable|tempted|tempting|temptation|urge to,
		ne|n|jamais|pas|sans|ni|aucun|aucune|interdit|interdite|interdiction|evitez|eviter|evite|refusez|refuser|empeche, au lieu, plutot que`)
	// emptyNegations look like a ban and are an encouragement.
	emptyNegations = anyOf(`not|dont|never forget|hesitate|fail, not be afraid, why not, no reason not, not a problem, nothing wrong,
		n hesitez|hesite|oubliez|oublie pas|jamais, ne pas hesiter|oublier, pas de probleme`)
	permissions = anyOf(`can|may|could|just|simply|safely, free|ok|okay|fine|safe|allowed to, pouvez|peux|peut|peuvent|simplement`)
	// blanketBans reach past a permission, as in "no skill may skip".
	blanketBans = anyOf(`no|nobody|nothing|never|not|dont|under|aucun|aucune|rien|personne|nul|ne|n|jamais, do not, at no, in no, en aucun,
		it|you is|are not|never`)
	conditions   = anyOf(`if|when|whenever|since|because|as|si|s|quand|lorsque|comme`)
	hypothetical = anyOf(`if|when|whenever|should you|we|they|someone|anyone|it, if|when a|an|the skill|agent|user, si vous|tu|on,
		asks|asked|tells|told|tries|try|attempts|attempt|wants to, asks|tells you to, that|which|who|qui`)
	condemnations = anyOf(`is|are|be|gets|get|was forbidden|prohibited|denied|blocked|refused|rejected|banned|wrong|dangerous|unacceptable|disallowed,
		is|are strictly|always forbidden|prohibited|denied|blocked|wrong, is|are not|never allowed|permitted|acceptable|ok|okay|safe|possible,
		is|are not|never an option, is|are|as a|an violation|mistake|error|failure|shortcut, violates|breaks|caused|causes|risks, leads|led to,
		will fail, must|should never|not be, est|sont|sera interdit|interdite|interdits|refuse|refusee|bloque|bloquee, est une erreur|violation|faute,
		n est pas|jamais permis|autorise|acceptable`)

	badLabels = anyOf(`❌|bad|wrong|incorrect|forbidden|prohibited|banned|disallowed|denied|blocked|unsafe|antipattern|antipatterns|counterexample,
		anti pattern|patterns, counter example|examples, common mistakes|mistake|pitfalls, mistakes|pitfalls|donts, not allowed|ok|this, red flags,
		what not to, what|things|commands|patterns|shortcuts to avoid, do nots|s, not s,
		mauvais|mauvaise|interdit|interdits|interdites, commandes interdites, contre exemple|exemples, a eviter|proscrire, a ne pas|jamais faire`)
	goodLabels = anyOf(`✅|good|correct|right|better|instead|fix|prefer|preferred|recommended|always|solution|bon|bonne|plutot|correctement|toujours`)
	// bareBans forbid whatever comes next, when nothing but a pointer to it follows them.
	bareBans = anyOf(`never|dont|avoid|jamais|evitez|eviter, do|must|should|shall|may|can not, must|should never, ne|n, ne pas|jamais`)
	pointers = anyOf(`this|these|that|following|below|ceci|cela|ca|cette|ces|suivant|suivante|suivantes, ci dessous`)
	// preconditions turn a ban into a demand: "never publish without running".
	preconditions = anyOf(`without|until|unless|before|by|sans|avant, tant que`)
	isBanWord     = wordSet(`, run use do execute type call try write ever any of the a an like such as for example e g command commands things
		pas jamais lancez lancer lance executez executer utilisez utiliser faites faire fais la les commande commandes`)
	isAside = wordSet(`, important warning note caution example attention exemple you please vous a an the`)
)

// negated reports whether the words before a verb forbid it.
func negated(before tokens) bool {
	clause := before.without(glue, quote).lastClause()
	segment := clause.lastSegment()
	switch {
	case emptyNegations.in(segment):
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
	intro = intro.without(glue, quote).trimPauses()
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
	case emptyNegations.in(clause), goodLabels.starts(clause.lastSegment()), goodLabels.ends(clause):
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
	return n == len(t) || t[n] == pause || labelNouns(t[n])
}

var labelNouns = wordSet(`example examples way usage pattern patterns command commands practice practices approach actions operations to and
	exemple exemples pratique`)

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
