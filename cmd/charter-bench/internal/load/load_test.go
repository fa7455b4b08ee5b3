package load

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

func TestWorkloadHasItsStatedShares(t *testing.T) {
	t.Parallel()
	w := newWorkload(1, 650)
	require.Equal(t, w, newWorkload(1, 650))
	require.NotEqual(t, w.actions, newWorkload(2, 650).actions)

	rules, actions, denied := map[bool]int{}, map[bool]int{}, map[bool]int{}
	for _, r := range w.rules {
		rules[r.shell]++
	}
	for _, a := range w.actions {
		if actions[a.shell]++; a.deniedBy != "" {
			denied[a.shell]++
		}
	}
	require.Equal(t, map[bool]int{true: 325, false: 325}, rules)
	require.Equal(t, map[bool]int{true: 10_000, false: 10_000}, actions)
	require.Equal(t, map[bool]int{true: 1_000, false: 1_000}, denied)
}

func TestWorkloadKnowsItsVerdicts(t *testing.T) {
	t.Parallel()
	w := newWorkload(7, 61)
	revision, problems := constitution.Build(nil, w.folder("fleet"))
	require.False(t, model.HasErrors(problems), "%v", problems)
	for _, a := range w.actions[:2000] {
		sent := w.forCharter(&a)
		action := model.Action{Tool: sent.GetTool(), Command: sent.GetCommand(), Path: sent.GetPath()}
		effects := shell.Analyze(context.Background(), action, workspaceRoot, nil)
		var broken []string
		for _, violation := range revision.Policy.Judge(action, &effects, model.SessionInfo{WorkspaceRoot: workspaceRoot}).Violations {
			broken = append(broken, violation.RuleID)
		}
		require.NoError(t, a.check(broken...))
	}
}

func TestWrongVerdictsAreCaught(t *testing.T) {
	t.Parallel()
	allowed, denied := &action{}, &action{deniedBy: "one"}
	denial := func(rule string) *charterv1.CheckActionResponse {
		return &charterv1.CheckActionResponse{Effect: charterv1.Effect_EFFECT_DENY, Violations: []*charterv1.Violation{{RuleId: rule}}}
	}
	require.NoError(t, denied.checkResponse(denial("one")))
	require.Error(t, denied.checkResponse(denial("another")))
	require.Error(t, denied.checkResponse(&charterv1.CheckActionResponse{Effect: charterv1.Effect_EFFECT_ALLOW}))
	require.Error(t, allowed.checkResponse(denial("one")))
	require.Error(t, allowed.checkResponse(&charterv1.CheckActionResponse{}))
	require.Error(t, allowed.checkEffect(cerbosEffect(nil)))
	require.Error(t, denied.checkEffect(cerbosEffect([]byte("not a message"))))
}

func TestAPeerThatLogsNoDecisionsIsCaught(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log := filepath.Join(dir, "MANIFEST")
	require.NoError(t, os.WriteFile(log, bytes.Repeat([]byte("started\n"), 100), 0o600))
	require.NoError(t, requireGrowth(log, 0, 2))
	require.Error(t, requireGrowth(log, 0, 50))
	require.Error(t, requireGrowth(log, 800, 1))
	require.Error(t, requireAudit(dir, 0))

	require.NoError(t, os.WriteFile(filepath.Join(dir, "00001.mem"), field(1, cerbosPrincipal), 0o600))
	require.NoError(t, requireAudit(dir, 0))
}

func TestTinyRun(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("it builds charter, and reads /proc")
	}
	program, dir := filepath.Join(t.TempDir(), "charter"), t.TempDir()
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "../../../charter").CombinedOutput()
	require.NoError(t, err, "%s", output)
	options := Options{
		Charter: program, Dir: dir, Scenarios: []string{"compare"}, Progress: t.Output(),
		Rules: 10, Callers: []int{4}, GOGC: 100, Open: 10, Rounds: 1, Round: 100 * time.Millisecond, Soak: time.Second, Fleets: 2, ManyRules: 20, Entries: 1200,
	}

	t.Run("reports both ways of calling", func(t *testing.T) {
		report, err := Run(t.Context(), options)
		require.NoError(t, err)
		require.Len(t, report.Rows, 2)
		for _, row := range report.Rows {
			require.Positive(t, row.Rate, row.Name)
			require.Positive(t, row.PeakMB, row.Name)
			require.GreaterOrEqual(t, row.P99, row.P50, row.Name)
		}
		require.Greater(t, report.Storage.Table, report.Storage.Row)
		var printed bytes.Buffer
		require.NoError(t, report.Print(&printed))
		require.Contains(t, printed.String(), charterStream)
	})

	t.Run("plays whole sessions", func(t *testing.T) {
		options := options
		options.Scenarios = []string{"sessions", "open"}
		_, err := Run(t.Context(), options)
		require.ErrorContains(t, err, "--data")

		options.Steps = []Step{
			{Action: model.Action{Tool: model.ToolWrite, Path: "calc.go", Content: "package calc"}},
			{Action: model.Action{Tool: model.ToolBash, Command: "git push --force"}},
			{Action: model.Action{Tool: model.ToolBash, Command: "go test ./..."}, Result: model.Result{ExitCode: new(0), Output: "ok  \tcalc\t0.1s"}, Message: "Done."},
		}
		report, err := Run(t.Context(), options)
		require.NoError(t, err)
		require.Len(t, report.Targets, 7)
		for _, target := range report.Targets {
			require.Positive(t, target.Value, target.Name)
		}
	})

	t.Run("notices a decision that was not acknowledged", func(t *testing.T) {
		b := &bench{Options: options}
		defer b.close()
		d, err := b.startWorkload(t.Context(), newWorkload(1, options.Rules), options.Fleets, 2)
		require.NoError(t, err)
		require.NoError(t, d.fill(t.Context(), options.Entries))
		var decisions int
		require.NoError(t, d.db.QueryRow(t.Context(), `SELECT count(*) FROM audit.decisions`).Scan(&decisions))
		require.Equal(t, options.Entries, decisions)

		r, err := d.begin(t.Context(), 2, d.unary)
		require.NoError(t, err)
		require.NoError(t, r.decide(t.Context(), 0, 1))
		require.NoError(t, r.decide(t.Context(), 1, 2))
		require.NoError(t, r.end(t.Context()))
		_, err = d.db.Exec(t.Context(), `
			INSERT INTO charter.ledger (fleet, seq, occurred_at, kind, actor, session_id, hash, body)
			SELECT fleet, seq + 100, occurred_at, kind, actor, session_id, hash, body FROM charter.ledger WHERE fleet = 'fleet-1' AND kind = 'decision'`)
		require.NoError(t, err)
		require.ErrorContains(t, r.end(t.Context()), "not the 2 that were acknowledged")

		_, err = d.db.Exec(t.Context(), `SET synchronous_commit = off`)
		require.NoError(t, err)
		require.ErrorContains(t, requireDurable(t.Context(), d.db), "synchronous_commit = off")
	})

	left, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.Empty(t, left)
}
