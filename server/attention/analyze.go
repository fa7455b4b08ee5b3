package attention

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/french"

	"github.com/charter-governance/charter/server/fold"
)

// maxWord is past any real word; what is longer is a hash or encoded data.
const maxWord = 48

// languageSample is how many bytes of a text decide its language.
const languageSample = 600

type language uint8

const (
	inEnglish language = iota
	inFrench
)

// eachWord visits the runs of letters and digits in a text, keeping the signs of C++, C# and I/O. Scripts
// that are written without spaces give a word for each character, which phrases then join.
func eachWord(text string, visit func(word string)) {
	start := -1
	flush := func(end int) {
		if start < 0 {
			return
		}
		if end-start == 1 && strings.HasPrefix(text[end:], "++") {
			end += 2
		} else if end-start == 1 && strings.HasPrefix(text[end:], "#") {
			end++
		}
		if end-start <= maxWord {
			visit(text[start:end])
		}
		start = -1
	}
	for i, r := range text {
		switch {
		case r == '/' && start >= 0 && start == i-1 && joinsLetters(text[start:]):
		case r >= 0x3040 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			flush(i)
			visit(text[i : i+utf8.RuneLen(r)])
		case unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && start >= 0 && unicode.Is(unicode.Mn, r):
			if start < 0 {
				start = i
			}
		default:
			flush(i)
		}
	}
	flush(len(text))
}

// joinsLetters reports whether a text opens with two lone capitals round a slash, as "A/B test" does.
func joinsLetters(text string) bool {
	isCapital := func(c byte) bool { return 'A' <= c && c <= 'Z' }
	return len(text) >= 3 && isCapital(text[0]) && isCapital(text[2]) && (len(text) == 3 || !unicode.IsLetter(rune(text[3])))
}

// appendForms appends a word folded and, if it is an identifier such as parseHTTPRequest, its parts after it.
func appendForms(all []string, word string) []string {
	switch word {
	case "C", "R", "Go": // Only their capitals tell these languages from a letter and a verb.
		return append(all, strings.ToLower(word)+"lang")
	}
	all = append(all, fold.Text(word))
	start := 0
	var previous rune
	for i, r := range word {
		if i > start+1 && previous != '/' && unicode.IsUpper(r) {
			rest := word[i+utf8.RuneLen(r):]
			next, _ := utf8.DecodeRuneInString(rest)
			// The s of "APIs" starts no word.
			if !unicode.IsUpper(previous) || unicode.IsLower(next) && rest != "s" {
				all = append(all, fold.Text(word[start:i]))
				start = i
			}
		}
		previous = r
	}
	if start > 0 {
		all = append(all, fold.Text(word[start:]))
	}
	return all
}

// detectLanguage goes by the stop words in the opening of a text.
func detectLanguage(text string) language {
	lead := 0
	eachWord(text[:min(len(text), languageSample)], func(word string) {
		folded := fold.Text(word)
		if isFrenchStopWord(folded) && !isAlsoEnglish(folded) || len(folded) != len(word) && strings.ContainsAny(word, "éèêàçù") {
			lead++
		}
		if isEnglishStopWord(folded) && !isFrenchStopWord(folded) {
			lead--
		}
	})
	if lead > 0 {
		return inFrench
	}
	return inEnglish
}

// ignores reports whether a folded word says nothing of a text's subject.
func (l language) ignores(word string) bool {
	return len(word) < 2 || isEnglishStopWord(word) || l == inFrench && isFrenchStopWord(word) ||
		strings.TrimLeft(word, "0123456789") == "" && len(word) != 3 // Three digits may be a status code.
}

// stem takes a folded word, so that a word has one stem whether or not its accents were typed.
func (l language) stem(word string) string {
	if l == inEnglish {
		env := snowballstem.NewEnv(word)
		english.Stem(env)
		return env.Current()
	}
	// The French stemmer knows these endings only by their accents.
	for _, ending := range [...][2]string{{"ite", "ité"}, {"ites", "ités"}, {"ee", "ée"}, {"ees", "ées"}} {
		if root, found := strings.CutSuffix(word, ending[0]); found && len(root) > 3 {
			word = root + ending[1]
		}
	}
	env := snowballstem.NewEnv(word)
	french.Stem(env)
	stem := fold.Text(env.Current())
	if len(stem) > 4 {
		stem = strings.TrimRight(stem, "iy") // "publie" and "publier" differ by no more.
	}
	return stem
}

// isCommon holds for the inflections of a common word, but not for a term made from one: "contains"
// is common and "container" is not.
func isCommon(word, stem string) bool {
	if !commonStems()[stem] {
		return false
	}
	singular := strings.TrimSuffix(word, "s")
	derived := slices.ContainsFunc([]string{"er", "ion", "ment", "ity", "ou", "naming"}, func(ending string) bool {
		return strings.HasSuffix(singular, ending)
	})
	return !derived || isCommonWord(singular) || isCommonFrenchWord(singular)
}

var commonStems = sync.OnceValue(func() map[string]bool {
	stems := map[string]bool{}
	for word := range strings.FieldsSeq(lists.Text("isCommonWord")) {
		stems[inEnglish.stem(word)] = true
	}
	for word := range strings.FieldsSeq(lists.Text("isCommonFrenchWord")) {
		stems[inFrench.stem(word)] = true
	}
	return stems
})
