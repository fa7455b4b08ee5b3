//go:build unix

package localpg

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func as(t *testing.T, address string, user *url.Userinfo) string {
	t.Helper()
	parsed, err := url.Parse(address)
	check(t, err)
	parsed.User = user
	return parsed.String()
}

func wantRefused(t *testing.T, address string, users ...*url.Userinfo) {
	t.Helper()
	for _, user := range users {
		if _, err := tryQuery(t.Context(), as(t, address, user), "SELECT 1"); !isWrongPassword(err) {
			t.Errorf("connecting as %s: %v, want a refusal of the password", user.Username(), err)
		}
	}
}

func TestEveryRoleNeedsItsOwnPassword(t *testing.T) {
	t.Setenv("PGPASSWORD", "of another server")
	dir := t.TempDir()
	s := mustStart(t, Options{Dir: dir, Disposable: true, Settings: map[string]string{"log_statement": "all"}})
	query(t, s.URL(), `CREATE ROLE lead LOGIN PASSWORD 'secret'; CREATE ROLE other LOGIN`)
	if got := query(t, as(t, s.URL(), url.UserPassword("lead", "secret")), "SELECT current_user"); got != "lead" {
		t.Errorf("the login is %q", got)
	}
	wantRefused(t, s.URL(), url.User(superuser), url.UserPassword(superuser, "secret"), url.User("lead"), url.User("other"), url.UserPassword("other", "secret"))

	for _, name := range []string{urlFile, "postgres.log", "postgres/data/postmaster.opts"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		check(t, err)
		if strings.Contains(string(text), s.cluster.password) {
			t.Errorf("%s holds the password", name)
		}
	}
	psql, err := FindProgram("psql")
	check(t, err)
	published, err := os.ReadFile(filepath.Join(dir, urlFile))
	check(t, err)
	client := exec.Command(psql, "-XAtwc", "SELECT current_user", strings.TrimSpace(string(published)))
	client.Env = []string{"PATH=" + os.Getenv("PATH")}
	if output, err := client.CombinedOutput(); string(output) != superuser+"\n" {
		t.Errorf("psql on the published URL: %v: %s", err, output)
	}
}

// Each state is one that an upgrade starts from, or that a crash or an accident leaves.
func TestAStartMendsThePassword(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file, data := passwordPath(dir), filepath.Join(dir, homeName, dataName)
	write := func(path, text string) { check(t, os.WriteFile(path, []byte(text), 0o600)) }
	trust := func() { write(filepath.Join(data, "pg_hba.conf"), "local all all trust\n") }
	options := Options{Dir: dir, Settings: map[string]string{"fsync": "off"}}
	s := mustStart(t, options)
	writeRow(t, s.URL())

	for _, state := range []struct {
		name                 string
		unset, keepsPassword bool
		arrange              func()
	}{
		{name: "from before passwords", unset: true, arrange: func() { trust(); check(t, os.Remove(file)) }},
		{name: "only the file was written", unset: true, keepsPassword: true, arrange: func() {
			trust()
			write(filepath.Join(data, "pg_hba.conf.incomplete"), "local")
		}},
		{name: "killed in single-user mode, and its pid is in use again", unset: true, keepsPassword: true, arrange: func() {
			bystander := s.cluster.account.command("sleep", "600")
			check(t, bystander.Start())
			t.Cleanup(func() { _, _ = bystander.Process.Kill(), bystander.Wait() })
			write(s.cluster.pidPath(), fmt.Sprintf("-%d\n", bystander.Process.Pid))
			write(s.cluster.launchedPath(), fmt.Sprintln(bystander.Process.Pid))
		}},
		{name: "an emptied file", arrange: func() { write(file, "") }},
		{name: "a file that others can read", keepsPassword: true, arrange: func() { check(t, os.Chmod(file, 0o644)) }},
	} {
		t.Log(state.name)
		before := s.cluster.password
		if state.unset {
			query(t, s.URL(), "ALTER ROLE postgres PASSWORD NULL")
		}
		s.Stop()
		state.arrange()
		s = mustStart(t, options)
		found, _ := Running(dir)
		wantRow(t, found)
		wantRefused(t, found, url.User(superuser))
		info, err := os.Stat(file)
		check(t, err)
		if kept := s.cluster.password == before; kept != state.keepsPassword || info.Mode().Perm() != 0o600 {
			t.Errorf("the password was kept: %t; its file has mode %v", kept, info.Mode())
		}
	}

	check(t, os.Remove(file))
	found, _ := Running(dir)
	wantError(t, CheckPassword(t.Context(), dir, found), "restart charter serve")
}
