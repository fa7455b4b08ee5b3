package migrations_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/migrations"
	"github.com/charter-governance/charter/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

func TestFilesAreNumberedWithoutGaps(t *testing.T) {
	t.Parallel()
	names, err := filepath.Glob("*.sql")
	check(t, err)
	for i, name := range names {
		if !strings.HasPrefix(name, fmt.Sprintf("%04d_", i+1)) || !strings.HasSuffix(name, ".up.sql") {
			t.Errorf("%s should be named %04d_NAME.up.sql", name, i+1)
		}
	}
	if uint(len(names)) != migrations.Latest() {
		t.Errorf("Latest = %d, with %d files", migrations.Latest(), len(names))
	}
}

func TestReplicasStartTogether(t *testing.T) {
	t.Parallel()
	url := storetest.EmptyURL(t)
	conn := connect(t, url)
	exec(t, conn, `ALTER DATABASE `+conn.Config().Database+` SET default_transaction_isolation = serializable`)

	// No migration can run twice without an error.
	var replicas sync.WaitGroup
	for range 8 {
		replicas.Go(func() {
			from, to, err := migrations.Up(t.Context(), url)
			if err != nil || to != migrations.Latest() {
				t.Errorf("Up = %d, %d, %v", from, to, err)
			}
		})
	}
	replicas.Wait()
	if count(t, conn, `pg_index WHERE NOT indisvalid`) != 0 {
		t.Error("an index was left invalid")
	}
}

func TestSteps(t *testing.T) {
	t.Parallel()
	url := storetest.EmptyURL(t)
	sql := set(`CREATE TABLE charter.a ()`, `CREATE TABLE charter.b ()`, `DROP TABLE charter.a, charter.b`)
	for _, step := range []struct{ target, from, to uint }{{1, 0, 1}, {3, 1, 3}, {3, 3, 3}, {2, 3, 3}} {
		if from, to, err := migrations.UpFrom(t.Context(), url, sql, step.target, quiet); from != step.from || to != step.to || err != nil {
			t.Errorf("%+v: got %d, %d, %v", step, from, to, err)
		}
	}
	_, _, err := migrations.UpTo(t.Context(), url, migrations.Latest()+1)
	wantError(t, err, "there is no schema version")
}

func TestAFailedMigrationLeavesNothingOfItself(t *testing.T) {
	t.Parallel()
	url := storetest.EmptyURL(t)
	sql := set(`CREATE TABLE charter.a (n int)`, "CREATE INDEX CONCURRENTLY a_n\nON charter.a (n);\nCREATE TABLE charter.b (); -- é\nSELECT nonsense")
	_, to, err := migrations.UpFrom(t.Context(), url, sql, 2, quiet)
	wantError(t, err, `migration 2, line 4: ERROR: column "nonsense"`)
	conn := connect(t, url)
	if to != 1 || count(t, conn, `charter.schema_migrations WHERE version = 1`) != 1 || count(t, conn, `pg_tables WHERE tablename IN ('a', 'b')`) != 1 {
		t.Errorf("at version %d, want the first migration and none of the second's tables", to)
	}
}

func TestConnectionLostHalfway(t *testing.T) {
	t.Parallel()
	url := storetest.EmptyURL(t)
	_, _, err := migrations.UpFrom(t.Context(), url, set(`CREATE SCHEMA audit`, `SELECT pg_terminate_backend(pg_backend_pid())`), 2, quiet)
	wantError(t, err, "migration 2")
	if from, _, err := migrations.Up(t.Context(), url); from != 1 || err != nil {
		t.Errorf("afterwards, Up began from %d: %v", from, err)
	}
}

func TestCurrentSchemaNeedsNoLockAndNoRights(t *testing.T) {
	t.Parallel()
	url := storetest.URL(t)
	conn := connect(t, url)
	role := "reader_" + strings.ToLower(rand.Text())
	exec(t, conn, fmt.Sprintf(`CREATE ROLE %[1]s; GRANT %[1]s TO %[3]q;
		GRANT USAGE ON SCHEMA charter TO %[1]s; GRANT SELECT ON charter.schema_migrations TO %[1]s;
		ALTER DATABASE %[2]s SET role = %[1]s; SELECT pg_advisory_lock(x'63686172746572'::bigint)`, role, conn.Config().Database, conn.Config().User))
	defer exec(t, conn, fmt.Sprintf(`ALTER DATABASE %[2]s RESET role; DROP OWNED BY %[1]s; DROP ROLE %[1]s`, role, conn.Config().Database))
	if count(t, connect(t, url), `pg_roles WHERE rolname = current_user AND rolname = '`+role+`'`) != 1 {
		t.Fatal("new connections do not take the limited role")
	}

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if from, to, err := migrations.Up(ctx, url); from != migrations.Latest() || to != from || err != nil {
		t.Errorf("Up = %d, %d, %v", from, to, err)
	}
}

func TestUnsafeSchemasAreRefused(t *testing.T) {
	t.Parallel()
	url := storetest.URL(t)
	conn := connect(t, url)
	exec(t, conn, `UPDATE charter.schema_migrations SET dirty = true`)
	_, _, err := migrations.Up(t.Context(), url)
	wantError(t, err, "half applied")

	exec(t, conn, `UPDATE charter.schema_migrations SET dirty = false, version = 9000`)
	_, _, err = migrations.Up(t.Context(), url)
	var newer *migrations.NewerSchemaError
	if !errors.As(err, &newer) || *newer != (migrations.NewerSchemaError{Database: 9000, Known: migrations.Latest()}) {
		t.Errorf("error = %v, want a NewerSchemaError", err)
	}
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	t.Parallel()
	url := storetest.EmptyURL(t)
	conn := connect(t, url)
	name := conn.Config().Database + "_latin"
	exec(t, conn, `CREATE DATABASE `+name+` TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'`)
	defer exec(t, conn, `DROP DATABASE `+name+` WITH (FORCE)`)
	_, _, err := migrations.Up(t.Context(), strings.Replace(url, conn.Config().Database, name, 1))
	wantError(t, err, "encoding is LATIN1")
}

func TestErrorsHideThePassword(t *testing.T) {
	t.Parallel()
	nowhere := t.TempDir()
	for _, url := range []string{
		"postgres://u:secret@/db?host=" + nowhere,
		"postgres://u@/db?password=secret&host=" + nowhere,
		"postgres://u:secret%zz@/db?host=" + nowhere,
		"postgres://u@/db?password=secret&sslmode=wrong&host=" + nowhere,
		"host=" + nowhere + " password = 'secret",
	} {
		if _, _, err := migrations.Up(t.Context(), url); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: error = %v", url, err)
		}
	}
}

func quiet(string) {}

func set(statements ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i, sql := range statements {
		files[fmt.Sprintf("%04d_step.up.sql", i+1)] = &fstest.MapFile{Data: []byte(sql)}
	}
	return files
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { conn.Close(context.WithoutCancel(t.Context())) })
	return conn
}

func exec(t *testing.T, conn *pgx.Conn, sql string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql)
	check(t, err)
}

func count(t *testing.T, conn *pgx.Conn, from string) (rows int) {
	t.Helper()
	check(t, conn.QueryRow(t.Context(), `SELECT count(*) FROM `+from).Scan(&rows))
	return rows
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want it to contain %q", err, want)
	}
}
