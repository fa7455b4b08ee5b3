// Package migrations holds Charter's schema and brings a database up to it, while replicas serve.
//
// Each migration is one transaction, so it must not contain BEGIN or COMMIT. It waits only briefly
// for a lock, and is tried again if it does not get it. It must not hold a busy table for long.
//
// A CREATE INDEX CONCURRENTLY at the start of a line is the exception: it runs before the rest of
// its file, outside the transaction, and so can use only what earlier migrations made. Its name must be new.
//
// A migration must not call md5(), and grants the server nothing: see grants.go.
package migrations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// NewerSchemaError reports a database that a later release has migrated.
type NewerSchemaError struct {
	Database uint // the version that the database is at
	Known    uint // the latest version that this binary knows
}

func (e *NewerSchemaError) Error() string {
	return fmt.Sprintf("the database's schema is at version %d, but this build of Charter knows only up to version %d: upgrade Charter",
		e.Database, e.Known)
}

// Up applies every pending migration, and returns the versions before and after. Those that it
// finished before an error stay, and the next call goes on from there. Any number of processes may
// call it at once. On a current schema it takes no lock and needs only to read charter.schema_migrations.
func Up(ctx context.Context, databaseURL string) (from, to uint, err error) {
	return UpTo(ctx, databaseURL, Latest())
}

// UpTo is Up that stops at the given version. It never migrates down.
func UpTo(ctx context.Context, databaseURL string, version uint) (from, to uint, err error) {
	return up(ctx, databaseURL, baseline{files}, version, func(string) {})
}

// UpWithProgress is Up that tells show what it is doing, a line at a time. It is silent about a new database.
func UpWithProgress(ctx context.Context, databaseURL string, show func(line string)) (from, to uint, err error) {
	return up(ctx, databaseURL, baseline{files}, Latest(), show)
}

func up(ctx context.Context, databaseURL string, sql fs.FS, target uint, show func(string)) (from, to uint, err error) {
	known := uint(len(names(sql)))
	if target > known {
		return 0, 0, fmt.Errorf("there is no schema version %d: the latest is %d", target, known)
	}
	conn, err := connect(ctx, databaseURL)
	if err != nil {
		return 0, 0, err
	}
	defer conn.Close(context.WithoutCancel(ctx))

	if from, err = cleanVersion(ctx, conn, known); err != nil {
		return from, from, err
	}
	if from == 0 {
		show = func(string) {}
	}
	r := runner{url: databaseURL, conn: conn, known: known, show: show}
	for to = from; to < target; to++ {
		next, err := read(sql, to+1)
		if err == nil {
			err = r.apply(ctx, next)
		}
		if err != nil {
			return from, to, err
		}
	}
	return from, to, nil
}

// Version returns the schema's version, which is 0 for a database that holds no Charter. It changes nothing.
func Version(ctx context.Context, databaseURL string) (uint, error) {
	conn, err := connect(ctx, databaseURL)
	if err != nil {
		return 0, err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	return cleanVersion(ctx, conn, Latest())
}

// cleanVersion returns the schema's version, 0 for an empty database, and refuses one that is unsafe to use.
func cleanVersion(ctx context.Context, conn *pgx.Conn, known uint) (version uint, _ error) {
	var exists, dirty bool
	// The catalog, because to_regclass may answer from a cache filled before the lock was granted.
	err := conn.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'charter' AND tablename = 'schema_migrations')`).Scan(&exists)
	if err == nil && exists {
		err = conn.QueryRow(ctx, `SELECT version, dirty FROM charter.schema_migrations`).Scan(&version, &dirty)
	}
	switch {
	case lacksRights(err):
		return 0, fmt.Errorf("read the schema's version: %w; as the database's owner, run: charter migrate --grant %s", err, conn.Config().User)
	case err != nil && !errors.Is(err, pgx.ErrNoRows):
		return 0, fmt.Errorf("read the schema's version: %w", err)
	case version > known:
		return version, &NewerSchemaError{Database: version, Known: known}
	case dirty:
		return version, fmt.Errorf("another tool left schema version %d half applied: repair it, then clear charter.schema_migrations.dirty", version)
	}
	return version, nil
}

func connect(ctx context.Context, databaseURL string) (*pgx.Conn, error) {
	// The pool's parser, because the server's URL may carry pool_max_conns and the like.
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		// The parser's message quotes the URL, and cannot hide a password that it failed to find.
		return nil, errors.New("the database URL is not valid: write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
			"percent-encode special characters, and check its options and the files that they name")
	}
	// A transaction pooler cannot carry prepared statements.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	// With no limit, a silent host would keep the URL's next one from being tried.
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 3*time.Second)
	config.ConnConfig.ValidateConnect = requireWritable
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	// One address may stand for several machines.
	for tries := 1; tries < 5 && errors.Is(err, errReadOnly); tries++ {
		conn, err = pgx.ConnectConfig(ctx, config.ConnConfig)
	}
	if err != nil {
		return nil, err
	}
	if encoding := conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" {
		conn.Close(ctx)
		return nil, fmt.Errorf("the database's encoding is %s, but Charter needs UTF8: create it with ENCODING 'UTF8' TEMPLATE template0", encoding)
	}
	return conn, nil
}

var errReadOnly = errors.New("the database is a standby, or is read-only")

func requireWritable(ctx context.Context, conn *pgconn.PgConn) error {
	results, err := conn.Exec(ctx, `SELECT WHERE current_setting('transaction_read_only')::boolean`).ReadAll()
	if err == nil && results[0].CommandTag.RowsAffected() > 0 {
		return errReadOnly
	}
	return err
}
