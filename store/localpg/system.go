package localpg

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// oldestLibc is what the pinned downloads for Linux need, as their makers state it.
var oldestLibc = map[string]string{"glibc": "2.36", "musl": "1.2.4"}

// loaders names, for each architecture, the programs through which those downloads start.
var loaders = map[string]struct{ arch, glibc, musl string }{
	"amd64": {"x86_64", "lib64/ld-linux-x86-64.so.2", "lib/ld-musl-x86_64.so.1"},
	"arm64": {"aarch64", "lib/ld-linux-aarch64.so.1", "lib/ld-musl-aarch64.so.1"},
}

var (
	libcVersion   = regexp.MustCompile(`(?m)^(?:glibc|Version) (\d+(?:\.\d+)+)`)
	distributions = regexp.MustCompile(`(?m)^ID(?:_LIKE)?=["']?([^"'\n]*)`)
)

// system is what decides whether a download can run, and how else to get Postgres.
type system struct {
	// libc is "glibc" or "musl", and its version. Both are empty if that is not known.
	libc, version string
	noLoader      bool
	// kinds are the distribution and those that it is like.
	kinds []string
}

// readSystem asks programs, since Charter is built without cgo and so has no C library of its own.
func readSystem(root string) (s system) {
	if runtime.GOOS == "darwin" {
		return system{kinds: []string{"macos"}}
	}
	release, _ := os.ReadFile(filepath.Join(root, "etc/os-release")) // without it the advice is general
	for _, match := range distributions.FindAllSubmatch(release, -1) {
		s.kinds = append(s.kinds, strings.Fields(string(match[1]))...)
	}
	loader, known := loaders[runtime.GOARCH]
	if runtime.GOOS != "linux" || !known {
		return s
	}
	versionFrom := func(program string, args ...string) string {
		output, _ := exec.Command(filepath.Join(root, program), args...).CombinedOutput() // musl's loader answers with status 1
		if match := libcVersion.FindSubmatch(output); match != nil {
			return string(match[1])
		}
		return ""
	}
	// A system with glibc may have musl beside it, and one with musl an imitation of glibc's loader.
	if s.version = versionFrom("usr/bin/getconf", "GNU_LIBC_VERSION"); s.version != "" {
		s.libc = "glibc"
	} else if s.version = versionFrom(loader.musl); s.version != "" {
		s.libc = "musl"
	} else {
		_, err := os.Stat(filepath.Join(root, loader.glibc))
		s.noLoader = err != nil
	}
	return s
}

// target returns "" to leave the choice of build to the library, which knows of musl only on Alpine.
func (s system) target() string {
	if s.libc != "musl" {
		return ""
	}
	return loaders[runtime.GOARCH].arch + "-unknown-linux-musl"
}

func (s system) canRunDownload() error {
	if s.noLoader {
		return errors.New("the download needs glibc or musl, and this system has neither in the usual place")
	}
	if need := oldestLibc[s.libc]; slices.Compare(numbers(s.version), numbers(need)) < 0 {
		return fmt.Errorf("the download needs %s %s or later, and this system has %s", s.libc, need, s.version)
	}
	return nil
}

func numbers(version string) (parts []int) {
	for part := range strings.SplitSeq(version, ".") {
		number, _ := strconv.Atoi(part)
		parts = append(parts, number)
	}
	return parts
}

// installCommand returns what installs a major version, or for 0 any that will do. It may know of nothing.
func (s system) installCommand(major int) string {
	if major == 0 {
		major = 16 // the newest that all of these offer
	}
	for _, kind := range s.kinds {
		switch kind {
		case "debian", "ubuntu":
			// Each release has one version of its own, which on Ubuntu 22.04 is 14. The script adds the Postgres project's packages.
			return fmt.Sprintf("sudo apt install postgresql-common && sudo /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh && sudo apt install postgresql-%d", major)
		case "rhel":
			return fmt.Sprintf("sudo dnf module install postgresql:%d", major)
		case "amzn":
			return fmt.Sprintf("sudo dnf install postgresql%d-server", major)
		case "alpine":
			return fmt.Sprintf("apk add postgresql%d", major)
		case "macos":
			return fmt.Sprintf("brew install postgresql@%d", major)
		}
	}
	return ""
}
