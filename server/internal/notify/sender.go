package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/charter-governance/charter/store"
)

const (
	requestTimeout = 10 * time.Second
	// secretOverlap is how long a replaced secret still signs, so that a receiver can change over.
	secretOverlap  = 24 * time.Hour
	maxRetryAfter  = time.Hour
	maxHeaderBytes = 64 << 10
)

// Sender signs and posts messages. Set its fields before the first use.
type Sender struct {
	// ConsoleURL is where people reach the console, with no slash at its end. Without it, messages have no link.
	ConsoleURL string
	// Timeout bounds a request, from looking up the host to the answer's headers.
	Timeout time.Duration
	// Keys open the destinations.
	Keys Keys

	proxy func(*http.Request) (*url.URL, error)
}

// NewSender returns a Sender that uses the proxy that the environment names, if it names one.
func NewSender() *Sender { return &Sender{Timeout: requestTimeout, proxy: http.ProxyFromEnvironment} }

// outcome is how one request went.
type outcome struct {
	// failure is empty if the message was delivered. It holds nothing of the URL, and nothing of the answer but its status.
	failure    string
	retryAfter time.Duration
}

func (s *Sender) send(ctx context.Context, d store.Destination, m message) outcome {
	d, err := s.Keys.open(d)
	if err != nil {
		return outcome{failure: err.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	response, err := s.post(ctx, d, m)
	if err != nil {
		return outcome{failure: s.describe(err)}
	}
	response.Body.Close() // It is never read: through it, an admin could read whatever the server can reach.
	if response.StatusCode/100 == 2 {
		return outcome{}
	}
	failure := strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s", response.StatusCode, http.StatusText(response.StatusCode)))
	if response.StatusCode/100 == 3 {
		failure += ", and redirects are not followed"
	}
	return outcome{failure: failure, retryAfter: retryAfter(response.Header.Get("Retry-After"), time.Now())}
}

func (s *Sender) post(ctx context.Context, d store.Destination, m message) (*http.Response, error) {
	body, err := m.encode(d.Format, s.ConsoleURL)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Charter")
	if err := sign(request.Header, d, m.id, body, time.Now()); err != nil {
		return nil, err
	}
	transport, err := s.transportFor(request, d.PrivateNetwork)
	if err != nil {
		return nil, err
	}
	client := http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return client.Do(request)
}

func sign(header http.Header, d store.Destination, id string, body []byte, now time.Time) error {
	secrets := []string{d.Secret}
	if d.RotatedAt != nil && now.Sub(*d.RotatedAt) < secretOverlap {
		secrets = append(secrets, d.FormerSecret)
	}
	signatures := make([]string, len(secrets))
	for i, secret := range secrets {
		signer, err := standardwebhooks.NewWebhook(secret)
		if err != nil {
			return err
		}
		if signatures[i], err = signer.Sign(id, now, body); err != nil {
			return err
		}
	}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return nil
}

// transportFor returns a transport for this request alone, so that no webhook uses a connection that another was allowed.
// It checks the very address that it connects to, which a name that changes its answer cannot get around.
func (s *Sender) transportFor(request *http.Request, privateNetwork bool) (*http.Transport, error) {
	check := func(addr netip.Addr) error { return checkAddress(addr, request.URL.Scheme, privateNetwork) }
	proxy, err := s.proxy(request)
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: s.Timeout}
	if proxy == nil {
		dialer.Control = func(_, address string, _ syscall.RawConn) error {
			peer, err := netip.ParseAddrPort(address)
			if err != nil {
				return err
			}
			return check(peer.Addr())
		}
	} else {
		// The proxy makes the connection. Behind one, names often do not resolve here, and are then left to its policy.
		addrs, _ := net.DefaultResolver.LookupNetIP(request.Context(), "ip", request.URL.Hostname())
		for _, addr := range addrs {
			if err := check(addr); err != nil {
				return nil, err
			}
		}
	}
	return &http.Transport{
		Proxy: http.ProxyURL(proxy), DialContext: dialer.DialContext, TLSHandshakeTimeout: s.Timeout,
		DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes,
	}, nil
}

// describe words an error afresh, since its own text may quote the URL or what the other end sent.
func (s *Sender) describe(err error) string {
	var (
		refused     refusal
		lookup      *net.DNSError
		certificate *tls.CertificateVerificationError
		operation   *net.OpError
		network     net.Error
	)
	switch {
	case errors.As(err, &refused):
		return "the URL " + refused.Error()
	case errors.As(err, &operation) && operation.Op == "proxyconnect":
		return "the proxy could not be reached"
	case errors.As(err, &lookup):
		return "the host's name could not be resolved"
	case errors.As(err, &certificate):
		return "the receiver's certificate is not trusted, has expired or is for another name"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "the URL says https, and the receiver answered without TLS"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the connection was refused"
	case errors.As(err, &network) && network.Timeout():
		return fmt.Sprintf("there was no answer within %s", s.Timeout)
	case operation != nil && operation.Op == "dial":
		return "the host could not be reached"
	}
	return "the request ended without a valid answer"
}

// retryAfter reads the header of that name, which holds seconds or a date.
func retryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(maxRetryAfter/time.Second))) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(max(date.Sub(now), 0), maxRetryAfter)
	}
	return 0
}
