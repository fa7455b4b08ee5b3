package hook

import "unicode/utf8"

// Codex is OpenAI's Codex CLI.
const Codex Host = "codex"

var codex = description{
	name:       Codex,
	title:      "Codex",
	protocol:   claudeProtocol,
	subscribed: []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"},
	// Codex counts about 2,500 tokens, taken here as 9,000 bytes.
	maxText:  9000,
	runeSize: utf8.RuneLen,
	// Codex runs a call that the hook answers with "ask".
	canAsk: func(string) bool { return false },
	// write_stdin fires no hook.
	unseenInput: true,
	settings:    codexSettings,
	skills: skillLayout{
		userFolders:    func() []string { return []string{userFolder("CODEX_HOME", ".codex"), userFolder("", ".agents")} },
		projectFolders: []string{".agents", ".codex"},
		mention:        `\$([\pL\pN_-]+)`,
	},
}
