//go:build linux

package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/store/localpg"
)

// account runs commands under a real user id, in a home of its own.
type account struct {
	t    *testing.T
	id   uint32
	home string
}

func (a account) command(line string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", line)
	cmd.Dir, cmd.SysProcAttr = a.home, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: a.id, Gid: a.id}}
	cmd.Env = []string{"HOME=" + a.home, "PATH=" + filepath.Dir(a.home) + ":" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func (a account) run(line string) string {
	a.t.Helper()
	output, err := a.command(line).CombinedOutput()
	require.NoError(a.t, err, "%s\n%s", line, output)
	return strings.TrimSpace(string(output))
}

// TestAServerUnderItsOwnAccountKeepsItsSecrets follows docs/guides/own-account.md.
func TestAServerUnderItsOwnAccountKeepsItsSecrets(t *testing.T) {
	t.Parallel()
	// Postgres needs an account that has a name. The engineer's needs none.
	nobody, err := user.Lookup("nobody")
	if os.Geteuid() != 0 || err != nil {
		t.Skip("only root can run as two other accounts, and one of them must be nobody")
	}
	serverID, err := strconv.ParseUint(nobody.Uid, 10, 32)
	require.NoError(t, err)
	psql, err := localpg.FindProgram("psql")
	if err != nil {
		t.Skip(err)
	}
	// Other accounts may not be able to enter t.TempDir.
	root, err := os.MkdirTemp("/tmp", "charter-accounts-") //nolint:usetesting
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(root) })
	require.NoError(t, os.Chmod(root, 0o755))
	program, err := os.ReadFile("/proc/self/exe")
	require.NoError(t, err)
	syscall.ForkLock.RLock() // A child that inherited the open file would keep it from being run.
	err = os.WriteFile(filepath.Join(root, "charter"), program, 0o755)
	syscall.ForkLock.RUnlock()
	require.NoError(t, err)
	server, engineer := account{t, uint32(serverID), root + "/server"}, account{t, 54321, root + "/engineer"}
	for _, a := range []account{server, engineer} {
		require.NoError(t, os.Mkdir(a.home, 0o755))
		require.NoError(t, os.Chown(a.home, int(a.id), int(a.id)))
	}

	serve := server.command("exec charter serve --json --listen 127.0.0.1:0 --http ''")
	printed, err := serve.StdoutPipe()
	require.NoError(t, err)
	serve.Stderr = t.Output()
	require.NoError(t, serve.Start())
	t.Cleanup(func() { _, _ = serve.Process.Signal(syscall.SIGTERM), serve.Wait() })
	require.NoError(t, json.NewDecoder(printed).Decode(new(any)))

	const data = "/.local/share/charter/"
	engineer.run("umask 077; mkdir -p ~" + data)
	for _, name := range []string{"addr", "orchestrator.token"} {
		save := engineer.command("umask 077; cat > ~" + data + name)
		save.Stdin = strings.NewReader(server.run("cat ~" + data + name))
		require.NoError(t, save.Run())
	}
	const doctor = "mkdir -p project/.git; cd project; charter install claude --timeout 20s; charter doctor"
	assert.Regexp(t, `account .*separate:`, engineer.run(doctor))
	assert.Regexp(t, `account .*shared: this account can read admin.token, postgres.pgpass`, server.run(doctor))
	assert.Contains(t, server.run("mkdir other; cp ~"+data+"addr ~"+data+"orchestrator.token other; export CHARTER_DATA_DIR=~/other; "+doctor),
		"shared: this account runs the server")
	assert.Contains(t, engineer.run("charter whoami; charter check ls"), "orchestrator")

	server.run("charter audit checkpoint; charter sql -c 'TABLE audit.events'")
	theirs := server.home + data
	for line, want := range map[string]string{
		"cat " + theirs + "admin.token":                                       "Permission denied",
		"cat " + theirs + "postgres.pgpass":                                   "Permission denied",
		"cat " + theirs + "signing.key":                                       "Permission denied",
		psql + " -wl -U postgres -h " + theirs + "postgres":                   "Permission denied",
		"charter token recover --data-dir " + theirs:                          "permission denied",
		"charter token create admin --data-dir " + theirs:                     "permission denied",
		"charter token create admin":                                          "no admin.token",
		"charter fleet create x --token-file ~" + data + "orchestrator.token": "orchestrator",
	} {
		output, err := engineer.command(line).CombinedOutput()
		require.Error(t, err, line)
		assert.Contains(t, string(output), want, line)
	}
}
