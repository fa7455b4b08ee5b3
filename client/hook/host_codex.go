package hook

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Codex is OpenAI's Codex CLI.
const Codex Host = "codex"

var codex = description{
	name:       Codex,
	title:      "Codex",
	protocol:   claudeProtocol,
	subscribed: []string{"SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"},
	// Codex counts about 2,500 tokens, taken here as 9,000 bytes.
	maxText:  9000,
	runeSize: utf8.RuneLen,
	// Codex runs a call that the hook answers with "ask".
	canAsk: func(*event) bool { return false },
	// write_stdin fires no hook.
	unseenInput: true,
	exitCode:    codexExitCode,
	settings:    codexSettings,
	skills: skillLayout{
		userFolders: func() []string {
			return []string{userFolder("CODEX_HOME", ".codex"), userFolder("", ".agents"), "/etc/codex"}
		},
		projectFolders: []string{".agents", ".codex"},
		// A plugin lies in MARKETPLACE/NAME/VERSION.
		otherFolders: func(string, string) []string {
			return foldersBelow(filepath.Join(userFolder("CODEX_HOME", ".codex"), "plugins", "cache"), 3)
		},
		depth: 5,
		sigil: "$",
	},
}

// codexExitCode reads the status of a command from the transcript, because the event lacks it.
func codexExitCode(ctx context.Context, e *event) *int32 {
	id := fmt.Sprintf(`"type":"CommandExecution","id":%q`, e.ToolUseID)
	for _, line := range slices.Backward(strings.Split(awaitTranscript(ctx, e.TranscriptPath, id, 300*time.Millisecond), "\n")) {
		var entry struct {
			Payload struct {
				Item struct {
					ID       string `json:"id"`
					ExitCode *int32 `json:"exit_code"`
				}
			}
		}
		if strings.Contains(line, id) && json.Unmarshal([]byte(line), &entry) == nil && entry.Payload.Item.ID == e.ToolUseID {
			return entry.Payload.Item.ExitCode
		}
	}
	return nil
}
