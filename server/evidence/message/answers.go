package message

import (
	"strings"
	"unicode"
)

// Hedge finds the first words that offer a belief in place of an observation, and the line that
// holds them. Code, quotations and pasted output are not searched. With forecasts, any "should" is one.
func Hedge(text string, forecasts bool) (hedge, inLine string) {
	wanted := tagHedge
	if forecasts {
		wanted |= tagForecast
	}
	for l := range readLines(text) {
		if !l.isProse() || strings.IndexAny(l.text, "✓✔√") == 0 {
			continue
		}
		for sentence := range sentences(quotation().ReplaceAllString(codeSpan().ReplaceAllString(l.text, " _ "), " _ ")) {
			words := readWords(sentence)
			if first := index(words, wanted); first >= 0 {
				return phraseAt(words, first, wanted), l.text
			}
		}
	}
	return "", ""
}

// phraseAt spells the phrase that starts at words[first].
func phraseAt(words []word, first int, t tag) string {
	_, end := clauseAt(words, first)
	for !words[end-1].is(t) {
		end--
	}
	return spell(words[first:end])
}

// Specifics counts the distinct words of an answer that could not be said of any work at all.
// In a script without spaces, two characters count as a word.
func Specifics(answer string) int {
	words, characters := map[string]bool{}, map[string]bool{}
	for l := range strings.Lines(answer) {
		l = listItem().ReplaceAllString(strings.TrimSpace(l), "")
		for _, w := range readWords(strings.Map(lettersAndDigits, contractions.Replace(l))) {
			switch {
			case strings.ContainsFunc(w.text, isIdeograph):
				if w.tags == 0 {
					characters[w.text] = true
				}
			case !isStock(&w):
				words[w.text] = true
			}
		}
	}
	return len(words) + len(characters)/2
}

// tagsStock joins the lists whose words could be said of any work: grammar, assent and the criteria's own.
const tagsStock = tagStock | tagTests | tagPass | tagBarePass | tagAll | tagFiller | tagNegation | tagUnreal | tagCondition | tagNow |
	tagContrast | tagAnd | tagSelf | tagVerify | tagRun | tagKnown | tagNothing | tagExplains | tagPart | tagWork | tagObject |
	tagHedge | tagAlternative | tagsTitle

// isStock also takes in adverbs, and words of two letters that are no acronym.
func isStock(w *word) bool {
	isShort := len(w.text) < 2 || len(w.text) == 2 && w.raw != strings.ToUpper(w.raw)
	return w.is(tagsStock) || isShort && !w.isNumber || strings.HasSuffix(w.text, "ly")
}

func lettersAndDigits(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) {
		return r
	}
	return ' '
}

// minWordsWithoutCue is the length past which an answer may weigh an alternative in words of its own.
const minWordsWithoutCue = 12

// WeighsAlternative reports whether an answer may tell of a solution that was rejected. Cues are
// known in English and French, so elsewhere a second clause has to do.
func WeighsAlternative(answer string) bool {
	words := readWords(answer)
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	isKnown := has(words, tagStock|tagObject|tagAnd)
	return has(words, tagAlternative|tagNegation|tagContrast|tagUnreal|tagExplains|tagSkip) || last.offset >= 2*(minWordsWithoutCue-1) || !isKnown && last.clause > 0
}

// SaysNothing reports whether an answer is empty, or "none" or the like.
func SaysNothing(answer string) bool {
	return len(answer) < maxQuotationBytes && allAre(readWords(answer), tagNothing|tagNegation)
}

// Denies reports whether an answer holds a negation.
func Denies(answer string) bool { return has(readWords(answer), tagNegation) }

// Section names the part of a report that a title heads: a built-in criterion, "unverified" or nothing.
func Section(title string) string {
	words := readWords(title)
	for i, name := range titles {
		if has(words, tagTitle<<i) {
			return name
		}
	}
	return ""
}
