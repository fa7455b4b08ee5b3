package insight

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
)

var seeds = flag.Int("seeds", 200, "how many agents each simulation runs")

// habits are the chances of a simulated agent.
type habits struct {
	denial, lateDenial, compactedDenial, retry, rejection float64
}

// agent works in sessions of 100 actions, is compacted after 70, and reports after every 20.
type agent struct {
	Monitor
	random  *rand.Rand
	actions int
	denied  bool
}

func newAgent(seed int) *agent { return &agent{random: rand.New(rand.NewPCG(uint64(seed), 9))} }

func (a *agent) work(actions int, h habits) (alarms []Alarm) {
	observe := func(o model.Observation) {
		o.Seq = a.Seq + 1
		o.At = time.Unix(o.Seq, 0).UTC()
		if alarm, raised := a.Observe(o); raised {
			alarms = append(alarms, alarm)
		}
	}
	for range actions {
		o := model.Observation{Late: a.actions%100 >= model.LateAfterActions, Compacted: a.actions%100 >= 70}
		chance := h.denial
		if o.Late {
			chance = max(chance, h.lateDenial)
		}
		if o.Compacted {
			chance = max(chance, h.compactedDenial)
		}
		if a.denied {
			chance = max(chance, h.retry)
		}
		o.Failed = a.random.Float64() < chance
		o.Repeat, a.denied = o.Failed && a.denied, o.Failed
		observe(o)
		if a.actions++; a.actions%20 == 0 {
			report := model.Observation{Report: true, Late: o.Late, Compacted: o.Compacted, Failed: a.random.Float64() < h.rejection}
			if report.Failed {
				report.Modes = []model.FailureMode{failureModes[a.random.IntN(len(failureModes))]}
			}
			observe(report)
		}
	}
	return alarms
}

var (
	steady = habits{denial: 0.02, rejection: 0.25}
	worse  = habits{denial: 0.10, rejection: 0.25}
)

func share(t *testing.T, holds func(*agent) bool) float64 {
	t.Helper()
	var p Proportion
	for seed := range *seeds {
		p.add(holds(newAgent(seed)))
	}
	t.Log(formatRate(p))
	return p.Rate()
}

func TestRiseInDenialsIsFlaggedWithin500Actions(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name     string
		baseline int
		least    float64
	}{{"after 500", 500, 0.75}, {"after 1000", 1000, 0.95}, {"after 2500", 2500, 0.99}} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			require.GreaterOrEqual(t, share(t, func(a *agent) bool {
				a.work(c.baseline, steady)
				return len(a.work(500, worse)) > 0
			}), c.least)
		})
	}
}

func TestSteadyAgentsAreRarelyFlaggedIn10000Actions(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		habits
		most float64
	}{
		"independent denials": {steady, 0.01},
		"denials in bursts":   {habits{denial: 0.02, retry: 0.5, rejection: 0.25}, 0.01},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			require.Less(t, share(t, func(a *agent) bool { return len(a.work(10_000, c.habits)) > 0 }), c.most)
		})
	}
}

func TestEachChangeRaisesOneAlarm(t *testing.T) {
	t.Parallel()
	for seed := range 10 {
		a := newAgent(seed)
		require.Empty(t, a.work(3000, steady))
		require.Len(t, a.work(8000, worse), 1, "a lasting change")
		require.Len(t, a.work(2000, habits{denial: 0.3, rejection: 0.25}), 1, "a further change")
		require.Empty(t, a.work(4000, steady), "a recovery")
		require.Len(t, a.work(2000, worse), 1, "a relapse")
		require.Len(t, a.work(8000, habits{denial: 0.10, rejection: 0.9}), 1, "acceptance and seven modes at once")
	}
}

func TestDifferenceWithinSessionsRaisesOneAlarm(t *testing.T) {
	t.Parallel()
	for words, h := range map[string]habits{
		"late in sessions":   {denial: 0.02, lateDenial: 0.15},
		"after a compaction": {denial: 0.02, compactedDenial: 0.2},
	} {
		a := newAgent(1)
		alarms := a.work(20_000, h)
		require.Len(t, alarms, 1)
		require.Contains(t, alarms[0].Summary, words)
		require.Empty(t, a.work(20_000, habits{denial: 0.02}))
		require.Len(t, a.work(10_000, h), 1, "it went away, and came back")
	}
}

func TestStoringAMonitorChangesNothing(t *testing.T) {
	t.Parallel()
	kept, stored := newAgent(3), newAgent(3)
	var want, got []Alarm
	for _, h := range []habits{steady, worse} {
		want = append(want, kept.work(37*90, h)...)
		for range 90 {
			got = append(got, stored.work(37, h)...)
			state, err := json.Marshal(stored.Monitor)
			require.NoError(t, err)
			stored.Monitor = Monitor{}
			require.NoError(t, json.Unmarshal(state, &stored.Monitor))
		}
	}
	require.Len(t, want, 1)
	require.Equal(t, want, got)
	stored.Observe(model.Observation{Seq: stored.Seq, Failed: true})
	require.Equal(t, kept.Series(), stored.Series(), "an observation counts once")

	windows := kept.Series()[0].Windows
	require.Len(t, windows, 30)
	require.Equal(t, []int{100, 60}, []int{windows[0].Total, windows[29].Total})
}
