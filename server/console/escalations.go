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
	v.Fleet = got.GetEscalation().GetFleet()
	return v.show("escalation", escalationTitles[got.GetEscalation().GetKind()], got.GetEscalation())
}

var escalationTitles = map[charterv1.EscalationKind]string{
	charterv1.EscalationKind_ESCALATION_KIND_ASK:        "An action needs approval",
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
	resolved, err := c.escalations.ResolveEscalation(v.ctx,
		&charterv1.ResolveEscalationRequest{Id: v.r.PathValue("id"), Resolution: charterv1.Resolution(resolution), Reason: v.reason()})
	if err != nil {
		return err
	}
	escalation := resolved.GetEscalation()
	return v.redirect("/escalations/"+url.PathEscape(escalation.GetId()), "The escalation is "+word(escalation.GetState())+".")
}
