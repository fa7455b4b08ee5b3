//go:build unix

package localpg

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

var quiet = slog.New(slog.DiscardHandler)

// fakeInstall writes programs that only give their version. The tests that run
// them are serial: a fork elsewhere would hold the new files open for writing.
func fakeInstall(t *testing.T, bin, version string) {
	t.Helper()
	check(t, os.MkdirAll(bin, 0o700))
	for _, name := range []string{"postgres", "initdb", "psql"} {
		script := fmt.Appendf(nil, "#!/bin/sh\necho '%s (PostgreSQL) %s'\n", name, version)
		check(t, os.WriteFile(filepath.Join(bin, name), script, 0o700))
	}
}

func TestChoiceOfInstallation(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	for _, version := range []string{"9.6.24", "15.8 (Debian)", "17beta1"} {
		fakeInstall(t, filepath.Join(root, version), version)
	}
	from := sources{patterns: []string{filepath.Join(root, "*")}}
	for major, want := range map[int]string{0: "17beta1", 15: "15.8 (Debian)"} {
		if got, err := from.choose(t.Context(), major, account{}, quiet); got.bin != filepath.Join(root, want) {
			t.Errorf("for version %d: chose %q, %v, want %s", major, got.bin, err, want)
		}
	}
	_, err = from.choose(t.Context(), 16, account{}, quiet)
	wantError(t, err, "made by PostgreSQL 16")
	wantError(t, err, "has version 17")
	_, err = sources{patterns: []string{filepath.Join(root, "9*")}}.choose(t.Context(), 0, account{}, quiet)
	wantError(t, err, "install PostgreSQL 15 or later")

	if got, err := from.find("psql"); got != filepath.Join(root, "17beta1", "psql") {
		t.Errorf("psql is %q, %v", got, err)
	}
	_, err = from.find("pg_dump")
	wantError(t, err, "pg_dump was not found")
}

func TestUnpackedDownloadIsUsable(t *testing.T) {
	cache, err := os.MkdirTemp("/tmp", "charter-cache-") //nolint:usetesting // a borrowed account cannot enter t.TempDir
	check(t, err)
	defer os.RemoveAll(cache)
	dir := filepath.Join(cache, "postgresql-17-digest", "postgresql-17")
	fakeInstall(t, filepath.Join(dir, "bin"), "17.11")
	as, err := accountFor(t.TempDir())
	check(t, err)

	from := sources{cache: cache}
	got, err := from.adopt(&embeddedpostgres.Installation{Dir: dir, Release: func() error { return nil }}, as)
	if err != nil || got.major != 17 {
		t.Errorf("adopt = %+v, %v", got, err)
	}
	_, err = from.find("psql")
	check(t, err)
}

func TestBadDownloadsAreRefused(t *testing.T) {
	root := fakeSystem(t, "", "glibc 2.36", "")
	for want, status := range map[string]int{"SHA-256 mismatch": http.StatusOK, "HTTP 404": http.StatusNotFound} {
		mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasPrefix(r.URL.Path, "/"+string(pinned[0])+"/postgresql-") {
				t.Errorf("asked for %s, which is not the pinned release", r.URL.Path)
			}
			w.WriteHeader(status)
			fmt.Fprint(w, "not the pinned archive")
		}))
		defer mirror.Close()
		from := sources{cache: t.TempDir(), mirror: mirror.URL, root: root}
		_, err := start(t.Context(), Options{Dir: t.TempDir(), Logger: quiet}, from)
		wantError(t, err, want)
		wantError(t, err, "install PostgreSQL")
		entries, err := os.ReadDir(from.cache)
		check(t, err)
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) != ".lock" {
				t.Errorf("%s is left in the cache", entry.Name())
			}
		}
	}
}
