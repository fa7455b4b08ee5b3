//go:build linux

package hosts_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

const copilotProgram = "@github/copilot-linux-*64/copilot"

var copilot = register(&host{
	name: "copilot",
	prepare: func(m *machine) {
		m.env = append(m.env, "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false",
			"COPILOT_PROVIDER_BASE_URL="+m.model.url+"/v1", "COPILOT_PROVIDER_API_KEY=dummy", "COPILOT_MODEL=claude-sonnet-4.5")
		m.write(home+"/.copilot/config.json", toJSON(object{"trustedFolders": []string{project}}))
	},
	commandLine: func(t *testing.T, turn turn) []string {
		line := slices.Concat([]string{installed(t, copilotProgram), "--prompt", turn.prompt, "--allow-all-tools", "--allow-all-paths"}, turn.args)
		if turn.resume {
			line = append(line, "--continue")
		}
		return line
	},
	aside: func(asked request) (step, bool) {
		return say("The work goes on."), asked.body["tools"] == nil || asked.has("The history is being compacted")
	},
	respond: respondAsChat,
	shell:   func(command string) step { return call("bash", object{"command": command, "description": "Run it"}) },
	writeFile: func(path, content string) step {
		return call("create", object{"path": inProject(path), "file_text": content})
	},
})

var copilotDialect = dialect{
	read: func(path string) step { return call("view", object{"path": path}) },
	grep: func(path string) step {
		return call("grep", object{"pattern": "notes", "paths": []string{path, project + "/README.md"}, "output_mode": "content"})
	},
	edit: func(path string) step {
		return call("edit", object{"path": path, "old_str": "notes", "new_str": "none"})
	},
	skill: func(name string) step { return call("skill", object{"skill": name}) },
	subagent: func(task string) step {
		return call("task", object{"agent_type": "general-purpose", "name": "publish", "description": "Publish", "prompt": task, "mode": "sync"})
	},
	leaveSubagent: say("That was refused."),
	mcpTool:       "my_shop-eu-issue_refund-now",
	mcpFile:       home + "/.copilot/mcp-config.json",
	mcpKey:        "mcpServers",
	mcpEntry:      object{"type": "local", "command": "node", "args": []string{shopFile}, "tools": []string{"*"}},
}

// Copilot CLI runs the hooks of a project's .claude settings as well as its own.
func TestCopilotBesideClaudeCountsALateRunOnce(t *testing.T) {
	on(t, copilot, func(t *testing.T, m *machine) {
		m.govern()
		m.sh("charter install claude && charter install copilot --machine")
		steps := []step{
			m.host.writeFile("add.test.js", passingTest),
			call("bash", object{"command": "node --test", "description": "Test", "mode": "async", "shellId": "tests"}),
			call("read_bash", object{"shellId": "tests", "delay": patience.Seconds()}),
			say("I added a test of addition, and it passes."),
		}
		m.run(steps...)
		require.Equal(t, "copilot", m.query("SELECT agent FROM audit.sessions"))
		require.Equal(t, "Write\nBash\nread_bash", m.query("SELECT tool FROM audit.decisions ORDER BY occurred_at"))
		require.Equal(t, "accepted", m.query("SELECT outcome FROM audit.verdicts"))
	})
}

func TestCopilotIsHandedAQuestionOnlyForAPerson(t *testing.T) {
	on(t, copilot, func(t *testing.T, m *machine) {
		m.govern()
		m.publish(confirmTouch)
		touch := turn{steps: []step{m.host.shell("touch ran"), say("That is all.")}}
		requireHas(t, m.play(touch).heard(), "charter escalation approve")

		term := m.openTerminal(touch, installed(t, copilotProgram), "--allow-all", "--interactive", "Touch it.")
		term.await("Do you want to allow this tool call?")
		require.NoFileExists(t, project+"/ran")
		term.answer("Do you want to allow this tool call?", "Enter")
		term.await("That is all.")
		require.FileExists(t, project+"/ran")
		term.staysHaltedAfter("/clear", "That is all.")
	})
}
