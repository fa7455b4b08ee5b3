package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

const (
	// maxTranslatedExpression is how far the arguments of a call are read.
	maxTranslatedExpression = 8192
	// maxPlacedCalls bounds the work on generated code, since placing a call reads the whole program.
	maxPlacedCalls = 500
)

// Translate writes a Python or JavaScript program as a shell script that starts the same processes
// and changes the same files, in the same order and under the same conditions. It keeps only what
// the program spells out, where the analysis of an inline script also guesses.
//
// lines gives, for each line of the script, the line of the program, from 0. placeholder names a
// value that the program computes. spend counts work in the units of MaxWork, and ends the
// translation by returning false.
func Translate(program string, placeholder func(expression string) string, spend func(work int) bool) (script string, lines []int) {
	if !spend(32 * strings.Count(program, "\n")) {
		return "", nil
	}
	t := translator{newForeignSource(program, maxTranslatedExpression, spend), placeholder}
	outline := newOutline(t.bare, spend)
	var (
		steps        []translatedStep
		line, offset int
	)
	t.eachUse(func(use foreignUse) {
		line, offset = line+strings.Count(program[offset:use.name.Start], "\n"), use.name.Start
		row := outline.rowAt(offset)
		if use.kind == readsFile || outline.isComment(row) {
			return
		}
		step := translatedStep{command: t.commandOf(use), line: line, order: []int{row}}
		if step.command == "" || !spend(invocationCost+16*len(step.command)) {
			return
		}
		if use.kind == startsProcess && len(steps) < maxPlacedCalls {
			t.pathWord(&step, use, outline)
		} else if use.kind == startsProcess {
			step.order = []int{len(outline.rows) + row}
		}
		steps = append(steps, step)
	})
	if !spend(0) {
		return "", nil
	}
	slices.SortStableFunc(steps, func(a, b translatedStep) int { return slices.Compare(a.order, b.order) })
	return joinSteps(steps)
}

// translatedStep is one command of a translation.
type translatedStep struct {
	command string
	line    int
	// order sorts the steps as they would run.
	order []int
	// branches are the rows of the conditions that the step stands under, the outermost first.
	branches []int
}

func joinSteps(steps []translatedStep) (script string, lines []int) {
	var (
		text []string
		open []int
	)
	for _, step := range append(steps, translatedStep{}) {
		write := func(line string) { text, lines = append(text, line), append(lines, step.line) }
		for len(open) > len(step.branches) || !slices.Equal(open, step.branches[:len(open)]) {
			open = open[:len(open)-1]
			write("fi")
		}
		for range step.branches[len(open):] {
			write("if [ -e condition ]; then")
		}
		open = step.branches
		for line := range strings.SplitSeq(step.command, "\n") {
			write(line)
		}
	}
	return strings.Join(text, "\n"), lines
}

type translator struct {
	*foreignSource
	placeholder func(string) string
}

// raisingCalls fail the program when their process fails.
const raisingCalls = "check_call check_output execSync execFileSync execa execaSync"

var (
	raisingOption = model.LazyRegexp(`check\s*=\s*True`)
	// literalLead matches what may stand before the string that an expression spells out.
	literalLead   = model.LazyRegexp(`^\s*(?:\w+\s*=\s*)?(?:shlex\.split\(|((?:pathlib\.)?Path\())?[frb]*$`)
	interpolation = model.LazyRegexp(`\$?\{[^{}]*\}|%s`)
)

// place finds when a process starts, under which conditions, and whether its failure ends the program.
func (t translator) pathWord(step *translatedStep, use foreignUse, o *outline) {
	name, end := t.bare[use.name.Start:use.name.End], use.args[len(use.args)-2].End
	t.spend(16 * (end - use.name.End))
	raises := listed(raisingCalls, name[strings.LastIndexByte(name, '.')+1:]) || raisingOption().MatchString(t.bare[use.name.End:end])
	row := o.rowAt(use.name.Start)
	var enclosing []int
	step.order, enclosing = o.context(row, 0)
	for _, head := range enclosing {
		if !t.spend(4*wordCost + len(enclosing) + len(o.rows[head])) {
			return
		}
		if text := strings.TrimLeft(o.rows[head], " \t}"); strings.HasPrefix(text, "try") {
			raises = raises && o.handlerStops(head)
		} else if isBranch(text) {
			step.branches = append(step.branches, head)
		}
	}
	if raises || o.statusIsRead(row, o.rowAt(end-1)) {
		step.command = "{ " + strings.TrimRight(step.command, "; \n") + "\n} || exit"
	}
}

// commandOf returns "" where the program does not spell out the path or the command.
func (t translator) commandOf(use foreignUse) string {
	if use.kind == startsProcess {
		return t.processOf(use.args)
	}
	path, spelled := t.literalOf(use.path)
	switch {
	case !spelled:
		return ""
	case use.target.Deletes:
		return "rm -r " + singleQuoted(path)
	case use.target.Removes:
		return "mv " + singleQuoted(path) + " " + t.placeholder("elsewhere")
	}
	return "tee " + singleQuoted(path)
}

// processOf reads run("a b"), run(["a", "b"]) and spawn("a", ["b"]).
func (t translator) processOf(args []model.Span) string {
	command, spelled := t.literalOf(args[0])
	list := args[0]
	if spelled {
		list = args[1]
	}
	bare := strings.TrimLeft(t.bare[list.Start:list.End], " \t\n")
	if !strings.HasPrefix(bare, "[") {
		return command
	}
	words := []string{command}
	for _, item := range t.argumentsAt(list.End - len(bare)) {
		if word, spelled := t.literalOf(item); spelled {
			words = append(words, singleQuoted(word))
		} else if expression := t.text[item.Start:item.End]; strings.Trim(t.bare[item.Start:item.End], " \t\n]#/") != "" {
			words = append(words, t.placeholder(expression))
		}
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// literalOf reads an expression that starts with a string, with placeholders for what is put into it.
func (t translator) literalOf(expression model.Span) (text string, spelled bool) {
	bare := t.bare[expression.Start:expression.End]
	quote := strings.IndexAny(bare, quoteMarks)
	if !t.spend(wordCost+32*len(bare)) || quote < 0 {
		return "", false
	}
	lead, literals := literalLead().FindStringSubmatch(bare[:quote]), t.literalsFrom(expression.Start+quote)
	if lead == nil || len(literals) == 0 || literals[0].Start != expression.Start+quote {
		return "", false
	}
	tail := strings.TrimSpace(t.text[min(literals[0].End, expression.End):expression.End])
	if lead[1] != "" && strings.Trim(tail, ") \n") != "" { // Path("a").parent is another path.
		return "", false
	}
	if !t.spend(32 * (literals[0].End - literals[0].Start)) {
		return "", false
	}
	text = interpolation().ReplaceAllStringFunc(t.unquote(literals[0]), t.placeholder)
	if added, isSum := strings.CutPrefix(tail, "+"); isSum {
		text += t.placeholder(added)
	}
	return text, true
}

func singleQuoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
