package skills

import (
	"context"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/shell"
)

// MaxReviewWork bounds all the work of one review, in the units of shell.MaxWork.
const MaxReviewWork = 80 << 20

// What the parts of a review count, beside their text.
const (
	// stepCost is for a fence, a code span, a call of a script or a finding.
	stepCost = 2048
	lineCost = 512
	// runCost is for copying one run of a check.
	runCost = 128
)

// budget is the work left to one review. A nil budget has no limit, for the constitution's own text.
type budget struct {
	ctx  context.Context
	left int
}

// spend counts work that is about to be done, and reports whether the review may go on.
func (b *budget) spend(work int) bool {
	if b == nil {
		return true
	}
	if b.left -= work; b.ctx.Err() != nil {
		b.left = -1
	}
	return !b.spent()
}

func (b *budget) spent() bool { return b.left < 0 }

// trySpend is spend for work that may be left out: what does not fit is not counted.
func (b *budget) trySpend(work int) bool { return work <= b.left && b.spend(work) }

// parse fails with shell.ErrTooLarge once the budget is spent.
func (b *budget) parse(text string) (*syntax.File, error) {
	if b.spent() {
		return nil, shell.ErrTooLarge
	}
	file, work, err := shell.Parse(b.ctx, text, b.left)
	b.spend(work)
	return file, err
}

func (b *budget) parses(text string) bool {
	_, err := b.parse(text)
	return err == nil
}

// proseCost is the work of cutting text into sentences, clauses and words, and of reading those.
func proseCost(text string) int {
	// Unicode spells each of a few Arabic ligatures out as a whole phrase.
	cost := 24*len(text) + 1024*strings.Count(text, "\xef\xb7")
	for _, c := range []byte(text) {
		switch {
		case c >= utf8.RuneSelf:
			cost += 32
		case strings.IndexByte(".,;:!?|\n", c) >= 0:
			cost += 768
		case !isWordRune(rune(c)):
			cost += 64
		}
	}
	return cost
}

func costOfBlocks(blocks []block) (cost int) {
	for _, b := range blocks {
		cost += lineCost + proseCost(b.text)
	}
	return cost
}

// snippetsCost is the work of finding the commands in blocks[i], and of reading the text round them.
func snippetsCost(blocks []block, i int) int {
	b := blocks[i]
	spans := strings.Count(b.text, "`")
	if b.kind != codeBlock {
		if spans == 0 {
			return 0
		}
		return proseCost(b.text)/2 + spans*(stepCost+8*len(b.lead)+4*min(len(b.heading)+len(b.chapter), 600))
	}
	cost := 8*len(b.text) + lineCost/4*strings.Count(b.text, "\n") + spans*stepCost
	for line := range strings.Lines(b.text) {
		if strings.ContainsAny(line, "#/❌✅✗✓") {
			cost += lineCost + proseCost(line)/4
		}
	}
	for _, next := range [...]int{i - 1, i + 1} {
		if next >= 0 && next < len(blocks) && blocks[next].kind != codeBlock {
			cost += proseCost(blocks[next].text) / 2
		}
	}
	return cost
}

// comparisonCost is the work of comparing some subjects with those of each run.
func comparisonCost(subjects []string, runs []checkRun) int {
	size := func(texts []string) int {
		total := 4
		for _, text := range texts {
			total += 4 + len(text)/4
		}
		return total
	}
	checked := 0
	for i := range runs {
		checked += size(runs[i].subjects)
	}
	return checked * size(subjects) / 4
}
