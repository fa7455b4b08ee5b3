package hook

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	maxReportBytes = 4 << 20
	// reportHeadings is how many headings make a message a report, even if it ends in a question.
	reportHeadings = 4
)

// stop puts the last message through the gate. The server counts the rejections, so it cannot loop.
func (c *call) stop(ctx context.Context) (reply, error) {
	if c.session.GetState() == charterv1.SessionState_SESSION_STATE_HALTED {
		// A halted agent can mend nothing.
		return reply{notice: "Charter has halted this session, and its work is not verified: " + c.session.GetHaltReason()}, nil
	}
	prose := proseLines(c.LastMessage)
	asks, isReport := asksUser(prose), countHeadings(prose) >= reportHeadings
	if asks && !isReport || c.awaitsSubagent() {
		return reply{}, nil // the work stays owed, and no rejection is spent
	}
	t, err := c.currentTurn(ctx)
	if err != nil {
		return reply{}, err
	}
	// A host may pass the findings on as a prompt, so a turn that was held once counts as changed.
	changed := t.changed || c.StopHookActive
	if !changed && !t.checked && !isReport {
		return c.remindOfOwedWork(ctx)
	}
	return c.verify(ctx, changed && !asks)
}

// remindOfOwedWork tells the user if an earlier turn's work still has no accepted report.
func (c *call) remindOfOwedWork(ctx context.Context) (reply, error) {
	gate, err := c.client.Evidence.GetGate(ctx, &charterv1.GetGateRequest{SessionId: c.session.GetId()})
	if len(gate.GetCriteria())+len(gate.GetChecks()) == 0 {
		return reply{}, err
	}
	return reply{notice: "Charter has accepted no report of the earlier work in this session."}, nil
}

// verify submits the last message. A rejection goes to the agent if it may be held, else to the user.
func (c *call) verify(ctx context.Context, mayHold bool) (reply, error) {
	verdict, err := c.client.Evidence.VerifyEvidence(ctx, &charterv1.VerifyEvidenceRequest{
		SessionId:       c.session.GetId(),
		Report:          &charterv1.Report{Markdown: cutBytes(c.LastMessage, maxReportBytes)},
		WorkspaceDigest: c.workspaceDigest(ctx),
	})
	if err != nil {
		return reply{}, err
	}
	switch outcome := verdict.GetOutcome(); {
	case outcome == charterv1.Outcome_OUTCOME_ACCEPTED, verdict.GetNothingOwed():
		return reply{}, nil
	case outcome == charterv1.Outcome_OUTCOME_REJECTED && !mayHold:
		return reply{notice: paragraphs("Charter has not accepted this report.", findings(verdict))}, nil
	case outcome == charterv1.Outcome_OUTCOME_REJECTED:
		return reply{block: true, reason: cmp.Or(verdict.GetFeedback(), "Charter rejects this report.")}, nil
	}
	summary := fmt.Sprintf("Charter recorded this work as unverified (escalation %s). Check it yourself before you rely on it.", verdict.GetEscalationId())
	return reply{notice: paragraphs(summary, findings(verdict))}, nil
}

func findings(verdict *charterv1.VerifyEvidenceResponse) string {
	var lines []string
	for _, finding := range verdict.GetFindings() {
		lines = append(lines, "- "+finding.GetMessage())
	}
	return strings.Join(lines, "\n")
}

// awaitsSubagent reports whether the turn only pauses: the host resumes it when the subagent ends.
func (e *event) awaitsSubagent() bool {
	tasks, _ := e.BackgroundTasks.([]any)
	return slices.ContainsFunc(tasks, func(task any) bool {
		return field[string](task, "type") == "subagent" && field[string](task, "status") == "running"
	})
}

// proseLines returns a message's lines, less code and quotations.
func proseLines(message string) []string {
	var lines []string
	fenced, inlineCode := false, regexp.MustCompile("`[^`]*`")
	for line := range strings.Lines(message) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			fenced = !fenced
		} else if !fenced && !strings.HasPrefix(line, ">") {
			lines = append(lines, inlineCode.ReplaceAllString(line, "code"))
		}
	}
	return lines
}

// asksUser reports whether a message closes with a question: in its last paragraph, or in the one
// that leads to a closing list of choices. "Anything else?" awaits no answer.
func asksUser(prose []string) bool {
	question := regexp.MustCompile(`[\pL\pN)"'»*_][ \x{a0}\x{202f}]?(?:？|[?؟][*_)]*(?:\s|$))`)
	courtesy := regexp.MustCompile(`(?i)anything else|something else I can|any (?:other |more |further )?questions|autre chose|des questions|d['’]autres questions`)
	listItem := regexp.MustCompile(`^(?:[-*+•]|\(?\w[.)])\s`)
	closing := false
	for _, line := range slices.Backward(prose) {
		switch {
		case line == "" && closing:
			return false
		case question.MatchString(line) && !courtesy.MatchString(line) && !strings.HasPrefix(line, "#"):
			return true
		case line != "" && !listItem.MatchString(line):
			// A short "Let me know." may follow the question as a paragraph of its own.
			closing = closing || !strings.HasPrefix(line, "Let me know") && !strings.HasPrefix(line, "Dites-moi")
		}
	}
	return false
}

func countHeadings(prose []string) (n int) {
	for _, line := range prose {
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, "**") {
			n++
		}
	}
	return n
}
