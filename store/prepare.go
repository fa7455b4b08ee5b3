package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// hotStatements take longer to plan than to run, and have one good plan whatever their arguments.
var hotStatements = []string{appendSQL, appendChainedSQL, authenticateSQL, sessionSQL}

// prepareHot has Postgres keep the plans of hotStatements, unless a pooler is in between: in
// transaction mode it would lose them. A pooler gives itself away by making up the process id.
func prepareHot(ctx context.Context, conn *pgx.Conn) error {
	var pid uint32
	if err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid); err != nil || pid != conn.PgConn().PID() {
		return err
	}
	for _, sql := range hotStatements {
		// From now on pgx finds the statement by its text.
		statement, err := conn.Prepare(ctx, sql, sql)
		if err != nil {
			return err
		}
		conn.PgConn().CustomData()[sql] = statement.Name
	}
	return nil
}
