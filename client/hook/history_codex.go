package hook

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/segmentio/encoding/json"
	"mvdan.cc/sh/v3/syntax"
)

var codexHistory = historyFormat{
	host: Codex,
	folders: func() []string {
		home := userFolder("CODEX_HOME", ".codex")
		return []string{filepath.Join(home, "sessions"), filepath.Join(home, "archived_sessions")}
	},
	identify: identifyCodex,
	newParser: func(out *pastEvents) historyParser {
		return &codexParser{pastEvents: out, repeats: map[uint64]int{}, direct: map[uint64]bool{}, processes: map[string]*pastCall{}}
	},
}

// codexLine is an entry of a rollout. The first versions wrote each payload bare, and no times.
type codexLine struct {
	Type         string          `json:"type"`
	Timestamp    string          `json:"timestamp"`
	Ordinal      float64         `json:"ordinal"`
	Payload      json.RawMessage `json:"payload"`
	Instructions json.RawMessage `json:"instructions"`
}

// codexPayload has the members of every payload that is read. Their types vary with the payload's.
type codexPayload struct {
	Type      string          `json:"type"`
	ID        any             `json:"id"`
	CallID    any             `json:"call_id"`
	TurnID    any             `json:"turn_id"`
	Cwd       any             `json:"cwd"`
	Name      any             `json:"name"`
	Namespace any             `json:"namespace"`
	Role      any             `json:"role"`
	Arguments any             `json:"arguments"`
	Input     any             `json:"input"`
	Action    any             `json:"action"`
	Output    any             `json:"output"`
	Message   any             `json:"message"`
	Content   json.RawMessage `json:"content"`
	Item      json.RawMessage `json:"item"`
	Started   any             `json:"started_at_ms"`
	Error     any             `json:"error"`

	LastMessage any `json:"last_agent_message"`
}

func asText(value any) string {
	text, _ := value.(string)
	return text
}

func identifyCodex(line []byte, t *transcript) (known, done bool) {
	var e codexLine
	if decodeLine(line, &e) != nil {
		return false, false
	}
	switch {
	case e.Type == "" && e.Timestamp != "" && len(e.Instructions) > 0:
		e.Payload = line
	case len(e.Payload) == 0 || !slices.Contains([]string{"session_meta", "response_item", "event_msg", "turn_context"}, e.Type):
		return false, false
	}
	t.startsAt(e.Timestamp)
	var meta any
	if (e.Type == "" || e.Type == "session_meta") && json.Unmarshal(e.Payload, &meta) == nil {
		spawn := field[any](field[any](meta, "source"), "subagent")
		t.id, t.subagent = field[string](meta, "id"), spawn != nil
		t.parentID = cmp.Or(field[string](meta, "parent_thread_id"), field[string](field[any](spawn, "thread_spawn"), "parent_thread_id"))
	}
	return true, true
}

// codexParser adds each call with its first output, for the reason that claudeParser does.
type codexParser struct {
	*pastEvents
	// family is the first conversation of a line of forks, and inherited the number of entries that a subagent has from its parent.
	family    string
	inherited float64
	pending   []*pastCall
	// direct holds the ids of the calls that no script made. Their items only repeat them.
	direct  map[uint64]bool
	repeats map[uint64]int
	// processes holds the commands that outlasted their call, by the id with which the agent polls them.
	processes map[string]*pastCall
	scripts   codexScripts
	closing   *pastCall
	// marksTurns is set once the rollout has shown that it says where turns begin and end.
	marksTurns bool
	// hasItems is set if the rollout has an item for each command and patch that ended.
	hasItems bool
}

func (p *codexParser) parse(line []byte) error {
	var e codexLine
	if err := decodeLine(line, &e); err != nil {
		return err
	}
	switch {
	case e.Ordinal < p.inherited:
		return nil
	case len(e.Payload) == 0:
		e.Payload = line
	case e.Type == "session_meta":
		return p.meta(e.Payload)
	case e.Type != "response_item" && e.Type != "event_msg" && e.Type != "turn_context":
		return nil // A compaction, for one, repeats earlier messages.
	}
	var payload codexPayload
	if err := decodeLine(e.Payload, &payload); err != nil {
		return err
	}
	p.setTime(e.Timestamp)
	if e.Type == "turn_context" {
		p.setCwd(asText(payload.Cwd))
	}
	return p.payload(&payload)
}

func (p *codexParser) meta(payload []byte) error {
	var meta struct {
		ID         string  `json:"id"`
		Cwd        string  `json:"cwd"`
		ForkedFrom string  `json:"forked_from_id"`
		Mode       string  `json:"history_mode"`
		Inherited  float64 `json:"subagent_history_start_ordinal"`
	}
	err := decodeLine(payload, &meta)
	p.setCwd(cmp.Or(p.cwd, meta.Cwd))
	p.hasItems = p.hasItems || meta.Mode == "paginated"
	p.family, p.inherited = cmp.Or(meta.ForkedFrom, meta.ID), max(p.inherited, meta.Inherited)
	return err
}

func (p *codexParser) payload(e *codexPayload) error {
	switch e.Type {
	case "function_call", "custom_tool_call", "local_shell_call":
		p.closing = nil
		p.toolCall(e)
	case "function_call_output", "custom_tool_call_output":
		p.toolOutput(asText(e.CallID), e.Output)
	case "item_completed":
		return p.item(e)
	case "message":
		return p.message(e)
	case "user_message":
		p.userText(asText(e.Message))
	case "task_started", "turn_started":
		p.finish()
		p.marksTurns = true
	case "turn_aborted":
		p.closing = nil
		p.finish()
	case "task_complete", "turn_complete":
		if text := asText(e.LastMessage); e.Error != nil {
			p.closing = nil
		} else if text != "" {
			p.closeWith(asText(e.TurnID), text)
		}
		p.finish()
	}
	return nil
}

// key names an entry and its copies, which get new times. A short id is a counter, as local models
// give: it means something only among forks, and may come again in one rollout.
func (p *codexParser) key(id string, parts ...string) uint64 {
	const randomIDLength = 16
	key := keyOf(append(parts, id)...)
	if len(id) >= randomIDLength {
		return key
	}
	p.repeats[key]++
	return key ^ keyOf(cmp.Or(p.family, p.id, p.path), strconv.Itoa(p.repeats[key]))
}

func (p *codexParser) message(e *codexPayload) error {
	if e.Role != "assistant" && (e.Role != "user" || p.marksTurns) {
		return nil
	}
	var content any
	if err := json.Unmarshal(e.Content, &content); err != nil {
		return err
	}
	text := textOf(content)
	if e.Role == "assistant" {
		p.closeWith(asText(e.ID), text)
	} else if _, rest, found := strings.Cut(text, "<cwd>"); found && strings.HasPrefix(text, "<environment_context>") {
		dir, _, _ := strings.Cut(rest, "</cwd>")
		p.setCwd(dir)
	} else if !strings.HasPrefix(text, "<") && !strings.HasPrefix(text, "# AGENTS.md") {
		p.userText(text)
	}
	return nil
}

func (p *codexParser) userText(text string) {
	if !p.marksTurns {
		p.finish()
	}
	p.prompt(p.key("", "prompt", text), &event{Prompt: text})
}

func (p *codexParser) closeWith(id, text string) {
	p.closing = &pastCall{event: event{LastMessage: text}, place: p.place, key: p.key(id, "closing", text)}
}

// finish ends a turn.
func (p *codexParser) finish() {
	for _, call := range p.pending {
		if call.ToolName != codexStdin {
			p.call(call, false, "")
		}
	}
	p.pending = nil
	p.endScript(nil)
	if p.closing != nil {
		p.turnEnd(p.closing.place, p.closing.key, &p.closing.event)
		p.closing = nil
	}
}

// codexStdin polls a running command, or types into it. It fires no hook.
const codexStdin = "write_stdin"

func (p *codexParser) toolCall(e *codexPayload) {
	id, name, input := cmp.Or(asText(e.CallID), asText(e.ID)), asText(e.Name), e.Input
	key := p.key(id, name, asText(e.Input), asText(e.Arguments))
	switch {
	case e.Type == "local_shell_call":
		name, input = "shell", e.Action
	case e.Type == "function_call":
		if input = e.Arguments; json.Unmarshal([]byte(asText(e.Arguments)), &input) != nil {
			input = e.Arguments
		}
	case name == "exec":
		p.startScript(id, key, asText(e.Input))
		return
	}
	namespace := asText(e.Namespace)
	if strings.HasPrefix(namespace, "mcp__") {
		namespace = strings.TrimSuffix(namespace, "__") + "__"
	} else if namespace == "functions" {
		namespace = ""
	}
	p.direct[keyOf(id)] = true
	p.pending = append(p.pending, p.newCall(id, key, namespace+name, input))
}

// newCall gives a call the shape in which Codex sends it to a hook.
func (p *codexParser) newCall(id string, key uint64, name string, input any) *pastCall {
	call := &pastCall{event: event{ToolName: name, ToolUseID: id, ToolInput: input, Cwd: p.cwd}, place: p.place, key: key}
	if !slices.Contains([]string{"exec_command", "shell", "shell_command", "container.exec", "local_shell"}, name) {
		return call
	}
	if dir := cmp.Or(field[string](input, "workdir"), field[string](input, "working_directory")); filepath.IsAbs(dir) {
		call.Cwd = dir
	} else if dir != "" {
		call.Cwd = filepath.Join(p.cwd, dir)
	}
	command := cmp.Or(field[string](input, "cmd"), field[string](input, "command"))
	if argv := field[[]any](input, "command"); len(argv) == 2 && argv[0] == "apply_patch" {
		call.ToolName, command = "apply_patch", asText(argv[1])
	} else if call.ToolName = "Bash"; len(argv) > 0 {
		command = commandLine(argv)
	}
	if call.ToolInput = nil; command != "" {
		call.ToolInput = map[string]any{"command": command}
	}
	return call
}

// commandLine returns the script that an argv hands to a shell, or else the argv as a shell would spell it.
func commandLine(argv []any) string {
	if len(argv) == 3 && (argv[1] == "-lc" || argv[1] == "-c") && slices.Contains([]string{"bash", "zsh", "sh"}, filepath.Base(asText(argv[0]))) {
		return asText(argv[2])
	}
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i], _ = syntax.Quote(asText(word), syntax.LangBash) // It fails only on NUL, which no argument holds.
	}
	return strings.Join(words, " ")
}

func isCodexRefusal(text string) bool {
	return slices.ContainsFunc([]string{"rejected by user", "Rejected(", "patch rejected", "blocked by PreToolUse hook"}, func(words string) bool {
		return strings.Contains(text[:min(len(text), 200)], words)
	})
}

func (p *codexParser) toolOutput(id string, output any) {
	if id == p.scripts.id && id != "" {
		p.endScript(output)
		return
	}
	i := slices.IndexFunc(p.pending, func(c *pastCall) bool { return c.ToolUseID == id })
	if i < 0 {
		p.strayResult()
		return
	}
	call, text := p.pending[i], textOf(output)
	p.pending = slices.Delete(p.pending, i, i+1)
	out, ran := splitCodexOutput(text)
	switch {
	case call.ToolName == codexStdin:
		// The hook gets only what the last poll brought.
		polled := strconv.FormatFloat(field[float64](call.ToolInput, "session_id"), 'f', -1, 64)
		if call = p.processes[polled]; call == nil || out.process != "" || !ran {
			return
		}
		delete(p.processes, polled)
	case strings.HasPrefix(text, "unsupported call"), strings.HasPrefix(text, "failed to parse function arguments"):
		return // No hook saw it.
	case strings.HasPrefix(text, "aborted by user"):
		p.call(call, false, "")
		return
	case !ran && isCodexRefusal(text):
		p.call(call, true, "")
		return
	default:
		if p.call(call, false, ""); out.process != "" {
			p.processes[out.process] = call
			return
		}
	}
	if call.ToolResponse, call.exitCode = out.printed, out.exitCode; strings.HasPrefix(call.ToolName, "mcp__") {
		call.ToolResponse = map[string]any{"content": []any{map[string]any{"text": out.printed}}}
	}
	p.result(call, afterTool)
}

// codexOutput is a command's output, with what Codex puts around it taken apart.
type codexOutput struct {
	printed  string
	exitCode *int32
	// process is set if the command is still running.
	process string
}

// splitCodexOutput reports whether the text is that of a command which ran.
func splitCodexOutput(text string) (_ codexOutput, ran bool) {
	var wrapped struct {
		Output   *string `json:"output"`
		ExitCode *int32  `json:"exit_code"`
		Process  int64   `json:"session_id"`
		Metadata struct {
			ExitCode *int32 `json:"exit_code"`
		} `json:"metadata"`
	}
	if strings.HasPrefix(text, "{") && json.Unmarshal([]byte(text), &wrapped) == nil && wrapped.Output != nil {
		out := codexOutput{printed: *wrapped.Output, exitCode: cmp.Or(wrapped.ExitCode, wrapped.Metadata.ExitCode)}
		if wrapped.Process != 0 && out.exitCode == nil {
			out.process = strconv.FormatInt(wrapped.Process, 10)
		}
		return out, true
	}
	header, printed, found := strings.Cut(text, "\nOutput:")
	if !found || len(header) > 300 || !strings.Contains(header, "Wall time") {
		return codexOutput{printed: text}, false
	}
	after := func(label string) string {
		_, rest, _ := strings.Cut(header, label)
		value, _, _ := strings.Cut(rest, "\n")
		return value
	}
	out := codexOutput{printed: strings.TrimPrefix(printed, "\n"), process: after("Process running with session ID ")}
	if code, err := strconv.ParseInt(cmp.Or(after("Process exited with code "), after("Exit code: ")), 10, 32); err == nil {
		out.exitCode = new(int32(code))
	}
	return out, true
}
