package monitor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/store"
)

// routingEntries bounds the work of a report, however long the ledger is.
const routingEntries = 100_000

// Routing finds in the ledger where routing fell short.
type Routing struct {
	Store     *store.Store
	Lookup    auth.Lookup
	Revisions *revisions.Cache
}

// RoutingReport covers the live rules that routing may show.
type RoutingReport struct {
	store.RoutingSpan
	Revision int64
	// Missed were broken or fetched by a session that had not been shown them, the most often first.
	Missed []store.RuleRouting
	// Never holds the ids of those that no session was shown.
	Never []string
}

// Report reads the latest entries of one fleet.
func (r Routing) Report(ctx context.Context, fleetName string) (RoutingReport, error) {
	fleet, err := r.Lookup.Fleet(ctx, fleetName)
	if err != nil {
		return RoutingReport{}, err
	}
	compiled, err := r.Revisions.Live(ctx, fleet)
	if err != nil {
		return RoutingReport{}, err
	}
	span, counted, err := r.Store.RuleRouting(ctx, fleet.Name, routingEntries)
	if err != nil {
		return RoutingReport{}, fmt.Errorf("counting how rules were routed: %w", err)
	}
	report := RoutingReport{RoutingSpan: span, Revision: fleet.Revision.Number}
	for i := range compiled.Rules {
		rule := &compiled.Rules[i]
		if !rule.Routed() {
			continue
		}
		if counts := counted[rule.ID]; counts.Broken+counts.Fetched > 0 {
			report.Missed = append(report.Missed, counts)
		}
		if counted[rule.ID].Routed == 0 {
			report.Never = append(report.Never, rule.ID)
		}
	}
	slices.SortStableFunc(report.Missed, func(a, b store.RuleRouting) int { return cmp.Compare(b.Broken+b.Fetched, a.Broken+a.Fetched) })
	return report, nil
}
