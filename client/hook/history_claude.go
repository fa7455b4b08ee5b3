package hook

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/segmentio/encoding/json"
)

var claudeHistory = historyFormat{
	host:       Claude,
	folders:    func() []string { return []string{filepath.Join(claudeHome(), "projects")} },
	identify:   identifyClaude,
	companions: func(path string) string { return filepath.Join(withoutExtension(path), "subagents") },
	newParser:  func(out *pastEvents) historyParser { return &claudeParser{pastEvents: out} },
}

// claudeLine is an entry of a transcript. Members whose shape depends on the entry's type stay raw.
type claudeLine struct {
	Type        string          `json:"type"`
	Timestamp   string          `json:"timestamp"`
	SessionID   string          `json:"sessionId"`
	Cwd         string          `json:"cwd"`
	IsSidechain bool            `json:"isSidechain"`
	AgentType   string          `json:"attributionAgent"`
	IsMeta      bool            `json:"isMeta"`
	IsSummary   bool            `json:"isCompactSummary"`
	IsAPIError  bool            `json:"isApiErrorMessage"`
	Source      string          `json:"promptSource"`
	DenialKind  string          `json:"toolDenialKind"`
	Message     json.RawMessage `json:"message"`
	Result      json.RawMessage `json:"toolUseResult"`
}

type claudeMessage struct {
	Model      string `json:"model"`
	StopReason string `json:"stop_reason"`
	ID         string `json:"id"`
	Content    any    `json:"content"`
}

// decodeLine leaves the raw members of into pointing at the line.
func decodeLine(line []byte, into any) error {
	rest, err := json.Parse(line, into, json.DontCopyRawMessage|json.DontMatchCaseInsensitiveStructFields)
	if err == nil && len(rest) > 0 {
		return json.Unmarshal(line, into) // It names the fault.
	}
	return err
}

func identifyClaude(line []byte, t *transcript) (known, done bool) {
	var e claudeLine
	if decodeLine(line, &e) != nil {
		return false, false
	}
	done = (e.Type == "user" || e.Type == "assistant") && bytes.HasPrefix(e.Message, []byte("{"))
	if known = done || e.Type != "" && e.SessionID != "" || e.Type == "summary" || e.Type == "file-history-snapshot"; !known {
		return false, false
	}
	t.startsAt(e.Timestamp)
	const uuidLength = 36
	// A resumed conversation may begin with entries that have the id of the one before.
	if name := filepath.Base(withoutExtension(t.path)); e.IsSidechain {
		t.subagent, t.parentID = true, e.SessionID
	} else if t.id = e.SessionID; len(name) == uuidLength {
		t.id = name
	}
	return true, done
}

// claudeParser adds each call with its result. The transcript lists all the calls of a message
// first, but the host runs those that change something one after another.
type claudeParser struct {
	*pastEvents
	pending []*pastCall
	// closing is the message that ends the turn, unless the agent goes on.
	closing   *pastCall
	closingID string
	held      bool
	// running holds the subagents and workflows at work in the background, as the host lists them when a turn ends.
	running []any
}

func (p *claudeParser) parse(line []byte) error {
	var e claudeLine
	if err := decodeLine(line, &e); err != nil {
		return err
	}
	if len(p.running) > 0 && e.Type != "assistant" && bytes.Contains(line, []byte("task-notification")) {
		p.running = slices.DeleteFunc(slices.Clone(p.running), func(task any) bool { return bytes.Contains(line, []byte(field[string](task, "id"))) })
	}
	if e.Type != "user" && e.Type != "assistant" {
		return nil
	}
	var message claudeMessage
	if err := decodeLine(e.Message, &message); err != nil {
		return err
	}
	blocks, isList := message.Content.([]any)
	if !isList {
		blocks = []any{map[string]any{"type": "text", "text": message.Content}}
	}
	// Older versions wrote a subagent's entries among its parent's.
	inline := e.IsSidechain && !p.subagent
	if e.Type == "user" && !inline {
		if strings.HasPrefix(textOf(blocks[:min(1, len(blocks))]), claudeInterrupt) {
			p.closing = nil // The agent had not finished, and no hook fired.
		}
		p.endTurn()
	}
	previous := p.place
	p.root = cmp.Or(p.root, e.Cwd)
	p.setTime(e.Timestamp)
	var texts []string
	for _, block := range blocks {
		switch field[string](block, "type") {
		case "text":
			texts = append(texts, field[string](block, "text"))
		case "tool_use":
			p.toolUse(&e, block)
		case "tool_result":
			p.toolResult(&e, block, previous)
			inline = true // Text beside a result is the host's.
		}
	}
	p.setCwd(e.Cwd)
	if text := strings.Join(texts, "\n"); len(texts) > 0 && !inline && e.Type == "user" {
		p.userText(&e, text)
	} else if len(texts) > 0 && !inline {
		p.agentText(&e, &message, text, slices.ContainsFunc(blocks, func(b any) bool { return field[string](b, "type") == "tool_use" }))
	}
	return nil
}

func (p *claudeParser) toolUse(e *claudeLine, block any) {
	id, input := field[string](block, "id"), field[any](block, "input")
	call := &pastCall{
		event: event{ToolName: field[string](block, "name"), ToolUseID: id, ToolInput: input, Cwd: cmp.Or(e.Cwd, p.cwd), AgentType: e.AgentType},
		place: p.place, key: keyOf(id, e.Timestamp, field[string](input, "command")),
	}
	if e.IsSidechain {
		call.AgentID = "subagent"
	}
	if p.pending = append(p.pending, call); e.IsSidechain == p.subagent {
		p.closing = nil
	}
}

const claudeInterrupt = "[Request interrupted by user"

// claudeRefusals start the result of a call that was not let run, in versions that do not mark it.
var claudeRefusals = []string{
	"The user doesn't want to", "Permission to use ", "Permission for this ", "Claude requested permissions", "PreToolUse:",
}

func (p *claudeParser) toolResult(e *claudeLine, block any, previous place) {
	i := slices.IndexFunc(p.pending, func(c *pastCall) bool { return c.ToolUseID == field[string](block, "tool_use_id") })
	if i < 0 {
		p.strayResult()
		return
	}
	call := p.pending[i]
	p.pending = slices.Delete(p.pending, i, i+1)
	if call.AgentID == "" && previous.at.After(call.at) {
		call.at, call.Cwd = previous.at, cmp.Or(p.cwd, call.Cwd) // It waited for the call before it.
	}
	text, failed := textOf(field[any](block, "content")), field[bool](block, "is_error")
	switch {
	case e.DenialKind != "", failed && slices.ContainsFunc(claudeRefusals, func(start string) bool { return strings.HasPrefix(text, start) }):
		p.call(call, true, "")
	case failed && strings.HasPrefix(text, claudeInterrupt):
		p.call(call, false, "")
	case failed && strings.HasPrefix(text, "<tool_use_error>"): // The host rejected the input before any hook saw it.
	case failed:
		p.call(call, false, "")
		call.Error = text
		p.result(call, afterFailedTool)
	default:
		call.ToolResponse = p.response(e, call, text)
		p.call(call, false, field[string](call.ToolResponse, "originalFile"))
		p.result(call, afterTool)
		id := cmp.Or(field[string](call.ToolResponse, "agentId"), field[string](call.ToolResponse, "taskId"))
		if id != "" && field[string](call.ToolResponse, "status") == "async_launched" {
			p.running = append(slices.Clip(p.running), map[string]any{"id": id, "type": "subagent", "status": "running"})
		}
	}
}

// response returns the tool's response as the hook had it. A subagent's transcript has only the text that the model read.
func (p *claudeParser) response(e *claudeLine, call *pastCall, text string) any {
	var response any = text
	if len(e.Result) > 0 && call.ToolName != "Read" { // What was read is large, and no evidence.
		_ = json.Unmarshal(e.Result, &response) // It was parsed with its line.
	} else if strings.HasPrefix(text, "Command ") && strings.Contains(text[:min(len(text), 200)], "background") {
		response = map[string]any{"backgroundTaskId": "unknown"}
	} else if _, rest, saved := strings.Cut(text, "Full output saved to: "); saved && strings.HasPrefix(text, "<persisted-output>") {
		path, _, _ := strings.Cut(rest, "\n")
		response = map[string]any{"stdout": text, "persistedOutputPath": path}
	}
	if path := field[string](response, "persistedOutputPath"); path != "" {
		// Long output is kept beside the transcript. No other file that a transcript names is opened.
		folder, _, _ := strings.Cut(withoutExtension(p.path), separator+"subagents"+separator)
		response.(map[string]any)["persistedOutputPath"] = filepath.Join(folder, "tool-results", filepath.Base(path))
	}
	return response
}

func (p *claudeParser) userText(e *claudeLine, text string) {
	if strings.HasPrefix(text, "Stop hook feedback:") {
		p.held = true
		return
	}
	for _, start := range []string{claudeInterrupt, "<local-command-", "<bash-"} {
		e.IsMeta = e.IsMeta || strings.HasPrefix(text, start)
	}
	if !e.IsMeta && !e.IsSummary {
		p.abandonCalls()
		p.held = false
		p.prompt(keyOf("prompt", e.Timestamp, text, p.undated(e)), &event{Prompt: text, Source: e.Source})
	}
}

// undated keeps entries that have no time from passing for copies of each other.
func (p *claudeParser) undated(e *claudeLine) string {
	if e.Timestamp != "" {
		return ""
	}
	return p.path + ":" + strconv.Itoa(p.line)
}

func (p *claudeParser) agentText(e *claudeLine, message *claudeMessage, text string, callsTool bool) {
	if e.IsAPIError || message.Model == "<synthetic>" || message.StopReason == "tool_use" || callsTool {
		p.closing = nil
		return
	}
	if p.closing != nil && message.ID != "" && message.ID == p.closingID {
		text = p.closing.LastMessage + "\n" + text
	}
	p.closingID, p.closing = message.ID, &pastCall{
		event: event{LastMessage: text, StopHookActive: p.held, BackgroundTasks: p.running},
		place: p.place, key: keyOf(message.ID, e.Timestamp, text, p.undated(e)),
	}
}

func (p *claudeParser) endTurn() {
	if p.closing != nil {
		p.abandonCalls()
		p.turnEnd(p.closing.place, p.closing.key, &p.closing.event)
		p.closing = nil
	}
}

// abandonCalls adds the calls that will get no result.
func (p *claudeParser) abandonCalls() {
	for _, call := range p.pending {
		p.call(call, false, "")
	}
	p.pending = nil
}

func (p *claudeParser) finish() {
	p.endTurn()
	p.abandonCalls()
}
