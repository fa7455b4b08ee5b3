package evidence

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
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
	if len(facts.Runs) == 0 {
		facts.UnknownRunner = unknownRunner(effects)
	}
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
	toolRuns := len(runs)
	for step := range effects.Invocations {
		inv := &effects.Invocations[step]
		scope, idle, builtIn := recogniseTests(inv, root)
		for i := range g.constitution.Checks {
			c := &g.constitution.Checks[i]
			run, ok := commandRun(c, inv, root)
			// A fleet's word does not make a known runner's targeted run its organisation's whole suite.
			if !ok || c.AddsOnly && builtIn {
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
			runs = append(runs, placed(run, effects, step))
		}
		if builtIn {
			run := placed(model.CheckRun{Check: model.TestsCheck, Scope: scope, Void: voidOption(idle)}, effects, step)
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
	runs = slices.Replace(runs, toolRuns, len(runs), latestRuns(runs[toolRuns:])...)
	g.traceOutput(runs[toolRuns:], effects)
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
	subjects, known := priors.ArgumentSubjects(action.Arguments[c.Subject])
	run.SubjectUnknown = !known
	for _, subject := range subjects {
		run.Subjects = append(run.Subjects, subjectKey(subject))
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
func placed(run model.CheckRun, effects *model.Effects, step int) model.CheckRun {
	inv := &effects.Invocations[step]
	run.Step = step
	run.Command = brief(strings.TrimSpace(inv.Program + " " + strings.Join(inv.Args, " ")))
	run.StatusMasked = !inv.Flow.ZeroMeansSuccess
	for i := step + 1; i < len(effects.Invocations) && !run.StatusShared; i++ {
		later := &effects.Invocations[i]
		run.StatusShared = !cannotFail(later.Program) && !starts(inv, later)
	}
	switch help := slices.IndexFunc(inv.Args, asksForHelp); {
	case help >= 0:
		run.Void = voidOption(inv.Args[help])
	case inv.Flow.Background:
		run.Void = "it was left running in the background"
	case effects.Unparsed != "":
		run.Void = "its command line could not be read"
	}
	return run
}

// traceOutput says of each run of a command how far its output can be trusted.
func (g *Gate) traceOutput(runs []model.CheckRun, effects *model.Effects) {
	if len(runs) == 0 {
		return
	}
	tooLong := len(runs)*outputWork(effects) > maxOutputWork
	for i := range runs {
		if run := &runs[i]; tooLong {
			run.OutputDoubt = "the command line is too long to tell its output from the rest"
		} else {
			run.OutputDoubt, run.OutputFiltered = g.check(run.Check).outputDoubt(effects, run.Step)
		}
	}
}

// printsFiles reports whether a command's output holds file contents, other than a check's own log.
func printsFiles(effects *model.Effects, runs []model.CheckRun) bool {
	if len(runs)*len(effects.Reads)*len(effects.Writes) > maxOutputWork {
		return true
	}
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
			if len(runs) == 0 && !isPipedTo(effects, inv) {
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

var (
	testWord = model.LazyRegexp(`(?i)(?:^|[^a-z])(?:tests?|specs?|e2e)(?:$|[^a-z])|[a-z](?:test|spec|unit)$`)
	// takesAnyName holds the programs whose first operand is a name of the user's, and no task.
	takesAnyName = wordSet(`git gh docker podman kubectl helm psql mysql sqlite3 createdb dropdb pip which man ssh`)
)

// unknownRunner returns the first command whose program or task is named for testing.
func unknownRunner(effects *model.Effects) string {
	for i := range effects.Invocations {
		inv := &effects.Invocations[i]
		if !inv.Opaque || inv.Remote != "" || takesAnyName(inv.Program) || isInterpreter(inv.Program) || slices.ContainsFunc(inv.Args, asksForHelp) {
			continue
		}
		isTask := len(inv.Operands) > 0 && !strings.ContainsAny(inv.Operands[0], "/. ") && testWord().MatchString(inv.Operands[0])
		if isTask || testWord().MatchString(inv.Program) {
			return brief(strings.TrimSpace(inv.Program + " " + strings.Join(inv.Args, " ")))
		}
	}
	return ""
}
