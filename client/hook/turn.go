package hook

import (
	"context"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// turn is what the ledger holds of a conversation since the user's latest prompt.
type turn struct {
	// changed is set by a write or a guarded action, and checked by the run of a check.
	changed, checked bool
}

// isFromHost reports whether a prompt is the host's own, such as the news that a subagent has
// finished. It begins no turn: the work before it is still to be reported.
func (e *event) isFromHost() bool {
	return e.Source == "system" || e.Source == "poll_event" || strings.HasPrefix(strings.TrimSpace(e.Prompt), "<task-notification>")
}

// currentTurn reads back to the latest prompt, in the session and in the subagents started since.
func (c *call) currentTurn(ctx context.Context) (t turn, _ error) {
	promptSeq, err := c.readTurn(ctx, c.session.GetId(), &t)
	if err != nil || t.changed {
		return t, err
	}
	var children []string
	starts := &charterv1.ListEventsRequest{Fleet: c.session.GetFleet(), Kinds: []string{"session_started"}}
	err = c.readBack(ctx, starts, func(e *charterv1.Event, body map[string]any) bool {
		if e.GetSeq() > promptSeq && field[string](body, "parent_id") == c.session.GetId() {
			children = append(children, e.GetSessionId())
		}
		return e.GetSeq() > promptSeq
	})
	for i := 0; i < len(children) && err == nil && !t.changed; i++ {
		_, err = c.readTurn(ctx, children[i], &t)
	}
	return t, err
}

// readTurn adds a session's latest actions to t. Unless it meets a change, it returns the place of
// the entry that began the turn: a prompt's delivery, the only one with only_new, or the session's start.
func (c *call) readTurn(ctx context.Context, sessionID string, t *turn) (beganSeq int64, _ error) {
	req := &charterv1.ListEventsRequest{SessionId: sessionID, Kinds: []string{"decision", "delivery", "session_started"}}
	err := c.readBack(ctx, req, func(e *charterv1.Event, body map[string]any) bool {
		if e.GetKind() == "decision" && field[string](body, "effect") != deny {
			t.changed = len(field[[]any](body["facts"], "writes"))+len(field[[]any](body, "guarded")) > 0
			t.checked = t.checked || len(field[[]any](body["facts"], "runs")) > 0
		}
		beganSeq = e.GetSeq()
		return !t.changed && !field[bool](body, "only_new")
	})
	return beganSeq, err
}

// readBack visits entries, newest first, for as long as visit returns true.
func (c *call) readBack(ctx context.Context, req *charterv1.ListEventsRequest, visit func(e *charterv1.Event, body map[string]any) bool) error {
	req.NewestFirst = true
	for {
		page, err := c.client.Audit.ListEvents(ctx, req)
		for _, e := range page.GetEvents() {
			if !visit(e, e.GetBody().AsMap()) {
				return nil
			}
		}
		if req.PageToken = page.GetNextPageToken(); req.PageToken == "" {
			return err
		}
	}
}
