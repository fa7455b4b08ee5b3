// Package hook answers the hook events of Claude Code and Codex by asking a Charter server. It
// keeps no policy and no state: each event is one call of [Run].
package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// Host is the agent program that fires the events.
type Host string

// The hosts whose protocols are known.
const (
	Claude Host = "claude"
	Codex  Host = "codex"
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
				answered <- fault(name.Load().(string), fmt.Errorf("the hook panicked: %v", cause))
			}
		}()
		e, err := readEvent(stdin)
		name.Store(e.Name)
		var r reply
		if err == nil {
			r, err = handle(ctx, e, config)
		}
		if err != nil {
			r = fault(e.Name, err)
		}
		answered <- r
	}()

	var r reply
	select {
	case r = <-answered:
	case <-ctx.Done():
		r = fault(name.Load().(string), status.Errorf(codes.DeadlineExceeded, "no answer within %s", timeout))
	}
	if r == (reply{}) {
		return nil
	}
	encoder := json.NewEncoder(stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r.output(config.Host, name.Load().(string)))
}

// call is the handling of one event.
type call struct {
	Config
	*event
	client  *client.Client
	session *charterv1.Session
	// created is set when this event made the session.
	created bool
}

// handlers has none for SubagentStop: the parent's report covers its children's work.
var handlers = map[string]func(*call, context.Context) (reply, error){
	sessionStart:        (*call).start,
	subagentStart:       (*call).start,
	userPromptSubmit:    (*call).prompt,
	userPromptExpansion: (*call).expansion,
	preToolUse:          (*call).beforeTool,
	postToolUse:         (*call).afterTool,
	postToolUseFailure:  (*call).afterTool,
	stop:                (*call).stop,
	sessionEnd:          (*call).end,
}

func handle(ctx context.Context, e *event, config Config) (reply, error) {
	handler := handlers[e.Name]
	if handler == nil {
		return reply{}, nil
	}
	if config.Host != Claude && config.Host != Codex {
		return reply{}, fmt.Errorf("the host is %q, and must be %s or %s", config.Host, Claude, Codex)
	}
	if err := e.complete(); err != nil {
		return reply{}, err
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

// fault words what went wrong, what follows from it at this event, and how to mend it.
func fault(event string, err error) reply {
	cause, mend := err.Error(), "run `charter doctor` in this project"
	if refusal, ok := errors.AsType[interface {
		error
		GRPCStatus() *status.Status
	}](err); ok {
		cause = refusal.GRPCStatus().Message()
	}
	switch status.Code(err) {
	case codes.Unavailable, codes.DeadlineExceeded:
		cause = "the server did not answer (" + strings.NewReplacer("connection error: desc = ", "", "transport: ", "", `"`, "").Replace(cause) + ")"
		mend = "start `charter serve` or correct CHARTER_ADDR, then " + mend
	case codes.Unauthenticated, codes.PermissionDenied:
		mend = "give the hook an orchestrator's token in CHARTER_TOKEN, then " + mend
	}
	explain := func(consequence string) string {
		return fmt.Sprintf("%s%s. %s To mend it, a person should %s.", FaultPrefix, cutBytes(cause, 2000), consequence, mend)
	}
	switch event {
	case preToolUse, "":
		// An event of unknown name may be a tool call. At any other, hosts ignore this denial.
		text := explain("The call is denied because it could not be checked; do not try another way round.")
		return reply{permission: deny, reason: text, notice: text}
	case userPromptExpansion:
		// A skill's inline commands run as it expands, and no tool event follows to stop them.
		return reply{block: true, reason: explain("The command is blocked because it could not be checked.")}
	case postToolUse, postToolUseFailure:
		return reply{notice: explain("The tool's result is not on record.")}
	case stop, sessionEnd:
		return reply{notice: explain("The work of this turn is not verified.")}
	default:
		text := explain("No rules were delivered, no skill named here is cleared for use, and tools are denied while this lasts.")
		return reply{notice: text, context: text}
	}
}
