package skills

import (
	"slices"
	"strings"
	"unicode"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// A snippet is shell that a skill runs, or tells the agent to run.
type snippet struct {
	text string
	// line is where the text starts. Shell that stands for another language has lines, one for each of its own.
	line  int
	lines []int
	// unattended is set where no agent reads each command's result before the next one starts.
	unattended bool
	// inline is set on a code span, which often names a command and leaves its operands to the prose.
	inline bool
	intent intent
	// illustrates is set on a transcript that is offered for its output.
	illustrates bool
	// sentence is the index of the one that holds a code span.
	sentence int
	// source is the text that a translation was made from, and sourceStart the line on which that starts.
	source      string
	sourceStart int
	// prefix ends what review has put before each recipe of a task.
	prefix string
}

// intent says how sure review is that a skill wants a snippet run.
type intent uint8

const (
	// meant is for a script, a hook, and a fence of shell.
	meant intent = iota
	// inferred rests on a reading of prose, so its findings can be waived.
	inferred
	// itemised is for a command that stands alone in a list, where nothing says to run it.
	itemised
	// watched is for a command that the text round it offers as one to look out for.
	watched
)

func (i intent) severity() model.FindingSeverity {
	if i == meant {
		return model.FindingBlocking
	}
	return model.FindingWaivable
}

// sourceLine turns a line of the snippet into one of its file.
func (s snippet) sourceLine(line int) int {
	if len(s.lines) > 0 {
		return s.lines[min(max(line, 1), len(s.lines))-1]
	}
	return s.line + max(line, 1) - 1
}

// translate returns the shell that stands for a Python or JavaScript program.
func translate(program string, args []string, firstLine int, b *budget) snippet {
	text, lines := shell.Translate(program, args, placeholder, b.spend)
	for i := range lines {
		lines[i] += firstLine
	}
	return snippet{text: text, lines: lines, unattended: true, source: program, sourceStart: firstLine}
}

// snippetsOf returns the commands of blocks[i] in a document, less those shown as bad examples.
func snippetsOf(blocks []block, i int, work *budget) []snippet {
	b := blocks[i]
	if b.kind != codeBlock {
		return spanSnippets(b)
	}
	if b.language == "!" {
		return []snippet{{text: b.text, line: b.line, unattended: true}}
	}
	language := scriptLanguage(b.language)
	if language == "" && !isPlain(b.language) && !isOtherShell(b.language) {
		return nil
	}
	lines := strings.Split(b.text, "\n")
	dropBadExamples(lines, isBadExample(blocks, i))
	if language == python || language == javascript {
		s := translate(strings.Join(lines, "\n"), nil, b.line, work)
		s.intent = fenceIntent(blocks, i)
		return []snippet{s}
	}
	intent := fenceIntent(blocks, i)
	prompted := keepPrompted(lines, b.language)
	if !prompted && language == "" {
		keepCommands(lines)
		intent = max(intent, inferred)
	}
	// A fence with a shebang is a script for the agent to save and run.
	found := []snippet{{text: strings.Join(lines, "\n"), line: b.line, unattended: strings.HasPrefix(b.text, "#!"), intent: intent}}
	found[0].illustrates = prompted && i > 0 && outputLabels.in(tokenize(lastSentence(blocks[i-1].text))) && !isOrdered(blocks, i)
	if isPlain(b.language) && strings.Contains(b.text, "!`") {
		found = append(found, spanSnippets(block{text: b.text, line: b.line})...)
	}
	return found
}

// isBadExample reads the text round a fence.
func isBadExample(blocks []block, i int) bool {
	fence := blocks[i]
	if i+1 < len(blocks) && blocks[i+1].kind == proseBlock && strings.Contains(blocks[i+1].text, "above") {
		after := tokenize(blocks[i+1].sentences()[0].text)
		if n := len(after) - 1; after.at(n) == "above" && warnsOf(after[:n], "", false) {
			return true
		}
	}
	if i == 0 || blocks[i-1].kind == codeBlock {
		return fence.inBadList()
	}
	intro := blocks[i-1].sentences()
	if len(intro) == 0 {
		return false
	}
	last := intro[len(intro)-1].text
	said := tokenize(last)
	announces := blocks[i-1].kind == headingBlock || strings.HasSuffix(strings.TrimRight(last, "*_ "), ":")
	if warnsOf(said, fence.text, announces) {
		return true
	}
	if goodLabels.in(said) || runVerbs.in(said) || slices.Equal(said.trimPauses(), tokens{"do"}) {
		return false
	}
	opening := tokenize(intro[0].text)
	return fence.inBadList() || len(opening) > 0 && isBadLabel(opening) && !goodLabels.in(tokenize(blocks[i-1].text))
}

// dropBadExamples blanks the lines that a comment marks as bad. The mark holds until a blank line
// or the next comment; in a fence that is bad as a whole, until a comment that says otherwise.
func dropBadExamples(lines []string, badFence bool) {
	bad, inComment := badFence, false
	for i, line := range lines {
		code, comment := splitComment(line)
		if trimmed := strings.TrimSpace(line); model.HasAnyPrefix(trimmed, "//", "❌", "✅", "✗", "✓") {
			code, comment = "", trimmed
			if command := strings.TrimLeft(trimmed, "✅✓ "); command != trimmed {
				lines[i] = command
			} else {
				lines[i] = ""
			}
		}
		said := tokenize(comment)
		good := goodLabels.starts(said) || slices.Equal(said.trimPauses(), tokens{"do"})
		switch {
		case code == "" && comment == "":
			bad = badFence
		case code == "":
			badFence = badFence && !good
			next := ""
			if i+1 < len(lines) {
				next = lines[i+1]
			}
			bad = !good && (badFence || bad && inComment || warnsOf(said, next, true))
		case bad && !good, comment != "" && warnsOf(said, code, true):
			lines[i] = ""
		}
		inComment = code == "" && comment != ""
	}
}

// splitComment cuts a line of shell at a # that is outside quotes.
func splitComment(line string) (code, comment string) {
	var open rune
	for i, r := range line {
		switch {
		case r == open:
			open = 0
		case open != 0:
		case r == '"' || r == '\'':
			open = r
		case r == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t'):
			return strings.TrimSpace(line[:i]), strings.TrimSpace(line[i+1:])
		}
	}
	return strings.TrimSpace(line), ""
}

// keepPrompted takes the prompts off a transcript and blanks its output. In a fence tagged as a
// shell, lines with no prompt may be commands too. It reports whether there were any prompts.
func keepPrompted(lines []string, language string) bool {
	if !slices.ContainsFunc(lines, func(line string) bool { _, prompted := cutPrompt(line); return prompted }) {
		return false
	}
	continued := false
	for i, line := range lines {
		command, prompted := cutPrompt(line)
		switch {
		case prompted:
		case continued:
			command = strings.TrimPrefix(strings.TrimSpace(line), "> ")
		case isConsole(language) || !isShell(language) || !looksLikeCommand(line):
			command = ""
		}
		lines[i] = command
		continued = continues(command)
	}
	return true
}

func continues(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasSuffix(line, `\`) || strings.HasSuffix(line, "&&") || strings.HasSuffix(line, "|")
}

func cutPrompt(line string) (command string, prompted bool) {
	prompt, command, _ := strings.Cut(strings.TrimSpace(line), " ")
	if prompt == "$" || prompt == "%" || prompt == "❯" || strings.HasSuffix(prompt, "$") && strings.ContainsAny(prompt, "@~") {
		return command, true
	}
	return line, false
}

// keepCommands blanks the prose, diagrams and other code of a fence that has no tag.
func keepCommands(lines []string) {
	continued := false
	for i, line := range lines {
		if !continued {
			line = strings.TrimLeft(line, " \t")
			if marker, rest, _ := strings.Cut(line, " "); strings.Trim(marker, "0123456789.)-*") == "" {
				line = rest
			}
			if !looksLikeCommand(line) {
				line = ""
			}
		}
		lines[i], continued = line, continues(line)
	}
}

func looksLikeCommand(line string) bool {
	code, _ := splitComment(line)
	program, _, _ := strings.Cut(code, " ")
	switch {
	case program == "", strings.Contains(code, "->"), strings.Contains(code, "=>"), strings.Contains(code, "→"), strings.HasSuffix(program, ":"):
		return false
	case strings.Contains(program, "="), program == "}":
		return true
	}
	return (unicode.IsLower(rune(program[0])) || strings.ContainsRune(`./$~"[`, rune(program[0]))) && program[0] <= unicode.MaxASCII
}
