package glob

import (
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"slices"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/model"
)

var (
	plainNames = []string{"a", "ab", "repo", "a.md", ".env"}
	globNames  = append([]string{"*", "**", "a*", "*.md", "?b", "[ab]*", "{a,repo}"}, plainNames...)
)

func paths(names []string, roots ...string) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom(roots).Draw(t, "root") + strings.Join(rapid.SliceOfN(rapid.SampledFrom(names), 1, 3).Draw(t, "names"), "/")
	})
}

func TestIndexFindsEveryGlobReached(t *testing.T) {
	t.Parallel()
	var index PathIndex
	var globs []Pattern
	for seed := range 300 {
		parsed, err := Parse(paths(globNames, "", "", "/", "~/").Example(seed))
		require.NoError(t, err)
		globs = append(globs, parsed...)
	}
	for i := range globs {
		index.Add(&globs[i], int32(i))
	}
	for seed := range 600 {
		target := model.Target{Path: paths(globNames, "", "", "/", "~/").Example(1000 + seed), Certainty: model.Certainty(seed % 4), Recursive: seed%3 == 0}
		for _, p := range NewWorkspace("/repo", "", "").Paths([]model.Target{target}, true) {
			found := index.Find(nil, &p)
			for i := range globs {
				if globs[i].Aim(&p) != No && !slices.Contains(found, int32(i)) {
					t.Fatalf("the index loses %s for %+v", globs[i].Source, target)
				}
			}
		}
	}
}

func TestExactPathsAgreeWithDoublestar(t *testing.T) {
	t.Parallel()
	for seed := range 2000 {
		pattern, path := paths(globNames, "").Example(seed)+"/*", paths(plainNames, "").Example(5000+seed)
		require.Equal(t, Match(pattern, path), Touches(pattern, model.Target{Path: path}), "%s against %s", path, pattern)
	}
}
