package hook

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf16"
)

// Claude is Claude Code.
const Claude Host = "claude"

const claudePackageDepth = 4

var claude = description{
	name:     Claude,
	title:    "Claude Code",
	protocol: claudeProtocol,
	subscribed: []string{
		"SessionStart", "SubagentStart", "UserPromptSubmit", "UserPromptExpansion",
		"PreToolUse", "PreSkillShellCommand", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd",
	},
	maxText:           10000,
	runeSize:          utf16.RuneLen,
	canAsk:            claudeCanAsk,
	declined:          claudeDeclined,
	separatesFailures: true,
	settings:          claudeSettings,
	skills: skillLayout{
		userFolders: func() []string {
			return []string{claudeHome(), "/etc/claude-code/.claude", "/Library/Application Support/ClaudeCode/.claude"}
		},
		projectFolders: []string{".claude"},
		otherFolders:   claudeOtherFolders,
		pluginFolders:  claudePluginFolders,
		preloads:       true,
		bundled: strings.Fields(`batch claude-api code-review dataviz debug deep-research doctor fewer-permission-prompts init keybindings-help
			loop plugin-authoring review run run-skill-generator schedule security-review simplify statusline update-config verify workflow-authoring`),
	},
}

// claudeCanAsk holds only where the question is known to reach a person. With nobody in attendance the
// host turns it into a denial or hands it to a program, and in auto mode a classifier may answer it.
func claudeCanAsk(e *event) bool {
	mode := e.PermissionMode
	return (mode == "default" || mode == "acceptEdits" || mode == "plan") && os.Getenv("CLAUDE_CODE_SESSION_ATTENDED") != "0"
}

// claudeDeclined finds the result that Claude Code gives a call which its user has refused.
func claudeDeclined(transcript string, q question) bool {
	for line := range strings.Lines(transcript) {
		var entry any
		if !strings.Contains(line, q.CallID) || json.Unmarshal([]byte(line), &entry) != nil {
			continue
		}
		for _, block := range field[[]any](field[any](entry, "message"), "content") {
			if field[string](block, "tool_use_id") == q.CallID && field[bool](block, "is_error") {
				return strings.HasPrefix(textOf(field[any](block, "content")), "The user doesn't want to")
			}
		}
	}
	return false
}

// claudeProtocol is the protocol of Claude Code, which Codex has adopted.
var claudeProtocol = protocol{
	// SubagentStop is left out, because the parent's report covers its children's work.
	events: map[string]eventKind{
		"SessionStart": sessionStart, "SubagentStart": sessionStart, "SessionEnd": sessionEnd,
		"UserPromptSubmit": userPrompt, "UserPromptExpansion": commandExpansion, "Stop": turnEnd,
		"PreToolUse": beforeTool, "PreSkillShellCommand": beforeSkillShell, "PostToolUse": afterTool, "PostToolUseFailure": afterFailedTool,
	},
	tools: map[string]tool{
		"Bash": {kind: shellTool, input: "command"},
		// The simple commands that rules name read the same in PowerShell as in Bash.
		"PowerShell":   {kind: shellTool, input: "command"},
		"Monitor":      {kind: monitorTool, input: "command"},
		"apply_patch":  {kind: patchTool},
		"Read":         {kind: fileTool, input: "file_path"},
		"Write":        {kind: fileTool, input: "file_path", newText: "content", replacesFile: true},
		"Edit":         {kind: fileTool, input: "file_path", newText: "new_string", oldText: "old_string"},
		"MultiEdit":    {kind: fileTool, input: "file_path", newText: "new_string", oldText: "old_string", edits: "edits"},
		"NotebookEdit": {kind: fileTool, input: "notebook_path", newText: "new_source"},
		"Grep":         {kind: searchTool, input: "path"},
		"Glob":         {kind: searchTool, input: "path"},
		"Skill":        {kind: skillTool, input: "skill"},
		"Agent":        {kind: agentTool, input: "prompt", role: "subagent_type"},
		"Task":         {kind: agentTool, input: "prompt", role: "subagent_type"},
		// Codex joins a tool's namespace and name.
		"spawn_agent":               {kind: agentTool, input: "message"},
		"collaborationspawn_agent":  {kind: agentTool, input: "message"},
		"multi_agent_v1spawn_agent": {kind: agentTool, input: "message"},
	},
	workdirKey:  "workdir",
	decodeEvent: decodeClaudeEvent,
	encodeReply: encodeClaudeReply,
	probeEvent: func(eventName, project string, input map[string]any) any {
		return event{Name: eventName, SessionID: "doctor:" + project, Cwd: project, Source: "startup", ToolName: "Bash", ToolInput: input}
	},
	decodeReply: decodeClaudeReply,
}

func decodeClaudeEvent(data []byte, into *event) error {
	if firedByCopilot(data) {
		into.Name = "an event for Copilot CLI's own hook"
		return nil
	}
	return json.Unmarshal(data, into)
}

// claudeOutput has only keys that Codex knows too, since it fails a hook on any other.
type claudeOutput struct {
	Decision      string             `json:"decision,omitempty"`
	Reason        string             `json:"reason,omitempty"`
	SystemMessage string             `json:"systemMessage,omitempty"`
	Specific      *claudeEventOutput `json:"hookSpecificOutput,omitempty"`
}

type claudeEventOutput struct {
	Event             string `json:"hookEventName"`
	Permission        string `json:"permissionDecision,omitempty"`
	PermissionReason  string `json:"permissionDecisionReason,omitempty"`
	AdditionalContext string `json:"additionalContext,omitempty"`
}

func encodeClaudeReply(eventName string, r reply) any {
	out := claudeOutput{SystemMessage: r.notice}
	specific := claudeEventOutput{Event: eventName, Permission: r.permission, AdditionalContext: r.context}
	if r.block {
		out.Decision, out.Reason = "block", r.reason
	} else {
		specific.PermissionReason = r.reason
	}
	if r.permission != "" || r.context != "" {
		out.Specific = &specific
	}
	return out
}

func decodeClaudeReply(data []byte) (reply, error) {
	var specific claudeEventOutput
	out := claudeOutput{Specific: &specific}
	err := json.Unmarshal(data, &out)
	return reply{permission: specific.Permission, context: specific.AdditionalContext, notice: out.SystemMessage}, err
}

func claudeHome() string { return userFolder("CLAUDE_CONFIG_DIR", ".claude") }

// claudeOtherFolders finds the .claude folders of a monorepo's packages, whose skills Claude Code loads as
// it works there, and those of the folders that were added to the conversation.
func claudeOtherFolders(root, transcript string) (folders []string) {
	dirs := foldersBelow(root, claudePackageDepth)
	text, _ := readTail(transcript, transcriptTailBytes)
	for _, match := range regexp.MustCompile(`"additionalWorkingDirectories":(\[.*?\])[,}]`).FindAllStringSubmatch(text, -1) {
		var added []string
		_ = json.Unmarshal([]byte(match[1]), &added) // A list that cannot be read adds nothing.
		dirs = append(dirs, added...)
	}
	for _, dir := range dirs {
		if folder := filepath.Join(dir, ".claude"); exists(folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// claudePluginFolders returns where Claude Code has installed a plugin.
func claudePluginFolders(plugin string) []string {
	var installed struct {
		Plugins map[string][]struct {
			InstallPath string `json:"installPath"`
		} `json:"plugins"`
	}
	text, _ := readTail(filepath.Join(claudeHome(), "plugins", "installed_plugins.json"), maxContentBytes)
	_ = json.Unmarshal([]byte(text), &installed) // With no list there are no plugins.
	var folders []string
	for id, copies := range installed.Plugins {
		for _, installation := range copies {
			if strings.HasPrefix(id, plugin+"@") {
				folders = append(folders, installation.InstallPath)
			}
		}
	}
	return folders
}
