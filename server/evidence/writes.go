package evidence

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence/runners"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
)

func observeWrites(facts *model.ActionFacts, action model.Action, effects *model.Effects, root string, masker *mask.Masker) {
	left, names := markerBudget{maxMarkerBytes, maxMarkerBytes}, nameBudget{maxNameText, maxActionNames}
	syncs := isLoneSync(effects)
	if root == "" {
		action.Cwd = storable(action.Cwd)
		if facts.Rootless = true; path.IsAbs(action.Cwd) && len(action.Cwd) <= maxPathBytes && masker.Secrets(action.Cwd) == action.Cwd {
			facts.Base = path.Clean(action.Cwd)
		}
	}
	add := func(file string, detail model.WriteDetail) {
		facts.Writes, facts.WriteDetails = append(facts.Writes, file), append(facts.WriteDetails, detail)
	}
	for i := range effects.Writes {
		write := &effects.Writes[i]
		file := storable(write.Path)
		// A path that cannot be stored as it is stands for any, so that it still makes a pass stale.
		if write.Certainty == model.Unknown || mayBeInside(facts, file) && (len(file) > maxPathBytes || masker.Secrets(file) != file) {
			file = anywhere
		}
		if !mayBeInside(facts, file) || isBookkeeping(file) {
			noteOtherWrite(facts, write, action, effects, masker)
			continue
		}
		detail := model.WriteDetail{Step: stepOf(write, effects), Kind: kindOf(write, action, effects), Extent: extentOf(write, effects)}
		if detail.Kind == model.WriteSyncs && !syncs {
			detail.Kind = ""
		}
		detail.Makes = detail.Extent == model.ExtentFile && makesFile(write, action, effects)
		names.note(&detail, file, write.Text)
		if run := slices.IndexFunc(facts.Runs, func(run model.CheckRun) bool {
			return len(effects.Invocations) > 0 && (write.Invocation < 0 && isLog(file) || carriesOutput(effects, run.Step, write.Invocation))
		}); run >= 0 {
			// A check's own log is no change to the work, and its other output does not make it stale.
			if isLog(file) {
				noteOtherWrite(facts, write, action, effects, masker)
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
		if inv := &effects.Invocations[step]; rewritesByName(inv) && (inv.Remote == "" && mayBeInside(facts, inv.Cwd) || strings.HasPrefix(inv.Remote, "docker")) {
			add(anywhere, model.WriteDetail{Step: step, Extent: model.ExtentTree})
		}
	}
	if effects.Unparsed != "" || len(facts.Writes) > maxWrites {
		facts.Writes, facts.WriteDetails = nil, nil
		add(anywhere, model.WriteDetail{Step: model.UnorderedStep, Extent: model.ExtentTree})
	}
	if len(facts.Writes) == 0 {
		facts.Rootless, facts.Base = false, ""
	}
}

// maxOtherWrites bounds what is kept for people alone.
const maxOtherWrites = 64

// noteOtherWrite keeps a write that is no concern of the gate's. What git does to its own folder is nobody's.
func noteOtherWrite(facts *model.ActionFacts, write *model.Target, action model.Action, effects *model.Effects, masker *mask.Masker) {
	if len(facts.OtherWrites) < maxOtherWrites && (programOf(write, effects) != "git" || !isBookkeeping(write.Path)) {
		facts.OtherWrites = append(facts.OtherWrites, model.OtherWrite{
			Path: bounded(masker, write.Path, maxPathBytes), Kind: kindOf(write, action, effects), Extent: extentOf(write, effects),
		})
	}
}

// mayBeInside reports whether a path may lie in the workspace. With no root, any may, but for
// temporary files when the session is known to work elsewhere.
func mayBeInside(facts *model.ActionFacts, p string) bool {
	return !outsideWorkspace(p) || facts.Rootless && (facts.Base == "" || isTemporary(facts.Base) || !isTemporary(p))
}

func isTemporary(p string) bool {
	return model.HasAnyPrefix(p+"/", "/tmp/", "/var/tmp/", "/var/folders/", "/private/")
}

// writesFiles holds the programs that cannot write a whole folder without being told to recurse.
var writesFiles = wordLists.Set("writes_files")

func extentOf(write *model.Target, effects *model.Effects) model.WriteExtent {
	program := programOf(write, effects)
	switch {
	case write.Certainty != model.Exact && write.Certainty != model.Pattern:
		return model.ExtentLoose
	case write.Recursive:
		return model.ExtentTree
	case program == "" || write.Edits || writesFiles(program) || hasFileSuffix(write.Path):
		return model.ExtentFile
	case program == "cp" && languageOf(write.Path) != "" && !slices.ContainsFunc(effects.Invocations[write.Invocation].Operands, func(operand string) bool {
		return path.Ext(operand) != path.Ext(write.Path)
	}):
		return model.ExtentFile
	default:
		// The analyser takes api.v2 for a file, but mv, cp and git take folders too.
		return model.ExtentTree
	}
}

func programOf(write *model.Target, effects *model.Effects) string {
	if write.Invocation < 0 {
		return ""
	}
	return effects.Invocations[write.Invocation].Program
}

var fillsFiles = wordLists.Set("fills_files")

func makesFile(write *model.Target, action model.Action, effects *model.Effects) bool {
	return write.Certainty == model.Exact && !write.Edits && !write.Appends && !write.Removes && write.OldText == "" &&
		(action.Tool == model.ToolWrite || action.Tool == model.ToolApplyPatch || fillsFiles(programOf(write, effects)))
}

var isSyncVerb = wordLists.Set("sync_verb")

// isLoneSync reports whether one pull, merge or rebase is all that could print "Already up to date".
func isLoneSync(effects *model.Effects) bool {
	syncs := 0
	for i := range effects.Invocations {
		switch inv := &effects.Invocations[i]; {
		case inv.Program == "git" && len(inv.Operands) > 0 && isSyncVerb(inv.Operands[0]):
			syncs++
		case isSpeaker(inv.Program) && model.ContainsAny(strings.Join(inv.Args, " "), "date", "forward"):
			return false
		}
	}
	return syncs == 1 && len(effects.Reads) == 0
}

var upToDate = model.LazyRegexp(`(?m)^(?:Already up.to.date|Current branch \S+ is up to date)\.$`)

var (
	fastForward = model.LazyRegexp(`(?m)^Fast-forward$`)
	gitPull     = model.LazyRegexp(`\bgit pull\b([^;&|\n]*)`)
)

// readSync tells from its result what an action's one pull, merge or rebase did.
func readSync(decision *model.Decision, result model.Result) (isUpToDate, isFastForward bool) {
	if !slices.ContainsFunc(decision.Facts.WriteDetails, func(detail model.WriteDetail) bool { return detail.Kind == model.WriteSyncs }) {
		return false, false
	}
	output := plain(endOf(result.Output))
	// A merge may bring in the agent's own branch, so only a pull is taken for the work of others.
	pull := gitPull().FindStringSubmatch(decision.Action.Command)
	return upToDate().MatchString(output), pull != nil && (strings.Contains(pull[1], "--ff-only") || fastForward().MatchString(output))
}

var onlyFormats = wordLists.Set("only_formats")

// kindByProgram tells the writes of a tool that does one known thing to whatever files it picks.
func kindByProgram(write *model.Target, inv *model.Invocation) model.WriteKind {
	var verb string
	if inv.Program == "git" && len(inv.Operands) > 0 {
		verb = inv.Operands[0]
	}
	namesPaths := slices.ContainsFunc(inv.Args, func(arg string) bool { return arg == "--" || arg == "." || arg == "-p" || arg == "--patch" })
	switch {
	case inv.Program == "mkdir":
		return model.WriteMakesFolder
	case onlyFormats(inv.Program) && (write.Edits || write.Certainty == model.WholeTree) && !slices.Contains(inv.Args, "-r"):
		return model.WriteFormats
	case write.Certainty != model.WholeTree:
		return ""
	case isSyncVerb(verb):
		return model.WriteSyncs
	case (verb == "switch" || verb == "checkout") && write.Path == anywhere && len(inv.Operands) > 1 && !namesPaths:
		return model.WriteSwitchesBranch
	default:
		return ""
	}
}

var (
	isRewritingVerb = wordLists.Set("rewriting_verb")
	isRewritingTask = wordLists.Set("rewriting_task")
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
	if write.Invocation >= 0 {
		if kind := kindByProgram(write, &effects.Invocations[write.Invocation]); kind != "" {
			return kind
		}
	}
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
