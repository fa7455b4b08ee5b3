package store

import (
	"context"
	"errors"
	"net"
	"sync"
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
)

const errAway = pg.TransientError("the database is away")

var errStandby = errors.New("the database is a standby, whose answers could be stale")

// primaryMonitor finds the primary among the URL's hosts, and closes every pooled connection when
// it stops answering. A dead network gives no error, only silence, so without this each query would
// wait out a timeout of its own.
type primaryMonitor struct {
	mu sync.Mutex
	// up is cancelled when the primary is lost, which closes every socket.
	up     context.Context
	cancel context.CancelCauseFunc
	// current is where the probe last found the primary. Pools connect there alone, and so wait on no dead host.
	current host

	// conn is in no pool, so that a busy replica is not taken for an absent database.
	probing     sync.Mutex
	conn        *pgconn.PgConn
	probeConfig *pgconn.Config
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

func (h host) applyTo(config *pgconn.Config) {
	config.Host, config.Port, config.TLSConfig, config.Fallbacks = h[0].Host, h[0].Port, h[0].TLSConfig, h[1:]
}

func newPrimaryMonitor(config *pgconn.Config) *primaryMonitor {
	m := &primaryMonitor{probeConfig: config.Copy(), hosts: hostsOf(config)}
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
	if m.current[0] != primary[0] {
		m.cancel(errAway)
		m.current = primary
		m.up, m.cancel = context.WithCancelCause(context.Background())
	}
}

// attach makes a pool connect to the current primary, and lose its connections when that is lost.
func (m *primaryMonitor) attach(config *pgxpool.Config) {
	config.BeforeConnect = func(_ context.Context, conn *pgx.ConnConfig) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.current.applyTo(&conn.Config)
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
		config := m.probeConfig.Copy()
		m.hosts[0].applyTo(config)
		if m.conn, err = pgconn.ConnectConfig(ctx, config); err != nil {
			return err
		}
	}
	results, err := m.conn.Exec(ctx, `SELECT WHERE pg_is_in_recovery()`).ReadAll()
	if err == nil && results[0].CommandTag.RowsAffected() > 0 {
		err = errStandby
	}
	if err != nil {
		_ = m.conn.Conn().Close() // Skip the closing handshake, which a dead host would never answer.
		m.conn = nil
	}
	return err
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
