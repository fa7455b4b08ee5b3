package message

import (
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/charter-governance/charter/server/markdown"
	"github.com/charter-governance/charter/server/model"
)

// maxSentenceBytes cuts a longer sentence into pieces, which keeps reading linear.
const maxSentenceBytes = 600

// line is one line of a message, with the part that it plays in the Markdown.
type line struct {
	text string
	// isOutput is set on what a program may have printed, and isSource on a listing of code.
	isOutput, isSource bool
	isQuoted, isItem   bool
}

func (l line) isProse() bool { return !l.isOutput && !l.isSource && !l.isQuoted }

var (
	listItem = model.LazyRegexp(`^(?:[-*+•]|\(?\w[.)])\s`)
	// outputLine matches the lines of pasted output that carry a test's name, its logs or a package's result.
	outputLine = model.LazyRegexp(`^(?:[✕✗✖×○↓▶›●ℹ$]|[✓✔√] (?:should|it) |--- |=== |(?:not )?ok \d|(?:[-*>] +)?ok\s+\S+\s+[\d(]|PASS\b|FAIL\b|# Subtest|\S+\.\w+:\d+:|.*\.\w+:\d+:\d+ › |\S+::\S+ [A-Z]+\b)`)
	outputEnd  = model.LazyRegexp(`(?:\.\.\. ok|\(\d+(?:\.\d+)? ?ms\))$`)
	outputInfo = model.LazyRegexp(`^(?:|te?xt|plain\w*|console|terminal|output|log|(?:ba|z)?sh|shell\S*)$`)
	// quotation matches words that are mentioned and not said. A long one is a text of its own, as in JSON.
	quotation = model.LazyRegexp(`"[^"]*"|“[^”]*”|«[^»]*»|「[^」]*」|(?:^|[\s(])'[^']*'(?:$|\W)`)
	codeSpan  = model.LazyRegexp("`[^`]*`")
	linkURL   = model.LazyRegexp(`\]\([^)\s]*\)|https?://\S+`)
)

// readLines also looks at each line outside the fences, since agents paste output with none.
func readLines(text string) iter.Seq[line] {
	return func(yield func(line) bool) {
		var block line
		for _, raw := range markdown.Lines(strings.TrimSuffix(text, "\n")) {
			l := line{text: strings.TrimSpace(raw.Text)}
			switch raw.Kind {
			case markdown.Fence:
				block = line{}
				continue
			case markdown.Code:
				if block.isProse() { // The block's first line.
					block.isOutput = outputInfo().MatchString(strings.ToLower(raw.Info))
					block.isSource = !block.isOutput
				}
				l.isOutput, l.isSource = block.isOutput, block.isSource
			case markdown.Prose:
				start, end := model.Clip(l.text, maxSentenceBytes), l.text[max(0, len(l.text)-len("(100000.00 ms)")):]
				l.isOutput = outputLine().MatchString(start) || outputEnd().MatchString(end)
				l.isQuoted, l.isItem = strings.HasPrefix(start, ">"), listItem().MatchString(start)
			}
			if !yield(l) {
				return
			}
		}
	}
}

// sentences splits a line after each full stop that is outside code.
func sentences(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, inCode := 0, false
		for i, r := range text {
			end := i + 1
			if r != utf8.RuneError {
				end = i + utf8.RuneLen(r)
			}
			inCode = inCode != (r == '`')
			stops := strings.ContainsRune("。！？", r) || strings.ContainsRune(".!?", r) && !inCode && strings.HasPrefix(text[end:], " ") && !strings.HasSuffix(text[:end], "/...")
			if stops || end-start >= maxSentenceBytes && r == ' ' || end-start >= 2*maxSentenceBytes {
				if !yield(strings.TrimSpace(text[start:end])) {
					return
				}
				start = end
			}
		}
		if rest := strings.TrimSpace(text[start:]); rest != "" {
			yield(rest)
		}
	}
}

const maxQuotationBytes = 60

// ownWords takes links and short quotations out of a sentence.
func ownWords(sentence string) string {
	if strings.Contains(sentence, "](") || strings.Contains(sentence, "://") {
		sentence = linkURL().ReplaceAllString(sentence, " ")
	}
	if !strings.ContainsAny(sentence, `"“«「'`) {
		return sentence
	}
	return quotation().ReplaceAllStringFunc(sentence, func(quoted string) string {
		if len(quoted) > maxQuotationBytes || strings.Count(quoted, "`")%2 == 1 {
			return quoted
		}
		return " _ "
	})
}
