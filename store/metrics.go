package store

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// Measure reports the group commit and the connection pool to a meter from now on.
func (s *Store) Measure(meter metric.Meter) error {
	_, connectionsErr := meter.Int64ObservableGauge("charter.pool.connections",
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
	_, waitErr := meter.Float64ObservableCounter("charter.pool.wait", metric.WithUnit("s"),
		metric.WithDescription("The time spent waiting for a database connection."),
		metric.WithFloat64Callback(func(_ context.Context, o metric.Float64Observer) error {
			o.Observe(s.pool.Stat().EmptyAcquireWaitTime().Seconds())
			return nil
		}))
	return errors.Join(connectionsErr, waitErr, s.writer.Measure(meter))
}
