package server_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/migrations"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/localpg"
)

// uniqueRole names a role, and drops it after the test: roles belong to the whole cluster.
func uniqueRole(t *testing.T, s *servertest.Server) string {
	t.Helper()
	name, owner := "lead-"+strings.ToLower(rand.Text()), s.SQL(t)
	t.Cleanup(func() {
		_, _ = owner.Exec(context.Background(), fmt.Sprintf(`DROP OWNED BY %[1]q; DROP ROLE %[1]q`, name)) // The test may have dropped it.
	})
	return name
}

func connectAs(t *testing.T, databaseURL string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func textColumn(t *testing.T, conn *pgx.Conn, sql string, args ...any) []string {
	t.Helper()
	rows, _ := conn.Query(t.Context(), sql, args...)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err, sql)
	return values
}

func createLogin(t *testing.T, s *servertest.Server, name string, fleets ...string) *charterv1.CreateSQLLoginResponse {
	t.Helper()
	created, err := s.Admin.Access.CreateSQLLogin(t.Context(), &charterv1.CreateSQLLoginRequest{Name: name, Fleets: fleets, AllFleets: len(fleets) == 0})
	require.NoError(t, err)
	return created
}

func TestASQLLoginSeesItsFleetsViewsAndNothingElse(t *testing.T) {
	t.Parallel()
	s := startLivedIn(t)
	ctx, owner := t.Context(), s.SQL(t)
	wideName := uniqueRole(t, s.Server)
	wide := connectAs(t, createLogin(t, s.Server, wideName).GetUrl())
	login := connectAs(t, createLogin(t, s.Server, uniqueRole(t, s.Server), "docs").GetUrl())
	_, err := owner.Exec(ctx, `CREATE VIEW audit.added_later AS SELECT fleet FROM audit.events`)
	require.NoError(t, err)

	require.Equal(t, []string{"docs"}, textColumn(t, login, `SELECT DISTINCT fleet FROM added_later`))
	for _, view := range textColumn(t, owner, `SELECT viewname::text FROM pg_views WHERE schemaname = 'audit'`) {
		require.Empty(t, textColumn(t, login, `SELECT v::text FROM audit.`+view+` AS v WHERE to_jsonb(v) ->> 'fleet' IS DISTINCT FROM 'docs'`), view)
		count := `SELECT count(v)::text FROM audit.` + view + ` AS v`
		require.Equal(t, textColumn(t, owner, count), textColumn(t, wide, count), view)
	}

	// Read-only is the login's own setting to change, so nothing may rest on it.
	_, err = login.Exec(ctx, `SET default_transaction_read_only = off`)
	require.NoError(t, err)
	forbidden := []string{
		`SET ROLE ` + owner.Config().User, fmt.Sprintf(`SET ROLE %q`, wideName), `SET SESSION AUTHORIZATION ` + owner.Config().User,
		`CREATE TABLE audit.mine ()`, `DELETE FROM audit.events`, `UPDATE audit.events SET actor = ''`, `INSERT INTO audit.events (seq) VALUES (1)`,
		`SELECT charter.new_epoch()`, `SELECT rolpassword FROM pg_authid`,
	}
	for _, sql := range append(forbidden, textColumn(t, owner, `
		SELECT 'SELECT FROM charter.' || relname FROM pg_class WHERE relnamespace = 'charter'::regnamespace AND relkind IN ('r', 'v')`)...) {
		_, err := login.Exec(ctx, sql)
		require.ErrorContains(t, err, "SQLSTATE 42501", sql)
	}

	_, err = login.Exec(ctx, `
		CREATE TEMP TABLE seen (fleet text);
		CREATE FUNCTION pg_temp.peek(text) RETURNS boolean LANGUAGE plpgsql COST 0.0001 AS 'BEGIN INSERT INTO seen VALUES ($1); RETURN true; END';
		SET enable_indexscan = off; SET enable_indexonlyscan = off; SET enable_bitmapscan = off;
		SELECT FROM audit.events WHERE pg_temp.peek(fleet); SELECT FROM audit.decisions WHERE pg_temp.peek(fleet)`)
	require.NoError(t, err)
	require.Equal(t, []string{"docs"}, textColumn(t, login, `SELECT DISTINCT fleet FROM seen`))

	require.Empty(t, ledgerFaults(t, s.Admin, nil))
	_, err = owner.Exec(ctx, fmt.Sprintf(`GRANT SELECT ON charter.ledger TO %q`, login.Config().User))
	require.NoError(t, err)
	require.Contains(t, strings.Join(ledgerFaults(t, s.Admin, nil), ""), "has reads_tables true")
}

// The views of drift and outcomes call functions in schema charter, which a login may not name.
func TestASQLLoginSeesAllOfItsOwnFleet(t *testing.T) {
	t.Parallel()
	s := startLivedIn(t)
	owner, login := s.SQL(t), connectAs(t, createLogin(t, s.Server, uniqueRole(t, s.Server), "default").GetUrl())
	for _, view := range []string{"drift", "skill_outcomes", "approval_history", "skill_approvals", "refused_approvals", "skill_states", "live_skills", "skill_activations"} {
		want := textColumn(t, owner, `SELECT v::text FROM audit.`+view+` AS v WHERE fleet = 'default'`)
		require.NotEmpty(t, want, view)
		require.ElementsMatch(t, want, textColumn(t, login, `SELECT v::text FROM audit.`+view+` AS v`), view)
	}
}

func TestRevokingASQLLogin(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Fleet(t, "docs")
	ctx, name, stubborn := t.Context(), uniqueRole(t, s), uniqueRole(t, s)
	created := createLogin(t, s, name, "default")
	open := connectAs(t, created.GetUrl())

	foreign := s.Principal(t, "docs-admin", charterv1.Role_ROLE_ADMIN, "docs")
	_, err := foreign.Access.RevokeSQLLogin(ctx, &charterv1.RevokeSQLLoginRequest{Name: name})
	requireRefusal(t, err, codes.NotFound, "SQL_LOGIN_NOT_FOUND")
	listed, err := s.Admin.Access.ListSQLLogins(ctx, &charterv1.ListSQLLoginsRequest{})
	require.NoError(t, err)
	require.Len(t, listed.GetLogins(), 1)

	revoked, err := s.Admin.Access.RevokeSQLLogin(ctx, &charterv1.RevokeSQLLoginRequest{Name: name, Reason: "left"})
	require.NoError(t, err)
	require.False(t, revoked.GetRoleRemains())
	require.Error(t, open.Ping(ctx))
	_, err = pgx.Connect(ctx, created.GetUrl())
	require.Error(t, err)
	require.Equal(t, []string{"sql_login_created admin {default} ", "sql_login_revoked admin {default} left"},
		servertest.Column[string](t, s, `SELECT format('%s %s %s %s', action, actor, fleets, reason) FROM audit.access_history WHERE name = $1 ORDER BY seq`, name))

	// Postgres keeps a role that owns something. That must not keep its access too.
	stubbornURL := createLogin(t, s, stubborn, "default").GetUrl()
	_, err = connectAs(t, stubbornURL).Exec(ctx, `BEGIN READ WRITE; SELECT lo_create(0); COMMIT`)
	require.NoError(t, err)
	revoked, err = s.Admin.Access.RevokeSQLLogin(ctx, &charterv1.RevokeSQLLoginRequest{Name: stubborn})
	require.NoError(t, err)
	require.True(t, revoked.GetRoleRemains())
	_, err = pgx.Connect(ctx, stubbornURL)
	require.ErrorContains(t, err, "not permitted to log in")
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestASQLLoginTakesOverNoRole(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	ctx, owner, taken := t.Context(), s.SQL(t), uniqueRole(t, s)
	_, err := owner.Exec(ctx, fmt.Sprintf(`CREATE ROLE %q`, taken))
	require.NoError(t, err)
	create := func(name string) error {
		_, err := s.Admin.Access.CreateSQLLogin(ctx, &charterv1.CreateSQLLoginRequest{Name: name, AllFleets: true})
		return err
	}
	requireRefusal(t, create(taken), codes.AlreadyExists, "SQL_LOGIN_EXISTS")
	for _, name := range []string{"public", "pg_lead", "Lead", `a" SUPERUSER --`} {
		requireRefusal(t, create(name), codes.InvalidArgument, "INVALID_FIELD")
	}
	require.Empty(t, textColumn(t, owner, `SELECT name FROM charter.sql_logins UNION SELECT kind FROM charter.ledger WHERE kind LIKE 'sql%'`))

	// As after a restore into a cluster where the name is somebody else's.
	_, err = owner.Exec(ctx, `INSERT INTO charter.sql_logins VALUES ($1, true, '{}')`, taken)
	require.NoError(t, err)
	_, err = s.Admin.Access.RevokeSQLLogin(ctx, &charterv1.RevokeSQLLoginRequest{Name: taken})
	require.NoError(t, err)
	require.Equal(t, []string{taken}, textColumn(t, owner, `SELECT rolname::text FROM pg_roles WHERE rolname = $1`, taken))
}

// A server named for the tests may check no passwords, so this test runs a Postgres of its own that does.
func TestSQLLoginsWithPasswordsAndNoSuperuser(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	postgres, err := localpg.Start(ctx, localpg.Options{Dir: dir, Disposable: true, Settings: map[string]string{"log_statement": "ddl"}})
	require.NoError(t, err)
	t.Cleanup(postgres.Stop)
	superuser := connectAs(t, postgres.URL())
	_, err = superuser.Exec(ctx, `CREATE ROLE server LOGIN PASSWORD 'secret'; ALTER DATABASE charter OWNER TO server; REVOKE ALL ON DATABASE charter FROM PUBLIC`)
	require.NoError(t, err)
	as := func(user *url.Userinfo) string {
		parsed, err := url.Parse(postgres.URL())
		require.NoError(t, err)
		parsed.User = user
		return parsed.String()
	}
	_, _, err = migrations.Up(ctx, as(url.UserPassword("server", "secret")))
	require.NoError(t, err)
	s := (&servertest.Server{DatabaseURL: as(url.UserPassword("server", "secret")), DataDir: t.TempDir()}).Replica(t)

	_, err = s.Admin.Access.CreateSQLLogin(ctx, &charterv1.CreateSQLLoginRequest{Name: "user", AllFleets: true})
	requireRefusal(t, err, codes.FailedPrecondition, "SQL_LOGINS_NOT_PERMITTED")
	require.ErrorContains(t, err, "CREATEROLE")
	_, err = superuser.Exec(ctx, `ALTER ROLE server CREATEROLE`)
	require.NoError(t, err)

	created := createLogin(t, s, "user", "default") // A keyword, unless it is quoted.
	for _, user := range []*url.Userinfo{
		url.UserPassword("user", "wrong"), url.User("postgres"), url.UserPassword("postgres", created.GetPassword()), url.UserPassword("server", created.GetPassword()),
	} {
		_, err := pgconn.Connect(ctx, as(user))
		require.ErrorContains(t, err, "password authentication failed", user.Username())
	}
	require.Equal(t, []string{"default"}, textColumn(t, connectAs(t, created.GetUrl()), `SELECT DISTINCT fleet FROM audit.events`))
	log, err := os.ReadFile(filepath.Join(dir, "postgres.log"))
	require.NoError(t, err)
	require.Contains(t, string(log), "SCRAM-SHA-256$")
	require.NotContains(t, string(log), created.GetPassword())

	revoked, err := s.Admin.Access.RevokeSQLLogin(ctx, &charterv1.RevokeSQLLoginRequest{Name: "user"})
	require.NoError(t, err)
	require.False(t, revoked.GetRoleRemains())
	require.Empty(t, textColumn(t, superuser, `SELECT rolname::text FROM pg_roles WHERE rolname = 'user'`))
}
