package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
)

// How much of a long text is stored, in bytes.
const (
	excerptHeadBytes = 2 << 10
	excerptTailBytes = 6 << 10
)

var (
	isFileTool   = wordLists.Set("file_tool")
	printsNoData = wordLists.Set("prints_no_data")
	// listsVariables matches the declarations that print, which are no invocations.
	listsVariables = model.LazyRegexp(`\b(?:declare|typeset|readonly|export)[ \t]*(?:$|[-;&|)>\n'"])`)
)

func showsFiles(decision *model.Decision) bool {
	return decision.Facts.ShowsFiles || isFileTool(decision.Action.Tool) || strings.Contains(decision.Action.Tool, "read_") && strings.Contains(decision.Action.Tool, "file")
}

// Excerpt returns what is stored of an action's output. That is nothing of file contents and, by default,
// nothing unless all of it comes from checks: no pattern can tell a customer's record or a bare token from other text.
func (g *Gate) Excerpt(decision *model.Decision, output string) string {
	kept := g.constitution.Privacy.Output
	if kept == model.KeepNoOutput || kept != model.KeepAllOutput && !decision.Facts.ShowsOnlyChecks || showsFiles(decision) {
		return ""
	}
	return Ends(g.masker, output)
}

// printsOnlyChecks reports whether an action runs a check, and no other part of it can print data.
func printsOnlyChecks(action model.Action, effects *model.Effects, runs []model.CheckRun) bool {
	if len(runs) == 0 || effects.Unparsed != "" || len(runs)*outputWork(effects) > maxOutputWork {
		return false
	}
	if model.ContainsAny(action.Command, "declare", "typeset", "readonly", "export") && listsVariables().MatchString(action.Command) {
		return false
	}
	ofCheck := make([]bool, len(effects.Invocations))
	for _, run := range runs {
		if run.Step < 0 || run.Step >= len(ofCheck) {
			continue // A tool's run has no invocation.
		}
		for i := max(0, run.Step-maxWrappers); i <= run.Step; i++ {
			ofCheck[i] = ofCheck[i] || i == run.Step || starts(&effects.Invocations[i], &effects.Invocations[run.Step])
		}
		readers, _ := readersOf(effects, run.Step)
		for _, i := range readers {
			program := effects.Invocations[i].Program
			ofCheck[i] = ofCheck[i] || isPrinter(program) || keepsEnding(program) || dropsLines(program) || program == "wc"
		}
	}
	// An argument has lost the sign of a variable whose value the line sets, so the line itself is asked.
	variables := strings.Count(action.Command, "$") - strings.Count(action.Command, "$?") - strings.Count(action.Command, "${PIPESTATUS")
	toTerminal := model.ContainsAny(action.Command, ">&2", "/dev/std", "/dev/tty", "/dev/fd/")
	for i := range effects.Invocations {
		if inv := &effects.Invocations[i]; !ofCheck[i] && (!inv.Flow.OutputHidden || toTerminal) && mayPrintData(inv, variables > 0) {
			return false
		}
	}
	return true
}

func mayPrintData(inv *model.Invocation, hasVariables bool) bool {
	traces := slices.ContainsFunc(inv.Args, func(arg string) bool {
		return arg == "xtrace" || strings.HasPrefix(arg, "-") && strings.Contains(arg, "x") && !strings.Contains(arg, " ")
	})
	switch inv.Program {
	case "echo", "printf":
		return hasVariables || inv.Unresolved && !strings.Contains(strings.Join(inv.Args, " "), "$")
	case "set":
		return len(inv.Args) == 0 || traces
	case "sh", "bash", "zsh": // What the script runs is listed after the shell.
		return traces || !slices.ContainsFunc(inv.Args, func(arg string) bool { return arg == "-c" || arg == "-lc" || arg == "-ec" })
	default:
		return !printsNoData(inv.Program)
	}
}

// Ends returns the head and tail of a text, masked and fit for Postgres.
func Ends(masker *mask.Masker, output string) string {
	clean := func(text string) string { return masker.Secrets(storable(stripColour(text))) }
	// Each end is masked with a margin, so that a credential which straddles the cut is still recognised.
	const margin = maxValueBytes
	if len(output) <= excerptHeadBytes+excerptTailBytes+2*margin {
		if output = clean(output); len(output) <= excerptHeadBytes+excerptTailBytes {
			return output
		}
		return joinEnds(output, output, len(output))
	}
	return joinEnds(clean(output[:excerptHeadBytes+margin]), clean(output[len(output)-excerptTailBytes-margin:]), len(output))
}

func joinEnds(head, tail string, size int) string {
	head, tail = head[:min(len(head), excerptHeadBytes)], tail[max(0, len(tail)-excerptTailBytes):]
	return fmt.Sprintf("%s\n[… cut from %d bytes …]\n%s", strings.ToValidUTF8(head, ""), size, strings.ToValidUTF8(tail, ""))
}
