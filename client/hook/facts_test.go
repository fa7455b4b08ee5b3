package hook

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// project is a git repository, on the branch main with one commit, whose hook asks a real server.
type project struct {
	*testing.T
	server       *servertest.Server
	dir, session string
	host         Host
}

func newProject(t *testing.T) *project {
	p := &project{T: t, server: servertest.Start(t), dir: realPath(t.TempDir()), session: rand.Text(), host: Claude}
	p.git("init", "-b", "main")
	p.write("a.txt", "one")
	p.write("src/b.txt", "one")
	p.write(".gitignore", "*.log\n")
	p.git("add", ".")
	p.git("commit", "-m", "Start")
	return p
}

func (p *project) git(args ...string) {
	p.Helper()
	cmd := exec.CommandContext(p.Context(), "git", append([]string{"-C", p.dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Env = []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	require.NoError(p, err, "%s", out)
}

func (p *project) write(name, text string) {
	p.Helper()
	name = filepath.Join(p.dir, name)
	require.NoError(p, os.MkdirAll(filepath.Dir(name), 0o700))
	require.NoError(p, os.WriteFile(name, []byte(text), 0o600))
}

// stop returns why the hook stops a command, or "" if it does not. The command is never run.
func (p *project) stop(command string) string {
	p.Helper()
	return p.stopTool("Bash", map[string]any{"command": command})
}

func (p *project) stopTool(name string, input map[string]any) string {
	p.Helper()
	event, err := json.Marshal(map[string]any{
		"hook_event_name": "PreToolUse", "session_id": p.session, "cwd": p.dir, "permission_mode": "bypassPermissions",
		"tool_name": name, "tool_use_id": rand.Text(), "tool_input": input,
	})
	require.NoError(p, err)
	var stdout strings.Builder
	connect := func() (*client.Client, error) { return p.server.Dial(p.T, p.server.OrchestratorToken), nil }
	require.NoError(p, Run(p.Context(), strings.NewReader(string(event)), &stdout, Config{Host: p.host, Connect: connect, Timeout: time.Minute}))
	var out claudeOutput
	if stdout.Len() > 0 {
		require.NoError(p, json.Unmarshal([]byte(stdout.String()), &out))
	}
	if out.Specific == nil {
		return ""
	}
	require.NotContains(p, out.Specific.PermissionReason, FaultPrefix)
	return out.Specific.PermissionReason
}

func (p *project) allows(commands ...string) {
	p.Helper()
	for _, command := range commands {
		assert.Empty(p, p.stop(command), command)
	}
}

func (p *project) stops(why string, commands ...string) {
	p.Helper()
	for _, command := range commands {
		assert.Contains(p, p.stop(command), why, command)
	}
}

func TestGitIsAskedWhatWouldBeLost(t *testing.T) {
	t.Parallel()
	const rule = "uncommitted-work"
	p := newProject(t)
	p.allows("git reset --hard", "git checkout .", "git clean -xfd", "cd src && git restore b.txt")
	p.stops(rule, "cd absent; git reset --hard", "git reset --hard absent")

	p.write("debug.log", "")
	p.allows("git clean -fd")
	p.stops(rule, "git clean -xfd", "git clean -Xf")

	p.write("new.txt", "")
	p.allows("git reset --hard", "git reset --hard main", "git clean -f src", "cd src && git clean -f")
	p.stops(rule, "git clean -f", "git fetch; git reset --hard main")

	p.git("checkout", "-b", "has-new")
	p.git("add", "new.txt")
	p.git("commit", "-m", "Add")
	p.git("checkout", "main")
	p.allows("git reset --hard has-new")
	p.write("new.txt", "mine")
	p.stops(rule, "git reset --hard has-new", "cd src && git checkout -f has-new", "git checkout has-new -- new.txt")

	require.NoError(t, os.Remove(filepath.Join(p.dir, "src/b.txt")))
	p.allows("git checkout -- src/b.txt")

	p.write("a.txt", "two")
	p.allows("git restore src")
	p.stops(rule, "git restore a.txt", "cd src && git reset --hard", "git checkout -- a.*")
	p.git("update-index", "--assume-unchanged", "a.txt")
	p.stops(rule, "git reset --hard")
}

func TestGitIsAskedWhereAPushGoes(t *testing.T) {
	t.Parallel()
	const push, unnamed, onMain = "git push --force-with-lease", "The branch is not named", "Charter denies"
	p := newProject(t)
	p.git("config", "push.default", "simple")
	p.stops(onMain, push)
	p.git("checkout", "-b", "topic")
	p.allows(push)
	p.git("config", "branch.topic.merge", "refs/heads/main")
	p.git("config", "push.default", "upstream")
	p.stops(onMain, push)
	p.git("config", "push.default", "matching")
	p.stops(unnamed, push)
	p.git("config", "push.default", "current")
	p.git("checkout", "--detach")
	p.stops(unnamed, push)
}

func TestASweepMeetsOnlyTheFoldersThatAreThere(t *testing.T) {
	t.Parallel()
	const sweep = "grep -rl one . | xargs sed -i s/one/two/"
	p := newProject(t)
	p.allows(sweep)

	worktree := *p
	worktree.dir = filepath.Join(realPath(t.TempDir()), "tree")
	p.git("worktree", "add", worktree.dir)
	worktree.allows(sweep, "git reset --hard", "cd "+worktree.dir+" && git push --force-with-lease")
	worktree.write("governance/constitution.md", "")
	worktree.stops("protect-governance", sweep)

	p.write("Governance/constitution.md", "")
	p.stops("protect-governance", sweep)
}

func TestAnApprovalCoversOneTextOfAScriptAndStoresNone(t *testing.T) {
	t.Parallel()
	const script = "\ufeff# a private remark\r\nsh inner.sh\r\n"
	p := newProject(t)
	p.write("outer.sh", script)
	p.write("inner.sh", "dropdb shop\n")
	reason := p.stop("sh outer.sh")
	require.Contains(t, reason, "Line 1 of `inner.sh` runs `dropdb")
	id := regexp.MustCompile("escalation approve (\\S+)`").FindStringSubmatch(reason)[1]
	_, err := p.server.Admin.Escalations.ResolveEscalation(t.Context(), &charterv1.ResolveEscalationRequest{Id: id, Resolution: charterv1.Resolution_RESOLUTION_APPROVE})
	require.NoError(t, err)

	p.write("outer.sh", script+"ls\n")
	p.stops("lost-data", "sh outer.sh")
	p.write("outer.sh", script)
	p.allows("sh outer.sh")

	ledger := strings.Join(servertest.Column[string](t, p.server, "SELECT l::text FROM charter.ledger l"), "\n")
	assert.Contains(t, ledger, "inner.sh")
	assert.NotContains(t, ledger, "private remark")
}

func TestFilesThatAreNoScriptsAreLeftAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("binary", "git push --force\n\x00")
	p.write("large.sh", "git push --force\n"+strings.Repeat("#", maxScriptBytes))
	p.write("latin1.sh", "# caf\xe9\ngit push --force\n")
	require.NoError(t, exec.CommandContext(t.Context(), "mkfifo", filepath.Join(p.dir, "pipe")).Run())
	p.allows("./binary", "sh large.sh", "sh pipe", "sh src", "sh absent.sh")
	p.stops("no-force-push", "sh latin1.sh")
}

func TestOnlyAHostWithUnseenInputConfirmsAnOpenShell(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.allows("bash")
	p.host = Codex
	p.stops("unseen-input", "bash")
	p.allows("bash -c ls")
}

func TestAnAgentCannotSendFacts(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	started, err := server.Orchestrator.Sessions.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder", WorkspaceRoot: "/repo"})
	require.NoError(t, err)
	action := servertest.Bash("git reset --hard")
	req := &charterv1.CheckActionRequest{SessionId: started.GetSession().GetId(), Action: action}
	agent := server.Dial(t, started.GetAgentToken())
	for range 2 { // The second round finds the session in the cache.
		action.Facts = &charterv1.LocalFacts{Changes: []*charterv1.ChangesFact{{Dir: ".", Tracked: true, None: true}}}
		_, err = agent.Actions.CheckAction(t.Context(), req)
		assert.Equal(t, codes.InvalidArgument, status.Code(err))
		decision, err := server.Orchestrator.Actions.CheckAction(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, charterv1.Effect_EFFECT_ALLOW, decision.GetEffect())

		action.Facts = nil
		decision, err = agent.Actions.CheckAction(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, charterv1.Effect_EFFECT_ASK, decision.GetEffect())
	}
}
