package proxy

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/client/hook"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// resourceTool is Claude Code's name for the read of a resource, and so the one by which rules know it.
const resourceTool = "ReadMcpResourceTool"

// call is one tool call or resource read. It may span several requests, when the server asks for input or runs it as a task.
type call struct {
	// id is the same for each of its checks, so that it uses one approval and counts once toward a limit.
	id string
	input
	// latest is the last decision about it, and running the one under which the server has it.
	latest, running decision
	// context is the text of the rules that its checks brought, which the model has yet to see.
	context string
	// prompted is the confirmation that the host's user was asked in a result, and confirmed the one to which they said yes.
	prompted, confirmed string
}

// input is what a request asks for.
type input struct {
	// action is the tool's name in rules.
	action    string
	arguments map[string]any
	// tool is nil if the server has not listed it.
	tool *tool
	// paths are the files that a resource's URI may mean.
	paths []string
}

type decision struct {
	*charterv1.CheckActionResponse
	sessionID string
}

// govern forwards a request or answers it. Each check looks at the disk afresh, so an approval covers nothing that has changed meanwhile.
func (p *proxy) govern(ctx context.Context, r, handshake *request) {
	if handshake != nil { // A host that does not wait for it must get the same verdicts.
		select {
		case <-handshake.taken:
		case <-ctx.Done():
			return
		}
	}
	in, err := p.readInput(r)
	if err != nil {
		p.refuse(r, "Charter cannot check this call, so it did not run: "+err.Error()+".")
		return
	}
	c, declined := p.resume(ctx, r, in)
	if declined {
		p.refuse(r, declinedText)
		return
	}
	refusal, answered := p.decide(ctx, r, c)
	if answered {
		return
	}
	if c.running.CheckActionResponse != nil { // An earlier round reached the server.
		p.record(c, outcome{})
	}
	if ctx.Err() == nil {
		p.refuse(r, hook.Paragraphs(refusal, c.context))
	}
}

// decide returns why a call may not run, unless the server or the host's user now has it.
func (p *proxy) decide(ctx context.Context, r *request, c *call) (refusal string, answered bool) {
	w := waiter{proxy: p, request: r, call: c, began: time.Now()}
	for awaited := ""; ; {
		d, err := p.check(ctx, c)
		if err != nil {
			text := p.charter.fault(err, "The call did not run, because it could not be checked; do not try another way round.")
			if ctx.Err() == nil {
				p.logf("%s", text)
			}
			return text, false
		}
		c.latest = d
		if !strings.Contains(c.context, d.GetContext()) {
			c.context = hook.Paragraphs(c.context, d.GetContext())
		}
		if client.Permitted(d.GetEffect()) || mayPrompt(d) && d.GetEscalationId() == c.confirmed {
			return p.handOver(r, c)
		}
		refusal, _ = hook.Refusal(d.CheckActionResponse)
		if d.GetEffect() != charterv1.Effect_EFFECT_ASK || d.GetEscalationId() == awaited {
			return refusal, false
		}
		awaited = d.GetEscalationId()
		switch w.ask(ctx) {
		case unanswered:
			return refusal, false
		case declined:
			return declinedText, false
		case putInResult:
			return "", true
		case checkAgain:
		}
	}
}

func (p *proxy) handOver(r *request, c *call) (refusal string, answered bool) {
	if c.running.CheckActionResponse != nil && c.running.GetDecisionId() != c.latest.GetDecisionId() {
		p.record(c, outcome{background: true})
		c.running = decision{}
	}
	r.mirrored = c.tool.mirrored(c.arguments)
	return errServerEnded.Error(), p.forward(r, c)
}

func (p *proxy) readInput(r *request) (in input, err error) {
	server := p.serverName()
	for _, response := range r.params.object("inputResponses") {
		p.learnRoots(as[object](response))
	}
	if r.method == methodReadResource {
		uri := r.params.text("uri")
		if uri == "" {
			return in, errors.New("it has no uri")
		}
		return input{action: resourceTool, arguments: map[string]any{"server": server, "uri": uri}, paths: resourcePaths(uri)}, nil
	}
	name := r.params.text("name")
	if name == "" {
		return in, errors.New("it names no tool")
	}
	p.mu.Lock()
	in = input{action: hook.MCPToolName(server, name), tool: p.tools[name]}
	p.mu.Unlock()
	in.arguments, err = readArguments(r.params["arguments"], in.tool.inputSchema())
	return in, err
}

// roundKey names a call that is to be sent again with more input. The arguments are part of it, so that only the same call goes on.
func roundKey(in input, state string) string {
	return fmt.Sprintf("round %x", sha256.Sum256(encode([]any{in.action, in.arguments, state})))
}

// resume returns the call that a request carries on, or else a new one.
func (p *proxy) resume(ctx context.Context, r *request, in input) (c *call, declined bool) {
	if r.carriesOn() {
		c = p.unpark(roundKey(in, r.params.text("requestState")))
	}
	if c == nil {
		return &call{id: rand.Text(), input: in}, false
	}
	c.input = in
	return c, c.prompted != "" && p.readPromptInRetry(ctx, r, c)
}

func (m *message) carriesOn() bool {
	return m.params["inputResponses"] != nil || m.params["requestState"] != nil
}

// park keeps a call until a later message finishes it.
func (p *proxy) park(key string, c *call) {
	c.arguments = nil
	p.mu.Lock()
	defer p.mu.Unlock()
	if earlier := p.unfinished[key]; earlier != nil {
		p.spawnLocked(func() { p.record(earlier, outcome{background: true}) })
	}
	p.unfinished[key] = c
}

func (p *proxy) unpark(key string) *call {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.unfinished[key]
	delete(p.unfinished, key)
	return c
}

// refuse answers with a tool error where the host expects a tool's result, and otherwise with a JSON-RPC error.
func (p *proxy) refuse(r *request, text string) {
	if r.method != methodCallTool || r.params.object("task") != nil {
		p.answer(r, errorMessage(r.id, codeRefused, text))
		return
	}
	result := map[string]any{"content": []any{textBlock(text)}, "isError": true}
	if r.version() >= firstStateless {
		result["resultType"] = "complete"
	}
	p.answer(r, resultMessage(r.id, result))
}

func textBlock(text string) map[string]any { return map[string]any{"type": "text", "text": text} }
