package notify

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/store"
)

// listen starts a receiver on loopback, and counts its requests.
func listen(t *testing.T, handle http.HandlerFunc) (url string, requests *atomic.Int32) {
	t.Helper()
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		handle(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func accept(http.ResponseWriter, *http.Request) {}

func sendTo(t *testing.T, s *Sender, url string, privateNetwork bool) string {
	d := store.Destination{URL: url + "/PRIVATE", Secret: newSecret()}
	d.PrivateNetwork = privateNetwork
	return s.send(t.Context(), d, message{id: "msg_1"}).failure
}

func TestAFleetsAdminCannotReachLoopbackByNameOrThroughAProxy(t *testing.T) {
	t.Parallel()
	url, requests := listen(t, accept)
	byName := strings.Replace(url, "127.0.0.1", "localhost", 1)
	proxyURL, proxied := listen(t, accept)
	behindProxy := NewSender()
	proxy, err := http.NewRequest(http.MethodGet, proxyURL, nil)
	require.NoError(t, err)
	behindProxy.proxy = http.ProxyURL(proxy.URL)

	for _, sender := range []*Sender{NewSender(), behindProxy} {
		for _, target := range []string{url, byName} {
			assert.Equal(t, "the URL "+errPrivate.Error(), sendTo(t, sender, target, false))
		}
	}
	require.Zero(t, requests.Load()+proxied.Load())

	assert.Empty(t, sendTo(t, NewSender(), byName, true))
	assert.Empty(t, sendTo(t, behindProxy, url, true))
	assert.Equal(t, []int32{1, 1}, []int32{requests.Load(), proxied.Load()})
}

func TestAFailureQuotesNeitherTheURLNorTheAnswer(t *testing.T) {
	t.Parallel()
	elsewhere, followed := listen(t, accept)
	raw := func(answer string) string {
		url, _ := listen(t, func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); assert.NoError(t, err) {
				_, _ = io.WriteString(conn, answer)
				conn.Close()
			}
		})
		return url
	}
	untrusted := httptest.NewTLSServer(http.HandlerFunc(accept))
	t.Cleanup(untrusted.Close)
	for url, want := range map[string]string{
		raw("HTTP/1.1 403 PRIVATE\r\nContent-Length: 7\r\n\r\nPRIVATE"):        "the receiver answered 403 Forbidden",
		raw("HTTP/1.1 307 Moved\r\nLocation: " + elsewhere + "\r\n\r\n"):       "the receiver answered 307 Temporary Redirect, and redirects are not followed",
		raw("HTTP/1.1 302 Moved\r\nLocation: " + elsewhere + "\r\n\r\n"):       "the receiver answered 302 Found, and redirects are not followed",
		raw("HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\nnever finished"): "",
		raw("SSH-2.0-PRIVATE\r\n"): "the request ended without a valid answer",
		raw(""):                    "the request ended without a valid answer",
		untrusted.URL:              "the receiver's certificate is not trusted, has expired or is for another name",
		strings.Replace(elsewhere, "http", "https", 1): "the URL says https, and the receiver answered without TLS",
	} {
		assert.Equal(t, want, sendTo(t, NewSender(), url, true))
	}
	assert.Zero(t, followed.Load())

	hanging, _ := listen(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	impatient := NewSender()
	impatient.Timeout = 50 * time.Millisecond
	assert.Equal(t, "there was no answer within 50ms", sendTo(t, impatient, hanging, true))
}

func TestRetryAfterIsReadAndBounded(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	for value, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "30": 30 * time.Second, "18000000000000000000": time.Hour,
		"Mon, 02 Mar 2026 09:02:00 GMT": 2 * time.Minute, "Mon, 02 Mar 2026 08:00:00 GMT": 0, "Tue, 02 Mar 2027 09:00:00 GMT": time.Hour,
	} {
		assert.Equal(t, want, retryAfter(value, now), value)
	}
}

func TestTheWaitDoublesUpToItsLimit(t *testing.T) {
	t.Parallel()
	for failures, most := range map[int]time.Duration{1: 2 * time.Second, 2: 4 * time.Second, 9: 512 * time.Second, 10: 10 * time.Minute, 5000: 10 * time.Minute} {
		wait := waitAfter(failures)
		assert.True(t, most*4/5 <= wait && wait <= most, "%s after %d failures", wait, failures)
	}
}
