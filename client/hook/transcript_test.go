package hook

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPromptIn(t *testing.T) {
	t.Parallel()
	const prompt = "Fix the sum."
	for line, want := range map[string]string{
		`{"type":"user","message":{"role":"user","content":"Fix the sum."}}`:                                                                       prompt,
		`{"type":"user","isMeta":true,"message":{"role":"user","content":"Fix the sum."}}`:                                                         "",
		`{"type":"event_msg","payload":{"type":"user_message","message":"Fix the sum."}}`:                                                          prompt,
		`{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"UserMessage","content":[{"type":"text","text":"Fix the sum."}]}}}`: prompt,
		`{"type":"user.message","data":{"content":"Fix the sum."}}`:                                                                                prompt,
		`{"type":"user.message","agentId":"child","data":{"content":"Fix the sum."}}`:                                                              "",
		`{"type":"user","content":[{"text":"<hook_context>Rules</hook_context>\nFix the sum."}]}`:                                                  prompt,
		`{"type":"user","content":[{"text":"[Charter] The report is rejected."}]}`:                                                                 "",
		`{"type":"gemini","content":"Fix the sum."}`:                                                                                               "",
	} {
		assert.Equal(t, want, promptIn(line), line)
	}
}
