package priors_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/constitution"
)

func TestStarterCommands(t *testing.T) {
	t.Parallel()
	policy := build(t, constitution.Starter())
	data, err := os.ReadFile("testdata/commands.txt")
	require.NoError(t, err)
	var want string
	for _, line := range strings.Split(string(data), "\n")[2:] {
		if heading, ok := strings.CutPrefix(line, "## "); ok {
			want = heading
			continue
		}
		if line == "" {
			continue
		}
		action := bash(strings.ReplaceAll(line, "⏎", "\n"))
		if rest, ok := strings.CutPrefix(action.Command, "@"); ok {
			action.Cwd, action.Command, _ = strings.Cut(rest, " ")
		}
		got := judge(policy, action).Effect
		if string(got) != want && (want != "stop" || got.Permits()) {
			t.Errorf("got %s, want %s: %s", got, want, line)
		}
	}
}
