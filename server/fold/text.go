// Package fold gives one spelling to texts, or to paths, that should compare equal.
package fold

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Text returns text in lower case, with no accents, ligatures or invisible characters, and with
// ASCII apostrophes, hyphens and digits, so that one phrase matches every way of typing it.
func Text(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	var folded strings.Builder
	folded.Grow(len(text))
	var last rune
	for _, r := range norm.NFKD.String(text) {
		if r = unicode.ToLower(r); r >= utf8.RuneSelf && isIgnored(r, last) {
			continue
		}
		switch last = r; {
		case r < utf8.RuneSelf:
			folded.WriteByte(byte(r))
		case plainSpellings[r] != "":
			folded.WriteString(plainSpellings[r])
		case r >= '٠' && r <= '٩':
			folded.WriteRune(r - '٠' + '0')
		case r >= '०' && r <= '९':
			folded.WriteRune(r - '०' + '0')
		default:
			folded.WriteRune(r)
		}
	}
	return norm.NFC.String(folded.String())
}

// plainSpellings holds the characters that Unicode does not decompose.
var plainSpellings = map[rune]string{'œ': "oe", 'æ': "ae", 'ı': "i", 'ł': "l", '’': "'", 'ʼ': "'", '‐': "-"}

// isIgnored reports whether r is invisible, or an accent on base. From Devanagari on, in the order
// of Unicode, a mark is a vowel or a voicing sign, and dropping it would give another word.
func isIgnored(r, base rune) bool {
	const firstSyllabic = 0x900
	if unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
		return true
	}
	return unicode.Is(unicode.Mn, r) && (r < firstSyllabic || base < firstSyllabic)
}
