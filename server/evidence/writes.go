package evidence

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence/runners"
	"github.com/charter-governance/charter/server/model"
)

func observeWrites(facts *model.ActionFacts, action model.Action, effects *model.Effects) {
	detailed, left := false, markerBudget{maxMarkerBytes, maxMarkerBytes}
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
		facts.Markers = appendMarkers(facts.Markers, file, write, detail.Kind, effects, &left)
	}
	for step := range effects.Invocations {
		if inv := &effects.Invocations[step]; rewritesByName(inv) && !outsideWorkspace(inv.Cwd) {
			add(anywhere, model.WriteDetail{Step: step})
		}
	}
	if effects.Unparsed != "" || len(facts.Writes) > maxWrites {
		facts.Writes, facts.WriteDetails = nil, nil
		add(anywhere, model.WriteDetail{Step: model.UnorderedStep})
	}
	if !detailed {
		facts.WriteDetails = nil
	}
}

var (
	isRewritingVerb = wordSet(`fmt format reformat fix autofix gen generate codegen regenerate tidy apply patch bump`)
	isRewritingTask = wordSet(`lint:fix lint_fix lint-fix ktlintformat`)
	checkingName    = model.LazyRegexp(`(?i)check|test|verify|diff|dry`)
)

// rewritesByName reports whether a task or a script, into which nobody can see, is named for
// changing files: make fmt, npm run lint:fix, ./generate.sh.
func rewritesByName(inv *model.Invocation) bool {
	var names []string
	switch tasks := runners.TaskNames(inv); {
	case !inv.Opaque || slices.Contains(inv.Args, "--check"):
	case len(tasks) > 0:
		names = tasks
	case inv.Program == "pre-commit":
		return slices.Contains(inv.Operands, "run")
	case runners.IsInterpreter(inv.Program) || inv.Program == "node":
		script, _ := runners.ScriptOf(inv.Args)
		names = []string{path.Base(script)}
	case path.Ext(inv.Program) != "":
		names = []string{inv.Program}
	}
	return slices.ContainsFunc(names, func(name string) bool { return isRewritingName(name) && !checkingName().MatchString(name) })
}

func isRewritingName(name string) bool {
	name = strings.ToLower(name)
	verb := name
	if end := strings.IndexAny(name, ":_.-"); end >= 0 {
		verb = name[:end]
	}
	return isRewritingVerb(verb) || isRewritingTask(name) || strings.HasSuffix(name, "spotlessapply") || strings.HasSuffix(name, "spotless:apply")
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
	if write.Certainty != model.Exact && (!write.Removes || write.Certainty != model.Pattern) {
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
	case program == "mkdir":
		return model.WriteMakesFolder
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
