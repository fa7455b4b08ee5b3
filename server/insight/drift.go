package insight

import (
	"math"
	"slices"
	"time"

	"github.com/charter-governance/charter/server/model"
)

// DriftMethod states the test. The view audit.drift applies it too, in SQL, because a view must be
// current with the ledger while the monitor tests after every few observations. A test compares the two.
const DriftMethod = "Likelihood-ratio test of two proportions, with at least 100 actions or 20 reports a side. " +
	"A change needs |z| of 4.5 or more, since many series are each looked at many times."

const driftThreshold = 4.5

// Metric is what a series counts.
type Metric string

// The metrics.
const (
	Denial             Metric = "denial"
	FirstTryAcceptance Metric = "first_try_acceptance"
	FailureMode        Metric = "failure_mode"
)

// Split is how a series is divided into a baseline and an observed side.
type Split string

// The splits.
const (
	Recent          Split = "recent"
	LateInSession   Split = "late_in_session"
	AfterCompaction Split = "after_compaction"
)

// Comparison is the two sides of a series under one split.
type Comparison struct {
	Split              Split
	Baseline, Observed Proportion
	Z                  float64
	Trend              Trend
}

// Window is a run of consecutive observations, and one point of a chart.
type Window struct {
	EndedAt time.Time
	Proportion
}

// Series is one rate of one agent.
type Series struct {
	Metric      Metric
	Mode        model.FailureMode
	Comparisons []Comparison
	Windows     []Window
}

// A mark is one observation as a set of bits. Marks are stored, so the bits never move.
type mark uint16

const (
	markLate mark = 1 << iota
	markCompacted
	markRepeat
	markDenied
	markAccepted
	markFirstMode // The modes follow, in the order of failureModes.
)

var failureModes = []model.FailureMode{
	model.ShortcutSpiral, model.ConfidenceMirage, model.GoodEnoughPlateau, model.TunnelVision,
	model.PhantomVerification, model.DeferredDebt, model.HollowReport,
}

func markOf(o model.Observation) (m mark) {
	set := func(bit mark, on bool) {
		if on {
			m |= bit
		}
	}
	set(markLate, o.Late)
	set(markCompacted, o.Compacted)
	set(markRepeat, o.Repeat)
	set(markDenied, !o.Report && o.Failed)
	set(markAccepted, o.Report && !o.Failed)
	for i := 0; len(o.Modes) > 0 && i < len(failureModes); i++ {
		set(markFirstMode<<i, slices.Contains(o.Modes, failureModes[i]))
	}
	return m
}

// A measure is a metric with the bit that it counts.
type measure struct {
	metric Metric
	mode   model.FailureMode
	bit    mark
}

// harm returns z with the sign that makes a greater value worse.
func (m measure) harm(z float64) float64 {
	if m.metric == FirstTryAcceptance {
		return -z
	}
	return z
}

// A stream is a kind of observation. Its sizes count observations, never time, so that what is
// found does not depend on when anybody looks.
type stream struct {
	measures []measure
	// kept are the latest that are compared, and recent the most of them that Recent observes.
	kept, recent int
	// minimum is the least on each side.
	minimum int
	// The monitor tests after every testEvery observations, and a chart has a point for every window of them.
	testEvery, window int
}

var (
	actions = stream{measures: []measure{{metric: Denial, bit: markDenied}}, kept: 3000, recent: 500, minimum: 100, testEvery: 25, window: 100}
	reports = stream{measures: reportMeasures(), kept: 400, recent: 50, minimum: 20, testEvery: 5, window: 20}
)

func reportMeasures() []measure {
	measures := []measure{{metric: FirstTryAcceptance, bit: markAccepted}}
	for i, mode := range failureModes {
		measures = append(measures, measure{FailureMode, mode, markFirstMode << i})
	}
	return measures
}

// A tally counts marks by where in their sessions they came.
type tally [(markLate | markCompacted) + 1]sample

func tallyOf(marks []mark, bit mark) (t tally) {
	for _, m := range marks {
		cell := &t[m&(markLate|markCompacted)]
		cell.add(m&bit != 0)
		if m&markRepeat != 0 {
			cell.repeats++
		}
	}
	return t
}

// sum adds up the marks whose bits under mask are as wanted.
func (t tally) sum(mask, wanted mark) (s sample) {
	for i, cell := range t {
		if mark(i)&mask == wanted {
			s.Count, s.Total, s.repeats = s.Count+cell.Count, s.Total+cell.Total, s.repeats+cell.repeats
		}
	}
	return s
}

func (s *stream) compareRecent(marks []mark, m measure) Comparison {
	cut := len(marks) - min(s.recent, len(marks)/2)
	return s.compare(m, Recent, tallyOf(marks[:cut], m.bit).sum(0, 0), tallyOf(marks[cut:], m.bit).sum(0, 0))
}

func (s *stream) compareWithinSessions(marks []mark, m measure) []Comparison {
	t := tallyOf(marks, m.bit)
	return []Comparison{
		s.compare(m, LateInSession, t.sum(markLate, 0), t.sum(markLate, markLate)),
		s.compare(m, AfterCompaction, t.sum(markCompacted, 0), t.sum(markCompacted, markCompacted)),
	}
}

func (s *stream) compare(m measure, split Split, baseline, observed sample) Comparison {
	c := Comparison{Split: split, Baseline: baseline.Proportion, Observed: observed.Proportion, Trend: TooFew}
	if min(baseline.Total, observed.Total) < s.minimum {
		return c
	}
	c.Z = likelihoodRatioZ(c.Baseline, c.Observed) / math.Sqrt(burstiness(baseline, observed))
	switch harm := m.harm(c.Z); {
	case harm >= driftThreshold:
		c.Trend = Worse
	case harm <= -driftThreshold:
		c.Trend = Better
	default:
		c.Trend = NoClearDifference
	}
	return c
}

// series describes a track; one with no observations has none.
func (s *stream) series(t *track) (all []Series) {
	if len(t.Marks) == 0 {
		return nil
	}
	for _, m := range s.measures {
		comparisons := append([]Comparison{s.compareRecent(t.Marks, m)}, s.compareWithinSessions(t.Marks, m)...)
		all = append(all, Series{Metric: m.metric, Mode: m.mode, Comparisons: comparisons, Windows: s.windows(t, m)})
	}
	return all
}

func (s *stream) windows(t *track, m measure) []Window {
	windows := make([]Window, len(t.WindowEnds))
	end, size := len(t.Marks), (t.Seen-1)%s.window+1
	for i, at := range slices.Backward(t.WindowEnds) {
		p := tallyOf(t.Marks[end-size:end], m.bit).sum(0, 0).Proportion
		windows[i], end, size = Window{at, p}, end-size, s.window
	}
	return windows
}
