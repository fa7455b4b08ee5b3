package proxy_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/client/mcp/proxy"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/storetest"
)

// asServer makes the test binary the server of newShop.
const asServer = "PROXY_TEST_AS_SERVER"

func TestMain(m *testing.M) {
	if os.Getenv(asServer) != "" {
		_ = newShop().Run(context.Background(), &sdk.StdioTransport{})
		return
	}
	storetest.Main(m)
}

type arguments = map[string]any

// patience only ends a test that has already failed.
const patience = time.Minute

// world is a Charter server and a project.
type world struct {
	*servertest.Server
	dir string
}

// newWorld publishes the starter with one more rule, named shop, that has the given entries.
func newWorld(t testing.TB, entries ...string) world {
	t.Helper()
	w := world{servertest.Start(t), folder(t)}
	if len(entries) > 0 {
		w.Apply(t, shopRule(entries...))
	}
	return w
}

func shopRule(entries ...string) map[string]string {
	return map[string]string{"rules/shop.md": "---\ndescription: The shop\nenforce:\n  - " + strings.Join(entries, "\n  - ") + "\n---\nMind the shop.\n"}
}

// folder returns a new folder that holds the files, each with its own name as text.
func folder(t testing.TB, files ...string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	addFiles(t, dir, files...)
	return dir
}

func addFiles(t testing.TB, dir string, files ...string) {
	t.Helper()
	for _, name := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o644))
	}
}

// config puts the proxy in front of cat. The host then reads exactly what the server was sent, and speaks for the server too.
func (w world) config(t testing.TB) proxy.Config {
	return proxy.Config{
		Command: []string{"cat"}, Name: "shop", Dir: w.dir, Log: t.Output(), Timeout: patience,
		Connect: func() (*client.Client, error) { return client.Dial(w.Addr, client.Options{Token: w.OrchestratorToken}) },
	}
}

func (w world) column(t testing.TB, query string) []string {
	t.Helper()
	return servertest.Column[string](t, w.Server, query)
}

// history lists the decisions, each with its result if it has one.
func (w world) history(t testing.TB) []string {
	t.Helper()
	return w.column(t, `select concat_ws(' ', d.tool, d.effect, case when r.background then 'background' when r.seq is not null then coalesce(r.exit_code::text, 'unknown') end)
		from audit.decisions d left join audit.results r using (decision_id) order by d.seq`)
}

// recorded waits until the history has some lines, since a result may follow its answer.
func (w world) recorded(t testing.TB, lines ...string) []string {
	t.Helper()
	for began := time.Now(); ; {
		history := w.history(t)
		if !slices.ContainsFunc(lines, func(line string) bool { return !slices.Contains(history, line) }) {
			return history
		}
		require.Less(t, time.Since(began), patience, "%q lacks some of %q", history, lines)
	}
}

// intercepted has each call to Charter go through a function.
func (w world) intercepted(t testing.TB, config proxy.Config, around func(method string, call func() error) error) proxy.Config {
	t.Helper()
	option := grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		return around(path.Base(method), func() error { return invoke(ctx, method, req, reply, conn, opts...) })
	})
	config.Connect = func() (*client.Client, error) {
		return client.Dial(w.Addr, client.Options{Token: w.OrchestratorToken, DialOptions: []grpc.DialOption{option}})
	}
	return config
}

func (w world) resolve(t testing.TB, text string, resolution charterv1.Resolution) {
	t.Helper()
	_, id, _ := strings.Cut(text, "charter escalation approve ")
	id, _, _ = strings.Cut(id, "`")
	_, err := w.Admin.Escalations.ResolveEscalation(t.Context(), &charterv1.ResolveEscalationRequest{Id: id, Resolution: resolution, Reason: "Seen by approver-1."})
	assert.NoError(t, err)
}

// run starts a proxy. stop ends its input, and returns once it has ended.
func run(t testing.TB, config proxy.Config) (transport *sdk.IOTransport, stop func() error) {
	t.Helper()
	in, toProxy := io.Pipe()
	fromProxy, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- proxy.Run(context.Background(), in, out, config)
		out.Close()
		in.Close()
	}()
	stop = sync.OnceValue(func() error {
		toProxy.Close()
		return <-ended
	})
	t.Cleanup(func() {
		fromProxy.Close()
		_ = stop()
	})
	return &sdk.IOTransport{Reader: fromProxy, Writer: toProxy}, stop
}

// connect returns the official client, connected through a proxy.
func connect(t testing.TB, config proxy.Config, host *sdk.Client, version string) *sdk.ClientSession {
	t.Helper()
	transport, _ := run(t, config)
	session, err := host.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	_, err = session.ListTools(t.Context(), nil)
	require.NoError(t, err)
	return session
}

func newHost(options *sdk.ClientOptions) *sdk.Client {
	return sdk.NewClient(&sdk.Implementation{Name: "host"}, options)
}

// call returns a tool's text, after "error: " if it failed.
func call(t testing.TB, session *sdk.ClientSession, tool string, in arguments) string {
	t.Helper()
	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: in})
	require.NoError(t, err)
	return textOf(result)
}

func textOf(result *sdk.CallToolResult) string {
	var texts []string
	for _, block := range result.Content {
		if text, ok := block.(*sdk.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	if result.IsError {
		return "error: " + strings.Join(texts, "\n")
	}
	return strings.Join(texts, "\n")
}

// wire is a host that writes and reads lines.
type wire struct {
	t     *testing.T
	to    io.Writer
	lines chan string
	stop  func() error
}

func newWire(t *testing.T, config proxy.Config) *wire {
	t.Helper()
	transport, stop := run(t, config)
	w := &wire{t: t, to: transport.Writer, lines: make(chan string, 256), stop: stop}
	go func() {
		defer close(w.lines)
		lines := bufio.NewScanner(transport.Reader)
		for lines.Buffer(nil, 128<<20); lines.Scan(); {
			w.lines <- lines.Text()
		}
	}()
	return w
}

func (w *wire) send(line string) {
	w.t.Helper()
	_, err := io.WriteString(w.to, line+"\n")
	require.NoError(w.t, err)
}

func (w *wire) next() string {
	w.t.Helper()
	select {
	case line := <-w.lines:
		return line
	case <-time.After(patience):
		require.FailNow(w.t, "the proxy wrote nothing")
		return ""
	}
}

func (w *wire) exchange(line string) string {
	w.t.Helper()
	w.send(line)
	return w.next()
}

// passes requires that a line reaches the other side as it is, and that nothing else has come before it.
func (w *wire) passes(line string) {
	w.t.Helper()
	require.Equal(w.t, line, w.exchange(line))
}

// list has the server list tools.
func (w *wire) list(tools string) {
	w.t.Helper()
	w.passes(`{"jsonrpc":"2.0","id":"list","method":"tools/list"}`)
	w.passes(response(`"list"`, `{"tools":`+strings.Join(strings.Fields(tools), " ")+`}`))
}

// try returns "ran" if a request with the id 1 reaches the server, which then answers it, and otherwise the proxy's answer.
func (w *wire) try(line string) string {
	w.t.Helper()
	if answer := w.exchange(line); answer != line {
		return answer
	}
	w.exchange(response(`1`, done))
	return "ran"
}

const done = `{"content":[{"type":"text","text":"done"}]}`

func toolCall(id, name, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, name, arguments)
}

// withParams adds members to a request's parameters.
func withParams(request, members string) string {
	return strings.Replace(request, `"params":{`, `"params":{`+members+`,`, 1)
}

func response(id, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
}

// member returns what a path of keys leads to in a line of JSON.
func member(t testing.TB, line string, path ...string) (value any) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(line), &value))
	for _, key := range path {
		members, _ := value.(map[string]any)
		value = members[key]
	}
	return value
}

// newShop returns a server made with the official SDK.
func newShop() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "Shop MCP Server"}, nil)
	say := func(text string) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
	}
	schema := json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"},"note":{"type":"string"},"command":{}}}`)
	for _, name := range []string{"echo", "refund", "wipe"} {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: schema}, func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			if req.Params.RequestState != "" || len(req.Params.InputResponses) > 0 {
				return say("got input that it did not ask for")
			}
			return say(name + " " + string(req.Params.Arguments))
		})
	}
	server.AddTool(&sdk.Tool{Name: "order", InputSchema: schema}, func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if answer, ok := req.Params.InputResponses["size"].(*sdk.ElicitResult); ok {
			return say("order " + answer.Action)
		}
		return &sdk.CallToolResult{RequestState: "sized", InputRequests: sdk.InputRequestMap{"size": &sdk.ElicitParams{Message: "Which size?"}}}, nil
	})
	return server
}

func (w world) shopConfig(t testing.TB) proxy.Config {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	config := w.config(t)
	config.Name, config.Command, config.Env = "", []string{self}, []string{asServer + "=1", "GORACE=atexit_sleep_ms=0"}
	return config
}

// relay is a way to Charter that a test can cut.
type relay struct {
	net.Listener
	cut func()
}

func newRelay(t *testing.T, addr string) *relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var open sync.WaitGroup
	open.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			open.Go(func() {
				defer near.Close()
				if far, err := net.Dial("tcp", addr); err == nil {
					defer far.Close()
					go func() { _, _ = io.Copy(far, near) }()
					go func() { _, _ = io.Copy(near, far) }()
					<-ctx.Done()
				}
			})
		}
	})
	r := &relay{listener, func() {
		listener.Close()
		cancel()
		open.Wait()
	}}
	t.Cleanup(r.cut)
	return r
}
