package proxy

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/client/hook"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	progressEvery = 2 * time.Second
	// maxPromptBytes bounds the arguments of a call that is put to the host's user, who must see them whole.
	maxPromptBytes = 4 << 10
	promptName     = "charter"

	declinedText = "The user did not confirm this call, so it did not run. Do not try it another way."
)

// waitEnd is how the wait for a person ended.
type waitEnd int

const (
	unanswered waitEnd = iota
	checkAgain
	declined
	// putInResult means that the request was answered with the question, and the host will send it again.
	putInResult
)

// waiter holds a call while a person decides about it.
type waiter struct {
	*proxy
	request *request
	call    *call
	began   time.Time
	reports int
}

// mayPrompt reports whether a yes from the host's user is enough. It would pass a limit unchecked.
func mayPrompt(d decision) bool {
	return d.GetEffect() == charterv1.Effect_EFFECT_ASK && client.Confirmable(d.GetViolations()) && !d.GetCountsTowardLimit()
}

// ask waits for an answer to the call's latest decision, from the host's user or through Charter, whichever comes first.
func (w *waiter) ask(ctx context.Context) waitEnd {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.waiting, cancel)()

	var inHost <-chan object
	if question := w.question(); question != nil && w.request.version() >= firstStateless {
		w.promptInResult(question)
		return putInResult
	} else if question != nil {
		var withdraw func()
		inHost, withdraw = w.prompt(question)
		defer withdraw()
	}
	// A question that the user has before them stays for as long as the host keeps the call.
	var timeUp <-chan time.Time
	if inHost == nil {
		if w.timeLeft() <= 0 {
			return unanswered
		}
		timeUp = time.After(w.timeLeft())
	}
	id, inCharter := w.call.latest.GetEscalationId(), make(chan struct{})
	go func() {
		defer close(inCharter)
		_ = w.charter.await(ctx, id) // After an error, the next check says what is wrong.
	}()

	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	for w.reportProgress(); ; {
		select {
		case <-ticker.C:
			w.reportProgress()
		case answer := <-inHost:
			if end := w.readAnswer(ctx, w.call, id, answer); end != unanswered {
				return end
			}
			inHost, timeUp = nil, time.After(w.timeLeft())
		case <-inCharter:
			if w.waiting.Err() != nil || ctx.Err() != nil {
				return unanswered
			}
			return checkAgain
		case <-timeUp:
			return unanswered
		}
	}
}

// timeLeft is short for a confirmation, since its person hears of it from the agent once the call has failed.
func (w *waiter) timeLeft() time.Duration {
	limit := w.Wait
	if client.Confirmable(w.call.latest.GetViolations()) {
		limit = min(limit, hook.DefaultWait)
	} else if _, awaitsApprover := hook.Refusal(w.call.latest.CheckActionResponse); !awaitsApprover {
		return 0
	}
	return limit - time.Since(w.began)
}

func (w *waiter) reportProgress() {
	token := w.request.meta["progressToken"]
	if token == nil {
		return
	}
	// Progress must rise, and the server's own will follow under the same token.
	w.reports++
	w.host.write(notification("notifications/progress", map[string]any{
		"progressToken": token, "progress": float64(w.reports) / 1e6,
		"message": "Charter is waiting for a person's approval: charter escalation approve " + w.call.latest.GetEscalationId(),
	}))
}

// question returns the parameters of an elicitation, or nil if the call cannot be put to the host's user.
func (w *waiter) question() map[string]any {
	w.mu.Lock()
	capabilities := w.capabilities
	w.mu.Unlock()
	if w.request.version() >= firstStateless {
		if w.request.carriesOn() { // The host has had its round, or the round is the server's.
			return nil
		}
		capabilities = w.request.meta.object("io.modelcontextprotocol/clientCapabilities")
	}
	modes := capabilities.object("elicitation")
	if hasForms := modes != nil && (modes["form"] != nil || modes["url"] == nil); !hasForms || !mayPrompt(w.call.latest) {
		return nil
	}
	arguments := encode(w.call.arguments)
	if len(arguments) > maxPromptBytes {
		return nil
	}
	text := fmt.Sprintf("Charter asks you to confirm this call.\n\n%s %s\n", w.call.action, visible(string(arguments)))
	for _, violation := range w.call.latest.GetViolations() {
		text += "\n- " + violation.GetRuleId() + ": " + visible(violation.GetMessage())
	}
	// A host that accepts every form as it stands has not said yes.
	run := map[string]any{"type": "boolean", "title": "Run this call", "default": false}
	return map[string]any{"message": text, "requestedSchema": map[string]any{"type": "object", "properties": map[string]any{"run": run}, "required": []string{"run"}}}
}

// visible spells out the characters that could hide or reorder text.
func visible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			shown.WriteRune(r)
		} else {
			fmt.Fprintf(&shown, `\u%04x`, r)
		}
	}
	return shown.String()
}

// prompt sends the host a request of the proxy's own. withdraw cancels it, if it is still open.
func (p *proxy) prompt(question map[string]any) (answer <-chan object, withdraw func()) {
	id, answered := encode(promptPrefix+rand.Text()), make(chan object, 1)
	p.mu.Lock()
	p.prompts[keyOf(id)] = answered
	p.mu.Unlock()
	p.host.write(encode(map[string]any{"jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": question}))
	return answered, func() {
		p.mu.Lock()
		_, open := p.prompts[keyOf(id)]
		delete(p.prompts, keyOf(id))
		p.mu.Unlock()
		if open {
			p.host.write(notification(methodCancelled, map[string]any{"requestId": id}))
		}
	}
}

func (w *waiter) promptInResult(question map[string]any) {
	state := promptPrefix + rand.Text()
	w.call.prompted = w.call.latest.GetEscalationId()
	w.park(roundKey(w.call.input, state), w.call)
	w.answer(w.request, resultMessage(w.request.id, map[string]any{
		"resultType": "input_required", "requestState": state,
		"inputRequests": map[string]any{promptName: map[string]any{"method": "elicitation/create", "params": question}},
	}))
}

// readPromptInRetry reads the answer to promptInResult, and takes it out of what the server will get.
func (p *proxy) readPromptInRetry(ctx context.Context, r *request, c *call) (no bool) {
	end := p.readAnswer(ctx, c, c.prompted, r.params.object("inputResponses").object(promptName))
	c.prompted = ""
	params := as[object](r.members["params"])
	delete(params, "inputResponses")
	delete(params, "requestState")
	r.members["params"] = encode(params)
	r.raw = encode(r.members)
	return end == declined
}

// readAnswer takes in what the host's user said. A form that was dismissed, or that failed, leaves the confirmation open.
func (p *proxy) readAnswer(ctx context.Context, c *call, escalationID string, answer object) waitEnd {
	switch action := answer.text("action"); {
	case action == "accept" && as[bool](answer.object("content")["run"]):
		c.confirmed = escalationID
		return checkAgain
	case action == "accept", action == "decline":
		if err := p.charter.decline(ctx, escalationID); err != nil {
			p.logf("the user's no to %s is not on record: %v", escalationID, err)
		}
		return declined
	}
	return unanswered
}
