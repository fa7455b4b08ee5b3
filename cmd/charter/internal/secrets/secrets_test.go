package secrets

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/store"
)

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o440))
	return path
}

func TestAPasswordFileComesBeforeTheURLsPassword(t *testing.T) {
	t.Parallel()
	const password = ` p@ss/w&rd?+%41 '\é `
	for _, url := range []string{
		"postgres://u@db/c", "postgres://u:old@db/c?", "postgresql://u@a,b/c?password=old&sslmode=require", "host=db user=u dbname=c password=old",
	} {
		for _, text := range []string{password, password + "\n", "\ufeff" + password + "\r\n"} {
			database, err := FindDatabase("", saved(t, "\ufeff"+url+"\r\n"), saved(t, text))
			require.NoError(t, err)
			whole, err := database.Read()
			require.NoError(t, err)
			config, err := pgconn.ParseConfig(whole)
			require.NoError(t, err)
			assert.Equal(t, []string{"u", password, "c"}, []string{config.User, config.Password, config.Database}, url)
		}
	}
}

func TestAPasswordInAFlagsURLComesBeforeTheVariables(t *testing.T) {
	t.Setenv("CHARTER_DATABASE_PASSWORD_FILE", saved(t, "server"))
	passwordOf := func(url, urlFile string) string {
		database, err := FindDatabase(url, urlFile, "")
		require.NoError(t, err)
		whole, err := database.Read()
		require.NoError(t, err)
		config, err := pgconn.ParseConfig(whole)
		require.NoError(t, err)
		return config.Password
	}
	for url, want := range map[string]string{
		"postgres://u:owner@db/c": "owner", "postgres://u@db/c?sslmode=require&password=owner": "owner", "host=db password = owner": "owner",
		"postgres://u@db:5432/c": "server", "postgres://u:@db/c": "server", "host=db sslpassword=key": "server",
	} {
		assert.Equal(t, want, passwordOf(url, ""), url)
		assert.Equal(t, want, passwordOf("", saved(t, url)), url)
		t.Setenv("CHARTER_DATABASE_URL", url)
		assert.Equal(t, "server", passwordOf("", ""), url)
	}
}

func TestAURLThatWouldPutItsPasswordInAnErrorIsRefused(t *testing.T) {
	t.Parallel()
	read := func(url, passwordFile string) error {
		database, err := FindDatabase(url, "", passwordFile)
		require.NoError(t, err)
		_, err = database.Read()
		return err
	}
	for _, url := range []string{
		`"postgres://u:hunter2@db/c?sslmode=require"`, "postgresql+psycopg://u:hunter2@db/c?sslmode=require", "jdbc:postgresql://db/c?password=hunter2",
		"postgres://u:p@hunter2@db/c", "postgres://u:12/hunter2@db/c", "postgres://u:/hunter2@db/c", "postgres://u@db/c&password=hunter2", "postgres://u:hunter2%@db/c",
		"host=db dbname= password=hunter2", "host=db user= password=hunter2", "host= password=hunter2", "host=db;user=u;password=hunter2",
		"host=db sslmode=verify-full sslrootcert= password=hunter2", "Host=db;Username=u;Password=hunter2",
	} {
		err := read(url, "")
		require.ErrorContains(t, err, "--database-url: the database URL is not valid", url)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.ErrorContains(t, read("host=db dbname=", saved(t, "hunter2")), "is not valid")
	assert.ErrorContains(t, read("postgres://db/c?sslmode=verify-full&sslrootcert=/absent/ca.pem", ""), "/absent/ca.pem: no such file")
	for _, url := range []string{
		"postgres://me%40corp:p%40ss%2F@a:1,[::1]:2/c?pool_max_conns=3&TimeZone=UTC&app.tier=x", "postgres://db:5432/c?user=me@corp", "postgres://u:p@db:5432/a@b",
		"postgres:///c?host=/home/me@corp/socket", "TimeZone=UTC host=db user=me@corp password='a password=b' options='-c search_path=x'",
	} {
		assert.NoError(t, read(url, ""), url)
	}
}

func TestASecretInAPipeIsReadOnce(t *testing.T) {
	t.Parallel()
	out, in, err := os.Pipe()
	require.NoError(t, err)
	defer out.Close()
	fmt.Fprintln(in, "postgres://db/c")
	require.NoError(t, in.Close())
	database, err := FindDatabase("", fmt.Sprint("/dev/fd/", out.Fd()), "")
	require.NoError(t, err)
	for range 2 {
		url, err := database.Read()
		require.NoError(t, err)
		assert.Equal(t, "postgres://db/c", url)
	}
}

func TestASigningKeyIsReadHoweverAPlatformSpellsIt(t *testing.T) {
	dir := t.TempDir()
	_, _, err := Generate(dir)
	require.NoError(t, err)
	want, err := Keys{}.SigningKey(dir).PublicKey()
	require.NoError(t, err)
	made, kept, err := Generate(dir)
	require.NoError(t, err)
	assert.Empty(t, made)
	assert.Len(t, kept, len(kinds))

	data, err := os.ReadFile(filepath.Join(dir, SigningKeyFile))
	require.NoError(t, err)
	text := string(data)
	for _, spelt := range []string{
		text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", `\n`), strings.ReplaceAll(text, "\n", " "), strings.Split(text, "\n")[1],
	} {
		t.Setenv("CHARTER_SIGNING_KEY", spelt)
		keys, err := FindKeys(t.TempDir())
		require.NoError(t, err)
		got, err := keys.SigningKey("").PublicKey()
		require.NoError(t, err, spelt)
		assert.Equal(t, want, got)
	}
	assert.Equal(t, []string{"CHARTER_SIGNING_KEY"}, WithinReach())
	t.Setenv("CHARTER_SIGNING_KEY_FILE", filepath.Join(dir, SigningKeyFile))
	_, err = FindKeys("")
	assert.ErrorContains(t, err, "are both set")
}

func TestOnlyALongAndVariedAdminTokenIsTaken(t *testing.T) {
	t.Parallel()
	for token, fit := range map[string]bool{
		GenerateVariables()["CHARTER_ADMIN_TOKEN"]: true, newHexKey(): true, "q0Zr+Jx/8mVw3TkLp5Yb7Nc2Hd9Fg4Sa6Ue1Io0WXyA=": true,
		"changeme": false, strings.Repeat("ab", 20): false, newHexKey() + " x": false, newHexKey() + ".a.b": false,
	} {
		assert.Equal(t, fit, store.IsFitSecret(token), token)
	}
}
