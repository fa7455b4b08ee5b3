//go:build unix

package localpg

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// fakeSystem writes a root whose getconf and musl loader, if it has them, give these answers. See fakeInstall on running them.
func fakeSystem(t *testing.T, osRelease, getconf, musl string) string {
	t.Helper()
	root := t.TempDir()
	write := func(path, text string) {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o700))
		check(t, os.WriteFile(filepath.Join(root, path), []byte(text), 0o700))
	}
	write("etc/os-release", osRelease)
	if getconf != "" {
		write("usr/bin/getconf", fmt.Sprintf("#!/bin/sh\necho '%s'\n", getconf))
	}
	if loader := loaders[runtime.GOARCH].musl; musl != "" {
		write(loader, fmt.Sprintf("#!/bin/sh\nprintf 'musl libc\\nVersion %s\\nDynamic Program Loader\\n' >&2; exit 1\n", musl))
	}
	return root
}

func TestADownloadThatCannotRunIsNotFetched(t *testing.T) {
	if _, known := loaders[runtime.GOARCH]; runtime.GOOS != "linux" || !known {
		t.Skip("this is about Linux's C libraries")
	}
	for name, c := range map[string]struct {
		osRelease, getconf, musl string
		fetches                  string // the end of the archive's name
		says                     []string
	}{
		"Ubuntu 22.04": {osRelease: "VERSION_ID=\"22.04\"\nID=ubuntu\nID_LIKE=debian\n", getconf: "glibc 2.35",
			says: []string{"needs glibc 2.36 or later, and this system has 2.35", "apt install postgresql-16"}},
		"Rocky Linux 9": {osRelease: "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n", getconf: "glibc 2.34",
			says: []string{"has 2.34", "dnf module install postgresql:16"}},
		"glibc 2.4, which is older than 2.36": {getconf: "glibc 2.4", says: []string{"has 2.4"}},
		"Alpine 3.17": {osRelease: "ID=alpine\n", getconf: "getconf: GNU_LIBC_VERSION: unknown variable", musl: "1.2.3",
			says: []string{"needs musl 1.2.4", "apk add postgresql16"}},
		"no C library":              {says: []string{"has neither"}},
		"Debian 12, with musl too":  {osRelease: "ID=debian\n", getconf: "glibc 2.36", musl: "1.2.3", fetches: "-linux-gnu.tar.gz"},
		"musl that is not Alpine's": {osRelease: "ID=void\n", musl: "1.2.5", fetches: "-linux-musl.tar.gz"},
	} {
		t.Run(name, func(t *testing.T) {
			asked := make(chan string, 8)
			mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				asked <- r.URL.Path
				http.NotFound(w, r)
			}))
			defer mirror.Close()
			from := sources{cache: t.TempDir(), mirror: mirror.URL, root: fakeSystem(t, c.osRelease, c.getconf, c.musl)}
			_, err := from.choose(t.Context(), 0, account{}, quiet)
			for _, want := range append(c.says, "install PostgreSQL 15 or later") {
				wantError(t, err, want)
			}
			close(asked)
			if path := <-asked; (path == "") != (c.fetches == "") || !strings.HasSuffix(path, c.fetches) {
				t.Errorf("fetched %q, want %q", path, c.fetches)
			}
		})
	}
}

func TestARestartSurvivesAnUpgradeOfTheInstalledPostgres(t *testing.T) {
	as, err := accountFor(t.TempDir())
	check(t, err)
	from := installedOnly()
	actual, err := from.choose(t.Context(), 0, as, quiet)
	check(t, err)
	bin, err := os.MkdirTemp("/tmp", "charter-bin-") //nolint:usetesting // a borrowed account cannot enter t.TempDir
	check(t, err)
	defer os.RemoveAll(bin)
	for _, name := range []string{"postgres", "initdb"} {
		check(t, os.WriteFile(filepath.Join(bin, name), fmt.Appendf(nil, "#!/bin/sh\nexec '%s' \"$@\"\n", filepath.Join(actual.bin, name)), 0o700))
	}
	check(t, shareReadOnly(bin))
	from.patterns = append([]string{bin}, from.patterns...)
	s, err := start(t.Context(), Options{Dir: t.TempDir(), Disposable: true, Logger: quiet}, from)
	check(t, err)
	defer s.Stop()
	if s.cluster.programs.bin != bin {
		t.Fatalf("Postgres runs from %s", s.cluster.programs.bin)
	}
	writeRow(t, s.URL())

	fakeInstall(t, bin, "99.0")
	first := s.Pid()
	check(t, syscall.Kill(first, syscall.SIGINT))
	eventually(t, "Postgres is back", func() bool { return s.Pid() != first && s.Pid() != 0 })
	wantRow(t, s.URL())
}
