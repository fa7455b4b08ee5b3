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

// StandIn is in the environment of each command of a translation that stands for a call, and that the program does not start.
const StandIn = "CHARTER_STAND_IN=1"

// Translate writes a Python or JavaScript program as a shell script that starts the same processes,
// changes the same files and contacts the same hosts, in the same order and under the same conditions.
// It keeps only what the program spells out, where the analysis of an inline script also guesses.
//
// args are those that the program is run with, if they are known. lines gives, for each line of the script, the line of the
// program, from 0. placeholder names a value that the program computes. spend counts work in the units of MaxWork, and
// ends the translation by returning false.
func Translate(program string, args []string, placeholder func(expression string) string, spend func(work int) bool) (script string, lines []int) {
	if !spend(32 * strings.Count(program, "\n")) {
		return "", nil
	}
	source := newForeignSource(program, maxTranslatedExpression, spend)
	outline := newOutline(source.bare, spend)
	t := translator{foreignSource: source, outline: outline, args: args, placeholder: placeholder}
	t.trustsNames = true
	t.findProcesses()
	var (
		steps        []translatedStep
		line, offset int
	)
	t.eachUse(func(use foreignUse) {
		line, offset = line+strings.Count(program[offset:use.name.Start], "\n"), use.name.Start
		row := outline.rowAt(offset)
		if use.kind == readsFile || outline.isComment(row) || use.kind == startsProcess && outline.isLauncherItself(row, t.launchers) {
			return
		}
		step := translatedStep{command: t.commandOf(use), line: line, order: []int{row}}
		if step.command == "" || !spend(invocationCost+16*len(step.command)) {
			return
		}
		if use.kind == startsProcess && len(steps) < maxPlacedCalls {
			t.place(&step, use)
		} else if use.kind == startsProcess {
			step.order = []int{len(outline.rows) + row}
		}
		steps = append(steps, step)
	})
	line, offset = 0, 0
	t.eachContact(true, func(call model.Span, found *addresses) {
		line, offset = line+strings.Count(program[offset:call.Start], "\n"), call.Start
		for _, host := range found.hosts {
			if row := outline.rowAt(offset); !outline.isComment(row) && spend(invocationCost) {
				steps = append(steps, translatedStep{command: StandIn + " curl " + singleQuoted("https://"+host), line: line, order: []int{row}})
			}
		}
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
	outline     *outline
	args        []string
	placeholder func(string) string
	// parameters are those of a function whose body is being tried as a launcher's.
	parameters []string
	// sureStepsOnly leaves out what is added to a list in a branch or a loop.
	sureStepsOnly bool
}

// raisingCalls fail the program when their process fails.
const raisingCalls = "check_call check_output execSync execFileSync execa execaSync"

var (
	quietOption       = model.LazyRegexp(`check\s*=\s*False`)
	environmentOption = model.LazyRegexp(`\benv\s*[=:]`)
	constantName      = model.LazyRegexp(`^[A-Z][A-Z\d_]*$`)
	raisingOption     = model.LazyRegexp(`check\s*=\s*True`)
	// literalLead matches what may stand before the string that an expression spells out.
	literalLead   = model.LazyRegexp(`^\s*(?:\w+\s*=\s*)?(?:shlex\.split\(|((?:pathlib\.)?Path\())?[frb]*$`)
	interpolation = model.LazyRegexp(`\$?\{[^{}]*\}|%s`)
)

// raises reports whether a call fails the program when its process fails.
func (t translator) raises(use foreignUse) bool {
	name, args := t.bare[use.name.Start:use.name.End], t.bare[use.name.End:use.args[len(use.args)-2].End]
	return listed(raisingCalls, name[strings.LastIndexByte(name, '.')+1:]) || raisingOption().MatchString(args) ||
		t.launchers[name].raises && !quietOption().MatchString(args)
}

// place finds when a process starts, under which conditions, and whether its failure ends the program.
func (t translator) place(step *translatedStep, use foreignUse) {
	o, end := t.outline, use.args[len(use.args)-2].End
	t.spend(32 * (end - use.name.End))
	raises := t.raises(use)
	if environmentOption().MatchString(t.bare[use.name.End:end]) {
		step.command = "ENVIRONMENT=" + t.placeholder("its own") + " " + step.command
	}
	row := o.rowAt(use.name.Start)
	var enclosing []int
	step.order, enclosing = o.context(row, 0)
	for _, head := range enclosing {
		if !t.spend(4*wordCost + len(enclosing) + len(o.rows[head])) {
			return
		}
		if text := strings.TrimLeft(o.rows[head], " \t}"); strings.HasPrefix(text, "try") {
			raises = raises && (o.handlerStops(head) || o.guardsNext(head, row, nil))
		} else if strings.HasPrefix(text, "with ") && strings.Contains(text, "suppress(") {
			raises = false
		} else if isBranch(text) {
			step.branches = append(step.branches, head)
		}
	}
	if end := conditionEnd(t.bare[o.starts[row]:min(use.name.Start, o.starts[row]+shortText)]); end > 0 {
		// Neighbouring rows with one condition are one branch.
		condition, head := t.text[o.starts[row]:][:end], row
		for head > 0 && t.spend(wordCost) && strings.HasPrefix(t.text[o.starts[head-1]:], condition) {
			head--
		}
		step.branches = append(step.branches, head)
	}
	if raises || o.statusIsRead(row, o.rowAt(end-1)) && o.callerReadsStatus(row) {
		step.command = "{ " + strings.TrimRight(step.command, "; \n") + "\n} || exit"
	}
}

// commandOf returns "" where the program does not spell out the path or the command.
func (t translator) commandOf(use foreignUse) string {
	if use.kind == startsProcess {
		// An option that is added under a condition may be the one that makes the command harmless.
		fullest := strings.TrimSpace(strings.Join(t.launchedBy(use), " "))
		t.sureStepsOnly = true
		if barest := strings.TrimSpace(strings.Join(t.launchedBy(use), " ")); barest != fullest && barest != "" {
			return fullest + " && " + barest
		}
		return fullest
	}
	var paths string
	for _, path := range t.pathsOf(use.path) {
		paths += " " + singleQuoted(path)
	}
	switch {
	case paths == "":
		return ""
	case use.target.Deletes:
		return StandIn + " rm -r" + paths
	case use.target.Removes:
		return StandIn + " mv" + paths + " " + t.placeholder("elsewhere")
	}
	return StandIn + " tee" + paths
}

// pathsOf returns the paths that an expression names, with placeholders for the parts that the program computes.
func (t translator) pathsOf(expression model.Span) []string {
	if argument, found := t.argumentFor(strings.Trim(t.bare[expression.Start:expression.End], " \t\n)"), expression.Start); found {
		expression = argument
	}
	if path, spelled := t.literalOf(expression); spelled {
		return []string{path}
	}
	if path, given := t.givenValue(expression, maxHops); given {
		return []string{path}
	}
	if containsOneOf(t.bare[expression.Start:expression.End], ".parent", ".with_") || !t.isSpelledOut(expression, maxHops) {
		return nil
	}
	parts := t.pathOf(expression, maxHops)
	if len(parts) == 0 || slices.Contains(parts, hole) {
		return nil
	}
	if isFileList(parts) {
		return parts
	}
	if t.endsOpen(expression, maxHops) {
		parts = append(parts, t.placeholder("name"))
	}
	return []string{t.interpolate(strings.Join(parts, "/"), expression.Start)}
}

// processOf reads run("a b"), run(["a", "b"]), spawn("a", ["b"]), and the same with variables or with a list in pieces.
func (t translator) processOf(args []model.Span) []string {
	if words, isList := t.listOf(args[0], maxHops); isList {
		return words
	}
	first := args[0]
	if name := strings.Trim(t.bare[first.Start:first.End], " \t\n)"); name != "" && name == codeName().FindString(name) {
		if value, ok := t.assigned(name, first.Start); ok {
			first = value
		}
	}
	command, spelled := t.literalOf(first)
	if !spelled {
		return nil
	}
	rest, _ := t.listOf(args[1], maxHops)
	return append([]string{command}, rest...)
}

// launchedBy returns the command that a call starts, by itself or through one of the program's launchers.
func (t translator) launchedBy(use foreignUse) []string {
	l := t.launchers[t.bare[use.name.Start:use.name.End]]
	args := use.args[min(l.parameter, len(use.args)-1):]
	if l.variadic {
		return slices.Concat(l.before, t.itemsOf(args, maxHops), l.after)
	}
	if len(l.before) == 0 {
		return append(t.processOf(args), l.after...)
	}
	words, isList := t.listOf(args[0], maxHops)
	return append(t.extend(l.before, words, isList, args[0]), l.after...)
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
	text = t.interpolate(t.unquote(literals[0]), expression.Start)
	if added, isSum := strings.CutPrefix(tail, "+"); isSum {
		text += t.valueOf(added, expression.Start)
	}
	return text, true
}

func (t translator) interpolate(literal string, at int) string {
	return interpolation().ReplaceAllStringFunc(literal, func(field string) string { return t.valueOf(field, at) })
}

// valueOf returns the text of a constant, or a placeholder. A variable may hold one thing here and another there.
// A parameter is named as its function's caller names it.
func (t translator) valueOf(expression string, at int) string {
	for range maxHops {
		argument, found := t.argumentFor(strings.Trim(expression, " \t\n${}])"), at)
		if !found {
			break
		}
		expression, at = t.text[argument.Start:argument.End], argument.Start
		if literal := t.strings(argument); len(literal) == 1 && len(t.variablesIn(argument)) == 0 && !strings.Contains(literal[0], "{") {
			return literal[0]
		}
	}
	if name := strings.Trim(expression, " \t\n${}])"); constantName().MatchString(name) {
		if value, ok := t.assigned(name, at); ok && t.isSpelledOut(value, maxHops) && !t.endsOpen(value, maxHops) {
			if text := strings.Join(t.pathOf(value, maxHops), "/"); !strings.ContainsAny(text, hole+"{\n") {
				return text
			}
		}
	}
	return t.placeholder(expression)
}

// assigned returns the expression that was last assigned to a name.
func (t translator) assigned(name string, before int) (model.Span, bool) {
	value, ok := t.definition(name, before)
	if !ok || !strings.HasPrefix(t.bare[value.Start:value.End], "=") {
		return value, false
	}
	value.Start++
	return value, true
}

func singleQuoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
