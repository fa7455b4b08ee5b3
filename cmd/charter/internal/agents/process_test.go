package agents

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHostsAreKnownByTheirPrograms(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"claude -p go":                                            "claude",
		"/opt/bin/claude.exe":                                     "claude",
		"/nix/store/a/bin/.codex-wrapped":                         "codex",
		"codex-aarch64-apple-darwin exec":                         "codex",
		"node --max-old-space-size=9 /bin/gemini":                 "gemini",
		"node /lib/node_modules/@google/gemini-cli/dist/index.js": "gemini",
		"node /app/node_modules/@anthropic-ai/claude-code/cli.js": "claude",

		"":                                   "",
		"codex-linux-sandbox --policy":       "",
		"/tmp/claude-0/go-build1/cli.test":   "",
		"bash claude-check.sh":               "",
		"node /home/claude/test.js claude":   "",
		"node /a/node_modules/jest/bin/j.js": "",
		"node":                               "",
	} {
		assert.Equal(t, want, hostOf(strings.Fields(line), []string{"claude", "codex", "gemini"}), line)
	}
}
