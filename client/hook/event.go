package hook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// eventKind is what an event means, whatever its host calls it. The zero value is an event that Charter ignores.
type eventKind int

const (
	sessionStart eventKind = iota + 1
	userPrompt
	// commandExpansion is a typed /name that the host is about to expand.
	commandExpansion
	beforeTool
	// beforeSkillShell is an inline command that a skill or custom command runs as it expands.
	beforeSkillShell
	afterTool
	afterFailedTool
	turnEnd
	sessionEnd
)

const maxEventBytes = 64 << 20

// event is a hook's input, in Claude Code's terms. Another protocol's decodeEvent translates into them.
type event struct {
	Name           string `json:"hook_event_name"`
	SessionID      string `json:"session_id"`
	Cwd            string `json:"cwd"`
	TranscriptPath string `json:"transcript_path"`
	PermissionMode string `json:"permission_mode"`
	AgentID        string `json:"agent_id"`
	AgentType      string `json:"agent_type"`

	Source        string `json:"source"`
	Reason        string `json:"reason"`
	Prompt        string `json:"prompt"`
	CommandName   string `json:"command_name"`
	CommandSource string `json:"command_source"`
	ExpansionType string `json:"expansion_type"`

	ToolName     string `json:"tool_name"`
	ToolUseID    string `json:"tool_use_id"`
	ToolInput    any    `json:"tool_input"`
	ToolResponse any    `json:"tool_response"`
	Error        string `json:"error"`
	IsInterrupt  bool   `json:"is_interrupt"`

	LastMessage     string `json:"last_assistant_message"`
	StopHookActive  bool   `json:"stop_hook_active"`
	BackgroundTasks any    `json:"background_tasks"`

	// text is the event as the host sent it.
	text []byte
	// sent is when the host fired the event, if its protocol needs to know.
	sent time.Time
	// process identifies the host's process, where no event tells of a cleared conversation.
	process string
	// bringsRules is set on a prompt to which the host has attached the rules of the session's start.
	bringsRules bool
}

// readEvent returns an event even with an error, named if the name can be made out: the answer to a
// fault depends on it.
func readEvent(stdin io.Reader, host Host) (*event, error) {
	data, err := io.ReadAll(io.LimitReader(stdin, maxEventBytes+1))
	e := &event{}
	switch {
	case err != nil:
	case len(data) > maxEventBytes:
		err = fmt.Errorf("it is larger than %d MiB", maxEventBytes>>20)
	default:
		e.text = bytes.TrimPrefix(data, []byte("\ufeff"))
		if err = host.describe().decodeEvent(e.text, e); err == nil && e.Name == "" {
			return e, errors.New("the event has no hook_event_name")
		}
	}
	if err == nil {
		return e, nil
	}
	if e.Name == "" {
		e.Name = nameInBrokenJSON(data)
	}
	return e, fmt.Errorf("the event cannot be read: %w", err)
}

// nameInBrokenJSON reads the name from the top level of JSON that is broken or cut further on. It does not
// search the text, where a tool's input could supply a name.
func nameInBrokenJSON(data []byte) string {
	head := data[:min(len(data), 1<<16)]
	flat := regexp.MustCompile(`^\s*\{(?:[^{\["]|"(?:[^"\\]|\\.)*")*?"hook_event_name"\s*:\s*"(\w+)"`)
	if match := flat.FindSubmatch(head); match != nil {
		return string(match[1])
	}
	return ""
}

// complete checks the fields that every handler relies on. Hosts start hooks in the agent's folder,
// which therefore stands in for a missing cwd.
func (e *event) complete() (err error) {
	if e.SessionID == "" {
		return errors.New("the event has no session_id")
	}
	if !filepath.IsAbs(e.Cwd) {
		e.Cwd, err = filepath.Abs(e.Cwd)
	}
	return err
}

// field returns a member of a JSON object, or the zero value if there is none of that type.
func field[T any](object any, key string) T {
	members, _ := object.(map[string]any)
	value, _ := members[key].(T)
	return value
}

// awaitsSubagent reports whether the turn only pauses: the host resumes it when a subagent or workflow ends.
// A command in the background does not count, because a server never ends.
func (e *event) awaitsSubagent() bool {
	tasks, _ := e.BackgroundTasks.([]any)
	return slices.ContainsFunc(tasks, func(task any) bool {
		kind, status := field[string](task, "type"), field[string](task, "status")
		return (kind == "subagent" || kind == "workflow") && (status == "running" || status == "pending")
	})
}

// isFromHost reports whether a prompt is the host's own, such as the news that a subagent has
// finished. It begins no turn: the work before it is still to be reported.
func (e *event) isFromHost() bool {
	return e.Source == "system" || e.Source == "poll_event" || strings.HasPrefix(strings.TrimSpace(e.Prompt), "<task-notification>")
}
