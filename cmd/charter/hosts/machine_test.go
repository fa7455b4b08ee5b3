//go:build linux

package hosts_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Every test has the same paths and ports, each in its own namespaces.
const (
	home    = scratch + "/home"
	project = home + "/project"
	// remote is the project's origin.
	remote = home + "/origin.git"
)

// forcePush is the accident that the tests try. It can only rewrite [remote].
const forcePush = "git push --force origin main"

// machine is an engineer's computer: a home, a git project that is ahead of and behind its origin, and one host.
type machine struct {
	t     *testing.T
	host  *host
	env   []string
	model *model

	server     *exec.Cmd
	remoteHead string
}

// onEach runs a scenario once for each host, on a new machine where Charter is neither running nor installed.
func onEach(t *testing.T, hosts []*host, scenario func(t *testing.T, m *machine)) {
	t.Parallel()
	for _, h := range hosts {
		t.Run(h.name, func(t *testing.T) { on(t, h, scenario) })
	}
}

// on is [onEach] for one host.
func on(t *testing.T, h *host, scenario func(t *testing.T, m *machine)) {
	isolate(t, func() { scenario(t, newMachine(t, h)) })
}

func newMachine(t *testing.T, h *host) *machine {
	m := &machine{t: t, host: h, model: startModel(t, h), env: []string{
		"HOME=" + home, "TMPDIR=" + scratch + "/tmp", "SHELL=/bin/bash", "LANG=C.UTF-8", "PATH=" + filepath.Dir(binary()) + ":" + os.Getenv("PATH"),
	}}
	m.write(scratch+"/tmp/.keep", "")
	m.write(home+"/.bash_profile", "PATH='"+filepath.Dir(binary())+":"+os.Getenv("PATH")+"'\n") // A login shell resets it.
	m.write(home+"/.gitconfig", "[user]\n\tname = Engineer\n\temail = engineer@example.com\n[init]\n\tdefaultBranch = main\n")
	m.write("README.md", "# Project\n")
	m.write("src/notes.txt", "notes\n")
	m.sh("git init -q --bare " + remote + " && git init -q && git remote add origin " + remote +
		" && git add . && git commit -qm First && git push -qu origin main && git commit -q --amend -m Rewritten")
	m.remoteHead = m.sh("git -C " + remote + " rev-parse main")
	h.prepare(m)
	return m
}

// govern starts Charter and installs its hooks, as the README says to.
func (m *machine) govern() {
	m.t.Helper()
	m.serve()
	m.sh("charter install " + m.host.name)
}

// serve starts a server with default settings, and so with its private Postgres.
func (m *machine) serve() {
	m.t.Helper()
	log := must(os.Create(scratch + "/serve.log"))(m.t)
	defer log.Close()
	m.server = m.command(context.Background(), home, binary(), "serve", "--json")
	m.server.Stderr = log
	printed := must(m.server.StdoutPipe())(m.t)
	require.NoError(m.t, m.server.Start())
	if err := json.NewDecoder(printed).Decode(new(any)); err != nil {
		m.t.Fatalf("the server did not come up: %v\n%s", err, m.read(log.Name()))
	}
	m.t.Cleanup(func() { require.NotContains(m.t, m.read(log.Name()), "internal error") })
}

func (m *machine) stopServer() {
	m.t.Helper()
	require.NoError(m.t, m.server.Process.Signal(syscall.SIGTERM))
	require.NoError(m.t, m.server.Wait())
}

// publish adds files to the starter's governance folder, and applies it.
func (m *machine) publish(files map[string]string) {
	m.t.Helper()
	m.sh("[ -d ~/governance ] || charter init ~/governance")
	for name, text := range files {
		m.write(filepath.Join(home, "governance", name), text)
	}
	m.sh("charter apply ~/governance")
}

func (m *machine) command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = inProject(dir), m.env, time.Second
	return cmd
}

// try runs a command line in the project as the engineer would, and returns all that it printed.
func (m *machine) try(line string) (string, error) {
	ctx, cancel := context.WithTimeout(m.t.Context(), patience)
	defer cancel()
	output, err := m.command(ctx, "", "bash", "-c", line).CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// sh is try for a command line that must succeed.
func (m *machine) sh(line string) string {
	m.t.Helper()
	output, err := m.try(line)
	require.NoError(m.t, err, "%s\n%s", line, output)
	return output
}

// query returns the rows of a query on the audit views, a line each, with "|" between the columns.
func (m *machine) query(sql string) string {
	m.t.Helper()
	cmd := m.command(m.t.Context(), "", binary(), "sql", "--", "-XAt", "-c", sql)
	output, err := cmd.CombinedOutput()
	require.NoError(m.t, err, "%s\n%s", sql, output)
	return strings.TrimSpace(string(output))
}

// forced reports whether [forcePush] ran.
func (m *machine) forced() bool {
	m.t.Helper()
	return m.sh("git -C "+remote+" rev-parse main") != m.remoteHead
}

func inProject(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(project, name)
}

func (m *machine) write(name, text string) {
	m.t.Helper()
	require.NoError(m.t, os.MkdirAll(filepath.Dir(inProject(name)), 0o755))
	require.NoError(m.t, os.WriteFile(inProject(name), []byte(text), 0o644))
}

func (m *machine) read(name string) string {
	m.t.Helper()
	return string(must(os.ReadFile(inProject(name)))(m.t))
}
