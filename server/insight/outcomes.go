package insight

import (
	"maps"
	"slices"
	"time"

	"github.com/charter-governance/charter/server/model"
)

// OutcomeMethod says how to read an Acceptance. The SQL function charter.compare_acceptance computes it.
const OutcomeMethod = "These differences are observed, not causal: agents choose when to use a skill. " +
	"First-try acceptance on the same task types, in points, with Newcombe's 99% interval and at least 20 reports a side."

// OutcomeReports is how many of a fleet's latest first reports are compared.
const OutcomeReports = 10_000

// Acceptance compares first reports made with something and without it, on the task types that have both.
type Acceptance struct {
	With, Without Proportion
	// WithoutRate is weighted to the task types of With.
	WithoutRate float64
	// These are in percentage points, and zero when there are too few.
	Difference, Low, High float64
	Trend                 Trend
}

// Stratum counts the accepted first reports of one task type, made with something and without it.
type Stratum struct{ With, Without Proportion }

// VersionStrata sets a version against no version of its skill. Of the reports made with it, only
// those after since count.
func VersionStrata(reports []model.FirstReport, skill model.SkillUse, since time.Time) []Stratum {
	return stratify(reports,
		func(r *model.FirstReport) bool { return slices.Contains(r.Skills, skill) && r.At.After(since) },
		func(r *model.FirstReport) bool {
			return !slices.ContainsFunc(r.Skills, func(used model.SkillUse) bool { return used.Name == skill.Name })
		})
}

// SourceStrata sets the skills of one source against no skill at all.
func SourceStrata(reports []model.FirstReport, source model.SkillSource) []Stratum {
	return stratify(reports,
		func(r *model.FirstReport) bool {
			return slices.ContainsFunc(r.Skills, func(used model.SkillUse) bool { return used.Source == source })
		},
		func(r *model.FirstReport) bool { return len(r.Skills) == 0 })
}

func stratify(reports []model.FirstReport, isWith, isWithout func(*model.FirstReport) bool) (strata []Stratum) {
	byType := map[string]Stratum{}
	for i := range reports {
		r := &reports[i]
		s := byType[r.TaskType]
		if isWith(r) {
			s.With.add(r.Accepted)
		} else if isWithout(r) {
			s.Without.add(r.Accepted)
		}
		byType[r.TaskType] = s
	}
	// A fixed order keeps the floating-point sums the same from call to call.
	for _, taskType := range slices.Sorted(maps.Keys(byType)) {
		strata = append(strata, byType[taskType])
	}
	return strata
}
