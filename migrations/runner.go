package migrations

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// lockKey is "charter" in ASCII.
	lockKey int64 = 0x63686172746572
	// lockTimeout is how long replicas can queue behind a migration that waits for a table.
	lockTimeout = "200ms"

	firstPause, longestPause = 20 * time.Millisecond, 3 * time.Second
)

var errNotOurTurn = errors.New("another process is migrating")

// runner applies migrations under a lock that belongs to a transaction. The usual libraries hold a
// session lock, which a transaction pooler loses, and commit a dirty mark, which a crash leaves for
// a person to clear.
type runner struct {
	url   string
	conn  *pgx.Conn
	known uint
	show  func(string)
}

// apply returns once m is applied, by this process or another.
func (r runner) apply(ctx context.Context, m migration) error {
	progress := startProgress(ctx, r.url, fmt.Sprintf("migration %d of %d (%s)", m.version, r.known, m.title), r.show)
	defer progress.stop()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		// Read committed, so that a read after the lock sees the last holder's work.
		err := pgx.BeginTxFunc(ctx, r.conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(pgx.Tx) error {
			return r.attempt(ctx, m, progress)
		})
		switch {
		case err == nil:
			progress.finish()
			return nil
		case errors.Is(err, errNotOurTurn):
			progress.enter(waitingForTurn)
		case lostLock(err):
			progress.enter(waitingForLock)
		case lacksRights(err):
			return fmt.Errorf("migration %d: %w: run `charter migrate` as the database's owner", m.version, err)
		default:
			return fmt.Errorf("migration %d%s: %w", m.version, lineOf(err, m.sql), err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("migration %d: %w", m.version, ctx.Err())
		case <-time.After(pause):
		}
	}
}

// attempt runs within a transaction of r.conn.
func (r runner) attempt(ctx context.Context, m migration, progress *progress) error {
	// Waiting inside a statement would hold a snapshot, which the holder's index build would wait for in turn.
	var ourTurn bool
	if err := r.conn.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock($1)`, lockKey).Scan(&ourTurn); err != nil {
		return err
	}
	if !ourTurn {
		return errNotOurTurn
	}
	version, err := cleanVersion(ctx, r.conn, r.known)
	if err != nil || version >= m.version {
		return err
	}
	// Timeouts that suit the server's queries would cut a migration short. With no arguments this is
	// a simple query, which also drops the snapshot of the last one.
	if _, err := r.conn.Exec(ctx, `SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0`); err != nil {
		return err
	}
	if err := buildIndexes(ctx, r.url, m.indexes, progress); err != nil {
		return err
	}
	progress.enter(changingSchema)

	// From here a process that vanishes could be holding a table.
	prepare := `SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL lock_timeout = '` + lockTimeout + `'`
	if version == 0 {
		prepare += `; CREATE SCHEMA IF NOT EXISTS charter;
			CREATE TABLE IF NOT EXISTS charter.schema_migrations (version bigint PRIMARY KEY, dirty boolean NOT NULL)`
	}
	record := fmt.Sprintf(`DELETE FROM charter.schema_migrations; INSERT INTO charter.schema_migrations VALUES (%d, false)`, m.version)
	for _, sql := range []string{prepare, m.sql, record} {
		if _, err := r.conn.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return keepGrants(ctx, r.conn)
}

func lostLock(err error) bool {
	const lockNotAvailable, deadlockDetected = "55P03", "40P01"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (refusal.Code == lockNotAvailable || refusal.Code == deadlockDetected)
}

func lacksRights(err error) bool {
	const insufficientPrivilege = "42501"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == insufficientPrivilege
}

// lineOf names the line of sql that Postgres blames, if it blames one.
func lineOf(err error, sql string) string {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	characters := []rune(sql)
	if !ok || errors.Is(err, errBuild) || refusal.Position < 1 || int(refusal.Position) > len(characters) {
		return ""
	}
	return fmt.Sprintf(", line %d", 1+strings.Count(string(characters[:refusal.Position-1]), "\n"))
}
