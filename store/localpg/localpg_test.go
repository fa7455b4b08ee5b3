//go:build unix

package localpg

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

func TestDurablePrivateAndRestartable(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	token := filepath.Join(dir, "admin.token")
	check(t, os.WriteFile(token, nil, 0o600))
	check(t, os.Chmod(dir, 0o700))
	s := mustStart(t, Options{Dir: dir})

	for name, want := range map[string]string{
		"fsync": "on", "synchronous_commit": "on", "full_page_writes": "on", "data_checksums": "on",
		"listen_addresses": "", "server_encoding": "UTF8", "jit": "off",
	} {
		if got := query(t, s.URL(), "SHOW "+name); got != want {
			t.Errorf("%s = %q, want %q", name, got, want)
		}
	}
	for path, want := range map[string]fs.FileMode{
		dir: 0o700, filepath.Dir(dir): 0o700, token: 0o600, socketDirOf(t, s.URL()): 0o700,
	} {
		info, err := os.Stat(path)
		check(t, err)
		if info.Mode().Perm() != want || path == dir && ownerOf(info) != os.Geteuid() {
			t.Errorf("%s has mode %v and owner %d", path, info.Mode(), ownerOf(info))
		}
	}
	if got, ok := Running(dir); !ok || got != s.URL() {
		t.Errorf("Running = %q, %t, want %q", got, ok, s.URL())
	}
	if _, err := start(t.Context(), Options{Dir: dir}, installedOnly()); !errors.Is(err, ErrInUse) {
		t.Errorf("second start: %v, want ErrInUse", err)
	}
	writeRow(t, s.URL())
	_, err := os.Stat(filepath.Join(dir, homeName, dataName, query(t, s.URL(), `SELECT pg_relation_filepath('kept')`)))
	check(t, err)

	pid := s.Pid()
	s.Stop()
	if _, ok := Running(dir); ok || s.Pid() != 0 || syscall.Kill(pid, 0) == nil {
		t.Error("Postgres is still running after Stop")
	}

	// A plain copy has the caller as its owner, and loose modes.
	restored := filepath.Join(t.TempDir(), "restored")
	check(t, os.CopyFS(restored, os.DirFS(dir)))
	for _, dir := range []string{dir, restored} {
		wantRow(t, mustStart(t, Options{Dir: dir, Disposable: true}).URL())
	}
}

func TestAwkwardPaths(t *testing.T) {
	t.Parallel()
	psql, err := FindProgram("psql")
	check(t, err)
	for name, folder := range map[string]string{
		"spaces": "é a+b &%?#'",
		"deep":   strings.Repeat("long folder/", 15) + "a,b",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), folder)
			s := mustStart(t, Options{Dir: dir, Disposable: true})
			found, _ := Running(dir)
			if output, err := exec.Command(psql, "-XAtc", "SELECT current_database()", found).CombinedOutput(); string(output) != "charter\n" {
				t.Errorf("psql %q: %v: %s", found, err, output)
			}

			copied := t.TempDir()
			check(t, os.MkdirAll(filepath.Join(copied, homeName, dataName), 0o700))
			check(t, os.WriteFile(filepath.Join(copied, urlFile), []byte(found), 0o600))
			if _, ok := Running(copied); ok {
				t.Error("a copy of the folder leads to the original's server")
			}

			s.Stop()
			if exists(dir) || exists(socketDirOf(t, s.URL())) {
				t.Error("a temporary folder is left")
			}
		})
	}
}

func TestFailedStartsLeaveTheFolderUsable(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	draft := filepath.Join(dir, homeName, "data.incomplete")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failed := make(chan error)
	go func() {
		_, err := start(ctx, Options{Dir: dir}, installedOnly())
		failed <- err
	}()
	eventually(t, "initdb begins", func() bool { return exists(filepath.Join(draft, "PG_VERSION")) })
	cancel()
	if err := <-failed; !errors.Is(err, context.Canceled) {
		t.Fatalf("interrupted start: %v", err)
	}
	if exists(draft) || exists(filepath.Join(dir, homeName, dataName)) {
		t.Fatal("an interrupted initdb left files")
	}

	check(t, os.MkdirAll(filepath.Join(draft, "base"), 0o700)) // as a power cut would leave it
	_, err := start(t.Context(), Options{Dir: dir, Settings: map[string]string{"no_such_setting": "1"}}, installedOnly())
	wantError(t, err, `unrecognized configuration parameter "no_such_setting"`)

	writeRow(t, mustStart(t, Options{Dir: dir, Disposable: true}).URL())
}

func TestUnusableFolders(t *testing.T) {
	t.Parallel()
	for want, file := range map[string]string{
		"made by PostgreSQL 9:":        "postgres/data/PG_VERSION",
		"not a whole Postgres cluster": "postgres/data/other",
		"not a directory":              "postgres",
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, file)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte("9\n"), 0o600))
		_, err := start(t.Context(), Options{Dir: dir}, installedOnly())
		wantError(t, err, want)
		if !exists(path) {
			t.Errorf("%s was removed", file)
		}
	}
}

// installedOnly keeps a test from downloading, while letting it use an earlier download.
func installedOnly() sources {
	from := defaultSources()
	return sources{patterns: append(from.patterns, filepath.Join(from.cache, "*", "*", "bin"))}
}

func mustStart(t *testing.T, opts Options) *Server {
	t.Helper()
	opts.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	s, err := start(t.Context(), opts, installedOnly())
	check(t, err)
	t.Cleanup(s.Stop)
	return s
}

func tryQuery(ctx context.Context, url, sql string) (string, error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil || len(results[0].Rows) == 0 {
		return "", err
	}
	return string(results[0].Rows[0][0]), nil
}

func query(t *testing.T, url, sql string) string {
	t.Helper()
	value, err := tryQuery(t.Context(), url, sql)
	check(t, err)
	return value
}

func writeRow(t *testing.T, url string) {
	t.Helper()
	query(t, url, `CREATE TABLE kept AS SELECT 'committed' AS value`)
}

func wantRow(t *testing.T, url string) {
	t.Helper()
	if got := query(t, url, `SELECT value FROM kept`); got != "committed" {
		t.Errorf("the row reads %q", got)
	}
}

func socketDirOf(t *testing.T, address string) string {
	t.Helper()
	parsed, err := url.Parse(address)
	check(t, err)
	return parsed.Query().Get("host")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want it to contain %q", err, want)
	}
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for !happened() {
		if sleep(ctx, pollInterval) != nil {
			t.Fatalf("timed out before %s", what)
		}
	}
}
