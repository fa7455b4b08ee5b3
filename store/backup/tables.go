package backup

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/store/internal/pg"
)

// catalogTable is a table as the database describes it.
type catalogTable struct {
	Name    string
	Columns []string
	// References are the other tables that its foreign keys name.
	References []string
	// Estimate is the planner's count of its rows.
	Estimate int64
}

// listTables returns the tables that hold Charter's data, each after those that it refers to.
func listTables(ctx context.Context, db pg.Querier) (ordered []catalogTable, _ error) {
	left, err := pg.Collect(ctx, db, pgx.RowToStructByPos[catalogTable], `
		SELECT relname::text,
		       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum),
		       ARRAY(SELECT other.relname::text FROM pg_constraint JOIN pg_class AS other ON other.oid = confrelid WHERE conrelid = t.oid AND confrelid <> t.oid),
		       greatest(reltuples, 0)::bigint
		FROM pg_class AS t JOIN pg_namespace ON pg_namespace.oid = relnamespace
		WHERE nspname = 'charter' AND relkind = 'r' AND relname <> 'schema_migrations' ORDER BY relname`)
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	for len(left) > 0 {
		next := slices.IndexFunc(left, func(t catalogTable) bool {
			return !slices.ContainsFunc(left, func(other catalogTable) bool { return slices.Contains(t.References, other.Name) })
		})
		if next < 0 {
			return nil, fmt.Errorf("the foreign keys of table %s lead in a circle", left[0].Name)
		}
		ordered = append(ordered, left[next])
		left = slices.Delete(left, next, next+1)
	}
	return ordered, nil
}

func qualified(table string) string { return pgx.Identifier{"charter", table}.Sanitize() }

func qualifiedList(tables []catalogTable) string {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = qualified(table.Name)
	}
	return strings.Join(names, ", ")
}

// copyTarget names the table and its columns for COPY.
func (t Table) copyTarget() string {
	columns := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		columns[i] = pgx.Identifier{column}.Sanitize()
	}
	return qualified(t.Name) + " (" + strings.Join(columns, ", ") + ")"
}

// rowCounter reports the rows of COPY's text as they pass. Each is one line.
type rowCounter struct {
	ctx         context.Context
	table       string
	rows, total int64
	progress    Progress
}

func (c *rowCounter) Write(text []byte) (int, error) {
	c.rows += int64(bytes.Count(text, []byte{'\n'}))
	c.progress(c.table, c.rows, c.total)
	return len(text), c.ctx.Err()
}

// schemaVersion returns 0 for a database that has no Charter schema.
func schemaVersion(ctx context.Context, db pg.Querier) (uint, error) {
	var exists bool
	err := db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'charter' AND tablename = 'schema_migrations')`).Scan(&exists)
	if err != nil || !exists {
		return 0, err
	}
	version, _, err := pg.Find(ctx, db, pgx.RowTo[uint], `SELECT version FROM charter.schema_migrations`)
	return version, err
}
