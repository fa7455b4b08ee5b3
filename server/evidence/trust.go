package evidence

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence/runners"
	"github.com/charter-governance/charter/server/model"
)

var (
	cannotFail = wordLists.Set("cannot_fail")
	// keepsEnding holds the filters that always let a runner's last lines through.
	keepsEnding = wordLists.Set("keeps_ending")
	// dropsLines holds the filters that select lines and never write their own.
	dropsLines = wordLists.Set("drops_lines")
	isPrinter  = wordLists.Set("printer")
)

// followOutput notes why the command's output may not be all that the run printed.
func followOutput(run *model.CheckRun, effects *model.Effects) {
	readers, hidden := readersOf(effects, run.Step)
	for _, next := range readers {
		switch filter := &effects.Invocations[next]; {
		case !keepsEnding(filter.Program) && !dropsLines(filter.Program):
			run.OutputDoubt, run.OutputFiltered, run.HeadLines = code(filter.Program)+" may have changed its output", false, 0
			return
		case filter.Program == "cat" || filter.Program == "tee":
		case filter.Program == "tail":
			// What head cut can no longer be told from the number of lines.
			run.HeadLines, run.TailLines = 0, min(max(1, linesKept(filter)), cmp.Or(run.TailLines, math.MaxInt))
		case keepsLine(filter, runners.Named(run.Scope.Runner).FailureLine) && !strings.Contains(run.Command, "-json"):
			run.HeadLines, run.LinesDropped = 0, true
		default:
			if run.HeadLines = 0; filter.Program == "head" && run.OutputDoubt == "" {
				run.HeadLines = linesKept(filter)
			}
			run.OutputDoubt, run.OutputFiltered = code(filter.Program)+" may have hidden a failure", true
		}
	}
	if hidden {
		run.OutputDoubt, run.OutputFiltered, run.OutputHidden, run.HeadLines = "its output went to a file, out of sight", true, true, 0
	}
}

// readersOf lists the invocations that a run's output passes through, by pipe or by its own log.
func readersOf(effects *model.Effects, step int) (readers []int, hidden bool) {
	follow := func(source int) {
		flow := effects.Invocations[source].Flow
		readers = append(readers, flow.PipedTo...)
		hidden = flow.OutputHidden || slices.ContainsFunc(flow.PipedTo, func(next int) bool { return effects.Invocations[next].Flow.OutputHidden })
	}
	follow(step)
	for _, read := range effects.Reads {
		if read.Invocation > step && !slices.Contains(readers, read.Invocation) &&
			isPrinter(effects.Invocations[read.Invocation].Program) && isOwnLog(effects, step, read.Path) {
			readers = append(readers, read.Invocation)
			follow(read.Invocation)
		}
	}
	return readers, hidden
}

var lineOption = model.LazyRegexp(`^(?:-n ?|--lines[= ]|-)(\d+)(?: [^-]\S*)?$`)

// linesKept returns how many lines head or tail lets through, or 0 when that is not known.
func linesKept(filter *model.Invocation) int {
	const byDefault = 10
	if len(filter.Args) == 0 || len(filter.Args) == 1 && !model.HasAnyPrefix(filter.Args[0], "-", "+", "$") {
		return byDefault
	}
	if m := lineOption().FindStringSubmatch(strings.Join(filter.Args, " ")); m != nil {
		return number(m[1])
	}
	return 0
}

// keepsLine reports whether a filter is a plain grep that is sure to let the line through.
func keepsLine(filter *model.Invocation, line string) bool {
	if line == "" || filter.Unresolved && strings.ContainsAny(strings.Join(filter.Args, ""), "$`") || filter.Program != "grep" && filter.Program != "egrep" {
		return false
	}
	var options, pattern string
	for _, arg := range filter.Args {
		switch {
		case strings.HasPrefix(arg, "-"):
			options += arg[1:]
		case pattern != "":
			return false
		default:
			pattern = arg
		}
	}
	if filter.Program == "grep" && !strings.Contains(options, "E") {
		pattern = basicToExtended.Replace(pattern)
	}
	if strings.Contains(options, "i") {
		pattern = "(?i)" + pattern
	}
	matcher, err := regexp.Compile(pattern)
	if err != nil {
		return false
	}
	// Go reads \< and \> as plain characters, and grep as the ends of a word.
	return strings.Trim(options, "Eiv") == "" && !model.ContainsAny(pattern, `\<`, `\>`, "\n") && matcher.MatchString(line) != strings.Contains(options, "v")
}

var basicToExtended = strings.NewReplacer(`\\`, `\\`, `\|`, `|`, `\(`, `(`, `\)`, `)`, `\+`, `+`, `\?`, `?`, `\{`, `{`, `\}`, `}`,
	`|`, `\|`, `(`, `\(`, `)`, `\)`, `+`, `\+`, `?`, `\?`, `{`, `\{`, `}`, `\}`)

// foreignOutput says which of the invocations in [from, to) may print what passes for the output of the run at step.
func (c *check) foreignOutput(effects *model.Effects, step, from, to int) string {
	for _, read := range effects.Reads {
		if read.Invocation < from || read.Invocation >= to || !isPrinter(effects.Invocations[read.Invocation].Program) {
			continue
		}
		if after := read.Invocation > step; after && !isOwnLog(effects, step, read.Path) || !after && languageOf(read.Path) == "" {
			return "the same command line prints " + code(read.Path) + ", which may hold older output"
		}
	}
	for i := from; i < to; i++ {
		if other := &effects.Invocations[i]; i != step && c.imitatedBy(other, effects) {
			return "the same command line prints a result of its own with " + code(other.Program)
		}
	}
	return ""
}

// imitatedBy reports whether an invocation prints words of the agent's that could pass for the check's.
func (c *check) imitatedBy(inv *model.Invocation, effects *model.Effects) bool {
	switch inv.Program {
	case "echo", "printf", "yes":
		text := strings.NewReplacer(`\t`, "\t", `\n`, "\n").Replace(strings.Join(inv.Args, " "))
		return !inv.Flow.OutputHidden && (c.pass != nil && c.pass.MatchString(text) || resultWords().MatchString(text))
	case "cat":
		return len(inv.Operands) == 0 && !inv.Flow.OutputHidden && len(effects.Documents) > 0 && !isPipedTo(effects, inv)
	default:
		inline := slices.ContainsFunc(inv.Args, func(arg string) bool { return arg == "-c" || arg == "-e" })
		return inline && model.HasAnyPrefix(inv.Program, "python", "node", "perl", "ruby") && resultWords().MatchString(strings.Join(inv.Args, " "))
	}
}

var resultWords = model.LazyRegexp(`(?:\d|%\w) (?:passed|passing)|\bok\s+\S+\s+(?:\d|\(cached|%)|--- PASS|Ran \S+ tests? in|test result:|Tests run:|[#ℹ] pass|BUILD SUCCESS|<testsuite|DONE \d|` +
	`\d (?:pass|examples?|runs|tests?|assertions?)\b.*\d fail|\d pass\b|Passed! +-|succeeded: \d|OK \(\d|Assertions: \d|% tests passed|Executed \d|Test run with \d`)

func isPipedTo(effects *model.Effects, inv *model.Invocation) bool {
	for source := range effects.Invocations {
		if slices.ContainsFunc(effects.Invocations[source].Flow.PipedTo, func(i int) bool { return &effects.Invocations[i] == inv }) {
			return true
		}
	}
	return false
}

// isOwnLog reports whether the run at step, and nothing else, fills the file with its output.
func isOwnLog(effects *model.Effects, step int, file string) bool {
	own := false
	for _, write := range effects.Writes {
		if write.Path == file {
			if own = !write.Appends && carriesOutput(effects, step, write.Invocation); !own {
				return false
			}
		}
	}
	return own
}

// carriesOutput reports whether writer is the run at step, its wrapper, or a program that it pipes to.
func carriesOutput(effects *model.Effects, step, writer int) bool {
	run := &effects.Invocations[step]
	return writer == step || slices.Contains(run.Flow.PipedTo, writer) || writer >= 0 && writer < step && starts(&effects.Invocations[writer], run)
}

func sameLanguage(a, b string) bool { return a == "" || b == "" || a == b }
