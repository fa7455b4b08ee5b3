package insight

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLikelihoodRatioZ(t *testing.T) {
	t.Parallel()
	// G = 2 * sum(O * ln(O/E)) over the table (10, 490; 50, 450) is 30.84.
	require.InDelta(t, 5.553, likelihoodRatioZ(Proportion{10, 500}, Proportion{50, 500}), 0.005)
	require.InDelta(t, -5.553, likelihoodRatioZ(Proportion{50, 500}, Proportion{10, 500}), 0.005)
	require.Zero(t, likelihoodRatioZ(Proportion{0, 500}, Proportion{0, 100}))
}
