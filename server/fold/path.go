package fold

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Path gives one spelling to the paths that macOS or Windows would store as one file. Beside case
// and the encoding of accents, HFS+ ignores invisible characters, and Windows dots and spaces at the end of a name.
func Path(path string) string {
	lowered := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r) // cases.Fold alone swaps the two cases of Cherokee.
	}, norm.NFD.String(path))
	names := strings.Split(norm.NFC.String(cases.Fold().String(lowered)), "/")
	for i, name := range names {
		names[i] = cmp.Or(strings.TrimRight(name, ". "), name)
	}
	return strings.Join(names, "/")
}

// InsideGit reports whether some disk would take a path for one of a git repository's own files.
func InsideGit(path string) bool { return slices.Contains(strings.Split(Path(path), "/"), ".git") }
