package faults_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/localpg"
	"github.com/charter-governance/charter/store/storetest"
)

// process is a running charter serve. Of servertest it has the clients and the helpers.
type process struct {
	*servertest.Server
	ready struct {
		Addr, HTTP, Database string
		FirstStart           bool `json:"first_start"`
	}
	cmd     *exec.Cmd
	stdout  *os.File
	logFile string
	exited  chan struct{}
}

// serve starts a server on a database of its own.
func serve(t *testing.T) *process {
	t.Helper()
	return serveOn(t, t.TempDir(), storetest.URL(t))
}

// serveOn starts a server and connects to it. With no URL it runs the private Postgres.
func serveOn(t *testing.T, dataDir, databaseURL string, flags ...string) *process {
	t.Helper()
	return launch(t, dataDir, databaseURL, nil, flags...).await(t).connect(t)
}

func command(t *testing.T, program string, env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append([]string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}, env...)
	return cmd
}

// run runs a command to its end, and returns all that it printed.
func run(t *testing.T, args ...string) (string, error) {
	output, err := command(t, binary, nil, args...).CombinedOutput()
	return string(output), err
}

func launch(t *testing.T, dataDir, databaseURL string, env []string, flags ...string) *process {
	t.Helper()
	return launchProgram(t, binary, dataDir, databaseURL, env, flags...)
}

func launchProgram(t *testing.T, program, dataDir, databaseURL string, env []string, flags ...string) *process {
	t.Helper()
	if databaseURL != "" {
		flags = append([]string{"--database-url", databaseURL}, flags...)
	}
	p := &process{
		Server:  &servertest.Server{DataDir: dataDir, DatabaseURL: databaseURL},
		logFile: filepath.Join(t.TempDir(), "serve.log"), exited: make(chan struct{}),
		cmd: command(t, program, env, append([]string{
			"serve", "--json", "--data-dir", dataDir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0",
		}, flags...)...),
	}
	log := must(os.Create(p.logFile))(t)
	defer log.Close()
	stdout, printed, err := os.Pipe()
	require.NoError(t, err)
	defer printed.Close()
	p.stdout, p.cmd.Stdout, p.cmd.Stderr = stdout, printed, log
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // stop reads the status.
		close(p.exited)
	}()
	t.Cleanup(func() {
		defer stdout.Close()
		select {
		case <-p.exited:
		default:
			p.stop(t)
		}
		assert.NotContains(t, p.log(t), "DATA RACE")
		assert.NotContains(t, p.log(t), "internal error")
		if t.Failed() {
			t.Logf("the server's log:\n%s", p.log(t))
		}
	})
	return p
}

func (p *process) await(t *testing.T) *process {
	t.Helper()
	require.NoError(t, p.stdout.SetReadDeadline(time.Now().Add(patience)))
	require.NoError(t, json.NewDecoder(p.stdout).Decode(&p.ready), "the server did not come up")
	p.Addr = p.ready.Addr
	if p.DatabaseURL == "" {
		p.DatabaseURL, _ = localpg.Running(p.DataDir)
	}
	return p
}

func (p *process) connect(t *testing.T) *process {
	t.Helper()
	p.AdminToken, p.OrchestratorToken = p.saved(t, "admin.token"), p.saved(t, "orchestrator.token")
	p.Admin, p.Orchestrator = dial(t, p.Addr, client.Options{Token: p.AdminToken}), dial(t, p.Addr, client.Options{Token: p.OrchestratorToken})
	return p
}

// dial returns a client that does not retry, so that a test sees every error.
func dial(t *testing.T, addr string, options client.Options) *client.Client {
	t.Helper()
	options.MaxAttempts, options.Timeout = 1, patience
	c := must(client.Dial(addr, options))(t)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// streaming returns an orchestrator whose checks go over CheckActions.
func streaming(t *testing.T, s *servertest.Server) *client.Client {
	t.Helper()
	return dial(t, s.Addr, client.Options{Token: s.OrchestratorToken, Multiplex: true})
}

func (p *process) saved(t *testing.T, name string) string {
	t.Helper()
	return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(p.DataDir, name)))(t)))
}

func (p *process) log(t *testing.T) string { return string(must(os.ReadFile(p.logFile))(t)) }

func (p *process) kill(t *testing.T) {
	t.Helper()
	require.NoError(t, p.cmd.Process.Kill())
	<-p.exited
}

// stop sends SIGTERM, and expects a clean exit.
func (p *process) stop(t *testing.T) {
	t.Helper()
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have gone on an earlier one.
	select {
	case <-p.exited:
		assert.Zero(t, p.cmd.ProcessState.ExitCode())
	case <-time.After(patience):
		p.kill(t)
		t.Error("the server ignored SIGTERM")
	}
}

func (p *process) get(t *testing.T, path string) (code int, body string) {
	t.Helper()
	response, err := http.Get(p.ready.HTTP + path)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(t))
}

// metric returns the value of one series, written as /metrics writes it.
func (p *process) metric(t *testing.T, series string) float64 {
	t.Helper()
	_, page := p.get(t, "/metrics")
	_, rest, found := strings.Cut(page, "\n"+series+" ")
	require.True(t, found, "no %s in:\n%s", series, page)
	value, _, _ := strings.Cut(rest, "\n")
	return must(strconv.ParseFloat(value, 64))(t)
}

func (p *process) awaitAgentCalls(t *testing.T, calls int) {
	t.Helper()
	eventually(t, strconv.Itoa(calls)+" calls are in flight", func() bool {
		return p.metric(t, `charter_calls_in_flight{class="agents"}`) == float64(calls)
	})
}

func (p *process) serving(ctx context.Context) bool {
	response, _ := grpc_health_v1.NewHealthClient(p.Admin.Conn()).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	return response.GetStatus() == grpc_health_v1.HealthCheckResponse_SERVING
}
