package upgrade_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
)

// patience bounds a wait for something that must happen. It is no target.
const patience = 2 * time.Minute

// machine is a user's home, data folder and project, on which either version can run.
type machine struct {
	t                      *testing.T
	home, dataDir, project string
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	m := &machine{t: t, home: t.TempDir(), dataDir: t.TempDir(), project: t.TempDir()}
	m.run(today, "git", "init", "-q")
	return m
}

// command runs in the project, with version v installed on the PATH.
func (m *machine) command(ctx context.Context, v version, name string, args ...string) *exec.Cmd {
	if _, err := os.Stat(v.program(name)); err == nil {
		name = v.program(name)
	}
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = m.project
	cmd.Env = []string{
		"HOME=" + m.home, "CHARTER_DATA_DIR=" + m.dataDir,
		"PATH=" + string(v) + string(filepath.ListSeparator) + os.Getenv("PATH"),
	}
	return cmd
}

// runWith runs a program to its end, expects the exit status, and returns its standard output.
func (m *machine) runWith(v version, input string, status int, name string, args ...string) string {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := m.command(ctx, v, name, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	require.Equal(m.t, status, cmd.ProcessState.ExitCode(), "%s: %v\n%s%s", cmd, err, output, &stderr)
	return string(output)
}

func (m *machine) run(v version, name string, args ...string) string {
	m.t.Helper()
	return m.runWith(v, "", 0, name, args...)
}

func (m *machine) charter(v version, args ...string) string {
	m.t.Helper()
	return m.run(v, "charter", args...)
}

// write makes a file in the project.
func (m *machine) write(path, text string) {
	m.t.Helper()
	path = filepath.Join(m.project, path)
	require.NoError(m.t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(m.t, os.WriteFile(path, []byte(text), 0o600))
}

// saved returns a file of the data folder.
func (m *machine) saved(name string) string {
	m.t.Helper()
	return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(m.dataDir, name)))(m.t)))
}

// server is a running charter serve.
type server struct {
	*machine
	addr       string
	firstStart bool
	admin      *client.Client
	stop       func()
}

// serve starts a server on the data folder. Unless a flag names a database, it runs the private one.
func (m *machine) serve(v version, flags ...string) *server {
	t := m.t
	t.Helper()
	// The test's own context would end before the cleanup, and kill the server.
	ctx, terminate := context.WithCancel(context.WithoutCancel(t.Context()))
	cmd := m.command(ctx, v, "charter", append([]string{"serve", "--json", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, flags...)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	var log bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &log, patience
	stdout := must(cmd.StdoutPipe())(t)
	s := &server{machine: m, stop: sync.OnceFunc(func() {
		terminate()
		_ = cmd.Wait() // It reports the cancellation, even after a clean exit.
		assert.Zero(t, cmd.ProcessState.ExitCode(), "the server's exit status")
		assert.NotContains(t, log.String(), "internal error")
		if t.Failed() {
			t.Logf("the log of %s:\n%s", cmd, &log)
		}
	})}
	require.NoError(t, cmd.Start())
	t.Cleanup(s.stop)

	defer time.AfterFunc(patience, terminate).Stop()
	var ready struct {
		Addr       string `json:"addr"`
		FirstStart bool   `json:"first_start"`
	}
	require.NoError(t, json.NewDecoder(stdout).Decode(&ready), "the server did not come up")
	s.addr, s.firstStart = ready.Addr, ready.FirstStart
	if want := os.Getenv("CHARTER_TEST_POSTGRES_MAJOR"); want != "" && !slices.Contains(flags, "--database-url") {
		require.Equal(t, want, m.saved("postgres/data/PG_VERSION"), "the private Postgres's version")
	}
	s.admin = s.dial(m.saved("admin.token"))
	return s
}

func (s *server) dial(token string) *client.Client {
	s.t.Helper()
	c := must(client.Dial(s.addr, client.Options{Token: token, Timeout: patience}))(s.t)
	s.t.Cleanup(func() { _ = c.Close() })
	return c
}

// must(f())(t) is f's value, and ends the test if f fails.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

// lastReply reads a stream to its end.
func lastReply[T any](t *testing.T, stream interface{ Recv() (T, error) }) (last T) {
	t.Helper()
	for {
		reply, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return last
		}
		require.NoError(t, err)
		last = reply
	}
}

// eventually polls on the test's own goroutine, so the condition may use require.
func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for poll, giveUp := time.Tick(20*time.Millisecond), time.After(patience); !condition(); {
		select {
		case <-poll:
		case <-giveUp:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
