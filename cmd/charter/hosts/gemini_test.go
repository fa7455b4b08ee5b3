//go:build linux

package hosts_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var gemini = register(&host{
	name: "gemini",
	prepare: func(m *machine) {
		m.env = append(m.env, "GEMINI_API_KEY=dummy", "GOOGLE_GEMINI_BASE_URL="+m.model.url, "GEMINI_CLI_NO_RELAUNCH=1")
		m.write(home+"/.gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}}`)
		m.write(home+"/.gemini/trustedFolders.json", toJSON(object{project: "TRUST_FOLDER"}))
	},
	commandLine: func(t *testing.T, turn turn) []string {
		line := slices.Concat([]string{installed(t, ".bin/gemini"), "--model", "gemini-2.5-pro", "--yolo", "--prompt", turn.prompt}, turn.args)
		if turn.resume {
			line = append(line, "--resume", "latest")
		}
		return line
	},
	aside: func(asked request) (step, bool) {
		return say("<state_snapshot>The work goes on.</state_snapshot>"), asked.body["tools"] == nil
	},
	respond: respondAsGemini,
	shell:   func(command string) step { return call("run_shell_command", object{"command": command}) },
	writeFile: func(path, content string) step {
		return call("write_file", object{"file_path": path, "content": content})
	},
})

func respondAsGemini(w http.ResponseWriter, asked request, answer step) {
	part := object{"text": answer.text}
	if answer.tool != "" {
		part = object{"functionCall": object{"name": answer.tool, "args": answer.input}}
	}
	response := object{
		"candidates":    []any{object{"content": object{"role": "model", "parts": []any{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": answer.contextSize(), "totalTokenCount": answer.contextSize()},
	}
	if strings.HasSuffix(asked.path, ":streamGenerateContent") {
		stream(w, response)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, toJSON(response))
}

var geminiDialect = dialect{
	read: func(path string) step { return call("read_file", object{"file_path": path}) },
	grep: func(path string) step {
		return call("grep_search", object{"pattern": "notes", "dir_path": filepath.Dir(path), "include_pattern": filepath.Base(path)})
	},
	edit: func(path string) step {
		return call("replace", object{"file_path": path, "old_string": "notes", "new_string": "none", "instruction": "Change it."})
	},
	skill: func(name string) step { return call("activate_skill", object{"name": name}) },
	subagent: func(task string) step {
		return call("invoke_agent", object{"agent_name": "generalist", "prompt": task})
	},
	leaveSubagent: call("complete_task", object{"result": object{"response": "That was refused."}}),
	mcpTool:       "mcp_my_shop-eu_issue_refund-now",
	mcpFile:       home + "/.gemini/settings.json",
	mcpKey:        "mcpServers",
	mcpEntry:      object{"command": "node", "args": []string{shopFile}},
}
