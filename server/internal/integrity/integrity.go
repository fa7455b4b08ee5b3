// Package integrity takes a replica's checkpoints, and tells of them and of any gap in its database.
package integrity

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/audit"
)

const (
	// Interval is how often a checkpoint is taken.
	Interval = time.Minute
	// readingTime is how long one checkpoint goes on recomputing chains. The next takes up the rest.
	readingTime = 20 * time.Second
)

// Keeper takes one replica's checkpoints.
type Keeper struct {
	Store  *store.Store
	Series audit.Series
	Key    func(context.Context) (ed25519.PrivateKey, error)
	Log    *slog.Logger

	taking sync.Mutex
	// state is nil until Start.
	state atomic.Pointer[state]
}

// state is what came of the last attempt.
type state struct {
	// latest is the last checkpoint that was kept, and coveredAt when one last reached the end of every ledger.
	latest    audit.Checkpoint
	coveredAt time.Time
	broken    map[string]audit.Fault
	// failure is why the attempt kept no checkpoint.
	failure string
	nextAt  time.Time
}

// Start takes the first checkpoint, or one more. It spends no time on a long way to catch up, and fails for nothing.
func (k *Keeper) Start(ctx context.Context) {
	first := &state{coveredAt: time.Now()}
	if latest, _ := k.Series.Latest(); latest != nil { // The attempt reports a damaged file.
		first.latest, first.coveredAt = *latest, latest.CreatedAt
	}
	k.state.Store(first)
	k.Take(ctx, 0)
}

// TakeIfDue is for a job that runs more often than Interval, so that a checkpoint soon follows a gap's acceptance.
func (k *Keeper) TakeIfDue(ctx context.Context) error {
	switch last := k.state.Load(); {
	case last == nil:
	case k.Store.WentBack():
		k.update(func(s *state) { s.nextAt = time.Time{} })
	case time.Now().After(last.nextAt):
		k.Take(ctx, readingTime)
	}
	return nil
}

func (k *Keeper) update(change func(*state)) {
	k.taking.Lock()
	defer k.taking.Unlock()
	next := *k.state.Load()
	change(&next)
	k.state.Store(&next)
}

// Take takes a checkpoint, unless a gap is open. What goes wrong is logged once, and shows in Status until it is mended.
func (k *Keeper) Take(ctx context.Context, within time.Duration) {
	if k.state.Load() == nil || k.Store.WentBack() {
		return
	}
	k.update(func(s *state) {
		next, err := k.advance(ctx, time.Now().Add(within))
		s.nextAt = time.Now().Add(Interval)
		switch refusal, refused := errors.AsType[*model.Error](err); {
		case err == nil:
			k.noteAdvance(ctx, s, next)
		case ctx.Err() != nil, store.Unavailable(err), refused && refusal.Reason == "DATABASE_WENT_BACK":
			s.nextAt = time.Now().Add(Interval / 10) // Health tells of these.
		default:
			failure := "no checkpoint could be kept; the server's log has the cause"
			if refused {
				failure = "no checkpoint could be taken: " + refusal.Message
			}
			if failure != s.failure {
				k.Log.WarnContext(ctx, "no checkpoint was taken, so a change to recent history would not show", "error", err)
			}
			s.failure = failure
		}
	})
}

func (k *Keeper) advance(ctx context.Context, deadline time.Time) (audit.Advance, error) {
	key, err := k.Key(ctx)
	if err != nil {
		return audit.Advance{}, err
	}
	return k.Store.Auditor().Advance(ctx, k.Series, key, deadline)
}

func (k *Keeper) noteAdvance(ctx context.Context, s *state, next audit.Advance) {
	for fleet, fault := range next.Broken {
		if _, known := s.broken[fleet]; !known {
			k.Log.ErrorContext(ctx, "a ledger does not extend the last checkpoint: run charter audit verify", "fleet", fleet, "fault", fault.Error())
		}
	}
	s.latest, s.broken, s.failure = next.Checkpoint, next.Broken, ""
	if next.Partial {
		s.nextAt = time.Time{}
	} else if len(next.Broken) == 0 {
		s.coveredAt = next.Checkpoint.CreatedAt
	}
}

// RequireExtended refuses unless the ledgers within scope extend the last checkpoint. Signing them would otherwise vouch for a rewrite.
func (k *Keeper) RequireExtended(ctx context.Context, scope model.FleetScope) error {
	k.Take(ctx, readingTime)
	if problems := k.state.Load().brokenWithin(scope); len(problems) > 0 {
		return model.Refuse(model.KindDataLoss, "LEDGER_BROKEN", "%s", problems[0])
	}
	return nil
}

func (s *state) brokenWithin(scope model.FleetScope) (problems []string) {
	if s == nil {
		return nil
	}
	for _, fleet := range slices.Sorted(maps.Keys(s.broken)) {
		if fault := s.broken[fleet]; scope.Includes(fleet) {
			problems = append(problems, fmt.Sprintf("ledger %q does not extend the last checkpoint: %s; run `charter audit verify`", fleet, fault.Error()))
		}
	}
	return problems
}

// Status is what one caller is told.
type Status struct {
	WentBack bool
	// Latest has no time if there is no checkpoint.
	Latest   audit.Checkpoint
	Problems []string
	Gaps     []model.Gap
}

// Status tells of the caller's own fleets. Only one who may read the organisation's ledger is given the gaps.
func (k *Keeper) Status(ctx context.Context) (status Status, err error) {
	caller := auth.Caller(ctx)
	status.WentBack = k.Store.RefuseIfWentBack(ctx) != nil
	if s := k.state.Load(); s != nil {
		status.Latest, status.Problems = s.latest, s.brokenWithin(caller.FleetScope)
		if s.failure != "" {
			status.Problems = append(status.Problems, s.failure)
		}
	}
	if k.Store.WitnessProblem() != nil {
		status.Problems = append(status.Problems, "the data folder cannot be written, so after a restart this replica would not notice a database that went back")
	}
	if caller.AllFleets && !auth.IsWorker(caller.Role) {
		status.Gaps, err = k.Store.Auditor().Gaps(ctx)
	}
	return status, err
}

// Measure reports the state to a meter.
func (k *Keeper) Measure(meter metric.Meter) error {
	age, ageErr := meter.Float64ObservableGauge("charter.checkpoint.age", metric.WithUnit("s"),
		metric.WithDescription("The time since a checkpoint of this replica covered every ledger."))
	broken, brokenErr := meter.Int64ObservableGauge("charter.checkpoint.broken_ledgers",
		metric.WithDescription("Ledgers that do not extend the last checkpoint."))
	wentBack, wentBackErr := meter.Int64ObservableGauge("charter.database.went_back",
		metric.WithDescription("1 while a gap in the database awaits an admin, and nothing is permitted."))
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		if s := k.state.Load(); s != nil {
			o.ObserveFloat64(age, time.Since(s.coveredAt).Seconds())
			o.ObserveInt64(broken, int64(len(s.broken)))
		}
		var open int64
		if k.Store.WentBack() {
			open = 1
		}
		o.ObserveInt64(wentBack, open)
		return nil
	}, age, broken, wentBack)
	return errors.Join(ageErr, brokenErr, wentBackErr, err)
}
