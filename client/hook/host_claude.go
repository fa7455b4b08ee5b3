package hook

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"
)

// Claude is Claude Code.
const Claude Host = "claude"

var claude = description{
	name:     Claude,
	title:    "Claude Code",
	protocol: claudeProtocol,
	subscribed: []string{
		"SessionStart", "SubagentStart", "UserPromptSubmit", "UserPromptExpansion",
		"PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd",
	},
	maxText:           10000,
	runeSize:          utf16.RuneLen,
	canAsk:            func(mode string) bool { return mode != "bypassPermissions" && mode != "dontAsk" },
	separatesFailures: true,
	settings:          claudeSettings,
	skills: skillLayout{
		userFolders:    func() []string { return []string{claudeHome()} },
		projectFolders: []string{".claude"},
		nestedFolders:  claudeNestedFolders,
		pluginFolders:  claudePluginFolders,
	},
}

// claudeProtocol is the protocol of Claude Code, which Codex has adopted.
var claudeProtocol = protocol{
	// SubagentStop is left out, because the parent's report covers its children's work.
	events: map[string]eventKind{
		"SessionStart": sessionStart, "SubagentStart": sessionStart, "SessionEnd": sessionEnd,
		"UserPromptSubmit": userPrompt, "UserPromptExpansion": commandExpansion, "Stop": turnEnd,
		"PreToolUse": beforeTool, "PostToolUse": afterTool, "PostToolUseFailure": afterFailedTool,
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
	},
	workdirKey:  "workdir",
	decodeEvent: func(data []byte, into *event) error { return json.Unmarshal(data, into) },
	encodeReply: encodeClaudeReply,
	probeEvent: func(eventName, project string, input map[string]any) any {
		return event{Name: eventName, SessionID: "doctor:" + project, Cwd: project, Source: "startup", ToolName: "Bash", ToolInput: input}
	},
	decodeReply: decodeClaudeReply,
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

// claudeNestedFolders finds the .claude folders of a monorepo's packages, whose skills Claude Code loads as it works there.
func claudeNestedFolders(root string) []string {
	var folders []string
	for _, pattern := range []string{"*/.claude", "*/*/.claude"} {
		matches, _ := fs.Glob(os.DirFS(root), pattern) // It fails only on a bad pattern.
		for _, match := range matches {
			folders = append(folders, filepath.Join(root, match))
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
