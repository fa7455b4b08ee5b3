package store_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/insight"
	"github.com/charter-governance/charter/server/model"
)

func TestTheIntervalCoversTheTrueDifference(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t)
	random := rand.New(rand.NewPCG(1, 2))
	generated := []model.SkillUse{{Source: model.SkillGenerated}}
	covered := insight.Proportion{Total: 2000}
	for range covered.Total {
		var reports []model.FirstReport
		add := func(n int, taskType string, chance float64, skills []model.SkillUse) {
			for range n {
				reports = append(reports, model.FirstReport{TaskType: taskType, Accepted: random.Float64() < chance, Skills: skills})
			}
		}
		add(10, "easy", 0.8, generated)
		add(100, "easy", 0.9, nil)
		add(50, "hard", 0.3, generated)
		add(25, "hard", 0.4, nil)
		a, err := db.CompareAcceptance(t.Context(), insight.SourceStrata(reports, model.SkillGenerated))
		require.NoError(t, err)
		if a.Low <= -10 && -10 <= a.High {
			covered.Count++
		}
	}
	require.InDelta(t, 0.99, covered.Rate(), 0.009)
}

func TestReportsWithoutASkillAreWeightedToItsTaskTypes(t *testing.T) {
	t.Parallel()
	stratum := func(k1, n1, k0, n0 int) insight.Stratum {
		return insight.Stratum{With: insight.Proportion{Count: k1, Total: n1}, Without: insight.Proportion{Count: k0, Total: n0}}
	}
	a, err := openWithFleets(t).CompareAcceptance(t.Context(),
		[]insight.Stratum{stratum(8, 10, 90, 100), stratum(15, 50, 10, 25), stratum(5, 5, 0, 0), stratum(0, 0, 1, 9)})
	require.NoError(t, err)
	require.Equal(t, stratum(23, 60, 100, 125), insight.Stratum{With: a.With, Without: a.Without}, "task types with one side only are left out")
	// Newcombe's interval at z = 2.5758, with an effective size of 35.6 without the skill.
	require.InDeltaSlice(t, []float64{29.0 / 60, -10, -34.590775, 15.602419}, []float64{a.WithoutRate, a.Difference, a.Low, a.High}, 1e-6)
	require.Equal(t, insight.NoClearDifference, a.Trend)
}

func TestNoReportsAreTooFew(t *testing.T) {
	t.Parallel()
	a, err := openWithFleets(t).CompareAcceptance(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, insight.Acceptance{Trend: insight.TooFew}, a)
}
