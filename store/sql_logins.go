package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
	"github.com/charter-governance/charter/store/internal/scram"
)

// SQLLogin is a Postgres role that reads schema audit for some fleets.
type SQLLogin struct {
	Name string
	model.FleetScope
	// Principal is set if the login sees only the sessions that this principal started.
	Principal string
	CreatedAt time.Time
}

const sqlLoginColumns = `name, all_fleets, fleets, coalesce(principal, ''), created_at`

// selectSQLLogins selects the logins whose fleets are all within the scope in $1 and $2.
const selectSQLLogins = `SELECT ` + sqlLoginColumns + ` FROM charter.sql_logins WHERE ($1 OR NOT all_fleets AND fleets <@ $2)`

func scanSQLLogin(row pgx.CollectableRow) (l SQLLogin, err error) {
	err = row.Scan(&l.Name, &l.AllFleets, &l.Fleets, &l.Principal, &l.CreatedAt)
	return l, err
}

// SQLLogins lists, by name, the logins whose fleets are all within scope.
func (r Reader) SQLLogins(ctx context.Context, scope model.FleetScope, after string, limit int) ([]SQLLogin, error) {
	return pg.Collect(ctx, r.db, scanSQLLogin, selectSQLLogins+` AND name > $3 ORDER BY name LIMIT $4`, scope.AllFleets, scope.Fleets, after, limit)
}

// CreateSQLLogin makes a role and returns its password. It never takes over a role that exists.
func (s *Store) CreateSQLLogin(ctx context.Context, actor string, wanted SQLLogin) (login SQLLogin, password string, _ error) {
	password = NewSecret()
	verifier, err := scram.Verifier(password)
	if err != nil {
		return login, "", err
	}
	login, err = s.createSQLLogin(ctx, actor, wanted, verifier)
	// Neon hands passwords to its proxy, and refuses a verifier as the transaction commits. Only then is the password itself sent.
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.Contains(refusal.Message, "only supports being given plaintext passwords") {
		login, err = s.createSQLLogin(ctx, actor, wanted, password)
	}
	return login, password, err
}

// createSQLLogin takes the password or its verifier.
func (s *Store) createSQLLogin(ctx context.Context, actor string, wanted SQLLogin, credential string) (login SQLLogin, err error) {
	name := wanted.Name
	err = s.Update(ctx, model.Org, func(tx *Tx) error {
		var made bool
		login, made, err = pg.Find(ctx, tx.db, scanSQLLogin, `
			INSERT INTO charter.sql_logins (name, all_fleets, fleets, principal) VALUES ($1, $2, $3, nullif($4, '')) ON CONFLICT DO NOTHING
			RETURNING `+sqlLoginColumns, name, wanted.AllFleets, emptyIfNil(wanted.Fleets), wanted.Principal)
		if err != nil {
			return err
		}
		if !made {
			return errRoleExists(name)
		}
		if err := tx.createRole(ctx, name, credential); err != nil {
			return err
		}
		_, err = tx.Append(ctx, Entry{
			Fleet: model.Org, Kind: model.EntrySQLLoginCreated, Actor: actor,
			Body: model.SQLLoginChanged{Name: name, FleetScope: wanted.FleetScope, Principal: wanted.Principal},
		})
		return err
	})
	return login, err
}

func errRoleExists(name string) error {
	return model.Refuse(model.KindExists, "SQL_LOGIN_EXISTS", "this PostgreSQL has a login or role %q already; choose another name", name)
}

func (tx *Tx) createRole(ctx context.Context, name, credential string) error {
	var database string
	var mayGrant bool
	err := tx.db.QueryRow(ctx, `SELECT current_database(), has_schema_privilege('audit', 'USAGE WITH GRANT OPTION')`).Scan(&database, &mayGrant)
	if err != nil {
		return err
	}
	if !mayGrant {
		return model.Refuse(model.KindPrecondition, "SQL_LOGINS_NOT_PERMITTED",
			"the server's database role may not admit others to schema audit; it needs USAGE on it WITH GRANT OPTION, and CREATEROLE")
	}
	// These statements take no parameters. The credential is base64, "_", "-", "$" and ":".
	_, err = tx.db.Exec(ctx, fmt.Sprintf(`
		CREATE ROLE %[1]s LOGIN NOINHERIT CONNECTION LIMIT 10 PASSWORD '%[2]s';
		ALTER ROLE %[1]s SET default_transaction_read_only = on;
		ALTER ROLE %[1]s SET idle_in_transaction_session_timeout = '1min';
		ALTER ROLE %[1]s SET search_path = audit;
		GRANT CONNECT ON DATABASE %[3]s TO %[1]s;
		GRANT USAGE ON SCHEMA audit TO %[1]s`, quoted(name), credential, quoted(database)))
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch refusal.Code {
		case "42710", "23505": // duplicate_object, unique_violation
			return errRoleExists(name)
		case "42939": // reserved_name
			return model.Invalid("name", "%q is reserved by PostgreSQL", name)
		case "42501": // insufficient_privilege
			return model.Refuse(model.KindPrecondition, "SQL_LOGINS_NOT_PERMITTED",
				"the server's database role may not make roles; it needs CREATEROLE")
		}
	}
	return err
}

func quoted(name string) string { return pgx.Identifier{name}.Sanitize() }

// RevokeSQLLogin takes every row away from a login within scope, at once and in its open
// connections too. It does not touch the role, so nothing that the login does can hold it up.
func (s *Store) RevokeSQLLogin(ctx context.Context, actor model.Principal, name, reason string) error {
	return s.Update(ctx, model.Org, func(tx *Tx) error {
		missing := model.Refuse(model.KindNotFound, "SQL_LOGIN_NOT_FOUND", "there is no SQL login %q within your fleets", name)
		login, err := pg.Get(ctx, tx.db, scanSQLLogin, missing, selectSQLLogins+` AND name = $3`, actor.AllFleets, actor.Fleets, name)
		if err != nil {
			return err
		}
		return tx.record(ctx, Entry{
			Fleet: model.Org, Kind: model.EntrySQLLoginRevoked, Actor: actor.Name,
			Body: model.SQLLoginChanged{Name: name, FleetScope: login.FleetScope, Principal: login.Principal, Reason: reason},
		}, `DELETE FROM charter.sql_logins WHERE name = $1`, name)
	})
}

// DropLoginRole ends the connections of a revoked login, and drops its role. A role of that name
// that was never admitted to schema audit, as after a restore elsewhere, is somebody else's and stays.
func (s *Store) DropLoginRole(ctx context.Context, name string) error {
	var ours bool
	err := pgx.BeginTxFunc(ctx, s.pool, pg.UpdateTx, func(tx pgx.Tx) error {
		var database, self string
		err := tx.QueryRow(ctx, `
			SELECT current_database(), current_user, EXISTS (
				SELECT FROM pg_namespace, aclexplode(nspacl) JOIN pg_roles ON pg_roles.oid = grantee
				WHERE nspname = 'audit' AND rolname = $1 AND grantee <> nspowner AND rolname <> current_user
			)`, name).Scan(&database, &self, &ours)
		if err != nil {
			return fmt.Errorf("look up the role: %w", err)
		}
		if !ours {
			return nil
		}
		// Membership is what lets a role that is no superuser end another's connections. The grantee
		// is named, since a keyword in its place crashes some Supabase servers.
		if _, err := tx.Exec(ctx, `GRANT `+quoted(name)+` TO `+quoted(self)); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity WHERE usename = $1`, name); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `ALTER ROLE `+quoted(name)+` NOLOGIN`); err != nil {
			return err
		}
		// Postgres fails one of two changes to the same list of grants, so they take turns.
		if _, err := tx.Exec(ctx, `SELECT FROM charter.heads WHERE fleet = '@org' FOR NO KEY UPDATE`); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, fmt.Sprintf(`REVOKE USAGE ON SCHEMA audit FROM %[1]s; REVOKE CONNECT ON DATABASE %[2]s FROM %[1]s`, quoted(name), quoted(database)))
		return err
	})
	if err == nil && ours {
		// Apart from the rest, since Postgres refuses it for a role that owns something.
		_, err = s.pool.Exec(ctx, `DROP ROLE `+quoted(name))
	}
	return err
}

// LoginURL returns the URL of the database as this server reaches it, with another role's credentials.
func (s *Store) LoginURL(name, password string) string {
	settings := s.primary.currentSettings()
	config := settings.conn()
	port := strconv.Itoa(int(config.Port))
	u := url.URL{Scheme: "postgres", User: url.UserPassword(name, password), Path: "/" + config.Database}
	query := url.Values{"sslmode": {sslMode(config)}}
	if rootCert := settings.rootCert(); rootCert != "" {
		query.Set("sslrootcert", rootCert)
	}
	if network, _ := pgconn.NetworkAddress(config.Host, config.Port); network == "unix" {
		query["host"], query["port"] = []string{config.Host}, []string{port}
	} else {
		u.Host = net.JoinHostPort(config.Host, port)
	}
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // psql reads "+" as itself.
	return u.String()
}

func sslMode(config *pgconn.Config) string {
	switch tls := config.TLSConfig; {
	case len(config.Fallbacks) > 0 && (tls == nil) != (config.Fallbacks[0].TLSConfig == nil):
		return "prefer"
	case tls == nil:
		return "disable"
	case !tls.InsecureSkipVerify:
		return "verify-full"
	case tls.VerifyPeerCertificate != nil:
		return "verify-ca"
	}
	return "require"
}
