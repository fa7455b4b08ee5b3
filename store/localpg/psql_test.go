package localpg

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Nothing here connects.
func TestPsqlGetsNoSecretAndNoDriverSetting(t *testing.T) {
	t.Setenv("PGOPTIONS", "")
	t.Setenv("SSL_CERT_FILE", "psql.go")
	for given, want := range map[string]string{
		"postgres://u:s%40cret@db/charter":                          "postgres://u@db/charter PGPASSWORD=s@cret",
		"postgres://u:secret@a:1,b:2/charter?sslmode=require":       "postgres://u@a:1,b:2/charter?sslmode=require PGPASSWORD=secret",
		"postgresql://db/charter?password=secret&user=u":            "postgresql://db/charter?user=u PGPASSWORD=secret",
		"postgres://db/charter?pass%77ord=secret":                   "postgres://db/charter PGPASSWORD=secret",
		"postgres://u:secret@/charter?host=%2Fa%20b":                "postgres://u@/charter?host=%2Fa%20b PGPASSWORD=secret",
		"postgres://u@db/charter?pool_max_conns=20&sslpassword=x":   "postgres://u@db/charter",
		"postgres://db/c?default_query_exec_mode=exec&keepalives=1": "postgres://db/c?keepalives=1",
		"postgres://db/c?sslmode=verify-full":                       "postgres://db/c?sslmode=verify-full PGSSLROOTCERT=psql.go",
		"postgres://db/c?search_path=a,%20b":                        `postgres://db/c PGOPTIONS=-c search_path=a,\ b`,
		`host=db password = 'se cr\'et' pool_max_conns=3 user=u`:    "host=db user=u PGPASSWORD=se cr'et",
		"password=secret dbname='a password=b'":                     "dbname='a password=b' PGPASSWORD=secret",
	} {
		target, env, err := PsqlTarget(given)
		require.NoError(t, err, given)
		assert.Equal(t, want, strings.Join(append([]string{target}, env...), " "))
	}
	for _, broken := range []string{"postgres://u:sec/ret@db/c", "postgres://u:sec%ret@db/c", "host=db password='sec ret"} {
		_, _, err := PsqlTarget(broken)
		require.Error(t, err, broken)
		assert.NotContains(t, err.Error(), "sec")
	}
}
