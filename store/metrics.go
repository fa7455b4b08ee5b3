package store

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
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

// Measure reports the group commit and the connection pool to a meter from now on.
func (s *Store) Measure(meter metric.Meter) error {
	var commits commitMetrics
	var errs [5]error
	commits.entries, errs[0] = meter.Int64Histogram("charter.commit.entries",
		metric.WithDescription("Ledger entries in one group commit."),
		metric.WithExplicitBucketBoundaries(1, 2, 4, 8, 16, 32, 64, 128, 256, 512))
	commits.duration, errs[1] = meter.Float64Histogram("charter.commit.duration", metric.WithUnit("s"),
		metric.WithDescription("The time that one group commit took."),
		metric.WithExplicitBucketBoundaries(.0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5))
	_, errs[2] = meter.Int64ObservableGauge("charter.commit.queued",
		metric.WithDescription("Appends that are waiting for a group commit, or are in one."),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			o.Observe(s.writer.queuedGroups.Load())
			return nil
		}))
	_, errs[3] = meter.Int64ObservableGauge("charter.pool.connections",
		metric.WithDescription("Places in the database connection pool, by state."),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			stat := s.pool.Stat()
			for state, count := range map[string]int32{
				"used": stat.AcquiredConns(), "idle": stat.IdleConns(), "unopened": stat.MaxConns() - stat.AcquiredConns() - stat.IdleConns(),
			} {
				o.Observe(int64(count), metric.WithAttributes(attribute.String("state", state)))
			}
			return nil
		}))
	_, errs[4] = meter.Float64ObservableCounter("charter.pool.wait", metric.WithUnit("s"),
		metric.WithDescription("The time spent waiting for a database connection."),
		metric.WithFloat64Callback(func(_ context.Context, o metric.Float64Observer) error {
			o.Observe(s.pool.Stat().EmptyAcquireWaitTime().Seconds())
			return nil
		}))
	s.writer.metrics.Store(&commits)
	return errors.Join(errs[:]...)
}
