package hook

import "path/filepath"

var claudeSettings = Settings{
	Files:           []string{".claude/settings.json", ".claude/settings.local.json"},
	Entry:           claudeEntry("block"),
	DisableKey:      "disableAllHooks",
	UserFile:        func() string { return filepath.Join(claudeHome(), "settings.json") },
	ProjectVariable: "CLAUDE_PROJECT_DIR",
}

// claudeEntry guards against a program that is missing or crashes. Status 2 then denies a tool call;
// at any other event it would drop the prompt or hold the turn.
func claudeEntry(onFailure string) func(event, command string) SettingsEntry {
	return func(event, command string) SettingsEntry {
		action := SettingsAction{Type: "command", Command: command + " || exit 1", Timeout: HostTimeout.Seconds()}
		switch claudeProtocol.events[event] {
		case beforeTool:
			action.Command, action.OnFailure = command+" || exit 2", onFailure
		case afterTool, afterFailedTool:
		default:
			return SettingsEntry{Hooks: []SettingsAction{action}}
		}
		return SettingsEntry{Matcher: "*", Hooks: []SettingsAction{action}}
	}
}
