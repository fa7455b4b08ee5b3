package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// promptPrefix starts the ids of the proxy's own requests, whose answers are not the server's.
const promptPrefix = "charter-confirm-"

// request is a request of the host's. Whoever takes it out of proxy.requests must reply.
type request struct {
	*message
	key   idKey
	batch *batch
	// taken is closed when it leaves proxy.requests.
	taken chan struct{}
	// held is set until a governed request is forwarded, and call from then on. Both are guarded by proxy.mu.
	held bool
	call *call
	// cancel ends its check, or its wait.
	cancel context.CancelFunc
}

// batch gathers the answers to a JSON array of requests. Its members are forwarded one by one, each when it is permitted.
type batch struct {
	mu      sync.Mutex
	open    int
	answers []json.RawMessage
}

func (b *batch) expect() {
	if b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.open++
	}
}

// reply answers one request, which may be of a batch. A nil answer says that there will be none.
func (p *proxy) reply(b *batch, answer []byte) {
	if b != nil {
		b.mu.Lock()
		if answer != nil {
			b.answers, answer = append(b.answers, answer), nil
		}
		if b.open--; b.open == 0 && len(b.answers) > 0 {
			answer = encode(b.answers)
		}
		b.mu.Unlock()
	}
	if answer != nil {
		p.host.write(answer)
	}
}

func (p *proxy) fromHost(line []byte) {
	if !json.Valid(line) {
		p.host.write(errorMessage(idAtAnEdge(line), jsonrpc.CodeParseError, "Charter's proxy did not pass this message on: it is not one JSON value on one line"))
		return
	}
	var items []json.RawMessage
	if line[0] == '[' {
		items = as[[]json.RawMessage](line)
	}
	if len(items) == 0 {
		p.messageFromHost(line, nil)
		return
	}
	b := &batch{open: 1}
	for _, item := range items {
		p.messageFromHost(item, b)
	}
	p.reply(b, nil)
}

func (p *proxy) tooLargeFromHost(id json.RawMessage) {
	p.host.write(errorMessage(id, jsonrpc.CodeInvalidRequest, fmt.Sprintf("Charter's proxy did not pass this message on: it is larger than %d MiB", maxHostBytes>>20)))
}

func (p *proxy) messageFromHost(raw []byte, b *batch) {
	m, err := readMessage(raw)
	switch {
	case err != nil:
	case m.method == "":
		p.responseFromHost(m)
	case m.method == methodCancelled:
		p.cancel(m)
	case keyOf(m.id) == "":
		p.server.send(m)
	default:
		err = p.requestFromHost(m, b)
	}
	if err == nil {
		return
	}
	if isNotification, isResponse := m.id == nil && m.method != "", m.members["result"] != nil || m.members["error"] != nil; isNotification || isResponse {
		p.logf("dropped a message from the host: %v", err)
		return
	}
	b.expect()
	p.reply(b, errorMessage(m.id, jsonrpc.CodeInvalidRequest, "Charter's proxy did not pass this message on: "+err.Error()))
}

func (p *proxy) requestFromHost(m *message, b *batch) error {
	r := &request{message: m, key: keyOf(m.id), batch: b, taken: make(chan struct{}), held: m.isGoverned()}
	p.mu.Lock()
	if p.requests[r.key] != nil {
		p.mu.Unlock()
		return errors.New("its id is that of a request which has no answer yet")
	}
	b.expect()
	p.requests[r.key] = r
	if m.method == methodInitialize || m.method == methodDiscover {
		p.handshake, p.capabilities = r, m.params.object("capabilities")
	}
	if m.isGoverned() {
		ctx, cancel := context.WithCancel(p.checking)
		r.cancel = cancel
		handshake := p.handshake
		p.spawnLocked(func() {
			defer cancel()
			p.govern(ctx, r, handshake)
		})
	}
	p.mu.Unlock()
	if !m.isGoverned() {
		p.server.send(m)
	}
	return nil
}

func (p *proxy) responseFromHost(m *message) {
	key := keyOf(m.id)
	p.mu.Lock()
	answered, listsRoots := p.prompts[key], p.rootLists[key]
	delete(p.prompts, key)
	delete(p.rootLists, key)
	p.mu.Unlock()
	switch {
	case answered != nil:
		answered <- m.members.object("result")
		return
	case strings.HasPrefix(as[string](m.id), promptPrefix):
		return
	case listsRoots:
		p.learnRoots(m.members.object("result"))
	}
	p.server.send(m)
}

// cancel ends a call that is held back. The server is told only of a request that it has seen.
func (p *proxy) cancel(m *message) {
	p.sending.Lock()
	r := p.take(keyOf(m.params["requestId"]), func(*request) bool { return true })
	if r == nil || !r.held {
		p.server.send(m)
	}
	p.sending.Unlock()
	if r == nil {
		return
	}
	if r.cancel != nil {
		r.cancel()
	}
	if r.call != nil {
		p.spawn(func() { p.record(r.call, outcome{}) })
	}
	p.reply(r.batch, nil)
}

// take removes the request with an id, if there is one and it suits.
func (p *proxy) take(key idKey, suits func(*request) bool) *request {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.requests[key]
	if r == nil || !suits(r) {
		return nil
	}
	delete(p.requests, key)
	close(r.taken)
	p.signal()
	return r
}

// answer replies to a held request in the server's place, unless the host has cancelled it.
func (p *proxy) answer(r *request, answer []byte) {
	if p.take(r.key, func(found *request) bool { return found == r }) != nil {
		p.reply(r.batch, answer)
	}
}

// forward sends a permitted request on, and reports whether the host still wanted it.
func (p *proxy) forward(r *request, c *call) bool {
	p.sending.Lock()
	defer p.sending.Unlock()
	p.mu.Lock()
	wanted := p.requests[r.key] == r && p.checking.Err() == nil
	if wanted {
		r.held, r.call, c.running = false, c, c.latest
	}
	p.mu.Unlock()
	if wanted {
		p.server.send(r.message)
	}
	return wanted
}

func (p *proxy) fromServer(line []byte) {
	var items []json.RawMessage
	if line[0] == '[' {
		items = as[[]json.RawMessage](line)
	}
	if len(items) == 0 {
		p.messageFromServer(line)
	}
	for _, item := range items {
		p.messageFromServer(item)
	}
}

func (p *proxy) messageFromServer(raw []byte) {
	raw = oneLine(raw)
	members := as[object](raw)
	key := keyOf(members["id"])
	if method := members.text("method"); method != "" || key == "" {
		if method == "roots/list" {
			p.mu.Lock()
			p.rootLists[key] = true
			p.mu.Unlock()
		}
		p.host.write(raw)
		return
	}
	held := false
	r := p.take(key, func(r *request) bool {
		// What is learnt must be in place before a call that waits for the handshake goes on.
		if held = r.held; !held && r.call == nil {
			p.learn(r.method, members["result"])
		}
		return !held
	})
	switch {
	case held: // It is not the answer to that call, which the server has not seen.
	case r == nil:
		p.host.write(raw)
	case r.call != nil:
		p.spawn(func() { p.reply(r.batch, p.conclude(r, raw, members)) })
	case strings.HasPrefix(r.method, "tasks/"):
		p.spawn(func() { p.reply(r.batch, p.followTask(r, raw, members)) })
	default:
		p.reply(r.batch, raw)
	}
}

func (p *proxy) tooLargeFromServer(id json.RawMessage) {
	err := fmt.Errorf("the MCP server sent a message larger than %d MiB", maxServerBytes>>20)
	p.logf("%v", err)
	p.lost(keyOf(id), err)
}

// lost answers a request whose own answer will not come. A call may have run all the same.
func (p *proxy) lost(key idKey, cause error) {
	r := p.take(key, func(*request) bool { return true })
	if r == nil {
		return
	}
	p.spawn(func() {
		if r.call != nil {
			p.record(r.call, outcome{})
		}
		p.reply(r.batch, errorMessage(r.id, jsonrpc.CodeInternalError, cause.Error()))
	})
}
