//go:build linux

// Package hosts_test runs the real agent hosts under Charter, against a scripted model.
//
// The tests are skipped unless CHARTER_TEST_HOSTS names the folder that .ci/hosts prints. They need
// root, because each runs in namespaces of its own.
package hosts_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	// The tests run the binary. Importing its code tells go test that a cached pass is stale when that code changes.
	_ "github.com/charter-governance/charter/cmd/charter/internal/cli"
)

// patience bounds a wait for something that must happen. It is no target.
const patience = 3 * time.Minute

// packages is the npm prefix in which the hosts are installed.
var packages = os.Getenv("CHARTER_TEST_HOSTS")

func TestMain(m *testing.M) {
	if packages != "" && !isolated() {
		if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary(), "..").CombinedOutput(); err != nil {
			fmt.Fprintf(os.Stderr, "build charter: %v\n%s", err, output)
			os.Exit(1)
		}
	}
	os.Exit(m.Run())
}

// binary is the built program. It lies beside the test binary, where go test clears it away.
func binary() string {
	self, _ := os.Executable() // It cannot fail on Linux.
	return filepath.Join(filepath.Dir(self), "bin", "charter")
}

// eventually polls on the test's own goroutine, so the condition may use require.
func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for poll, giveUp := time.Tick(50*time.Millisecond), time.After(patience); !condition(); {
		select {
		case <-poll:
		case <-giveUp:
			t.Fatalf("it never came true that %s", what)
		}
	}
}

// must(f())(t) is f's value, and ends the test if f fails.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}
