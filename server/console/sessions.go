package console

import (
	"net/url"
	"slices"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func (c *console) sessionList(v *visit) error {
	list, err := c.sessions.ListSessions(v.ctx,
		&charterv1.ListSessionsRequest{Fleet: v.Fleet, Agent: strings.TrimSpace(v.Query("agent")), PageSize: pageSize, PageToken: v.Query("page")})
	return v.showUnlessFailed("sessions", "Sessions", list, err)
}

type timeline struct {
	*charterv1.Session
	ledgerPage
}

func (c *console) sessionPage(v *visit) error {
	got, err := c.sessions.GetSession(v.ctx, &charterv1.GetSessionRequest{SessionId: v.r.PathValue("id")})
	if err != nil {
		return err
	}
	session := got.GetSession()
	v.Fleet = session.GetFleet()
	entries, err := c.readLedger(v, &charterv1.ListEventsRequest{SessionId: session.GetId(), NewestFirst: v.Query("order") == "newest"})
	if err != nil {
		return err
	}
	// The agent's token is issued with every session, and says nothing of what the agent did.
	entries.Entries = slices.DeleteFunc(entries.Entries, func(e *entry) bool { return e.GetKind() == string(model.EntryTokenCreated) })
	entries.joinResults()
	return v.show("session", "Session of "+session.GetAgent(), timeline{session, entries})
}

func (c *console) changeSession(v *visit) (err error) {
	var changed interface{ GetSession() *charterv1.Session }
	switch id := v.r.PathValue("id"); v.Field("do") {
	case "halt":
		changed, err = c.sessions.HaltSession(v.ctx, &charterv1.HaltSessionRequest{SessionId: id, Reason: v.reason()})
	case "resume":
		changed, err = c.sessions.ResumeSession(v.ctx, &charterv1.ResumeSessionRequest{SessionId: id, Reason: v.reason()})
	default:
		err = errUnknownButton
	}
	if err != nil {
		return err
	}
	session := changed.GetSession()
	notice := "The session is " + word(session.GetState()) + "."
	if v.Field("do") == "resume" && session.GetState() == charterv1.SessionState_SESSION_STATE_HALTED {
		notice = "The session stays halted while a parent session or its fleet is."
	}
	return v.redirect("/sessions/"+url.PathEscape(session.GetId()), notice)
}
