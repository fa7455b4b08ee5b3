package hook

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
)

// This file makes up for what several hosts leave out of their events.

// recentTranscriptBytes is how far back a transcript is read on the way of a tool call.
const recentTranscriptBytes = 1 << 20

// feedbackPrefix starts the gate's findings where the host hands them to the agent as a prompt.
const feedbackPrefix = "[Charter] "

// markFeedback keeps such a prompt from starting a turn, which would reset the count of rejections.
func markFeedback(e *event) {
	if strings.HasPrefix(e.Prompt, feedbackPrefix) {
		e.Source = "system"
	}
}

// contentID stands for the id of a call where the host gives none. A result then belongs to the latest
// decision about the same call. The prefix tells the server that a repeat is never a retry.
func contentID(e *event) string {
	encoded, _ := json.Marshal([]any{e.ToolName, e.ToolInput}) // It was decoded from JSON.
	sum := sha256.Sum256(encoded)
	return "content:" + hex.EncodeToString(sum[:16])
}

// MCPToolName returns the name by which rules know a server's tool, which is the one that Claude Code gives it.
func MCPToolName(server, tool string) string {
	return "mcp__" + plainName(server) + "__" + plainName(tool)
}

func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z' {
			return r
		}
		return '_'
	}, name)
}

// restoringRules runs a handler, and adds the rules of a session's start if the agent has lost them. It
// is for hosts with no event after a compaction, whose transcripts mark a new context with one of the given texts.
func (c *call) restoringRules(ctx context.Context, next handler, newContext ...string) (reply, error) {
	r, err := next(c, ctx)
	if err != nil || r.block || c.AgentID != "" || c.isFromHost() || c.bringsRules {
		return r, err
	}
	tail, _ := readTail(c.TranscriptPath, recentTranscriptBytes)
	start := -1
	for _, mark := range newContext {
		start = max(start, strings.LastIndex(tail, mark))
	}
	if start < 0 || strings.Contains(tail[start:], sessionMark+c.session.GetId()) {
		return r, nil
	}
	c.Source, c.Prompt = "compact", Paragraphs(c.Prompt, recentPrompts(c.TranscriptPath))
	started, err := c.start(ctx)
	r.notice = Paragraphs(started.notice, r.notice)
	if c.kind() == userPrompt {
		r.context = "" // The start's rules were routed on this prompt too.
	}
	r.context = Paragraphs(started.context, r.context)
	return r, err
}
