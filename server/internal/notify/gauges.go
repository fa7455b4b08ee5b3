package notify

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/charter-governance/charter/store"
)

// tallies are the values of the gauges.
type tallies struct{ open, backlogs []store.Tally }

// gauges counts for a store.Sample, which runs one count at a time.
type gauges struct {
	store   *store.Store
	log     *slog.Logger
	failing bool
	// open keeps a fleet's kind once it has been seen, so that its series falls to 0 and does not end.
	open map[[2]string]store.Tally
}

// Measure reports what awaits people, and what awaits delivery, to a meter from now on.
func Measure(meter metric.Meter, s *store.Store, log *slog.Logger) error {
	open, openErr := meter.Int64ObservableGauge("charter.open_items", metric.WithDescription("Escalations and skill versions that await a person."))
	openAge, openAgeErr := meter.Float64ObservableGauge("charter.open_items.oldest_age", metric.WithUnit("s"),
		metric.WithDescription("How long the oldest of them has waited."))
	backlog, backlogErr := meter.Int64ObservableGauge("charter.webhook.backlog", metric.WithDescription("Messages that a webhook has not got."))
	backlogAge, backlogAgeErr := meter.Float64ObservableGauge("charter.webhook.backlog.oldest_age", metric.WithUnit("s"),
		metric.WithDescription("The time since the event of the oldest of them."))
	g := &gauges{store: s, log: log, open: map[[2]string]store.Tally{}}
	sample := store.NewSample(s, g.count)
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		if counted, ok := sample.Get(); ok {
			for _, t := range counted.open {
				labels := metric.WithAttributes(attribute.String("fleet", t.Owner), attribute.String("kind", t.Kind))
				o.ObserveInt64(open, t.Count, labels)
				o.ObserveFloat64(openAge, t.OldestAge, labels)
			}
			for _, t := range counted.backlogs {
				labels := metric.WithAttributes(attribute.String("webhook", t.Owner), attribute.String("state", t.Kind))
				o.ObserveInt64(backlog, t.Count, labels)
				o.ObserveFloat64(backlogAge, t.OldestAge, labels)
			}
		}
		return nil
	}, open, openAge, backlog, backlogAge)
	return errors.Join(openErr, openAgeErr, backlogErr, backlogAgeErr, err)
}

func (g *gauges) count(ctx context.Context) (tallies, error) {
	open, openErr := g.store.OpenItems(ctx)
	backlogs, backlogErr := g.store.WebhookBacklogs(ctx)
	err := cmp.Or(openErr, backlogErr)
	if err != nil && !g.failing {
		g.log.WarnContext(ctx, "open items could not be counted, so their metrics are missing", "error", err)
	}
	g.failing = err != nil
	for key, t := range g.open {
		g.open[key] = store.Tally{Owner: t.Owner, Kind: t.Kind}
	}
	for _, t := range open {
		g.open[[2]string{t.Owner, t.Kind}] = t
	}
	return tallies{open: slices.Collect(maps.Values(g.open)), backlogs: backlogs}, err
}
