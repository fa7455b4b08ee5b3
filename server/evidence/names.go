package evidence

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/charter-governance/charter/server/model"
)

// The gate stores no file contents, yet must tell whether an edit refers to another file. It keeps
// a 16-bit hash of each file, module and function that the edit names, and of no other word, so
// that a reader of the ledger cannot test a guess at a password or any other value.

// Bounds on the names of one write, and on the names and text of one action.
const (
	maxWriteNames  = 256
	maxActionNames = 2048
	maxNameText    = 256 << 10
)

// The kinds of name, which go before a name when it is hashed.
const (
	nameOfFile      = "file "
	nameOfImport    = "import "
	nameOfQualifier = "qualifier "
	nameOfFunction  = "function "
)

var (
	// An import gives its module as a quoted path, or as words at the start of a line.
	importedPath  = model.LazyRegexp(`\b(?:from|import|import_module|require(?:_relative|_once)?|include(?:_once)?|mock) *\(? *['"<]([\w@~./-]+)['">]`)
	importedWords = model.LazyRegexp(`^\s*(?:(?:from +([\w.]+) +)?import +(\([\w\s,]+\)|[\w., ]+)|(?:pub )?(?:use|using|mod) +([\w:.\\{}, ]+);)`)
	function      = model.LazyRegexp(`\b(?:def|fn|fun|func|function) +(?:\([^)\n]*\) *)?(\w+) *\(`)
	declaration   = model.LazyRegexp(`^ {0,4}(?:[a-z]+ )*?(?:func|fun|type|var|const|class|interface|struct|enum|object|record|module|defmodule|trait|protocol) +(?:\([^)\n]*\) *)?(\w+|\(\s*$)`)
	// isEntryPoint matches the names that only a runner or the language calls.
	isEntryPoint = model.LazyRegexp(`^(?:main$|Test|Benchmark|Example|Fuzz)|Tests?$`)

	// sharesNames holds the languages in which code can use a file without naming it.
	sharesNames = wordLists.Set("shares_names")
)

// nameBudget is what one action may still spend on the names in its writes.
type nameBudget struct{ text, names int }

// note adds to a write's detail what its text refers to and declares.
func (b *nameBudget) note(detail *model.WriteDetail, file, text string) {
	if text == "" || isDocs(file) || strings.HasPrefix(path.Base(file), ".env") {
		return
	}
	if b.text -= len(text); b.text < 0 {
		detail.ManyNames, detail.Makes = true, false
		return
	}
	if names := namesIn(file, text); len(names) > min(maxWriteNames, b.names) {
		detail.ManyNames = true
	} else {
		detail.Names, b.names = names, b.names-len(names)
	}
	detail.Declares = detail.Makes && sharesNames(languageOf(file)) && declaresNames(text)
}

func declaresNames(text string) bool {
	for line := range strings.Lines(text) {
		if m := declaration().FindStringSubmatch(line); m != nil && !isEntryPoint().MatchString(m[1]) {
			return true
		}
	}
	return false
}

// maxImportBytes is room for an import that spans lines.
const maxImportBytes = 512

// namesIn returns the sorted hashes of the names in a file's text. It runs while an action waits
// for its decision, so a pattern is tried only on the lines that hold its keywords.
func namesIn(file, text string) []uint16 {
	var names []uint16
	add := func(kind string, matches ...[]string) {
		for _, m := range matches {
			for name := range strings.FieldsFuncSeq(strings.Join(m[min(1, len(m)):], " "), isNotNameRune) {
				names = append(names, nameHash(kind, name))
			}
		}
	}
	isSource, rest := languageOf(file) != "", text
	for line := range strings.Lines(text) {
		names = appendDottedNames(names, line, isSource)
		if isSource && model.HasAnyPrefix(strings.TrimSpace(line), "import ", "from ", "use ", "using ", "mod ", "pub ") {
			add(nameOfImport, importedWords().FindStringSubmatch(model.Clip(rest, maxImportBytes)))
		}
		if isSource && model.ContainsAny(line, "from", "import", "require", "include", "mock") {
			add(nameOfImport, importedPath().FindAllStringSubmatch(line, -1)...)
		}
		if isSource && model.ContainsAny(line, "def ", "fn ", "fun") {
			add(nameOfFunction, function().FindAllStringSubmatch(line, -1)...)
		}
		rest = rest[len(line):]
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// appendDottedNames adds each file that a line mentions and, in source code, each module that it
// calls into, as in rounding.half(x). The import of such a module may be older than the edit.
func appendDottedNames(names []uint16, line string, isSource bool) []uint16 {
	for piece := range strings.SplitAfterSeq(strings.ReplaceAll(line, "::", "."), "(") {
		for token := range strings.FieldsFuncSeq(piece, func(r rune) bool { return r != '.' && r != '(' && isNotNameRune(r) }) {
			token, isCall := strings.CutSuffix(strings.TrimRight(token, "."), "(")
			switch dot := strings.LastIndexByte(token, '.'); {
			case dot <= 0:
			case isCall && isSource:
				names = append(names, nameHash(nameOfQualifier, token[strings.LastIndexAny(token[:dot], ".-")+1:dot]))
			case hasFileSuffix(token) || languageOf(token) != "" || isShellScript(token):
				names = append(names, nameHash(nameOfFile, token))
			}
		}
	}
	return names
}

func isNotNameRune(r rune) bool {
	return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

func nameHash(kind, name string) uint16 { return uint16(hash(kind+strings.ToLower(name)) & 0xffff) }
