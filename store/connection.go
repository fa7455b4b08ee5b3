package store

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/charter-governance/charter/store/internal/pg"
)

// Option changes what Open asks of a database.
type Option int

// Writable refuses a database that is read-only, as a fenced primary is. A standby is always refused.
const Writable Option = 1

const (
	errStandby  = pg.TransientError("the database is a standby, whose answers could be stale")
	errReadOnly = pg.TransientError("the database is read-only")
)

// settings are what a URL comes to, with the files and variables that it draws on.
type settings struct {
	url  string
	pool *pgxpool.Config
}

func parseSettings(databaseURL string) (settings, error) {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		// The parser's own error may quote the password.
		return settings{}, errors.New("the database URL is not valid, or a file that it names cannot be read")
	}
	// pgx must not name statements by itself, since PgBouncer in transaction mode would lose them.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	if !strings.Contains(databaseURL, "pool_max_conns") {
		config.MaxConns = defaultPoolSize
	}
	config.PingTimeout = cmp.Or(config.PingTimeout, probeTimeout)
	staysOpen := config.ConnConfig.OnPgError
	// A connection that refuses a write would go on answering reads.
	config.ConnConfig.OnPgError = func(conn *pgconn.PgConn, refusal *pgconn.PgError) bool {
		return refusal.Code != pg.ReadOnly && staysOpen(conn, refusal)
	}
	return settings{url: databaseURL, pool: config}, nil
}

func (s settings) conn() *pgconn.Config { return &s.pool.ConnConfig.Config }

func (s settings) equal(other settings) bool {
	a, b := s.conn(), other.conn()
	if s.url != other.url || a.User != b.User || a.Password != b.Password {
		return false
	}
	if a.TLSConfig == nil || b.TLSConfig == nil {
		return a.TLSConfig == b.TLSConfig
	}
	ours, theirs := a.TLSConfig.Certificates, b.TLSConfig.Certificates
	return a.TLSConfig.RootCAs.Equal(b.TLSConfig.RootCAs) && len(ours) == len(theirs) &&
		(len(ours) == 0 || slices.EqualFunc(ours[0].Certificate, theirs[0].Certificate, slices.Equal))
}

var (
	rootCertInURL      = regexp.MustCompile(`[?&]sslrootcert=([^&]*)`)
	rootCertInKeywords = regexp.MustCompile(`(?:^|\s)sslrootcert\s*=\s*(?:'([^']*)'|(\S+))`)
)

// rootCert returns the sslrootcert with which psql trusts what this server trusts, or nothing if psql's default does.
// Without one, pgx takes the system's authorities, and psql refuses to connect.
func (s settings) rootCert() string {
	given := os.Getenv("PGSSLROOTCERT")
	if match := rootCertInURL.FindStringSubmatch(s.url); match != nil {
		given, _ = url.PathUnescape(match[1]) // pgx has accepted it.
	} else if match := rootCertInKeywords.FindStringSubmatch(s.url); match != nil {
		given = match[1] + match[2]
	}
	switch mode := sslMode(s.conn()); {
	case !strings.HasPrefix(mode, "verify-"):
		return ""
	case given == "system", mode == "verify-full" && s.conn().TLSConfig.RootCAs == nil:
		return "system"
	case given == "":
		return ""
	}
	absolute, _ := filepath.Abs(given)
	return cmp.Or(absolute, given)
}

// Describe names a database by its role, hosts and name, and nothing that could be secret.
func Describe(databaseURL string) string {
	parsed, err := parseSettings(databaseURL)
	if err != nil {
		return "a database whose URL is not valid"
	}
	config := parsed.conn()
	var addresses []string
	for _, h := range hostsOf(config) {
		addresses = append(addresses, net.JoinHostPort(url.PathEscape(h[0].Host), strconv.Itoa(int(h[0].Port))))
	}
	return "postgres://" + url.User(config.User).String() + "@" + strings.Join(addresses, ",") + "/" + url.PathEscape(cmp.Or(config.Database, config.User))
}

// requirePrimary refuses a connection to a standby and, if writable is set, one that is read-only.
func requirePrimary(ctx context.Context, conn *pgconn.PgConn, writable bool) error {
	results, err := conn.Exec(ctx, `SELECT WHERE pg_is_in_recovery(); SELECT WHERE current_setting('transaction_read_only')::boolean`).ReadAll()
	switch {
	case err != nil:
		return err
	case results[0].CommandTag.RowsAffected() > 0:
		return errStandby
	case results[1].CommandTag.RowsAffected() > 0 && writable:
		return errReadOnly
	}
	return nil
}

func isNotPrimary(err error) bool { return errors.Is(err, errStandby) || errors.Is(err, errReadOnly) }
