package proxy_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client/mcp/proxy"
)

const secret = "s3cret-for-the-shop"

func (w world) remoteConfig(t *testing.T, handler http.HandlerFunc) proxy.Config {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	config := w.config(t)
	config.Command, config.URL = nil, server.URL+"/mcp?key="+secret
	config.Header = func() (http.Header, error) { return http.Header{"X-Key": {secret}}, nil }
	return config
}

func serve(server *sdk.Server, options *sdk.StreamableHTTPOptions) *sdk.StreamableHTTPHandler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, options)
}

func TestAServerOverHTTPGetsItsHeadersInEveryVersion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, denyWipe)
	for name, options := range map[string]*sdk.StreamableHTTPOptions{"events": nil, "json": {JSONResponse: true}, "stateless": {Stateless: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			handler := serve(newShop(), options)
			var latest atomic.Pointer[http.Header]
			session := connect(t, w.remoteConfig(t, func(rw http.ResponseWriter, r *http.Request) {
				assert.Equal(t, secret, r.Header.Get("X-Key"))
				if r.Method == http.MethodPost {
					latest.Store(new(r.Header.Clone()))
				}
				handler.ServeHTTP(rw, r)
			}), newHost(nil), "")
			assert.Contains(t, call(t, session, "wipe", nil), "Charter denies")
			assert.Equal(t, `echo {"region":"Zürich"}`, call(t, session, "echo", arguments{"region": "Zürich"}))
			header := *latest.Load()
			assert.Equal(t, session.InitializeResult().ProtocolVersion, header.Get("Mcp-Protocol-Version"))
			if name == "stateless" {
				assert.Equal(t, "tools/call echo =?base64?WsO8cmljaA==?=", header.Get("Mcp-Method")+" "+header.Get("Mcp-Name")+" "+header.Get("Mcp-Param-Region"))
			} else {
				assert.NotEmpty(t, header.Get("Mcp-Session-Id"))
			}
		})
	}
}

func TestAServerOverHTTPSpeaksUnaskedIsCancelledAndMayForgetItsSession(t *testing.T) {
	t.Parallel()
	shop, began, cancelled := newShop(), make(chan struct{}), make(chan struct{})
	var handler atomic.Pointer[sdk.StreamableHTTPHandler]
	handler.Store(serve(newShop(), nil))
	var deleted atomic.Bool
	config := newWorld(t).remoteConfig(t, func(rw http.ResponseWriter, r *http.Request) {
		deleted.CompareAndSwap(false, r.Method == http.MethodDelete)
		handler.Load().ServeHTTP(rw, r)
	})
	changed := make(chan struct{})
	notice := sync.OnceFunc(func() { close(changed) })
	transport, stop := run(t, config)
	session, err := newHost(&sdk.ClientOptions{ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { notice() }}).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	assert.Equal(t, "echo {}", call(t, session, "echo", arguments{}))

	handler.Store(serve(shop, nil))
	assert.Equal(t, "echo {}", call(t, session, "echo", arguments{}), "after the server has restarted")
	sdk.AddTool(shop, &sdk.Tool{Name: "slow"}, func(ctx context.Context, _ *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, any, error) {
		close(began)
		<-ctx.Done()
		close(cancelled)
		return nil, nil, ctx.Err()
	})
	<-changed

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-began
		cancel()
	}()
	_, err = session.CallTool(ctx, &sdk.CallToolParams{Name: "slow"})
	require.ErrorIs(t, err, context.Canceled)
	<-cancelled
	require.NoError(t, stop())
	assert.True(t, deleted.Load())
}

func TestABrokenStreamIsResumedAndNoFailureShowsTheCredentials(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the credentials followed a redirect") }))
	defer elsewhere.Close()
	config := w.remoteConfig(t, func(rw http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		rw.Header().Set("Content-Type", "text/event-stream")
		switch text := string(body); {
		case r.Header.Get("Last-Event-ID") == "7":
			fmt.Fprint(rw, ": a comment\r\nevent: message\r\ndata: {\"id\":1,\r\ndata: \"result\":"+done+"}\r\n\r\n")
		case strings.Contains(text, "resumed"):
			fmt.Fprint(rw, "id: 7\nretry: 1\ndata:\n\nid: 8\ndata: {\"cut")
		case strings.Contains(text, "refused"):
			http.Error(rw, "bad key "+secret, http.StatusUnauthorized)
		case strings.Contains(text, "moved"):
			http.Redirect(rw, r, elsewhere.URL, http.StatusTemporaryRedirect)
		case strings.Contains(text, "dropped"):
			panic(http.ErrAbortHandler)
		}
	})
	host := newWire(t, config)
	assert.Equal(t, `{"id":1,"result":`+done+`}`, host.exchange(toolCall(`1`, "resumed", `{}`)))
	for tool, want := range map[string]string{"refused": "401 Unauthorized", "moved": "307", "dropped": "did not answer", "silent": "without a response"} {
		answer := host.exchange(toolCall(`1`, tool, `{}`))
		assert.Contains(t, member(t, answer, "error", "message"), want)
		assert.NotContains(t, answer, secret)
		assert.Contains(t, w.history(t), "mcp__shop__"+tool+" allow unknown")
	}
}

func TestOnlyACallThatAForgottenSessionTurnedAwayIsSentAgain(t *testing.T) {
	t.Parallel()
	const noSession = `{"error":{"code":-32000,"message":"Bad Request: No valid session ID provided"}}`
	for name, refusal := range map[string]struct {
		status int
		body   string
	}{
		"404": {http.StatusNotFound, ""}, "400": {http.StatusBadRequest, noSession}, "400 in text": {http.StatusBadRequest, "Server not initialized"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var session, handshakes, runs atomic.Int32
			began, renewed := make(chan struct{}), make(chan struct{})
			host := newWire(t, newWorld(t).remoteConfig(t, func(rw http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				text := string(body)
				if strings.Contains(text, `"initialize"`) {
					handshakes.Add(1)
					rw.Header().Set("Mcp-Session-Id", fmt.Sprint(session.Add(1)))
					fmt.Fprint(rw, response(`0`, `{}`))
					return
				}
				if r.Header.Get("Mcp-Session-Id") != fmt.Sprint(session.Load()) {
					http.Error(rw, refusal.body, refusal.status)
					return
				}
				if strings.Contains(text, "tools/call") {
					runs.Add(1)
				}
				switch {
				case r.Method == http.MethodGet:
					assert.Empty(t, r.Header.Get("Last-Event-ID"), "a stream was resumed in another session")
					rw.WriteHeader(http.StatusMethodNotAllowed)
				case strings.Contains(text, "fails"):
					http.Error(rw, noSession, http.StatusBadRequest)
				case strings.Contains(text, "crashes"):
					session.Add(1)
					http.Error(rw, "the browser's session broke", http.StatusBadRequest)
				case strings.Contains(text, "slow"):
					rw.Header().Set("Content-Type", "text/event-stream")
					fmt.Fprint(rw, "id: 7\nretry: 1\n\n")
					close(began)
					<-renewed
				default:
					fmt.Fprint(rw, response(`1`, done))
				}
			}))
			host.exchange(`{"id":0,"method":"initialize"}`)
			assert.Contains(t, host.exchange(toolCall(`1`, "fails", `{}`)), "No valid session")
			assert.EqualValues(t, 1, handshakes.Load(), "the session is alive, whatever the call's error says")

			host.send(toolCall(`2`, "slow", `{}`))
			<-began
			assert.Contains(t, host.exchange(toolCall(`1`, "crashes", `{}`)), "400 Bad Request")
			assert.Equal(t, response(`1`, done), host.exchange(toolCall(`1`, "echo", `{}`)))
			close(renewed)
			assert.Contains(t, host.next(), "may have run")
			assert.EqualValues(t, 2, handshakes.Load())
			assert.EqualValues(t, 4, runs.Load(), "each call ran once")
		})
	}
}

func TestTheServersOwnStreamOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	var gets atomic.Int32
	host := newWire(t, newWorld(t).remoteConfig(t, func(rw http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			fmt.Fprint(rw, response(`0`, `{}`))
			return
		}
		rw.Header().Set("Content-Type", "text/event-stream")
		switch gets.Add(1) {
		case 1:
			fmt.Fprint(rw, "retry: 1\n\n")
		case 8:
			fmt.Fprint(rw, "data: "+ping+"\n\n")
		default:
			rw.WriteHeader(http.StatusBadGateway)
		}
	}))
	host.send(`{"id":0,"method":"initialize"}`)
	assert.ElementsMatch(t, []string{response(`0`, `{}`), ping}, []string{host.next(), host.next()})
}
