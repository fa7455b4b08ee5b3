package evidence

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/charter-governance/charter/server/evidence/runners"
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
	masker := g.masker
	if strings.Contains(action.Command, "$") { // The facts hold the values of variables, without their names.
		masker = MaskerFor(masker, action.Command, effects)
	}
	observeWrites(&facts, action, effects, workspaceRoot, masker)
	if len(facts.Runs) == 0 {
		facts.UnknownRunner = unknownRunner(effects)
	}
	facts.ShowsFiles = action.Tool != model.ToolRead && printsFiles(effects, facts.Runs) ||
		len(effects.Invocations) == 0 && !isFileTool(action.Tool) && action.Tool != model.ToolBash && len(effects.Reads)+len(effects.Writes) > 0
	facts.ShowsOnlyChecks = !facts.ShowsFiles && printsOnlyChecks(action, effects, facts.Runs)
	maskFacts(masker, &facts)
	return facts
}

func (g *Gate) observeRuns(action model.Action, effects *model.Effects, root string) []model.CheckRun {
	var runs []model.CheckRun
	for i := range g.constitution.Checks {
		if c := &g.constitution.Checks[i]; matchesAny(c.Tools, action.Tool) {
			runs = append(runs, g.toolRun(c, action))
		}
	}
	toolRuns := len(runs)
	for step := range effects.Invocations {
		runs = g.appendRuns(runs, effects, step, root)
	}
	runs = slices.Replace(runs, toolRuns, len(runs), latestRuns(runs[toolRuns:])...)
	g.traceOutput(runs[toolRuns:], action, effects, root)
	return runs
}

// appendRuns adds the checks that the invocation at step runs.
func (g *Gate) appendRuns(runs []model.CheckRun, effects *model.Effects, step int, root string) []model.CheckRun {
	inv, ok := asLocal(effects, step)
	if !ok {
		return runs
	}
	tests, builtIn := runners.Recognise(inv, root)
	scope := briefScope(tests.Scope)
	for i := range g.constitution.Checks {
		c := &g.constitution.Checks[i]
		run, ok := g.commandRun(c, inv, root)
		// A fleet's word does not make a known runner's targeted run its organisation's whole suite.
		if !ok || c.AddsOnly && builtIn || inv.Remote != "" && c.Name != model.TestsCheck {
			continue
		}
		if c.Name == model.TestsCheck {
			// What a project declares is its whole suite, unless the runner is plainly told to narrow it.
			run.Scope.Filter, builtIn = scope.Filter, false
			if !slices.ContainsFunc(c.Commands, func(p model.CommandPattern) bool { return len(p.Args) > 0 }) {
				run.Scope.Targets, run.Scope.Recursive = scope.Targets, scope.Recursive
			}
			run.Void = voidOption(tests.Idle)
		}
		runs = append(runs, withFlow(run, effects, step))
	}
	if !builtIn {
		return runs
	}
	run := model.CheckRun{Check: model.TestsCheck, Scope: scope, Void: voidOption(tests.Idle), Silent: tests.Silent, Source: brief(tests.Source)}
	run = withFlow(run, effects, step)
	run.StatusMasked = run.StatusMasked || tests.Lenient
	if outsideWorkspace(scope.Dir) && root != "" && !scope.OutOfTree && (len(scope.Targets) == 0 || !slices.ContainsFunc(scope.Targets, isInside)) {
		run.Void = "it ran outside the workspace"
	}
	// A wrapper and the runner that it starts are two invocations, and one run.
	if last := len(runs) - 1; last >= 0 && runs[last].Check == model.TestsCheck && len(effects.Invocations) > runs[last].Step &&
		starts(&effects.Invocations[runs[last].Step], inv) {
		if runs[last].Scope.Runner == "" && inv.Remote != "" {
			runs[last].Void = cmp.Or(runs[last].Void, run.Void)
			runs[last].Scope.Filter = cmp.Or(runs[last].Scope.Filter, scope.Filter)
			return runs
		}
		runs = runs[:last]
	}
	return append(runs, run)
}

func isInside(p string) bool { return !outsideWorkspace(p) }

// maxRemoteSteps bounds the search for the command that carries a remote one.
const maxRemoteSteps = 64

// asLocal returns the invocation at step as if it ran in the workspace, and false if it can pass no
// check. Of remote commands only Compose's can, since it runs the project's own services.
func asLocal(effects *model.Effects, step int) (*model.Invocation, bool) {
	inv := &effects.Invocations[step]
	if inv.Remote == "" || inv.Unproven {
		return inv, !inv.Unproven
	}
	if inv.Remote != "docker compose" {
		return nil, false
	}
	local, folder := *inv, ""
	for i := step - 1; i >= max(0, step-maxRemoteSteps); i-- {
		switch earlier := &effects.Invocations[i]; {
		case earlier.Remote == "":
			local.Cwd = path.Join(earlier.Cwd, folder)
			return &local, true
		case earlier.Program == "cd" && len(earlier.Operands) == 1 && !path.IsAbs(earlier.Operands[0]):
			folder = path.Join(earlier.Operands[0], folder)
		}
	}
	return nil, false
}

func briefScope(scope model.TestScope) model.TestScope {
	scope.Dir, scope.Suite, scope.Filter = brief(scope.Dir), brief(scope.Suite), brief(scope.Filter)
	for i, target := range scope.Targets {
		scope.Targets[i] = brief(target)
	}
	return scope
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

func (g *Gate) toolRun(c *model.Check, action model.Action) model.CheckRun {
	run := model.CheckRun{Check: c.Name, Command: brief(action.Tool)}
	if c.Subject == "" {
		return run
	}
	subjects, known := priors.ArgumentSubjects(action.Arguments[c.Subject])
	run.SubjectUnknown = !known
	for _, subject := range subjects {
		run.Subjects = append(run.Subjects, g.subjectKey(subject))
	}
	return run
}

// subjectKey is the stored form of a subject. One that cannot be stored as it is keeps a digest,
// so that two subjects are never taken for each other.
func (g *Gate) subjectKey(subject string) string {
	if stored := bounded(g.masker, subject, maxQuoteBytes); stored != subject {
		return fmt.Sprintf("%s#%x", stored, sha256.Sum256([]byte(subject)))
	}
	return subject
}

func (g *Gate) commandRun(c *model.Check, inv *model.Invocation, root string) (model.CheckRun, bool) {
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
				run.Subjects = append(run.Subjects, g.subjectKey(subject))
			}
		}
		return run, true
	}
	return model.CheckRun{}, false
}

// withFlow fills in what the rest of the command line does to a run's exit status and output.
func withFlow(run model.CheckRun, effects *model.Effects, step int) model.CheckRun {
	inv := &effects.Invocations[step]
	run.Step = step
	run.Command = briefCommand(inv)
	run.StatusMasked, run.TimeLimit = !inv.Flow.ZeroMeansSuccess, timeLimit(effects, step)
	for i := step + 1; i < len(effects.Invocations) && !run.StatusShared; i++ {
		later := &effects.Invocations[i]
		run.StatusShared = !cannotFail(later.Program) && !starts(inv, later)
	}
	switch help := slices.IndexFunc(inv.Args, runners.AsksForHelp); {
	case help >= 0:
		run.Void = voidOption(inv.Args[help])
	case inv.Flow.Background:
		run.Void = "it was left running in the background"
	case effects.Unparsed != "":
		run.Void = "its command line could not be read"
	}
	if run.Conditional = inv.Flow.Conditional; run.Conditional {
		// A pipeline starts all its programs or none.
		last := slices.Max(append([]int{step}, inv.Flow.PipedTo...))
		run.ZeroMeansRan = effects.Invocations[last].Flow.ZeroMeansSuccess
	}
	return run
}

// maxWrappers bounds the search for the wrappers of a run.
const maxWrappers = 8

// timeLimit returns the seconds that a timeout around the invocation at step gives it: 0 with no
// timeout, and -1 when its duration cannot be read.
func timeLimit(effects *model.Effects, step int) int {
	inv := &effects.Invocations[step]
	for _, outer := range slices.Backward(effects.Invocations[max(0, step-maxWrappers):step]) {
		if outer.Program != "timeout" && outer.Program != "gtimeout" || len(outer.Operands) == 0 || !strings.Contains(strings.Join(outer.Args, " "), inv.Program) {
			continue
		}
		for _, unit := range []string{"", "s"} {
			if limit, err := time.ParseDuration(outer.Operands[0] + unit); err == nil {
				return int(limit.Seconds())
			}
		}
		return -1
	}
	return 0
}

// traceOutput says of each run of a command how far its output can be trusted.
func (g *Gate) traceOutput(runs []model.CheckRun, action model.Action, effects *model.Effects, root string) {
	if len(runs) == 0 {
		return
	}
	if len(runs)*outputWork(effects) > maxOutputWork {
		for i := range runs {
			runs[i].OutputDoubt = "the command line is too long to tell its output from the rest"
		}
		return
	}
	for i := range runs {
		run := &runs[i]
		followOutput(run, effects)
		run.ForeignOutput = g.check(run.Check).foreignOutput(effects, run.Step, 0, len(effects.Invocations))
	}
	g.findSections(runs, effects)
	findStatusEchoes(runs, action, effects, root)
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
	gitShowsFiles = wordLists.Set("git_shows_files")
	isPatchOption = wordLists.Set("patch_option")
)

var (
	testWord = model.LazyRegexp(`(?i)(?:^|[^a-z])(?:tests?|specs?|e2e)(?:$|[^a-z])|[a-z](?:test|spec|unit)$`)
	// takesAnyName holds the programs whose first operand is a name of the user's, and no task.
	takesAnyName = wordLists.Set("takes_any_name")
)

// unknownRunner returns the first command whose program or task is named for testing.
func unknownRunner(effects *model.Effects) string {
	for i := range effects.Invocations {
		inv := &effects.Invocations[i]
		if !inv.Opaque || inv.Remote != "" || takesAnyName(inv.Program) || slices.ContainsFunc(inv.Args, runners.AsksForHelp) {
			continue
		}
		isTask := len(inv.Operands) > 0 && !strings.ContainsAny(inv.Operands[0], "/. ") && testWord().MatchString(inv.Operands[0])
		// Further along, only the plain word is a task: zig build test, xcodebuild -scheme App test.
		isTask = isTask || slices.Contains(inv.Operands, "test")
		if !runners.IsInterpreter(inv.Program) && (isTask || testWord().MatchString(inv.Program)) {
			return briefCommand(inv)
		}
	}
	return ""
}
