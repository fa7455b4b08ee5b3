//go:build linux

package hosts_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// haltOnly halts the machine's one session, and returns the host's id of it.
func (m *machine) haltOnly() (conversation string) {
	m.t.Helper()
	id, external, _ := strings.Cut(m.query("SELECT session_id, external_id FROM audit.sessions"), "|")
	m.sh("charter session halt " + id + " --reason Looping")
	return strings.TrimPrefix(external, m.host.name+":")
}

func TestAForkStaysHalted(t *testing.T) {
	onEach(t, []*host{claude, codex}, func(t *testing.T, m *machine) {
		m.govern()
		m.run()
		fork := turn{steps: []step{m.host.shell("touch ran")}, args: []string{"--fork-session", "--resume", m.haltOnly()}}
		if m.host == codex {
			fork.args = []string{"fork", fork.args[2]}
		}
		requireHas(t, m.play(fork).heard(), "Charter has halted this session")
		require.NoFileExists(t, project+"/ran")

		m.run(m.host.shell("touch ran"))
		require.FileExists(t, project+"/ran", "a new conversation is not halted")
	})
}

func TestAClearedConversationStaysHalted(t *testing.T) {
	onEach(t, []*host{claude, codex}, func(t *testing.T, m *machine) {
		m.govern()
		term := m.openHost(turn{steps: []step{say("Good morning to you."), m.host.shell("touch ran"), say("That was refused.")}})
		greeted := func(screen string) bool { return strings.Contains(screen, "Good morning to you.") }
		term.enterUntil("Hello.", greeted)
		eventually(t, "the turn ends", func() bool { return !strings.Contains(term.tmux("capture-pane", "-p"), "to interrupt") })
		m.haltOnly()
		term.enterUntil("/clear", func(screen string) bool { return !greeted(screen) })
		term.enterUntil("Try again.", func(screen string) bool { return strings.Contains(screen, "That was refused.") })
		requireHas(t, m.model.conversation("").heard(), "Charter has halted this session")
		require.NoFileExists(t, project+"/ran")
		require.Equal(t, "2", m.query("SELECT count(*) FROM audit.sessions"))
	})
}
