package migrations_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/migrations"
	"github.com/charter-governance/charter/store/storetest"
)

// background is a migration that is under way.
type background struct {
	lines  chan string
	done   chan error
	cancel context.CancelFunc
}

func startMigrating(t *testing.T, url string, sql fstest.MapFS) background {
	ctx, cancel := context.WithCancel(t.Context())
	b := background{lines: make(chan string, 1000), done: make(chan error, 1), cancel: cancel}
	go func() {
		_, _, err := migrations.UpFrom(ctx, url, sql, uint(len(sql)), func(line string) { b.lines <- line })
		close(b.lines)
		b.done <- err
	}()
	return b
}

func (b background) await(t *testing.T, want string) {
	t.Helper()
	for line := range b.lines {
		if strings.Contains(line, want) {
			return
		}
	}
	t.Fatalf("the migration ended without showing %q: %v", want, <-b.done)
}

// busyTable applies the first of the migrations, which makes charter.a, and returns a connection whose open transaction has written to it.
func busyTable(t *testing.T, second string) (url string, sql fstest.MapFS, holder *pgx.Conn) {
	url, sql = storetest.EmptyURL(t), set(`CREATE TABLE charter.a (n int)`, second)
	_, _, err := migrations.UpFrom(t.Context(), url, sql, 1, func(line string) { t.Errorf("a new database showed %q", line) })
	require.NoError(t, err)
	holder = connect(t, url)
	exec(t, holder, `BEGIN; INSERT INTO charter.a VALUES (1)`)
	return url, sql, holder
}

const twoIndexes = "CREATE INDEX CONCURRENTLY a_up ON charter.a (n);\nCREATE UNIQUE INDEX CONCURRENTLY a_down ON charter.a (n DESC);"

func TestWritersPassAMigrationThatWaitsForALock(t *testing.T) {
	t.Parallel()
	url, sql, holder := busyTable(t, `ALTER TABLE charter.a ADD COLUMN added int`)
	migration := startMigrating(t, url, sql)
	migration.await(t, fmt.Sprintf("in use (the oldest user is process %d)", holder.PgConn().PID()))
	exec(t, connect(t, url), `INSERT INTO charter.a VALUES (2)`) // This would queue behind a migration that kept waiting.

	exec(t, holder, `COMMIT`)
	migration.await(t, "migration 2 of 2 (step): done in")
	require.NoError(t, <-migration.done)
	require.Equal(t, 2, count(t, holder, `charter.a WHERE added IS NULL`))
}

func TestIndexesAreBuiltBesideWritersAndOtherMigrators(t *testing.T) {
	t.Parallel()
	url, sql, holder := busyTable(t, twoIndexes)
	writer := connect(t, url)
	exec(t, writer, fmt.Sprintf(`ALTER DATABASE %[1]s SET statement_timeout = '1500ms'; ALTER DATABASE %[1]s SET idle_in_transaction_session_timeout = '1500ms'`,
		writer.Config().Database))
	first := startMigrating(t, url, sql)
	first.await(t, fmt.Sprintf("building index 1 of 2, a_up (waiting for writers before build, process %d)", holder.PgConn().PID()))
	second := startMigrating(t, url, sql)
	second.await(t, "waiting for another process that is migrating")
	exec(t, writer, `INSERT INTO charter.a VALUES (2)`)

	exec(t, holder, `COMMIT`)
	require.NoError(t, <-first.done)
	require.NoError(t, <-second.done)
	require.Equal(t, 2, count(t, holder, `pg_index WHERE indrelid = 'charter.a'::regclass AND indisvalid`))
}

func TestAnInterruptedBuildIsResumed(t *testing.T) {
	t.Parallel()
	url, sql, holder := busyTable(t, twoIndexes)
	interrupted := startMigrating(t, url, sql)
	interrupted.await(t, "building index 1 of 2")
	interrupted.cancel()
	require.ErrorIs(t, <-interrupted.done, context.Canceled)
	require.Equal(t, 1, count(t, holder, `pg_index WHERE NOT indisvalid`))

	// The second index fails, and is left invalid in its turn.
	exec(t, holder, `INSERT INTO charter.a VALUES (1); COMMIT`)
	wantError(t, <-startMigrating(t, url, sql).done, "migration 2: build index a_down: ERROR: could not create unique index")
	var built uint32
	require.NoError(t, holder.QueryRow(t.Context(), `SELECT 'charter.a_up'::regclass::oid`).Scan(&built))

	exec(t, holder, `DELETE FROM charter.a`)
	require.NoError(t, <-startMigrating(t, url, sql).done)
	require.Equal(t, 2, count(t, holder, `pg_index WHERE indrelid = 'charter.a'::regclass AND indisvalid`))
	require.Equal(t, 1, count(t, holder, fmt.Sprintf(`pg_class WHERE oid = %d`, built)), "the finished index was built again")
}

func TestABuildThatOutlivedItsClientIsAwaited(t *testing.T) {
	t.Parallel()
	url, sql, holder := busyTable(t, twoIndexes)
	orphan, ended := connect(t, url), make(chan error, 1)
	go func() {
		_, err := orphan.Exec(t.Context(), `CREATE INDEX CONCURRENTLY a_up ON charter.a (n)`)
		ended <- err
	}()
	for watcher := connect(t, url); count(t, watcher, `pg_class WHERE relname = 'a_up'`) == 0; {
		require.Empty(t, ended)
	}
	migration := startMigrating(t, url, sql)
	migration.await(t, "waiting for another process that is migrating (waiting for writers")
	exec(t, holder, `COMMIT`)
	require.NoError(t, <-ended)
	require.NoError(t, <-migration.done)
}

// A build is skipped when an index of its name exists, so that it can be resumed.
func TestConcurrentIndexesHaveNewNames(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("*.sql")
	require.NoError(t, err)
	createIndex, taken := regexp.MustCompile(`CREATE (?:UNIQUE )?INDEX (CONCURRENTLY )?(\w+)`), map[string]bool{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range createIndex.FindAllStringSubmatch(string(text), -1) {
			require.False(t, match[1] != "" && taken[match[2]], "%s reuses the name %s", file, match[2])
			taken[match[2]] = true
		}
	}
}
