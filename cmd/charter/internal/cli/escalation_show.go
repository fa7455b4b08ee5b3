package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newEscalationShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show one escalation, with the whole action of an open ask",
	}
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		got, err := c.Escalations.GetEscalation(ctx, &charterv1.GetEscalationRequest{Id: args[0]})
		e := got.GetEscalation()
		// An agent must not read a file by asking to overwrite it, nor the files of other sessions.
		if e.GetDetail() != nil && governingAgent(cmd.Flag("data-dir").Value.String()) != nil {
			e.Action, e.Detail, e.Approvable = nil, nil, false
		}
		return out.response(got, err, func() {
			printEscalation(out, e)
			switch {
			case e.GetApprovable() && e.GetShownDigest() != "":
				out.section("To approve exactly this", "charter escalation approve "+e.GetId()+" --digest "+shortDigest(e.GetShownDigest()))
			case e.GetNotApprovableReason() != "":
				out.section("You cannot approve it", e.GetNotApprovableReason())
			}
		})
	})
}

func printEscalation(out *printer, e *charterv1.Escalation) {
	action, detail := e.GetAction(), e.GetDetail()
	out.fields(
		"Escalation", e.GetId(), "Fleet", e.GetFleet(), "Kind", enumName(e.GetKind()), "State", enumName(e.GetState()), "Needs", needs(e),
		"Raised", formatTime(e.GetRaisedAt()), "Session", e.GetSessionId(), "Started by", e.GetStartedBy(), "Agent", e.GetAgent(),
		"Session ended", formatTime(e.GetSessionEndedAt())+ifSet(e.GetLapsesAt() != nil, "; unless it resumes, the ask lapses at "+formatTime(e.GetLapsesAt())),
		"Rules", list(e.GetRuleIds()), "Resolved", ifSet(e.GetResolvedAt() != nil, formatTime(e.GetResolvedAt())+" by "+e.GetResolvedBy()),
		"Reason", e.GetReason(), "Expires", formatTime(e.GetExpiresAt()), "Digest", e.GetShownDigest(),
		"Tool", exactLine(action.GetTool()), "In folder", exactLine(action.GetCwd()), "Path", exactLine(action.GetPath()),
		"Arguments", exactLine(compactStruct(action.GetArguments())),
	)
	out.section("Task", e.GetTask())
	out.section("Votes", joinLines(e.GetVotes(), func(v *charterv1.EscalationVote) string {
		return escapeLine(v.GetPrincipal() + " at " + formatTime(v.GetVotedAt()) + ifSet(v.GetReason() != "", ": "+v.GetReason()) +
			ifSet(v.GetSharesIssuer(), " (one person issued the tokens of this vote and another)"))
	}))
	for _, script := range detail.GetScripts() {
		out.exact("Script "+exactLine(script.GetPath()), script.GetText())
	}
	out.exact("Command", action.GetCommand())
	if !diffHoldsContent(e) {
		out.exact("Content", action.GetContent())
	}
	if len(detail.GetChanges()) == 0 && action.GetOldContent() != action.GetContent() {
		out.exact("Replaces", action.GetOldContent())
	}
	for _, change := range detail.GetChanges() {
		_, hunks, _ := strings.Cut(change.GetDiff(), "\n@@")
		out.exact("Change to "+exactLine(change.GetPath()), "@@"+hunks)
	}
	// What sums the action up comes last, where a long text cannot scroll it away.
	out.section("Paths", joinLines(detail.GetPaths(), func(p *charterv1.TouchedPath) string {
		return fmt.Sprintf("%-6s  %s%s", p.GetUse(), exactLine(p.GetTarget().GetPath()), pathNote(p))
	}))
	out.section("Scripts", joinLines(detail.GetScripts(), func(s *charterv1.ShownScript) string {
		return exactLine(s.GetPath()) + either(s.GetText() == "", " (no text could be read, so an approval holds whatever it becomes)", " (shown above)")
	}))
	if detail == nil {
		out.section("Summary", e.GetSummary())
	}
	out.section("Why it asks", joinLines(detail.GetReasons(), func(v *charterv1.Violation) string { return escapeLine(v.GetRuleId() + ": " + v.GetMessage()) }))
	if masked := detail.GetMaskedValues(); masked > 0 {
		out.section("Masked", model.Count(masked, "value")+", as REDACTED. If the action runs one, or aims at one, you cannot tell what it does.")
	}
}

// diffHoldsContent reports whether the action writes one new text, so that its diff has every line.
func diffHoldsContent(e *charterv1.Escalation) bool {
	action := e.GetAction()
	return (action.GetTool() == model.ToolWrite || action.GetTool() == model.ToolEdit) && action.GetOldContent() == "" && len(e.GetDetail().GetChanges()) == 1
}

// needs says whose yes an ask takes.
func needs(e *charterv1.Escalation) string {
	switch {
	case e.GetKind() != charterv1.EscalationKind_ESCALATION_KIND_ASK:
		return ""
	case e.GetConfirm():
		return "a confirmation from the session's own person, or from an approver"
	case len(e.GetApprovers()) == 0:
		return "an approver who did not start the session"
	}
	var quorums []string
	for _, q := range e.GetApprovers() {
		quorums = append(quorums, fmt.Sprintf("%s (has %d)", model.Approvers{Quorum: int(q.GetQuorum()), Groups: q.GetGroups()}, len(q.GetApprovedBy())))
	}
	return strings.Join(quorums, " and ")
}

func pathNote(p *charterv1.TouchedPath) string {
	note := map[charterv1.Certainty]string{
		charterv1.Certainty_CERTAINTY_UNKNOWN:    "(a path that is not known until it runs)",
		charterv1.Certainty_CERTAINTY_POSSIBLE:   " (possibly)",
		charterv1.Certainty_CERTAINTY_WHOLE_TREE: " (files of the tool's choosing)",
	}[p.GetTarget().GetCertainty()]
	return note + ifSet(p.GetTarget().GetRecursive(), " (and all below)") + ifSet(p.GetAlias(), " (another name for a file of the action)")
}

func joinLines[T any](items []T, line func(T) string) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = line(item)
	}
	return strings.Join(lines, "\n")
}

// exact is section for text that a person approves, in which every character counts. It spells out
// carriage returns, joiners and odd spaces too, and counts blank lines that would push the rest out of sight.
func (p *printer) exact(title, text string) {
	const mostBlank = 3
	if text == "" {
		return
	}
	p.linef("")
	p.linef("%s:", title)
	var shown strings.Builder
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i := 0; i < len(lines); i++ {
		run := 0
		for i+run < len(lines) && lines[i+run] == lines[i] && strings.Trim(lines[i], " \t+-") == "" {
			run++
		}
		shown.WriteString("  " + spellUnseen(lines[i]) + "\n")
		if run > mostBlank {
			fmt.Fprintf(&shown, "(%d more such lines)\n", run-1)
			i += run - 1
		}
	}
	p.write(shown.String())
}

func exactLine(text string) string { return escapeLine(spellUnseen(text)) }

func spellUnseen(text string) string {
	var spelled strings.Builder
	for _, r := range text {
		if model.Invisible(r) {
			spelled.WriteString(goEscape(r))
		} else {
			spelled.WriteRune(r)
		}
	}
	return spelled.String()
}
