// Package upgrade_test holds today's Charter to its two promises: what the release stored opens
// whole, and programs written for the release keep working.
//
// It builds the release from git history. It knows both versions only as their users do, through
// the binary, the API and schema audit, so it imports no package of the server.
package upgrade_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	// releasedCommit is also read by .ci/run, for buf breaking.
	releasedCommit = "1b570e987be3d38e8f5d69ec138dbdb0416afe3e"

	requireVariable = "CHARTER_TEST_REQUIRE_RELEASE"
	moduleRoot      = "../../.."
)

// version is a build of Charter, named by the folder that holds its programs.
type version string

// TestMain sets these, and needRelease fills the folders.
var (
	released, today version
	releasedSource  string
)

func (v version) program(name string) string { return filepath.Join(string(v), name) }

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "charter-upgrade-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	released, today = version(filepath.Join(dir, "released")), version(filepath.Join(dir, "today"))
	releasedSource = filepath.Join(dir, "source")
	m.Run()
}

// needRelease builds both versions once, or skips the test where the release cannot be had.
func needRelease(t *testing.T) {
	t.Helper()
	if _, err := tool(moduleRoot, nil, "git", "cat-file", "-e", releasedCommit+"^{commit}"); err != nil {
		const reason = "this needs a git clone that holds the released commit (in a shallow one, run git fetch --unshallow): %v"
		if os.Getenv(requireVariable) == "1" {
			t.Fatalf(reason, err)
		}
		t.Skipf(reason, err)
	}
	t.Parallel()
	require.NoError(t, buildBoth())
}

var buildBoth = sync.OnceValue(func() error { return errors.Join(buildRelease(), buildToday()) })

func buildRelease() error {
	archive, err := tool(moduleRoot, nil, "git", "archive", releasedCommit)
	if err != nil {
		return err
	}
	if err := os.CopyFS(filepath.Join(releasedSource, "orchestrator"), os.DirFS("testdata/orchestrator")); err != nil {
		return fmt.Errorf("copy the orchestrator into the release: %w", err)
	}
	if _, err := tool(releasedSource, archive, "tar", "-xf", "-"); err != nil {
		return err
	}
	// With -trimpath the build cache serves later runs, although the source is in a new folder.
	return build(releasedSource, released, "-trimpath", "./cmd/charter", "./client/examples/incident", "./orchestrator")
}

func buildToday() error {
	// go test caches a pass until a package that it imports or a folder that it read changes.
	// This test imports no server code, so it must read the folders, or it would pass from the cache.
	err := filepath.WalkDir(moduleRoot, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("list the source: %w", err)
	}
	return build(moduleRoot, today, "./cmd/charter")
}

func build(source string, v version, args ...string) error {
	flags := []string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", string(v) + string(filepath.Separator)}
	_, err := tool(source, nil, "go", append(flags, args...)...)
	return err
}

// tool runs a development tool in dir, and returns its standard output.
func tool(dir string, input []byte, name string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, bytes.NewReader(input), &stderr
	cmd.Env = append(os.Environ(), "GOWORK=off")
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return output, nil
}

func releasedManual(t *testing.T, page string) string {
	t.Helper()
	return string(must(os.ReadFile(filepath.Join(releasedSource, "docs", page)))(t))
}
