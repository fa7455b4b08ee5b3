// Package wordlist reads named lists of words from embedded files. In a file, "[name]" opens a list
// and "# " a comment. Nothing is read before its first use, since the binary also runs as a hook.
package wordlist

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Lists are the lists of some files, by name.
type Lists struct{ texts func() map[string]string }

// In returns the lists of the embedded files that match a glob.
func In(files fs.FS, glob string) Lists {
	return Lists{sync.OnceValue(func() map[string]string {
		texts := map[string]string{}
		names, _ := fs.Glob(files, glob) // Neither call can fail on embedded files.
		for _, file := range names {
			content, _ := fs.ReadFile(files, file)
			name := ""
			for line := range strings.Lines(string(content)) {
				if strings.HasPrefix(line, "[") {
					name = strings.Trim(line, "[]\r\n")
				} else if name != "" && !strings.HasPrefix(line, "# ") {
					texts[name] += line
				}
			}
		}
		return texts
	})}
}

// Names returns the names of all the lists, sorted.
func (l Lists) Names() []string { return slices.Sorted(maps.Keys(l.texts())) }

// Text returns a list as it is written. It panics if there is no such list.
func (l Lists) Text(name string) string {
	text, found := l.texts()[name]
	if !found {
		panic(fmt.Sprintf("wordlist: no file has the list %q", name))
	}
	return text
}

// Set returns a test for the words of a list, which spaces separate.
func (l Lists) Set(name string) func(word string) bool {
	set := sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsSeq(l.Text(name)) {
			set[word] = true
		}
		return set
	})
	return func(word string) bool { return set()[word] }
}
