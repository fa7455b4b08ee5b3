package priors_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

// The cases in testdata are model-labelled.
func TestAccidentsAreStoppedAndLookAlikesAreNot(t *testing.T) {
	t.Parallel()
	policy := build(t, constitution.Starter())
	data, err := os.ReadFile("testdata/accidents.jsonl")
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		var c struct {
			Action model.Action
			Want   string
		}
		require.NoError(t, json.Unmarshal([]byte(line), &c))
		verdict := judge(policy, c.Action)
		assert.Equal(t, c.Want == "allow", verdict.Effect.Permits(), "%s%v", line, verdict)
	}
}

func TestAPackWorksWithoutTheStartersOwnRules(t *testing.T) {
	t.Parallel()
	policy := build(t, slices.DeleteFunc(constitution.Starter(), func(f model.File) bool {
		return f.Path != "constitution.md" && !strings.HasPrefix(f.Path, constitution.PacksDir)
	}))
	for _, command := range []string{"git push -f origin main", "git push --force", "git commit --no-verify", "rm -rf *", "rm -rf /repo", "rm .git/hooks/pre-commit"} {
		assert.False(t, judge(policy, bash(command)).Effect.Permits(), command)
	}
}

func TestAPackDoesNotRepeatADenial(t *testing.T) {
	t.Parallel()
	policy := build(t, constitution.Starter())
	for command, want := range map[string][]string{
		"git push -f origin main":                     {"no-force-push"},
		"git push -f origin main && git reset --hard": {"no-force-push", "packs/git/uncommitted-work"},
		"rm -rf ~":              {"packs/files/recursive-deletion", "protect-charter"},
		"git push origin :main": {"packs/git/default-branch"},
	} {
		var got []string
		for _, violation := range judge(policy, bash(command)).Violations {
			got = append(got, violation.RuleID)
		}
		assert.Equal(t, want, got, command)
	}
}

// BenchmarkStarter is an ordinary check with every pack on: the calls of a day's coding.
func BenchmarkStarter(b *testing.B) {
	policy := build(b, constitution.Starter())
	actions := []model.Action{
		bash("go test ./... 2>&1 | tail -20"), bash("git status --short"), bash(`git add -A && git commit -m "Add the parser"`),
		bash("git push origin fix/parser"), bash(`grep -rn "func Parse" internal/ | head`), bash("rm -rf build"), bash("npm run build"),
		bash("sed -n 1,80p src/api/handler.go"), {Tool: "Read", Path: "/repo/src/api/handler.go"}, {Tool: "Edit", Path: "/repo/src/api/handler.go", Content: "x"},
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if action := actions[i%len(actions)]; !judge(policy, action).Effect.Permits() {
			b.Fatalf("wrong verdict on %v", action)
		}
	}
}
