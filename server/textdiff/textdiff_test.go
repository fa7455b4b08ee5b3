package textdiff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/charter-governance/charter/server/textdiff"
)

func TestEditsTurnOneTextIntoTheOther(t *testing.T) {
	t.Parallel()
	texts := rapid.StringOfN(rapid.RuneFrom([]rune("abcé\n\n\n")), 0, 1500, -1)
	for seed := range 200 {
		before, after := texts.Example(seed), texts.Example(seed+1)
		got, err := udiff.Apply(before, textdiff.Edits(before, after))
		require.NoError(t, err)
		require.Equal(t, after, got)
	}
}

func TestManyScatteredChangesAreShownOneByOne(t *testing.T) {
	t.Parallel()
	var before, after strings.Builder
	for i := range 300 {
		fmt.Fprintf(&before, "kept %d\nold %[1]d\n", i)
		fmt.Fprintf(&after, "kept %d\nnew %[1]d\n", i)
	}
	unified := textdiff.Unified("a", "b", before.String(), after.String())
	require.Equal(t, 300, strings.Count(unified, "\n kept"))
}

func TestHunkHeadersGiveBothCounts(t *testing.T) {
	t.Parallel()
	require.Equal(t, "--- a\n+++ b\n@@ -1,1 +1,1 @@\n-@@ -1 +1 @@\n+x\n", textdiff.Unified("a", "b", "@@ -1 +1 @@\n", "x\n"))
}
