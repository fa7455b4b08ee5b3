package hook

import (
	"path/filepath"
	"time"
)

// HostTimeout is how long a host is told to wait for the hook. After that it runs the tool unchecked.
const HostTimeout = 30 * time.Second

// Scope says whose settings a file holds. Where installs overlap, the lowest value judges.
type Scope int

// The scopes of a settings file.
const (
	MachineScope Scope = iota + 1
	UserScope
	// LocalScope is a project's file that is one person's own, and ProjectScope the one that a team may commit.
	LocalScope
	ProjectScope
)

// Settings says where and how a host is told to run the hook.
type Settings struct {
	// Files are the project's settings files, relative to its root. The first is shared, and a second is the user's own.
	Files []string
	// UserFile returns the file that the host reads in every project. MachineFile, if the host has
	// one, returns the file that it reads for every user.
	UserFile, MachineFile func() string
	// FindsRoot is set if the host reads the project's files when it starts in a subfolder too.
	FindsRoot bool

	// A host has either Entry or Whole. Entry returns what goes in the list under hooks.EVENT, in a
	// JSON file that holds other settings too, for the host to run a shell command.
	Entry func(event, command string) SettingsEntry
	// Whole returns the text of a file that is Charter's alone. The text must hold the command, with
	// or without a [Guarded] ending, as a JSON string.
	Whole func(command string) string
	// Comments is set if the host allows comments in the JSON of its settings.
	Comments bool

	// Obstacle returns why the host would not run the hooks in a file although they are there, and how to mend that.
	Obstacle func(Site) error
	// Environment returns the variables, as NAME=VALUE, that the host's settings add to a hook's own. It may be nil.
	Environment func(Site) []string
	// ProjectVariable is the environment variable in which the host gives hooks the project's root.
	ProjectVariable string
	// InstallNote and DoctorNote tell the user what else the host needs before it runs a hook.
	InstallNote, DoctorNote string
}

// Site is a settings file with Charter's hooks, as a host that starts in Dir finds it.
type Site struct {
	Scope Scope
	File  string
	// Root is the folder whose project files the host reads: Dir, or the root above it if the host finds that.
	Dir, Root string
	// Read returns the top level of a JSON settings file. A file that is missing or broken sets nothing.
	Read func(file string) map[string]any
}

// SettingsEntry is an item in the list of an event's hooks.
type SettingsEntry struct {
	Matcher string           `json:"matcher,omitempty"`
	Hooks   []SettingsAction `json:"hooks"`
}

// SettingsAction is a command that a [SettingsEntry] runs.
type SettingsAction struct {
	Name      string  `json:"name,omitempty"`
	Type      string  `json:"type"`
	Command   string  `json:"command"`
	Timeout   float64 `json:"timeout"`
	OnFailure string  `json:"onFailure,omitempty"`
}

// Settings returns where and how the host is told to run the hook.
func (h Host) Settings() Settings { return h.describe().settings }

// File returns the file of a scope, or "" if the host has none.
func (s Settings) File(scope Scope, root string) string {
	switch {
	case scope == MachineScope && s.MachineFile != nil:
		return s.MachineFile()
	case scope == UserScope:
		return s.UserFile()
	case scope == LocalScope && len(s.Files) > 1:
		return filepath.Join(root, filepath.FromSlash(s.Files[1]))
	case scope == ProjectScope:
		return filepath.Join(root, filepath.FromSlash(s.Files[0]))
	}
	return ""
}

// Guarded returns a command that still answers when its program is missing or crashes. With blocks
// it then exits with 2, which denies a call, and otherwise with 1. Hosts heed the status only with a
// reason beside it. The reason has a shell of its own because Codex uses the user's, which may be fish.
func Guarded(command string, blocks bool) string {
	if !blocks {
		return command + " || exit 1"
	}
	return command + ` || sh -c 'echo "` + FaultPrefix + `the charter program is missing or crashed, so the call is denied. ` +
		`A person should install Charter and run charter doctor, or remove its hooks from the settings." >&2; exit 2'`
}
