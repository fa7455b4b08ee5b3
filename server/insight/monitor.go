package insight

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charter-governance/charter/server/model"
)

// Monitor follows one agent. The zero value is ready, and it is stored as JSON between runs.
// Its alarms depend on the observations alone, not on how they are batched.
type Monitor struct {
	Seq     int64 `json:"seq"`
	Actions track `json:"actions"`
	Reports track `json:"reports"`
}

// A track is what a monitor remembers of one stream.
type track struct {
	Marks      []mark      `json:"marks"`
	WindowEnds []time.Time `json:"window_ends"`
	Seen       int         `json:"seen"`
	// ChangedAt is Seen at the last change found. What came before is no baseline for the next.
	ChangedAt int `json:"changed_at,omitempty"`
	// AlarmedAt is Seen at the last change for the worse.
	AlarmedAt int `json:"alarmed_at,omitempty"`
	// Ongoing names the differences within sessions that were found and have not gone away.
	Ongoing []string `json:"standing,omitempty"`
}

// Alarm is a change for the worse.
type Alarm struct {
	// Seq is the entry at which it became clear.
	Seq     int64
	Summary string
}

// Series returns the agent's rates as they stand.
func (m *Monitor) Series() []Series {
	return append(actions.series(&m.Actions), reports.series(&m.Reports)...)
}

// Observe takes the agent's next observation. One that it has seen is ignored.
func (m *Monitor) Observe(o model.Observation) (_ Alarm, raised bool) {
	if o.Seq <= m.Seq {
		return Alarm{}, false
	}
	m.Seq = o.Seq
	s, t := &actions, &m.Actions
	if o.Report {
		s, t = &reports, &m.Reports
	}
	if t.add(s, o); t.Seen%s.testEvery != 0 {
		return Alarm{}, false
	}
	findings := append(t.testRecent(s), t.testWithinSessions(s)...)
	if len(findings) == 0 {
		return Alarm{}, false
	}
	t.ChangedAt, t.AlarmedAt = t.Seen, t.Seen
	return Alarm{Seq: o.Seq, Summary: strings.Join(findings, " ")}, true
}

func (t *track) add(s *stream, o model.Observation) {
	if t.Seen%s.window == 0 {
		t.WindowEnds = latest(append(t.WindowEnds, o.At), s.kept/s.window)
	}
	t.WindowEnds[len(t.WindowEnds)-1] = o.At
	t.Marks = latest(append(t.Marks, markOf(o)), s.kept)
	t.Seen++
}

func latest[T any](items []T, n int) []T { return items[max(len(items)-n, 0):] }

// testRecent tests what came after the last change, so a lasting change becomes the new baseline.
func (t *track) testRecent(s *stream) (findings []string) {
	improved := false
	for _, m := range s.measures {
		c := s.compareRecent(latest(t.Marks, t.Seen-t.ChangedAt), m)
		if improved = improved || c.Trend == Better; c.Trend == Worse {
			findings = append(findings, describe(m, c))
		}
	}
	if improved && len(findings) == 0 {
		t.ChangedAt = t.Seen
	}
	return findings
}

// testWithinSessions looks for a difference between the early and late parts of sessions. It reports
// nothing while an earlier difference is ongoing, or while the kept observations include the time of
// an alarm, because it would then most likely report the same change again.
func (t *track) testWithinSessions(s *stream) (findings []string) {
	known := len(t.Ongoing) > 0 || t.AlarmedAt > 0 && t.Seen-t.AlarmedAt < s.kept
	for _, m := range s.measures {
		for _, c := range s.compareWithinSessions(t.Marks, m) {
			name := string(c.Split) + "/" + string(m.metric) + "/" + string(m.mode)
			switch i := slices.Index(t.Ongoing, name); {
			case i < 0 && c.Trend == Worse:
				t.Ongoing, findings = append(t.Ongoing, name), append(findings, describe(m, c))
			case i >= 0 && c.Trend != TooFew && m.harm(c.Z) <= 0:
				t.Ongoing = slices.Delete(t.Ongoing, i, i+1)
			}
		}
	}
	if known {
		return nil
	}
	return findings
}

func describe(m measure, c Comparison) string {
	what := map[Metric]string{
		Denial: "The denial rate", FirstTryAcceptance: "First-try acceptance",
		FailureMode: "The rate of " + strings.ReplaceAll(string(m.mode), "_", " "),
	}[m.metric]
	sides := map[Split][2]string{
		Recent: {"recently", "before"}, LateInSession: {"late in sessions", "early in them"}, AfterCompaction: {"after a compaction", "before one"},
	}[c.Split]
	return fmt.Sprintf("%s is %s %s, against %s %s (z = %.1f).", what, formatRate(c.Observed), sides[0], formatRate(c.Baseline), sides[1], c.Z)
}

func formatRate(p Proportion) string {
	return fmt.Sprintf("%.1f%% (%d of %d)", 100*p.Rate(), p.Count, p.Total)
}
