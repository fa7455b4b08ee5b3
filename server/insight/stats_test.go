package insight

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
)

func TestLikelihoodRatioZ(t *testing.T) {
	t.Parallel()
	// G = 2 * sum(O * ln(O/E)) over the table (10, 490; 50, 450) is 30.84.
	require.InDelta(t, 5.553, likelihoodRatioZ(Proportion{10, 500}, Proportion{50, 500}), 0.005)
	require.InDelta(t, -5.553, likelihoodRatioZ(Proportion{50, 500}, Proportion{10, 500}), 0.005)
	require.Zero(t, likelihoodRatioZ(Proportion{0, 500}, Proportion{0, 100}))
}

func TestTheIntervalCoversTheTrueDifference(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	generated := []model.SkillUse{{Source: model.SkillGenerated}}
	var covered Proportion
	for range 2000 {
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
		a := SourceAcceptance(reports, model.SkillGenerated)
		covered.add(a.Low <= -10 && -10 <= a.High)
	}
	require.InDelta(t, 0.99, covered.Rate(), 0.009)
}
