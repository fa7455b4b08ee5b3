package migrations

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A server's role may read every table and view of schema charter, insert into and update every table,
// and run every function. These are the tables where it may do less, or more.
var (
	neverInserted = []string{"schema_migrations"}
	neverUpdated  = []string{"schema_migrations", "ledger", "blobs", "files", "revisions", "skill_votes"}
	// The ledger is not among these, so that a role from which DELETE on it was revoked stays unable to prune.
	deleted = []string{"shown_actions", "sql_logins", "webhooks", "webhook_deliveries", "leases", "counts", "console_keys"}
)

// missingGrantsSQL writes the statements that give each server's role what it lacks. A server's role is one
// that was granted INSERT on the ledger and may use the schema: default privileges alone can give the first.
// Granting nothing twice keeps clear of other changes to the catalog.
const missingGrantsSQL = `
	WITH relation AS (
		SELECT pg_class.* FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
		WHERE nspname = 'charter' AND pg_has_role(relowner, 'USAGE')
	), server AS (
		SELECT DISTINCT pg_roles.oid, rolname FROM relation, aclexplode(relacl) JOIN pg_roles ON pg_roles.oid = grantee
		WHERE relname = 'ledger' AND privilege_type = 'INSERT' AND grantee <> relowner AND has_schema_privilege(pg_roles.oid, relnamespace, 'USAGE')
	)
	SELECT format('GRANT USAGE ON SCHEMA %I TO %I', nspname, rolname) FROM server, pg_namespace
	WHERE nspname = 'audit' AND NOT has_schema_privilege(server.oid, pg_namespace.oid, 'USAGE')
	UNION ALL
	SELECT format('GRANT %s ON charter.%I TO %I', privilege, relname, rolname) FROM server, relation, LATERAL (VALUES
		('SELECT', relkind IN ('r', 'p', 'v', 'm')),
		('INSERT', relkind IN ('r', 'p') AND relname <> ALL ($1::text[])),
		('UPDATE', relkind IN ('r', 'p', 'S') AND relname <> ALL ($2::text[])),
		('DELETE', relname = ANY ($3::text[]))
	) AS rights (privilege, needed)
	WHERE needed AND NOT has_table_privilege(server.oid, relation.oid, privilege)
	UNION ALL
	-- A trigger admits no update of these but an erasure.
	SELECT format('GRANT UPDATE (%I) ON charter.ledger TO %I', attname, rolname) FROM server, relation JOIN pg_attribute ON attrelid = relation.oid
	WHERE relname = 'ledger' AND attname IN ('body', 'attachment') AND NOT has_column_privilege(server.oid, relation.oid, attnum, 'UPDATE')
	UNION ALL
	SELECT format('GRANT EXECUTE ON ROUTINE %s TO %I', pg_proc.oid::regprocedure, rolname)
	FROM server, pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace
	WHERE nspname = 'charter' AND pg_has_role(proowner, 'USAGE') AND NOT has_function_privilege(server.oid, pg_proc.oid, 'EXECUTE')`

// keepGrants runs in a migration's transaction, so that no replica meets a table that it may not use.
func keepGrants(ctx context.Context, conn *pgx.Conn) error {
	rows, _ := conn.Query(ctx, missingGrantsSQL, neverInserted, neverUpdated, deleted) // The rows report the error too.
	grants, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err == nil && len(grants) > 0 {
		_, err = conn.Exec(ctx, strings.Join(grants, ";"))
	}
	if err != nil {
		return fmt.Errorf("grant the servers' roles their rights: %w", err)
	}
	return nil
}

// Grant gives a role the least that a server needs of a migrated database. Every later migration keeps that so.
func Grant(ctx context.Context, databaseURL, role string) error {
	conn, err := connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	return pgx.BeginFunc(ctx, conn, func(pgx.Tx) error {
		var exists, owner bool
		err := conn.QueryRow(ctx, `
			SELECT EXISTS (SELECT FROM pg_roles WHERE rolname = $1), pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'charter.ledger'::regclass`,
			role).Scan(&exists, &owner)
		switch {
		case err != nil:
			return fmt.Errorf("look up the role: %w", err)
		case !exists:
			return fmt.Errorf("there is no role %q: create it first", role)
		case !owner: // Postgres would only warn.
			return fmt.Errorf("only the owner of Charter's tables can grant %q its rights", role)
		}
		grants := fmt.Sprintf(`GRANT USAGE ON SCHEMA charter TO %[1]s; GRANT INSERT, DELETE ON charter.ledger TO %[1]s`, pgx.Identifier{role}.Sanitize())
		if _, err := conn.Exec(ctx, grants); err != nil {
			return err
		}
		return keepGrants(ctx, conn)
	})
}
