package evidence

import (
	"embed"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/wordlist"
)

//go:embed words.txt
var wordFile embed.FS

var wordLists = wordlist.In(wordFile, "words.txt")

// hash is never zero, which stored facts keep for "any".
func hash(text string) uint32 { return max(1, crc32.ChecksumIEEE([]byte(text))) }

// number reads digits that a pattern has matched; what is absent or absurdly large is zero.
func number(digits string) int {
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0
	}
	return int(n)
}

// storable returns text that Postgres accepts: valid UTF-8 with no NUL.
func storable(text string) string {
	if text = model.ValidUTF8(text); strings.IndexByte(text, 0) < 0 {
		return text
	}
	return strings.ReplaceAll(text, "\x00", "\uFFFD")
}

const (
	maxQuoteBytes = 160
	maxListed     = 5
)

// brief makes an agent's words fit to keep in a fact or a finding.
func brief(text string) string { return bounded(nil, text, maxQuoteBytes) }

func quote(text string) string {
	return strconv.Quote(brief(strings.Join(strings.Fields(model.Clip(text, maxValueBytes)), " ")))
}

func code(words ...string) string { return "`" + brief(strings.Join(words, " ")) + "`" }

// list names the first few items.
func list(items []string) string {
	if len(items) > maxListed {
		return fmt.Sprintf("%s and %d more", list(items[:maxListed]), len(items)-maxListed)
	}
	return brief(strings.Join(items, ", "))
}

func capitalise(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// containsWord reports whether word stands in text with no letter or digit against it.
func containsWord(text, word string) bool {
	for from := 0; word != ""; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || !isAlphanumeric(text[start-1])) && (end == len(text) || !isAlphanumeric(text[end])) {
			return true
		}
		from = start + 1
	}
	return false
}

func isAlphanumeric(c byte) bool {
	return c < utf8.RuneSelf && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)))
}

// listFiles names the first few of some changed paths.
func listFiles(files []string) string {
	if named := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return file == anywhere }); len(named) > 0 {
		return list(named)
	}
	return nameOf(anywhere)
}

// maxSearchedBytes bounds the text of one answer that is read. A verdict is reached while the
// fleet's other decisions wait.
const maxSearchedBytes = 64 << 10

// endsOf drops the middle lines of a long paste: the command is at its start and the counts at its end.
func endsOf(text string) string {
	if len(text) <= maxSearchedBytes {
		return text
	}
	head, tail := text[:maxSearchedBytes/2], text[len(text)-maxSearchedBytes/2:]
	if i := strings.LastIndexByte(head, '\n'); i >= 0 {
		head = head[:i]
	}
	if i := strings.IndexByte(tail, '\n'); i >= 0 && i < maxSummaryBytes {
		tail = tail[i+1:]
	}
	return head + "\n" + tail
}

var escapeSequence = model.LazyRegexp(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z])`)

func stripColour(text string) string {
	if strings.IndexByte(text, 0x1b) < 0 {
		return text
	}
	return escapeSequence().ReplaceAllLiteralString(text, "")
}
