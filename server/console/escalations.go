package console

import (
	"net/url"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func (c *console) escalationList(v *visit) error {
	list, err := c.escalations.ListEscalations(v.ctx, &charterv1.ListEscalationsRequest{
		Fleet: v.Fleet, IncludeResolved: v.Query("show") == "all", PageSize: pageSize, PageToken: v.Query("page"),
	})
	return v.showUnlessFailed("escalations", "Escalations", list, err)
}

func (c *console) escalationPage(v *visit) error {
	got, err := c.escalations.GetEscalation(v.ctx, &charterv1.GetEscalationRequest{Id: v.r.PathValue("id")})
	if err != nil {
		return err
	}
	e := got.GetEscalation()
	title := escalationTitles[e.GetKind()]
	if v.Fleet = e.GetFleet(); e.GetConfirm() {
		title = "An agent asked for a confirmation"
	}
	return v.show("escalation", title, v.viewOf(e))
}

var escalationTitles = map[charterv1.EscalationKind]string{
	charterv1.EscalationKind_ESCALATION_KIND_ASK:        "An agent asked for approval",
	charterv1.EscalationKind_ESCALATION_KIND_HALT:       "A session was halted",
	charterv1.EscalationKind_ESCALATION_KIND_VIOLATION:  "An action was denied",
	charterv1.EscalationKind_ESCALATION_KIND_UNVERIFIED: "Work was left unverified",
	charterv1.EscalationKind_ESCALATION_KIND_DRIFT:      "Behaviour has changed",
}

func (c *console) resolveEscalation(v *visit) error {
	resolution, ok := charterv1.Resolution_value["RESOLUTION_"+strings.ToUpper(v.Field("do"))]
	if !ok {
		return errUnknownButton
	}
	resolved, err := c.escalations.ResolveEscalation(v.ctx, &charterv1.ResolveEscalationRequest{
		Id: v.r.PathValue("id"), Resolution: charterv1.Resolution(resolution), Reason: v.reason(), ShownDigest: v.Field("digest"),
	})
	if err != nil {
		return err
	}
	escalation := resolved.GetEscalation()
	notice := "The escalation is " + word(escalation.GetState()) + "."
	if escalation.GetState() == charterv1.EscalationState_ESCALATION_STATE_OPEN {
		notice = "Your vote is recorded. More approvals are needed."
	}
	return v.redirect("/escalations/"+url.PathEscape(escalation.GetId()), notice)
}
