package hook

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Host is the agent program that fires the events.
type Host string

// hosts lists every host. Each is described in a file of its own, and no other code names one.
var hosts = []*description{&claude, &codex}

// HostTimeout is how long a host is told to wait for the hook. After that it runs the tool unchecked.
const HostTimeout = 30 * time.Second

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
	// canAsk reports whether the answer "ask" reaches a person in this permission mode.
	canAsk func(mode string) bool
	// separatesFailures is set when a failed call has an event of its own, so that any other result is a success.
	separatesFailures bool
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
	// probeEvent and decodeReply are the host's side of the exchange, for [Host.Probe]. The event is
	// about a shell call with the given input.
	probeEvent  func(eventName, project string, input map[string]any) any
	decodeReply func(data []byte) (reply, error)
}

// Settings says where and how a host is told to run the hook.
type Settings struct {
	// Files are the project's settings files, relative to its root. The first is shared, and a second is the user's own.
	Files []string
	// Entry returns what goes in the list under hooks.EVENT for the host to run a shell command.
	Entry func(event, command string) SettingsEntry
	// DisableKey, if there is one, turns every hook off when it is true in UserFile or in Files. The last file to set it wins.
	DisableKey string
	UserFile   func() string
	// ProjectVariable is the environment variable in which the host gives hooks the project's root.
	ProjectVariable string
	// InstallNote and DoctorNote tell the user what else the host needs before it runs a hook.
	InstallNote, DoctorNote string
}

// SettingsEntry is an item in the list of an event's hooks.
type SettingsEntry struct {
	Matcher string           `json:"matcher,omitempty"`
	Hooks   []SettingsAction `json:"hooks"`
}

// SettingsAction is a command that a [SettingsEntry] runs.
type SettingsAction struct {
	Type      string  `json:"type"`
	Command   string  `json:"command"`
	Timeout   float64 `json:"timeout"`
	OnFailure string  `json:"onFailure,omitempty"`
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

// Settings returns where and how the host is told to run the hook.
func (h Host) Settings() Settings { return h.describe().settings }

func (h Host) eventName(kind eventKind) string {
	d := h.describe()
	return d.subscribed[slices.IndexFunc(d.subscribed, func(name string) bool { return d.events[name] == kind })]
}

// kindOf takes an event whose name could not be read for a tool call, so that a fault denies it.
// At any other event, hosts ignore a denial.
func (h Host) kindOf(eventName string) eventKind {
	return h.describe().events[cmp.Or(eventName, h.ToolEvent())]
}
