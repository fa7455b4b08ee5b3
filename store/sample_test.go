package store

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// The clock is synctest's, so these waits take no real time.
func TestASampleNeverWaitsOutADatabase(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := &Store{primary: &primaryMonitor{}}
		s.primary.up, s.primary.cancel = context.WithCancelCause(t.Context())
		var reads int
		var cost time.Duration
		sample := NewSample(s, func(ctx context.Context) (int, error) {
			reads++
			select {
			case <-time.After(cost):
				return reads, nil
			case <-ctx.Done():
				return 0, errors.New("the database hangs")
			}
		})
		const none = 0
		scrape := func(after time.Duration, want int, wait time.Duration, why string) {
			t.Helper()
			time.Sleep(after)
			began := time.Now()
			got, ok := sample.Get()
			if assert.Equal(t, want != none, ok, why) && ok {
				assert.Equal(t, want, got, why)
			}
			assert.Equal(t, wait, time.Since(began), why)
			synctest.Wait()
		}

		cost = 100 * time.Millisecond
		scrape(0, 1, cost, "a quick reading is waited for")
		scrape(time.Second, 1, 0, "and reused in proportion to its cost")
		cost = 2 * time.Second
		scrape(time.Minute, 1, sampleWait, "the last reading stands in for a late one")
		scrape(0, 1, 0, "for which nobody waits twice")
		scrape(2*time.Second, 2, 0, "and which the next scrape gets")
		scrape(time.Hour, none, sampleWait, "an old reading does not stand in")
		cost = time.Hour
		scrape(time.Minute, 3, sampleWait, "a hang looks like a late reading")
		s.primary.markDown()
		scrape(0, none, 0, "until the database is known to be away")
		time.Sleep(sampleTimeout)
		synctest.Wait()
		s.primary.markUp()
		cost = time.Millisecond
		scrape(0, 5, cost, "its return is seen at once")
		cost = time.Hour
		scrape(time.Minute, 5, sampleWait, "a query alone may hang too")
		scrape(sampleTimeout, none, 0, "and then leaves no value")
		assert.Equal(t, 6, reads)
	})
}
