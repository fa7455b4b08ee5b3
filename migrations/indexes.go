package migrations

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

var errBuild = errors.New("build index")

// buildIndexes builds those that are missing, on a connection of its own, since the caller's holds the migration lock.
func buildIndexes(ctx context.Context, databaseURL string, indexes []index, progress *progress) error {
	if len(indexes) == 0 {
		return nil
	}
	conn, err := connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	// Behind a pooler, which makes up the process id, the settings would pass to other clients.
	_, err = conn.Exec(ctx, `
		SELECT set_config('statement_timeout', '0', false), set_config('lock_timeout', '0', false) WHERE pg_backend_pid() = $1::bigint`,
		conn.PgConn().PID())
	if err != nil {
		return err
	}
	for i, index := range indexes {
		progress.enter(stage{text: fmt.Sprintf("building index %d of %d, %s", i+1, len(indexes), index.name), detail: buildDetail})
		if err := index.build(ctx, conn); err != nil {
			return fmt.Errorf("%w %s: %w", errBuild, index.name, err)
		}
	}
	return nil
}

// build keeps an index that an earlier attempt finished, and replaces one that it left invalid.
func (i index) build(ctx context.Context, conn *pgx.Conn) error {
	var valid, building bool
	err := conn.QueryRow(ctx, `
		SELECT indisvalid, EXISTS (SELECT FROM pg_stat_progress_create_index WHERE datname = current_database() AND index_relid = indexrelid)
		FROM pg_index WHERE indexrelid = to_regclass('charter.' || $1)`, i.name).Scan(&valid, &building)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
	case err != nil || valid:
		return err
	case building: // Postgres goes on with a build whose client was killed.
		return errNotOurTurn
	default:
		if _, err := conn.Exec(ctx, `DROP INDEX CONCURRENTLY charter.`+i.name); err != nil {
			return err
		}
	}
	_, err = conn.Exec(ctx, i.create)
	return err
}
