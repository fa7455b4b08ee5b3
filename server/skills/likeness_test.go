package skills_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
)

func TestTheIndexFindsANearDuplicateAmongSkillsOfOneTemplate(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	template, own := madeUpProse(random, 10), make([]string, 500)
	key := func(i int) model.SkillKey { return model.SkillKey{Name: fmt.Sprint("skill-", i)} }
	var index skills.LikenessIndex
	for i := range own {
		own[i] = madeUpProse(random, 8)
		index.Set(key(i), int64(i), skills.SketchOf(template+own[i]+madeUpProse(random, 6)))
	}
	for i := range own {
		// It shares three quarters of its wording with one, and two fifths with all.
		sketch := skills.SketchOf(template + own[i] + madeUpProse(random, 6))
		require.Contains(t, index.Nearest("new", sketch, 10), key(i))
		require.NotContains(t, index.Nearest(key(i).Name, sketch, 10), key(i))
		if i%2 == 1 {
			index.Remove(key(i))
			require.NotContains(t, index.Nearest("new", sketch, 10), key(i))
		}
	}
}
