// Package pg holds the pgx helpers that store and its subpackages share.
package pg

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/charter-governance/charter/server/model"
)

// CommitTimeout bounds a commit, which ignores its caller's cancellation.
const CommitTimeout = 5 * time.Second

// UpdateTx begins a transaction that will lock a head. Its timeouts keep a replica that loses its
// connection from blocking the others for long. lock_timeout starts again when a waiter reaches the
// front of a row's queue, so it is statement_timeout that bounds the whole wait for the head.
var UpdateTx = pgx.TxOptions{BeginQuery: `BEGIN ISOLATION LEVEL READ COMMITTED;
	SET LOCAL lock_timeout = '4s'; SET LOCAL statement_timeout = '4s'; SET LOCAL idle_in_transaction_session_timeout = '10s'`}

// Finish runs a transaction's Commit or Rollback, even if the caller has gone away.
func Finish(ctx context.Context, end func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), CommitTimeout)
	defer cancel()
	if err := end(ctx); err != nil {
		return fmt.Errorf("end the transaction: %w", err)
	}
	return nil
}

// Querier is a pool, a connection or a transaction.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Collect runs a query and scans every row.
func Collect[T any](ctx context.Context, db Querier, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, _ := db.Query(ctx, sql, args...) // The rows report the error too.
	values, err := pgx.CollectRows(rows, scan)
	if err != nil {
		return nil, fmt.Errorf("query for %T: %w", values, err)
	}
	return values, nil
}

// Find runs a query and scans its first row, if it has one.
func Find[T any](ctx context.Context, db Querier, scan pgx.RowToFunc[T], sql string, args ...any) (value T, found bool, err error) {
	values, err := Collect(ctx, db, scan, sql, args...)
	if len(values) == 0 {
		return value, false, err
	}
	return values[0], true, nil
}

// Get is Find for a row that must exist. Without one it returns missing.
func Get[T any](ctx context.Context, db Querier, scan pgx.RowToFunc[T], missing error, sql string, args ...any) (T, error) {
	value, found, err := Find(ctx, db, scan, sql, args...)
	if err == nil && !found {
		err = missing
	}
	return value, err
}

// Text replaces what a text column refuses: NUL, and bytes that are not UTF-8.
func Text(text string) string {
	return strings.ReplaceAll(model.ValidUTF8(text), "\x00", "\uFFFD")
}

// UUID returns NULL for what is not a UUID, which then matches no row.
func UUID(id string) pgtype.UUID {
	if id == "" {
		return pgtype.UUID{}
	}
	parsed, err := uuid.Parse(id)
	return pgtype.UUID{Bytes: parsed, Valid: err == nil}
}
