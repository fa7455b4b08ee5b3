package faults_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/storetest"
)

// mount puts files in a folder as Kubernetes does: each is a link through ..data, which is swapped.
func mount(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	version := "..version-" + rand.Text()
	require.NoError(t, os.Mkdir(filepath.Join(dir, version), 0o750))
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, version, name), []byte(text), 0o440))
		_ = os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)) // It may be there from the last version.
	}
	require.NoError(t, os.Symlink(version, filepath.Join(dir, "..next")))
	require.NoError(t, os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
}

// generatedKeys returns new keys by their files' names, as saved on Windows.
func generatedKeys(t *testing.T) map[string]string {
	dir, keys := t.TempDir(), map[string]string{}
	must(run(t, "keys", "generate", dir))(t)
	for _, file := range must(os.ReadDir(dir))(t) {
		assert.EqualValues(t, 0o600, must(file.Info())(t).Mode())
		keys[file.Name()] = strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(dir, file.Name())))(t)), "\n", "\r\n")
	}
	return keys
}

// refusal returns what a server says as it refuses to start.
func refusal(t *testing.T, dataDir string, env []string, flags ...string) string {
	t.Helper()
	p := launch(t, dataDir, "", env, flags...)
	select {
	case <-p.exited:
	case <-time.After(patience):
		t.Fatal("the server started")
	}
	assert.Equal(t, 1, p.cmd.ProcessState.ExitCode())
	assert.NoDirExists(t, filepath.Join(dataDir, "postgres"))
	return p.log(t)
}

func (p *process) awaitLog(t *testing.T, text string) {
	t.Helper()
	eventually(t, "the log says: "+text, func() bool { return strings.Contains(p.log(t), text) })
}

func TestASecretThatFailsToArriveStartsNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mount(t, dir, map[string]string{"blank": "\r\n", "junk": "hunter2"})
	for _, c := range []struct{ env, flag, want string }{
		{env: "CHARTER_DATABASE_URL=", want: "CHARTER_DATABASE_URL is set but empty"},
		{env: "CHARTER_DATABASE_URL= ", want: "CHARTER_DATABASE_URL is set but empty"},
		{env: "CHARTER_DATABASE_URL_FILE=", want: "CHARTER_DATABASE_URL_FILE is set but empty"},
		{env: "CHARTER_DATABASE_URL_FILE=" + dir + "/blank", want: "is empty"},
		{env: "CHARTER_DATABASE_URL_FILE=" + dir + "/absent", want: "no such file"},
		{env: "CHARTER_DATABASE_PASSWORD_FILE=" + dir + "/junk", want: "no database URL"},
		{flag: "--database-url=", want: "--database-url is empty"},
		{env: "CHARTER_DATABASE_URL=postgres://[", flag: "--private-database", want: "leave one out"},
		{flag: "--keys-dir=" + dir, want: "signing.key: no such file"},
		{env: "CHARTER_SIGNING_KEY=hunter2", want: "CHARTER_SIGNING_KEY cannot be read as an Ed25519"},
		{env: "CHARTER_CONSOLE_KEY_FILE=" + dir + "/junk", want: "is not 64 hex digits"},
		{env: "CHARTER_WEBHOOK_KEY=", want: "is set but empty"},
		{env: "CHARTER_ADMIN_TOKEN=hunter2", want: "CHARTER_ADMIN_TOKEN must be 32"},
	} {
		said := refusal(t, t.TempDir(), []string{c.env}, strings.Fields(c.flag)...)
		assert.Contains(t, said, c.want, c)
		assert.NotContains(t, said, "hunter2")
	}
}

func TestADataFolderRemembersItsOutsideDatabase(t *testing.T) {
	t.Parallel()
	dir, b := t.TempDir(), newBridge(t, storetest.URL(t))
	p := serveOn(t, dir, b.urlAt(b.addr.String()))
	name := fmt.Sprintf("postgres://%s@%s/%s", b.target.User, b.addr, b.target.Database)
	assert.Equal(t, name, p.ready.Database)
	p.stop(t)

	assert.Regexp(t, "used "+name+".*--private-database", refusal(t, dir, nil))
	output, err := run(t, "token", "recover", "--data-dir", dir)
	require.Error(t, err)
	assert.Contains(t, output, "used "+name)
	require.NoError(t, os.Rename(filepath.Join(dir, "database"), filepath.Join(dir, "aside")))
	assert.Contains(t, refusal(t, dir, nil), "used an outside database", "the folder as version 1 leaves it")
	require.NoError(t, os.Rename(filepath.Join(dir, "aside"), filepath.Join(dir, "database")))

	p = serveOn(t, dir, "", "--private-database")
	assert.Equal(t, "the private PostgreSQL in "+dir, p.ready.Database)
	serveOn(t, dir, p.DatabaseURL).stop(t)
	p.stop(t)
	assert.False(t, serveOn(t, dir, "").ready.FirstStart)
}

func TestGivenKeysOutliveADataFolder(t *testing.T) {
	t.Parallel()
	url, dir, keys, ctx := storetest.URL(t), t.TempDir(), generatedKeys(t), t.Context()
	mount(t, dir, keys)
	start := func(env ...string) *process {
		p := launch(t, t.TempDir(), url, env).await(t)
		p.Admin = dial(t, p.Addr, client.Options{Token: strings.TrimSpace(keys["admin.token"])})
		return p
	}
	checkpoint := func(p *process) (*charterv1.CreateCheckpointResponse, error) {
		return p.Admin.Audit.CreateCheckpoint(ctx, &charterv1.CreateCheckpointRequest{})
	}
	given := []string{"CHARTER_KEYS_DIR=" + dir}
	first := start(given...)
	signed := must(checkpoint(first))(t).GetCheckpoint()
	for name := range keys {
		assert.NoFileExists(t, filepath.Join(first.DataDir, name))
	}
	assert.Contains(t, string(must(command(t, binary, given, "whoami", "--data-dir", first.DataDir).Output())(t)), "admin")
	first.stop(t)
	p := start(given...)
	verifyLedger(t, p.Server, signed)
	assert.NotRegexp(t, "WARN|ERROR", first.log(t)+p.log(t))

	bare := start()
	assert.Regexp(t, "(?s)the data folder has no signing.key.*console.key differs", bare.log(t))
	assert.NoFileExists(t, filepath.Join(bare.DataDir, "signing.key"))
	other := start(strings.Fields(must(run(t, "keys", "generate", "--env"))(t))...)
	assert.Regexp(t, "(?s)the given admin token does not work.*CHARTER_SIGNING_KEY is key.*console.key differs", other.log(t))
	assert.Equal(t, "SIGNING_KEY_DIFFERS", client.Reason(errOf(checkpoint(other))))

	rotate := func(flags ...string) string {
		output, _ := command(t, binary, given, append([]string{"audit", "rotate-key", "--database-url", url, "--reason", "yearly"}, flags...)...).CombinedOutput()
		return string(output)
	}
	assert.Contains(t, rotate(), "give --new-key-file")
	next, old := t.TempDir(), t.TempDir()
	mount(t, old, keys)
	keys["signing.key"] = generatedKeys(t)["signing.key"]
	mount(t, next, keys)
	assert.Contains(t, rotate("--new-key-file", filepath.Join(next, "signing.key")), "Give every replica")
	assert.Equal(t, "SIGNING_KEY_DIFFERS", client.Reason(errOf(checkpoint(p))))
	mount(t, dir, keys)
	must(checkpoint(p))(t)
	verifyLedger(t, p.Server, signed)
	assert.Contains(t, rotate("--new-key-file", filepath.Join(old, "signing.key")), "was replaced before")
}

func TestTheStartThatMakesTheSigningKeySaysSo(t *testing.T) {
	t.Parallel()
	const warning = "this start made signing.key"
	// Like a database of version 1 with no checkpoint, this one is set up and names no key.
	dir, url := t.TempDir(), servertest.Start(t).DatabaseURL
	start := func(dir string) string {
		p := launch(t, dir, url, nil).await(t)
		p.stop(t)
		return p.log(t)
	}
	assert.Contains(t, start(dir), warning)
	assert.NotContains(t, start(dir), warning)
	assert.NotContains(t, start(t.TempDir()), warning)
}

func selfSigned(t *testing.T, serial int64) (chain, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))(t)})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))(t)}))
}

func TestACertificateIsReloadedOnlyWhole(t *testing.T) {
	t.Parallel()
	dir, roots := t.TempDir(), x509.NewCertPool()
	chain, key := selfSigned(t, 1)
	mount(t, dir, map[string]string{"tls.crt": chain, "tls.key": key})
	roots.AppendCertsFromPEM([]byte(chain))
	p := serveOn(t, t.TempDir(), storetest.URL(t), "--tls-cert", dir+"/tls.crt", "--tls-key", dir+"/tls.key")
	served := func() (serials [2]int64) {
		for i, addr := range []string{p.Addr, strings.TrimPrefix(p.ready.HTTP, "https://")} {
			conn := must(tls.Dial("tcp", addr, &tls.Config{RootCAs: roots, NextProtos: []string{"h2"}}))(t)
			serials[i] = conn.ConnectionState().PeerCertificates[0].SerialNumber.Int64()
			conn.Close()
		}
		return serials
	}
	for i, problem := range []string{"private key does not match", "ends in the middle"} {
		was := int64(i + 1)
		nextChain, nextKey := selfSigned(t, was+1)
		roots.AppendCertsFromPEM([]byte(nextChain))
		mount(t, dir, []map[string]string{{"tls.crt": nextChain, "tls.key": key}, {"tls.crt": nextChain + chain[:100], "tls.key": nextKey}}[i])
		p.awaitLog(t, problem)
		assert.Equal(t, [2]int64{was, was}, served())
		mount(t, dir, map[string]string{"tls.crt": "\ufeff" + strings.ReplaceAll(nextChain, "\n", "\r\n"), "tls.key": nextKey})
		eventually(t, "both ports have the new certificate", func() bool { return served() == [2]int64{was + 1, was + 1} })
	}
}

func TestTheDatabasesPasswordAndURLAreReloaded(t *testing.T) {
	t.Parallel()
	owner, dir, ctx := &servertest.Server{DatabaseURL: storetest.URL(t)}, t.TempDir(), t.Context()
	role, conn := "rotated_"+strings.ToLower(rand.Text()), owner.SQL(t)
	must(conn.Exec(ctx, "CREATE ROLE "+role+" LOGIN PASSWORD 'first secret'"))(t)
	t.Cleanup(func() {
		must(conn.Exec(context.Background(), fmt.Sprintf("DROP OWNED BY %s; DROP ROLE %[1]s", role)))(t)
	})
	must(run(t, "migrate", "--grant", role, "--database-url", owner.DatabaseURL))(t)
	before, after := newLink(t, owner.DatabaseURL), newLink(t, owner.DatabaseURL)
	give := func(l link, password string) {
		mount(t, dir, map[string]string{"url": fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable\n", role, l.Listen, l.target.Database), "password": password + "\r\n"})
	}
	give(before, "first secret")
	p := launch(t, t.TempDir(), "", []string{"CHARTER_DATABASE_URL_FILE=" + dir + "/url", "CHARTER_DATABASE_PASSWORD_FILE=" + dir + "/password"}).await(t).connect(t)
	session := p.Session(t)
	reconnects := func() {
		must(conn.Exec(ctx, `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = $1`, role))(t)
		eventually(t, "the server has connected again", func() bool { return errOf(session.Check(ctx, harmless)) == nil })
	}

	give(before, "second secret")
	p.awaitLog(t, "could not reload the database's settings")
	reconnects()
	must(conn.Exec(ctx, "ALTER ROLE "+role+" PASSWORD 'second secret'"))(t)
	p.awaitLog(t, "reloaded the database's settings")
	reconnects()

	other := serve(t)
	must(run(t, "migrate", "--grant", role, "--database-url", other.DatabaseURL))(t)
	otherConn := other.SQL(t)
	t.Cleanup(func() { must(otherConn.Exec(context.Background(), "DROP OWNED BY "+role))(t) })
	give(newLink(t, other.DatabaseURL), "second secret")
	p.awaitLog(t, "another Charter's database")
	reconnects()

	before.Stop()
	give(after, "second secret")
	eventually(t, "the server has moved", func() bool { return strings.Contains(p.saved(t, "database"), after.Listen) })
	reconnects()
	assert.NotContains(t, p.log(t), "secret")
}
