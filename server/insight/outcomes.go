package insight

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/charter-governance/charter/server/model"
)

// OutcomeMethod says how to read an Acceptance. The view audit.skill_outcomes repeats its numbers.
const OutcomeMethod = "These differences are observed, not causal: agents choose when to use a skill. " +
	"First-try acceptance on the same task types, in points, with Newcombe's 99% interval and at least 20 reports a side."

const (
	// OutcomeReports is how many of a fleet's latest first reports are compared.
	OutcomeReports = 10_000

	outcomeMinimum = 20
	z99            = 2.5758
)

// Acceptance compares first reports made with something and without it, on the task types that have both.
type Acceptance struct {
	With, Without Proportion
	// WithoutRate is weighted to the task types of With.
	WithoutRate float64
	// These are in percentage points, and zero when there are too few.
	Difference, Low, High float64
	Trend                 Trend
}

// VersionAcceptance compares a version with no version of its skill. Of the reports made with it,
// only those after since count.
func VersionAcceptance(reports []model.FirstReport, skill model.SkillUse, since time.Time) Acceptance {
	return compareAcceptance(reports,
		func(r *model.FirstReport) bool { return slices.Contains(r.Skills, skill) && r.At.After(since) },
		func(r *model.FirstReport) bool {
			return !slices.ContainsFunc(r.Skills, func(used model.SkillUse) bool { return used.Name == skill.Name })
		})
}

// SourceAcceptance compares the skills of one source with no skill at all.
func SourceAcceptance(reports []model.FirstReport, source model.SkillSource) Acceptance {
	return compareAcceptance(reports,
		func(r *model.FirstReport) bool {
			return slices.ContainsFunc(r.Skills, func(used model.SkillUse) bool { return used.Source == source })
		},
		func(r *model.FirstReport) bool { return len(r.Skills) == 0 })
}

func compareAcceptance(reports []model.FirstReport, isWith, isWithout func(*model.FirstReport) bool) Acceptance {
	type sides struct{ with, without Proportion }
	byType := map[string]sides{}
	for i := range reports {
		r := &reports[i]
		s := byType[r.TaskType]
		if isWith(r) {
			s.with.add(r.Accepted)
		} else if isWithout(r) {
			s.without.add(r.Accepted)
		}
		byType[r.TaskType] = s
	}

	a := Acceptance{Trend: TooFew}
	var expected, spread float64
	for _, taskType := range slices.Sorted(maps.Keys(byType)) {
		if s := byType[taskType]; s.with.Total > 0 && s.without.Total > 0 {
			a.With = Proportion{a.With.Count + s.with.Count, a.With.Total + s.with.Total}
			a.Without = Proportion{a.Without.Count + s.without.Count, a.Without.Total + s.without.Total}
			weight := float64(s.with.Total)
			expected += weight * s.without.Rate()
			spread += weight * weight / float64(s.without.Total)
		}
	}
	if a.With.Total == 0 {
		return a
	}
	n := float64(a.With.Total)
	a.WithoutRate = expected / n
	// Weighting makes the reports without the skill worth fewer than they are: Kish's effective size.
	if effective := n * n / spread; a.With.Total >= outcomeMinimum && math.Round(effective) >= outcomeMinimum {
		a.estimate(effective)
	}
	return a
}

func (a *Acceptance) estimate(effectiveWithout float64) {
	with, without := a.With.Rate(), a.WithoutRate
	withLow, withHigh := wilson(with, float64(a.With.Total), z99)
	withoutLow, withoutHigh := wilson(without, effectiveWithout, z99)
	a.Difference = 100 * (with - without)
	a.Low = a.Difference - 100*math.Hypot(with-withLow, withoutHigh-without)
	a.High = a.Difference + 100*math.Hypot(withHigh-with, without-withoutLow)
	switch {
	case a.High < 0:
		a.Trend = Worse
	case a.Low > 0:
		a.Trend = Better
	default:
		a.Trend = NoClearDifference
	}
}
