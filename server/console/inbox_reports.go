package console

import (
	"fmt"
	"slices"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

// reportsPageSize is larger than other pages, since repeats share a row.
const reportsPageSize = 500

// openReports lists the escalations that only need to be seen.
func (c *console) openReports(v *visit, fleet, pageToken string) (*charterv1.ListEscalationsResponse, error) {
	return c.escalations.ListEscalations(v.ctx, &charterv1.ListEscalationsRequest{
		Fleet: fleet, PageSize: reportsPageSize, PageToken: pageToken,
		Kinds: []charterv1.EscalationKind{
			charterv1.EscalationKind_ESCALATION_KIND_VIOLATION, charterv1.EscalationKind_ESCALATION_KIND_UNVERIFIED, charterv1.EscalationKind_ESCALATION_KIND_DRIFT,
		},
	})
}

// reportGroup is a fleet's violations of one rule, or its escalations of another kind about one agent, oldest first.
type reportGroup []*charterv1.Escalation

func groupReports(reports []*charterv1.Escalation) (groups []reportGroup) {
	places := map[[3]string]int{}
	for _, e := range reports {
		key := [3]string{e.GetFleet(), word(e.GetKind()), subjectOf(e)}
		i, known := places[key]
		if !known {
			i, places[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], e)
	}
	return groups
}

func subjectOf(e *charterv1.Escalation) string {
	if e.GetKind() == charterv1.EscalationKind_ESCALATION_KIND_VIOLATION {
		return strings.Join(e.GetRuleIds(), ", ")
	}
	return e.GetAgent()
}

var reportNouns = map[charterv1.EscalationKind]string{
	charterv1.EscalationKind_ESCALATION_KIND_VIOLATION:  "violation",
	charterv1.EscalationKind_ESCALATION_KIND_UNVERIFIED: "unverified task",
	charterv1.EscalationKind_ESCALATION_KIND_DRIFT:      "drift alarm",
}

// Name is as in "12 violations of no-force-push".
func (g reportGroup) Name() string {
	return model.Count(len(g), reportNouns[g[0].GetKind()]) + " of " + model.ClipChars(subjectOf(g[0]), 80)
}

// Latest returns the newest.
func (g reportGroup) Latest() *charterv1.Escalation { return g[len(g)-1] }

// Agents names the first few, and counts the rest.
func (g reportGroup) Agents() string {
	const named = 3
	var agents []string
	for _, e := range g {
		if agent := model.ClipChars(e.GetAgent(), 40); !slices.Contains(agents, agent) {
			agents = append(agents, agent)
		}
	}
	if more := len(agents) - named; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(agents[:named], ", "), more)
	}
	return strings.Join(agents, ", ")
}

// Ticket stands for exactly these escalations, and none that joins the group later.
func (g reportGroup) Ticket() ticket {
	var ids []string
	for _, e := range g {
		ids = append(ids, e.GetId())
	}
	return ticket{Fleet: g[0].GetFleet(), Name: g.Name(), First: ids[0], Count: len(g), Shown: fingerprint(ids)}
}

// checkReports finds the ticked groups again, less what has joined them since.
func (c *console) checkReports(v *visit, b batch) (checked checkedBatch, _ error) {
	open, err := c.openReports(v, v.Fleet, b.PageToken)
	if err != nil {
		return checked, err
	}
	byFirst := map[string]reportGroup{}
	for _, group := range groupReports(open.GetEscalations()) {
		byFirst[group[0].GetId()] = group
	}
	for _, t := range b.Tickets {
		if group := byFirst[t.First]; t.Count > 0 && t.Count <= len(group) && group[:t.Count].Ticket().Shown == t.Shown {
			checked.Reports, checked.ready = append(checked.Reports, group[:t.Count]), append(checked.ready, t)
		} else if t.Count > 1 {
			checked.leaveOut(t, "Some or all of them have been acknowledged since you ticked them.")
		} else {
			checked.leaveOut(t, "It is acknowledged already.")
		}
	}
	return checked, nil
}

func (c *console) acknowledgeReports(v *visit, groups []reportGroup, result *batchResult) error {
	req := &charterv1.AcknowledgeEscalationsRequest{Reason: v.reason()}
	for _, e := range slices.Concat(groups...) {
		req.Ids = append(req.Ids, e.GetId())
	}
	answer, err := c.escalations.AcknowledgeEscalations(v.ctx, req)
	if err != nil {
		return err
	}
	refusals := map[string]string{}
	for _, one := range answer.GetResults() {
		refusals[one.GetId()] = one.GetErrorMessage()
	}
	acknowledged := 0
	for _, group := range groups {
		var done, refused reportGroup
		for _, e := range group {
			if refusals[e.GetId()] == "" {
				done = append(done, e)
			} else {
				refused = append(refused, e)
			}
		}
		if acknowledged += len(done); len(done) > 0 {
			result.Done = append(result.Done, done.Ticket().with("Acknowledged."))
		}
		if len(refused) > 0 {
			result.Refused = append(result.Refused, refused.Ticket().with(sentence(refusals[refused[0].GetId()])))
		}
	}
	result.Summary = strings.Join(countSentence("Acknowledged %s.", acknowledged, "escalation"), "")
	return nil
}
