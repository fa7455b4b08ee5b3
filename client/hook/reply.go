package hook

import (
	"cmp"
	"slices"
	"strings"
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
	// awaits is the ask that caused a denial, if a quick answer to it is worth waiting for.
	awaits string
}

// encode returns a reply in the host's shape and within its limits, ready to marshal.
func (h Host) encode(eventName string, r reply) any {
	r.reason, r.context, r.notice = h.fit(r.reason), h.fit(r.context), h.fit(r.notice)
	return h.describe().encodeReply(cmp.Or(eventName, h.ToolEvent()), r)
}

const cutNote = "\n[Cut to the host's size limit.]"

// fit cuts text to the host's limit, and says so.
func (h Host) fit(text string) string {
	limit := h.describe().maxText
	if len(h.head(text, limit)) == len(text) {
		return text
	}
	return h.head(text, limit-len(cutNote)) + cutNote
}

// head returns as much of a text as fits a limit, by the host's count.
func (h Host) head(text string, limit int) string {
	size := h.describe().runeSize
	for i, r := range text {
		if limit -= size(r); limit < 0 {
			return text[:i]
		}
	}
	return text
}

// cutBytes returns the start of text as valid UTF-8, which protobuf demands.
func cutBytes(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// Paragraphs joins the texts that are not empty.
func Paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}
