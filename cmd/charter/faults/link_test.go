package faults_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/store/storetest"
)

// bridge offers a database on a loopback port, since toxiproxy cannot reach a Unix socket.
type bridge struct {
	addr   *net.TCPAddr
	target *pgconn.Config
	// silent keeps Postgres from hearing that a connection has closed, as a dead network would.
	silent atomic.Bool
}

func newBridge(t *testing.T, databaseURL string) *bridge {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	b := &bridge{addr: listener.Addr().(*net.TCPAddr), target: must(pgconn.ParseConfig(databaseURL))(t)}
	ended, end := context.WithCancel(context.Background())
	t.Cleanup(func() { end(); listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go b.carry(ended, near)
		}
	}()
	return b
}

func (b *bridge) carry(ended context.Context, near net.Conn) {
	defer near.Close()
	network, addr := pgconn.NetworkAddress(b.target.Host, b.target.Port)
	far, err := net.Dial(network, addr)
	if err != nil {
		return
	}
	defer far.Close()
	go func() { _, _ = io.Copy(near, far); near.Close() }()
	if _, _ = io.Copy(far, near); b.silent.Load() {
		<-ended.Done()
	}
}

// urlAt returns the database's URL with another address.
func (b *bridge) urlAt(addr string) string {
	return (&url.URL{Scheme: "postgres", User: url.UserPassword(b.target.User, b.target.Password), Host: addr, Path: b.target.Database, RawQuery: "sslmode=disable"}).String()
}

// link is a server's way to its database.
type link struct {
	*toxiproxy.Proxy
	*bridge
}

func newLink(t *testing.T, databaseURL string) link {
	l := link{bridge: newBridge(t, databaseURL)}
	l.Proxy = toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), "postgres", "127.0.0.1:0", l.addr.String())
	require.NoError(t, l.Start())
	t.Cleanup(l.Stop)
	return l
}

func serveOverLink(t *testing.T) (*process, link) {
	direct := storetest.URL(t)
	l := newLink(t, direct)
	p := serveOn(t, t.TempDir(), l.urlAt(l.Listen))
	p.DatabaseURL = direct
	return p, l
}

func (l link) poison(t *testing.T, stream, kind, attributes string) {
	must(l.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"stream": %q, "type": %q, "attributes": {%s}}`, stream, kind, attributes))))(t)
}

func (l link) goSilent(t *testing.T) {
	l.silent.Store(true)
	l.poison(t, "upstream", "timeout", "")
	l.poison(t, "downstream", "timeout", "")
}

func (l link) mend(t *testing.T) {
	l.Toxics.ResetToxics(t.Context())
	if !l.Enabled {
		require.NoError(t, l.Start())
	}
}

func TestABrokenLinkIsUnavailableUntilItMends(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*testing.T, link){
		"cut":          func(_ *testing.T, l link) { l.Stop() },
		"slow":         func(t *testing.T, l link) { l.poison(t, "downstream", "latency", `"latency": 6000`) },
		"replies lost": func(t *testing.T, l link) { l.poison(t, "downstream", "timeout", "") },
		"half-open":    func(t *testing.T, l link) { l.goSilent(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, l := serveOverLink(t)
			calls := everyKindOfCall(t, p)
			call := func(i int) error { return calls[i]() }
			unavailable := map[codes.Code]int{codes.Unavailable: len(calls)}

			fault(t, l)
			start := time.Now()
			assert.Equal(t, unavailable, crowd(len(calls), call)(), "calls that meet the fault")
			assert.Less(t, time.Since(start), promptly)
			eventually(t, "health is NOT_SERVING", func() bool { return !p.serving(t.Context()) })
			code, _ := p.get(t, "/readyz")
			assert.Equal(t, http.StatusServiceUnavailable, code)
			code, _ = p.get(t, "/healthz")
			assert.Equal(t, http.StatusOK, code)
			start = time.Now()
			assert.Equal(t, unavailable, crowd(len(calls), call)(), "calls once the fault is known")
			assert.Less(t, time.Since(start), 3*time.Second, "they wait for no timeout")

			l.mend(t)
			eventually(t, "health is SERVING", func() bool { return p.serving(t.Context()) })
			// One at a time, since a crowd opens every connection at once, which can time out on a busy machine.
			ended := map[codes.Code]int{}
			for _, call := range calls {
				ended[status.Code(call())]++
			}
			assert.Zero(t, ended[codes.Unavailable], "no dead connection is left in a pool")
			assert.Positive(t, ended[codes.OK])
			verifyLedger(t, p.Server, nil)
		})
	}
}

// everyKindOfCall returns checks that need only a commit, transactions, streams, and every unary method.
func everyKindOfCall(t *testing.T, p *process) (calls []func() error) {
	ctx, id := t.Context(), p.Session(t).ID
	for _, session := range []*client.Session{p.Orchestrator.Session(id), streaming(t, p.Server).Session(id)} {
		require.Equal(t, allow, effectOf(t, session, harmless))
		for range 20 {
			calls = append(calls, func() error { return errOf(session.Check(ctx, harmless)) })
		}
	}
	for range 20 {
		calls = append(calls, func() error { return errOf(p.Orchestrator.StartSession(ctx, newAgent)) })
	}
	// With no identity provider, these are answered without the database.
	signOn := unaryMethods("GetSignOn", "StartLogin", "FinishLogin", "StartConsoleSignOn", "FinishConsoleSignOn")
	for _, method := range slices.DeleteFunc(unaryMethods(""), func(method string) bool { return slices.Contains(signOn, method) }) {
		calls = append(calls, func() error { return p.Admin.Conn().Invoke(ctx, method, &emptypb.Empty{}, &emptypb.Empty{}) })
	}
	return append(calls, func() error {
		return first(p.Admin.Audit.WatchEvents(ctx, &charterv1.WatchEventsRequest{FromStart: true}))
	}, func() error {
		return first(p.Admin.Audit.VerifyLedger(ctx, &charterv1.VerifyLedgerRequest{}))
	})
}

// first returns the error of opening a stream and reading from it once.
func first[T any](stream interface{ Recv() (T, error) }, err error) error {
	if err != nil {
		return err
	}
	return errOf(stream.Recv())
}

func TestALinkThatDiesHoldingAHeadLetsItGo(t *testing.T) {
	t.Parallel()
	p, l := serveOverLink(t)
	other := serveOn(t, p.DataDir, p.DatabaseURL)
	session := other.Session(t)

	release := holdHead(t, p.Server)
	stranded := crowd(1, func(int) error {
		return errOf(p.Admin.Fleets.HaltFleet(t.Context(), &charterv1.HaltFleetRequest{Reason: "never committed"}))
	})
	awaitLockWaiters(t, p.Server, 1)
	l.goSilent(t)
	release()
	conn := p.SQL(t)
	eventually(t, "the stranded transaction has the head", func() bool {
		tag := must(conn.Exec(t.Context(), `SELECT FROM charter.heads WHERE fleet = 'default' FOR UPDATE SKIP LOCKED`))(t)
		return tag.RowsAffected() == 0
	})
	assert.Equal(t, map[codes.Code]int{codes.Unavailable: 1}, stranded())

	eventually(t, "the other replica decides again, with the link still dead", func() bool {
		ended := crowd(1, func(int) error { return errOf(session.Check(t.Context(), harmless)) })()
		require.Equal(t, 1, ended[codes.OK]+ended[codes.Unavailable], ended)
		return ended[codes.OK] == 1
	})
	l.mend(t)
	eventually(t, "the first replica is back", func() bool { return errOf(p.Orchestrator.StartSession(t.Context(), newAgent)) == nil })
	verifyLedger(t, p.Server, nil)
}

func TestStoppingWhileTheLinkIsSilent(t *testing.T) {
	t.Parallel()
	p, l := serveOverLink(t)
	session := p.Session(t)
	require.Equal(t, allow, effectOf(t, session, harmless))
	l.goSilent(t)
	conn := p.Orchestrator.Conn()
	check := must(conn.NewStream(t.Context(), &grpc.StreamDesc{}, charterv1.ActionService_CheckAction_FullMethodName))(t)
	require.NoError(t, check.SendMsg(&charterv1.CheckActionRequest{SessionId: session.ID, Action: harmless}))
	// A connection's calls arrive in order, so the check is in flight once this is answered.
	must(grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{}))(t)
	p.stop(t)
	assert.Equal(t, codes.Unavailable, status.Code(check.RecvMsg(&charterv1.CheckActionResponse{})))
}
