package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Gemini is Google's Gemini CLI.
const Gemini Host = "gemini"

var gemini = description{
	name:       Gemini,
	title:      "Gemini CLI",
	subscribed: []string{"SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"},
	protocol: protocol{
		events: geminiEvents,
		tools: map[string]tool{
			"run_shell_command": {kind: shellTool, input: "command"},
			"read_file":         {kind: fileTool, as: "Read", input: "file_path"},
			"write_file":        {kind: fileTool, as: "Write", input: "file_path", newText: "content", replacesFile: true},
			"replace":           {kind: fileTool, as: "Edit", input: "file_path", newText: "new_string", oldText: "old_string"},
			"grep_search":       {kind: searchTool, as: "Grep", input: "dir_path", printsLines: true},
			"glob":              {kind: searchTool, as: "Glob", input: "dir_path"},
			"list_directory":    {kind: searchTool, as: "Glob", input: "dir_path"},
			"activate_skill":    {kind: skillTool, as: "Skill", input: "name"},
			"invoke_agent":      {as: "Agent"},
			"web_fetch":         {as: "WebFetch"},
			"google_web_search": {as: "WebSearch"},
		},
		workdirKey:  "dir_path",
		decodeEvent: decodeGeminiEvent,
		encodeReply: encodeGeminiReply,
		interceptor: geminiInterceptor{},
		probeEvent: func(eventName, project string, input map[string]any) any {
			return event{Name: eventName, SessionID: "doctor:" + project, Cwd: project, ToolName: "run_shell_command", ToolInput: input}
		},
		decodeReply: decodeGeminiReply,
	},
	// Gemini CLI sets no limit. This one keeps the rules from crowding out the work.
	maxText:  10000,
	runeSize: utf16.RuneLen,
	// With no terminal, "ask" makes Gemini CLI exit in silence, and no event says whether it has one.
	canAsk:            func(*event) bool { return false },
	separatesFailures: true,
	settings:          geminiSettings,
	skills: skillLayout{
		userFolders:    func() []string { return []string{geminiHome(), filepath.Join(filepath.Dir(geminiHome()), ".agents")} },
		projectFolders: []string{".gemini", ".agents"},
		otherFolders:   func(string, string) []string { return foldersBelow(filepath.Join(geminiHome(), "extensions"), 1) },
		bundled:        []string{"antigravity-support", "skill-creator"},
	},
}

var geminiEvents = map[string]eventKind{
	"SessionStart": sessionStart, "BeforeAgent": userPrompt, "BeforeTool": beforeTool,
	"AfterTool": afterTool, "AfterAgent": turnEnd, "SessionEnd": sessionEnd,
}

func geminiHome() string { return filepath.Join(userFolder("GEMINI_CLI_HOME", ""), ".gemini") }

func decodeGeminiEvent(data []byte, e *event) error {
	native := struct {
		*event
		Response string `json:"prompt_response"`
		MCP      struct {
			Server string `json:"server_name"`
			Tool   string `json:"tool_name"`
		} `json:"mcp_context"`
	}{event: e}
	if err := json.Unmarshal(data, &native); err != nil {
		return err
	}
	e.bringsRules = strings.HasPrefix(e.Prompt, "<hook_context>") && strings.Contains(e.Prompt, sessionMark)
	e.Prompt = typedPrompt(e.Prompt)
	markFeedback(e)
	if e.Name == "AfterAgent" {
		e.LastMessage = native.Response
	}
	if e.ToolName == "" {
		return nil
	}
	if native.MCP.Server != "" {
		e.ToolName = MCPToolName(native.MCP.Server, native.MCP.Tool)
	} else if input, ok := e.ToolInput.(map[string]any); ok {
		translateGeminiInput(e, input)
	}
	e.ToolUseID = contentID(e)
	if e.Name == "AfterTool" {
		e.ToolResponse = geminiResult(e.ToolName, e.ToolResponse)
	}
	return nil
}

// typedPrompt takes off what Gemini CLI puts round a prompt: the context of start hooks, and the files that it mentions.
func typedPrompt(prompt string) string {
	if strings.HasPrefix(prompt, "<hook_context>") {
		_, prompt, _ = strings.Cut(prompt, "</hook_context>")
	}
	prompt, _, _ = strings.Cut(prompt, "--- Content from referenced files ---")
	return strings.TrimSpace(prompt)
}

func translateGeminiInput(e *event, input map[string]any) {
	switch e.ToolName {
	case "read_file", "write_file", "replace":
		if name, ok := input["file_path"].(string); ok {
			input["file_path"] = geminiPath(e.Cwd, name)
		}
	case "grep_search":
		if pattern, ok := input["include_pattern"]; ok {
			input["glob"] = pattern
		}
		input["-i"] = input["case_sensitive"] != true
		if input["names_only"] == true {
			input["output_mode"] = "files_with_matches"
		}
	}
}

// geminiPath returns the name that the file tools open. They drop NULs and a stray "@", and undo percent-encoding.
func geminiPath(cwd, name string) string {
	name = strings.ReplaceAll(name, "\x00", "")
	if first, _, _ := strings.Cut(name, "/"); strings.HasPrefix(name, "@") && (first == "@" || !exists(filepath.Join(cwd, first))) {
		name = strings.TrimLeft(name[1:], `/\`)
	}
	if decoded, err := url.PathUnescape(name); err == nil {
		return decoded
	}
	return name
}

// geminiResult puts a tool's response in the form that [call.result] reads.
func geminiResult(tool string, response any) any {
	text := textOf(field[any](response, "llmContent"))
	if inner, wrapped := strings.CutPrefix(text, "<untrusted_context"); wrapped {
		_, inner, _ = strings.Cut(inner, ">\n")
		text = strings.TrimSuffix(inner, "\n</untrusted_context>")
	}
	failed := field[any](response, "error") != nil
	if tool != "run_shell_command" {
		return map[string]any{"output": text, "isError": failed}
	}
	output, ended := strings.CutPrefix(text, "Output: ")
	if !ended {
		if strings.HasPrefix(text, "Command moved to background") || strings.HasPrefix(text, "Command is running in background") {
			return map[string]any{"backgroundTaskId": "unnamed"}
		}
		return map[string]any{"interrupted": true}
	}
	// These lines follow the output, and are taken off from the last. A status of 0 has none.
	trailer := map[string]string{}
	for _, label := range []string{"Process Group PGID", "Background PIDs", "Signal", "Exit Code"} {
		start := strings.LastIndexByte(output, '\n')
		if value, ok := strings.CutPrefix(output[start+1:], label+": "); ok && start >= 0 {
			trailer[label], output = value, output[:start]
		}
	}
	status, err := strconv.Atoi(cmp.Or(trailer["Exit Code"], "0"))
	if err != nil || trailer["Signal"] != "" || failed && status == 0 {
		return map[string]any{"interrupted": true}
	}
	if output == "(empty)" {
		output = ""
	}
	return map[string]any{"output": output, "exit_code": float64(status)}
}

type geminiOutput struct {
	Decision      string `json:"decision,omitempty"`
	Reason        string `json:"reason,omitempty"`
	SystemMessage string `json:"systemMessage,omitempty"`
	Specific      struct {
		AdditionalContext string `json:"additionalContext"`
	} `json:"hookSpecificOutput,omitzero"`
}

func encodeGeminiReply(eventName string, r reply) any {
	out := geminiOutput{SystemMessage: r.notice}
	switch {
	case r.block && eventName == "AfterAgent":
		out.Decision, out.Reason = deny, feedbackPrefix+r.reason
	case r.block, r.permission != "":
		out.Decision, out.Reason = deny, Paragraphs(r.reason, r.context)
	default:
		out.Specific.AdditionalContext = r.context
	}
	return out
}

func decodeGeminiReply(data []byte) (reply, error) {
	var out geminiOutput
	err := json.Unmarshal(data, &out)
	return reply{permission: out.Decision, reason: out.Reason, context: out.Specific.AdditionalContext, notice: out.SystemMessage}, err
}

// geminiNewContext holds what starts a context in the transcript: its first message, at the start and after
// a clear, and the removal of the messages that a compression has summarised.
var geminiNewContext = []string{"<session_context>", `"removeIds":[`}

type geminiInterceptor struct{}

func (geminiInterceptor) intercept(ctx context.Context, c *call, next handler) (reply, error) {
	// Gemini CLI drops context that is given before a tool runs, so a warning or a rule waits for the result.
	unheard := c.noteOn("context", c.SessionID, c.ToolUseID)
	switch c.kind() {
	case userPrompt:
		return c.restoringRules(ctx, next, geminiNewContext...)
	case beforeTool:
		if name := field[string](c.ToolInput, "file_path"); c.ToolName == "replace" && field[string](c.ToolInput, "old_string") != "" &&
			!filepath.IsAbs(name) && !exists(filepath.Join(c.Cwd, name)) {
			// The tool would search the workspace for a name that ends so, and edit a file that no rule has seen.
			return reply{permission: deny, reason: fmt.Sprintf("Charter cannot tell which file %q is, since it is not in %s. Repeat the call with the file's whole path.", name, c.Cwd)}, nil
		}
		r, err := next(c, ctx)
		if err == nil && r.permission == "" && r.context != "" {
			unheard.put(r.context)
			r.context = ""
		}
		return r, err
	case afterTool:
		text, found := unheard.get()
		// A failure's rules would count as delivered, so they wait for a reply that has room for them.
		c.unheard = c.Host.head(text, c.host().maxText-routingMargin-maxFailureContext) != text
		r, err := c.restoringRules(ctx, next, geminiNewContext...)
		if found {
			unheard.remove()
			// The rules of a new context go first. If they leave no room, those of the check come again, since that context has had none.
			r.context = Paragraphs(r.context, text)
		}
		return r, err
	case turnEnd:
		readGeminiTurn(c.event)
	}
	return next(c, ctx)
}

// readGeminiTurn corrects the end of a turn from the transcript. The event's response is all that the agent
// has said since the prompt, claims since withdrawn included, and it forgets a rejection once a tool has run.
func readGeminiTurn(e *event) {
	tail, _ := readTail(e.TranscriptPath, recentTranscriptBytes)
	closed := false
	for _, line := range slices.Backward(strings.Split(tail, "\n")) {
		var entry any
		if json.Unmarshal([]byte(line), &entry) != nil {
			continue
		}
		switch text := textOf(field[any](entry, "content")); {
		case field[string](entry, "type") == "gemini" && !closed:
			if closed = true; strings.HasSuffix(strings.TrimSpace(e.LastMessage), strings.TrimSpace(text)) {
				e.LastMessage = text
			}
		case field[string](entry, "type") == "user" && text != "":
			e.StopHookActive = e.StopHookActive || strings.HasPrefix(text, feedbackPrefix)
			return
		}
	}
}
