package backup_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/migrations"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/backup"
	"github.com/charter-governance/charter/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

func quiet(string, int64, int64) {}

func nothing() error { return nil }

var plainSteps = backup.Steps{Progress: quiet, Show: func(string) {}, BeforeCommit: nothing, Verify: nothing}

func take(t *testing.T, url string, progress backup.Progress) []byte {
	t.Helper()
	snapshot, err := backup.Begin(t.Context(), url)
	require.NoError(t, err)
	defer snapshot.Close()
	var file bytes.Buffer
	require.NoError(t, snapshot.Write(t.Context(), &file, map[string][]byte{"signing.key": []byte("key")}, progress))
	return file.Bytes()
}

func open(t *testing.T, data []byte) (*backup.Archive, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "charter.backup")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	archive, err := backup.Open(t.Context(), path)
	if err == nil {
		t.Cleanup(archive.Close)
	}
	return archive, err
}

func restore(t *testing.T, data []byte, url string, steps backup.Steps) error {
	t.Helper()
	archive, err := open(t, data)
	require.NoError(t, err)
	return archive.Restore(t.Context(), url, steps)
}

func column(t *testing.T, url, sql string) []string {
	t.Helper()
	return servertest.Column[string](t, &servertest.Server{DatabaseURL: url}, sql)
}

// contents returns every row of every table but for the epochs, which a restore renews.
func contents(t *testing.T, url string) []string {
	t.Helper()
	return column(t, url, `
		SELECT relname || regexp_replace(query_to_xml(format('SELECT to_json(t)::text COLLATE "C" AS r FROM charter.%I AS t ORDER BY 1', relname), true, false, '')::text,
		                                 '"epoch":-?\d+', '', 'g')
		FROM pg_class WHERE relnamespace = 'charter'::regnamespace AND relkind = 'r' ORDER BY relname`)
}

func TestABackupIsOneMomentAndComesBackExactly(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	_, err := s.Session(t).Check(t.Context(), servertest.Bash("printf 'a\\tb\\\\N\r\n\\.\n' # naïve 日本語"))
	require.NoError(t, err)
	_, err = s.SQL(t).Exec(t.Context(), `DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET DateStyle = ''SQL, DMY''', current_database()); END $$`)
	require.NoError(t, err)
	before := contents(t, s.DatabaseURL)

	meanwhile := sync.OnceFunc(func() { s.Session(t) })
	data := take(t, s.DatabaseURL, func(string, int64, int64) { meanwhile() })
	require.NotEqual(t, before, contents(t, s.DatabaseURL))
	for _, url := range []string{storetest.EmptyURL(t), storetest.URL(t)} {
		require.NoError(t, restore(t, data, url, plainSteps))
		assert.Equal(t, before, contents(t, url))
		assert.Empty(t, column(t, url, `SELECT tgname::text FROM pg_trigger WHERE tgenabled = 'D'`))
		require.ErrorIs(t, restore(t, data, url, plainSteps), backup.ErrNotEmpty)
		assert.Equal(t, before, contents(t, url))
	}
}

// A sequence, or a table elsewhere, would need its own place in the file.
func TestTheSchemaHoldsNothingThatABackupLeavesOut(t *testing.T) {
	t.Parallel()
	assert.Empty(t, column(t, storetest.URL(t), `
		SELECT relname::text FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
		WHERE nspname IN ('charter', 'audit', 'public') AND (relkind IN ('S', 'm') OR relkind = 'r' AND nspname <> 'charter')`))
}

func TestNoDamageGoesUnnoticed(t *testing.T) {
	t.Parallel()
	data := take(t, servertest.Start(t).DatabaseURL, quiet)
	_, err := open(t, data)
	require.NoError(t, err)
	for at := 0; at < len(data); at += len(data)/150 + 1 {
		_, err := open(t, data[:at])
		require.Error(t, err, "cut at %d", at)
		flipped := slices.Clone(data)
		flipped[at] ^= 0x10
		_, err = open(t, flipped)
		require.Error(t, err, "changed at %d", at)
	}
	_, err = open(t, []byte("PGDMP\x01"))
	assert.ErrorContains(t, err, "pg_restore")
}

func TestAFailedRestoreLeavesTheDatabaseAsItWas(t *testing.T) {
	t.Parallel()
	data, failure := take(t, servertest.Start(t).DatabaseURL, quiet), errors.New("drill")
	early, late := plainSteps, plainSteps
	early.BeforeCommit, late.Verify = func() error { return failure }, func() error { return failure }
	blank, migrated := storetest.EmptyURL(t), storetest.URL(t)
	before := column(t, migrated, `SELECT fleet || seq FROM charter.heads`)
	for _, steps := range []backup.Steps{early, late} {
		require.Equal(t, failure, restore(t, data, blank, steps))
		assert.Empty(t, column(t, blank, `SELECT nspname::text FROM pg_namespace WHERE nspname IN ('charter', 'audit')`))
		require.Equal(t, failure, restore(t, data, migrated, steps))
		assert.Equal(t, before, column(t, migrated, `SELECT fleet || seq FROM charter.heads UNION ALL SELECT name FROM charter.principals`))
	}
	(&servertest.Server{DatabaseURL: migrated}).Replica(t).Session(t)

	column(t, blank, `CREATE SCHEMA audit`)
	require.ErrorContains(t, restore(t, data, blank, plainSteps), "schema audit that is not Charter's")
	assert.Len(t, column(t, blank, `SELECT nspname::text FROM pg_namespace WHERE nspname = 'audit'`), 1)
}

func TestAnOlderSchemaIsMigratedAndANewerOneRefused(t *testing.T) {
	t.Parallel()
	old := storetest.EmptyURL(t)
	_, _, err := migrations.UpTo(t.Context(), old, 8)
	require.NoError(t, err)
	column(t, old, `INSERT INTO charter.blobs VALUES ('sha256:x', '\x00ff')`)
	data := take(t, old, quiet)
	assert.Equal(t, []string{"8"}, column(t, old, `SELECT version::text FROM charter.schema_migrations`), "a backup changes nothing")

	require.ErrorContains(t, restore(t, data, storetest.URL(t), plainSteps), "restore into one with no schema")
	url := storetest.EmptyURL(t)
	require.NoError(t, restore(t, data, url, plainSteps))
	assert.Equal(t, []string{"00ff"}, column(t, url, `SELECT encode(data, 'hex') FROM charter.blobs`))
	from, _, err := migrations.Up(t.Context(), url)
	require.NoError(t, err)
	assert.Equal(t, migrations.Latest(), from)

	column(t, url, `UPDATE charter.schema_migrations SET version = version + 1`)
	_, err = backup.Begin(t.Context(), url)
	assert.ErrorContains(t, err, "upgrade Charter")
}
