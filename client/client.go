// Package client is the Go client of Charter.
//
// [Dial] returns a [Client] whose fields are the generated service clients, with the token,
// deadlines and safe retries added. [Session.Guard] is the loop of an orchestrator in one call:
// check an action, run it only if it is permitted, and record the result.
//
// Protobuf carries only UTF-8. In what describes an agent's work, which is tasks, actions, results
// and reports, other bytes are sent as U+FFFD. In an id, a digest or any other call, they are an
// InvalidArgument error that names the field.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	defaultTimeout  = 30 * time.Second
	defaultAttempts = 4
	maxMessageBytes = 64 << 20
	// Left to size its windows, gRPC would send a ping for nearly every answer.
	streamWindowBytes     = 4 << 20
	connectionWindowBytes = 16 << 20
)

// Options configure a [Client]. Only Token or TokenSource is needed.
type Options struct {
	// Token is a principal's token, or a session's agent token.
	Token string

	// TokenSource takes the place of Token for one that changes, as a workload's OIDC token does.
	// Streams that outlive a token are opened again with the next.
	TokenSource TokenSource

	// TLS turns TLS on, with this configuration. When it is nil, an https:// address and any
	// address off loopback use TLS with the system's roots, and a loopback address uses none.
	TLS *tls.Config

	// Plaintext allows a connection without TLS off loopback, where others can read the token.
	Plaintext bool

	// Timeout bounds a call whose context has no deadline, retries included. It is 30 seconds if
	// zero, and does not apply to streams.
	Timeout time.Duration

	// MaxAttempts is how often a call that is safe to repeat is tried while the server is
	// unavailable. It is 4 if zero; 1 turns retries off.
	MaxAttempts int

	// Multiplex sends the CheckAction calls of all goroutines over one CheckActions stream, which
	// costs both ends much less when many agents share the Client. Such a call carries no call
	// options or metadata of its own, and unary interceptors do not see it.
	Multiplex bool

	// DialOptions are applied after the package's own.
	DialOptions []grpc.DialOption
}

// Client is a connection to Charter. It is safe for concurrent use, and reconnects by itself.
type Client struct {
	Access       charterv1.AccessServiceClient
	Actions      charterv1.ActionServiceClient
	Audit        charterv1.AuditServiceClient
	Constitution charterv1.ConstitutionServiceClient
	Escalations  charterv1.EscalationServiceClient
	Evidence     charterv1.EvidenceServiceClient
	Exceptions   charterv1.ExceptionServiceClient
	Fleets       charterv1.FleetServiceClient
	Insight      charterv1.InsightServiceClient
	Routing      charterv1.RoutingServiceClient
	Sessions     charterv1.SessionServiceClient
	SignOn       charterv1.SignOnServiceClient
	Skills       charterv1.SkillServiceClient
	Webhooks     charterv1.WebhookServiceClient

	conn   *grpc.ClientConn
	policy callPolicy
	// tokenChanges is set when a new stream may carry another token than the last.
	tokenChanges bool
}

// Dial returns a Client for the server at addr: "host:port", "https://host:port" or
// "http://host:port". It connects on the first call, so a server that is down is not an error here.
func Dial(addr string, opts Options) (*Client, error) {
	target, transport, err := resolve(addr, opts)
	if err != nil {
		return nil, err
	}
	if err := checkToken(opts.Token); err != nil {
		return nil, err
	}
	policy := callPolicy{timeout: cmp.Or(opts.Timeout, defaultTimeout), attempts: cmp.Or(opts.MaxAttempts, defaultAttempts)}
	dialOptions := []grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithChainUnaryInterceptor(policy.intercept),
		grpc.WithChainStreamInterceptor(interceptStream),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes), grpc.MaxCallSendMsgSize(maxMessageBytes)),
		grpc.WithStaticStreamWindowSize(streamWindowBytes),
		grpc.WithStaticConnWindowSize(connectionWindowBytes),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 20 * time.Second, Timeout: 10 * time.Second}),
		// Agents are blocked while the server is down, so reconnect far sooner than gRPC's default would.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 2 * time.Second},
			MinConnectTimeout: 10 * time.Second,
		}),
		// A service config from DNS costs a lookup, and could retry calls that are not safe to repeat.
		grpc.WithDisableServiceConfig(),
	}
	if opts.TokenSource != nil {
		dialOptions = append(dialOptions, grpc.WithPerRPCCredentials(sourcedBearer{source: opts.TokenSource}))
	} else if opts.Token != "" {
		dialOptions = append(dialOptions, grpc.WithPerRPCCredentials(bearer{"authorization": "Bearer " + opts.Token}))
	}
	conn, err := grpc.NewClient(target, append(dialOptions, opts.DialOptions...)...)
	if err != nil {
		return nil, fmt.Errorf("address %q: %w", addr, err)
	}
	c := &Client{
		Access:       charterv1.NewAccessServiceClient(conn),
		Actions:      charterv1.NewActionServiceClient(conn),
		Audit:        charterv1.NewAuditServiceClient(conn),
		Constitution: charterv1.NewConstitutionServiceClient(conn),
		Escalations:  charterv1.NewEscalationServiceClient(conn),
		Evidence:     charterv1.NewEvidenceServiceClient(conn),
		Exceptions:   charterv1.NewExceptionServiceClient(conn),
		Fleets:       charterv1.NewFleetServiceClient(conn),
		Insight:      charterv1.NewInsightServiceClient(conn),
		Routing:      charterv1.NewRoutingServiceClient(conn),
		Sessions:     charterv1.NewSessionServiceClient(conn),
		SignOn:       charterv1.NewSignOnServiceClient(conn),
		Skills:       charterv1.NewSkillServiceClient(conn),
		Webhooks:     charterv1.NewWebhookServiceClient(conn),
		conn:         conn,
		policy:       policy,
		tokenChanges: opts.TokenSource != nil,
	}
	if opts.Multiplex {
		c.Actions = &multiplexer{ActionServiceClient: c.Actions, policy: policy, tokenChanges: c.tokenChanges}
	}
	return c, nil
}

// Conn returns the connection, for other services such as gRPC health.
func (c *Client) Conn() *grpc.ClientConn { return c.conn }

// Close ends the connection, and with it every call and stream.
func (c *Client) Close() error { return c.conn.Close() }

// resolve turns an address into a gRPC target and the transport security to use for it.
func resolve(addr string, opts Options) (string, credentials.TransportCredentials, error) {
	hostPort, https := strings.CutPrefix(strings.TrimSuffix(addr, "/"), "https://")
	hostPort, http := strings.CutPrefix(hostPort, "http://")
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil && https {
		host, port, err = net.SplitHostPort(hostPort + ":443")
	}
	if valid := err == nil && host != "" && port != "" && !strings.Contains(hostPort, "/"); !valid {
		return "", nil, fmt.Errorf("address %q is not host:port or https://host:port", addr)
	}
	target := "dns:///" + net.JoinHostPort(host, port)
	wantsTLS := https || opts.TLS != nil
	loopback := strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
	switch {
	case wantsTLS && (http || opts.Plaintext):
		return "", nil, fmt.Errorf("both TLS and plaintext are asked for %s", addr)
	case opts.Plaintext, loopback && !wantsTLS:
		return target, insecure.NewCredentials(), nil
	case http:
		return "", nil, fmt.Errorf("%s is off loopback, where plaintext must be allowed explicitly", addr)
	}
	return target, credentials.NewTLS(opts.TLS), nil
}

// bearer is the metadata that every call carries.
type bearer map[string]string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return b, nil
}

// RequireTransportSecurity is false because resolve has decided where plaintext is acceptable.
func (bearer) RequireTransportSecurity() bool { return false }
