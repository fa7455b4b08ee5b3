package proxy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	sessionHeader   = "Mcp-Session-Id"
	versionHeader   = "Mcp-Protocol-Version"
	lastEventHeader = "Last-Event-ID"
)

// remote is a server that speaks streamable HTTP. The SDK's transport for that learns the protocol's version,
// and opens the server's own stream, only under the SDK's client.
type remote struct {
	url    string
	host   string
	header func() (http.Header, error)
	client *http.Client
	proxy  *proxy
	// ctx ends every request when the connection is closed.
	ctx    context.Context
	cancel context.CancelFunc
	// renewing lets one request replace a session that the server has forgotten.
	renewing sync.Mutex

	mu               sync.Mutex
	session, version string
	// initialize is the host's own, kept to start a new session.
	initialize *message
	// handshake and notice are closed once the latest of their kind is sent. They keep the order that HTTP would lose.
	handshake, notice chan struct{}
	// aborts end the requests that are under way, and stopListening the server's own stream.
	aborts        map[idKey]*context.CancelFunc
	stopListening context.CancelFunc
}

func dialRemote(config Config, p *proxy) (*remote, error) {
	// No error repeats the URL, which may hold a secret.
	address, err := url.Parse(config.URL)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return nil, errors.New("the MCP server's URL must start with https:// or http://, and name a host")
	}
	r := &remote{url: config.URL, host: address.Host, header: config.Header, proxy: p, aborts: map[idKey]*context.CancelFunc{}, stopListening: func() {}}
	if r.header == nil {
		r.header = func() (http.Header, error) { return http.Header{}, nil }
	}
	header, err := r.header()
	if err != nil {
		return nil, err
	}
	if exposesCredentials(address, header) {
		return nil, fmt.Errorf("%s is off loopback, where credentials are sent only over https", address.Host)
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 30 * time.Second}).DialContext, ForceAttemptHTTP2: true,
		TLSHandshakeTimeout: 10 * time.Second, MaxIdleConnsPerHost: 16,
		// Node closes a connection after five idle seconds, and a POST that meets the close cannot be sent again.
		IdleConnTimeout: 4 * time.Second,
	}
	r.client = &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// Credentials stay with the origin that they were given for.
		if next.URL.Scheme != address.Scheme || next.URL.Host != address.Host || next.Method != via[0].Method || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.handshake = make(chan struct{})
	r.notice = r.handshake
	close(r.handshake)
	return r, nil
}

func exposesCredentials(address *url.URL, header http.Header) bool {
	loopback := strings.EqualFold(address.Hostname(), "localhost") || net.ParseIP(address.Hostname()).IsLoopback()
	return address.Scheme == "http" && !loopback && (len(header) > 0 || address.User != nil)
}

func (r *remote) send(m *message) {
	ctx, abort := context.WithCancel(r.ctx)
	key, sent := keyOf(m.id), make(chan struct{})
	isRequest := m.method != "" && key != ""
	var after []chan struct{}
	r.mu.Lock()
	if m.method != "" { // The server may need a response before it finishes the handshake.
		after = append(after, r.handshake)
	}
	if m.method == methodInitialize || m.method == methodInitialized {
		r.handshake = sent
	}
	if isRequest {
		r.aborts[key] = &abort
	} else if m.method != "" {
		after, r.notice = append(after, r.notice), sent
	}
	var cancelled *context.CancelFunc
	if m.method == methodCancelled {
		cancelled = r.aborts[keyOf(m.params["requestId"])]
	}
	r.mu.Unlock()

	go func() {
		defer close(sent)
		defer abort()
		for _, earlier := range after {
			<-earlier
		}
		if cancelled != nil { // In the later versions of MCP, that is what cancels.
			(*cancelled)()
		}
		err := r.deliver(ctx, m)
		r.mu.Lock()
		if r.aborts[key] == &abort {
			delete(r.aborts, key)
		}
		r.mu.Unlock()
		switch {
		case err == nil, ctx.Err() != nil:
		case isRequest:
			r.proxy.lost(key, err)
		case cancelled == nil:
			r.proxy.logf("a message was not delivered: %v", err)
		}
	}()
}

func (r *remote) deliver(ctx context.Context, m *message) error {
	r.mu.Lock()
	if m.method == methodInitialize {
		r.initialize, r.session, r.version = m, "", ""
	} else if m.version() != "" && r.initialize == nil {
		r.version = m.version()
	}
	session := r.session
	r.mu.Unlock()
	err := r.post(ctx, m, r.proxy.fromServer)
	if errors.Is(err, errSessionGone) && m.method != "" {
		if err = r.renew(ctx, session); err == nil {
			err = r.post(ctx, m, r.proxy.fromServer)
		}
	}
	return err
}

// renew repeats the handshake, which a host on standard input has no way to know that it should.
func (r *remote) renew(ctx context.Context, forgotten string) error {
	r.renewing.Lock()
	defer r.renewing.Unlock()
	r.mu.Lock()
	initialize, renewed := r.initialize, r.session != forgotten
	r.mu.Unlock()
	if renewed || initialize == nil {
		return nil
	}
	r.proxy.logf("the MCP server has forgotten its session, so a new one is started")
	if err := r.post(ctx, initialize, func([]byte) {}); err != nil {
		return err
	}
	return r.post(ctx, &message{raw: notification(methodInitialized, object{}), method: methodInitialized}, r.proxy.fromServer)
}

// request sends one HTTP request in the session. m is nil unless it is a POST, and s unless it is a GET.
func (r *remote) request(ctx context.Context, method string, m *message, s *stream) (*http.Response, error) {
	var body io.Reader
	if m != nil {
		body = bytes.NewReader(m.raw)
	}
	req, err := http.NewRequestWithContext(ctx, method, r.url, body)
	if err != nil {
		return nil, r.unreachable(err)
	}
	if req.Header, err = r.header(); err != nil {
		return nil, err
	}
	r.mu.Lock()
	session, version := r.session, r.version
	r.mu.Unlock()
	var lastEventID string
	if s != nil {
		session, lastEventID = s.session, s.lastEventID
	}
	req.Header.Set("Accept", "application/json, text/event-stream")
	if m != nil {
		req.Header.Set("Content-Type", "application/json")
		if version = cmp.Or(m.version(), version); m.method == methodInitialize {
			session, version = "", ""
		}
		if version >= firstStateless && m.method != "" {
			mirror(req.Header, m)
		}
	}
	for name, value := range map[string]string{sessionHeader: session, versionHeader: version, lastEventHeader: lastEventID} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	response, err := r.client.Do(req)
	if err != nil {
		return nil, r.unreachable(err)
	}
	return response, nil
}

func (r *remote) unreachable(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return fmt.Errorf("the MCP server at %s did not answer: %w", r.host, err)
}

// mirror repeats in headers the parts of a message by which gateways route it.
func mirror(header http.Header, m *message) {
	set := func(name, value string) {
		if value != strings.TrimSpace(value) || strings.HasPrefix(value, "=?base64?") || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
			value = "=?base64?" + base64.StdEncoding.EncodeToString([]byte(value)) + "?="
		}
		header.Set(name, value)
	}
	set("Mcp-Method", m.method)
	named := map[string]string{methodCallTool: "name", "prompts/get": "name", methodReadResource: "uri"}[m.method]
	if strings.HasPrefix(m.method, "tasks/") {
		named = "taskId"
	}
	if name := m.params.text(named); named != "" && name != "" {
		set("Mcp-Name", name)
	}
	for name, value := range m.mirrored {
		set("Mcp-Param-"+name, value)
	}
}

// ended is never closed: a server that is away fails each request, and may come back.
func (r *remote) ended() <-chan struct{} { return nil }

func (r *remote) close() error {
	r.mu.Lock()
	session, notice := r.session, r.notice
	r.mu.Unlock()
	closesWithin(notice, exitGrace)
	r.cancel()
	defer r.client.CloseIdleConnections()
	if session == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), exitGrace)
	defer cancel()
	response, err := r.request(ctx, http.MethodDelete, nil, nil)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
