package store

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// passingStates are the SQLSTATE classes and codes that blame the database's condition and not
// the statement: connection, rollback, resources, operator intervention, system error, a lock
// that was not granted, a read-only standby, and a transaction that was left idle.
var passingStates = []string{"08", "40", "53", "57", "58", "55P03", "25006", "25P03"}

// Unavailable reports whether an error of this package means that the database was away, busy or
// too slow. The outcome of a change that met such an error is unknown.
func Unavailable(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.Contains(passingStates, refusal.Code) || slices.Contains(passingStates, refusal.Code[:2])
	}
	_, isNetwork := errors.AsType[net.Error](err)
	return isNetwork || pgconn.Timeout(err) || pgconn.SafeToRetry(err) || errors.Is(err, errClosed) ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
