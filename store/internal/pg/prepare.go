package pg

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Prepare returns an AfterConnect hook that has Postgres keep the plans of the statements. It does
// nothing behind a pooler, which in transaction mode would lose them. A pooler is recognised by
// the process id that it makes up.
func Prepare(statements ...string) func(context.Context, *pgx.Conn) error {
	return func(ctx context.Context, conn *pgx.Conn) error {
		var pid uint32
		if err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid); err != nil {
			return fmt.Errorf("look for a connection pooler: %w", err)
		}
		if pid != conn.PgConn().PID() {
			return nil
		}
		for _, sql := range statements {
			// From now on pgx finds the statement by its text.
			statement, err := conn.Prepare(ctx, sql, sql)
			if err != nil {
				return fmt.Errorf("prepare a statement: %w", err)
			}
			conn.PgConn().CustomData()[sql] = statement.Name
		}
		return nil
	}
}

// CallBinary runs a statement whose parameters are encoded already, and scans its row. It uses the
// plan that Prepare kept, if there is one.
func CallBinary(ctx context.Context, conn *pgx.Conn, sql string, params [][]byte, results ...any) error {
	binary := []int16{pgx.BinaryFormatCode}
	var reader *pgconn.ResultReader
	if name, prepared := conn.PgConn().CustomData()[sql].(string); prepared {
		reader = conn.PgConn().ExecPrepared(ctx, name, params, binary, binary)
	} else {
		reader = conn.PgConn().ExecParams(ctx, sql, params, nil, binary, binary)
	}
	// This reads on to the end of the result, which comes only once the commit has.
	_, err := pgx.ForEachRow(pgx.RowsFromResultReader(conn.TypeMap(), reader), results, func() error { return nil })
	return err
}
