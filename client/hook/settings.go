package hook

import "time"

// HostTimeout is how long a host is told to wait for the hook. After that it runs the tool unchecked.
const HostTimeout = 30 * time.Second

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

// Settings returns where and how the host is told to run the hook.
func (h Host) Settings() Settings { return h.describe().settings }
