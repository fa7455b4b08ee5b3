package hook

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// There is no "allow": it would skip the user's own permission prompt.
const (
	deny = "deny"
	ask  = "ask"
)

// reply is the answer to an event. The zero value raises no objection and prints nothing.
type reply struct {
	// permission decides a tool call, and block drops a prompt or prolongs a turn. Both need a reason.
	permission string
	block      bool
	reason     string
	// context is for the agent, and notice for the user.
	context string
	notice  string
}

// output has only keys that both hosts know, since Codex fails a hook on any other.
type output struct {
	Decision      string          `json:"decision,omitempty"`
	Reason        string          `json:"reason,omitempty"`
	SystemMessage string          `json:"systemMessage,omitempty"`
	Specific      *specificOutput `json:"hookSpecificOutput,omitempty"`
}

type specificOutput struct {
	Event             string `json:"hookEventName"`
	Permission        string `json:"permissionDecision,omitempty"`
	PermissionReason  string `json:"permissionDecisionReason,omitempty"`
	AdditionalContext string `json:"additionalContext,omitempty"`
}

func (r reply) output(host Host, event string) output {
	out := output{SystemMessage: host.fit(r.notice)}
	specific := specificOutput{Event: cmp.Or(event, preToolUse), Permission: r.permission, AdditionalContext: host.fit(r.context)}
	if r.block {
		out.Decision, out.Reason = "block", host.fit(r.reason)
	} else {
		specific.PermissionReason = host.fit(r.reason)
	}
	if r.permission != "" || r.context != "" {
		out.Specific = &specific
	}
	return out
}

// maxText is the longest string that the host passes on whole. Claude Code counts 10,000 UTF-16
// units; Codex counts about 2,500 tokens, taken here as 9,000 bytes.
func (h Host) maxText() (limit int, size func(rune) int) {
	if h == Codex {
		return 9000, utf8.RuneLen
	}
	return 10000, utf16.RuneLen
}

const cutNote = "\n[Cut to the host's size limit. `charter route` and `charter rule show` print the rest.]"

// fit cuts text to the host's limit, and says so.
func (h Host) fit(text string) string {
	limit, size := h.maxText()
	used, keep := 0, 0
	for i, r := range text {
		if used <= limit-len(cutNote) {
			keep = i
		}
		if used += size(r); used > limit {
			return text[:keep] + cutNote
		}
	}
	return text
}

// cutBytes returns the start of text as valid UTF-8, which protobuf demands.
func cutBytes(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}
