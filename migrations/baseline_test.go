package migrations_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/migrations"
	"github.com/charter-governance/charter/store/storetest"
)

// catalogSQL describes both schemas, a line for each thing in them, less the objects' numbers, random numbers and times.
const catalogSQL = `
	WITH space AS (SELECT * FROM pg_namespace WHERE nspname IN ('charter', 'audit')),
	     relation AS (SELECT * FROM pg_class WHERE relnamespace IN (SELECT oid FROM space))
	SELECT concat_ws(' ', 'schema', nspname, nspacl, obj_description(oid, 'pg_namespace')) FROM space
	UNION ALL SELECT concat_ws(' ', 'relation', oid::regclass, relkind, relpersistence, reloptions, relacl, relrowsecurity, obj_description(oid, 'pg_class')) FROM relation
	UNION ALL SELECT concat_ws(' ', 'column', attrelid::regclass, attnum, attname, format_type(atttypid, atttypmod), attnotnull, attcollation::regcollation,
	                           attstorage, attcompression, attacl, pg_get_expr(adbin, adrelid), col_description(attrelid, attnum))
	          FROM pg_attribute JOIN relation ON relation.oid = attrelid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attnum > 0
	UNION ALL SELECT concat_ws(' ', 'constraint', conrelid::regclass, conname, pg_get_constraintdef(oid)) FROM pg_constraint WHERE connamespace IN (SELECT oid FROM space)
	UNION ALL SELECT concat_ws(' ', 'index', pg_get_indexdef(indexrelid), indisvalid) FROM pg_index WHERE indrelid IN (SELECT oid FROM relation)
	UNION ALL SELECT concat_ws(' ', 'view', oid::regclass, pg_get_viewdef(oid)) FROM relation WHERE relkind = 'v'
	UNION ALL SELECT concat_ws(' ', 'function', pg_get_functiondef(oid), proacl, obj_description(oid, 'pg_proc')) FROM pg_proc WHERE pronamespace IN (SELECT oid FROM space)
	UNION ALL SELECT concat_ws(' ', 'trigger', pg_get_triggerdef(oid), tgenabled) FROM pg_trigger WHERE NOT tgisinternal
	UNION ALL SELECT concat_ws(' ', 'policy', p) FROM pg_policies AS p
	UNION ALL SELECT concat_ws(' ', 'statistics', pg_get_statisticsobjdef(oid)) FROM pg_statistic_ext
	UNION ALL SELECT concat_ws(' ', 'default', defaclnamespace::regnamespace, defaclobjtype, defaclacl) FROM pg_default_acl
	UNION ALL SELECT concat_ws(' ', 'rows', oid::regclass, query_to_xml(
	              format('SELECT to_jsonb(t) - ''epoch'' - ''created_at'' FROM %s AS t ORDER BY 1', oid::regclass), false, true, '')) FROM relation WHERE relkind = 'r'
	ORDER BY 1`

func catalog(t *testing.T, url string) []string {
	t.Helper()
	rows, _ := connect(t, url).Query(t.Context(), catalogSQL)
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	return lines
}

func upAsReleased(t *testing.T, url string, version uint) error {
	_, _, err := migrations.UpFrom(t.Context(), url, os.DirFS("."), version, quiet)
	return err
}

// newRole makes a role that the test's own can become, with a name that needs quotes.
func newRole(t *testing.T, conn *pgx.Conn) (name string) {
	t.Helper()
	name = "Role-" + rand.Text()
	exec(t, conn, fmt.Sprintf(`CREATE ROLE %[1]q; GRANT %[1]q TO %[2]q`, name, conn.Config().User))
	t.Cleanup(func() {
		_, err := conn.Exec(context.Background(), fmt.Sprintf(`RESET ROLE; DROP OWNED BY %[1]q CASCADE; DROP ROLE %[1]q`, name))
		assert.NoError(t, err)
	})
	return name
}

func TestANewDatabaseEqualsAMigratedOne(t *testing.T) {
	t.Parallel()
	migrated := storetest.EmptyURL(t)
	require.NoError(t, upAsReleased(t, migrated, 7))
	require.Contains(t, strings.Join(catalog(t, migrated), "\n"), "md5(")
	_, _, err := migrations.Up(t.Context(), migrated)
	require.NoError(t, err)

	fresh := catalog(t, storetest.URL(t))
	assert.Empty(t, cmp.Diff(catalog(t, migrated), fresh))
	all := "\n" + strings.Join(fresh, "\n")
	for _, kind := range []string{"schema", "relation", "column", "constraint", "index", "view", "function", "trigger", "default", "rows"} {
		assert.Contains(t, all, "\n"+kind+" ")
	}
	assert.NotContains(t, all, "md5(")
}

func TestARoleThatMayNotMigrateIsToldWhoMay(t *testing.T) {
	t.Parallel()
	url := storetest.EmptyURL(t)
	conn := connect(t, url)
	exec(t, conn, fmt.Sprintf(`ALTER DATABASE %s SET role = %q`, conn.Config().Database, newRole(t, conn)))
	_, _, err := migrations.Up(t.Context(), url)
	assert.ErrorContains(t, err, "run `charter migrate` as the database's owner")
}

func TestANewDatabaseNeedsNoMD5(t *testing.T) {
	t.Parallel()
	url := storetest.EmptyURL(t)
	conn := connect(t, url)
	if count(t, conn, `pg_roles WHERE rolname = current_user AND rolsuper`) == 0 {
		t.Skip("only a superuser can take md5() away")
	}
	exec(t, conn, fmt.Sprintf(`REVOKE EXECUTE ON FUNCTION md5(text), md5(bytea) FROM PUBLIC;
		GRANT CREATE ON DATABASE %[1]s TO %[2]q; ALTER DATABASE %[1]s SET role = %[2]q`, conn.Config().Database, newRole(t, conn)))
	require.ErrorContains(t, upAsReleased(t, url, 2), "permission denied for function md5")

	_, _, err := migrations.Up(t.Context(), url)
	require.NoError(t, err)
	assert.Equal(t, 100, count(t, connect(t, url), `(SELECT DISTINCT charter.new_epoch() AS epoch FROM generate_series(1, 100)) AS made WHERE epoch <> 0`))
}
