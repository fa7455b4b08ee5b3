package docs_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/store/storetest"
)

var fence = regexp.MustCompile("(?ms)^(<!-- not run -->\n)?```(\\w+)(?: title=\"([^\"]+)\")?\n(.*?)^```$")

// TestTheTutorialAndGuidesWork follows each page as a reader would, with a new server and home folder.
func TestTheTutorialAndGuidesWork(t *testing.T) {
	t.Parallel()
	bin := programs(t)
	guides, err := filepath.Glob("guides/*.md")
	require.NoError(t, err)
	for _, path := range append(guides, "tutorial.md") {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			script, shown := readSteps(t, path)
			needProgramsOf(t, script)
			home := t.TempDir()
			env := []string{"HOME=" + home, "PATH=" + bin + ":" + os.Getenv("PATH"), "CHARTER_DATABASE_URL=" + storetest.URL(t)}
			httpAddr := ""
			if strings.Contains(script, "/http-addr") {
				httpAddr = "127.0.0.1:0"
			}
			serve(t, bin, httpAddr, env)

			// A login's name is shared by the whole cluster, which may outlive this test.
			login := fmt.Sprintf("team-lead-%d", os.Getpid())
			script = strings.ReplaceAll(script, "create team-lead --fleet default", "create "+login+" --fleet default; charter sql-login revoke "+login)
			assert.Regexp(t, shown, follow(t, home, env, script))
		})
	}
}

// follow runs a page's commands in a new project, and returns what they printed.
func follow(t *testing.T, home string, env []string, script string) string {
	t.Helper()
	// Status 2 is the answer of `charter check` to an action that it does not permit.
	const prelude = "set -o pipefail; trap '[ $? = 2 ] || exit 1' ERR; git init -q project; cd project\n"
	reader := exec.CommandContext(t.Context(), "bash", "-c", prelude+script+"true")
	reader.Dir, reader.Env = home, env
	out, err := reader.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// readSteps returns a page's commands as one script, and a pattern for the output that the page shows.
// A fence with a title is a file to save. In output, "…" stands for any text.
func readSteps(t *testing.T, path string) (script, shown string) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	shown = "(?s)"
	for _, match := range fence.FindAllStringSubmatch(string(text), -1) {
		switch notRun, language, file, body := match[1] != "", match[2], match[3], match[4]; {
		case notRun:
		case file != "":
			script += fmt.Sprintf("cat > %s <<'END'\n%sEND\n", file, body)
		case language == "sh":
			script += body
		case language == "text":
			shown += strings.NewReplacer("…", ".*", "\n", ".*").Replace(regexp.QuoteMeta(body))
		}
	}
	require.NotEmpty(t, script)
	return script, shown
}

// serve starts a server for the rest of the test, and returns once it listens.
func serve(t *testing.T, bin, httpAddr string, env []string, flags ...string) {
	t.Helper()
	server := exec.Command(filepath.Join(bin, "charter"), slices.Concat([]string{"serve"}, flags, []string{"--listen", "127.0.0.1:0", "--http", httpAddr})...)
	server.Env = env
	out, err := server.StdoutPipe()
	require.NoError(t, err)
	server.Stderr = server.Stdout
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		assert.NoError(t, server.Process.Signal(syscall.SIGTERM))
		assert.NoError(t, server.Wait())
	})
	var log []string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if log = append(log, lines.Text()); strings.Contains(lines.Text(), "Charter is listening") {
			return
		}
	}
	t.Fatalf("the server did not start:\n%s", strings.Join(log, "\n"))
}
