// Package hook answers the hook events of agent hosts, such as Claude Code, by asking a Charter
// server. It keeps no policy and no state: each event is one call of [Run].
package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// DefaultTimeout is how long an event may take unless [Config] says otherwise.
const DefaultTimeout = 5 * time.Second

// FaultPrefix starts every message that reports a fault and not a verdict.
const FaultPrefix = "Charter fault, not a rule: "

// Config is what [Run] needs beside the event.
type Config struct {
	// Host selects the protocol.
	Host Host
	// Fleet may be empty when the token reaches only one.
	Fleet string
	// Connect returns a client with an orchestrator's token. Run closes it.
	Connect func() (*client.Client, error)
	// Admit, if set, is told the host's id of the conversation before an event is handled. An error is a fault.
	Admit func(conversation string) error
	// SkillDigest returns the digest of the skill in a folder.
	SkillDigest func(dir string) (string, error)
	// Timeout bounds the whole event, reading it included. Keep it well under the host's own.
	Timeout time.Duration
}

// Run reads one event and writes the answer, if there is one. It fails only if it cannot write.
//
// Hosts run the tool when a hook crashes or is slow, so every fault, a panic or a timeout included,
// is answered: before a tool with a denial, and otherwise with a message to the user. Work that
// outlasts the timeout is abandoned, so Run suits a process that then exits.
func Run(ctx context.Context, stdin io.Reader, stdout io.Writer, config Config) error {
	timeout := cmp.Or(config.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var name atomic.Value // of the event, once it is known
	name.Store("")
	answered := make(chan reply, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				answered <- fault(config.Host.kindOf(name.Load().(string)), fmt.Errorf("the hook panicked: %v", cause))
			}
		}()
		e, err := readEvent(stdin, config.Host)
		name.Store(e.Name)
		var r reply
		if err == nil {
			r, err = handle(ctx, e, config)
		}
		if err != nil {
			r = fault(config.Host.kindOf(e.Name), err)
		}
		answered <- r
	}()

	var r reply
	select {
	case r = <-answered:
	case <-ctx.Done():
		r = fault(config.Host.kindOf(name.Load().(string)), status.Errorf(codes.DeadlineExceeded, "no answer within %s", timeout))
	}
	if r == (reply{}) {
		return nil
	}
	encoder := json.NewEncoder(stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(config.Host.encode(name.Load().(string), r))
}

// call is the handling of one event.
type call struct {
	Config
	*event
	client  *client.Client
	session *charterv1.Session
	// created is set when this event made the session.
	created bool
	// past is set for a call from a transcript. The disk has changed since, so it is not consulted.
	past bool
}

var handlers = map[eventKind]func(*call, context.Context) (reply, error){
	sessionStart:     (*call).start,
	userPrompt:       (*call).prompt,
	commandExpansion: (*call).expansion,
	beforeTool:       (*call).beforeTool,
	afterTool:        (*call).afterTool,
	afterFailedTool:  (*call).afterTool,
	turnEnd:          (*call).stop,
	sessionEnd:       (*call).end,
}

func (c *call) host() *description { return c.Host.describe() }

func (c *call) kind() eventKind { return c.Host.kindOf(c.Name) }

func handle(ctx context.Context, e *event, config Config) (reply, error) {
	handler := handlers[config.Host.kindOf(e.Name)]
	if handler == nil {
		return reply{}, nil
	}
	if !slices.Contains(Hosts(), config.Host) {
		return reply{}, fmt.Errorf("the host is %q, and must be %s", config.Host, JoinHosts(" or "))
	}
	if err := e.complete(); err != nil {
		return reply{}, err
	}
	if config.Admit != nil {
		if err := config.Admit(e.SessionID); err != nil {
			return reply{}, err
		}
	}
	connection, err := config.Connect()
	if err != nil {
		return reply{}, err
	}
	defer connection.Close()
	c := &call{Config: config, event: e, client: connection}
	if err := c.findSession(ctx); err != nil {
		return reply{}, err
	}
	return handler(c, ctx)
}

// fault says what went wrong, what follows from it at this kind of event, and how to fix it.
func fault(kind eventKind, err error) reply {
	cause, remedy := err.Error(), "run `charter doctor` in this project"
	if failed, ok := errors.AsType[interface {
		error
		GRPCStatus() *status.Status
	}](err); ok {
		cause = failed.GRPCStatus().Message()
	}
	switch status.Code(err) {
	case codes.Unavailable, codes.DeadlineExceeded:
		cause = "the server did not answer (" + strings.NewReplacer("connection error: desc = ", "", "transport: ", "", `"`, "").Replace(cause) + ")"
		remedy = "start `charter serve` or correct CHARTER_ADDR, then " + remedy
	case codes.Unauthenticated, codes.PermissionDenied:
		remedy = "give the hook an orchestrator's token in CHARTER_TOKEN, then " + remedy
	}
	explain := func(consequence string) string {
		return fmt.Sprintf("%s%s. %s To mend it, a person should %s.", FaultPrefix, cutBytes(cause, 2000), consequence, remedy)
	}
	switch kind {
	case beforeTool:
		text := explain("The call is denied because it could not be checked; do not try another way round.")
		return reply{permission: deny, reason: text, notice: text}
	case commandExpansion:
		// A skill's inline commands run as it expands, and no tool event follows to stop them.
		return reply{block: true, reason: explain("The command is blocked because it could not be checked.")}
	case afterTool, afterFailedTool:
		return reply{notice: explain("The tool's result is not on record.")}
	case turnEnd, sessionEnd:
		return reply{notice: explain("The work of this turn is not verified.")}
	default:
		text := explain("No rules were delivered, no skill named here is cleared for use, and tools are denied while this lasts.")
		return reply{notice: text, context: text}
	}
}
