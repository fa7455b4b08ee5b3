package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/migrations"
	"github.com/charter-governance/charter/store/internal/pg"
)

const undoTimeout = time.Minute

// ErrNotEmpty refuses a database that a Charter has served from.
var ErrNotEmpty = errors.New("the database holds a Charter already, and a restore never overwrites one")

// Steps are what a restore leaves to its caller.
type Steps struct {
	Progress Progress
	// Show is told what the migrations are doing.
	Show func(line string)
	// BeforeCommit runs once the rows are in, so that a crash cannot leave a database whose keys nobody has.
	BeforeCommit func() error
	// Verify runs last, on the latest schema.
	Verify func() error
}

// Restore puts a backup into a database that has no Charter schema, or an empty one. It makes the backup's
// schema, loads every row in one transaction, and migrates. If any step fails, it leaves the database as empty as it was.
func (a *Archive) Restore(ctx context.Context, databaseURL string, steps Steps) error {
	conn, err := connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	found, err := a.requireEmpty(ctx, conn)
	if err != nil {
		return err
	}
	loaded := false
	err = func() error {
		if _, _, err := migrations.UpTo(ctx, databaseURL, a.Schema); err != nil {
			return err
		}
		if err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return a.load(ctx, tx, steps) }); err != nil {
			return err
		}
		loaded = true
		if _, _, err := migrations.UpWithProgress(ctx, databaseURL, steps.Show); err != nil {
			return err
		}
		return steps.Verify()
	}()
	if err == nil || errors.Is(err, ErrNotEmpty) {
		return err
	}
	if ctx.Err() != nil { // The driver would tell only of its closed connection.
		err = fmt.Errorf("the restore was interrupted: %w", context.Cause(ctx))
	}
	if undoErr := undo(ctx, databaseURL, found == 0, loaded); undoErr != nil {
		return fmt.Errorf("%w; and the database could not be emptied again (%w), so drop it", err, undoErr)
	}
	return err
}

// requireEmpty returns the version of the schema that the database has.
func (a *Archive) requireEmpty(ctx context.Context, conn *pgx.Conn) (uint, error) {
	version, err := schemaVersion(ctx, conn)
	if err != nil {
		return 0, fmt.Errorf("read the schema's version: %w", err)
	}
	if version == 0 {
		taken, found, err := pg.Find(ctx, conn, pgx.RowTo[string], `SELECT nspname::text FROM pg_namespace WHERE nspname IN ('charter', 'audit')`)
		if found {
			err = fmt.Errorf("the database has a schema %s that is not Charter's: restore into another database", taken)
		}
		return 0, err
	}
	if err := refuseEntries(ctx, conn); err != nil {
		return 0, err
	}
	if version > a.Schema {
		return 0, fmt.Errorf("the database has been migrated to schema version %d, and the backup is of version %d: restore into one with no schema", version, a.Schema)
	}
	return version, nil
}

// refuseEntries goes by the ledger, since all that Charter stores comes with an entry.
func refuseEntries(ctx context.Context, db pg.Querier) error {
	_, made, err := pg.Find(ctx, db, pgx.RowTo[bool], `SELECT true FROM pg_tables WHERE schemaname = 'charter' AND tablename = 'ledger'`)
	if !made {
		return err
	}
	_, used, err := pg.Find(ctx, db, pgx.RowTo[bool], `SELECT true FROM charter.heads WHERE seq > 0 UNION ALL SELECT true FROM charter.ledger LIMIT 1`)
	if used {
		return ErrNotEmpty
	}
	return err
}

func (a *Archive) load(ctx context.Context, tx pgx.Tx, steps Steps) error {
	tables, err := lockTables(ctx, tx)
	if err != nil {
		return err
	}
	// A server may have started on the database meanwhile.
	if err := refuseEntries(ctx, tx); err != nil {
		return err
	}
	for _, table := range tables {
		if !slices.ContainsFunc(a.Tables, func(t Table) bool { return t.Name == table.Name }) {
			return fmt.Errorf("the backup lacks table %s", table.Name)
		}
	}
	err = refill(ctx, tx, tables, func() error {
		for _, table := range a.Tables {
			if !slices.ContainsFunc(tables, func(t catalogTable) bool { return t.Name == table.Name }) {
				steps.Show(fmt.Sprintf("table %s is not one of Charter's, and stays in the backup", table.Name))
			} else if err := a.loadTable(ctx, tx, table, steps.Progress); err != nil {
				return fmt.Errorf("load table %s: %w", table.Name, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	// No replica may take what it remembers for current, and verification needs the planner's statistics.
	if _, err := tx.Exec(ctx, `UPDATE charter.heads SET epoch = charter.new_epoch(); ANALYZE `+qualifiedList(tables)); err != nil {
		return err
	}
	return steps.BeforeCommit()
}

func (a *Archive) loadTable(ctx context.Context, tx pgx.Tx, table Table, progress Progress) error {
	rows, err := a.zip.Open(tablesFolder + table.Name)
	if err != nil {
		return err
	}
	counter := &rowCounter{ctx: ctx, table: table.Name, total: table.Rows, progress: progress}
	tag, err := tx.Conn().PgConn().CopyFrom(ctx, io.TeeReader(rows, counter), `COPY `+table.copyTarget()+` FROM STDIN`)
	if err == nil && tag.RowsAffected() != table.Rows {
		err = fmt.Errorf("it took %d rows of %d", tag.RowsAffected(), table.Rows)
	}
	return err
}

func lockTables(ctx context.Context, tx pgx.Tx) ([]catalogTable, error) {
	// Read committed, so that what follows sees all that was committed before the locks were had.
	if _, err := tx.Exec(ctx, `SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = on; `+copySettings); err != nil {
		return nil, err
	}
	tables, err := listTables(ctx, tx)
	if err == nil && len(tables) > 0 {
		_, err = tx.Exec(ctx, `LOCK TABLE `+qualifiedList(tables))
	}
	return tables, err
}

// refill empties the tables and fills them. Charter's triggers, which admit only one change at a time, are off
// meanwhile, and that takes the tables' owner. Foreign keys stay in force.
func refill(ctx context.Context, tx pgx.Tx, tables []catalogTable, fill func() error) error {
	triggers := func(verb string) (sql string) {
		for _, table := range tables {
			sql += `ALTER TABLE ` + qualified(table.Name) + ` ` + verb + ` TRIGGER USER; `
		}
		return strings.TrimSpace(sql)
	}
	if _, err := tx.Exec(ctx, triggers("DISABLE")+` TRUNCATE `+qualifiedList(tables)); err != nil {
		return fmt.Errorf("prepare the tables, which takes the role that owns them: %w", err)
	}
	if err := fill(); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, triggers("ENABLE"))
	return err
}

// undo drops the schema if the restore made it, and otherwise empties it, which keeps its grants.
func undo(ctx context.Context, databaseURL string, madeSchema, loaded bool) error {
	if !madeSchema && !loaded {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	conn, err := connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		tables, err := lockTables(ctx, tx)
		if err == nil && !loaded {
			err = refuseEntries(ctx, tx)
		}
		switch {
		case err != nil:
			return err
		case madeSchema:
			_, err = tx.Exec(ctx, `DROP SCHEMA IF EXISTS audit, charter CASCADE`)
			return err
		}
		return refill(ctx, tx, tables, func() error {
			_, err := tx.Exec(ctx, `INSERT INTO charter.heads (fleet) VALUES ('@org'); INSERT INTO charter.fleets (name) VALUES ('@org')`)
			return err
		})
	})
}
