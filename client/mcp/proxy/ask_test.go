package proxy_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	askRefund     = `{tool: mcp__shop__refund, effect: ask}`
	confirmRefund = `{tool: mcp__shop__refund, effect: confirm}`
	approve       = charterv1.Resolution_RESOLUTION_APPROVE
)

// versions has one in which a server sends requests, and one in which it asks in a result.
var versions = []string{"2025-11-25", "2026-07-28"}

// said returns the next line that is not progress.
func (w *wire) said() string {
	w.t.Helper()
	for {
		if line := w.next(); !strings.Contains(line, "notifications/progress") {
			return line
		}
	}
}

// waits sends a call that needs a yes, and returns it with the text of its progress.
func (w *wire) waits(id string) (line, progress string) {
	w.t.Helper()
	line = withParams(toolCall(id, "refund", `{"order":`+id+`}`), `"_meta":{"progressToken":"p`+id+`"}`)
	for w.send(line); ; {
		if got := w.next(); member(w.t, got, "params", "progressToken") == "p"+id {
			return line, member(w.t, got, "params", "message").(string)
		}
	}
}

func TestAnAskWaitsForItsApproverAndHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	w := newWorld(t, askRefund)
	config := w.config(t)
	config.Wait = patience
	host := newWire(t, config)
	approved, toApprove := host.waits(`1`)
	_, toReject := host.waits(`2`)
	_, toCancel := host.waits(`3`)
	host.waits(`4`)

	host.send(toolCall(`5`, "echo", `{}`))
	assert.Contains(t, host.said(), `"echo"`)
	host.send(response(`5`, done))
	assert.Equal(t, response(`5`, done), host.said())

	host.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":3}}`)
	host.send(response(`1`, done))
	host.send(ping)
	assert.Equal(t, ping, host.said(), "the server hears nothing of a call that it never got, and cannot answer one")
	w.resolve(t, toCancel, approve)

	w.resolve(t, toApprove, approve)
	assert.Equal(t, approved, host.said())
	host.send(response(`1`, done))
	assert.Equal(t, response(`1`, done), host.said())

	w.resolve(t, toReject, charterv1.Resolution_RESOLUTION_REJECT)
	assert.Regexp(t, `"id":2.*Seen by approver-1.*"isError":true`, host.said())

	require.NoError(t, host.stop())
	assert.Regexp(t, `"id":4.*needs a person's approval`, host.said(), "a wait ends with the host's input")
	assert.Empty(t, host.said())
	assert.Equal(t, []string{"1"}, w.column(t, `select arguments->>'order' from audit.decisions where effect = 'allow' and tool like '%refund'`))
}

func TestAnApprovalAfterTheWaitServesOneRepeat(t *testing.T) {
	t.Parallel()
	for _, entry := range []string{askRefund, confirmRefund} {
		w := newWorld(t, entry)
		host := newWire(t, w.config(t))
		refund := toolCall(`1`, "refund", `{}`)
		w.resolve(t, host.try(refund), approve)
		assert.Equal(t, "ran", host.try(refund))
		assert.Contains(t, host.try(refund), "charter escalation approve")
	}
}

func TestAConfirmationIsPutToTheHostsUser(t *testing.T) {
	t.Parallel()
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, confirmRefund, `{tool: mcp__shop__wipe, effect: ask}`)
			answers, questions := make(chan func() *sdk.ElicitResult, 1), make(chan string, 10)
			session := connect(t, w.shopConfig(t), newHost(&sdk.ClientOptions{
				ElicitationHandler: func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
					questions <- req.Params.Message
					return (<-answers)(), nil
				},
			}), version)
			yes := &sdk.ElicitResult{Action: "accept", Content: arguments{"run": true}}
			for i, c := range []struct {
				answer *sdk.ElicitResult
				want   string
			}{
				{yes, `^refund {"note":"0`},
				{&sdk.ElicitResult{Action: "accept", Content: arguments{"run": false}}, "^error: The user did not confirm"},
				{&sdk.ElicitResult{Action: "decline"}, "^error: The user did not confirm"},
				{&sdk.ElicitResult{Action: "cancel"}, "^error: .*charter escalation approve"},
			} {
				answers <- func() *sdk.ElicitResult { return c.answer }
				assert.Regexp(t, c.want, call(t, session, "refund", arguments{"note": fmt.Sprint(i, "\u202e")}))
				assert.Contains(t, <-questions, fmt.Sprintf(`mcp__shop__refund {"note":"%d\u202e"}`, i))
			}
			assert.Equal(t, []string{"acknowledged", "rejected", "rejected", "open"}, w.column(t, `select state from audit.escalations order by raised_at`))

			assert.Contains(t, call(t, session, "wipe", nil), "from an approver")
			assert.Contains(t, call(t, session, "refund", arguments{"note": strings.Repeat("a ", 4000)}), "charter escalation approve")
			assert.Empty(t, questions, "the user is not asked what they may not answer, or cannot see whole")

			answers <- func() *sdk.ElicitResult {
				_, err := w.Admin.Fleets.HaltFleet(t.Context(), &charterv1.HaltFleetRequest{Fleet: "default", Reason: "Look first."})
				assert.NoError(t, err)
				return yes
			}
			assert.Contains(t, call(t, session, "refund", nil), "Charter has halted", "a yes does not outlast a halt")
		})
	}
}

func TestAnAnswerThroughCharterWithdrawsTheQuestion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, confirmRefund)
	host := newWire(t, w.config(t))
	host.passes(`{"id":0,"method":"initialize","params":{"capabilities":{"elicitation":{}}}}`)
	host.passes(response(`0`, `{}`))
	refund := withParams(toolCall(`1`, "refund", `{}`), `"_meta":{"progressToken":1}`)
	question := member(t, host.exchange(refund), "id")
	w.resolve(t, member(t, host.next(), "params", "message").(string), approve)
	assert.Equal(t, question, member(t, host.said(), "params", "requestId"))
	assert.Equal(t, refund, host.said())
	host.send(response(fmt.Sprintf("%q", question), `{"action":"decline"}`))
	host.passes(response(`1`, done))
}

func TestACallInSeveralRoundsUsesOneApprovalAndCountsOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `{tool: mcp__shop__order, effect: ask}`, `{tool: mcp__shop__order, limit: {count: 1, per: session}}`)
	session := connect(t, w.shopConfig(t), newHost(&sdk.ClientOptions{
		ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "decline"}, nil
		},
	}), "")
	w.resolve(t, call(t, session, "order", nil), approve)
	assert.Equal(t, "order decline", call(t, session, "order", nil))
	assert.Contains(t, call(t, session, "order", nil), "Charter denies")
	assert.Equal(t, []string{"mcp__shop__order ask", "mcp__shop__order allow 0", "mcp__shop__order deny"}, w.recorded(t, "mcp__shop__order allow 0"))
}
