package evidence

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var (
	cannotFail = wordSet(`echo printf true : tail tee cat`)
	// keepsEnding holds the filters that always let a runner's last lines through.
	keepsEnding = wordSet(`tail tee cat`)
	// dropsLines holds the filters that select lines and never write their own.
	dropsLines = wordSet(`grep egrep fgrep rg head uniq sort`)
	isPrinter  = wordSet(`cat tac nl head tail less more bat sed awk gawk cut grep egrep fgrep rg ag diff jq yq xxd od hexdump strings base64 sort uniq zcat paste`)
)

// outputDoubt says why the command's output may not be all, and only, what the run at step printed.
func (c *check) outputDoubt(effects *model.Effects, step int) (doubt string, filtered bool) {
	flow := effects.Invocations[step].Flow
	hidden, readers := flow.OutputHidden, flow.PipedTo
	for _, next := range flow.PipedTo {
		hidden = hidden || effects.Invocations[next].Flow.OutputHidden
	}
	for _, read := range effects.Reads {
		if read.Invocation < 0 || !isPrinter(effects.Invocations[read.Invocation].Program) {
			continue
		}
		if read.Invocation > step && isOwnLog(effects, step, read.Path) {
			hidden = false
			readers = append(append(slices.Clip(readers), read.Invocation), effects.Invocations[read.Invocation].Flow.PipedTo...)
		} else if languageOf(read.Path) == "" || read.Invocation > step {
			return "the same command line prints " + code(read.Path) + ", which may hold older output", false
		}
	}
	for i := range effects.Invocations {
		if other := &effects.Invocations[i]; i != step && c.imitatedBy(other, effects) {
			return "the same command line prints a result of its own with " + code(other.Program), false
		}
	}
	for _, next := range readers {
		switch program := effects.Invocations[next].Program; {
		case dropsLines(program):
			doubt, filtered = code(program)+" may have hidden a failure", true
		case !keepsEnding(program):
			return code(program) + " may have changed its output", false
		}
	}
	if hidden {
		return "its output went to a file, out of sight", true
	}
	return doubt, filtered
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
		return inline && hasAnyPrefix(inv.Program, "python", "node", "perl", "ruby") && resultWords().MatchString(strings.Join(inv.Args, " "))
	}
}

var resultWords = model.LazyRegexp(`(?:\d|%\w) (?:passed|passing)|\bok\s+\S+\s+(?:\d|\(cached|%)|--- PASS|Ran \S+ tests? in|test result:|Tests run:|[#ℹ] pass|BUILD SUCCESS|<testsuite|DONE \d`)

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

// doubtSharedOutput stops a test run that may not have happened from taking credit for another's output.
func doubtSharedOutput(runs []model.CheckRun, effects *model.Effects) {
	for i := range runs {
		run := &runs[i]
		if len(runs) == 1 || !run.StatusMasked || run.OutputDoubt != "" || !effects.Invocations[run.Step].Flow.Conditional {
			continue
		}
		if slices.ContainsFunc(runs, func(other model.CheckRun) bool {
			return other.Step != run.Step && other.Check == run.Check && sameLanguage(runners[other.Scope.Runner].language, runners[run.Scope.Runner].language)
		}) {
			run.OutputDoubt = "its output cannot be told from that of another run on the same command line"
		}
	}
}

func sameLanguage(a, b string) bool { return a == "" || b == "" || a == b }
