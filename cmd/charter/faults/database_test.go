package faults_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/localpg"
	"github.com/charter-governance/charter/store/storetest"
)

// documented returns the code block of the manual that holds a text.
func documented(t *testing.T, text string) string {
	t.Helper()
	for i, block := range strings.Split(string(must(os.ReadFile("../../../docs/reference/operation.md"))(t)), "```") {
		if _, code, _ := strings.Cut(block, "\n"); i%2 == 1 && strings.Contains(code, text) {
			return code
		}
	}
	t.Fatalf("the manual has no example with %q", text)
	return ""
}

func TestTheDocumentedRoleCanServeAndNoMore(t *testing.T) {
	t.Parallel()
	owner := &servertest.Server{DatabaseURL: storetest.URL(t)}
	role, conn := "charter_server_"+strings.ToLower(rand.Text()), owner.SQL(t)
	must(conn.Exec(t.Context(), strings.ReplaceAll(documented(t, "CREATE ROLE"), "charter_server", role)))(t)
	t.Cleanup(func() {
		must(conn.Exec(context.Background(), fmt.Sprintf("DROP OWNED BY %s; DROP ROLE %[1]s", role)))(t)
	})
	must(run(t, "migrate", "--grant", role, "--database-url", owner.DatabaseURL))(t)

	b := newBridge(t, owner.DatabaseURL)
	b.target.User, b.target.Password = role, "PASSWORD"
	p := serveOn(t, t.TempDir(), b.urlAt(b.addr.String()))
	populate(t, p.Server)
	assertPopulated(t, p.Server, nil)
	assert.NotContains(t, p.log(t), "42501")

	limited := p.SQL(t)
	for _, sql := range []string{
		`ALTER TABLE charter.ledger DISABLE TRIGGER USER`, `SET session_replication_role = replica`, `UPDATE charter.ledger SET actor = ''`,
		`TRUNCATE charter.ledger`, `DROP VIEW audit.approval_history`, `CREATE TABLE charter.more ()`, `DELETE FROM charter.tokens`,
	} {
		assert.ErrorContains(t, errOf(limited.Exec(t.Context(), sql)), "SQLSTATE 42501", sql)
	}
}

func TestThroughPgBouncer(t *testing.T) {
	t.Parallel()
	direct := storetest.EmptyURL(t)
	dataDir, pooled := t.TempDir(), startPgBouncer(t, newBridge(t, direct))
	// Two start together, because a migration's lock must hold through the pooler too.
	rival := launch(t, dataDir, pooled, nil)
	p := serveOn(t, dataDir, pooled)
	rival.await(t)
	p.DatabaseURL = direct
	populate(t, p.Server)
	assertPopulated(t, p.Server, nil)

	// More callers than connections, so that statements move between backends.
	calls := everyKindOfCall(t, p)
	ended := crowd(len(calls), func(i int) error { return calls[i]() })()
	assert.Zero(t, ended[codes.Unavailable]+ended[codes.Internal], ended)
}

// startPgBouncer returns the URL of three connections that are shared by transaction.
func startPgBouncer(t *testing.T, b *bridge) string {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			t.Skip("PgBouncer is not installed")
		}
	}
	reserved := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	addr := reserved.Addr().(*net.TCPAddr)
	config := filepath.Join(t.TempDir(), "pgbouncer.ini")
	require.NoError(t, os.WriteFile(config, []byte(strings.Join([]string{
		"[databases]",
		fmt.Sprintf("* = host=127.0.0.1 port=%d user=%s password='%s'", b.addr.Port, b.target.User, cmp.Or(b.target.Password, "none")),
		"[pgbouncer]", "pool_mode = transaction", "default_pool_size = 3", "server_round_robin = 1", "auth_type = any",
		"unix_socket_dir =", "listen_addr = 127.0.0.1", fmt.Sprint("listen_port = ", addr.Port),
	}, "\n")), 0o600))
	// Not the test's context, which ends before the server has drained.
	bouncer := exec.Command(program, config)
	if os.Geteuid() == 0 {
		bouncer.Args = append(bouncer.Args, "--user", "nobody")
	}
	require.NoError(t, reserved.Close())
	require.NoError(t, bouncer.Start())
	t.Cleanup(func() { _, _ = bouncer.Process.Kill(), bouncer.Wait() })
	eventually(t, "PgBouncer listens", func() bool {
		conn, err := net.DialTCP("tcp", nil, addr)
		return err == nil && conn.Close() == nil
	})
	return b.urlAt(addr.String())
}

// privateDatabase returns the URL of an empty database on a Postgres of the same version as pg_dump.
func privateDatabase(t *testing.T) string {
	postgres := must(localpg.Start(t.Context(), localpg.Options{Dir: t.TempDir(), Disposable: true}))(t)
	t.Cleanup(postgres.Stop)
	return postgres.URL()
}

func pgDump(t *testing.T) string {
	program, err := localpg.FindProgram("pg_dump")
	if err != nil {
		t.Skipf("pg_dump is not installed: %v", err)
	}
	return program
}

func TestTheDocumentedDumpRestores(t *testing.T) {
	t.Parallel()
	path := strings.Join([]string{filepath.Dir(binary), filepath.Dir(pgDump(t)), os.Getenv("PATH")}, string(filepath.ListSeparator))
	dir, restoredURL := t.TempDir(), privateDatabase(t)
	p := serveOn(t, dir, privateDatabase(t))
	populate(t, p.Server)
	checkpoint := must(p.Admin.Audit.CreateCheckpoint(t.Context(), &charterv1.CreateCheckpointRequest{}))(t).GetCheckpoint()
	backup := exec.Command("sh", "-ec", documented(t, "pg_dump"))
	backup.Dir, backup.Env = dir, []string{"PATH=" + path, "CHARTER_DATA_DIR=" + dir, "OLD_URL=" + p.DatabaseURL, "NEW_URL=" + restoredURL}
	output, err := backup.CombinedOutput()
	require.NoError(t, err, string(output))
	lost := p.Session(t)
	later := must(p.Admin.Audit.CreateCheckpoint(t.Context(), &charterv1.CreateCheckpointRequest{}))(t).GetCheckpoint()
	p.stop(t)

	p = serveOn(t, dir, restoredURL)
	requireGap(t, p, p.Orchestrator.Session(lost.ID))
	acceptGap(t, p, restoredURL)
	verifyLedger(t, p.Server, checkpoint)
	faults := 0
	for _, reply := range replies(t, must(p.Admin.Audit.VerifyLedger(t.Context(), &charterv1.VerifyLedgerRequest{Checkpoint: later}))(t)) {
		faults += len(reply.GetFaults())
	}
	assert.Positive(t, faults, "a later checkpoint shows that history is missing")
	assertPopulated(t, p.Server, nil)
}

func TestAStandbyIsNotServedFrom(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := serveOn(t, dir, "")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "postgres/data/standby.signal"), nil, 0o600))
	require.NoError(t, must(os.FindProcess(postmaster(t, p)))(t).Signal(os.Interrupt))
	eventually(t, "Postgres is back as a standby, and is refused", func() bool {
		output, _ := run(t, "token", "recover", "--database-url", p.DatabaseURL)
		return strings.Contains(output, "the database is a standby")
	})
	eventually(t, "health is NOT_SERVING", func() bool { return !p.serving(t.Context()) })
	assert.Equal(t, codes.Unavailable, status.Code(errOf(p.Admin.Access.WhoAmI(t.Context(), &charterv1.WhoAmIRequest{}))))
}
