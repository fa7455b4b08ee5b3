package store

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/puddle/v2"
)

// passingStates are the SQLSTATE classes and codes that blame the database's condition and not
// the statement: connection, rollback, resources, operator intervention, system error, a lock
// that was not granted, a read-only standby, and a transaction that was left idle.
var passingStates = []string{"08", "40", "53", "57", "58", lockNotAvailable, "25006", "25P03"}

var passingErrors = []error{
	errClosed, errAway, errHeadHeld, puddle.ErrClosedPool, pgconn.ErrConnClosed, context.DeadlineExceeded, io.EOF, io.ErrUnexpectedEOF,
}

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
	return isNetwork || pgconn.Timeout(err) || pgconn.SafeToRetry(err) ||
		slices.ContainsFunc(passingErrors, func(passing error) bool { return errors.Is(err, passing) })
}

// hasState reports whether Postgres refused a statement with one of the SQLSTATE codes.
func hasState(err error, states ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(states, refusal.Code)
}
