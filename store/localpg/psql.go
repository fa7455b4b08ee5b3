package localpg

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// psqlKeywords are the connection parameters that libpq knows, less those that hold a secret.
const psqlKeywords = `host hostaddr port dbname user passfile require_auth channel_binding connect_timeout client_encoding options
	application_name fallback_application_name keepalives keepalives_idle keepalives_interval keepalives_count tcp_user_timeout
	replication gssencmode ssl sslmode requiressl sslnegotiation sslcompression sslcert sslkey sslkeylogfile sslcertmode sslrootcert
	sslcrl sslcrldir sslsni requirepeer min_protocol_version max_protocol_version ssl_min_protocol_version ssl_max_protocol_version
	krbsrvname gsslib gssdelegation service target_session_attrs load_balance_hosts oauth_issuer oauth_client_id oauth_scope`

// withheldKeywords are secrets, and settings of the server's own driver. So is every pool_* parameter.
const withheldKeywords = `password sslpassword oauth_client_secret scram_client_key scram_server_key
	statement_cache_capacity description_cache_capacity default_query_exec_mode min_read_buffer_size servicefile krbspn`

// PsqlTarget turns a URL, or a string of keywords and values, that Charter accepts into one that
// psql accepts, and variables to go with it. The result holds no secret, since any user of the
// machine can read a command line. The text is edited in place because net/url refuses some lists of hosts.
func PsqlTarget(databaseURL string) (target string, env []string, _ error) {
	var settings []string
	hasPassword := false
	// keep sorts one parameter. The server's driver sends those that nobody knows to Postgres, as settings.
	keep := func(key, value string) bool {
		hasPassword = hasPassword || key == "password"
		known := slices.Contains(strings.Fields(psqlKeywords), key)
		if !known && !strings.HasPrefix(key, "pool_") && !slices.Contains(strings.Fields(withheldKeywords), key) {
			settings = append(settings, "-c "+strings.NewReplacer(`\`, `\\`, " ", `\ `).Replace(key+"="+value))
		}
		return known
	}
	if strings.HasPrefix(databaseURL, "postgres://") || strings.HasPrefix(databaseURL, "postgresql://") {
		target = filterURL(databaseURL, keep)
	} else {
		target = filterKeywords(databaseURL, keep)
	}
	// The driver has the last word on what the password is, so psql gets the one that the server uses.
	config, err := pgconn.ParseConfig(databaseURL)
	if err != nil {
		if cause := errors.Unwrap(err); cause != nil && strings.Contains(err.Error(), "failed to configure TLS") {
			return "", nil, cause
		}
		// The driver's message quotes the URL, and cannot find the password in every broken one.
		return "", nil, errors.New("the database URL cannot be read: check its form, and percent-encode the password")
	}
	if hasPassword {
		env = append(env, "PGPASSWORD="+config.Password)
	}
	// Given no authorities, the driver trusts the system's, and psql refuses to connect.
	if tls := config.TLSConfig; tls != nil && !tls.InsecureSkipVerify && tls.RootCAs == nil {
		env = append(env, "PGSSLROOTCERT="+systemAuthorities())
	}
	if len(settings) > 0 {
		env = append(env, "PGOPTIONS="+strings.TrimSpace(os.Getenv("PGOPTIONS")+" "+strings.Join(settings, " ")))
	}
	return target, env, nil
}

// systemAuthorities prefers a file, since psql knows the word "system" only from version 16.
func systemAuthorities() string {
	for _, path := range []string{os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"} {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return "system"
}

func filterURL(text string, keep func(key, value string) bool) string {
	scheme, rest, _ := strings.Cut(text, "://")
	authority, _, _ := strings.Cut(rest, "/")
	if first := strings.IndexByte(authority, '@'); first >= 0 {
		// An "@" after the "?" that follows the host is the query's.
		host, _, _ := strings.Cut(authority[first:], "?")
		at := first + strings.LastIndexByte(host, '@')
		if user, password, ok := strings.Cut(rest[:at], ":"); ok && !keep("password", password) {
			rest = user + rest[at:]
		}
	}
	address, query, _ := strings.Cut(rest, "?")
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		key, value, _ := strings.Cut(parameter, "=")
		return parameter == "" || !keep(unescape(key), unescape(value))
	})
	return strings.TrimSuffix(scheme+"://"+address+"?"+strings.Join(kept, "&"), "?")
}

func unescape(text string) string {
	plain, _ := url.PathUnescape(text)
	return cmp.Or(plain, text)
}

func filterKeywords(text string, keep func(key, value string) bool) string {
	var kept []string
	escaped := regexp.MustCompile(`(?s)\\(.)`)
	for _, match := range regexp.MustCompile(`(?s)([^\s=]+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s\\]|\\.)*))`).FindAllStringSubmatch(text, -1) {
		if keep(match[1], escaped.ReplaceAllString(match[2]+match[3], "$1")) {
			kept = append(kept, match[0])
		}
	}
	return strings.Join(kept, " ")
}
