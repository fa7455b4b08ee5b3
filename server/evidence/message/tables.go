package message

import (
	"slices"
	"strings"
)

// readTableRow reads a number that stands alone in a cell by the heading of its column.
func (r *reader) readTableRow(l line) {
	if !l.isProse() || !strings.HasPrefix(l.text, "|") || len(l.text) > maxSentenceBytes {
		r.columns = nil
		return
	}
	var cells [][]word
	for cell := range strings.SplitSeq(strings.Trim(l.text, "|"), "|") {
		cells = append(cells, readWords(cell))
	}
	if r.columns == nil {
		r.columns = cells
		return
	}
	row, headings := slices.Concat(cells...), slices.Concat(r.columns...)
	if !has(slices.Concat(row, headings), tagSubject) && !r.leadIn.aboutTests || has(row, tagEarlier|tagElsewhere) {
		return
	}
	claim := Claim{Text: l.text, position: r.position}
	for i, cell := range cells[:min(len(cells), len(r.columns))] {
		if len(cell) != 1 || cell[0].number == 0 || !allAre(r.columns[i], tagTests|tagPass|tagFail|tagFiller) {
			continue
		}
		// A row may be one file of a run, so its count need only be possible.
		switch count := (Count{N: cell[0].number, Of: Passed, Some: true}); {
		case has(r.columns[i], tagFail):
			count.Of = Failed
			claim.Counts = append(claim.Counts, count)
		case has(r.columns[i], tagPass), has(r.columns[i], tagTests) && has(row, tagPass):
			claim.Counts = append(claim.Counts, count)
		}
	}
	if len(claim.Counts) > 0 {
		r.Claims = append(r.Claims, claim)
	}
}
