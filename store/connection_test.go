package store_test

import (
	"encoding/pem"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/storetest"
)

func TestOnlyAReaderOpensAReadOnlyDatabase(t *testing.T) {
	t.Parallel()
	url, ctx := storetest.URL(t), t.Context()
	owner, err := pgx.Connect(ctx, url)
	require.NoError(t, err)
	defer owner.Close(ctx)
	_, err = owner.Exec(ctx, `ALTER DATABASE `+owner.Config().Database+` SET default_transaction_read_only = on`)
	require.NoError(t, err)

	_, err = store.Open(ctx, url, store.Writable)
	require.ErrorContains(t, err, "the database is read-only")
	reader, err := store.Open(ctx, url)
	require.NoError(t, err)
	defer reader.Close()
	_, err = reader.Destinations(ctx)
	require.NoError(t, err)
}

func TestAConnectionThatRefusesAWriteIsDropped(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s, err := store.Open(ctx, storetest.URL(t), store.Writable)
	require.NoError(t, err)
	defer s.Close()
	for sql, dropped := range map[string]bool{`SELECT 1 / 0`: false, `SET TRANSACTION READ ONLY; DELETE FROM charter.leases`: true} {
		err := s.Update(ctx, model.Org, func(tx *store.Tx) error {
			_, err := store.QuerierOf(tx).Exec(ctx, sql)
			assert.Equal(t, dropped, store.QuerierOf(tx).(pgx.Tx).Conn().IsClosed(), sql)
			return err
		})
		require.Error(t, err)
		assert.Equal(t, dropped, store.Unavailable(err), sql)
	}
}

// A pooler can move a connection to a standby after it was checked. Here a function of the test's own says that it has.
func TestNoTokenIsTakenOnAStandbysWord(t *testing.T) {
	t.Parallel()
	url, ctx, secret := storetest.URL(t), t.Context(), store.NewSecret()
	s, err := store.Open(ctx, url)
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.Update(ctx, model.Org, func(tx *store.Tx) error {
		require.NoError(t, tx.CreatePrincipal(ctx, model.System, model.Principal{Name: "admin", Role: model.RoleAdmin, FleetScope: model.FleetScope{AllFleets: true}}))
		_, _, err := tx.IssueToken(ctx, model.System, store.NewToken{Principal: "admin", TTL: model.Day, Key: store.KeyOf(secret)})
		return err
	}))
	_, err = s.Authenticate(ctx, secret)
	require.NoError(t, err)

	moved, err := pgx.Connect(ctx, url)
	require.NoError(t, err)
	defer moved.Close(ctx)
	_, err = moved.Exec(ctx, `CREATE FUNCTION charter.pg_is_in_recovery() RETURNS boolean RETURN true; SET search_path = charter, pg_catalog`)
	require.NoError(t, err)
	_, err = store.ReaderOf(moved).Authenticate(ctx, secret)
	assert.True(t, store.Unavailable(err), err)
}

func TestANamesAddressesTakeTurnsUntilOneIsThePrimary(t *testing.T) {
	t.Parallel()
	addresses := []string{"a", "b", "c"}
	assert.Equal(t, []string{"b", "c", "a"}, store.InTurn(addresses, "", 4))
	assert.Equal(t, []string{"c", "a", "b"}, store.InTurn(addresses, "c", 4))
	assert.Equal(t, addresses, store.InTurn(addresses, "gone", 0))
	assert.Empty(t, store.InTurn(nil, "", 4))
}

// Nothing here connects.
func TestWhatIsShownOfAURL(t *testing.T) {
	t.Setenv("PGSSLROOTCERT", "")
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("our ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	authority, err := filepath.Abs("our ca.pem")
	require.NoError(t, err)
	for url, rootCert := range map[string]string{
		"postgres://u:secret@db:1/c?sslmode=verify-full":                                            "system",
		"postgres://u:secret@db:1/c?sslrootcert=system":                                             "system",
		"postgres://u@db:1/c?password=secret&sslmode=require":                                       "",
		"postgres://u:secret@db:1/c?sslrootcert=our%20ca.pem&sslmode=verify-full":                   authority,
		"postgres://u:secret@db:1/c?sslmode=require&sslrootcert=our%20ca.pem":                       authority,
		"host=db port=1 user=u password=secret dbname=c sslmode=verify-ca sslrootcert='our ca.pem'": authority,
	} {
		assert.Equal(t, rootCert, store.RootCertOf(url), url)
		assert.Equal(t, "postgres://u@db:1/c", store.Describe(url), url)
	}
	assert.Equal(t, "postgres://u@a:1,[::1]:2/c", store.Describe("postgres://u:secret@a:1,[::1]:2/c"))
	t.Setenv("PGSSLROOTCERT", authority)
	assert.Equal(t, authority, store.RootCertOf("postgres://u@db/c?sslmode=verify-full"))
}

// A keyword in place of a role's name crashes some Supabase servers.
func TestEveryRoleIsNamed(t *testing.T) {
	t.Parallel()
	keyword := regexp.MustCompile(`(?i)\b(TO|FROM|BY|ROLE|USER|FOR|AUTHORIZATION|ADMIN)\s+(CURRENT_USER|CURRENT_ROLE|SESSION_USER)\b`)
	for _, root := range []string{".", "../migrations"} {
		require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasSuffix(path, "_test.go") {
				return err
			}
			text, err := os.ReadFile(path)
			assert.Empty(t, string(keyword.Find(text)), path)
			return err
		}))
	}
}
