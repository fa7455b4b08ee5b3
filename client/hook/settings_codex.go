package hook

import "path/filepath"

// codexEndSeconds is the longest that Codex waits at the end of a session. It warns of a longer timeout.
const codexEndSeconds = 3

// codexSettings has no Obstacle: what stops Codex's hooks is in TOML files, which the installer reads along with their trust.
var codexSettings = Settings{
	Files:       []string{".codex/hooks.json"},
	UserFile:    func() string { return filepath.Join(userFolder("CODEX_HOME", ".codex"), "hooks.json") },
	MachineFile: func() string { return "/etc/codex/hooks.json" },
	FindsRoot:   true,
	Entry: func(event, command string) SettingsEntry {
		kind := claudeProtocol.events[event]
		entry := plainEntry(kind, command)
		if kind == sessionEnd {
			entry.Hooks[0].Timeout = codexEndSeconds
		}
		return entry
	},
	ProjectVariable: "CLAUDE_PROJECT_DIR",
}
