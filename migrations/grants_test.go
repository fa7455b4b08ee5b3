package migrations_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/migrations"
	"github.com/charter-governance/charter/store/storetest"
)

// withOneMore returns the migrations, and one that is yet to be written.
func withOneMore(t *testing.T, sql string) fstest.MapFS {
	files := fstest.MapFS{fmt.Sprintf("%04d_more.up.sql", migrations.Latest()+1): {Data: []byte(sql)}}
	names, err := filepath.Glob("*.sql")
	require.NoError(t, err)
	for _, name := range names {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		files[name] = &fstest.MapFile{Data: text}
	}
	return files
}

func TestAMigrationKeepsTheServersGrants(t *testing.T) {
	t.Parallel()
	url := storetest.EmptyURL(t)
	conn := connect(t, url)
	old, granted, reader, bystander := newRole(t, conn), newRole(t, conn), newRole(t, conn), newRole(t, conn)
	exec(t, conn, fmt.Sprintf(`ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT ON TABLES TO %q`, bystander))
	require.NoError(t, upAsReleased(t, url, 7))
	// As version 1's manual has it, for one who never prunes.
	exec(t, conn, fmt.Sprintf(`
		GRANT USAGE ON SCHEMA charter, audit TO %[1]q, %[2]q;
		GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA charter TO %[1]q;
		REVOKE UPDATE ON charter.ledger, charter.blobs, charter.files, charter.revisions, charter.skill_votes FROM %[1]q;
		REVOKE INSERT, UPDATE ON charter.schema_migrations FROM %[1]q;
		GRANT DELETE ON charter.sql_logins TO %[1]q;
		GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA charter TO %[1]q;
		GRANT SELECT ON ALL TABLES IN SCHEMA charter TO %[2]q`, old, reader))
	_, _, err := migrations.Up(t.Context(), url)
	require.NoError(t, err)
	require.NoError(t, migrations.Grant(t.Context(), url, granted))
	require.ErrorContains(t, migrations.Grant(t.Context(), url, "public"), `there is no role "public"`)
	_, _, err = migrations.UpFrom(t.Context(), url, withOneMore(t, `
		CREATE TABLE charter.more (id serial, n int);
		CREATE FUNCTION charter.one(text) RETURNS int RETURN 1; REVOKE ALL ON FUNCTION charter.one FROM PUBLIC`), migrations.Latest()+1, quiet)
	require.NoError(t, err)

	_, _, err = migrations.Up(t.Context(), url+"&role="+bystander)
	require.ErrorContains(t, err, "charter migrate --grant")

	try := func(role, sql string) error {
		exec(t, conn, fmt.Sprintf(`SET ROLE %q`, role))
		_, err := conn.Exec(t.Context(), sql)
		return err
	}
	for _, role := range []string{old, granted} {
		for _, sql := range []string{
			`INSERT INTO charter.more (n) VALUES (charter.one(''))`, `UPDATE charter.more SET n = n + 1`, `SELECT FROM audit.events`,
			`DELETE FROM charter.leases`, `DELETE FROM charter.webhooks`, `UPDATE charter.ledger SET body = body, attachment = NULL`,
		} {
			assert.NoError(t, try(role, sql), sql)
		}
		for _, sql := range []string{
			`DELETE FROM charter.more`, `UPDATE charter.ledger SET actor = ''`,
			`UPDATE charter.schema_migrations SET dirty = true`, `INSERT INTO charter.schema_migrations VALUES (0, false)`, `DROP TABLE charter.more`,
		} {
			assert.ErrorContains(t, try(role, sql), "SQLSTATE 42501", sql)
		}
	}
	assert.Zero(t, count(t, conn, `pg_views WHERE schemaname = 'charter' AND has_table_privilege('`+granted+`', format('%I.%I', schemaname, viewname), 'UPDATE')`),
		"a view would be a way round the rights on its table")
	assert.ErrorContains(t, try(granted, `DELETE FROM charter.ledger WHERE false`), "append-only", "it gets as far as the trigger")
	assert.ErrorContains(t, try(old, `DELETE FROM charter.ledger WHERE false`), "SQLSTATE 42501")
	assert.ErrorContains(t, try(reader, `SELECT FROM charter.more`), "SQLSTATE 42501", "a role that only reads is no server")
	assert.ErrorContains(t, try(bystander, `SELECT FROM charter.tokens`), "SQLSTATE 42501", "nor is one that may insert into every new table")

	exec(t, conn, fmt.Sprintf(`RESET ROLE; ALTER DATABASE %s SET role = %q`, conn.Config().Database, granted))
	assert.ErrorContains(t, migrations.Grant(t.Context(), url, reader), "only the owner")
}
