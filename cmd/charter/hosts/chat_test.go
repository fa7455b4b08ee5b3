//go:build linux

package hosts_test

import (
	"fmt"
	"net/http"
)

// respondAsChat speaks OpenAI's Chat Completions API.
func respondAsChat(w http.ResponseWriter, asked request, answer step) {
	message, finish := object{"role": "assistant", "content": answer.text}, "stop"
	if answer.tool != "" {
		toolCall := object{"index": 0, "id": newID("call_"), "type": "function", "function": object{"name": answer.tool, "arguments": toJSON(answer.input)}}
		message["tool_calls"], finish = []any{toolCall}, "tool_calls"
	}
	id, usage := newID("chat_"), object{"prompt_tokens": answer.contextSize(), "completion_tokens": 1, "total_tokens": answer.contextSize() + 1}
	chunk := func(choice object) object {
		return object{"id": id, "model": asked.body["model"], "created": 1, "choices": []any{choice}, "usage": usage}
	}
	stream(w, chunk(object{"index": 0, "delta": message}), chunk(object{"index": 0, "delta": object{}, "finish_reason": finish}))
	fmt.Fprint(w, "data: [DONE]\n\n")
}
