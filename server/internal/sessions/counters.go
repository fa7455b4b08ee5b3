package sessions

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	maxCounterBytes  = 4 << 20
	maxSightingBytes = 1 << 20
	counterBytes     = 320
	sightingBytes    = 200
	// maxClockAge is how long a replica counts on from a reading of the database's clock.
	maxClockAge = time.Second
)

// ErrNotInMemory is the answer to a step that FromMemory began, and that would have to read the database.
var ErrNotInMemory = errors.New("the step needs more than memory holds")

// counterKey holds the time of the revision's publish, since another revision may have another window.
type counterKey struct {
	scope     store.Scope
	published int64
}

func (s *Step) counterKey(scope store.Scope) counterKey {
	return counterKey{scope, s.Fleet.Revision.PublishedAt.UnixMicro()}
}

// InMemory reports whether the step may not read the database.
func (s *Step) InMemory() bool { return s.inMemory }

// Counters returns counters, and makes the commit conditional on them. A step that commits calls it once. It first waits for the replica's other steps that use them.
// A counter's Used may be too high, but not if its charge would then be refused. callVersion is that of the queries' call, or a guess of 0.
func (s *Step) Counters(ctx context.Context, queries []store.CounterQuery) (_ []store.Counter, callVersion int64, err error) {
	shares := s.tx == nil && !s.confirmed
	if shares {
		if err := s.awaitCounters(ctx, queries); err != nil {
			return nil, 0, err
		}
	}
	for _, q := range queries {
		c, known := s.runner.counters.Get(s.counterKey(q.Scope))
		mayHaveRenewed := q.Charge != nil && q.Charge.Limit.Within > 0 && q.Charge.Exceeds(c.Used())
		if c.RenewsAt = (time.Time{}); !shares || !known || mayHaveRenewed {
			if s.inMemory {
				return nil, 0, ErrNotInMemory
			}
			if c, err = s.DB.Counter(ctx, s.Fleet.Name, q); err != nil {
				return nil, 0, err
			}
			callVersion = c.CallVersion
		}
		s.counters = append(s.counters, c)
		s.DependOn(c.Version)
	}
	return s.counters[len(s.counters)-len(queries):], callVersion, nil
}

func (s *Step) awaitCounters(ctx context.Context, queries []store.CounterQuery) error {
	var scopes []store.Scope
	for _, q := range queries {
		scopes = append(scopes, q.Scope)
	}
	if s.inMemory {
		if slices.ContainsFunc(scopes, s.runner.turns.taken) {
			return ErrNotInMemory
		}
		return nil
	}
	slices.SortFunc(scopes, func(a, b store.Scope) int { return bytes.Compare(a[:], b[:]) })
	ctx, cancel := context.WithTimeout(ctx, maxTurnWait)
	defer cancel()
	for _, scope := range slices.Compact(scopes) {
		s.counterTurns = append(s.counterTurns, s.runner.turns.exclusive(ctx, scope))
	}
	return nil
}

func (s *Step) releaseTurns() {
	s.turn.release()
	for i := range s.counterTurns {
		s.counterTurns[i].release()
	}
}

// keepCounters brings memory into line with the outcome of the step's commit.
func (s *Step) keepCounters(entries []store.Entry, outcome store.Outcome) {
	for _, c := range s.counters {
		key := s.counterKey(c.Version.Scope)
		if outcome.Err != nil {
			s.runner.counters.Take(key)
			continue
		}
		for _, entry := range entries {
			if i := slices.IndexFunc(entry.Counts, func(count model.Counted) bool { return store.ScopeOfCounter(count.Counter) == key.scope }); i >= 0 {
				c.Version.Number, c.Total = outcome.Version, decimal.RequireFromString(entry.Counts[i].Total)
			}
		}
		s.runner.counters.Put(key, c, counterBytes)
	}
}

// Sighting returns what find makes of the part of the tree's past that could leave no mark. That part is over, so the answer is kept.
func (s *Step) Sighting(mark store.Scope, find func() (model.Sighting, error)) (model.Sighting, error) {
	seen, known := s.runner.sightings.Get(s.counterKey(mark))
	if known {
		return seen, nil
	}
	if s.inMemory {
		return seen, ErrNotInMemory
	}
	seen, err := find()
	if err == nil {
		s.runner.sightings.Put(s.counterKey(mark), seen, sightingBytes)
	}
	return seen, err
}

// clockReading is the database's time, and the replica's own when it was told.
type clockReading struct{ database, own time.Time }

// Now returns the database's time. The replica's clock only measures how old the last reading is.
func (s *Step) Now(ctx context.Context) (time.Time, error) {
	if last := s.runner.clock.Load(); last != nil {
		// The monotonic clock stands still while a machine sleeps, and the wall clock does not.
		own := time.Now()
		if age := own.Sub(last.own); age < maxClockAge && own.Round(0).Sub(last.own).Abs() < maxClockAge {
			return last.database.Add(age).Truncate(time.Microsecond), nil
		}
	}
	if s.inMemory {
		return time.Time{}, ErrNotInMemory
	}
	now, err := s.DB.Now(ctx)
	if err == nil {
		s.runner.clock.Store(&clockReading{now.UTC(), time.Now()})
	}
	return now.UTC(), err
}
