package hook

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// Host is the agent program that fires the events.
type Host string

// hosts lists every host. Each is described in a file of its own, and no other code names one.
var hosts = []*description{&claude, &codex, &gemini, &openCode, &copilot}

// description is all that differs from one host to another.
type description struct {
	name  Host
	title string
	protocol
	settings Settings
	skills   skillLayout

	// subscribed names the events for which the hook is installed.
	subscribed []string
	// maxText is the longest string that the host passes on whole, in the unit that runeSize counts.
	maxText  int
	runeSize func(rune) int
	// canAsk reports whether the answer "ask" reaches a person at this event.
	canAsk func(*event) bool
	// declined, if set, reports whether the end of a transcript shows that the person said no.
	declined func(transcript string, q question) bool
	// separatesFailures is set when a failed call has an event of its own, so that any other result is a success.
	separatesFailures bool
	// exitCode, if set, looks up the status of a command whose event lacks it. It returns nil if it cannot.
	exitCode func(context.Context, *event) *int32
	// unseenInput is set when the agent can type into a running command, and no event tells of it.
	unseenInput bool
}

// protocol translates a host's events and the replies to them. Hosts may share one.
type protocol struct {
	// events gives the kind of each event by its name. Others are ignored.
	events map[string]eventKind
	// tools describes the tools that Charter understands. Any other is judged by its name and arguments.
	tools map[string]tool
	// workdirKey is the member of a tool's input that names its working folder.
	workdirKey string

	decodeEvent func(data []byte, into *event) error
	encodeReply func(eventName string, r reply) any
	// interceptor, if set, runs in place of an event's handler, to make up for what the host does not say or deliver.
	interceptor interface {
		intercept(ctx context.Context, c *call, next handler) (reply, error)
	}
	// probeEvent and decodeReply are the host's side of the exchange, for [Host.Probe]. The event is
	// about a shell call with the given input.
	probeEvent  func(eventName, project string, input map[string]any) any
	decodeReply func(data []byte) (reply, error)
}

// Hosts returns the hosts whose protocols are known.
func Hosts() []Host {
	names := make([]Host, len(hosts))
	for i, d := range hosts {
		names[i] = d.name
	}
	return names
}

// JoinHosts returns the names of [Hosts] with a separator between them, for a message.
func JoinHosts(separator string) string {
	var names []string
	for _, d := range hosts {
		names = append(names, string(d.name))
	}
	return strings.Join(names, separator)
}

// describe falls back on the first host, so that the fault of naming an unknown one can still be answered.
func (h Host) describe() *description {
	return hosts[max(0, slices.Index(Hosts(), h))]
}

// Title returns the host's product name.
func (h Host) Title() string { return h.describe().title }

// Events returns the names of the events that the host must send to [Run].
func (h Host) Events() []string { return slices.Clone(h.describe().subscribed) }

// ToolEvent returns the name of the event that the host sends before it runs a tool.
func (h Host) ToolEvent() string { return h.eventName(beforeTool) }

func (h Host) eventName(kind eventKind) string {
	d := h.describe()
	return d.subscribed[slices.IndexFunc(d.subscribed, func(name string) bool { return d.events[name] == kind })]
}

// kindOf takes an event whose name could not be read for a tool call, so that a fault denies it.
// At any other event, hosts ignore a denial.
func (h Host) kindOf(eventName string) eventKind {
	return h.describe().events[cmp.Or(eventName, h.ToolEvent())]
}
