package glob_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// globOver makes a glob that matches the path with these names.
func globOver(r *rand.Rand, names []string) string {
	var parts []string
	for i := 0; i < len(names); i++ {
		name := []rune(names[i])
		at := r.IntN(len(name))
		head, char, tail := string(name[:at]), string(name[at]), string(name[at+1:])
		choices := []string{names[i], names[i], "*", head + "*", "*" + tail, head + "?" + tail, head + "[" + char + "z]" + tail, head + "[!z]*", "{z," + names[i] + "}"}
		if r.IntN(6) == 0 {
			parts = append(parts, "**")
			if skipped := r.IntN(len(names) - i + 1); skipped > 0 {
				i += skipped - 1
				continue
			}
		}
		parts = append(parts, choices[r.IntN(len(choices))])
	}
	return strings.Join(parts, "/")
}

// Each round picks a file, then a glob and a target that both cover it.
func TestTouchesNeverMissesASharedFile(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	choices := []string{"src", "posts", "api.v2", ".github", ".git", "b", "index.md", "Main.go", ".env", "été.txt"}
	for range 30_000 {
		names := make([]string, 1+r.IntN(4))
		for i := range names {
			names[i] = choices[r.IntN(len(choices))]
		}
		file, pattern := strings.Join(names, "/"), globOver(r, names)
		require.True(t, glob.Match(pattern, file), "%s against %s", file, pattern)
		folder := names[:1+r.IntN(len(names))]
		if r.IntN(5) == 0 {
			pattern = strings.Join(names[:1+r.IntN(len(names))], "/") // A plain name may be a folder.
		}
		for _, target := range []model.Target{
			{Path: file},
			{Path: ".", Recursive: true},
			{Path: strings.Join(folder, "/"), Recursive: true},
			{Path: strings.Join(folder, "/"), Certainty: model.WholeTree},
			{Path: globOver(r, names), Certainty: model.Pattern},
			{Path: globOver(r, folder), Certainty: model.Possible, Recursive: true},
		} {
			require.True(t, glob.Touches(pattern, target), "%s and %+v share %s", pattern, target, file)
		}
	}
}

func TestTouchesTellsPathsApart(t *testing.T) {
	t.Parallel()
	posts := glob.NewMatcher("posts/*/index.md", "db")
	for _, target := range []model.Target{
		{Path: "posts/b/cover.png"}, {Path: "drafts/b", Recursive: true}, {Path: "dbx/a.sql"}, {Path: "*.md", Certainty: model.Pattern},
	} {
		assert.False(t, posts.Touches(target), target.Path)
	}
	assert.True(t, glob.Touches("[", model.Target{Path: "a"}), "a glob that cannot be read may match anything")
}
