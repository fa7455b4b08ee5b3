package cli

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/servertest"
)

func proxyCommand(t *testing.T, env []string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command("charter", append([]string{"mcp", "proxy"}, args...)...)
	env = append(env, "HOME="+t.TempDir(), "PATH="+os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0")
	cmd.Dir, cmd.Env = t.TempDir(), env
	return cmd
}

func TestMCPProxyKeepsItsTokenFromTheServerAndEndsItsSessionOnASignal(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	cmd := proxyCommand(t, []string{"CHARTER_ADDR=" + s.Addr, "CHARTER_TOKEN=" + s.OrchestratorToken, "CHARTER_DATABASE_URL=" + s.DatabaseURL, "SHOP_KEY=kept"},
		"--name", "shop", "--", "sh", "-c", "env >&2; exec cat")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	lines := bufio.NewScanner(stdout)
	for _, c := range []struct{ command, want string }{{"git push -f", "no-force-push"}, {"git status", `"method":"tools/call"`}} {
		fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run","arguments":{"command":%q}}}`+"\n", c.command)
		require.True(t, lines.Scan())
		assert.Contains(t, lines.Text(), c.want)
	}
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	require.NoError(t, cmd.Wait())

	assert.Contains(t, stderr.String(), "SHOP_KEY=kept")
	assert.NotContains(t, stderr.String(), s.OrchestratorToken)
	assert.NotContains(t, stderr.String(), s.DatabaseURL)
	assert.Equal(t, []string{"mcp-proxy/shop"}, servertest.Column[string](t, s, `select agent from audit.sessions where ended_at is not null`))
	assert.Len(t, servertest.Column[string](t, s, `select decision_id from audit.results`), 1)
}

func TestMCPProxySendsCredentialsThatAreNotOnItsCommandLine(t *testing.T) {
	t.Parallel()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"id":1,"result":"%s|%s|%s"}`, r.Header.Get("Authorization"), r.Header.Get("X-Key"), r.Header.Get("X-Team"))
	}))
	defer upstream.Close()
	file := filepath.Join(t.TempDir(), "headers")
	require.NoError(t, os.WriteFile(file, []byte("\ufeff# The shop\r\n\r\nX-Team: a: b\r\n"), 0o600))
	cmd := proxyCommand(t, []string{"A=first", "B=second"}, "--url", upstream.URL, "--bearer-env", "A", "--header-env", "X-Key=B", "--header-file", file)
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, `{"id":1,"result":"Bearer first|second|a: b"}`+"\n", string(out), "a list needs no Charter server")
}

func TestMCPProxyRefusesBadFlagsAndRepeatsNoSecret(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "headers")
	require.NoError(t, os.WriteFile(file, []byte("s3cret\n"), 0o600))
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
	defer upstream.Close()
	url := "--url " + upstream.URL + " "
	for args, want := range map[string]string{
		"":                                "give either",
		url + "-- cat":                    "give either",
		"--bearer-env A -- cat":           "go with --url",
		"--wait -1s -- cat":               "must not be negative",
		"--workspace nowhere -- cat":      "is not a folder",
		"-- ./no-such-server":             "start the MCP server",
		"--url s3cret":                    "must start with https://",
		url + "--bearer-env s3cret":       "must name an environment variable",
		url + "--header-env X-Key=s3cret": "must be HEADER=VARIABLE",
		url + "--header-file " + file:     "line 1",
	} {
		out, err := proxyCommand(t, []string{"A=s3cret"}, strings.Fields(args)...).CombinedOutput()
		require.Error(t, err, args)
		assert.Contains(t, string(out), want)
		assert.NotContains(t, string(out), "s3cret")
	}
}
