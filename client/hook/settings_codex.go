package hook

var codexSettings = Settings{
	Files:           []string{".codex/hooks.json"},
	Entry:           claudeEntry(""),
	ProjectVariable: "CLAUDE_PROJECT_DIR",
	InstallNote:     "Codex skips new or changed hooks until you trust them: open /hooks there.",
	DoctorNote:      "Codex runs them only once trusted in /hooks",
}
