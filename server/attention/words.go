package attention

import (
	"strings"
	"sync"
)

// wordList is a set of words that is built on first use, so that no command pays for it at start.
type wordList func() map[string]struct{}

func newWordList(words string) wordList {
	return sync.OnceValue(func() map[string]struct{} {
		set := map[string]struct{}{}
		for word := range strings.FieldsSeq(words) {
			set[word] = struct{}{}
		}
		return set
	})
}

func (l wordList) has(word string) bool {
	_, ok := l()[word]
	return ok
}

// The lists hold folded words. Stop words are never indexed.
var (
	englishStopWords = newWordList(`a about above after again against all also am an and any anyone anything are aren as at be because
		been before being below between both but by can cannot could couldn did didn do does doesn doing don down during each either else
		etc even ever every everything few for from further had has hasn have haven having he her here hers him his how however i if in
		into is isn it its itself just let ll may me might more most much must my myself no nor not now of off on once only onto or our
		ours out over own re really shall she should shouldn so some something such than that the their theirs them then there these they
		this those though through to too under until up upon us ve very via was wasn we were weren what when where whether which while who
		whom whose why will with within without won would wouldn yet you your yours
		hello hi hey thanks thank please ok okay yes yeah yep nope sure sorry bye goodbye cheers bonjour bonsoir salut merci oui`)
	frenchStopWords = newWordList(`a afin ai ainsi alors apres au aucun aucune aussi autre aux avant avec avoir ca car ce ceci cela celle
		celui ces cet cette ceux chaque chez comme comment dans de des doit doivent donc dont du elle elles en encore entre es est et ete
		etre eux faut il ils jamais je la le les leur leurs lors lorsque lui ma mais me meme mes moi mon ne ni non nos notre nous on ont ou
		par parce pas peut peux plait plus pour pourquoi pouvez puis qu quand que quel quelle quelles quels qui quoi sa sans se ses si soit
		son sont sous stp sur svp ta te tes toi ton toujours tous tout toute toutes tres tu un une va vers veux vos votre vous`)
	// alsoEnglish are French stop words that say nothing of a text's language.
	alsoEnglish = newWordList(`a ai ca car comment en es me ma non on par plus sa sans se si son ton va`)

	// commonWords turn up in tasks and rules on any subject. A dozen rules are too few to learn that
	// from, so these count for less and bring a rule only through its name or description.
	commonWords = newWordList(`able actual add ahead allow already always another app application apply appropriate ask available avoid back
		bad base basic begin best better big bit call case certain change check clear code come common complete consider contain continue
		correct create current day default define design detail develop different done easy end enough ensure example exist expect feature file
		find fine finish first fix follow full function general get give go going good got great guide guideline handle help high implement
		important improve include information inside instead instruction item keep kind know large last later least leave like line list
		little long look lot low main make many matter mean method morning move name need never new next nice note number often old one open
		other part people per perfect place point possible practice prefer problem project proper provide put question quick read ready
		require result return right rule run same save say second see seem set several short show simple since small sound specific start
		step still stuff support system take task team tell thing think three time today top try turn two update use user value want way
		well whole work world write`)
	// smallTalk asks for nothing when a task holds no other word, though each may matter beside one.
	smallTalk = newWordList(`afternoon agreed ahead awesome bien bon bonne carry continue continuez cool day done evening excellent fine go
		going good got great help journee keep lgtm like look looks lot makes morning next nice night parfait perfect proceed ready right
		sense sounds super today try well work works world
		breakfast coffee dinner feel feeling funny happy holiday joke lunch meteo name news story tell tomorrow tonight weather weekend yesterday`)
	commonFrenchWords = newWordList(`aider ajouter ajoute application bien bon cas changer chose code corriger corrige creer cree deux ecrire
		ecris exemple faire fais fait fichier fonction jour mettre mets modifier nouveau nouvel nouvelle projet regle tache travail
		utilisateur utiliser verifier`)
)
