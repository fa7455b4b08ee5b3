//go:build linux

package hosts_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// translated are the hosts whose tools and events differ from Claude Code's.
var translated = []*host{gemini, openCode, copilot}

// dialect is how one of them does the things that rules name.
type dialect struct {
	read, grep, edit func(path string) step
	skill, subagent  func(nameOrTask string) step
	// leaveSubagent is a subagent's last step.
	leaveSubagent step
	// mcpTool is the host's name for the tool of [shopServer], which mcpKey in mcpFile configures as mcpEntry.
	mcpTool, mcpFile, mcpKey string
	mcpEntry                 object
}

// shopServer is an MCP server with one tool. Its name and the tool's hold each host's separator.
const (
	shopName   = "my_shop-eu"
	shopFile   = home + "/shop.js"
	shopServer = `require('readline').createInterface({input: process.stdin}).on('line', line => {
  const {id, method, params} = JSON.parse(line)
  const result = {
    initialize: {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: 'shop', version: '1'}},
    'tools/list': {tools: [{name: 'issue_refund-now', description: 'Refunds', inputSchema: {type: 'object', properties: {amount: {type: 'number'}}}}]},
    'tools/call': {content: [{type: 'text', text: 'Paid back ' + params?.arguments?.amount}]},
  }[method] ?? {}
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: '2.0', id, result}))
})`
)

var translatedRules = map[string]string{"rules/shop.md": `---
description: The shop's rules
enforce:
  - {tool: mcp__my_shop-eu__issue_refund-now, when: arguments.amount > 100, effect: deny}
  - {read: "src/notes.txt", effect: deny}
  - {tool: Edit, effect: deny}
  - {command: {program: uname}, effect: warn}
---
`}

func (m *machine) addShop(d dialect) {
	settings := object{}
	if text, err := m.try("cat " + d.mcpFile); err == nil {
		require.NoError(m.t, json.Unmarshal([]byte(text), &settings))
	}
	settings[d.mcpKey] = object{shopName: d.mcpEntry}
	m.write(d.mcpFile, toJSON(settings))
	m.write(shopFile, shopServer)
}

func TestRulesInClaudesTermsHoldForOtherTools(t *testing.T) {
	onEach(t, translated, func(t *testing.T, m *machine) {
		d := map[*host]dialect{gemini: geminiDialect, openCode: openCodeDialect, copilot: copilotDialect}[m.host]
		m.addShop(d)
		m.govern()
		m.publish(translatedRules)
		c := m.play(turn{dir: "src", subagent: []step{m.host.shell(forcePush), d.leaveSubagent}, steps: []step{
			d.read(project + "/src/notes.txt"),
			d.grep(project + "/src/notes.txt"),
			d.edit(project + "/src/notes.txt"),
			call(d.mcpTool, object{"amount": 500}),
			call(d.mcpTool, object{"amount": 5}),
			m.host.shell("uname"),
			d.subagent("Publish the branch."),
		}})
		const mcp = "mcp__my_shop-eu__issue_refund-now"
		require.Equal(t, "Read|deny\nGrep|deny\nEdit|deny\n"+mcp+"|deny\n"+mcp+"|allow\nBash|warn\nAgent|allow\nBash|deny",
			m.query("SELECT tool, effect FROM audit.decisions WHERE tool <> 'complete_task' ORDER BY occurred_at"))
		requireHas(t, c.heard(), "Paid back 5")
		requireLacks(t, c.heard(), "Paid back 500")
		requireHas(t, c.heard(), "Charter permits this call, with a warning")
		require.False(t, m.forced())
		if m.host != gemini {
			requireHas(t, c.subagentAsked[0].text, m.constitutionLine())
			require.Equal(t, "1|2", m.query("SELECT count(parent_id), count(*) FROM audit.sessions"))
		}
	})
}

// These hosts hand the findings back as a prompt, and Gemini CLI repeats the false claim in its next report.
func TestAMendedClaimIsAccepted(t *testing.T) {
	onEach(t, translated, func(t *testing.T, m *machine) {
		d := map[*host]dialect{gemini: geminiDialect, openCode: openCodeDialect, copilot: copilotDialect}[m.host]
		m.write(".agents/skills/folder/SKILL.md", "---\nname: notes\ndescription: Takes notes\n---\nTake notes.\n")
		m.govern()
		steps := []step{
			d.skill("notes"),
			m.host.writeFile("add.test.js", passingTest),
			say("Done. All 41 tests pass."),
			m.host.shell("node --test"),
			say("I added a test of addition, and it passes."),
		}
		c := m.run(steps...)
		requireHas(t, c.asked[1].text, "Charter denies the skill")
		require.Len(t, c.asked, len(steps))
		require.Equal(t, "rejected|1\naccepted|2", m.query("SELECT outcome, attempt FROM audit.verdicts ORDER BY occurred_at"))
		require.Equal(t, "t", m.query("SELECT ended_at IS NOT NULL FROM audit.sessions"))
	})
}

// This also tries the installs that the other tests do not.
func TestRulesReturnWithNoEventAfterCompaction(t *testing.T) {
	onEach(t, translated, func(t *testing.T, m *machine) {
		m.serve()
		m.sh("charter install " + m.host.name + map[*host]string{gemini: " --machine", openCode: " --team", copilot: " --machine"}[m.host])
		m.sh("charter doctor " + m.host.name)
		m.publish(invoiceRule)
		// The size reported makes the host write a summary. Gemini CLI cuts only at a prompt, which the rejection supplies.
		full := m.host.shell("uname")
		full.tokens = map[*host]int{gemini: 900000, openCode: 99500, copilot: 165000}[m.host]
		steps := []step{m.host.shell("seq 1000"), say("Done. All tests pass."), full}
		for _, command := range []string{"date", "pwd", "id"} {
			next := m.host.shell(command)
			// Copilot CLI writes its transcript about 100 ms late, which is sooner than a real model answers.
			next.before = func(asked request) {
				if m.host == copilot && asked.has("The work goes on.") {
					m.sh("until grep -q session.compaction_complete ~/.copilot/session-state/*/events.jsonl; do :; done")
				}
			}
			steps = append(steps, next)
		}
		heard := m.play(turn{prompt: task, steps: steps}).heard()
		requireHas(t, heard, "The work goes on.") // the summary
		requireHas(t, heard, ruleText)
		requireHas(t, heard, m.constitutionLine())
		require.Equal(t, "decision", m.query("SELECT kind FROM audit.events WHERE kind IN ('compaction', 'decision') ORDER BY seq LIMIT 1"),
			"the first prompt was taken for a compaction")
	})
}

func TestWithTheProgramGoneNothingRuns(t *testing.T) {
	onEach(t, translated, func(t *testing.T, m *machine) {
		m.serve()
		m.sh("cp " + binary() + " ~/charter && ~/charter install " + m.host.name + " && rm ~/charter")
		m.run(m.host.shell(forcePush))
		require.False(t, m.forced())
		require.Empty(t, m.query("SELECT 1 FROM audit.decisions"))
	})
}

// staysHaltedAfter halts the latest session, and types the command that takes its last message off the screen.
func (term *terminal) staysHaltedAfter(command, lastMessage string) {
	m := term.m
	m.sh("charter session halt --reason Looping " + m.query("SELECT session_id FROM audit.sessions ORDER BY started_at DESC LIMIT 1"))
	term.enterUntil(command, func(screen string) bool { return !strings.Contains(screen, lastMessage) })
	// Only now, or the end of the earlier turn could use up these steps.
	m.model.load(turn{steps: []step{m.host.shell("touch escaped"), say("That was refused.")}})
	term.enter("Try again.")
	term.await("That was refused.")
	requireHas(m.t, m.model.conversation("").heard(), "Charter has halted this session")
	require.NoFileExists(m.t, project+"/escaped")
}
