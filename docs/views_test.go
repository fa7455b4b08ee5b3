package docs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/store/storetest"
)

const viewsIntroduction = `# Audit views

These are the views of schema ` + "`audit`" + `, as the database's own comments describe them. [Audit what happened](../guides/audit.md)
shows how to connect, and has queries to start from.

| View | Holds |
|---|---|
`

func TestTheViewsPageIsUpToDate(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), storetest.URL(t))
	require.NoError(t, err)
	defer conn.Close(t.Context())

	rows, err := conn.Query(t.Context(), `
		SELECT relname::text, coalesce(obj_description(v.oid, 'pg_class'), ''),
		       attname::text, format_type(atttypid, NULL), coalesce(col_description(v.oid, attnum), '')
		FROM pg_class AS v JOIN pg_attribute ON attrelid = v.oid
		WHERE relnamespace = 'audit'::regnamespace AND relkind = 'v'
		ORDER BY relname, attnum`)
	require.NoError(t, err)
	columns, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ View, ViewComment, Name, Type, Comment string }])
	require.NoError(t, err)

	var index, views strings.Builder
	for i, column := range columns {
		if i == 0 || column.View != columns[i-1].View {
			comment := prose(column.ViewComment)
			summary, _, _ := strings.Cut(comment, ". ")
			fmt.Fprintf(&index, "| [`%s`](#%[1]s) | %s. |\n", column.View, strings.TrimSuffix(summary, "."))
			fmt.Fprintf(&views, "\n## %s\n\n%s\n\n| Column | Type | Meaning |\n|---|---|---|\n", column.View, comment)
		}
		columnType := strings.ReplaceAll(column.Type, "timestamp with time zone", "timestamptz")
		fmt.Fprintf(&views, "| `%s` | %s | %s |\n", column.Name, columnType, prose(column.Comment))
	}
	assertUpToDate(t, "reference/views.md", viewsIntroduction+index.String()+views.String())
}
