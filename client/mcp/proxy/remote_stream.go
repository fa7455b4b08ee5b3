package proxy

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// maxRefusals is how often in a row a stream is asked for in vain before it is given up.
	maxRefusals  = 3
	defaultRetry = time.Second
	maxRetry     = 30 * time.Second
	lastBytes    = 200 * time.Millisecond
	pingTimeout  = 10 * time.Second
)

// errSessionGone is for a message that the server turned away unread, which may be sent again.
var errSessionGone = errors.New("the MCP server has forgotten its session")

var blamesSession = lazy(`(?i)session|initiali[sz]`)

// post sends a message, and hands receive all that comes back. For a request, it fails unless that includes the response.
func (r *remote) post(ctx context.Context, m *message, receive func([]byte)) error {
	response, err := r.request(ctx, http.MethodPost, m, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	key := keyOf(m.id)
	isRequest := m.method != "" && key != ""
	session := response.Request.Header.Get(sessionHeader)
	switch {
	case response.StatusCode/100 != 2:
		body := errorBody(response)
		if r.forgotSession(ctx, response, body) {
			return errSessionGone
		}
		// The body of any other error is a page of unknown contents, which may repeat the credentials.
		if failure := as[object](body); isRequest && failure.object("error")["code"] != nil && response.StatusCode != http.StatusUnauthorized {
			receive(encode(object{"jsonrpc": encode("2.0"), "id": m.id, "error": failure["error"]}))
			return nil
		}
		return fmt.Errorf("the MCP server at %s answered %d %s", r.host, response.StatusCode, http.StatusText(response.StatusCode))
	case m.method == methodInitialize:
		session = response.Header.Get(sessionHeader)
		r.mu.Lock()
		r.session = session
		r.mu.Unlock()
	}
	if !isRequest {
		return nil
	}

	s := stream{session: session, retry: defaultRetry}
	s.handle = func(data []byte) {
		if members := as[object](data); members["method"] == nil && keyOf(members["id"]) == key {
			if s.done = true; m.method == methodInitialize && members["result"] != nil {
				r.begin(session, members.object("result").text("protocolVersion"))
			}
		}
		receive(data)
	}
	if err = s.read(response); !s.done && s.lastEventID != "" {
		err = r.follow(ctx, &s, func() {})
	}
	if s.done {
		// Only a connection whose body was read to its end is used again.
		defer time.AfterFunc(lastBytes, func() { response.Body.Close() }).Stop()
		_, _ = io.Copy(io.Discard, response.Body)
		return nil
	}
	return errors.Join(fmt.Errorf("the MCP server at %s ended its answer without a response", r.host), err)
}

func errorBody(response *http.Response) []byte {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	return body
}

// forgotSession reports whether a request was refused because the server does not know its session.
//
// MCP says 404 for that, but many servers say 400, which could also be the failure of a call that ran.
// So a 400 counts only if it blames the session, and a ping in that session is refused in the same words.
func (r *remote) forgotSession(ctx context.Context, refused *http.Response, body []byte) bool {
	if refused.Request.Header.Get(sessionHeader) == "" {
		return false
	}
	reason := reasonIn(body)
	if refused.StatusCode != http.StatusBadRequest || !blamesSession(reason) {
		return refused.StatusCode == http.StatusNotFound
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	ping, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, strings.NewReader(`{"jsonrpc":"2.0","id":"charter-`+rand.Text()+`","method":"ping"}`))
	if err != nil {
		return false
	}
	ping.Header = refused.Request.Header.Clone()
	ping.Header.Set("Content-Type", "application/json")
	ping.Header.Del(lastEventHeader)
	response, err := r.client.Do(ping)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusBadRequest && reasonIn(errorBody(response)) == reason
}

// reasonIn leaves out the id that a JSON-RPC error repeats.
func reasonIn(body []byte) string {
	return cmp.Or(as[object](body).object("error").text("message"), string(body))
}

// begin opens the stream on which a server speaks unasked. It does so before the handshake is over, since a server may ask for roots right then.
func (r *remote) begin(session, version string) {
	ctx, stop := context.WithCancel(r.ctx)
	r.mu.Lock()
	r.stopListening()
	r.version, r.stopListening = version, stop
	r.mu.Unlock()
	tried := make(chan struct{})
	go func() {
		defer stop()
		_ = r.follow(ctx, &stream{session: session, handle: r.proxy.fromServer, endless: true}, sync.OnceFunc(func() { close(tried) })) // A server need not have one.
	}()
	closesWithin(tried, time.Second) // Some send no headers until they have something to say.
}

// follow reads a stream, and opens it again from its last event whenever it ends. It calls tried after each attempt.
func (r *remote) follow(ctx context.Context, s *stream, tried func()) error {
	defer tried()
	for refusals := 0; !s.done; {
		select {
		case <-time.After(min(s.retry<<refusals, maxRetry)):
		case <-ctx.Done():
			return ctx.Err()
		}
		if s.retry == 0 {
			s.retry = defaultRetry
		}
		response, err := r.request(ctx, http.MethodGet, nil, s)
		if tried(); err == nil {
			if response.StatusCode != http.StatusOK || !isEventStream(response) {
				err = fmt.Errorf("it answered %d %s when asked to go on", response.StatusCode, http.StatusText(response.StatusCode))
				if !s.endless && response.StatusCode != http.StatusOK && r.forgotSession(ctx, response, errorBody(response)) {
					// Not errSessionGone, since the server did read the request.
					err, refusals = errors.New("it has since forgotten its session, and the request may have run"), maxRefusals
				}
			} else if broken := s.read(response); errors.Is(broken, errEventTooLarge) {
				err, refusals = broken, maxRefusals
			}
			response.Body.Close()
			if response.StatusCode == http.StatusMethodNotAllowed {
				return err
			}
		}
		switch refusals++; {
		case err == nil:
			refusals = 0
		case s.endless && (response == nil || response.StatusCode >= http.StatusInternalServerError):
			refusals = min(refusals, maxRefusals)
		case refusals > maxRefusals:
			return err
		}
	}
	return nil
}

func isEventStream(response *http.Response) bool {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return kind == "text/event-stream"
}

// stream is a sequence of messages from the server, which may span several HTTP responses.
type stream struct {
	// session is the one that it began in. In a later one, its events' ids would mean nothing or another stream.
	session     string
	handle      func(data []byte)
	done        bool
	lastEventID string
	retry       time.Duration
	// endless is set for the server's own stream, which outlasts any loss of the network.
	endless bool
}

var errEventTooLarge = fmt.Errorf("it sent a message larger than %d MiB", maxServerBytes>>20)

// read takes in a response that is one JSON message, or server-sent events.
func (s *stream) read(response *http.Response) error {
	if !isEventStream(response) {
		body, err := io.ReadAll(io.LimitReader(response.Body, maxServerBytes))
		s.dispatch(body)
		return err
	}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, maxServerBytes)
	var data []byte
	id, kind := s.lastEventID, ""
	for !s.done && len(data) <= maxServerBytes && lines.Scan() {
		line := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); string(field) {
		case "data":
			data = append(append(data, value...), '\n')
		case "id":
			id = string(value)
		case "event":
			kind = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				s.retry = time.Duration(max(ms, 10)) * time.Millisecond
			}
		}
		if len(line) == 0 {
			if kind == "" || kind == "message" {
				s.dispatch(data)
			}
			s.lastEventID, data, kind = id, nil, ""
		}
	}
	if len(data) > maxServerBytes || errors.Is(lines.Err(), bufio.ErrTooLong) {
		s.lastEventID = "" // It would only be sent again.
		return errEventTooLarge
	}
	return lines.Err()
}

func (s *stream) dispatch(data []byte) {
	if data = bytes.TrimSpace(data); json.Valid(data) {
		s.handle(data)
	}
}
