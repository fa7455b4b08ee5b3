package notify

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/charter-governance/charter/store"
)

const (
	countTimeout = 3 * time.Second
	// reuseFactor is how many times its cost a count is reused for. Anyone may scrape, and so gets a twentieth of one connection at most.
	reuseFactor = 19
)

// gauges counts when it is scraped, so it costs nothing where nobody looks.
type gauges struct {
	store *store.Store
	log   *slog.Logger

	mu      sync.Mutex
	staleAt time.Time
	err     error
	// open keeps a fleet's kind once it has been seen, so that its series falls to 0 and does not end.
	open     map[[2]string]store.Tally
	backlogs []store.Tally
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
	_, err := meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		g.mu.Lock()
		defer g.mu.Unlock()
		// Without a count the series are left out: an old value would mislead, and the other metrics must still be served.
		if g.count(ctx) {
			for _, t := range g.open {
				labels := metric.WithAttributes(attribute.String("fleet", t.Owner), attribute.String("kind", t.Kind))
				o.ObserveInt64(open, t.Count, labels)
				o.ObserveFloat64(openAge, t.OldestAge, labels)
			}
			for _, t := range g.backlogs {
				labels := metric.WithAttributes(attribute.String("webhook", t.Owner), attribute.String("state", t.Kind))
				o.ObserveInt64(backlog, t.Count, labels)
				o.ObserveFloat64(backlogAge, t.OldestAge, labels)
			}
		}
		return nil
	}, open, openAge, backlog, backlogAge)
	return errors.Join(openErr, openAgeErr, backlogErr, backlogAgeErr, err)
}

// count brings the tallies up to date unless they are recent, and reports whether they can be used.
func (g *gauges) count(ctx context.Context) bool {
	began := time.Now()
	if began.Before(g.staleAt) {
		return g.err == nil
	}
	ctx, cancel := context.WithTimeout(ctx, countTimeout)
	defer cancel()
	open, openErr := g.store.OpenItems(ctx)
	backlogs, backlogErr := g.store.WebhookBacklogs(ctx)
	err := cmp.Or(openErr, backlogErr)
	if err != nil && g.err == nil {
		g.log.WarnContext(ctx, "open items could not be counted, so their metrics are missing", "error", err)
	}
	g.err, g.backlogs, g.staleAt = err, backlogs, time.Now().Add(reuseFactor*time.Since(began))
	for key, t := range g.open {
		g.open[key] = store.Tally{Owner: t.Owner, Kind: t.Kind}
	}
	for _, t := range open {
		g.open[[2]string{t.Owner, t.Kind}] = t
	}
	return err == nil
}
