package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// entryKinds are all the entries that a message can come from. No prune drops them. The halt of a session raises an escalation.
var entryKinds = []string{string(model.EntryEscalationRaised), string(model.EntrySkillChanged), string(model.EntryFleetHalted)}

// bodyOf decodes what it can of an entry, so that one altered or erased value does not keep a message back.
func bodyOf[Body any](e store.Event) (body Body) {
	_ = json.Unmarshal(e.Body, &body)
	return body
}

// kindOf returns the kind of message that an entry calls for, or "" for none.
func kindOf(e store.Event) model.WebhookKind {
	switch e.Kind {
	case model.EntryFleetHalted:
		return model.WebhookHalt
	case model.EntryEscalationRaised:
		switch raised := bodyOf[model.EscalationRaised](e); {
		case raised.Kind == model.EscalationAsk && raised.Confirm:
			return model.WebhookConfirm
		case raised.Kind == model.EscalationAsk:
			return model.WebhookAsk
		case raised.Kind == model.EscalationHalt:
			return model.WebhookHalt
		case raised.Kind == model.EscalationDrift:
			return model.WebhookDrift
		}
	case model.EntrySkillChanged:
		switch step := bodyOf[model.SkillChanged](e); {
		case step.Action == model.ActionSuspended:
			return model.WebhookSkillSuspended
		case step.State == model.SkillPending && (step.Action == model.ActionProposed || step.Action == model.ActionUnblocked):
			return model.WebhookSkillPending
		}
	}
	return ""
}

// headings hold the type and the title of each kind's message.
var headings = map[model.WebhookKind]struct{ messageType, title string }{
	model.WebhookAsk:            {"ask.raised", "An action waits for an approver"},
	model.WebhookConfirm:        {"confirm.raised", "An action waits for the session's own person"},
	model.WebhookHalt:           {"session.halted", "A session was halted"},
	model.WebhookDrift:          {"drift.detected", "An agent's behaviour changed for the worse"},
	model.WebhookSkillPending:   {"skill.pending", "A skill waits for review"},
	model.WebhookSkillSuspended: {"skill.suspended", "A skill was suspended"},
}

// composer words a message anew for each attempt. It thus says how the matter stands now, and holds no text that was erased meanwhile.
type composer struct {
	store     *store.Store
	revisions *revisions.Cache
}

func (c composer) compose(ctx context.Context, d model.WebhookDelivery) (m message, _ error) {
	events, _, err := c.store.Events(ctx, store.EventFilter{Fleet: d.Fleet, After: d.Seq - 1, Before: d.Seq + 1}, 1)
	if len(events) == 0 {
		return m, cmp.Or(err, fmt.Errorf("ledger %q has no entry %d", d.Fleet, d.Seq))
	}
	fleet, err := c.store.Fleet(ctx, d.Fleet)
	if err != nil {
		return m, err
	}
	e, heading := events[0], headings[d.Kind]
	m = message{id: d.MessageID, Type: heading.messageType, Timestamp: e.OccurredAt, Data: details{
		Title: heading.title, Fleet: d.Fleet, Seq: d.Seq, Actor: e.Actor, SessionID: e.SessionID,
	}}
	switch e.Kind {
	case model.EntryFleetHalted:
		describeFleetHalt(&m, e, fleet)
	case model.EntrySkillChanged:
		err = c.describeSkill(ctx, &m, e)
	default:
		err = c.describeEscalation(ctx, &m, e)
	}
	if err != nil {
		return m, err
	}
	compiled, err := c.revisions.Get(ctx, fleet.Revision)
	m.Data.clean(compiled.Masker())
	return m, err
}

func describeFleetHalt(m *message, e store.Event, fleet model.Fleet) {
	m.Type, m.page = "fleet.halted", "/?"+url.Values{"fleet": {e.Fleet}}.Encode()
	m.Data.Title, m.Data.Summary, m.Data.State = "Every session was halted", bodyOf[model.Reasoned](e).Reason, "halted"
	if m.settled = fleet.HaltReason == ""; m.settled {
		m.Data.State = "resumed"
	}
}

func (c composer) describeSkill(ctx context.Context, m *message, e store.Event) error {
	step := bodyOf[model.SkillChanged](e)
	m.page = "/skills/version?" + url.Values{"fleet": {e.Fleet}, "name": {step.Name}, "version": {step.Version}}.Encode()
	m.Data.Summary, m.Data.State = step.Reason, string(step.State)
	m.Data.Skill = &skill{Name: step.Name, Version: step.Version, Digest: step.Digest, Proposer: step.Proposer}
	versions, err := c.store.SkillVersions(ctx, e.Fleet, step.Name)
	for _, v := range versions {
		if v.Version == step.Version && v.Digest == step.Digest {
			m.Data.State, m.settled = string(v.State), v.State != step.State
		}
	}
	return err
}

func (c composer) describeEscalation(ctx context.Context, m *message, e store.Event) error {
	escalation, err := c.store.Escalation(ctx, model.FleetScope{Fleets: []string{e.Fleet}}, bodyOf[model.EscalationRaised](e).ID)
	if err != nil {
		return err
	}
	m.page, m.settled = "/escalations/"+url.PathEscape(escalation.ID), escalation.State != model.EscalationOpen
	d := &m.Data
	d.EscalationID, d.State, d.Summary = escalation.ID, string(escalation.State), escalation.Summary
	d.Person, d.Agent, d.RuleIDs = escalation.StartedBy, escalation.Agent, escalation.RuleIDs
	if action := escalation.Action; action != nil {
		// Its further lines may be a file or a message, as its contents and arguments may.
		line, _, more := strings.Cut(strings.TrimSpace(cmp.Or(action.Command, action.Path)), "\n")
		if d.Tool, d.Action = action.Tool, line; more {
			d.Action += " …"
		}
	}
	return nil
}
