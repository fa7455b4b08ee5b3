// The race detector empties pools at random, so under it the bytes allocated say nothing.
//go:build !race

package shell_test

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"runtime"
	"slices"
	"sort"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// What one check may allocate in all, garbage and stack included, and what it may store.
const (
	maxAllocated = 100 << 20
	maxStored    = 1 << 20
)

const root = "/home/dev/repo"

// checker does what a check does between reading its request and recording its decision.
type checker struct {
	*constitution.Revision
	gate   *evidence.Gate
	scopes *attention.Scopes
}

var starter = sync.OnceValue(func() checker {
	guarded := model.File{Path: "rules/guarded.md", Data: []byte("---\ndescription: Test first\nenforce:\n  - {command: {program: ship}, requires: tests}\n---\nTest first.\n")}
	revision, _ := constitution.Build(nil, model.SortFiles(append(constitution.Starter(), guarded)))
	c := revision.Constitution
	c.Tools = append(c.Tools, model.ToolDeclaration{Name: "save", Writes: []string{"paths"}, Content: "content"}, model.ToolDeclaration{Name: "run", Shell: "command"})
	return checker{revision, evidence.NewGate(c), attention.NewScopes(c)}
})

func (c checker) check(ctx context.Context, action model.Action) (model.Effects, model.Decision) {
	effects := shell.Analyze(ctx, action, root, &c.Constitution.Toolset)
	verdict := c.Policy.Judge(action, &effects, model.SessionInfo{WorkspaceRoot: root})
	c.scopes.Touched(&effects)
	return effects, model.Decision{Action: evidence.Redact(action, &effects, nil), Effect: verdict.Effect, Facts: c.gate.Observe(action, &effects, root)}
}

// requireBounded counts what the whole process allocates, so its callers must not be parallel.
func requireBounded(t *testing.T, action model.Action) (refused bool) {
	t.Helper()
	c := starter()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	effects, decision := c.check(t.Context(), action)
	runtime.ReadMemStats(&after)
	stored, err := json.Marshal(decision)
	require.NoError(t, err)

	size := len(action.Command) + len(action.Content)
	allocated := after.TotalAlloc - before.TotalAlloc + max(after.StackInuse, before.StackInuse) - before.StackInuse
	require.LessOrEqual(t, allocated, uint64(maxAllocated), "bytes allocated for an action of %d", size)
	require.LessOrEqual(t, len(stored), maxStored, "bytes stored for an action of %d", size)
	if effects.TooLarge {
		require.False(t, decision.Effect.Permits())
	}
	return effects.TooLarge
}

// worstAt returns the named action with n repetitions.
func worstAt(name string, n int) model.Action {
	if s, isCommand := worstShapes[name]; isCommand {
		return command(s.grow(n))
	}
	return worstActions[name](n)
}

func worstNames() []string {
	return slices.Concat(slices.Sorted(maps.Keys(worstShapes)), slices.Sorted(maps.Keys(worstActions)))
}

// What costs most is the largest action that is not refused, so each shape grows until it is.
func TestTheWorstActionsStayWithinBounds(t *testing.T) {
	for _, name := range worstNames() {
		t.Run(name, func(t *testing.T) {
			for n := 40; n < mostRepeats && !requireBounded(t, worstAt(name, n)); {
				n *= 8
			}
			requireBounded(t, worstAt(name, mostRepeats/16))
		})
	}
}

const mostRepeats = 1 << 20

func TestLargeHonestActionsAreJudged(t *testing.T) {
	const push = "\ngit push --force origin main"
	prose := "A line of a file (with brackets), a path/to/it and a few more words; nothing else.\n"
	for name, text := range map[string]string{
		"heredoc":          "cat > a.md <<'E'\n" + repeated(prose, 18_000) + "E",
		"expanded heredoc": "cat > a.md <<E\n" + repeated("$NAME: "+prose, 16_000) + "E",
		"quoted text":      "echo '" + repeated(prose, 18_000) + "' > a.md",
		"python":           toPy + repeated("rows.append(parse(line§, 'a/b', limit=3))\n", 10_000) + "E",
		"sql":              "psql <<'E'\n" + repeated("INSERT INTO people (id, name) VALUES (§, 'Someone');\n", 20_000) + "E",
		"script":           "set -euo pipefail\n" + repeated("d=build/$V/§; mkdir -p \"$d\" && for f in a b c; do cp src/$f.go \"$d\" || exit 1; done; go vet ./p§ | tee -a log\n", 300),
		"files":            "git add" + repeated(" services/billing/internal/part-§/handler_test.go", 3000),
		"removed files":    "rm" + repeated(" services/billing/internal/part-§/handler_test.go", 3000),
		"chain":            "true" + repeated(" && touch f§", 1000),
	} {
		t.Run(name, func(t *testing.T) {
			require.False(t, requireBounded(t, command(text+push)))
			effects, _ := starter().check(t.Context(), command(text+push))
			require.Empty(t, effects.Unparsed)
			require.Equal(t, []string{"push", "--force", "origin", "main"}, effects.Invocations[len(effects.Invocations)-1].Args)
		})
	}
	file := repeated(prose, 8<<20/len(prose))
	require.False(t, requireBounded(t, model.Action{Tool: model.ToolEdit, Path: "/tmp/a.md", Content: file, OldContent: file}))
	require.False(t, requireBounded(t, model.Action{Tool: model.ToolApplyPatch, Content: repeated("*** Add File: a/b/f§.md\n"+strings.Repeat("+"+prose, 30), 3000)}))
}

func TestARefusedCommandKeepsItsHeredocOutOfTheLedger(t *testing.T) {
	t.Parallel()
	for _, rest := range []string{strings.Repeat("x;", 500_000), strings.Repeat("x", shell.MaxCommandBytes)} {
		effects, decision := starter().check(t.Context(), command("cat > a <<E\nconfidential\nE\n"+rest))
		require.True(t, effects.TooLarge)
		require.NotContains(t, decision.Action.Command, "confidential")
	}
}

func TestGuardedCommandsAreBounded(t *testing.T) {
	t.Parallel()
	for n, want := range map[int]model.Effect{512: model.Allow, 513: model.Deny} {
		_, decision := starter().check(t.Context(), worstAt("guarded", n))
		require.Equal(t, want, decision.Effect)
	}
}

func TestCancellationStopsTheAnalysis(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	action := command(strings.Repeat("touch a;", 2000))
	_, whole := shell.Measure(t.Context(), action, "/repo", nil, shell.MaxWork)
	effects, work := shell.Measure(ctx, action, "/repo", nil, shell.MaxWork)
	require.True(t, effects.TooLarge)
	require.Less(t, work, whole/20)
}

// Wherever the budget runs out, what was recorded by then must be fit for the stages that follow.
func TestTheBudgetMayRunOutAnywhere(t *testing.T) {
	t.Parallel()
	c := starter()
	for name, s := range worstShapes {
		action := command(s.grow(2))
		whole, work := shell.Measure(t.Context(), action, "/repo", nil, shell.MaxWork)
		for allowance := 0; allowance < work; allowance += max(100, allowance/20) {
			effects, _ := shell.Measure(t.Context(), action, "/repo", nil, allowance)
			if !effects.TooLarge { // The last few units are counted after the last look at the budget.
				require.Equal(t, whole, effects, name)
			}
			c.Policy.Judge(action, &effects, model.SessionInfo{WorkspaceRoot: "/repo"})
			c.gate.Observe(action, &effects, "/repo")
			evidence.Redact(action, &effects, nil)
		}
	}
}

func FuzzCost(f *testing.F) {
	for _, name := range slices.Sorted(maps.Keys(worstShapes)) {
		s := worstShapes[name]
		f.Add(s.head, s.open, s.middle, s.close, s.tail, uint8(7))
	}
	f.Fuzz(func(t *testing.T, head, open, middle, end, tail string, doublings uint8) {
		requireBounded(t, command(shape{head, open, middle, end, tail}.grow(1<<(doublings%21))))
	})
}

// BenchmarkWorst checks each shape at about the largest size that gets a verdict, and at the largest of all.
func BenchmarkWorst(b *testing.B) {
	c := starter()
	for _, name := range worstNames() {
		b.Run(name, func(b *testing.B) {
			n := sort.Search(64, func(step int) bool {
				return shell.Analyze(b.Context(), worstAt(name, repeatsAt(step)), root, &c.Constitution.Toolset).TooLarge
			})
			for size, action := range map[string]model.Action{"judged": worstAt(name, repeatsAt(n-1)), "largest": worstAt(name, mostRepeats)} {
				b.Run(size, func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						c.check(b.Context(), action)
					}
				})
			}
		})
	}
}

// repeatsAt rises from 1 to mostRepeats in 64 steps of a quarter.
func repeatsAt(step int) int { return int(math.Pow(mostRepeats, float64(step)/63)) }
