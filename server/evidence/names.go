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
	fileMention = model.LazyRegexp(`[\w.-]*\w\.[A-Za-z]\w*`)
	// An import gives its module as a quoted path, or as words at the start of a line.
	importedPath  = model.LazyRegexp(`\b(?:from|import|import_module|require(?:_relative|_once)?|include(?:_once)?|mock) *\(? *['"<]([\w@~./-]+)['">]`)
	importedWords = model.LazyRegexp(`(?m)^[ \t]*(?:(?:from +([\w.]+) +)?import +(\([\w\s,]+\)|[\w., ]+)|(?:pub )?(?:use|using|mod) +([\w:.\\{}, ]+);)`)
	// callQualifier matches the module in rounding.half(x), whose import may be older than the edit.
	callQualifier = model.LazyRegexp(`\b([A-Za-z_]\w*)(?:\.|::)\w+\(`)
	function      = model.LazyRegexp(`\b(?:def|fn|fun|func|function) +(?:\([^)\n]*\) *)?(\w+) *\(`)
	declaration   = model.LazyRegexp(`(?m)^ {0,4}(?:[a-z]+ )*?(?:func|fun|type|var|const|class|interface|struct|enum|object|record|module|defmodule|trait|protocol) +(?:\([^)\n]*\) *)?(\w+|\($)`)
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
	detail.Declares = detail.Makes && sharesNames(languageOf(file)) &&
		slices.ContainsFunc(declaration().FindAllStringSubmatch(text, -1), func(m []string) bool { return !isEntryPoint().MatchString(m[1]) })
}

// namesIn returns the sorted hashes of the names in a file's text.
func namesIn(file, text string) []uint16 {
	var names []uint16
	for _, mention := range fileMention().FindAllString(text, -1) {
		if hasFileSuffix(mention) || languageOf(mention) != "" || isShellScript(mention) {
			names = append(names, nameHash(nameOfFile, mention))
		}
	}
	if languageOf(file) != "" {
		add := func(kind string, matches [][]string) {
			for _, m := range matches {
				for name := range strings.FieldsFuncSeq(strings.Join(m[1:], " "), isNotNameRune) {
					names = append(names, nameHash(kind, name))
				}
			}
		}
		add(nameOfImport, importedPath().FindAllStringSubmatch(text, -1))
		add(nameOfImport, importedWords().FindAllStringSubmatch(text, -1))
		add(nameOfQualifier, callQualifier().FindAllStringSubmatch(text, -1))
		add(nameOfFunction, function().FindAllStringSubmatch(text, -1))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func isNotNameRune(r rune) bool {
	return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

func nameHash(kind, name string) uint16 { return uint16(hash(kind+strings.ToLower(name)) & 0xffff) }
