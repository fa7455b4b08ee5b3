package evidence

import (
	"context"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// findSections bounds each test run's output by the headings that the command line prints around
// it, as in `go test ./a | tail; echo ---; go test ./... | tail`.
func (g *Gate) findSections(runs []model.CheckRun, effects *model.Effects) {
	if len(runs) == 0 || len(runs) == 1 && runs[0].ForeignOutput == "" {
		return
	}
	headings, totals := make([]model.Heading, len(effects.Invocations)), map[uint32]int{}
	for i := range effects.Invocations {
		if text := headingText(&effects.Invocations[i]); text != "" {
			totals[hash(text)]++
			headings[i] = model.Heading{Hash: hash(text), Nth: totals[hash(text)]}
		}
	}
	for i := range headings {
		headings[i].Total = totals[headings[i].Hash]
	}
	for i := range runs {
		run := &runs[i]
		if run.Check != model.TestsCheck || len(headings) == 0 {
			continue
		}
		var section model.OutputSection
		readers, _ := readersOf(effects, run.Step)
		from, to := run.Step, slices.Max(append(readers, run.Step))+1
		for from > 0 && headings[from-1].Nth == 0 {
			from--
		}
		for to < len(headings) && headings[to].Nth == 0 {
			to++
		}
		if from > 0 {
			section.From = headings[from-1]
		}
		if to < len(headings) {
			section.To = headings[to]
		}
		if g.check(run.Check).foreignOutput(effects, run.Step, from, to) == "" {
			run.Section = section
		}
	}
}

// headingText returns the one line that an echo is known to print, if it does.
func headingText(inv *model.Invocation) string {
	text := strings.TrimSpace(strings.Join(inv.Args, " "))
	if inv.Program != "echo" || inv.Unresolved || inv.Flow.OutputHidden || len(inv.Flow.PipedTo) > 0 ||
		strings.ContainsAny(text, "\n\\") || len(inv.Args) > 1 && isEchoOption(inv.Args[0]) {
		return ""
	}
	return text
}

var isEchoOption = wordLists.Set("echo_option")

// cutSection returns the output between two headings, unless either is not there as often as it was printed.
func cutSection(output string, section model.OutputSection) (string, bool) {
	start, end, at := 0, len(output), 0
	var froms, tos int
	for line := range strings.Lines(output) {
		h := hash(strings.TrimSpace(line))
		if h == section.To.Hash {
			if tos++; tos == section.To.Nth {
				end = at
			}
		}
		if at += len(line); h == section.From.Hash {
			if froms++; froms == section.From.Nth {
				start = at
			}
		}
	}
	if section == (model.OutputSection{}) || froms != section.From.Total || tos != section.To.Total || start > end {
		return "", false
	}
	return output[start:end], true
}

// statusEcho matches a statement that prints the last exit status amid plain text.
var statusEcho = model.LazyRegexp(`[;\n]\s*echo +"?(` + plainText + `)\$(\?|\{PIPESTATUS\[0\]\})(` + plainText + `)"? *(?:$|[;\n]|&&)`)

const (
	plainText = "[^\"'$`\\\\;&|<>\n]{0,64}"
	// These bound how often a command is analysed again, and how long it may be.
	maxStatusEchoes = 4
	maxEchoingBytes = 4 << 10
	statusMark      = "$?"
)

// findStatusEchoes notes the test runs whose hidden status the command prints, as `pytest > log; echo "exit $?"` does.
func findStatusEchoes(runs []model.CheckRun, action model.Action, effects *model.Effects, root string) {
	command := action.Command
	if action.Tool != model.ToolBash || len(command) > maxEchoingBytes || len(effects.Invocations) > maxRuns || !model.ContainsAny(command, statusMark, "PIPESTATUS") ||
		!slices.ContainsFunc(runs, func(run model.CheckRun) bool { return run.StatusMasked }) {
		return
	}
	for _, m := range statusEcho().FindAllStringSubmatchIndex(command, maxStatusEchoes) {
		// The echo prints what the command would exit with if it ended there.
		action.Command = command[:m[0]]
		before := shell.Analyze(context.Background(), action, root, nil)
		at := len(before.Invocations)
		if before.Unparsed != "" || at >= len(effects.Invocations) {
			continue
		}
		if echo := &effects.Invocations[at]; echo.Program != "echo" || echo.Flow.OutputHidden || echo.Flow.Conditional {
			continue
		}
		for i := range runs {
			run := &runs[i]
			if run.Check != model.TestsCheck || run.Step >= at || !run.StatusMasked || effects.Invocations[run.Step].Flow.ZeroMeansSuccess {
				continue
			}
			flow := before.Invocations[run.Step].Flow
			proves := flow.ZeroMeansSuccess && (command[m[4]:m[5]] == "?" || run.Step == at-1 && !isPipedTo(&before, &before.Invocations[run.Step]))
			if command[m[4]:m[5]] != "?" && len(flow.PipedTo) > 0 {
				proves = flow.PipedTo[0] == run.Step+1 && slices.Max(flow.PipedTo) == at-1 &&
					before.Invocations[at-1].Flow.ZeroMeansSuccess && !isPipedTo(&before, &before.Invocations[run.Step])
			}
			if proves && run.StatusEcho == "" {
				run.StatusEcho = brief(oneLine(command[m[2]:m[3]] + statusMark + command[m[6]:m[7]]))
			}
		}
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// echoedStatus finds the status in the lines that fit a StatusEcho. They must agree.
func echoedStatus(output, template string) (status int, found bool) {
	prefix, suffix, _ := strings.Cut(template, statusMark)
	for line := range strings.Lines(output) {
		rest, starts := strings.CutPrefix(oneLine(line), prefix)
		digits, ends := strings.CutSuffix(rest, suffix)
		if !starts || !ends || digits == "" || len(digits) > 3 || strings.Trim(digits, "0123456789") != "" {
			continue
		}
		if found && number(digits) != status {
			return 0, false
		}
		status, found = number(digits), true
	}
	return status, found
}
