package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Copilot is GitHub Copilot CLI.
const Copilot Host = "copilot"

// copilotEvents have Claude Code's names. They then come in nearly its form, and with its names for most tools.
var copilotEvents = []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd"}

var copilot = description{
	name:       Copilot,
	title:      "Copilot CLI",
	subscribed: copilotEvents,
	protocol: protocol{
		events: claudeProtocol.events,
		tools: map[string]tool{
			"Bash":        {kind: shellTool, input: "command"},
			"powershell":  {kind: shellTool, input: "command"},
			"apply_patch": {kind: patchTool},
			"Read":        {kind: fileTool, input: "path"},
			"Write":       {kind: fileTool, input: "path", newText: "file_text", replacesFile: true},
			"Edit":        {kind: fileTool, input: "path", newText: "new_str", oldText: "old_str"},
			"Grep":        {kind: searchTool, input: "paths"},
			"Glob":        {kind: searchTool, input: "paths"},
			"skill":       {kind: skillTool, as: "Skill", input: "skill"},
		},
		decodeEvent: decodeCopilotEvent,
		encodeReply: encodeCopilotReply,
		interceptor: copilotInterceptor{},
		probeEvent:  claudeProtocol.probeEvent,
		decodeReply: decodeCopilotReply,
	},
	// It cuts the context that follows a tool at 10 KB.
	maxText:           10000,
	runeSize:          utf8.RuneLen,
	canAsk:            copilotAsksAPerson,
	declined:          copilotDeclined,
	separatesFailures: true,
	settings:          copilotSettings,
	skills: skillLayout{
		userFolders:    func() []string { return []string{copilotHome(), userFolder("", ".agents")} },
		projectFolders: []string{".github", ".agents", ".claude"},
		// A plugin lies in MARKETPLACE/NAME.
		otherFolders: func(string, string) []string {
			return foldersBelow(filepath.Join(copilotHome(), "installed-plugins"), 2)
		},
		depth:   2,
		bundled: []string{"customize-cloud-agent", "discover-resources", "github-pr-media"},
		sigil:   copilotSkillTag,
	},
}

// copilotSkillTag precedes the name of a typed skill, which has been expanded by the time that the hook sees the prompt.
const copilotSkillTag = `<skill-context name="`

func copilotHome() string { return userFolder("COPILOT_HOME", ".copilot") }

// firedByCopilot reports whether an event for Claude Code's hook is from Copilot CLI, which runs the hooks
// in a project's .claude settings too. The variable alone would not do, since a shell can set it.
func firedByCopilot(data []byte) bool {
	var native struct{ Timestamp any }
	return os.Getenv("COPILOT_PROJECT_DIR") != "" && json.Unmarshal(data, &native) == nil && native.Timestamp != nil
}

func decodeCopilotEvent(data []byte, e *event) error {
	native := struct {
		*event
		Timestamp     time.Time `json:"timestamp"`
		InitialPrompt string    `json:"initial_prompt"`
		Parent        string    `json:"parent_agent_id"`
		Result        struct {
			Text string `json:"text_result_for_llm"`
		} `json:"tool_result"`
	}{event: e}
	if err := json.Unmarshal(data, &native); err != nil {
		return err
	}
	e.sent, e.Prompt = native.Timestamp, cmp.Or(e.Prompt, native.InitialPrompt)
	if native.Parent != "" {
		e.SessionID = copilotRoot(native.Parent)
	}
	e.TranscriptPath = cmp.Or(e.TranscriptPath, copilotTranscript(e.SessionID))
	if markFeedback(e); strings.HasPrefix(e.Prompt, "<system_notification>") {
		e.Source = "system"
	}
	if e.ToolName == "" {
		e.process = os.Getenv(copilotTerminal)
		return nil
	}
	e.ToolName = copilotToolName(e)
	e.ToolUseID, e.ToolResponse = contentID(e), native.Result.Text
	return nil
}

// copilotTerminal is set, to a process id, only for the hooks of the terminal interface.
const copilotTerminal = "COPILOT_LOADER_PID"

// copilotToolName tells apart the tools that arrive as Edit, and gives an MCP server's tool its name in rules.
func copilotToolName(e *event) string {
	if strings.Contains(e.ToolName, "-") {
		return copilotMCPName(e)
	}
	if e.ToolName != "Edit" && e.ToolName != "str_replace_editor" {
		return e.ToolName
	}
	switch {
	case field[any](e.ToolInput, "path") == nil:
		return "apply_patch"
	case field[string](e.ToolInput, "command") == "view":
		return "Read"
	case field[string](e.ToolInput, "command") == "create":
		return "Write"
	}
	return "Edit"
}

// copilotShellStatus is the line that ends what a shell tool returns.
type copilotShellStatus struct {
	shell             string
	running, detached bool
}

// copilotShellResult puts a shell tool's text in the form that [call.result] reads.
func copilotShellResult(text string) (response map[string]any, status copilotShellStatus) {
	start := strings.LastIndex(text, "\n<") + 1
	output, last := text[:start], strings.TrimSuffix(text[start:], ">")
	_, rest, named := strings.Cut(last, "shellId: ")
	if !named || !strings.HasPrefix(last, "<") {
		return map[string]any{"interrupted": true}, status
	}
	status.shell, rest, _ = strings.Cut(rest, " ")
	digits, completed := strings.CutPrefix(rest, "completed with exit code ")
	code, err := strconv.Atoi(digits)
	if !completed || err != nil {
		status.running, status.detached = true, strings.Contains(last, "detached")
		return map[string]any{"backgroundTaskId": status.shell}, status
	}
	response = map[string]any{"output": output, "exit_code": float64(code)}
	if first, _, _ := strings.Cut(output, "\n"); strings.HasPrefix(first, "Output too large to read at once") {
		_, response["persistedOutputPath"], _ = strings.Cut(first, "Saved to: ")
		response["output"] = "" // Its start alone could pass for the whole run.
	}
	return response, status
}

type copilotOutput struct {
	Permission        string `json:"permissionDecision,omitempty"`
	PermissionReason  string `json:"permissionDecisionReason,omitempty"`
	Decision          string `json:"decision,omitempty"`
	Reason            string `json:"reason,omitempty"`
	AdditionalContext string `json:"additionalContext,omitempty"`
	// An answer of the type "progress" shows its message to the user, and decides nothing.
	Type    string `json:"type,omitempty"`
	Message string `json:"message,omitempty"`
}

func encodeCopilotReply(eventName string, r reply) any {
	switch {
	case r.block && eventName == "Stop":
		return copilotOutput{Decision: "block", Reason: feedbackPrefix + r.reason}
	case r.block:
		return copilotOutput{Decision: "block", Reason: r.reason}
	case r.permission == "" && r.context == "":
		return copilotOutput{Type: "progress", Message: r.notice}
	}
	// The user sees the reason for a denial, so a notice that says more goes there.
	reason := r.reason
	if r.permission != "" && r.notice != reason {
		reason = Paragraphs(reason, r.notice)
	}
	return copilotOutput{Permission: r.permission, PermissionReason: reason, AdditionalContext: r.context}
}

func decodeCopilotReply(data []byte) (reply, error) {
	var out copilotOutput
	err := json.Unmarshal(data, &out)
	said := cmp.Or(out.Message, out.PermissionReason, out.AdditionalContext)
	return reply{permission: out.Permission, reason: out.PermissionReason, context: out.AdditionalContext, notice: said}, err
}

const copilotNewContext = `"type":"session.compaction_complete"`

type copilotInterceptor struct{}

func (copilotInterceptor) intercept(ctx context.Context, c *call, next handler) (reply, error) {
	switch c.kind() {
	case userPrompt:
		if c.created && c.AgentID != "" {
			return c.start(ctx) // A subagent's task is its first event.
		}
		if _, rest, typed := strings.Cut(c.Prompt, "\n"+copilotSkillTag); typed && len(c.called) == 0 {
			// It may come from a folder that the user has added, where the hook does not look.
			if name, _, _ := strings.Cut(rest, `"`); !slices.Contains(c.host().skills.bundled, name) {
				refused, err := c.activate(ctx, name, nil)
				return blockPrompt(refused), err
			}
		}
		return c.restoringRules(ctx, next, copilotNewContext)
	case beforeTool:
		if err := c.recordLateRuns(ctx); err != nil {
			return reply{}, err
		}
		return c.forEachPath(ctx, next)
	case afterTool:
		if c.isShell() {
			var status copilotShellStatus
			if c.ToolResponse, status = copilotShellResult(textOf(c.ToolResponse)); status.running && !status.detached {
				// A first result is final, so this call waits for recordLateRuns.
				c.lateRuns().put("")
				return reply{}, nil
			}
		}
		return c.restoringRules(ctx, func(c *call, ctx context.Context) (reply, error) { return c.forEachPath(ctx, next) }, copilotNewContext)
	case afterFailedTool:
		return c.forEachPath(ctx, next)
	case turnEnd:
		turn := readCopilotTurn(awaitCopilotTranscript(c.event), c.AgentID)
		if err := c.recordRuns(ctx, turn.finished); err != nil || c.AgentID != "" {
			return reply{}, err // The parent's report covers a subagent's work.
		}
		c.LastMessage = turn.lastMessage
		if turn.waits {
			c.BackgroundTasks = []any{map[string]any{"type": "subagent", "status": "running"}}
		}
	}
	return next(c, ctx)
}

// forEachPath handles a search of several paths as one search of each, until one is denied.
func (c *call) forEachPath(ctx context.Context, next handler) (all reply, _ error) {
	paths := field[[]any](c.ToolInput, "paths")
	if c.tool().kind != searchTool || len(paths) == 0 {
		return next(c, ctx)
	}
	for _, path := range paths {
		input := maps.Clone(c.ToolInput.(map[string]any))
		input["paths"] = path
		r, err := next(c.about(c.Name, c.ToolName, input, c.ToolResponse), ctx)
		if err != nil || r.permission == deny {
			return r, err
		}
		all = reply{
			permission: cmp.Or(all.permission, r.permission), reason: Paragraphs(all.reason, r.reason),
			context: Paragraphs(all.context, r.context), notice: Paragraphs(all.notice, r.notice),
		}
	}
	return all, nil
}

// about returns the handling of another tool call in the same session.
func (c *call) about(eventName, tool string, input, response any) *call {
	other, e := *c, *c.event
	e.Name, e.ToolName, e.ToolInput, e.ToolResponse = eventName, tool, input, response
	e.ToolUseID = contentID(&e)
	other.event = &e
	return &other
}

// recordLateRuns records the commands that have ended since the host left them running, as it does with
// any that takes 30 seconds. No event tells of their end.
func (c *call) recordLateRuns(ctx context.Context) error {
	// The transcript lags, and the host reads a command's output unasked, so only a note can tell that none has ended.
	if _, found := c.lateRuns().get(); !found && c.NotesDir != "" {
		return nil
	}
	transcript := awaitCopilotTranscript(c.event)
	turn := readCopilotTurn(transcript, c.AgentID)
	if transcript != "" && !turn.running {
		c.lateRuns().remove()
	}
	return c.recordRuns(ctx, turn.finished)
}

// lateRuns is the note that the agent has left a command running.
func (c *call) lateRuns() note { return c.noteOn("late runs", c.SessionID, c.AgentID) }

func (c *call) recordRuns(ctx context.Context, runs []copilotRun) error {
	for _, run := range runs {
		late := c.about("PostToolUse", "Bash", run.input, run.response)
		late.unheard = true
		if _, err := late.afterTool(ctx); err != nil {
			return err
		}
	}
	return nil
}

func copilotTranscript(session string) string {
	return filepath.Join(copilotHome(), "session-state", filepath.Base(session), "events.jsonl")
}
