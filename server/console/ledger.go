package console

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

type ledgerPage struct {
	Entries       []*entry
	NextPageToken string
}

// entry is an event with its body read. At most one of the typed bodies is set.
type entry struct {
	*charterv1.Event
	Decision  *model.Decision
	Result    *model.RecordedResult
	Delivery  *model.Delivery
	Verdict   *model.RecordedVerdict
	Raised    *model.EscalationRaised
	Voted     *model.EscalationVoted
	Resolved  *model.EscalationResolved
	Published *model.Published
	Skill     *model.SkillChanged
	Activated *model.SkillActivated
	// Reason is the body's, whatever its kind.
	Reason string
	// Answer is the result of a decision, when nothing came between the two.
	Answer *entry
}

func (c *console) readLedger(v *visit, req *charterv1.ListEventsRequest) (ledgerPage, error) {
	req.PageSize, req.PageToken = pageSize, v.Query("page")
	list, err := c.audit.ListEvents(v.ctx, req)
	page := ledgerPage{NextPageToken: list.GetNextPageToken()}
	for _, event := range list.GetEvents() {
		e := readEntry(event)
		if e.Decision != nil && !v.CanAudit() { // A rule in shadow has no page for them.
			e.Decision.Shadowed = nil
		}
		page.Entries = append(page.Entries, e)
	}
	return page, err
}

func readEntry(event *charterv1.Event) *entry {
	e := &entry{Event: event, Reason: event.GetBody().GetFields()["reason"].GetStringValue()}
	switch model.EntryKind(event.GetKind()) {
	case model.EntryDecision:
		e.Decision = bodyOf[model.Decision](event)
	case model.EntryResult:
		e.Result = bodyOf[model.RecordedResult](event)
	case model.EntryDelivery:
		e.Delivery = bodyOf[model.Delivery](event)
	case model.EntryVerdict, model.EntryTurnLeftOpen:
		e.Verdict = bodyOf[model.RecordedVerdict](event)
	case model.EntryEscalationRaised:
		e.Raised = bodyOf[model.EscalationRaised](event)
	case model.EntryEscalationVoted:
		e.Voted = bodyOf[model.EscalationVoted](event)
	case model.EntryEscalationResolved:
		e.Resolved = bodyOf[model.EscalationResolved](event)
	case model.EntryPublished:
		e.Published = bodyOf[model.Published](event)
	case model.EntrySkillChanged:
		e.Skill = bodyOf[model.SkillChanged](event)
	case model.EntrySkillActivated:
		e.Activated = bodyOf[model.SkillActivated](event)
	}
	return e
}

// bodyOf returns nil for a body of another shape. The entry is then shown by its kind alone.
func bodyOf[Body any](event *charterv1.Event) *Body {
	var body Body
	encoded, err := json.Marshal(event.GetBody().AsMap())
	if err != nil {
		return nil
	}
	if err := json.Unmarshal(encoded, &body); err != nil {
		return nil
	}
	return &body
}

// joinResults folds each result into the decision next to it. One that came later keeps its
// place, because the order decides whether a pass is fresh.
func (p *ledgerPage) joinResults() {
	bySeq := map[int64]int{}
	for i, e := range p.Entries {
		bySeq[e.GetSeq()] = i
	}
	for i, e := range p.Entries {
		if e.Result == nil {
			continue
		}
		if j, ok := bySeq[e.Result.DecisionSeq]; ok && (j == i-1 || j == i+1) && p.Entries[j] != nil {
			p.Entries[j].Answer, p.Entries[i] = e, nil
		}
	}
	p.Entries = slices.DeleteFunc(p.Entries, func(e *entry) bool { return e == nil })
}

type reportAnswer struct{ Criterion, Text string }

// Report returns what the agent claimed, for a verdict that had a report.
func (e *entry) Report() []reportAnswer {
	var r model.Report
	if json.Unmarshal([]byte(e.GetAttachment()), &r) != nil {
		return nil
	}
	answers := []reportAnswer{
		{model.CriterionCodebasePatterns, r.CodebasePatterns},
		{model.CriterionSimplestSolution, r.SimplestSolution},
		{model.CriterionEdgeCases, strings.Join(r.EdgeCases, "\n")},
		{model.CriterionTests, r.Tests},
		{model.CriterionRegressions, strings.Join(r.Regressions, "\n")},
		{model.CriterionUserNeed, r.UserNeed},
	}
	for _, name := range slices.Sorted(maps.Keys(r.Extra)) {
		answers = append(answers, reportAnswer{name, r.Extra[name]})
	}
	answers = append(answers, reportAnswer{"as written", r.Markdown}, reportAnswer{"could not verify", r.UnverifiedReason})
	return slices.DeleteFunc(answers, func(a reportAnswer) bool { return a.Text == "" })
}
