package migrations

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/golang-migrate/migrate/v4/database"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// lockKey is "charter" in ASCII.
const lockKey int64 = 0x63686172746572

// driver runs golang-migrate inside one transaction. The stock drivers hold a
// session lock, which a transaction pooler loses, and commit a dirty mark,
// which a crash leaves for a person to clear.
type driver struct {
	ctx     context.Context // database.Driver's methods take none
	tx      pgx.Tx
	running int // the version being applied
}

// waitForTurn takes the migration lock until the transaction ends.
func (d *driver) waitForTurn() error {
	// Timeouts that suit the server's queries would cut short a migration, or the wait for one.
	_, err := d.tx.Exec(d.ctx, fmt.Sprintf(
		`SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(%d)`, lockKey))
	if err != nil {
		return fmt.Errorf("wait for the migration lock: %w", err)
	}
	return nil
}

// cleanVersion returns the schema's version, 0 for an empty database, and refuses one that is unsafe to use.
func (d *driver) cleanVersion(known uint) (uint, error) {
	stored, dirty, err := d.Version()
	version := uint(max(stored, 0))
	switch {
	case err != nil:
		return 0, fmt.Errorf("read the schema's version: %w", err)
	case version > known:
		return version, &NewerSchemaError{Database: version, Known: known}
	case dirty:
		return version, fmt.Errorf("another tool left schema version %d half applied: repair it, then clear charter.schema_migrations.dirty", version)
	}
	return version, nil
}

func (d *driver) createVersionTable() error {
	exists, err := d.hasVersionTable()
	if err != nil {
		return err
	}
	if exists {
		return nil
	}
	_, err = d.tx.Exec(d.ctx, `
		CREATE SCHEMA IF NOT EXISTS charter;
		CREATE TABLE charter.schema_migrations (version bigint PRIMARY KEY, dirty boolean NOT NULL)`)
	if err != nil {
		return fmt.Errorf("create schema charter: %w", err)
	}
	return nil
}

// hasVersionTable reads the catalog, because to_regclass may answer from a cache filled before the lock was granted.
func (d *driver) hasVersionTable() (exists bool, err error) {
	err = d.tx.QueryRow(d.ctx, `
		SELECT EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'charter' AND tablename = 'schema_migrations')`).Scan(&exists)
	return exists, err
}

func (d *driver) Version() (version int, dirty bool, err error) {
	exists, err := d.hasVersionTable()
	if err != nil {
		return database.NilVersion, false, err
	}
	if !exists {
		return database.NilVersion, false, nil
	}
	err = d.tx.QueryRow(d.ctx, `SELECT version, dirty FROM charter.schema_migrations`).Scan(&version, &dirty)
	if errors.Is(err, pgx.ErrNoRows) {
		return database.NilVersion, false, nil
	}
	return version, dirty, err
}

func (d *driver) SetVersion(version int, dirty bool) error {
	d.running = version
	_, err := d.tx.Exec(d.ctx, fmt.Sprintf(
		`DELETE FROM charter.schema_migrations; INSERT INTO charter.schema_migrations VALUES (%d, %t)`, version, dirty))
	return err
}

func (d *driver) Run(migration io.Reader) error {
	sql, err := io.ReadAll(migration)
	if err != nil {
		return err
	}
	if _, err := d.tx.Exec(d.ctx, string(sql)); err != nil {
		return fmt.Errorf("migration %d%s: %w", d.running, lineOf(err, string(sql)), err)
	}
	return nil
}

// lineOf names the line of sql that Postgres blames, if it blames one.
func lineOf(err error, sql string) string {
	var pgErr *pgconn.PgError
	characters := []rune(sql)
	if !errors.As(err, &pgErr) || pgErr.Position < 1 || int(pgErr.Position) > len(characters) {
		return ""
	}
	return fmt.Sprintf(", line %d", 1+strings.Count(string(characters[:pgErr.Position-1]), "\n"))
}

// The lock and the connection belong to the transaction, which up begins and ends.

func (d *driver) Lock() error   { return nil }
func (d *driver) Unlock() error { return nil }
func (d *driver) Close() error  { return nil }

func (d *driver) Open(string) (database.Driver, error) { return nil, errors.ErrUnsupported }
func (d *driver) Drop() error                          { return errors.ErrUnsupported }
