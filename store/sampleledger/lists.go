package sampleledger

import (
	"context"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// List is a read behind one of the API's lists. It returns how many items it found.
type List struct {
	Text string
	Read func(context.Context, store.Reader) (int, error)
}

// Lists returns first pages as the console asks for them, with filters that most of the sample passes and that little of it does.
func Lists() []List {
	const page, session = 20, "f899139d-f5e1-0593-9643-1415e770c6dd"
	all, ops := model.FleetScope{AllFleets: true}, model.FleetScope{Fleets: []string{"ops"}}
	sessions := func(text string, f store.SessionFilter) List {
		return List{text, func(ctx context.Context, s store.Reader) (int, error) {
			found, err := s.Sessions(ctx, f, store.TimeKey{}, page)
			return len(found.Items), err
		}}
	}
	escalations := func(text string, f store.EscalationFilter) List {
		return List{text, func(ctx context.Context, s store.Reader) (int, error) {
			found, err := s.Escalations(ctx, f, store.TimeKey{}, page)
			return len(found), err
		}}
	}
	events := func(text string, f store.EventFilter) List {
		return List{text, func(ctx context.Context, s store.Reader) (int, error) {
			found, _, err := s.Events(ctx, f, page)
			return len(found), err
		}}
	}
	history := func(text, search string) List {
		return List{text, func(ctx context.Context, s store.Reader) (int, error) {
			found, err := s.Approvals(ctx, store.ApprovalFilter{FleetScope: all, Kinds: store.ApprovalKinds, Search: search}, store.ApprovalKey{}, page)
			return len(found.Items), err
		}}
	}
	return []List{
		sessions("Sessions", store.SessionFilter{FleetScope: all}),
		sessions("Sessions of a fleet", store.SessionFilter{FleetScope: ops}),
		sessions("Sessions of a retired agent", store.SessionFilter{FleetScope: all, Agent: "retired"}),
		sessions("Sessions with an external id", store.SessionFilter{FleetScope: all, ExternalID: "run-100"}),
		sessions("Sessions of a person", store.SessionFilter{FleetScope: all, StartedBy: "Orchestrator"}),
		sessions("Sessions with a common word", store.SessionFilter{FleetScope: all, Search: "FAILING"}),
		sessions("Sessions with an accepted report", store.SessionFilter{FleetScope: all, Verdict: model.Accepted}),
		escalations("Open escalations", store.EscalationFilter{FleetScope: all}),
		escalations("Open asks", store.EscalationFilter{FleetScope: all, Kinds: []model.EscalationKind{model.EscalationAsk}}),
		escalations("All escalations of a fleet", store.EscalationFilter{FleetScope: ops, IncludeResolved: true}),
		escalations("Escalations of a session", store.EscalationFilter{FleetScope: all, SessionID: session, IncludeResolved: true}),
		events("Latest events", store.EventFilter{Fleet: "default", NewestFirst: true}),
		events("Events of a session", store.EventFilter{Fleet: "default", SessionID: session}),
		events("Approval history", store.EventFilter{Fleet: "default", NewestFirst: true, Kinds: []string{"skill_changed", "published", "escalation_resolved"}}),
		history("Approval history of all fleets", ""),
	}
}
