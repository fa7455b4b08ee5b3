package bench

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
)

func TestGateReplayCountsTurnsAndBreaksAcceptedOnes(t *testing.T) {
	t.Parallel()
	edit := []turnEvent{{Action: &turnAction{Tool: model.ToolEdit, Cwd: turnsRoot, Path: "calc.go"}}, {Result: &turnResult{ExitCode: new(0)}}}
	pass := []turnEvent{
		{Call: 1, Action: &turnAction{Tool: model.ToolBash, Cwd: turnsRoot, Command: "go test ./..."}},
		{Call: 1, Result: &turnResult{ExitCode: new(0), Output: "ok  \texample.com/calc\t0.012s\n"}},
	}
	var out strings.Builder
	replay := newGateReplay(model.Settings{Report: model.ReportAssembled})
	replay.refusals = &out
	replay.replay(t.Context(), turn{ID: 1, Events: append(edit, pass...), Message: "Done."})
	replay.replay(t.Context(), turn{ID: 2, Events: edit, Message: "Done."})
	require.NoError(t, replay.print(&out))
	for _, want := range []string{"turn 2 ", turnPassed + ": 1 turns, 1 accepted", turnUnproven + ": 1 turns, 0 accepted, 1 rejected", "by a red last run: 1"} {
		assert.Contains(t, out.String(), want)
	}
}
