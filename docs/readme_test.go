package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestTheREADMEWorks follows the README in an empty home, on the private Postgres.
func TestTheREADMEWorks(t *testing.T) {
	t.Parallel()
	script, shown := readSteps(t, "../README.md")
	// The test has the program and starts the server, on a free port.
	script = regexp.MustCompile(`(?m)^(go test|go install|go run \./cmd/charter serve|charter serve)\b.*$`).ReplaceAllString(script, "")
	script = strings.NewReplacer(
		"go run ./client/examples/incident", "incident",
		"--project PATH", "--project .",
		"127.0.0.1:7420", "$(cat ~/.local/share/charter/addr)",
	).Replace(script)
	// A check's comment says what it answers.
	checks := regexp.MustCompile(`(?m)^(charter check .*?) +# (allowed|denied|held)\b.*$`)
	require.Regexp(t, checks, script)
	script = checks.ReplaceAllStringFunc(script, func(line string) string {
		match := checks.FindStringSubmatch(line)
		effect := map[string]string{"allowed": "ALLOW", "denied": "DENY", "held": "ASK"}[match[2]]
		return "answer=$(" + match[1] + " --json || true); echo \"$answer\"; grep -m1 '\"effect\"' <<<\"$answer\" | grep EFFECT_" + effect
	})
	text, err := os.ReadFile("../README.md")
	require.NoError(t, err)
	for _, match := range fence.FindAllStringSubmatch(string(text), -1) {
		if match[2] == "sql" {
			script += "charter sql <<'END'\n" + match[4] + "END\n"
		}
	}
	needProgramsOf(t, script)

	bin, home := programs(t, "../client/examples/incident"), t.TempDir()
	const example = "client/examples/incident/governance"
	require.NoError(t, os.CopyFS(filepath.Join(home, "project", example), os.DirFS("../"+example)))
	env := []string{"HOME=" + home, "PATH=" + bin + ":" + os.Getenv("PATH")}
	serve(t, bin, "127.0.0.1:0", env)
	out := follow(t, home, env, script)
	assert.Regexp(t, shown, out)
	assert.Regexp(t, `ship-post +\| 1\.0\.0 +\| approved`, out, "the query shows the approval")
	assert.FileExists(t, filepath.Join(home, "project", ".claude", "settings.json"))
}
