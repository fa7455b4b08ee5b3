//go:build linux

package hosts_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const codexProgram = "@openai/codex-linux-*64/vendor/*/bin/codex"

const codexConfig = `model = "gpt-5.5"
model_provider = "mock"
sandbox_mode = "danger-full-access"

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[projects.%q]
trust_level = "trusted"
`

var codex = register(&host{
	name: "codex",
	prepare: func(m *machine) {
		m.env = append(m.env, "MOCK_KEY=dummy")
		m.write(home+"/.codex/config.toml", fmt.Sprintf(codexConfig, m.model.url, project))
	},
	commandLine: func(t *testing.T, turn turn) []string {
		line := slices.Concat([]string{installed(t, codexProgram), "exec"}, turn.args)
		if turn.resume {
			line = append(line, "resume", "--last")
		}
		return append(line, turn.prompt)
	},
	aside: func(asked request) (step, bool) {
		options, _ := asked.body["text"].(object) // A title is asked for in a set format.
		return say("The work goes on."), options["format"] != nil || asked.has("CONTEXT CHECKPOINT COMPACTION")
	},
	respond: respondAsOpenAI,
	shell:   func(command string) step { return call("exec_command", object{"cmd": command, "yield_time_ms": 30000}) },
	writeFile: func(path, content string) step {
		added := strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
		return call("apply_patch", "*** Begin Patch\n*** Add File: "+path+"\n+"+added+"\n*** End Patch\n")
	},
})

// respondAsOpenAI speaks the Responses API.
func respondAsOpenAI(w http.ResponseWriter, _ request, answer step) {
	item := object{"type": "message", "role": "assistant", "id": newID("msg_"), "content": []any{object{"type": "output_text", "text": answer.text}}}
	if text, isFreeForm := answer.input.(string); isFreeForm {
		item = object{"type": "custom_tool_call", "call_id": newID("call_"), "name": answer.tool, "input": text}
	} else if answer.tool != "" {
		item = object{"type": "function_call", "call_id": newID("call_"), "name": answer.tool, "arguments": toJSON(answer.input)}
	}
	if answer.namespace != "" {
		item["namespace"] = answer.namespace
	}
	id, usage := newID("resp_"), object{"input_tokens": answer.contextSize(), "output_tokens": 1, "total_tokens": answer.contextSize() + 1}
	stream(w,
		object{"type": "response.created", "response": object{"id": id}},
		object{"type": "response.output_item.done", "item": item},
		object{"type": "response.completed", "response": object{"id": id, "usage": usage}},
	)
}
