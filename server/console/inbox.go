package console

import (
	"slices"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

type inbox struct {
	// Waiting lists the escalations that block an agent.
	Waiting      *charterv1.ListEscalationsResponse
	Skills       []skillRow
	NextSkills   string
	Reported     []reportGroup
	NextReported string
	// Elsewhere counts, up to a page of each list, what waits outside the fleet that the page is narrowed to.
	Elsewhere int
	// Setup is set when nothing waits.
	Setup *setup
}

// setup says what the viewer's fleets still lack.
type setup struct {
	Unpublished            []string
	NoSessions, NoApprover bool
}

// queues is a page of each of the inbox's lists.
type queues struct {
	waiting, reported *charterv1.ListEscalationsResponse
	skills            *charterv1.ListPendingSkillsResponse
}

func (c *console) inbox(v *visit) error {
	q, err := c.readQueues(v, v.Fleet, v.Query)
	if err != nil {
		return err
	}
	page := inbox{
		Waiting: q.waiting, NextSkills: q.skills.GetNextPageToken(),
		Reported: groupReports(q.reported.GetEscalations()), NextReported: q.reported.GetNextPageToken(),
	}
	if page.Skills, err = c.queuedSkillRows(v, q.skills); err != nil {
		return err
	}
	if v.Fleet != "" {
		all, err := c.readQueues(v, "", func(string) string { return "" })
		if err != nil {
			return err
		}
		page.Elsewhere = all.countOutside(v.Fleet)
	}
	if onFirstPages := v.Query("waiting")+v.Query("skills")+v.Query("reported") == ""; onFirstPages && q.countOutside("") == 0 {
		page.Setup, err = c.readSetup(v)
	}
	return v.showUnlessFailed("inbox", "Inbox", page, err)
}

func (c *console) readQueues(v *visit, fleet string, pageToken func(list string) string) (q queues, err error) {
	q.waiting, err = c.escalations.ListEscalations(v.ctx, &charterv1.ListEscalationsRequest{
		Fleet: fleet, PageSize: pageSize, PageToken: pageToken("waiting"),
		Kinds: []charterv1.EscalationKind{charterv1.EscalationKind_ESCALATION_KIND_ASK, charterv1.EscalationKind_ESCALATION_KIND_HALT},
	})
	if err != nil {
		return q, err
	}
	if q.reported, err = c.openReports(v, fleet, pageToken("reported")); err != nil || !v.CanAudit() {
		return q, err
	}
	q.skills, err = c.skills.ListPendingSkills(v.ctx,
		&charterv1.ListPendingSkillsRequest{Fleet: fleet, IncludeBlocked: true, PageSize: pageSize, PageToken: pageToken("skills")})
	return q, err
}

func (q queues) countOutside(fleet string) (n int) {
	for _, e := range slices.Concat(q.waiting.GetEscalations(), q.reported.GetEscalations()) {
		if e.GetFleet() != fleet {
			n++
		}
	}
	for _, skill := range q.skills.GetSkills() {
		if skill.GetFleet() != fleet {
			n++
		}
	}
	return n
}

func (c *console) readSetup(v *visit) (*setup, error) {
	sessions, err := c.sessions.ListSessions(v.ctx, &charterv1.ListSessionsRequest{Fleet: v.Fleet, PageSize: 1})
	if err != nil {
		return nil, err
	}
	s := &setup{NoSessions: len(sessions.GetSessions()) == 0}
	if v.Viewer.GetRole() != charterv1.Role_ROLE_ADMIN {
		return s, nil
	}
	for _, fleet := range v.Fleets {
		if fleet.GetRevision() == 0 && (v.Fleet == "" || v.Fleet == fleet.GetName()) {
			s.Unpublished = append(s.Unpublished, fleet.GetName())
		}
	}
	people, err := c.access.ListPrincipals(v.ctx, &charterv1.ListPrincipalsRequest{})
	s.NoApprover = people.GetNextPageToken() == "" && !slices.ContainsFunc(people.GetPrincipals(), func(p *charterv1.Principal) bool {
		decides := p.GetRole() == charterv1.Role_ROLE_APPROVER || p.GetRole() == charterv1.Role_ROLE_ADMIN
		return decides && !p.GetDisabled() && p.GetName() != v.Viewer.GetName()
	})
	return s, err
}
