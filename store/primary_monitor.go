package store

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/charter-governance/charter/store/internal/pg"
)

const (
	// probeTimeout is how long the database may be silent before it counts as away.
	probeTimeout = 3 * time.Second
	// closeTimeout is how long a broken connection may take to close, and so hold a slot in its pool. Left to pgx it is 15 s.
	closeTimeout = time.Second
	// sharedAddressTries is how often a connection tries an address that has led to a standby before.
	sharedAddressTries = 4
)

const errAway = pg.TransientError("the database is away")

// primaryMonitor finds the primary among the URL's hosts, and closes every pooled connection when
// it stops answering. A dead network gives no error, only silence, so without this each query would
// wait out a timeout of its own.
type primaryMonitor struct {
	// writable refuses a read-only database too.
	writable   bool
	sawStandby atomic.Bool

	mu       sync.Mutex
	settings settings
	// up is cancelled when the primary is lost, which closes every socket.
	up     context.Context
	cancel context.CancelCauseFunc
	// current is where the probe last found the primary. Pools connect there alone, and so wait on no dead host.
	current host
	// Of the addresses of a host's name, lead is the primary's while the probe has found it. Each failed probe adds a turn.
	lead  string
	turns int

	// conn is in no pool, so that a busy replica is not taken for an absent database.
	probing sync.Mutex
	conn    *pgconn.PgConn
	// hosts starts with the one to try. One that fails goes last, so a silent host cannot use up every probe's time.
	hosts []host
}

// host is the ways to scope one of the URL's hosts, such as with TLS and without.
type host []*pgconn.FallbackConfig

func hostsOf(config *pgconn.Config) []host {
	hosts := []host{{{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}}}
	for _, way := range config.Fallbacks {
		if last := &hosts[len(hosts)-1]; way.Host == (*last)[0].Host && way.Port == (*last)[0].Port {
			*last = append(*last, way)
		} else {
			hosts = append(hosts, host{way})
		}
	}
	return hosts
}

// configFor returns the way to connect to a host, which gives only a connection to a primary: one name or address
// may stand for several machines. It needs m.mu.
func (m *primaryMonitor) configFor(h host) *pgconn.Config {
	config := m.settings.conn().Copy()
	if m.sawStandby.Load() {
		h = slices.Repeat(h, sharedAddressTries)
	}
	config.Host, config.Port, config.TLSConfig, config.Fallbacks = h[0].Host, h[0].Port, h[0].TLSConfig, h[1:]
	lookUp, validate, lead, turns := config.LookupFunc, config.ValidateConnect, m.lead, m.turns
	config.LookupFunc = func(ctx context.Context, name string) ([]string, error) {
		addresses, err := lookUp(ctx, name)
		return inTurn(addresses, lead, turns), err
	}
	config.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		err := requirePrimary(ctx, conn, m.writable)
		if isNotPrimary(err) {
			m.sawStandby.Store(true)
		}
		if err != nil || validate == nil {
			return err
		}
		return validate(ctx, conn)
	}
	return config
}

// inTurn starts a name's addresses with the primary's or, failing that, with each in turn, so that a silent one cannot use up every probe's time.
func inTurn(addresses []string, lead string, turns int) []string {
	first := slices.Index(addresses, lead)
	if first < 0 {
		first = turns % max(len(addresses), 1)
	}
	return slices.Concat(addresses[first:], addresses[:first])
}

func newPrimaryMonitor(settings settings, writable bool) *primaryMonitor {
	m := &primaryMonitor{writable: writable, settings: settings, hosts: hostsOf(settings.conn())}
	m.current = m.hosts[0]
	m.up, m.cancel = context.WithCancelCause(context.Background())
	return m
}

// markDown fails every query in flight, and every new one until markUp.
func (m *primaryMonitor) markDown() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cancel(errAway)
}

func (m *primaryMonitor) markUp() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.up.Err() != nil {
		m.up, m.cancel = context.WithCancelCause(context.Background())
	}
}

// switchTo closes every connection to the old primary, if the primary is now another host.
func (m *primaryMonitor) switchTo(primary host) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if was := m.current[0]; was.Host != primary[0].Host || was.Port != primary[0].Port {
		m.cancel(errAway)
		m.up, m.cancel = context.WithCancelCause(context.Background())
	}
	m.current = primary
}

func (m *primaryMonitor) currentSettings() settings {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.settings
}

// adopt takes over the settings of a monitor that has just found the primary, and leaves it the old probe to close.
func (m *primaryMonitor) adopt(other *primaryMonitor) {
	m.probing.Lock()
	defer m.probing.Unlock()
	m.conn, other.conn, m.hosts = other.conn, m.conn, other.hosts
	m.mu.Lock()
	m.settings, m.lead = other.settings, other.lead
	m.mu.Unlock()
	m.switchTo(m.hosts[0])
}

// attach makes a pool connect to the current primary, and lose its connections when that is lost.
func (m *primaryMonitor) attach(config *pgxpool.Config) {
	config.BeforeConnect = func(_ context.Context, conn *pgx.ConnConfig) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		conn.Config = *m.configFor(m.current)
		conn.DialFunc = monitoredDialer(m.up, conn.DialFunc)
		return context.Cause(m.up)
	}
	config.BeforeClose = func(conn *pgx.Conn) {
		if socket := conn.PgConn().Conn(); conn.IsClosed() {
			time.AfterFunc(closeTimeout, func() { _ = socket.Close() })
		}
	}
}

// monitoredDialer serves one connection. A broken one dials its host again to cancel its query, and holds
// its slot in the pool meanwhile. That dial must fail once the host is lost, even if another has taken over.
func monitoredDialer(up context.Context, dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(up, cancel)()
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return monitoredConn{Conn: conn, stopMonitoring: context.AfterFunc(up, func() { _ = conn.Close() })}, nil
	}
}

type monitoredConn struct {
	net.Conn
	stopMonitoring func() bool
}

func (c monitoredConn) Close() error {
	c.stopMonitoring()
	return c.Conn.Close()
}

// Ping reports whether the database answers promptly. From a Ping that fails until one that
// succeeds, all other use of the Store fails at once, including what is in flight or queued.
func (s *Store) Ping(ctx context.Context) error {
	bounded, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err := s.primary.probe(bounded)
	if err != nil && bounded.Err() == nil {
		// It may be only that the database has restarted. Then the idle connections are dead too.
		s.resetPools()
		err = s.primary.probe(bounded)
		s.resetPools() // If another host answered, so are any opened meanwhile.
	}
	switch {
	case err == nil:
		s.primary.markUp()
	case ctx.Err() == nil:
		s.primary.markDown()
		s.resetPools()
	}
	return err
}

func (s *Store) resetPools() {
	s.pool.Reset()
	s.writerPool.Reset()
}

// probe checks the primary or, if the last probe failed, looks for it among the hosts.
func (m *primaryMonitor) probe(ctx context.Context) error {
	m.probing.Lock()
	defer m.probing.Unlock()
	var failures []error
	for searching := m.conn == nil; ; {
		err := m.probeFirstHost(ctx)
		if err == nil {
			m.switchTo(m.hosts[0])
			return nil
		}
		m.hosts = append(m.hosts[1:], m.hosts[0])
		if failures = append(failures, err); !searching || len(failures) == len(m.hosts) || ctx.Err() != nil {
			return errors.Join(failures...)
		}
	}
}

func (m *primaryMonitor) probeFirstHost(ctx context.Context) (err error) {
	if m.conn == nil {
		return m.connectProbe(ctx)
	}
	if err = requirePrimary(ctx, m.conn, m.writable); err != nil {
		_ = m.conn.Conn().Close() // Skip the closing handshake, which a dead host would never answer.
		m.conn = nil
	}
	return err
}

func (m *primaryMonitor) connectProbe(ctx context.Context) (err error) {
	connect := func() {
		m.mu.Lock()
		config := m.configFor(m.hosts[0])
		m.mu.Unlock()
		m.conn, err = pgconn.ConnectConfig(ctx, config)
	}
	triesOnce := !m.sawStandby.Load()
	if connect(); triesOnce && isNotPrimary(err) {
		connect()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		m.lead, m.turns = "", m.turns+1
		return err
	}
	m.lead, _, _ = net.SplitHostPort(m.conn.Conn().RemoteAddr().String()) // A Unix socket has none.
	return nil
}

func (m *primaryMonitor) close() {
	m.markDown()
	m.probing.Lock()
	defer m.probing.Unlock()
	if m.conn != nil {
		_ = m.conn.Close(context.Background())
		m.conn = nil
	}
}
