// Package proxy governs another MCP server. It relays the messages between a host and that server, and
// holds back each tool call and resource read until Charter permits it.
//
// Messages are relayed as bytes. The SDK's types would round a large id and drop the members that they do not know.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/charter-governance/charter/client"
)

const (
	// DefaultWait ends a wait for an approver before the 60 seconds after which many hosts give up on a call.
	DefaultWait = 50 * time.Second
	// DefaultTimeout is how long a check, or the recording of a result, may take.
	DefaultTimeout = 10 * time.Second

	// lastAnswers is how long the server has to answer once the host's input has ended.
	lastAnswers = 5 * time.Second
)

// Config says which server to govern, by Command or by URL, and on whose behalf.
type Config struct {
	// Command starts a server that speaks on its standard input and output. Env is its whole environment.
	Command, Env []string
	// URL is that of a server that speaks streamable HTTP. Header, if set, returns the credentials for each request.
	URL    string
	Header func() (http.Header, error)

	// Name is the server's part of mcp__NAME__TOOL. If it is empty, it comes from what the server calls itself.
	Name string
	// Dir is the absolute path of the folder in which the server runs.
	Dir string
	// Workspace, if set, is the session's root, in place of the one that the server's folders suggest.
	Workspace string
	// Fleet may be empty when the token reaches only one. ParentID, if set, is the session whose child the proxy's is.
	Fleet, ParentID string
	// Connect returns a client with an orchestrator's or a member's token. It is called again after Charter was away.
	Connect func() (*client.Client, error)
	// Timeout is [DefaultTimeout] if zero.
	Timeout time.Duration
	// Wait is how long a call waits for an approver.
	Wait time.Duration
	// Log takes the proxy's notices, and the standard error of Command. It must be safe for concurrent use.
	Log io.Writer
}

// upstream is the connection to the governed server.
type upstream interface {
	// send queues a message. Its answer, or its loss, is reported to the proxy.
	send(m *message)
	// ended is closed once nothing more will be received.
	ended() <-chan struct{}
	// close ends the connection, and returns what the server's own end, if it came first, had to say.
	close() error
}

type proxy struct {
	Config
	host    *lineWriter
	server  upstream
	charter *link
	// checking ends when no more calls may be forwarded, and waiting when nobody is left to wait for an answer.
	checking, waiting context.Context

	// sending keeps a cancellation from overtaking the call that it cancels.
	sending sync.Mutex

	mu sync.Mutex
	// requests are those of the host that await an answer, and handshake is the latest that asks who the server is.
	requests  map[idKey]*request
	handshake *request
	// prompts are the proxy's own questions to the host, and rootLists the server's for its roots.
	prompts   map[idKey]chan object
	rootLists map[idKey]bool
	// unfinished holds the calls that go on in a task or in a later request.
	unfinished map[string]*call
	// busy counts the goroutines that check or record. changed is signalled when it falls or a request is settled.
	busy    int
	changed chan struct{}
	known
}

// Run serves a host on in and out until that input, the server or ctx ends. It then ends the server and the session.
func Run(ctx context.Context, in io.Reader, out io.Writer, config Config) (err error) {
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	checking, stopChecking := context.WithCancel(ctx)
	defer stopChecking()
	waiting, stopWaiting := context.WithCancel(checking)
	defer stopWaiting()
	p := &proxy{
		Config: config, host: &lineWriter{to: out, broken: stopChecking}, charter: newLink(config), checking: checking, waiting: waiting,
		requests: map[idKey]*request{}, prompts: map[idKey]chan object{}, rootLists: map[idKey]bool{}, unfinished: map[string]*call{},
		changed: make(chan struct{}, 1), known: newKnown(config),
	}
	if config.URL != "" {
		p.server, err = dialRemote(config, p)
	} else {
		p.server, err = startCommand(config, p)
	}
	if err != nil {
		return err
	}

	hostEnded := make(chan error, 1)
	go func() { hostEnded <- readLines(in, maxHostBytes, p.fromHost, p.tooLargeFromHost) }()
	select {
	case err = <-hostEnded:
		stopWaiting()
		p.await(checking, lastAnswers, p.server.ended(), p.allAnswered)
	case <-p.server.ended():
		err = errServerEnded
	case <-checking.Done():
	}
	stopChecking()
	if cause := p.server.close(); errors.Is(err, errServerEnded) && cause != nil {
		err = fmt.Errorf("%w: %w", err, cause)
	}
	p.finish(context.WithoutCancel(ctx))
	return err
}

var errServerEnded = errors.New("the MCP server has ended")

// finish answers and records what is still open, and ends the session.
func (p *proxy) finish(ctx context.Context) {
	p.mu.Lock()
	for key := range p.requests {
		p.spawnLocked(func() { p.lost(key, errServerEnded) })
	}
	p.mu.Unlock()
	idle := func() bool { return p.busy == 0 }
	p.await(ctx, p.Timeout, nil, idle)

	p.mu.Lock()
	for _, c := range p.unfinished {
		p.spawnLocked(func() { p.record(c, outcome{background: true}) })
	}
	clear(p.unfinished)
	p.mu.Unlock()
	p.await(ctx, p.Timeout, nil, idle)

	if err := p.charter.end(ctx); err != nil {
		p.logf("the session was not ended, and will idle out: %v", err)
	}
}

// allAnswered leaves out a subscription, which is never answered.
func (p *proxy) allAnswered() bool {
	for _, r := range p.requests {
		if r.method != methodListen {
			return false
		}
	}
	return true
}

// await returns once a condition holds, or it has waited long enough. The condition runs under the lock.
func (p *proxy) await(ctx context.Context, limit time.Duration, stop <-chan struct{}, holds func() bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		p.mu.Lock()
		done := holds()
		p.mu.Unlock()
		if done {
			return
		}
		select {
		case <-p.changed:
		case <-stop:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (p *proxy) signal() {
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

// spawn runs work that calls Charter, so that it holds up no other message.
func (p *proxy) spawn(work func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spawnLocked(work)
}

func (p *proxy) spawnLocked(work func()) {
	p.busy++
	go func() {
		work()
		p.mu.Lock()
		p.busy--
		p.mu.Unlock()
		p.signal()
	}()
}

func (p *proxy) logf(format string, args ...any) {
	fmt.Fprintf(p.Log, "charter: "+format+"\n", args...)
}
