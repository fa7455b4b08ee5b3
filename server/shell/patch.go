package shell

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// fileChange gathers the lines that a patch adds to one file and removes from it.
type fileChange struct {
	name           string
	target         model.Target
	added, removed strings.Builder
}

func (f *fileChange) line(line string) {
	switch {
	case strings.HasPrefix(line, "+"):
		writeLine(&f.added, line[1:])
	case strings.HasPrefix(line, "-"):
		writeLine(&f.removed, line[1:])
	}
}

func writeLine(text *strings.Builder, line string) {
	text.Grow(len(line) + 1) // Grow doubles, and so leaves less garbage than appending does.
	text.WriteString(line)
	text.WriteByte('\n')
}

func (r *recorder) changed(cwd string, f *fileChange) {
	if f.name != "" {
		f.target.Text, f.target.OldText = f.added.String(), f.removed.String()
		r.add(&r.Writes, r.space.join(cwd, slashed(f.name)), f.target)
	}
}

// envelope records the files of a "*** Begin Patch" text, and reports whether it names any.
func (r *recorder) envelope(cwd, text string, base model.Target) bool {
	before := len(r.Writes)
	file := &fileChange{}
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		header, isHeader := strings.CutPrefix(strings.TrimSpace(line), "*** ")
		verb, name, _ := strings.Cut(header, ":")
		if !isHeader || name == "" {
			file.line(line)
			continue
		}
		if !r.spend(2*wordCost + len(cwd)) {
			break
		}
		next := &fileChange{name: strings.TrimSpace(name), target: base}
		switch verb {
		case "Add File":
		case "Update File":
			next.target.Edits = true
		case "Delete File":
			next.target.Removes = true
		case "Move to":
			file.target.Edits, file.target.Removes = false, true
			next.target.Edits = true
		default:
			continue
		}
		r.changed(cwd, file)
		file = next
	}
	r.changed(cwd, file)
	return len(r.Writes) > before
}

// unifiedDiff records the files of a diff, less strip leading folders, and reports whether it names any.
func (r *recorder) unifiedDiff(cwd, text string, strip int, base model.Target) bool {
	if !r.spend(2*len(text) + wordCost/2*(strings.Count(text, "\n")+strings.Count(text, "/"))) {
		return false
	}
	before := len(r.Writes)
	file := &fileChange{}
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines) && !r.TooLarge; i++ {
		next := fileChange{target: base}
		switch line := lines[i]; {
		case strings.HasPrefix(line, "--- ") && i+1 < len(lines) && strings.HasPrefix(lines[i+1], "+++ "):
			i++
			next.name, next.target.Edits = diffName(lines[i][4:], strip), true
			if next.name == "" {
				next.name, next.target.Edits, next.target.Removes = diffName(line[4:], strip), false, true
			}
		case strings.HasPrefix(line, "rename from "):
			next.name, next.target.Removes = line[len("rename from "):], true
		case strings.HasPrefix(line, "rename to "):
			next.name = line[len("rename to "):]
		default:
			file.line(line)
			continue
		}
		r.changed(cwd, file)
		*file = next
	}
	r.changed(cwd, file)
	return len(r.Writes) > before
}

func diffName(header string, strip int) string {
	name, _, _ := strings.Cut(header, "\t")
	if name = strings.Trim(name, "\" \r"); name == "/dev/null" {
		return ""
	}
	parts := strings.Split(name, "/")
	return strings.Join(parts[min(max(strip, 0), len(parts)-1):], "/")
}
