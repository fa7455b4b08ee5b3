package proxy_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client/hook"
)

// fire returns the hook's answer to an event about a tool of the shop.
func (w world) fire(t *testing.T, host hook.Host, event, cwd, tool, arguments string) string {
	t.Helper()
	var answer strings.Builder
	text := fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s","cwd":%q,"tool_name":"mcp__shop__%s","tool_input":%s}`, event, cwd, tool, arguments)
	require.NoError(t, hook.Run(t.Context(), strings.NewReader(text), &answer, hook.Config{Host: host, Connect: w.config(t).Connect, Timeout: patience}))
	return answer.String()
}

func TestTheHookGuardsAServersFilesAsTheProxyDoes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	addProject(t, w.dir)
	addFiles(t, w.dir, ".git/HEAD")
	require.NoError(t, os.WriteFile(filepath.Join(w.dir, "ship.sh"), []byte("git push --force\n"), 0o644))
	for _, cwd := range []string{w.dir, filepath.Join(w.dir, "src")} {
		cases := append([]fileCase{
			{"str_replace_editor", `{"command":"view","path":"governance/constitution.md"}`, ""},
			{"run", `{"command":"rm -r governance","cwd":"DIR/src/old"}`, ""},
			{"run", `{"command":"echo x > shortcut/a.md"}`, governance},
			{"run", `{"command":"sh DIR/ship.sh"}`, "no-force-push"},
		}, fileCases...)
		for _, c := range cases {
			if got := w.fire(t, hook.Codex, "PreToolUse", cwd, c.tool, c.in(w.dir)); c.rule == "" {
				assert.NotContains(t, got, "permissionDecision", "%.200v in %s", c, cwd)
			} else {
				assert.Regexp(t, `"deny".*`+c.rule, got, "%.200v in %s", c, cwd)
			}
		}
	}
}

func TestACleanTreeHereSaysNothingOfAServerThatMayBeElsewhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	git := exec.Command("sh", "-ec", "git init -q; git -c user.name=tester -c user.email=tester@example.com commit -q --allow-empty -m first")
	git.Dir, git.Env = w.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	require.NoError(t, git.Run())
	const reset = `{"command":"git reset --hard"}`
	config := w.config(t)
	assert.Equal(t, "ran", newWire(t, config).try(toolCall(`1`, "run", reset)))
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	config.Command, config.URL = nil, server.URL
	assert.Contains(t, newWire(t, config).try(toolCall(`1`, "run", reset)), "charter escalation approve")
	assert.Contains(t, w.fire(t, hook.Codex, "PreToolUse", w.dir, "run", reset), "charter escalation approve")
}

func TestTheHookKeepsLargeIntegers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const order = `{"order":9007199254740993,"lines":[{"price":1.0}]}`
	w.fire(t, hook.Codex, "PreToolUse", w.dir, "refund", order)
	// Gemini CLI's calls are named by their contents, which it may spell in another way afterwards.
	w.fire(t, hook.Gemini, "BeforeTool", w.dir, "refund", order)
	w.fire(t, hook.Gemini, "AfterTool", w.dir, "refund", `{"lines":[{"price":1}],"order":9007199254740993}`)
	assert.Equal(t, []string{"9007199254740993", "9007199254740993"}, w.column(t, `select arguments->>'order' from audit.decisions`))
	assert.Equal(t, []string{"mcp__shop__refund allow", "mcp__shop__refund allow 0"}, w.history(t))
}
