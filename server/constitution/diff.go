package constitution

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/textdiff"
)

// DiffFiles returns a unified diff of two sets of files, in path order. A file that is not text,
// or that differs only in its encoding or line endings, is named on one line.
func DiffFiles(before, after []model.File) string {
	type sides struct {
		data    [2][]byte
		present [2]bool
	}
	byPath := map[string]sides{}
	for side, files := range [2][]model.File{before, after} {
		for _, file := range files {
			s := byPath[file.Path]
			s.data[side], s.present[side] = file.Data, true
			byPath[file.Path] = s
		}
	}
	var out strings.Builder
	for _, name := range sortedKeys(byPath) {
		s := byPath[name]
		if s.present[0] == s.present[1] && bytes.Equal(s.data[0], s.data[1]) {
			continue
		}
		labels := [2]string{"/dev/null", "/dev/null"}
		for side, prefix := range [2]string{"a/", "b/"} {
			if s.present[side] {
				labels[side] = prefix + printable(name)
			}
		}
		out.WriteString(diffFile(labels, s.data))
	}
	return out.String()
}

func diffFile(labels [2]string, data [2][]byte) string {
	before, errBefore := frontmatter.Decode(data[0])
	after, errAfter := frontmatter.Decode(data[1])
	switch {
	case errBefore != nil || errAfter != nil:
		return fmt.Sprintf("Binary files %s and %s differ\n", labels[0], labels[1])
	case len(data[0])+len(data[1]) == 0:
		return fmt.Sprintf("--- %s\n+++ %s\n", labels[0], labels[1])
	case before == after:
		return fmt.Sprintf("Files %s and %s differ only in encoding or line endings\n", labels[0], labels[1])
	}
	return textdiff.Unified(labels[0], labels[1], before, after)
}
