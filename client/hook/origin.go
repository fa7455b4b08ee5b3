package hook

import (
	"context"
	"regexp"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// sessionMark precedes the session's id in the agent's context, and so in the transcript.
const sessionMark = "Charter session_id: "

// A cleared or forked conversation gets a new id, and no event names the old one. The hook works it
// out, and keeps it in a note until the server has been told, so that a halt carries over.

func (c *call) originNote() note { return c.noteOn("origin", c.SessionID) }

// noteOrigin runs before the server is asked anything, so that a fault does not lose the origin.
func (c *call) noteOrigin() {
	latest := c.noteOn("latest", c.workspaceRoot())
	switch kind := c.kind(); {
	case c.AgentID != "":
		return
	case c.process != "" && (kind == sessionStart || kind == userPrompt):
		// A process that starts a second conversation has cleared its first. Either event may come first.
		latest = c.noteOn("process", c.process)
		if previous, found := latest.get(); found && previous != c.SessionID && c.Source != "resume" {
			c.originNote().put(previous)
		}
	case kind == sessionStart && c.Source == "clear":
		if previous, found := latest.get(); found && previous != c.SessionID {
			c.originNote().put(previous)
		}
	case kind == sessionStart && c.Source == "fork":
		c.originNote().put(forkedFrom(c.TranscriptPath))
	case kind == sessionStart, kind == userPrompt, kind == sessionEnd && c.Reason == "clear":
	default:
		return
	}
	latest.put(c.SessionID)
}

// origin returns the external id of the session that this one carries on, if the server has yet to
// be told of it. settled is false while a later event may know better.
func (c *call) origin(ctx context.Context) (externalID string, settled bool, _ error) {
	conversation, pending := c.originNote().get()
	if !pending {
		return "", false, nil
	}
	if conversation != "" {
		return c.externalID(conversation), true, nil
	}
	// Claude Code writes a fork's transcript only once the model is at work.
	if kind := c.kind(); kind != beforeTool && kind != turnEnd {
		return "", false, nil
	}
	marks := regexp.MustCompile(sessionMark+`([\w-]{1,64})`).FindAllStringSubmatch(awaitTranscript(ctx, c.TranscriptPath, sessionMark, time.Second), -1)
	for _, mark := range slices.Backward(marks) {
		got, err := c.client.Sessions.GetSession(ctx, &charterv1.GetSessionRequest{SessionId: mark[1]})
		if code := status.Code(err); code != codes.OK && code != codes.NotFound && code != codes.InvalidArgument {
			return "", false, err
		}
		if id := got.GetSession().GetExternalId(); id != "" && id != c.externalID(c.SessionID) {
			return id, true, nil
		}
	}
	return "", true, nil
}
