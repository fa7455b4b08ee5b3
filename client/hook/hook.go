// Package hook answers the hook events of agent hosts, such as Claude Code, by asking a Charter
// server. It keeps no policy: each event is one call of [Run].
package hook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// DefaultTimeout is how long an event may take unless [Config] says otherwise.
const DefaultTimeout = 5 * time.Second

// Config is what [Run] needs beside the event.
type Config struct {
	// Host selects the protocol.
	Host Host
	// Fleet may be empty when the token reaches only one.
	Fleet string
	// Workspace, if set, is the root of a new session, in place of the one that holds the event's folder.
	Workspace string
	// Connect returns a client with an orchestrator's token. Run closes it.
	Connect func() (*client.Client, error)
	// Admit, if set, is told the host's id of the conversation before an event is handled. An error is a fault.
	Admit func(conversation string) error
	// SkillDigest returns the digest of the skill in a folder.
	SkillDigest func(dir string) (string, error)
	// Frontmatter returns the items, separated by commas or listed, under a key of a Markdown file's frontmatter.
	Frontmatter func(file, key string) []string
	// NotesDir is a private folder in which an event leaves word for later ones. Without it, a subagent gets no
	// rules for its task, and a halt does not follow a cleared conversation.
	NotesDir string
	// Timeout bounds the whole event, reading it included. Keep it well under the host's own.
	Timeout time.Duration
	// Wait is how long a call that needs an approver may then wait for one, up to [MaxWait]. After an
	// answer the call is checked again, with a new Timeout.
	Wait time.Duration
}

// Run reads one event and writes the answer, if there is one. It fails only if it cannot write.
//
// Hosts run the tool when a hook crashes or is slow, so every fault, a panic or a timeout included,
// is answered: before a tool with a denial, and otherwise with a message to the user. Work that
// outlasts the timeout is abandoned, so Run suits a process that then exits.
func Run(ctx context.Context, stdin io.Reader, stdout io.Writer, config Config) error {
	ctx, cancel := context.WithTimeout(ctx, max(lastAnswer, config.Timeout))
	defer cancel()
	var read bytes.Buffer
	eventName, r := handleInTime(ctx, io.TeeReader(stdin, &read), config)
	// All is looked at afresh, so that an approval does not cover what has changed during the wait.
	if r.awaits != "" && config.answeredInTime(ctx, r.awaits) {
		first := r
		if _, r = handleInTime(ctx, &read, config); r.context != first.context {
			r.context = Paragraphs(r.context, first.context)
		}
	}
	if r == (reply{}) {
		return nil
	}
	encoder := json.NewEncoder(stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(config.Host.encode(eventName, r))
}

// handleInTime reads an event and handles it, within the timeout.
func handleInTime(ctx context.Context, stdin io.Reader, config Config) (eventName string, r reply) {
	timeout := cmp.Or(config.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var reached atomic.Pointer[progress]
	reached.Store(&progress{})
	answered := make(chan reply, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				answered <- reached.Load().fault(config.Host, fmt.Errorf("the hook panicked: %v", cause))
			}
		}()
		e, err := readEvent(stdin, config.Host)
		reached.Store(&progress{eventName: e.Name})
		c := &call{Config: config, event: e}
		defer c.close()
		var r reply
		if err == nil {
			r, err = c.handle(ctx, func() { reached.Store(&progress{eventName: e.Name, callsSkill: len(c.called) > 0, client: c.client}) })
		}
		if err != nil {
			r = reached.Load().fault(config.Host, err)
		}
		answered <- r
	}()

	select {
	case r = <-answered:
	case <-ctx.Done():
		r = reached.Load().fault(config.Host, status.Errorf(codes.DeadlineExceeded, "no answer within %s", timeout))
	}
	return reached.Load().eventName, r
}

// call is the handling of one event.
type call struct {
	Config
	*event
	client  *client.Client
	session *charterv1.Session
	// created is set when this event made the session.
	created bool
	// called holds the skills that a prompt calls, by name.
	called map[string][]skillCopy
	// past is set for a call from a transcript. The disk has changed since, so it is not consulted.
	past bool
	// unheard is set when the reply will not reach the agent, or has no room for the rules about a failure.
	unheard bool
}

type handler func(*call, context.Context) (reply, error)

var handlers = map[eventKind]handler{
	sessionStart:     (*call).start,
	userPrompt:       (*call).prompt,
	commandExpansion: (*call).expansion,
	beforeTool:       (*call).beforeTool,
	beforeSkillShell: (*call).beforeTool,
	afterTool:        (*call).afterTool,
	afterFailedTool:  (*call).afterTool,
	turnEnd:          (*call).stop,
	sessionEnd:       (*call).end,
}

func (c *call) host() *description { return c.Host.describe() }

func (c *call) kind() eventKind { return c.Host.kindOf(c.Name) }

// handle answers the event. It calls advanced when it has learnt something that bears on a fault.
func (c *call) handle(ctx context.Context, advanced func()) (_ reply, err error) {
	handler := handlers[c.kind()]
	if handler == nil {
		return reply{}, nil
	}
	if !slices.Contains(Hosts(), c.Host) {
		return reply{}, fmt.Errorf("the host is %q, and must be one of %s", c.Host, JoinHosts(", "))
	}
	if err := c.complete(); err != nil {
		return reply{}, err
	}
	c.prepare()
	advanced()
	if c.Admit != nil {
		if err := c.Admit(c.SessionID); err != nil {
			return reply{}, err
		}
	}
	if c.client, err = c.Connect(); err != nil {
		return reply{}, err
	}
	advanced()
	if err := c.findSession(ctx); err != nil {
		return reply{}, err
	}
	c.settleQuestions(ctx)
	if interceptor := c.host().interceptor; interceptor != nil {
		return interceptor.intercept(ctx, c, handler)
	}
	return handler(c, ctx)
}

// prepare does what must hold even if the server turns out to be away.
func (c *call) prepare() {
	c.noteOrigin()
	switch kind := c.kind(); {
	case kind == userPrompt && !c.isFromHost():
		c.called = c.skillsCalled()
	case kind == sessionStart && c.AgentID != "" && c.host().skills.preloads:
		c.uncleared().put("")
	}
}

func (c *call) close() {
	if c.client != nil {
		_ = c.client.Close() // The answer is given.
	}
}
