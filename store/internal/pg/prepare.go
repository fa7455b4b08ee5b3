package pg

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Prepare returns an AfterConnect hook that runs any settings, and has Postgres keep the plans of the statements.
// It does nothing behind a pooler, which in transaction mode would lose both. A pooler is recognised by
// the process id that it makes up.
func Prepare(settings string, statements ...string) func(context.Context, *pgx.Conn) error {
	return func(ctx context.Context, conn *pgx.Conn) error {
		var pid uint32
		if err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid); err != nil {
			return fmt.Errorf("look for a connection pooler: %w", err)
		}
		if pid != conn.PgConn().PID() {
			return nil
		}
		if settings != "" {
			if _, err := conn.Exec(ctx, settings); err != nil {
				return fmt.Errorf("set up a connection: %w", err)
			}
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

// Pipeline is statements that take one round trip. Outside a transaction they commit together.
// Each uses the plan that Prepare kept, if there is one.
type Pipeline struct {
	conn    *pgx.Conn
	batch   pgconn.Batch
	encoder pgx.ExtendedQueryBuilder
}

// NewPipeline returns an empty pipeline.
func NewPipeline(conn *pgx.Conn) *Pipeline { return &Pipeline{conn: conn} }

var binaryFormat = []int16{pgx.BinaryFormatCode}

// AddEncoded adds a statement whose parameters are in the binary format already.
func (p *Pipeline) AddEncoded(sql string, params [][]byte) { p.add(sql, params, binaryFormat) }

// Add adds a statement whose arguments are of plain Go types.
func (p *Pipeline) Add(sql string, args []any) error {
	if err := p.encoder.Build(p.conn.TypeMap(), nil, args); err != nil {
		return err
	}
	p.add(sql, p.encoder.ParamValues, p.encoder.ParamFormats)
	return nil
}

func (p *Pipeline) add(sql string, params [][]byte, formats []int16) {
	if name, prepared := p.conn.PgConn().CustomData()[sql].(string); prepared {
		p.batch.ExecPrepared(name, params, formats, binaryFormat)
	} else {
		p.batch.ExecParams(sql, params, nil, formats, binaryFormat)
	}
}

// Run sends the statements, and scans the row of the first.
func (p *Pipeline) Run(ctx context.Context, results ...any) (err error) {
	replies := p.conn.PgConn().ExecBatch(ctx, &p.batch)
	if replies.NextResult() {
		_, err = pgx.ForEachRow(pgx.RowsFromResultReader(p.conn.TypeMap(), replies.ResultReader()), results, func() error { return nil })
	}
	// This reads on to the end of the replies, which comes only once the commit has.
	return cmp.Or(replies.Close(), err)
}
