package docs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// programVariable names a charter to use in place of one built from the source, as .ci/release does.
const programVariable = "CHARTER_TEST_PROGRAM"

// programs returns a folder that holds charter, and the other packages of the module that are named.
func programs(t *testing.T, packages ...string) string {
	t.Helper()
	// These tests import no server code. They list the source, so that a change there is not served a cached pass.
	for _, folder := range []string{"client", "cmd", "migrations", "proto", "server", "store"} {
		require.NoError(t, filepath.WalkDir("../"+folder, func(_ string, _ os.DirEntry, err error) error { return err }))
	}
	bin := t.TempDir()
	if given := os.Getenv(programVariable); given != "" {
		require.NoError(t, os.Symlink(given, filepath.Join(bin, "charter")))
	} else {
		packages = append(packages, "../cmd/charter")
	}
	if len(packages) > 0 {
		out, err := exec.Command("go", append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", bin}, packages...)...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	return bin
}

// needProgramsOf skips a test whose script uses a program that is missing. The check of a release fails instead.
func needProgramsOf(t *testing.T, script string) {
	t.Helper()
	for program, use := range map[string]string{
		"curl": "curl -", "grpcurl": "grpcurl ", "jq": "| jq ", "psql": "charter sql ", "python3": "python3 ", "sha256sum": "sha256sum ",
	} {
		if _, err := exec.LookPath(program); err != nil && strings.Contains(script, use) {
			require.Empty(t, os.Getenv(programVariable), "this needs %s", program)
			t.Skipf("this needs %s", program)
		}
	}
}
