package store

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// Measure reports whether the database answers, the group commit and the connection pool to a meter from now on.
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
	_, upErr := meter.Int64ObservableGauge("charter.database.up",
		metric.WithDescription("1 while the database answers this replica, and 0 while it is away."),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			if s.away() {
				o.Observe(0)
			} else {
				o.Observe(1)
			}
			return nil
		}))
	return errors.Join(connectionsErr, waitErr, upErr, s.writer.Measure(meter))
}

// away reports whether the last Ping failed.
func (s *Store) away() bool {
	s.primary.mu.Lock()
	defer s.primary.mu.Unlock()
	return s.primary.up.Err() != nil
}
