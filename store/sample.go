package store

import (
	"context"
	"sync"
	"time"
)

const (
	// sampleWait is how long a scrape waits for a reading, which then goes on without it.
	sampleWait    = 500 * time.Millisecond
	sampleTimeout = 3 * time.Second
	// sampleLife is how old a reading may be, when it stands in for one that is late.
	sampleLife = 5 * time.Minute
	// reuseFactor is how many times its cost a reading is reused for. Anyone may scrape, and so gets a twentieth of one connection at most.
	reuseFactor = 19
)

// Sample is a value that metrics read from the database. It is read only when it is asked for, so it
// costs nothing where nobody looks, and a database that hangs does not hold up the other metrics.
type Sample[T any] struct {
	store *Store
	read  func(context.Context) (T, error)

	mu      sync.Mutex
	reading context.Context // done once the latest reading has ended or is late
	busy    bool
	staleAt time.Time
	value   T
	readAt  time.Time // zero if the last reading failed
}

// NewSample returns a Sample of what read returns. No two calls of read overlap.
func NewSample[T any](s *Store, read func(context.Context) (T, error)) *Sample[T] {
	return &Sample[T]{store: s, read: read}
}

// Get returns the latest value. Without one, leave its series out: an old value would mislead.
func (s *Sample[T]) Get() (value T, ok bool) {
	if s.store.away() {
		return value, false
	}
	<-s.refresh()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.value, time.Since(s.readAt) < sampleLife
}

func (s *Sample[T]) refresh() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if began := time.Now(); !s.busy && !began.Before(s.staleAt) {
		reading, ended := context.WithTimeout(context.Background(), sampleWait)
		s.reading, s.busy = reading, true
		go func() {
			defer ended()
			s.take(began)
		}()
	}
	return s.reading.Done()
}

func (s *Sample[T]) take(began time.Time) {
	ctx, cancel := context.WithTimeout(context.Background(), sampleTimeout)
	defer cancel()
	value, err := s.read(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy, s.value, s.readAt = false, value, began
	if err != nil {
		s.readAt = time.Time{}
	}
	// Time spent on a database that was lost was no load on it.
	if !s.store.away() {
		s.staleAt = time.Now().Add(reuseFactor * time.Since(began))
	}
}
