package evidence

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/charter-governance/charter/server/model"
)

// The gate stores no file contents, yet must tell whether an edit names another file. It keeps a
// Bloom filter of each edit's words, which may wrongly say yes and never wrongly says no.
const (
	filterBytesPerWord = 2
	filterProbes       = 4
	minFilterBytes     = 16
	maxFilterBytes     = 1 << 10
	maxDefines         = 64
	// These bound the filters of one action, and the text that is read for them.
	maxActionFilterBytes = 8 << 10
	maxWordText          = 256 << 10
)

// everyWord is the filter of a text that was too long to read.
var everyWord = []byte{0xff}

// importMark goes before the words of a line that may load another file.
const importMark = "import "

var loadsFile = wordSet(`import from require require_relative include use mod source load`)

// wordBudget is what one action may still spend on the words of its writes.
type wordBudget struct{ text, filters int }

func (b *wordBudget) note(detail *model.WriteDetail, file, text string) {
	// A filter would let a reader of the ledger test guesses at a secret.
	if text == "" || strings.HasPrefix(path.Base(file), ".env") {
		return
	}
	if b.text -= len(text); b.text < 0 || b.filters <= 0 {
		detail.Words, detail.Makes = everyWord, false
		return
	}
	hashes := wordHashes(text)
	detail.Words = make([]byte, min(maxFilterBytes, max(minFilterBytes, filterBytesPerWord*len(hashes))))
	b.filters -= len(detail.Words)
	for h := range hashes {
		for probe := range uint32(filterProbes) {
			at, bit := filterBit(detail.Words, h, probe)
			detail.Words[at] |= bit
		}
	}
	if detail.Makes && sharesNames(languageOf(file)) {
		detail.Defines = definedNames(text)
		b.filters -= 8 * len(detail.Defines)
		detail.Makes = len(detail.Defines) <= maxDefines
	}
}

// wordHashes takes each word alone, and with the next if a dot or a hyphen joins them, as in a file's name.
func wordHashes(text string) map[uint32]bool {
	hashes := map[uint32]bool{}
	for line := range strings.Lines(strings.ToLower(text)) {
		tokens := strings.FieldsFunc(line, func(r rune) bool { return !isWordRune(r) && r != '.' && r != '-' })
		loads := slices.ContainsFunc(tokens, loadsFile)
		for _, token := range tokens {
			previous := ""
			for part := range strings.SplitSeq(token, ".") {
				if hashes[hash(part)] = true; previous != "" {
					hashes[hash(previous+"."+part)] = true
				}
				if previous = part; loads {
					hashes[hash(importMark+part)] = true
				}
				for word := range strings.SplitSeq(part, "-") {
					hashes[hash(word)] = true
				}
			}
		}
	}
	return hashes
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func filterBit(filter []byte, h, probe uint32) (at int, bit byte) {
	// The multiplier spreads the bits of a CRC, which is linear.
	mixed := (uint64(h) + uint64(probe)<<32) * 0x9e3779b97f4a7c15
	mixed = (mixed ^ mixed>>32) * 0x9e3779b97f4a7c15
	n := int(mixed >> 40 % uint64(8*len(filter)))
	return n / 8, 1 << (n % 8)
}

// mayHold reports whether a filter may hold a word, given its hash in lower case.
func mayHold(filter []byte, h uint32) bool {
	for probe := uint32(0); probe < filterProbes && len(filter) > 0; probe++ {
		if at, bit := filterBit(filter, h, probe); filter[at]&bit == 0 {
			return false
		}
	}
	return len(filter) > 0
}

var (
	// sharesNames holds the languages in which code can use a file without naming it.
	sharesNames = wordSet(`go jvm dotnet swift ruby php elixir`)
	declaration = model.LazyRegexp(`(?m)^ {0,4}(?:[a-z]+ )*?(?:func|fun|type|var|const|class|interface|struct|enum|object|record|module|defmodule|trait|protocol) +(?:\([^)\n]*\) *)?(\w+)|^\t(\w+) += `)
)

func definedNames(text string) []uint32 {
	var names []uint32
	for _, m := range declaration().FindAllStringSubmatch(text, maxDefines+1) {
		if name := strings.ToLower(m[1] + m[2]); name != "main" && name != "err" {
			names = append(names, hash(name))
		}
	}
	return names
}
