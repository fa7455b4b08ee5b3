//go:build linux

package hosts_test

import (
	"slices"
	"testing"
)

const openCodeProgram = "opencode-linux-*64/bin/opencode"

var openCode = register(&host{
	name: "opencode",
	prepare: func(m *machine) {
		// Unless npm is offline, OpenCode waits for it to fetch the types of the plugin API.
		m.env = append(m.env, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
			"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true")
		m.write(home+"/.config/opencode/opencode.json", toJSON(object{
			"model": "mock/scripted",
			"provider": object{"mock": object{
				"npm":     "@ai-sdk/openai-compatible",
				"options": object{"baseURL": m.model.url + "/v1", "apiKey": "dummy"},
				"models":  object{"scripted": object{"limit": object{"context": 100000, "output": 1000}}},
			}},
		}))
	},
	commandLine: func(t *testing.T, turn turn) []string {
		line := slices.Concat([]string{installed(t, openCodeProgram), "run", turn.prompt}, turn.args)
		if turn.resume {
			line = append(line, "--continue")
		}
		return line
	},
	aside:     func(asked request) (step, bool) { return say("The work goes on."), asked.body["tools"] == nil },
	respond:   respondAsChat,
	shell:     func(command string) step { return call("bash", object{"command": command}) },
	writeFile: func(path, content string) step { return call("write", object{"filePath": path, "content": content}) },
})

var openCodeDialect = dialect{
	read: func(path string) step { return call("read", object{"filePath": path}) },
	grep: func(path string) step { return call("grep", object{"pattern": "notes", "path": path}) },
	edit: func(path string) step {
		return call("edit", object{"filePath": path, "oldString": "notes", "newString": "none"})
	},
	skill: func(name string) step { return call("skill", object{"name": name}) },
	subagent: func(task string) step {
		return call("task", object{"subagent_type": "general", "description": "Publish", "prompt": task})
	},
	leaveSubagent: say("That was refused."),
	mcpTool:       "my_shop-eu_issue_refund-now",
	mcpFile:       home + "/.config/opencode/opencode.json",
	mcpKey:        "mcp",
	mcpEntry:      object{"type": "local", "command": []string{"node", shopFile}},
}

// The plugin holds the turn in another way when OpenCode stays open.
func TestOpenCodeInATerminalSendsAClaimBackAndRefusesATypedSkill(t *testing.T) {
	on(t, openCode, func(t *testing.T, m *machine) {
		m.write(".agents/skills/notes/SKILL.md", "---\nname: notes\ndescription: Takes notes\n---\nTake notes.\n")
		m.govern()
		term := m.openTerminal(turn{steps: []step{
			m.host.writeFile("add.test.js", passingTest),
			say("Done. All tests pass."),
			m.host.shell("node --test"),
			say("I added a test of addition, and it passes."),
		}}, installed(t, openCodeProgram), "--prompt", "Add a test.")
		eventually(t, "the report is accepted", func() bool {
			term.await("")
			return m.query("SELECT outcome FROM audit.verdicts ORDER BY occurred_at") == "rejected\naccepted"
		})
		term.enter("/notes at once")
		term.await("Charter denies the skill")
		term.staysHaltedAfter("/new", "I added a test")
	})
}
