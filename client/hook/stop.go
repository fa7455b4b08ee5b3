package hook

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const maxReportBytes = 4 << 20

// stop puts the last message through the gate. The server decides whether the turn is held, and counts
// the rejections, so it cannot loop.
func (c *call) stop(ctx context.Context) (reply, error) {
	if c.session.GetState() == charterv1.SessionState_SESSION_STATE_HALTED {
		// A halted agent cannot fix anything, so the turn is not held.
		return reply{notice: haltNotice(c.session) + "\nIts work is not verified. The reason: " + c.session.GetHaltReason()}, nil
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
	return reply{notice: Paragraphs(summary, findings(verdict))}, nil
}

func findings(verdict *charterv1.VerifyEvidenceResponse) string {
	var lines []string
	for _, finding := range verdict.GetFindings() {
		lines = append(lines, "- "+finding.GetMessage())
	}
	return strings.Join(lines, "\n")
}
