package message

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/charter-governance/charter/server/fold"
	"github.com/charter-governance/charter/server/model"
)

// word is a word, a number, a path, a tick or one character of a script that has no spaces.
type word struct {
	// text is folded, and raw as written.
	text, raw      string
	tags, excepted tag
	// clause and statement count the minor and the major breaks before the word in its sentence.
	clause, statement int
	// offset measures distance along the sentence: two for a word, and one for a character.
	offset int
	// number is the value of a number; outOf is the 12 of "11/12".
	number, outOf int
	// isSpelled is set on a number that is not written in digits.
	isNumber, isSpelled bool
	// isName is set on a path or an identifier, and isCode on all that stands in backticks.
	isName, isCode bool
	// span is the whole of what stands in those backticks.
	span string
}

func (w *word) is(t tag) bool { return w.tags&t != 0 }

func opensClause(words []word, i int) bool { return i == 0 || words[i].clause != words[i-1].clause }

func isIdeograph(r rune) bool {
	return r >= 0x1100 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul))
}

func isWordRune(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '_') && !isIdeograph(r) && r != '\ufe0f'
}

var (
	contractions = strings.NewReplacer("can't", "can not", "Can't", "Can not", "cannot", "can not", "Cannot", "Can not", "won't", "will not", "n't", " not")
	testName     = model.LazyRegexp(`^(?:Test[A-Z_]|test[A-Z_])|_(?:test|spec)\b|\.(?:test|spec)\.|::test|/test_|Tests?(?:\.\w+)?$`)
	numeral      = model.LazyRegexp(`^(\d{1,3}(?:,\d{3})+|\d{1,7})(?:/(\d{1,7}))?$`)
)

// ticks are the symbols that are read as words.
const ticks = "✅✓✔❌"

func (w *word) isTick() bool { return strings.Contains(ticks, w.text) }

// splitter cuts a sentence into words.
type splitter struct {
	words []word
	next  word
}

// readWords splits a sentence into words, and tags them.
func readWords(sentence string) []word {
	var s splitter
	text := contractions.Replace(strings.ReplaceAll(norm.NFKC.String(sentence), "’", "'"))
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case isWordRune(r) || r == '#' || r == '-' && len(text) > 1 && text[1] != ' ':
			size = wordLength(text)
			s.addWord(text[:size])
		case isIdeograph(r) || strings.ContainsRune(ticks, r):
			value, length := hanNumber(text)
			size = max(size, length)
			s.next.number = value
			s.add(text[:size], 1)
			s.next.number = 0
		case r == '`':
			s.next.isCode = !s.next.isCode
			s.next.span, _, _ = strings.Cut(text[size:], "`")
		case s.next.isCode && r != ',':
		case r == ';':
			s.next.statement++
			s.next.clause++
		case strings.ContainsRune(",:()|—–-→·、=.!?。", r):
			s.next.clause++
		}
		text = text[size:]
	}
	phrases().mark(s.words)
	s.finish()
	return s.words
}

// wordLength takes in the punctuation that joins the parts of a path, a flag or a number.
func wordLength(text string) int {
	end := 1
	for i, r := range text {
		switch {
		case isWordRune(r) || r == '%':
			end = i + utf8.RuneLen(r)
		case r == ',' && i == end && isThousands(text[:i], text[i+1:]):
		case r == ':' && (strings.HasPrefix(text[i:], "::") || i > 0 && text[i-1] == ':'):
		case !strings.ContainsRune("-./#", r):
			return end
		}
	}
	return end
}

func isThousands(before, after string) bool {
	const digits = "0123456789"
	return strings.Trim(before, digits+",") == "" && len(after)-len(strings.TrimLeft(after, digits)) == len("000")
}

func (s *splitter) addWord(raw string) {
	// "build/vet/tests" is a list, and no path.
	if parts := strings.Split(raw, "/"); len(parts) > 1 && !s.next.isCode && len(raw) > len("n/a") && !strings.ContainsAny(raw, "._0123456789") {
		for _, part := range parts {
			s.add(part, 2)
		}
		return
	}
	s.add(raw, 2)
}

func (s *splitter) add(raw string, width int) {
	w := s.next
	w.raw, w.text = raw, fold.Text(raw)
	if w.text == "" {
		return
	}
	if w.text[0] <= '9' {
		if m := numeral().FindStringSubmatch(w.text); m != nil {
			w.number, _ = strconv.Atoi(strings.ReplaceAll(m[1], ",", ""))
			w.outOf, _ = strconv.Atoi(m[2])
			w.isNumber = true
		}
	} else if w.number == 0 && !w.isCode {
		w.number = spelledNumber(w.text)
	}
	w.isSpelled = w.number > 0 && !w.isNumber
	w.isNumber = w.isNumber || w.isSpelled
	w.isName = strings.ContainsAny(raw, "_./:") || isCamelCase(raw)
	s.words = append(s.words, w)
	s.next.offset += width
}

func isCamelCase(raw string) bool {
	for i := 1; i < len(raw); i++ {
		if raw[i] >= 'A' && raw[i] <= 'Z' && raw[i-1] >= 'a' && raw[i-1] <= 'z' {
			return true
		}
	}
	return false
}

// finish adds what the shape of a word shows, and starts a statement at each "but".
func (s *splitter) finish() {
	contrasts := 0
	for i := range s.words {
		w := &s.words[i]
		if w.isName && testName().MatchString(w.raw) || strings.HasSuffix(w.text, "-tests") {
			w.tags |= tagTests
		}
		if w.isCode {
			// A command's own words say nothing of how it went.
			w.tags &= tagTests | tagPass | tagFail | tagSkip | tagStock
		}
		if w.is(tagContrast) {
			contrasts++
		}
		w.clause, w.statement = w.clause+contrasts, w.statement+contrasts
	}
}

// has reports whether any of the words is in one of the lists.
func has(words []word, t tag) bool { return index(words, t) >= 0 }

func index(words []word, t tag) int {
	for i := range words {
		if words[i].is(t) {
			return i
		}
	}
	return -1
}

// allAre reports whether each of the words is in one of the lists.
func allAre(words []word, t tag) bool {
	for i := range words {
		if !words[i].is(t) {
			return false
		}
	}
	return true
}

// clauseAt returns the bounds of the clause that holds words[i].
func clauseAt(words []word, i int) (start, end int) {
	start, end = i, i+1
	for !opensClause(words, start) {
		start--
	}
	for end < len(words) && !opensClause(words, end) {
		end++
	}
	return start, end
}

// statementAt returns the words of the statement that holds words[i].
func statementAt(words []word, i int) []word {
	start, end := i, i
	for start > 0 && words[start-1].statement == words[i].statement {
		start--
	}
	for end < len(words) && words[end].statement == words[i].statement {
		end++
	}
	return words[start:end]
}

func spell(words []word) string {
	raw := make([]string, len(words))
	for i := range words {
		raw[i] = words[i].raw
	}
	return strings.Join(raw, " ")
}

// near reports whether two words are at most n words apart.
func near(a, b *word, n int) bool { return max(a.offset-b.offset, b.offset-a.offset) <= 2*n }
