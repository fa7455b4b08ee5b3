package hook

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
)

const (
	// Copilot CLI writes its transcript about 100 ms late.
	copilotMaxLag = 2 * time.Second
	// copilotLiveFor is how lately a conversation must have been written to, to hold a subagent that is at work.
	copilotLiveFor = time.Hour
)

// copilotEntry is a line of Copilot CLI's transcript, which holds what its events leave out.
type copilotEntry struct {
	Type, AgentID string
	Timestamp     time.Time
	Data          struct {
		Content, HookType, ToolCallID, ToolName string
		MCPServerName, MCPToolName              string
		AllowAllPermissionMode, NewMode         string
		Arguments                               any
		Result                                  struct{ Content, Kind string }
		ToolRequests                            []struct {
			Name      string
			Arguments any
		}
	}
}

// copilotEntries decodes the lines that hold a text. A line that is cut, or has another shape, is left out.
func copilotEntries(transcript, holding string) []copilotEntry {
	var entries []copilotEntry
	for line := range strings.Lines(transcript) {
		var entry copilotEntry
		if strings.Contains(line, holding) && json.Unmarshal([]byte(line), &entry) == nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// awaitCopilotTranscript returns the end of the transcript once it has caught up with an event, or
// nothing if it does not, since an earlier message must not be taken for the last.
func awaitCopilotTranscript(e *event) (tail string) {
	caughtUp := awaitCopilot(func() bool {
		tail, _ = readTail(e.TranscriptPath, recentTranscriptBytes)
		const fired = `{"type":"hook.start"`
		latest := copilotEntries(tail[max(0, strings.LastIndex(tail, fired)):], fired)
		return e.sent.IsZero() || len(latest) > 0 && !latest[0].Timestamp.Before(e.sent)
	})
	if !caughtUp {
		return ""
	}
	return tail
}

func awaitCopilot(isWritten func() bool) bool {
	for giveUp := time.Now().Add(copilotMaxLag); !isWritten(); time.Sleep(15 * time.Millisecond) {
		if time.Now().After(giveUp) {
			return false
		}
	}
	return true
}

// copilotAsksAPerson reports whether a question would reach a person. Without the terminal
// interface, or in autopilot, it is refused. With assisted permissions a model may answer it.
func copilotAsksAPerson(e *event) bool {
	if os.Getenv(copilotTerminal) == "" || awaitCopilotTranscript(e) == "" {
		return false
	}
	transcript, _ := readTail(e.TranscriptPath, maxEventBytes)
	permissions, mode := "off", "interactive"
	for _, entry := range copilotEntries(transcript, `_changed"`) {
		switch entry.Type {
		case "session.permissions_changed":
			permissions = entry.Data.AllowAllPermissionMode
		case "session.mode_changed":
			mode = entry.Data.NewMode
		}
	}
	whole := strings.HasPrefix(transcript, `{"type":"session.start"`)
	return whole && (permissions == "off" || permissions == "on") && mode == "interactive"
}

// copilotDeclined finds the user's answer to the first call like the question's since it was put.
func copilotDeclined(transcript string, q question) bool {
	alike := map[string]bool{}
	for _, entry := range copilotEntries(transcript, `"toolCallId"`) {
		if entry.Type == "tool.execution_start" {
			alike[entry.Data.ToolCallID] = inputID(entry.Data.Arguments) == q.InputID
		} else if entry.Type == "permission.completed" && alike[entry.Data.ToolCallID] && !entry.Timestamp.Before(q.Asked) {
			return entry.Data.Result.Kind == "denied-interactively-by-user"
		}
	}
	return false
}

// copilotMCPName splits SERVER-TOOL. Where either may have a hyphen of its own, the transcript says how.
func copilotMCPName(e *event) string {
	server, tool, _ := strings.Cut(e.ToolName, "-")
	if !strings.Contains(tool, "-") {
		return MCPToolName(server, tool)
	}
	find := func(transcript string) bool {
		for _, entry := range copilotEntries(transcript, `"toolName":"`+e.ToolName+`"`) {
			if entry.Data.ToolName == e.ToolName && entry.Data.MCPServerName != "" {
				server, tool = entry.Data.MCPServerName, entry.Data.MCPToolName
				return true
			}
		}
		return false
	}
	if tail, _ := readTail(e.TranscriptPath, recentTranscriptBytes); !find(tail) {
		find(awaitCopilotTranscript(e))
	}
	return MCPToolName(server, tool)
}

// copilotRoot returns the conversation of a subagent's parent, which may be a subagent too.
func copilotRoot(parent string) string {
	root := parent
	holdsParent := func(session os.DirEntry) bool {
		file := copilotTranscript(session.Name())
		if info, err := os.Stat(file); err != nil || time.Since(info.ModTime()) > copilotLiveFor {
			return false
		}
		tail, _ := readTail(file, transcriptTailBytes)
		return strings.Contains(tail, `"agentId":"`+parent+`"`)
	}
	awaitCopilot(func() bool {
		if exists(filepath.Dir(copilotTranscript(parent))) {
			return true
		}
		sessions, _ := os.ReadDir(filepath.Join(copilotHome(), "session-state"))
		at := slices.IndexFunc(sessions, holdsParent)
		if at >= 0 {
			root = sessions[at].Name()
		}
		return at >= 0
	})
	return root
}

// copilotRun is a command that the host left running.
type copilotRun struct{ input, response any }

type copilotTurn struct {
	lastMessage string
	// finished are the runs that have ended since the hook last had the chance to record them.
	finished []copilotRun
	// running is set while a command that the host left running has not been seen to end.
	running bool
	// waits is set if the host will wake the agent: a subagent is at work, or a command that the agent waited for.
	waits bool
}

// readCopilotTurn reads how things stand for one agent, which is "" for the main one.
func readCopilotTurn(transcript, agent string) (turn copilotTurn) {
	calls := map[string]copilotEntry{}
	running := map[string]any{} // the input of each shell's command
	awaited := map[string]bool{}
	for _, entry := range copilotEntries(transcript, "") {
		data := entry.Data
		switch {
		case entry.Type == "subagent.started":
			awaited[entry.AgentID] = true
		case entry.Type == "subagent.completed", entry.Type == "subagent.failed":
			delete(awaited, entry.AgentID)
		case entry.AgentID != agent:
		case entry.Type == "user.message" && !strings.HasPrefix(data.Content, feedbackPrefix):
			clear(awaited)
		case entry.Type == "assistant.message":
			turn.lastMessage = data.Content
			for _, request := range data.ToolRequests {
				if request.Name == "task_complete" { // In autopilot, the report is this tool's argument.
					turn.lastMessage = Paragraphs(data.Content, field[string](request.Arguments, "summary"))
				}
			}
		case entry.Type == "hook.end" && (data.HookType == "preToolUse" || data.HookType == "agentStop"):
			turn.finished = nil
		case entry.Type == "tool.execution_start":
			calls[data.ToolCallID] = entry
			// The result of an earlier run would be taken for that of its repeat.
			repeats := func(input any) bool { return reflect.DeepEqual(input, data.Arguments) }
			maps.DeleteFunc(running, func(_ string, input any) bool { return repeats(input) })
			turn.finished = slices.DeleteFunc(turn.finished, func(run copilotRun) bool { return repeats(run.input) })
			if strings.HasPrefix(data.ToolName, "stop_") {
				delete(awaited, field[string](data.Arguments, "shellId"))
			}
		case entry.Type == "tool.execution_complete":
			started := calls[data.ToolCallID].Data
			response, status := copilotShellResult(data.Result.Content)
			switch input, wasRunning := running[status.shell]; {
			case started.ToolName == "bash" || started.ToolName == "powershell":
				if delete(running, status.shell); status.running && !status.detached {
					running[status.shell] = started.Arguments
					if field[string](started.Arguments, "mode") != "async" {
						awaited[status.shell] = true
					}
				}
			case (started.ToolName == "read_bash" || started.ToolName == "read_powershell") && !status.running:
				if delete(awaited, status.shell); wasRunning {
					delete(running, status.shell)
					turn.finished = append(turn.finished, copilotRun{input, response})
				}
			}
		}
	}
	turn.running, turn.waits = len(running) > 0, len(awaited) > 0
	return turn
}
