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

func TestNoReportsAreTooFew(t *testing.T) {
	t.Parallel()
	a, err := openWithFleets(t).CompareAcceptance(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, insight.Acceptance{Trend: insight.TooFew}, a)
}
