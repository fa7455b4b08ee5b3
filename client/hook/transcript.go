package hook

import (
	"encoding/json"
	"slices"
	"strings"
)

const (
	transcriptTailBytes = 8 << 20
	// recentPromptCount is more than one because the latest prompt is often just "go on".
	recentPromptCount = 3
)

// recentPrompts returns the user's latest prompts. No host promises its transcript's format, so
// what cannot be read is left out: this affects which rules are shown, never which are enforced.
func recentPrompts(transcript string) string {
	tail, _ := readTail(transcript, transcriptTailBytes)
	var prompts []string
	for _, line := range slices.Backward(strings.Split(tail, "\n")) {
		if prompt := promptIn(line); prompt != "" {
			if prompts = append(prompts, prompt); len(prompts) == recentPromptCount {
				break
			}
		}
	}
	return strings.Join(prompts, "\n")
}

func promptIn(line string) string {
	var entry any
	if !strings.Contains(line, `"user`) || strings.Contains(line, `"tool_use_id"`) || json.Unmarshal([]byte(line), &entry) != nil {
		return ""
	}
	if payload := field[any](entry, "payload"); field[string](payload, "type") == "user_message" {
		return field[string](payload, "message")
	}
	if field[string](entry, "type") != "user" || field[bool](entry, "isMeta") || field[bool](entry, "isCompactSummary") {
		return ""
	}
	return textOf(field[any](entry, "message"))
}
