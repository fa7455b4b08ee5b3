package cli

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/cmd/charter/internal/preview"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/model"
)

// What fits a screen.
const (
	previewWidth     = 100
	previewRuleLines = 10
	previewModeLines = 4
)

func (req *previewRequest) print(out *printer, r *preview.Report) {
	switch {
	case len(r.Sessions) == 0 && len(req.paths) == 0:
		out.linef("There are no past sessions of Claude Code or Codex in:")
		for _, folder := range hook.HistoryFolders() {
			out.linef("  %s", folder)
		}
		printNotJudged(out, r)
		out.linef("Next: name a transcript or a folder of them, as in: charter preview PATH")
		return
	case len(r.Sessions) == 0:
		out.linef("These transcripts hold no tool call or closing message to judge.")
		printNotJudged(out, r)
		return
	}
	var sessions []string
	for _, host := range hook.Hosts() {
		if n := r.Sessions[host]; n > 0 {
			sessions = append(sessions, model.Count(n, host.Title()+" session"))
		}
	}
	days := slices.Compact([]string{r.From.Local().Format(time.DateOnly), r.To.Local().Format(time.DateOnly)})
	out.linef("%s%s, judged by %s.", strings.Join(sessions, " and "), ifSet(!r.From.IsZero(), ", "+strings.Join(days, " to ")), req.rulesName())
	if req.Only != "" {
		req.printOneRule(out, r)
		printNotJudged(out, r)
		return
	}
	out.linef("")
	out.linef("%s", callsSummary(r))
	if r.Uncertain > 0 {
		out.linef("Perhaps %d fewer: that depends on files and uncommitted work, which transcripts do not show.", r.Uncertain)
	}
	req.printGroups(out, r.Rules, previewRuleLines)
	out.linef("")
	rejected, unverified := r.Outcomes[string(model.Rejected)], r.Outcomes[preview.Unverified]
	out.linef("Of %s, Charter would have sent back %s%s.", model.Count(r.ClosingMessages, "closing message"), numberOrNone(rejected),
		ifSet(unverified > 0, fmt.Sprintf(" and marked %d as unverified", unverified)))
	req.printGroups(out, r.FailureModes, previewModeLines)
	out.linef("")
	printNotJudged(out, r)
	req.printNextSteps(out, r)
}

func numberOrNone(n int) string { return either(n == 0, "none", number(n)) }

func callsSummary(r *preview.Report) string {
	warned := r.Effects[string(model.Warn)]
	stopped := -warned
	for _, n := range r.Effects {
		stopped += n
	}
	return fmt.Sprintf("Of %s, Charter would have stopped %s%s%s.", model.Count(r.Calls, "tool call"), numberOrNone(stopped),
		ifSet(r.Refused > 0, fmt.Sprintf(" (%d refused at the time)", r.Refused)), ifSet(warned > 0, fmt.Sprintf(" and warned of %d", warned)))
}

// printGroups shares the lines among the groups, and only names those for which none are left.
func (req *previewRequest) printGroups(out *printer, groups []*preview.Group, lines int) {
	listed, examples := len(groups), req.Examples
	if !req.everyRule && listed > 0 {
		listed, examples = min(listed, lines/2), max(1, lines/listed-1)
	}
	for _, group := range groups[:listed] {
		out.linef("%s", model.ClipChars(groupTitle(group), previewWidth))
		for _, e := range group.Examples[:min(examples, len(group.Examples))] {
			where := fmt.Sprintf("       %s  %s  %s", exampleTime(e, time.DateOnly), model.ClipChars(path.Base(cmp.Or(e.Project, "-")), 20), exampleNotes(e, "%s "))
			out.linef("%s%s", where, model.ClipLine(e.Text, previewWidth-len([]rune(where))))
		}
	}
	line := ""
	for _, group := range groups[listed:] {
		item := fmt.Sprintf("%d %s", group.Count, groupName(group))
		if line != "" && len(line)+len(item) > previewWidth-10 {
			out.linef("  and %s", line)
			line = ""
		}
		line += ifSet(line != "", ", ") + item
	}
	if line != "" {
		out.linef("  and %s", line)
	}
}

func groupName(g *preview.Group) string {
	return cmp.Or(g.Name, g.ID+" ("+g.Effect+ifSet(g.Shadow, ", in shadow")+")")
}

func groupTitle(g *preview.Group) string {
	return fmt.Sprintf("%5d  %s%s", g.Count, groupName(g), ifSet(g.Description != "", ": "+g.Description))
}

func exampleTime(e preview.Example, layout string) string {
	return either(e.Time.IsZero(), "undated", e.Time.Local().Format(layout))
}

func exampleNotes(e preview.Example, format string) string {
	return ifSet(e.Uncertain, fmt.Sprintf(format, "(perhaps)")) + ifSet(e.Refused, fmt.Sprintf(format, "(refused)"))
}

func placeName(p preview.Place) string { return p.File + ifSet(p.Line > 0, ":"+number(p.Line)) }

func (req *previewRequest) printOneRule(out *printer, r *preview.Report) {
	groups := slices.Concat(r.Rules, r.FailureModes)
	if len(groups) == 0 {
		out.linef("%s matched nothing in %s and %s.", req.Only, model.Count(r.Calls, "tool call"), model.Count(r.ClosingMessages, "closing message"))
	}
	for _, group := range groups {
		out.linef("")
		out.linef("%s", strings.TrimSpace(groupTitle(group)))
		for _, e := range group.Examples {
			out.section(fmt.Sprintf("%s, %s%s", exampleTime(e, "2006-01-02 15:04"), cmp.Or(e.Project, "no folder"), exampleNotes(e, " %s")), cmp.Or(e.Text, "(no text)"))
			out.linef("  Why:   %s", strings.Join(strings.Fields(e.Reason), " "))
			out.linef("  Where: %s", placeName(e.Place))
		}
	}
}

func printNotJudged(out *printer, r *preview.Report) {
	for _, omitted := range r.NotJudged {
		place := omitted.Places[0]
		place.File = path.Base(place.File)
		out.linef("Not judged: %s (%s%s).", omitted.Summary, ifSet(omitted.Count > 1, "first: "), placeName(place))
	}
}

func (req *previewRequest) printNextSteps(out *printer, r *preview.Report) {
	if groups := slices.Concat(r.Rules, r.FailureModes); len(groups) > 0 {
		out.linef("To see every case of one, with the reasons, add: --rule %s", shellQuote(groups[0].ID))
	}
	if req.dir != "" {
		out.linef("Next: to put these rules in force, run: charter apply %s", strings.Join(req.applyArguments(), " "))
		return
	}
	host := slices.MaxFunc(hook.Hosts(), func(a, b hook.Host) int { return cmp.Compare(r.Sessions[a], r.Sessions[b]) })
	out.linef("Next: start `charter serve`, then run `charter install %s` in a project.", host)
}

func (req *previewRequest) applyArguments() []string {
	words := []string{shellQuote(req.dir)}
	for _, root := range req.includes {
		words = append(words, "--include", shellQuote(root))
	}
	if req.Fleet != cmp.Or(envFleet(), server.DefaultFleet) {
		words = append(words, "--fleet", shellQuote(req.Fleet))
	}
	return words
}
