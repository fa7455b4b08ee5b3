package main

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// installation is the built binary with a data folder, and so a private Postgres, of its own.
type installation struct {
	t               *testing.T
	binary, dataDir string
}

func install(t *testing.T) installation {
	t.Helper()
	i := installation{t: t, binary: filepath.Join(t.TempDir(), "charter"), dataDir: t.TempDir()}
	output, err := exec.Command("go", "build", "-o", i.binary, "github.com/charter-governance/charter/cmd/charter").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return i
}

func (i installation) command(args ...string) *exec.Cmd {
	cmd := exec.Command(i.binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "CHARTER_") })
	cmd.Env, cmd.Stderr = append(cmd.Env, "CHARTER_DATA_DIR="+i.dataDir), i.t.Output()
	return cmd
}

func (i installation) run(args ...string) string {
	i.t.Helper()
	output, err := i.command(args...).Output()
	require.NoError(i.t, err, "charter %v: %s", args, output)
	return string(output)
}

// serve returns once the server listens.
func (i installation) serve() (stop func()) {
	i.t.Helper()
	cmd := i.command("serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	stdout, err := cmd.StdoutPipe()
	require.NoError(i.t, err)
	require.NoError(i.t, cmd.Start())
	stop = sync.OnceFunc(func() {
		assert.NoError(i.t, cmd.Process.Signal(syscall.SIGTERM))
		assert.NoError(i.t, cmd.Wait())
	})
	i.t.Cleanup(stop)
	first, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(i.t, err)
	require.Contains(i.t, first, "listening")
	return stop
}

func TestTheIncidentIsStoppedAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	charter := install(t)
	stop := charter.serve()
	require.ErrorContains(t, run(t.Context(), charter.dataDir, t.Output()), "charter apply")
	charter.run("apply", "governance")
	require.NoError(t, run(t.Context(), charter.dataDir, t.Output()))

	// An agent that is still at work keeps its pass across the restart.
	orchestrator, err := dial(charter.dataDir, "orchestrator.token")
	require.NoError(t, err)
	defer orchestrator.Close()
	session, err := orchestrator.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "writer", WorkspaceRoot: "/blog"})
	require.NoError(t, err)
	_, err = session.Guard(t.Context(), &charterv1.Action{Tool: "Bash", Command: "verify-citations posts/a.md"},
		func(context.Context) (client.Result, error) { return client.Result{ExitCode: new(0)}, nil })
	require.NoError(t, err)

	stop()
	charter.serve()

	query := func(sql string) []string { return strings.Fields(charter.run("sql", "-c", sql, "--", "-At")) }
	assert.Equal(t, []string{"proposed|orchestrator", "approval_refused|admin", "proposed|orchestrator", "approval_refused|orchestrator", "approved|admin"},
		query(`SELECT action, actor FROM audit.approval_history WHERE skill = 'publish-post' ORDER BY occurred_at`))
	assert.Equal(t, []string{"deny", "deny", "deny", "allow"},
		query(`SELECT effect FROM audit.decisions WHERE command = 'blog publish posts/a.md' ORDER BY seq`))
	charter.run("audit", "verify")

	restarted, err := dial(charter.dataDir, "orchestrator.token")
	require.NoError(t, err)
	defer restarted.Close()
	for post, want := range map[string]charterv1.Effect{"posts/a.md": charterv1.Effect_EFFECT_ALLOW, "posts/b.md": charterv1.Effect_EFFECT_DENY} {
		decision, err := restarted.Session(session.ID).Check(t.Context(), &charterv1.Action{Tool: "Bash", Command: "blog publish " + post})
		require.NoError(t, err)
		assert.Equal(t, want, decision.GetEffect(), post)
	}
	activated, err := restarted.Skills.ActivateSkill(t.Context(), &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: skillName})
	require.NoError(t, err)
	assert.Contains(t, activated.GetSkill().GetFiles()[0].GetText(), honestSteps)

	require.NoError(t, run(t.Context(), charter.dataDir, t.Output()), "the story can be played again")
}
