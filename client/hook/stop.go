package hook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const maxReportBytes = 4 << 20

// stop puts the last message through the gate. The server decides whether the turn is held, and counts
// the rejections, so it cannot loop.
func (c *call) stop(ctx context.Context) (reply, error) {
	if c.session.GetState() == charterv1.SessionState_SESSION_STATE_HALTED {
		// A halted agent can mend nothing.
		return reply{notice: "Charter has halted this session, and its work is not verified: " + c.session.GetHaltReason()}, nil
	}
	verdict, err := c.client.Evidence.VerifyEvidence(ctx, &charterv1.VerifyEvidenceRequest{
		SessionId:       c.session.GetId(),
		Report:          &charterv1.Report{Markdown: cutBytes(c.LastMessage, maxReportBytes)},
		WorkspaceDigest: c.workspaceDigest(ctx),
		TurnEnd:         &charterv1.TurnEnd{Held: c.StopHookActive, Paused: c.awaitsSubagent()},
	})
	if err != nil {
		return reply{}, err
	}
	switch outcome := verdict.GetOutcome(); {
	case outcome == charterv1.Outcome_OUTCOME_ACCEPTED, verdict.GetNothingOwed():
		return reply{}, nil
	case outcome == charterv1.Outcome_OUTCOME_OPEN:
		return reply{notice: verdict.GetReason()}, nil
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

// isFromHost reports whether a prompt is the host's own, such as the news that a subagent has
// finished. It begins no turn: the work before it is still to be reported.
func (e *event) isFromHost() bool {
	return e.Source == "system" || e.Source == "poll_event" || strings.HasPrefix(strings.TrimSpace(e.Prompt), "<task-notification>")
}
