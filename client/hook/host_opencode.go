package hook

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"unicode/utf16"
)

// OpenCode has no command hooks. A plugin, which settings_opencode.js holds, sends its events in Claude Code's form.
const OpenCode Host = "opencode"

var openCode = description{
	name:  OpenCode,
	title: "OpenCode",
	subscribed: []string{
		"SessionStart", "UserPromptSubmit", "UserPromptExpansion", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd",
	},
	protocol: protocol{
		events:      claudeProtocol.events,
		tools:       openCodeTools,
		workdirKey:  "workdir",
		decodeEvent: decodeOpenCodeEvent,
		encodeReply: encodeClaudeReply,
		probeEvent: func(eventName, project string, input map[string]any) any {
			return event{Name: eventName, SessionID: "doctor:" + project, Cwd: project, ToolName: "bash", ToolInput: input}
		},
		decodeReply: decodeClaudeReply,
	},
	// OpenCode sets no limit. This one keeps the rules from crowding out the work.
	maxText:  10000,
	runeSize: utf16.RuneLen,
	// A plugin has no way to put a question about another's tool.
	canAsk:            func(*event) bool { return false },
	separatesFailures: true,
	settings:          openCodeSettings,
	skills: skillLayout{
		userFolders: func() []string {
			return []string{openCodeHome(), userFolder("OPENCODE_CONFIG_DIR", ".opencode"), userFolder("", ".claude"), userFolder("", ".agents")}
		},
		projectFolders: []string{".opencode", ".claude", ".agents"},
		depth:          5,
		bundled:        []string{openCodeSkill},
	},
}

const openCodeSkill = "customize-opencode"

var openCodeTools = map[string]tool{
	"bash":        {kind: shellTool, input: "command"},
	"apply_patch": {kind: patchTool},
	"read":        {kind: fileTool, as: "Read", input: "filePath"},
	"write":       {kind: fileTool, as: "Write", input: "filePath", newText: "content", replacesFile: true},
	"edit":        {kind: fileTool, as: "Edit", input: "filePath", newText: "newString", oldText: "oldString"},
	"grep":        {kind: searchTool, as: "Grep", input: "path", printsLines: true},
	"glob":        {kind: searchTool, as: "Glob", input: "path"},
	"skill":       {kind: skillTool, as: "Skill", input: "name"},
	"task":        {as: "Agent"},
	"webfetch":    {as: "WebFetch"},
	"websearch":   {as: "WebSearch"},
}

func openCodeHome() string {
	return filepath.Join(userFolder("XDG_CONFIG_HOME", ".config"), "opencode")
}

func decodeOpenCodeEvent(data []byte, e *event) error {
	native := struct {
		*event
		Servers []string `json:"mcp_servers"`
	}{event: e}
	if err := json.Unmarshal(data, &native); err != nil {
		return err
	}
	if e.CommandName == openCodeSkill {
		e.CommandSource = "" // It is the host's own, unless a folder holds a skill of that name.
	}
	switch metadata := field[any](e.ToolResponse, "metadata"); e.ToolName {
	case "apply_patch":
		e.ToolInput = field[string](e.ToolInput, "patchText")
	case "grep":
		if input, ok := e.ToolInput.(map[string]any); ok && input["include"] != nil {
			input["glob"] = input["include"]
		}
	case "bash":
		// The exit code is null after a timeout or an interrupt.
		status := field[any](metadata, "exit")
		e.ToolResponse = map[string]any{
			"output": field[string](e.ToolResponse, "output"), "exit_code": status, "interrupted": status == nil,
			"persistedOutputPath": field[string](metadata, "outputPath"),
		}
	default:
		e.ToolName = openCodeToolName(e.ToolName, native.Servers)
	}
	return nil
}

// openCodeToolName splits SERVER_TOOL after the longest name of a server that fits.
func openCodeToolName(name string, servers []string) string {
	longest := ""
	for _, server := range servers {
		if server = plainName(server); strings.HasPrefix(name, server+"_") && len(server) > len(longest) {
			longest = server
		}
	}
	if longest == "" {
		return name
	}
	return MCPToolName(longest, name[len(longest)+1:])
}
