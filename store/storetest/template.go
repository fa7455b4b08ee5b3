package storetest

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/charter-governance/charter/migrations"
)

// blank is the CREATE DATABASE clause for an empty database, whatever the server's defaults.
const blank = "TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'"

// template returns the name of a migrated database to clone. The name carries
// the migrations' digest, so binaries that share a server share only a template
// that is right for both; it is given last, so a half-built one is never used.
func (s *server) template(ctx context.Context, digest string) (string, error) {
	name := "charter_template_" + digest[:16]
	draft := name + "_draft"
	conn, err := s.connect(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock(hashtext($1))`, name); err != nil {
		return "", err
	}
	var exists bool
	err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`, name).Scan(&exists)
	if err != nil {
		return "", fmt.Errorf("look for the template: %w", err)
	}
	if exists {
		return name, nil
	}
	if err := execEach(ctx, conn, "DROP DATABASE IF EXISTS "+draft+" WITH (FORCE)", "CREATE DATABASE "+draft+" "+blank); err != nil {
		return "", err
	}
	if _, _, err := migrations.Up(ctx, withDatabase(s.url, draft)); err != nil {
		return "", err
	}
	// Postgres cannot clone a database while anyone is connected to it.
	return name, execEach(ctx, conn, "ALTER DATABASE "+draft+" ALLOW_CONNECTIONS false", "ALTER DATABASE "+draft+" RENAME TO "+name)
}

func (s *server) connect(ctx context.Context) (*pgx.Conn, error) {
	config, err := pgxpool.ParseConfig(s.url) // understands pool_max_conns and the like
	if err != nil {
		return nil, err
	}
	return pgx.ConnectConfig(ctx, config.ConnConfig)
}

// exec takes no context, because a test's own has ended by the time of its cleanup.
func (s *server) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), setupLimit)
	defer cancel()
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return execEach(ctx, conn, statement)
}

func execEach(ctx context.Context, conn *pgx.Conn, statements ...string) error {
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// withDatabase points a URL, or a string of keywords and values, at another database.
func withDatabase(address, name string) string {
	parsed, err := url.Parse(address)
	if isURL := err == nil && parsed.Scheme != ""; !isURL {
		return address + " dbname=" + name
	}
	query := parsed.Query()
	query.Del("dbname")
	parsed.Path = "/" + name
	parsed.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // psql reads "+" as itself
	return parsed.String()
}
