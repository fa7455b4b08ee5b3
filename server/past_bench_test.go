package server_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/server/servertest"
)

// BenchmarkRulesOnThePast sets checks that meet such a rule against those that meet none. Its rate is that of 32 sessions
// at once, and its times are those of one session that has taken 100 steps, or 10,000. The kinds take turns, so that they share any noise.
func BenchmarkRulesOnThePast(b *testing.B) {
	s := servertest.Start(b)
	s.Apply(b, onlyRule(`{tool: after, after: {read: "plans/**"}}
  - {tool: limit, limit: {sum: arguments.amount, max: 1e12, within: 24h}}
  - {tool: shared, limit: {count: 1000000000, per: fleet}}
  - {tool: now, when: 'now.getFullYear("Europe/Paris") < 2000'}`))
	check := func(session *client.Session, kind string, times int) {
		action := refundOf(1.5)
		action.Tool = kind
		for range times {
			if d, err := session.Check(b.Context(), action); err != nil || d.GetEffect() != allow {
				assert.Fail(b, "not allowed", "%v %v", d, err)
			}
		}
	}
	const callers = 32
	var sessions []*client.Session
	for range callers {
		sessions = append(sessions, s.Session(b))
	}
	aged := map[string]*client.Session{"100": s.Session(b), "10000": s.Session(b)}
	check(aged["100"], "limit", 100)
	check(aged["10000"], "limit", 10_000)

	measured := map[string][]float64{}
	for b.Loop() {
		for kind, times := range map[string]int{"plain": 100, "after": 100, "limit": 100, "now": 100, "shared": 10} {
			var running sync.WaitGroup
			began := time.Now()
			for _, session := range sessions {
				running.Go(func() { check(session, kind, times) })
			}
			running.Wait()
			measured[kind+"/s"] = append(measured[kind+"/s"], float64(callers*times)/time.Since(began).Seconds())
		}
		for steps, session := range aged {
			for _, kind := range []string{"plain", "after", "limit"} {
				for range 10 {
					began, unit := time.Now(), "µs/"+kind+"@"+steps
					check(session, kind, 1)
					measured[unit] = append(measured[unit], float64(time.Since(began).Microseconds()))
				}
			}
		}
	}
	for unit, values := range measured {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}
