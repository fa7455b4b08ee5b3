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
)

const (
	// probeTimeout is how long the database may be silent before it counts as away.
	probeTimeout = 3 * time.Second
	// farewellTimeout is how long a broken connection may keep its place in a pool. Left to pgx it is 15 s.
	farewellTimeout = time.Second
)

var (
	errAway    = errors.New("the database is away")
	errStandby = errors.New("the database is a standby, whose answers could be stale")
)

// link is the fate that all pooled connections share. A dead network gives no error, only silence,
// so each query would wait out a timeout of its own. Instead one probe finds out, and cuts them all.
type link struct {
	mu sync.Mutex
	// alive ends when the link is cut, and every socket is closed with it.
	alive context.Context
	end   context.CancelCauseFunc
	// found is where the probe last met the primary. Pools connect there alone, and so wait on no dead host.
	found host

	// probe is in no pool, so that a busy replica is not taken for an absent database.
	probing     sync.Mutex
	probe       *pgconn.PgConn
	probeConfig *pgconn.Config
	// hosts starts with the one to try. One that fails goes last, so a silent host cannot use up every probe's time.
	hosts []host
}

// host is the ways to reach one of the URL's hosts, such as with TLS and without.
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

func (h host) aim(config *pgconn.Config) {
	config.Host, config.Port, config.TLSConfig, config.Fallbacks = h[0].Host, h[0].Port, h[0].TLSConfig, h[1:]
}

func newLink(config *pgconn.Config) *link {
	l := &link{probeConfig: config.Copy(), hosts: hostsOf(config)}
	l.found = l.hosts[0]
	l.alive, l.end = context.WithCancelCause(context.Background())
	return l
}

// cut fails every query in flight, and every new one until restore.
func (l *link) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.end(errAway)
}

func (l *link) restore() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.alive.Err() != nil {
		l.alive, l.end = context.WithCancelCause(context.Background())
	}
}

// moveTo cuts every connection to the old primary, if the primary is now another host.
func (l *link) moveTo(primary host) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.found[0] != primary[0] {
		l.end(errAway)
		l.found = primary
		l.alive, l.end = context.WithCancelCause(context.Background())
	}
}

// tie makes the connections of a pool share the link's fate.
func (l *link) tie(config *pgxpool.Config) {
	config.BeforeConnect = func(_ context.Context, conn *pgx.ConnConfig) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.found.aim(&conn.Config)
		conn.DialFunc = tiedDialer(l.alive, conn.DialFunc)
		return context.Cause(l.alive)
	}
	config.BeforeClose = func(conn *pgx.Conn) {
		if socket := conn.PgConn().Conn(); conn.IsClosed() {
			time.AfterFunc(farewellTimeout, func() { _ = socket.Close() })
		}
	}
}

// tiedDialer serves one connection. A broken one dials its host again to cancel its query, and keeps
// its place in the pool meanwhile; that must fail once it is cut, though the link is up on another host.
func tiedDialer(alive context.Context, dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(alive, cancel)()
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return tiedConn{Conn: conn, untie: context.AfterFunc(alive, func() { _ = conn.Close() })}, nil
	}
}

type tiedConn struct {
	net.Conn
	untie func() bool
}

func (c tiedConn) Close() error {
	c.untie()
	return c.Conn.Close()
}

// Ping reports whether the database answers promptly. From a Ping that fails until one that
// succeeds, all other use of the Store fails at once, including what is in flight or queued.
func (s *Store) Ping(ctx context.Context) error {
	bounded, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err := s.link.ask(bounded)
	if err != nil && bounded.Err() == nil {
		// It may be only that the database has restarted. Then the idle connections are dead too.
		s.resetPools()
		err = s.link.ask(bounded)
		s.resetPools() // If another host answered, so are any opened meanwhile.
	}
	switch {
	case err == nil:
		s.link.restore()
	case ctx.Err() == nil:
		s.link.cut()
		s.resetPools()
	}
	return err
}

// ask probes the primary or, if the last probe failed, looks for it among the hosts.
func (l *link) ask(ctx context.Context) error {
	l.probing.Lock()
	defer l.probing.Unlock()
	var failures []error
	for searching := l.probe == nil; ; {
		err := l.askFirstHost(ctx)
		if err == nil {
			l.moveTo(l.hosts[0])
			return nil
		}
		l.hosts = append(l.hosts[1:], l.hosts[0])
		if failures = append(failures, err); !searching || len(failures) == len(l.hosts) || ctx.Err() != nil {
			return errors.Join(failures...)
		}
	}
}

func (l *link) askFirstHost(ctx context.Context) (err error) {
	if l.probe == nil {
		config := l.probeConfig.Copy()
		l.hosts[0].aim(config)
		if l.probe, err = pgconn.ConnectConfig(ctx, config); err != nil {
			return err
		}
	}
	results, err := l.probe.Exec(ctx, `SELECT WHERE pg_is_in_recovery()`).ReadAll()
	if err == nil && results[0].CommandTag.RowsAffected() > 0 {
		err = errStandby
	}
	if err != nil {
		_ = l.probe.Conn().Close() // With no farewell, which a dead link would never answer.
		l.probe = nil
	}
	return err
}

func (l *link) close() {
	l.cut()
	l.probing.Lock()
	defer l.probing.Unlock()
	if l.probe != nil {
		_ = l.probe.Close(context.Background())
		l.probe = nil
	}
}
