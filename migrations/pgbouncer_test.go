package migrations_test

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/charter-governance/charter/store/storetest"
)

func TestThroughPgBouncer(t *testing.T) {
	t.Parallel()
	url := startPgBouncer(t, storetest.EmptyURL(t))
	raceUp(t, url)
}

// startPgBouncer pools two connections to a database, in transaction mode.
func startPgBouncer(t *testing.T, databaseURL string) string {
	t.Helper()
	program, err := osexec.LookPath("pgbouncer")
	if err != nil {
		if program, err = osexec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			t.Skip("PgBouncer is not installed")
		}
	}
	target, err := pgconn.ParseConfig(databaseURL)
	check(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := free.Addr().(*net.TCPAddr)
	relayPort := relay(t, target)
	check(t, free.Close())

	config := filepath.Join(t.TempDir(), "pgbouncer.ini")
	check(t, os.WriteFile(config, fmt.Appendf(nil, `[databases]
pooled = host=127.0.0.1 port=%d dbname=%s user=%s password='%s'
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
`, relayPort, target.Database, target.User, cmp.Or(target.Password, "unused"), address.Port), 0o600))
	args := []string{config}
	if os.Geteuid() == 0 {
		args = []string{"-u", "nobody", config}
	}
	cmd := osexec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = t.Output()
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })

	for giveUp, retry := time.After(30*time.Second), time.Tick(10*time.Millisecond); ; {
		if conn, err := net.Dial("tcp", address.String()); err == nil {
			conn.Close()
			return "postgres://any@127.0.0.1:" + strconv.Itoa(address.Port) + "/pooled?sslmode=disable"
		}
		select {
		case <-giveUp:
			t.Fatal("PgBouncer did not start")
		case <-retry:
		}
	}
}

// relay offers the database on a loopback port, since PgBouncer may run as a user who cannot reach its socket.
func relay(t *testing.T, target *pgconn.Config) (port int) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial(pgconn.NetworkAddress(target.Host, target.Port))
			if err != nil {
				client.Close()
				continue
			}
			go pipe(client, server)
			go pipe(server, client)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}
