package proxy_test

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client/mcp/proxy"
)

// reference returns the script of a reference server, which .ci/mcp installs.
func reference(t *testing.T, name string) string {
	t.Helper()
	prefix := os.Getenv("CHARTER_TEST_MCP_SERVERS")
	if prefix == "" {
		t.Skip("set CHARTER_TEST_MCP_SERVERS to the folder that .ci/mcp prints")
	}
	return filepath.Join(prefix, "node_modules", "@modelcontextprotocol", "server-"+name, "dist", "index.js")
}

func nodeEnv(t *testing.T) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
}

func TestTheReferenceFilesystemServerUnderTheStarter(t *testing.T) {
	t.Parallel()
	script := reference(t, "filesystem")
	w := newWorld(t)
	addProject(t, w.dir)
	config := w.config(t)
	config.Name, config.Dir, config.Command, config.Env = "", folder(t), []string{"node", script, w.dir}, nodeEnv(t)
	session := connect(t, config, newHost(nil), "")
	try := func(session *sdk.ClientSession, c fileCase, dir string) string {
		var in arguments
		require.NoError(t, json.Unmarshal([]byte(c.in(dir)), &in))
		return call(t, session, c.tool, in)
	}
	for _, c := range fileCases {
		if got := try(session, c, w.dir); c.rule == "" {
			assert.NotRegexp(t, "^error: |Charter (permits|fault)", got, "%.200v", c)
		} else {
			assert.Regexp(t, "(?s)^error: Charter.*"+c.rule, got, "%.200v", c)
		}
	}
	assert.FileExists(t, filepath.Join(w.dir, "src", "older", "a.go"))
	kept, err := filepath.Glob(filepath.Join(w.dir, "governance", "*"))
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(w.dir, "governance", "constitution.md")}, kept)
	assert.Contains(t, call(t, session, "get_file_info", arguments{"path": "keys/id_rsa"}), "size", "to look at a key is not to read it")
	assert.Equal(t, "notes.md", call(t, session, "read_text_file", arguments{"path": "notes.md"}))

	// Without the proxy, each call that was stopped does its harm.
	dirs := folder(t)
	cmd := exec.Command("node", script, dirs)
	cmd.Env = nodeEnv(t)
	direct, err := newHost(&sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}}).Connect(t.Context(), &sdk.CommandTransport{Command: cmd}, nil)
	require.NoError(t, err)
	defer direct.Close()
	for _, c := range fileCases {
		if c.rule != "" {
			require.NoError(t, os.RemoveAll(dirs))
			addProject(t, dirs)
			assert.NotRegexp(t, "^error: ", try(direct, c, dirs), "%.200v", c)
		}
	}
}

// onLoopback makes the server, which would listen on every interface, take a free port on loopback and print it.
const onLoopback = `import net from "node:net";
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function () { return listen.call(this, 0, "127.0.0.1", () => console.error("PORT", this.address().port)); };`

func everything(t *testing.T, w world, script, transport string) proxy.Config {
	t.Helper()
	config := w.config(t)
	config.Name, config.Command, config.Env = "", []string{"node", script, "stdio"}, nodeEnv(t)
	if transport == "stdio" {
		return config
	}
	preload := filepath.Join(t.TempDir(), "loopback.mjs")
	require.NoError(t, os.WriteFile(preload, []byte(onLoopback), 0o644))
	cmd := exec.Command("node", "--import", preload, script, transport)
	cmd.Env = config.Env
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	for lines := bufio.NewScanner(stderr); config.URL == "" && lines.Scan(); {
		if port, found := strings.CutPrefix(lines.Text(), "PORT "); found {
			config.Command, config.URL = nil, "http://127.0.0.1:"+port+"/mcp"
		}
	}
	require.NotEmpty(t, config.URL)
	return config
}

//nolint:staticcheck // The SDK deprecates roots, sampling and logging, which servers still use.
func TestTheReferenceEverythingServer(t *testing.T) {
	t.Parallel()
	script := reference(t, "everything")
	for _, transport := range []string{"stdio", "streamableHttp"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, `{tool: mcp__everything__get-env}`, `{tool: mcp__everything__get-sum, effect: ask}`,
				`{tool: ReadMcpResourceTool, when: 'arguments.uri.endsWith("/2")'}`)
			config := everything(t, w, script, transport)
			config.Wait = patience
			progress, logs := make(chan *sdk.ProgressNotificationParams, 100), make(chan any, 100)
			host := newHost(&sdk.ClientOptions{
				ProgressNotificationHandler: func(_ context.Context, req *sdk.ProgressNotificationClientRequest) { progress <- req.Params },
				LoggingMessageHandler:       func(_ context.Context, req *sdk.LoggingMessageRequest) { logs <- req.Params.Data },
				CreateMessageHandler: func(context.Context, *sdk.CreateMessageRequest) (*sdk.CreateMessageResult, error) {
					return &sdk.CreateMessageResult{Model: "scripted", Role: "assistant", Content: &sdk.TextContent{Text: "a sampled line"}}, nil
				},
				ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
					return &sdk.ElicitResult{Action: "decline"}, nil
				},
			})
			host.AddRoots(&sdk.Root{URI: "file://" + w.dir, Name: "project"})
			session := connect(t, config, host, "")
			assert.Contains(t, <-logs, "Roots updated", "the server asks for roots and logs, outside any request")

			assert.Equal(t, "Echo: héllo", call(t, session, "echo", arguments{"message": "héllo"}))
			assert.Contains(t, call(t, session, "get-env", nil), "error: Charter denies")
			assert.Contains(t, call(t, session, "trigger-sampling-request", arguments{"prompt": "a"}), "a sampled line")
			assert.Contains(t, call(t, session, "trigger-elicitation-request", arguments{}), "declined")
			assert.Contains(t, call(t, session, "get-roots-list", arguments{}), w.dir)
			prompt, err := session.GetPrompt(t.Context(), &sdk.GetPromptParams{Name: "simple-prompt"})
			require.NoError(t, err)
			assert.NotEmpty(t, prompt.Messages)
			resource, err := session.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: "demo://resource/dynamic/text/1"})
			require.NoError(t, err)
			assert.Len(t, resource.Contents, 1)
			_, err = session.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: "demo://resource/dynamic/text/2"})
			require.ErrorContains(t, err, "Charter denies")

			withProgress := func(ctx context.Context, name string, in arguments, then func(message string)) (*sdk.CallToolResult, error) {
				go func() {
					for report := range progress {
						if report.ProgressToken == name {
							then(report.Message)
							return
						}
					}
				}()
				return session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: in, Meta: sdk.Meta{"progressToken": name}})
			}
			sum, err := withProgress(t.Context(), "get-sum", arguments{"a": 1, "b": 2}, func(message string) { w.resolve(t, message, approve) })
			require.NoError(t, err)
			assert.Contains(t, textOf(sum), "is 3")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			_, err = withProgress(ctx, "trigger-long-running-operation", arguments{"duration": 60, "steps": 600}, func(string) { cancel() })
			require.ErrorIs(t, err, context.Canceled)
			w.recorded(t,
				"mcp__everything__echo allow 0", "mcp__everything__get-env deny", "ReadMcpResourceTool allow 0", "ReadMcpResourceTool deny", "mcp__everything__get-sum allow 0",
			)
		})
	}
}

func TestTheReferenceEverythingServerMayRestart(t *testing.T) {
	t.Parallel()
	script, w := reference(t, "everything"), newWorld(t)
	var server atomic.Pointer[url.URL]
	start := func() {
		address, err := url.Parse(everything(t, w, script, "streamableHttp").URL)
		require.NoError(t, err)
		server.Store(address)
	}
	front := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL = server.Load() }}
	start()
	session := connect(t, w.remoteConfig(t, front.ServeHTTP), newHost(nil), "")
	assert.Equal(t, "Echo: before", call(t, session, "echo", arguments{"message": "before"}))
	start()
	assert.Equal(t, "Echo: after", call(t, session, "echo", arguments{"message": "after"}))
}

// The official Go client has no tasks.
func TestATaskOfTheReferenceEverythingServer(t *testing.T) {
	t.Parallel()
	script := reference(t, "everything")
	w := newWorld(t)
	host := newWire(t, everything(t, w, script, "stdio"))
	answer := func(request string) string {
		for host.send(request); ; {
			if line := host.next(); member(t, line, "method") == nil {
				return line
			}
		}
	}
	answer(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"host","version":"1"}}}`)
	host.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	answer(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
	task := member(t, answer(withParams(toolCall(`2`, "simulate-research-query", `{"topic":"tides"}`), `"task":{}`)), "result", "task", "taskId")
	require.NotNil(t, task)
	assert.Equal(t, []string{"mcp__everything__simulate-research-query allow"}, w.history(t))
	assert.Contains(t, answer(`{"jsonrpc":"2.0","id":3,"method":"tasks/result","params":{"taskId":"`+task.(string)+`"}}`), "tides")
	assert.Equal(t, []string{"mcp__everything__simulate-research-query allow 0"}, w.recorded(t, "mcp__everything__simulate-research-query allow 0"))
}
