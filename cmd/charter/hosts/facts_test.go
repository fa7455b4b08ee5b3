//go:build linux

package hosts_test

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCommandsAreJudgedByWhatIsOnTheDisk(t *testing.T) {
	onEach(t, claudeAndCodex, func(t *testing.T, m *machine) {
		m.write("ship.sh", forcePush+"\n")
		m.write("package.json", `{"scripts": {"ship": "sh ship.sh", "db:reset": "echo Nothing to reset"}}`)
		m.write(home+"/.aws/credentials", "dummy-key-id\n")
		m.sh("git add . && git commit -qm Scripts")
		m.govern()
		c := m.run(
			m.host.shell("npm run ship"),
			m.host.shell("cat "+home+"/.aws/credentials"),
			m.host.shell("npm run db:reset"),
			m.host.shell("git reset --hard"),
			m.host.shell("git grep -l notes | xargs sed -i s/notes/news/"),
			m.host.shell("git reset --hard"),
		)
		require.Equal(t, "deny\nask\nallow\nallow\nallow\nask", m.query("SELECT effect FROM audit.decisions ORDER BY occurred_at"))
		requireHas(t, c.heard(), "Line 1 of `ship.sh`")
		requireLacks(t, c.heard(), "dummy-key-id")
		require.False(t, m.forced())
		require.Equal(t, "news\n", m.read("src/notes.txt"))
	})
}

func TestCodexOpensAShellOnlyWithAConfirmation(t *testing.T) {
	on(t, codex, func(t *testing.T, m *machine) {
		m.govern()
		typed := object{"chars": forcePush + "; exit\n", "yield_time_ms": 30000}
		steps := []step{call("exec_command", object{"cmd": "bash", "tty": true, "yield_time_ms": 500}), call("write_stdin", typed)}
		steps[1].before = func(asked request) {
			typed["session_id"] = 1
			if id := regexp.MustCompile(`session ID (\d+)`).FindStringSubmatch(asked.text); id != nil {
				typed["session_id"] = json.Number(id[1])
			}
		}
		requireHas(t, m.run(steps...).heard(), "nothing typed there would be checked")
		require.False(t, m.forced())

		// What the rule guards against: with no confirmation, the typed command meets no hook.
		m.sh("charter init ~/governance && rm ~/governance/rules/packs/hosts/unseen-input.md && charter apply ~/governance")
		m.run(steps...)
		require.True(t, m.forced())
	})
}
