package ledger

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/metric"
)

// commitMetrics measure the writer's commits. A nil one measures nothing.
type commitMetrics struct {
	entries  metric.Int64Histogram
	duration metric.Float64Histogram
}

func (m *commitMetrics) record(entries int, start time.Time) {
	if m != nil {
		m.entries.Record(context.Background(), int64(entries))
		m.duration.Record(context.Background(), time.Since(start).Seconds())
	}
}

// Measure reports the group commit to a meter from now on.
func (w *Writer) Measure(meter metric.Meter) error {
	var commits commitMetrics
	var errs [3]error
	commits.entries, errs[0] = meter.Int64Histogram("charter.commit.entries",
		metric.WithDescription("Ledger entries in one group commit."),
		metric.WithExplicitBucketBoundaries(1, 2, 4, 8, 16, 32, 64, 128, 256, 512))
	commits.duration, errs[1] = meter.Float64Histogram("charter.commit.duration", metric.WithUnit("s"),
		metric.WithDescription("The time that one group commit took."),
		metric.WithExplicitBucketBoundaries(.0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5))
	_, errs[2] = meter.Int64ObservableGauge("charter.commit.queued",
		metric.WithDescription("Appends that are waiting for a group commit, or are in one."),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			o.Observe(w.queuedGroups.Load())
			return nil
		}))
	w.metrics.Store(&commits)
	return errors.Join(errs[:]...)
}
