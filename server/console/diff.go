package console

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/textdiff"
)

// These bound a page. A file that they cut says so.
const (
	maxDiffLines = 20_000
	maxDiffBytes = 2 << 20
	cutWarning   = "This page is full, and leaves out %s of this file. Read the rest from the command line."
)

// change says what happened to a line, a file or an item of a list.
type change string

const (
	unchanged change = "unchanged"
	added     change = "added"
	removed   change = "removed"
	changed   change = "changed"
	// skipped stands for the unchanged lines between two hunks.
	skipped change = "skipped"
)

type fileDiff struct {
	Path   string
	Change change
	// Warning says what of the file the page does not show.
	Warning string
	Lines   []diffLine
	// Findings are about the whole file, or a line that is not shown.
	Findings    []*charterv1.SkillFinding
	HasFindings bool
}

type diffLine struct {
	Change change
	// Old and New are line numbers, from 1; 0 on the side that lacks the line.
	Old, New int
	Text     string
	Findings []*charterv1.SkillFinding
}

// parseDiff reads a unified diff. It counts each hunk's lines, so that no content can pass for a header.
func parseDiff(unified string) (files []*fileDiff) {
	var file *fileDiff
	var oldLine, newLine, oldLeft, newLeft int
	for line := range strings.Lines(unified) {
		line = strings.TrimSuffix(line, "\n")
		switch inHunk := oldLeft+newLeft > 0; {
		case line == "" || line[0] == '\\': // "\ No newline at end of file"
		case inHunk:
			row := diffLine{Change: unchanged, Old: oldLine, New: newLine, Text: line[1:]}
			if line[0] == '+' {
				row.Change, row.Old = added, 0
			} else {
				oldLine, oldLeft = oldLine+1, oldLeft-1
			}
			if line[0] == '-' {
				row.Change, row.New = removed, 0
			} else {
				newLine, newLeft = newLine+1, newLeft-1
			}
			file.Lines = append(file.Lines, row)
		case strings.HasPrefix(line, "--- "):
			file = &fileDiff{Path: strings.TrimPrefix(line[4:], "a/"), Change: changed}
			files = append(files, file)
		case file != nil && strings.HasPrefix(line, "+++ "):
			file.nameNewSide(line[4:])
		case file != nil && scanHunk(line, &oldLine, &oldLeft, &newLine, &newLeft):
			if newLine > 1 {
				file.Lines = append(file.Lines, diffLine{Change: skipped})
			}
		default:
			files = append(files, &fileDiff{Path: line, Change: changed})
		}
	}
	return files
}

func scanHunk(line string, numbers ...any) bool {
	_, err := fmt.Sscanf(line, "@@ -%d,%d +%d,%d @@", numbers...)
	return err == nil
}

func (f *fileDiff) nameNewSide(label string) {
	switch {
	case label == "/dev/null":
		f.Change = removed
	case f.Path == "/dev/null":
		f.Path, f.Change = strings.TrimPrefix(label, "b/"), added
	}
}

// diffFiles compares two versions of a skill, SKILL.md first. Files are shown whole, since a finding may be about any line.
func diffFiles(before, after []*charterv1.File) (files []*fileDiff) {
	sides := map[string][2]*charterv1.File{}
	for _, file := range before {
		sides[file.GetPath()] = [2]*charterv1.File{file, nil}
	}
	for _, file := range after {
		sides[file.GetPath()] = [2]*charterv1.File{sides[file.GetPath()][0], file}
	}
	for _, path := range slices.Sorted(maps.Keys(sides)) {
		file := &fileDiff{Path: path, Change: changeOf(sides[path][0], sides[path][1])}
		if path == model.SkillFile {
			files = slices.Insert(files, 0, file)
		} else {
			files = append(files, file)
		}
	}
	// Unchanged files come last, so that they cannot use up the budget before a change is shown.
	oldBudget, newBudget := pageBudget{maxDiffLines, maxDiffBytes}, pageBudget{maxDiffLines, maxDiffBytes}
	for _, wantUnchanged := range []bool{false, true} {
		for _, file := range files {
			if (file.Change == unchanged) == wantUnchanged {
				file.compare(contentOf(sides[file.Path][0]), contentOf(sides[file.Path][1]), &oldBudget, &newBudget)
			}
		}
	}
	return files
}

func changeOf(before, after *charterv1.File) change {
	switch {
	case before == nil:
		return added
	case after == nil:
		return removed
	case bytes.Equal(contentOf(before), contentOf(after)):
		return unchanged
	}
	return changed
}

// pageBudget is how much more of one side a page can show. Text is cut before it is compared, which bounds the work too.
type pageBudget struct{ lines, bytes int }

// take returns the lines of text that fit, and counts those that do not.
func (r *pageBudget) take(text string) (kept string, cut int) {
	end := 0
	for line := range strings.Lines(text) {
		if cut > 0 || r.lines == 0 || len(line) > r.bytes {
			cut++
			continue
		}
		end, r.lines, r.bytes = end+len(line), r.lines-1, r.bytes-len(line)
	}
	return text[:end], cut
}

func (f *fileDiff) compare(oldData, newData []byte, oldBudget, newBudget *pageBudget) {
	// Lines are numbered as review numbers them. An old side that is not text counts as empty.
	oldText, _ := frontmatter.Decode(oldData)
	newText, err := frontmatter.Decode(newData)
	if err != nil {
		f.Warning = fmt.Sprintf("This file is not text, so its %s cannot be read here.", model.Count(len(newData), "byte"))
		return
	}
	if f.Change == changed && oldText == newText {
		f.Warning = "Only the encoding or the line endings have changed."
	}
	oldText, oldCut := oldBudget.take(oldText)
	newText, newCut := newBudget.take(newText)
	if cut := max(oldCut, newCut); cut > 0 {
		f.Warning = fmt.Sprintf(cutWarning, model.Count(cut, "line"))
	}
	f.Lines = compareLines(oldText, newText)
}

func contentOf(file *charterv1.File) []byte { return append([]byte(file.GetText()), file.GetData()...) }

// compareLines returns every line of the two texts, the unchanged ones included.
func compareLines(oldText, newText string) (lines []diffLine) {
	var oldLine, newLine, done int
	add := func(text string, c change) {
		for line := range strings.Lines(text) {
			row := diffLine{Change: c, Text: strings.TrimSuffix(line, "\n")}
			if c != added {
				oldLine++
				row.Old = oldLine
			}
			if c != removed {
				newLine++
				row.New = newLine
			}
			lines = append(lines, row)
		}
	}
	for _, edit := range textdiff.Edits(oldText, newText) {
		add(oldText[done:edit.Start], unchanged)
		add(oldText[edit.Start:edit.End], removed)
		add(edit.New, added)
		done = edit.End
	}
	add(oldText[done:], unchanged)
	return lines
}

// truncateDiffs cuts a revision's diff to what one page may show.
func truncateDiffs(files []*fileDiff) []*fileDiff {
	left := maxDiffLines
	for _, file := range files {
		if cut := len(file.Lines) - left; cut > 0 {
			file.Lines = file.Lines[:left]
			file.Warning = fmt.Sprintf(cutWarning, model.Count(cut, "line"))
		}
		left -= len(file.Lines)
	}
	return files
}

// placeFindings puts each finding beside its line or, failing that, its file, and returns those that have neither.
func placeFindings(files []*fileDiff, findings []*charterv1.SkillFinding) (unplaced []*charterv1.SkillFinding) {
	for _, finding := range findings {
		i := slices.IndexFunc(files, func(f *fileDiff) bool { return f.Path == finding.GetFile() })
		if i < 0 {
			unplaced = append(unplaced, finding)
			continue
		}
		file := files[i]
		file.HasFindings = true
		if j := slices.IndexFunc(file.Lines, func(l diffLine) bool { return l.New > 0 && l.New == int(finding.GetLine()) }); j >= 0 {
			file.Lines[j].Findings = append(file.Lines[j].Findings, finding)
		} else {
			file.Findings = append(file.Findings, finding)
		}
	}
	return unplaced
}

type listChange struct {
	Text   string
	Change change
}

func diffLists(before, after []string) (items []listChange) {
	for _, text := range after {
		if slices.Contains(before, text) {
			items = append(items, listChange{text, unchanged})
		} else {
			items = append(items, listChange{text, added})
		}
	}
	for _, text := range before {
		if !slices.Contains(after, text) {
			items = append(items, listChange{text, removed})
		}
	}
	return items
}
