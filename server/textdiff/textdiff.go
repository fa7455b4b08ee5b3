// Package textdiff compares two texts line by line.
package textdiff

import (
	"github.com/aymanbagabas/go-udiff"

	"github.com/charter-governance/charter/server/model"
)

// maxPasses bounds the work on two texts that have little in common.
const maxPasses = 16

// Edits returns the replacements of whole lines that turn before into after, in order.
func Edits(before, after string) []udiff.Edit { return edits(before, after, maxPasses) }

// edits compares each replacement again. One pass of udiff finds about fifty changed lines from
// each end and replaces all that lies between, where a small change would be lost on a reviewer.
func edits(before, after string, passes int) (all []udiff.Edit) {
	found := udiff.Lines(before, after)
	for _, edit := range found {
		replaced := before[edit.Start:edit.End]
		if passes == 1 || replaced == "" || edit.New == "" || len(replaced) == len(before) && len(edit.New) == len(after) {
			all = append(all, edit)
			continue
		}
		for _, inner := range edits(replaced, edit.New, passes-1) {
			all = append(all, udiff.Edit{Start: edit.Start + inner.Start, End: edit.Start + inner.End, New: inner.New})
		}
	}
	return all
}

var (
	oneOldLine = model.LazyRegexp(`(?m)^(@@ -\d+) `)
	oneNewLine = model.LazyRegexp(`(?m)^(@@ \S+ \+\d+) `)
)

// Unified returns a unified diff. Each hunk's header gives both counts of lines, even a count of
// one, which the format lets a writer omit, so that its readers have one form to parse.
func Unified(beforeLabel, afterLabel, before, after string) string {
	// It fails only on edits that overlap or lie outside before.
	unified, _ := udiff.ToUnified(beforeLabel, afterLabel, before, Edits(before, after), udiff.DefaultContextLines)
	return oneNewLine().ReplaceAllString(oneOldLine().ReplaceAllString(unified, "$1,1 "), "$1,1 ")
}
