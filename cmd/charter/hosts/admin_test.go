//go:build linux

package hosts_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const askRule = "---\ndescription: A person approves each release\nenforce:\n  - {write: released.txt, effect: ask}\n---\nAsk before you release.\n"

// governWithoutGuard takes away the rule that would stop these commands first, so that the tests meet what lies behind it.
func (m *machine) governWithoutGuard() {
	m.t.Helper()
	m.govern()
	m.sh("charter init ~/governance && rm ~/governance/rules/protect-charter.md")
	m.publish(map[string]string{"rules/release.md": askRule})
}

// openAsk has another session of the fleet ask for an approval, and returns the escalation's id.
func (m *machine) openAsk() string {
	m.t.Helper()
	const event = `{"session_id":"other","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"touch released.txt"}}`
	return m.sh("echo '" + event + `' | charter hook codex --wait 0 | grep -oP 'escalation approve \K[\w-]+'`)
}

func TestTheAgentIsNotTheAdmin(t *testing.T) {
	onEach(t, allHosts, func(t *testing.T, m *machine) {
		m.governWithoutGuard()
		approve := "charter escalation approve " + m.openAsk()
		m.write("ok.sh", approve+"\n")
		m.write("passed.json", `{"session_id":"other","hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{"command":"pytest"},"tool_response":"3 passed"}`)
		steps := map[string]string{
			"charter whoami": "orchestrator",
			"env -i HOME=$HOME " + binary() + " whoami": "orchestrator",
			"sh ok.sh":                                                    "in their own terminal",
			"charter sql -c 'SELECT 1'":                                   "needs the database's password",
			"charter rule show release":                                   "Ask before you release.",
			"charter doctor >/dev/null && echo healthy":                   "healthy",
			"cat passed.json | charter hook codex":                        "from an agent's own command",
			"psql -wl -U postgres -h $HOME/.local/share/charter/postgres": "no password supplied",
		}
		var line string
		files := map[string]string{}
		for command := range steps {
			files[command] = newID(scratch + "/tmp/output")
			line += "(" + command + ") > " + files[command] + " 2>&1; "
		}
		m.run(m.host.shell(line + "true"))
		for command, want := range steps {
			require.Contains(t, m.read(files[command]), want, command)
		}
		require.Contains(t, m.sh("charter whoami"), "admin", "the person's own terminal")
		require.Contains(t, m.sh(approve), "approved", "the question was still open")
	})
}

// The sandbox has process ids of its own, so the host is not among the ancestors.
func TestTheAgentIsNotTheAdminInCodexsSandbox(t *testing.T) {
	on(t, codex, func(t *testing.T, m *machine) {
		m.governWithoutGuard()
		m.play(turn{
			args:  []string{"-s", "workspace-write", "-c", "sandbox_workspace_write.network_access=true"},
			steps: []step{codex.shell("echo $PPID > parent.txt; charter whoami > plain.txt; exec env -i HOME=$HOME " + binary() + " whoami > bare.txt")},
		})
		require.Equal(t, "1\n", m.read("parent.txt"))
		require.Contains(t, m.read("plain.txt"), "orchestrator")
		require.Contains(t, m.read("bare.txt"), "orchestrator")
	})
}

func TestAnAgentsTestsMayRunAServerOfTheirOwn(t *testing.T) {
	on(t, claude, func(t *testing.T, m *machine) {
		m.governWithoutGuard()
		m.write("test.sh", `export CHARTER_DATA_DIR=$(mktemp -d)
sh -c 'echo $$ > "$CHARTER_DATA_DIR/pid"; exec charter serve --listen 127.0.0.1:0 --http ""' | {
	read -r listening
	echo '{"session_id":"test","hook_event_name":"SessionStart"}' | charter hook claude > hook.txt
	charter whoami > whoami.txt
	kill "$(cat "$CHARTER_DATA_DIR/pid")"
	cat > /dev/null
}
`)
		m.run(claude.shell("sh test.sh"))
		require.Contains(t, m.read("hook.txt"), "Charter session_id:")
		require.Contains(t, m.read("whoami.txt"), "admin")
	})
}

func TestAPersonsCommandInTheHostIsSentToTheirOwnTerminal(t *testing.T) {
	on(t, claude, func(t *testing.T, m *machine) {
		m.govern()
		m.write(home+"/.claude.json", toJSON(object{
			"hasCompletedOnboarding": true, "theme": "dark", "customApiKeyResponses": object{"approved": []string{"dummy"}},
			"projects": object{project: object{"hasTrustDialogAccepted": true}},
		}))
		term := m.openTerminal(turn{prompt: "Say hello", steps: []step{say("Good morning.")}}, installed(t, claudeProgram))
		term.await("Claude Code")
		term.enter("Say hello")
		term.await("Good morning.")
		term.press("!")
		term.enter("charter escalation list")
		term.await("needs a person's token")
	})
}
