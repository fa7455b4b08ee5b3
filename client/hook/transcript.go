package hook

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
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
	byUser := strings.Contains(line, `"user`) || strings.Contains(line, `"UserMessage"`)
	if !byUser || strings.Contains(line, `"tool_use_id"`) || json.Unmarshal([]byte(line), &entry) != nil {
		return ""
	}
	if payload := field[any](entry, "payload"); field[string](payload, "type") == "user_message" {
		return field[string](payload, "message")
	} else if item := field[any](payload, "item"); field[string](item, "type") == "UserMessage" {
		return textOf(item)
	}
	if text := field[string](field[any](entry, "data"), "content"); field[string](entry, "type") == "user.message" { // Copilot CLI
		if field[string](entry, "agentId") != "" || strings.HasPrefix(text, feedbackPrefix) {
			return ""
		}
		return text
	}
	if parts := field[[]any](entry, "content"); field[string](entry, "type") == "user" && len(parts) > 0 { // Gemini CLI
		text := typedPrompt(field[string](parts[0], "text"))
		if strings.HasPrefix(text, "<") || strings.HasPrefix(text, feedbackPrefix) {
			return ""
		}
		return text
	}
	if field[string](entry, "type") != "user" || field[bool](entry, "isMeta") || field[bool](entry, "isCompactSummary") {
		return ""
	}
	return textOf(field[any](entry, "message"))
}

// awaitTranscript returns the end of a transcript once it holds a text, or as it is when the wait is over.
// Hosts write it a moment after the event.
func awaitTranscript(ctx context.Context, transcript, text string, wait time.Duration) string {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for {
		tail, _ := readTail(transcript, transcriptTailBytes)
		if transcript == "" || strings.Contains(tail, text) {
			return tail
		}
		select {
		case <-ctx.Done():
			return tail
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// forkedFrom returns the conversation that a transcript names as its origin, as Codex's does in its first line.
func forkedFrom(transcript string) string {
	tail, _ := readTail(transcript, maxEventBytes)
	first, _, _ := strings.Cut(tail, "\n")
	var entry any
	_ = json.Unmarshal([]byte(first), &entry) // A line that cannot be read names none.
	return field[string](field[any](entry, "payload"), "forked_from_id")
}
