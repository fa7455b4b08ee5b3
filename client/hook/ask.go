package hook

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	// DefaultWait is how long a call should wait for an approver: enough for one who is watching, and little lost if none is.
	DefaultWait = 10 * time.Second
	// MaxWait leaves the time to check the call again before the host gives up on the hook and runs it.
	MaxWait = lastAnswer - DefaultTimeout

	lastAnswer = HostTimeout - 5*time.Second

	builtinRules = "charter/"
	ruleNotShown = builtinRules + "cannot-be-shown"
)

// mayConfirm reports whether a call is put to the person at the keyboard, as only a confirmation is. A skill's
// inline command cannot wait for an answer, and a yes in the host's prompt would pass a limit unchecked.
func (c *call) mayConfirm(d *charterv1.CheckActionResponse) bool {
	return d.GetEffect() == charterv1.Effect_EFFECT_ASK && client.Confirmable(d.GetViolations()) &&
		c.kind() == beforeTool && !d.GetCountsTowardLimit() && c.host().canAsk(c.event)
}

// replyToAsk answers a call that needs a yes which the host cannot get.
func replyToAsk(d *charterv1.CheckActionResponse) reply {
	r, id, rules := reply{permission: deny, context: d.GetContext()}, d.GetEscalationId(), listRules(d)
	switch {
	case slices.ContainsFunc(d.GetViolations(), func(v *charterv1.Violation) bool { return v.GetRuleId() == ruleNotShown }):
		r.reason = "This call needs a person's yes, and Charter cannot put it to them as it is. Do not repeat it; change it as the last line says." + rules
	case client.Confirmable(d.GetViolations()):
		r.reason = fmt.Sprintf("Charter needs the user to confirm this call; you cannot confirm it yourself. Take the safer way if one is named below. "+
			"Otherwise ask the user to run `charter escalation approve %s` in their own terminal, then repeat exactly this call.%s", id, rules)
	default:
		r.reason = fmt.Sprintf("Charter needs a person's approval for this call, from an approver. Take the safer way if one is named below. "+
			"Otherwise tell the user that an approver must run `charter escalation approve %s` in their own terminal, or use the console. "+
			"Once they have, repeat exactly this call. To wait for that, run `charter escalation wait %[1]s`.%s", id, rules)
		// What Charter's own rules ask about, such as a command that does not parse, the agent mends sooner itself.
		if slices.ContainsFunc(d.GetViolations(), func(v *charterv1.Violation) bool {
			return v.GetEffect() == charterv1.Effect_EFFECT_ASK && !strings.HasPrefix(v.GetRuleId(), builtinRules)
		}) {
			r.awaits = id
		}
	}
	return r
}

// answeredInTime waits briefly for an approver, and reports whether one has answered. A wait that fails is only over.
func (config Config) answeredInTime(ctx context.Context, escalationID string) bool {
	last, _ := ctx.Deadline()
	wait := min(config.Wait, time.Until(last)-DefaultTimeout)
	if wait <= 0 {
		return false
	}
	c, err := config.Connect()
	if err != nil {
		return false
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	escalation, err := c.Await(ctx, escalationID)
	return err == nil && escalation.GetState() != charterv1.EscalationState_ESCALATION_STATE_OPEN
}

// question is a confirmation that the host has put to its user. No event tells of a no, so the hook
// notes the question, and looks for the answer in the transcript at later events.
type question struct {
	EscalationID, CallID, Transcript string
	// InputID and Asked find the call where the host gives it no id.
	InputID string
	Asked   time.Time
}

func inputID(input any) string { return contentID(&event{ToolInput: input}) }

func (c *call) questions() note { return c.noteOn("questions", c.SessionID) }

func (c *call) noteQuestion(escalationID string) {
	text, _ := json.Marshal(question{escalationID, c.callID(), c.TranscriptPath, inputID(c.ToolInput), c.sent}) // It holds nothing that JSON cannot.
	c.questions().item(c.callID()).put(string(text))
}

// settleQuestions closes the confirmations to which the user has said no. One that it cannot close now stays noted.
func (c *call) settleQuestions(ctx context.Context) {
	if c.host().declined == nil {
		return
	}
	for _, noted := range c.questions().items() {
		var q question
		text, _ := noted.get()
		if json.Unmarshal([]byte(text), &q) != nil {
			continue
		}
		if kind := c.kind(); q.CallID == c.ToolUseID && (kind == afterTool || kind == afterFailedTool) {
			noted.remove() // It ran, and its result closes the confirmation.
			continue
		}
		if tail, _ := readTail(q.Transcript, recentTranscriptBytes); c.host().declined(tail, q) {
			if _, err := c.client.Escalations.DeclineConfirmation(ctx, &charterv1.DeclineConfirmationRequest{Id: q.EscalationID}); err == nil {
				noted.remove()
			}
		}
	}
}
