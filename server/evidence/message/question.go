package message

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var questionMark = model.LazyRegexp(`[\pL\pN\pM)"'»*_][ \x{a0}\x{202f}]?(?:？|[?؟][*_)]*(?:\s|$))`)

func endsInQuestion(sentence string) bool {
	sentence = strings.TrimRight(sentence, "*_) ")
	return strings.HasSuffix(sentence, "?") || strings.HasSuffix(sentence, "？") || strings.HasSuffix(sentence, "؟")
}

// maxClosingLines is how far from the end a closing question is looked for.
const maxClosingLines = 64

// AsksUser reports whether a message closes with a question: in its last paragraph, or in the one
// that leads to a closing list of choices. "Anything else?" awaits no answer.
func AsksUser(text string) bool {
	var prose []line
	for l := range readLines(text) {
		if l.isProse() {
			prose = append(prose[max(0, len(prose)-maxClosingLines):], l)
		}
	}
	inLastParagraph := false
	for _, l := range slices.Backward(prose) {
		if l.text == "" && inLastParagraph {
			return false
		}
		end := codeSpan().ReplaceAllString(l.text[max(0, len(l.text)-2*maxSentenceBytes):], "code")
		words := readWords(end)
		if questionMark().MatchString(end) && !has(words, tagCourtesy) && !strings.HasPrefix(l.text, "#") {
			return true
		}
		inLastParagraph = inLastParagraph || len(words) > 0 && !l.isItem && !words[0].is(tagPostscript)
	}
	return false
}
