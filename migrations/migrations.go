// Package migrations holds Charter's schema and brings a database up to it.
//
// All pending migrations run in one transaction, so a migration must not
// contain BEGIN, COMMIT or a statement such as CREATE INDEX CONCURRENTLY.
package migrations

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/source"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

//go:embed *.sql
var files embed.FS

// NewerSchemaError reports a database that a later release has migrated.
type NewerSchemaError struct {
	Database uint // the version that the database is at
	Known    uint // the latest version that this binary knows
}

func (e *NewerSchemaError) Error() string {
	return fmt.Sprintf("the database's schema is at version %d, but this build of Charter knows only up to version %d: upgrade Charter",
		e.Database, e.Known)
}

// Latest returns the schema version that this binary works with.
func Latest() uint { return latest(files) }

// Digest identifies the text of the embedded migrations.
func Digest() string {
	hash := sha256.New()
	for _, name := range names(files) {
		text, _ := files.ReadFile(name) // embedded, so it cannot fail
		fmt.Fprintf(hash, "%s %d\n%s", name, len(text), text)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Up applies every pending migration, or none, and returns the versions before
// and after. Any number of processes may call it at once. On a current schema
// it takes no lock and needs only to read charter.schema_migrations.
func Up(ctx context.Context, databaseURL string) (from, to uint, err error) {
	return UpTo(ctx, databaseURL, Latest())
}

// UpTo is Up that stops at the given version. It never migrates down.
func UpTo(ctx context.Context, databaseURL string, version uint) (from, to uint, err error) {
	return up(ctx, databaseURL, files, version)
}

func up(ctx context.Context, databaseURL string, sql fs.FS, target uint) (from, to uint, err error) {
	known := latest(sql)
	if target > known {
		return 0, 0, fmt.Errorf("there is no schema version %d: the latest is %d", target, known)
	}
	conn, err := connect(ctx, databaseURL)
	if err != nil {
		return 0, 0, err
	}
	defer conn.Close(context.WithoutCancel(ctx))

	// Read committed, so that a read after the lock sees the last holder's work.
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		db := &driver{ctx: ctx, tx: tx}
		if from, err = db.cleanVersion(known); err != nil {
			return err
		}
		if from >= target {
			return nil
		}
		if err := db.waitForTurn(); err != nil {
			return err
		}
		if from, err = db.cleanVersion(known); err != nil {
			return err
		}
		if from >= target {
			return nil
		}
		return apply(db, sql, target)
	})
	if err != nil {
		return from, from, err
	}
	return from, max(from, target), nil
}

func apply(db *driver, sql fs.FS, target uint) error {
	if err := db.createVersionTable(); err != nil {
		return err
	}
	src, err := iofs.New(sql, ".")
	if err != nil {
		return fmt.Errorf("read migrations: %w", err)
	}
	migrator, err := migrate.NewWithInstance("iofs", src, "postgres", db)
	if err != nil {
		return err
	}
	defer migrator.Close()
	return migrator.Migrate(target)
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
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	if encoding := conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" {
		conn.Close(ctx)
		return nil, fmt.Errorf("the database's encoding is %s, but Charter needs UTF8: create it with ENCODING 'UTF8' TEMPLATE template0", encoding)
	}
	return conn, nil
}

func latest(sql fs.FS) (version uint) {
	for _, name := range names(sql) {
		if migration, err := source.Parse(name); err == nil {
			version = max(version, migration.Version)
		}
	}
	return version
}

func names(sql fs.FS) []string {
	found, _ := fs.Glob(sql, "*.sql") // fails only on a bad pattern
	return found
}
