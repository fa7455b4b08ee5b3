package attention

import (
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"
)

//go:embed subjects.txt
var subjectsText string

// subject is a language or a tool.
type subject struct {
	// names are the words, or pairs of words with a hyphen between, that rules use for it.
	names    []string
	programs []string
	stacks   stacks
	// rivals are the tools that do its job, itself included, if there are others.
	rivals []*subject
}

// subjectTable leads to subjects from a program, from a file's name, from "*" and its suffix, and from a folder's name and "/".
type subjectTable struct {
	all               []*subject
	byProgram, byFile map[string][]*subject
}

var subjects = sync.OnceValue(func() subjectTable {
	table := subjectTable{byProgram: map[string][]*subject{}, byFile: map[string][]*subject{}}
	for line := range strings.Lines(subjectsText) {
		parts := strings.Split(line, ":")
		if line[0] == '#' || len(parts) != 3 {
			continue
		}
		s := &subject{names: strings.Fields(parts[0]), programs: strings.Fields(parts[1]), stacks: stacksIn(parts[0])}
		table.all = append(table.all, s)
		for _, program := range s.programs {
			table.byProgram[program] = append(table.byProgram[program], s)
		}
		for file := range strings.FieldsSeq(parts[2]) {
			table.byFile[file] = append(table.byFile[file], s)
		}
	}
	for line := range strings.Lines(lists.Text("rivals")) {
		rivals := slices.DeleteFunc(slices.Clone(table.all), func(s *subject) bool { return !slices.Contains(strings.Fields(line), s.names[0]) })
		for _, s := range rivals {
			s.rivals = rivals
		}
	}
	return table
})

// ofFile goes by a file's whole name, which says more than its suffix.
func (t subjectTable) ofFile(name string) []*subject {
	name = path.Base(name)
	if found := t.byFile[name]; found != nil {
		return found
	}
	return t.byFile["*"+path.Ext(name)]
}
