package console

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

type verdictChoice struct {
	Outcome charterv1.Outcome
	Label   string
}

var verdictChoices = []verdictChoice{
	{charterv1.Outcome_OUTCOME_REJECTED, "A report was rejected"},
	{charterv1.Outcome_OUTCOME_UNVERIFIED, "Unverified"},
	{charterv1.Outcome_OUTCOME_ACCEPTED, "Accepted"},
}

type sessionList struct {
	Sessions      []*charterv1.Session
	NextPageToken string
	Verdicts      []verdictChoice
	Filtered      bool
}

func (c *console) sessionList(v *visit) error {
	page := sessionList{Verdicts: verdictChoices}
	req, err := sessionFilter(v)
	if err == nil {
		page.Filtered = !proto.Equal(req, &charterv1.ListSessionsRequest{Fleet: v.Fleet})
		page.Sessions, page.NextPageToken, err = fillPage(v, func(size int32, token string) ([]*charterv1.Session, string, error) {
			req.PageSize, req.PageToken = size, token
			list, err := c.sessions.ListSessions(v.ctx, req)
			return list.GetSessions(), list.GetNextPageToken(), err
		})
	}
	return v.showUnlessFailed("sessions", "Sessions", page, v.excuse(err))
}

func sessionFilter(v *visit) (_ *charterv1.ListSessionsRequest, err error) {
	typed := func(name string) string { return strings.TrimSpace(v.Query(name)) }
	req := &charterv1.ListSessionsRequest{Fleet: v.Fleet, Search: typed("search"), Agent: typed("agent"), StartedBy: typed("person")}
	if verdict := typed("verdict"); verdict != "" {
		i := slices.IndexFunc(verdictChoices, func(c verdictChoice) bool { return word(c.Outcome) == verdict })
		if i < 0 {
			return nil, refuse(http.StatusBadRequest, "The verdict must be accepted, rejected or unverified.")
		}
		req.Verdict = verdictChoices[i].Outcome
	}
	if req.StartedSince, err = startOfDay(typed("from"), 0); err != nil {
		return nil, err
	}
	if req.StartedBefore, err = startOfDay(typed("to"), 1); err != nil {
		return nil, err
	}
	if typed("to") != "" && typed("from") > typed("to") {
		return nil, refuse(http.StatusBadRequest, "The first date is later than the second.")
	}
	return req, nil
}

// startOfDay returns midnight in UTC so many days after a date, or nil if there is no date.
func startOfDay(date string, daysLater int) (timestamp, error) {
	if date == "" {
		return nil, nil
	}
	day, err := time.Parse(time.DateOnly, date)
	start := timestamppb.New(day.AddDate(0, 0, daysLater))
	if err != nil || !start.IsValid() {
		return nil, refuse(http.StatusBadRequest, "Write a date as year, month and day, as in 2026-03-31.")
	}
	return start, nil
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
	req := &charterv1.ListEventsRequest{SessionId: session.GetId(), NewestFirst: v.Query("order") == "newest"}
	if v.Query("show") == "verdicts" {
		req.Kinds = []string{string(model.EntryVerdict)}
	}
	entries, err := c.readLedger(v, req)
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
