package pg

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/puddle/v2"
)

// The SQLSTATE codes of a wait for a lock that timed out.
const (
	LockNotAvailable = "55P03"
	QueryCanceled    = "57014"
)

// ReadOnly is the SQLSTATE code of a write on a standby, or in a read-only database.
const ReadOnly = "25006"

// TransientError is a failure of Charter's own for which Unavailable is true.
type TransientError string

func (e TransientError) Error() string { return string(e) }

// transientStates are the SQLSTATE classes and codes that blame the database's condition and not
// the statement: connection, rollback, resources, operator intervention, system error, a lock
// that was not granted, a read-only standby, and a transaction that was left idle.
var transientStates = []string{"08", "40", "53", "57", "58", LockNotAvailable, ReadOnly, "25P03"}

var transientErrors = []error{
	puddle.ErrClosedPool, pgconn.ErrConnClosed, context.DeadlineExceeded, io.EOF, io.ErrUnexpectedEOF,
}

// Unavailable reports whether an error means that the database was away, busy or
// too slow. The outcome of a change that met such an error is unknown.
func Unavailable(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.Contains(transientStates, refusal.Code) || slices.Contains(transientStates, refusal.Code[:2])
	}
	_, isNetwork := errors.AsType[net.Error](err)
	_, isOwn := errors.AsType[TransientError](err)
	return isNetwork || isOwn || pgconn.Timeout(err) || pgconn.SafeToRetry(err) ||
		slices.ContainsFunc(transientErrors, func(transient error) bool { return errors.Is(err, transient) })
}

// HasState reports whether Postgres refused a statement with one of the SQLSTATE codes.
func HasState(err error, states ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(states, refusal.Code)
}
