package evidence

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// Bounds on the facts of one action. Past maxWrites, the action may have written anywhere.
const (
	maxWrites    = 256
	maxPathBytes = 1024
)

// Observe works out what the gate must remember of an action: what it writes in the workspace,
// which checks it runs and how far their outcome can be trusted, and the markers that it leaves.
func (g *Gate) Observe(action model.Action, effects *model.Effects, workspaceRoot string) model.ActionFacts {
	facts := model.ActionFacts{Runs: g.observeRuns(action, effects, workspaceRoot)}
	observeWrites(&facts, action, effects)
	facts.ShowsFiles = action.Tool != model.ToolRead && printsFiles(effects, facts.Runs) ||
		len(effects.Invocations) == 0 && !isFileTool(action.Tool) && action.Tool != model.ToolBash && len(effects.Reads)+len(effects.Writes) > 0
	return facts
}

func (g *Gate) observeRuns(action model.Action, effects *model.Effects, root string) []model.CheckRun {
	var runs []model.CheckRun
	for i := range g.constitution.Checks {
		if c := &g.constitution.Checks[i]; matchesAny(c.Tools, action.Tool) {
			runs = append(runs, toolRun(c, action))
		}
	}
	for step := range effects.Invocations {
		inv := &effects.Invocations[step]
		scope, idle, builtIn := recogniseTests(inv, root)
		for i := range g.constitution.Checks {
			c := &g.constitution.Checks[i]
			run, ok := commandRun(c, inv, root)
			if !ok {
				continue
			}
			if c.Name == model.TestsCheck {
				// What a project declares is its whole suite, unless the runner is plainly told to narrow it.
				run.Scope.Filter, builtIn = scope.Filter, false
				if !slices.ContainsFunc(c.Commands, func(p model.CommandPattern) bool { return len(p.Args) > 0 }) {
					run.Scope.Targets = scope.Targets
				}
				run.Void = voidOption(idle)
			}
			runs = append(runs, g.placed(run, effects, step))
		}
		if builtIn {
			run := g.placed(model.CheckRun{Check: model.TestsCheck, Scope: scope, Void: voidOption(idle)}, effects, step)
			if outsideWorkspace(scope.Dir) && root != "" && len(scope.Targets) == 0 {
				run.Void = "it ran outside the workspace"
			}
			// An interpreter and the module that it starts are two invocations, and one run.
			if last := len(runs) - 1; last >= 0 && runs[last].Check == model.TestsCheck && runs[last].Step == step-1 && starts(&effects.Invocations[step-1], inv) {
				runs = runs[:last]
			}
			runs = append(runs, run)
		}
	}
	doubtSharedOutput(runs, effects)
	return runs
}

// starts reports whether outer is the interpreter or wrapper of inner.
func starts(outer, inner *model.Invocation) bool {
	at := len(outer.Args) - len(inner.Args) - 1
	return at >= 0 && path.Base(outer.Args[at]) == inner.Program && slices.Equal(outer.Args[at+1:], inner.Args)
}

func voidOption(option string) string {
	if option == "" {
		return ""
	}
	return "with " + code(option) + " it checks nothing"
}

func toolRun(c *model.Check, action model.Action) model.CheckRun {
	run := model.CheckRun{Check: c.Name, Command: brief(action.Tool)}
	if c.Subject == "" {
		return run
	}
	switch value := action.Arguments[c.Subject].(type) {
	case nil:
		run.SubjectUnknown = true
	case []any:
		for _, item := range value {
			run.Subjects = append(run.Subjects, subjectKey(fmt.Sprint(item)))
		}
	default:
		run.Subjects = []string{subjectKey(fmt.Sprint(value))}
	}
	return run
}

// subjectKey is the stored form of a subject. One that cannot be stored as it is keeps a digest,
// so that two subjects are never taken for each other.
func subjectKey(subject string) string {
	if stored := brief(subject); stored != subject {
		return fmt.Sprintf("%s#%x", stored, sha256.Sum256([]byte(subject)))
	}
	return subject
}

func commandRun(c *model.Check, inv *model.Invocation, root string) (model.CheckRun, bool) {
	for i := range c.Commands {
		pattern := &c.Commands[i]
		if shell.MatchCommand(pattern, inv) != shell.Matches {
			continue
		}
		run := model.CheckRun{Check: c.Name}
		if c.Subject != "" {
			subjects, known := shell.Subjects(pattern, inv, root)
			run.SubjectUnknown = !known
			for _, subject := range subjects {
				run.Subjects = append(run.Subjects, subjectKey(subject))
			}
		}
		return run, true
	}
	return model.CheckRun{}, false
}

// placed fills in what the rest of the command line does to a run's exit status and output.
func (g *Gate) placed(run model.CheckRun, effects *model.Effects, step int) model.CheckRun {
	inv := &effects.Invocations[step]
	run.Step = step
	run.Command = brief(strings.TrimSpace(inv.Program + " " + strings.Join(inv.Args, " ")))
	run.StatusMasked = !inv.Flow.ZeroMeansSuccess
	run.StatusShared = slices.ContainsFunc(effects.Invocations[step+1:], func(later model.Invocation) bool {
		return !cannotFail(later.Program) && !starts(inv, &later)
	})
	switch help := slices.IndexFunc(inv.Args, asksForHelp); {
	case help >= 0:
		run.Void = voidOption(inv.Args[help])
	case inv.Flow.Background:
		run.Void = "it was left running in the background"
	case effects.Unparsed != "":
		run.Void = "its command line could not be read"
	}
	run.OutputDoubt, run.OutputFiltered = g.check(run.Check).outputDoubt(effects, step)
	return run
}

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
		return "its output went to a file, out of sight", false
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

var resultWords = lazy(`(?:\d|%\w) (?:passed|passing)|\bok\s+\S+\s+(?:\d|\(cached|%)|--- PASS|Ran \S+ tests? in|test result:|Tests run:|[#ℹ] pass|BUILD SUCCESS|<testsuite|DONE \d`)

func isPipedTo(effects *model.Effects, inv *model.Invocation) bool {
	return slices.ContainsFunc(effects.Invocations, func(source model.Invocation) bool {
		return slices.ContainsFunc(source.Flow.PipedTo, func(i int) bool { return &effects.Invocations[i] == inv })
	})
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

// printsFiles reports whether a command's output holds file contents, other than a check's own log.
func printsFiles(effects *model.Effects, runs []model.CheckRun) bool {
	for _, read := range effects.Reads {
		if read.Invocation >= 0 && isPrinter(effects.Invocations[read.Invocation].Program) &&
			!slices.ContainsFunc(runs, func(run model.CheckRun) bool { return isOwnLog(effects, run.Step, read.Path) }) {
			return true
		}
	}
	for i := range effects.Invocations {
		inv := &effects.Invocations[i]
		switch {
		case inv.Program == "git" && len(inv.Operands) > 0:
			if gitShowsFiles(inv.Operands[0]) || slices.ContainsFunc(inv.Args, isPatchOption) {
				return true
			}
		case inv.Program == "rg" || isPrinter(inv.Program):
			if !isPipedTo(effects, inv) && len(runs) == 0 {
				return true
			}
		}
	}
	return false
}

var (
	gitShowsFiles = wordSet(`diff show blame annotate grep cat-file format-patch range-diff`)
	isPatchOption = wordSet(`-p --patch`)
)

func observeWrites(facts *model.ActionFacts, action model.Action, effects *model.Effects) {
	detailed := false
	add := func(file string, detail model.WriteDetail) {
		facts.Writes, facts.WriteDetails = append(facts.Writes, file), append(facts.WriteDetails, detail)
		detailed = detailed || detail != model.WriteDetail{}
	}
	for i := range effects.Writes {
		write := &effects.Writes[i]
		file := storable(write.Path)
		if write.Certainty == model.Unknown || len(file) > maxPathBytes && !outsideWorkspace(file) {
			file = anywhere
		}
		if outsideWorkspace(file) || isBookkeeping(file) {
			continue
		}
		detail := model.WriteDetail{Step: stepOf(write, effects), Kind: kindOf(write, action, effects)}
		if run := slices.IndexFunc(facts.Runs, func(run model.CheckRun) bool {
			return len(effects.Invocations) > 0 && (write.Invocation < 0 && isLog(file) || carriesOutput(effects, run.Step, write.Invocation))
		}); run >= 0 {
			// A check's own log is no change to the work, and its other output does not make it stale.
			if isLog(file) {
				continue
			}
			if detail.Step = facts.Runs[run].Step; languageOf(file) != "" && write.Certainty == model.Exact {
				detail.Step = model.UnorderedStep
			}
		}
		add(file, detail)
		facts.Markers = appendMarkers(facts.Markers, file, write, detail.Kind, effects)
	}
	if effects.Unparsed != "" || len(facts.Writes) > maxWrites {
		facts.Writes, facts.WriteDetails = nil, nil
		add(anywhere, model.WriteDetail{Step: model.UnorderedStep})
	}
	if !detailed {
		facts.WriteDetails = nil
	}
}

func stepOf(write *model.Target, effects *model.Effects) int {
	switch {
	case len(effects.Invocations) == 0:
		return 0
	case write.Invocation < 0 || effects.Invocations[write.Invocation].Flow.Background:
		return model.UnorderedStep
	default:
		return write.Invocation
	}
}

func kindOf(write *model.Target, action model.Action, effects *model.Effects) model.WriteKind {
	if write.Certainty != model.Exact && !(write.Removes && write.Certainty == model.Pattern) {
		return ""
	}
	var program, subcommand string
	if write.Invocation >= 0 {
		inv := &effects.Invocations[write.Invocation]
		if program = inv.Program; program == "git" && len(inv.Operands) > 0 {
			subcommand = inv.Operands[0]
		}
	}
	switch {
	case write.Removes && (program == "mv" || subcommand == "mv"):
		return model.WriteMoves
	case write.Removes:
		return model.WriteRemoves
	case write.Appends:
		return ""
	case action.Tool == model.ToolWrite, subcommand == "checkout", subcommand == "restore",
		program == "cat", program == "echo", program == "printf", program == "tee":
		return model.WriteReplaces
	default:
		return ""
	}
}
