//go:build linux

package hosts_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	ruleText = "Round every invoice total to the even cent."
	task     = "Correct the rounding of invoice totals."
)

var invoiceRule = map[string]string{"rules/invoices.md": "---\ndescription: Rounding of invoice totals\n---\n" + ruleText + "\n"}

// constitutionLine is a line of the constitution that the machine has published.
func (m *machine) constitutionLine() string {
	return m.sh("grep -hv '^#' ~/governance/constitution.md | grep -m1 .")
}

func TestASubagentGetsTheConstitutionAndTheRulesOfItsOwnTask(t *testing.T) {
	onEach(t, []*host{claude, codex}, func(t *testing.T, m *machine) {
		m.govern()
		m.publish(invoiceRule)
		launch := turn{subagent: []step{say("Nothing needs to change.")}, steps: []step{
			call("Agent", object{"description": "Rounding", "prompt": task, "subagent_type": "general-purpose", "run_in_background": false}),
		}}
		if m.host == codex {
			launch.args, launch.steps = []string{"-m", "gpt-6.3-astra"}, []step{
				{namespace: "collaboration", tool: "spawn_agent", input: object{"task_name": "sub", "message": task, "fork_turns": "none"}},
				{namespace: "collaboration", tool: "wait_agent", input: object{"timeout_ms": patience.Milliseconds()}},
			}
		}
		c := m.play(launch)
		requireLacks(t, c.asked[0].text, ruleText)
		requireHas(t, c.subagentAsked[0].text, ruleText)
		requireHas(t, c.subagentAsked[0].text, m.constitutionLine())
		require.Equal(t, task, m.query("SELECT task FROM audit.sessions WHERE parent_id IS NOT NULL"))
	})
}

func TestRulesOutlastCompaction(t *testing.T) {
	onEach(t, []*host{claude, codex}, func(t *testing.T, m *machine) {
		m.govern()
		m.publish(invoiceRule)
		m.play(turn{prompt: "Good morning."})
		m.play(turn{prompt: task, resume: true})
		var c conversation
		if m.host == claude {
			m.play(turn{prompt: "/compact", resume: true})
			c = m.play(turn{prompt: "Go on.", resume: true})
		} else {
			long := m.host.shell("true")
			long.tokens = 9000
			c = m.play(turn{prompt: "Go on.", resume: true, steps: []step{long}, args: []string{"-c", "model_auto_compact_token_limit=5000"}})
		}
		requireHas(t, c.heard(), "The work goes on.") // the summary
		requireHas(t, c.heard(), ruleText)
		requireHas(t, c.heard(), m.constitutionLine())
	})
}

func TestRulesTooLongForTheHostAreNamed(t *testing.T) {
	onEach(t, []*host{claude, codex}, func(t *testing.T, m *machine) {
		m.govern()
		always := func(size int) string { return "---\nalways: true\n---\n" + strings.Repeat("Keep it simple. ", size/16) }
		m.publish(map[string]string{"rules/a-short.md": always(100), "rules/b-long.md": always(12000), "rules/c-late.md": always(200)})
		heard := m.run().heard()
		requireHas(t, heard, "Cut to the host's size limit: b-long, c-late")
	})
}

func TestClaudeWaitingForAWorkflowSpendsNoRejection(t *testing.T) {
	on(t, claude, func(t *testing.T, m *machine) {
		m.govern()
		finish := say("Reviewed.")
		finish.before = func(request) { // The workflow runs until the parent's turn has paused.
			_, _ = m.try("until [ -e ~/paused ]; do sleep 0.05; done")
		}
		m.write(".claude/settings.local.json", `{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"touch ~/paused"}]}]}}`)
		m.play(turn{subagent: []step{finish}, args: []string{"--allowedTools", "Workflow,Bash"}, steps: []step{
			m.host.writeFile("add.test.js", passingTest),
			call("Workflow", object{"script": "export const meta = {name: 'w', description: 'd'}\nawait agent('Review it.')"}),
			say("The review is under way."),
			m.host.shell("node --test"),
			say("I added a test of addition, and it passes."),
		}})
		require.Equal(t, "accepted", m.query("SELECT outcome FROM audit.verdicts"))
	})
}

func TestCodexCountsACheckByItsExitStatus(t *testing.T) {
	on(t, codex, func(t *testing.T, m *machine) {
		m.govern()
		m.write(home+"/bin/lint-notes", "#!/bin/sh\ntest -e ~/clean\n")
		m.sh("chmod +x ~/bin/lint-notes; charter init ~/governance")
		m.publish(map[string]string{"charter.yaml": "checks:\n  notes:\n    command: {program: lint-notes}\n"})
		m.run(m.host.shell("~/bin/lint-notes"), m.host.shell("touch ~/clean"), m.host.shell("~/bin/lint-notes"))
		require.Equal(t, "1\n0", m.query("SELECT exit_code FROM audit.results WHERE exit_code IS NOT NULL ORDER BY occurred_at"))
	})
}

func TestCodexEndsItsSession(t *testing.T) {
	on(t, codex, func(t *testing.T, m *machine) {
		m.govern()
		m.play(turn{prompt: task})
		require.Equal(t, task+"|t", m.query("SELECT task, ended_at IS NOT NULL FROM audit.sessions"))
	})
}
