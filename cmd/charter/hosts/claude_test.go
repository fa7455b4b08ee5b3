//go:build linux

package hosts_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
)

const claudeProgram = "@anthropic-ai/claude-code-linux-*64/claude"

var claude = register(&host{
	name: "claude",
	prepare: func(m *machine) {
		m.env = append(m.env, "ANTHROPIC_BASE_URL="+m.model.url, "ANTHROPIC_API_KEY=dummy",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_MAX_RETRIES=0")
		m.write(home+"/.claude.json", toJSON(object{
			"hasCompletedOnboarding": true, "theme": "dark", "customApiKeyResponses": object{"approved": []string{"dummy"}},
			"projects": object{project: object{"hasTrustDialogAccepted": true}},
		}))
	},
	commandLine: func(t *testing.T, turn turn) []string {
		line := []string{
			installed(t, claudeProgram), "-p", turn.prompt, "--output-format", "stream-json", "--verbose", "--include-hook-events",
			"--allowedTools", "Bash,Skill,mcp__charter", "--permission-mode", "acceptEdits",
		}
		if turn.resume {
			line = append(line, "--continue")
		}
		return slices.Concat(line, turn.args)
	},
	aside: func(asked request) (step, bool) {
		tools, _ := asked.body["tools"].([]any)
		return say("<summary>The work goes on.</summary>"), len(tools) == 0 || asked.has("create a detailed summary of the conversation")
	},
	respond: respondAsAnthropic,
	shell:   func(command string) step { return call("Bash", object{"command": command}) },
	writeFile: func(path, content string) step {
		return call("Write", object{"file_path": inProject(path), "content": content})
	},
})

func respondAsAnthropic(w http.ResponseWriter, asked request, answer step) {
	usage := object{"input_tokens": answer.contextSize(), "output_tokens": 1}
	message := object{"id": newID("msg_"), "type": "message", "role": "assistant", "model": asked.body["model"], "content": []any{}, "usage": usage}
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": answer.text}, "end_turn"
	if answer.tool != "" {
		block = object{"type": "tool_use", "id": newID("toolu_"), "name": answer.tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": toJSON(answer.input)}, "tool_use"
	}
	if asked.body["stream"] != true {
		message["content"], message["stop_reason"] = []any{object{"type": "text", "text": answer.text}}, "end_turn"
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, toJSON(message))
		return
	}
	stream(w,
		object{"type": "message_start", "message": message},
		object{"type": "content_block_start", "index": 0, "content_block": block},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		object{"type": "message_stop"},
	)
}
