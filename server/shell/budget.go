package shell

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Work is counted and never timed, so that a refusal is as repeatable as any other verdict. A unit
// is about one byte allocated or ten nanoseconds. What is handed on in Effects also pays for the
// work that the rules and the gate will do on it.
const (
	// wordCost is what making a word counts, beside its text.
	wordCost       = 128
	statementCost  = 256
	invocationCost = 1024
	targetCost     = 1536
	// nameCost is for each folder of a target's path, and wildcardCost for each byte of a name that is a glob.
	nameCost     = 256
	wildcardCost = 1536
	// checkEvery is how much work may pass between two looks at the context.
	checkEvery = 64 << 10
)

// budget is the work done on one action.
type budget struct {
	ctx                    context.Context
	work, limit, nextCheck int
}

func newBudget(ctx context.Context, allowance int) budget {
	return budget{ctx: ctx, limit: min(allowance, MaxWork)}
}

// spend counts work, and reports whether the analysis may go on. Call it before doing the work.
func (r *recorder) spend(work int) bool {
	if r.work += work; r.work > r.nextCheck {
		r.checkBudget()
	}
	return !r.TooLarge
}

func (r *recorder) checkBudget() {
	r.nextCheck = min(r.work+checkEvery, r.limit)
	switch {
	case r.work > r.limit:
		r.refuse("takes more than %d units of work to analyse", r.limit)
	case r.ctx.Err() != nil && !r.TooLarge:
		r.TooLarge, r.Unparsed = true, "the analysis was cancelled"
	}
}

func (r *recorder) refuse(format string, limit int) {
	if !r.TooLarge {
		r.TooLarge, r.Unparsed = true, "it "+fmt.Sprintf(format, limit)
	}
}

// size is the work of going through a word's text and each guess at it.
func (w word) size() int {
	size := len(w.text)
	if w.open != nil {
		for _, texts := range [...][]string{w.open.guesses, w.open.except} {
			for _, text := range texts {
				size += wordCost/4 + len(text)
			}
		}
	}
	return size
}

func sizeOf(words []word) int {
	size := len(words) * wordCost / 2
	for i := range words {
		size += words[i].size()
	}
	return size
}

// spendOnReading counts one reading of a command's words as an invocation that works in dir.
func (r *recorder) spendOnReading(words []word, dir string) bool {
	options := 0
	for i := range words {
		switch text := words[i].text; {
		case strings.HasPrefix(text, "--"):
			options++
		case strings.HasPrefix(text, "-"): // Each letter may be an option.
			options += min(len(text)-1, MaxNesting)
		}
	}
	// Options are searched again for each operand, and each operand may be resolved against dir.
	return r.spend(invocationCost + 2*sizeOf(words) + options*4*wordCost + len(words)*(4*options+wordCost+16*len(dir)))
}

// spendOnStream counts what programs have copied into a stream.
func (r *recorder) spendOnStream(s *stream) {
	r.spend(wordCost * (2*len(s.pieces) + len(s.names)/2))
}

// record adds a target whose path is final.
func (r *recorder) record(list *[]model.Target, t model.Target) {
	cost := targetCost + 2*len(t.Path) + nameCost*strings.Count(t.Path, "/")
	if t.Certainty == model.Pattern || t.Certainty == model.Possible {
		for name := range strings.SplitSeq(t.Path, "/") {
			if strings.ContainsAny(name, `*?[\`) {
				cost += targetCost + wildcardCost*len(name)
			}
		}
		cost *= alternatives(t.Path)
	}
	for _, except := range t.Except {
		cost += (wordCost + len(except)) * alternatives(except)
	}
	// A rule on a command and a path holds each invocation against each later target.
	if r.spend(cost + len(r.Invocations) + len(t.Text) + len(t.OldText)) {
		t.Script = r.place
		*list = append(*list, t)
	}
}

// alternatives is no less than the number of patterns that a glob's braces give, up to MaxExpansion+1.
func alternatives(glob string) int {
	count := 1
	for count <= MaxExpansion {
		_, rest, found := strings.Cut(glob, "{")
		if !found {
			break
		}
		group, _, _ := strings.Cut(rest, "{")
		count, glob = count*(1+strings.Count(group, ",")), rest
	}
	return min(count, MaxExpansion+1)
}

// withinBraceLimit widens a glob whose braces a matcher would take exponential time over.
func withinBraceLimit(glob string) string {
	if alternatives(glob) <= MaxExpansion && strings.Count(glob, "{") <= MaxNesting {
		return glob
	}
	head, _, _ := strings.Cut(glob, "{")
	return head + "*/**"
}

// keptWhenRefused is how many invocations, reads and writes are reported of an action that is too large.
const keptWhenRefused = 64

// trim keeps only the start of what a refused action does, so that refusing it stays cheap.
func (r *recorder) trim() {
	dropped := func(invocation int) bool { return invocation >= keptWhenRefused }
	r.Invocations = slices.Clone(r.Invocations[:min(len(r.Invocations), keptWhenRefused)])
	for i := range r.Invocations {
		flow := &r.Invocations[i].Flow
		flow.PipedTo = slices.DeleteFunc(flow.PipedTo, dropped)
	}
	r.Statements = slices.DeleteFunc(r.Statements, func(s model.Statement) bool { return dropped(s.Invocation) })
	r.InlineContacts = slices.DeleteFunc(r.InlineContacts, func(c model.Contact) bool { return dropped(c.Invocation) })
	for _, list := range [...]*[]model.Target{&r.Reads, &r.Writes} {
		kept := slices.Clone((*list)[:min(len(*list), keptWhenRefused)])
		*list = slices.DeleteFunc(kept, func(t model.Target) bool { return dropped(t.Invocation) })
	}
}
