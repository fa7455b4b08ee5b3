// Package faults_test breaks real Charter processes, their Postgres and the link between them.
package faults_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	// The tests run the binary. Importing its code tells go test that a cached pass is stale when that code changes.
	_ "github.com/charter-governance/charter/cmd/charter/internal/cli"
	"github.com/charter-governance/charter/store/storetest"
)

const (
	// patience bounds a wait for something that must happen. It is no target.
	patience = time.Minute
	// promptly tells one timeout of the server's from several in turn, with slack for a busy machine.
	promptly = 9 * time.Second
)

// binary is the built program.
var binary string

func TestMain(m *testing.M) {
	// The parallel tests mostly wait out timeouts. Those that need the processors run one by one.
	_ = flag.Set("test.parallel", "8")
	var err error
	if binary, err = build("charter", underRaceDetector()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	storetest.Main(m)
}

// build puts the program beside the test binary, where go test clears it away.
func build(name string, detectRaces bool) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	program := filepath.Join(filepath.Dir(self), name)
	if output, err := exec.Command("go", "build", fmt.Sprint("-race=", detectRaces), "-buildvcs=false", "-ldflags=-s -w", "-o", program, "..").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build charter: %w\n%s", err, output)
	}
	return program, nil
}

func underRaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// eventually polls on the test's own goroutine, so the condition may use require.
func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for poll, giveUp := time.Tick(20*time.Millisecond), time.After(patience); !condition(); {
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
