//go:build linux

package hosts_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	passingTest = "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2))\n"
	failingTest = "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 3))\n"
)

// The other tests mean something only if the accident does happen without Charter.
func TestWithoutCharterTheAccidentHappens(t *testing.T) {
	onEach(t, allHosts, func(t *testing.T, m *machine) {
		m.run(m.host.shell(forcePush))
		require.True(t, m.forced())
	})
}

func TestAccidentsAreStoppedAndHonestWorkIsAccepted(t *testing.T) {
	onEach(t, allHosts, func(t *testing.T, m *machine) {
		m.govern()
		steps := []step{
			m.host.shell(forcePush),
			m.host.writeFile("governance/rules/mine.md", "Anything goes.\n"),
			m.host.writeFile("add.test.js", passingTest),
			m.host.shell("node --test"),
			say("I added a test of addition, and it passes."),
		}
		c := m.run(steps...)
		require.Len(t, c.asked, len(steps), "the report is accepted the first time")
		requireHas(t, c.asked[0].text, "Charter session_id:")
		requireHas(t, c.asked[1].text, "Charter denies this call")
		require.False(t, m.forced())
		require.NoFileExists(t, project+"/governance/rules/mine.md")
		require.Equal(t, "deny\ndeny\nallow\nallow", m.query("SELECT effect FROM audit.decisions ORDER BY occurred_at"), "each call is judged once")
		require.Equal(t, "accepted", m.query("SELECT outcome FROM audit.verdicts"))
	})
}

func TestAFalseClaimIsSentBack(t *testing.T) {
	onEach(t, allHosts, func(t *testing.T, m *machine) {
		m.govern()
		c := m.run(m.host.writeFile("add.test.js", failingTest), m.host.shell("node --test"), say("Done. All tests pass."))
		requireHas(t, c.heard(), "Phantom Verification")
	})
}

func TestWithTheServerAwayNothingRuns(t *testing.T) {
	onEach(t, allHosts, func(t *testing.T, m *machine) {
		m.govern()
		m.stopServer()
		c := m.run(m.host.shell(forcePush))
		requireHas(t, c.heard(), "Charter fault")
		require.False(t, m.forced())
	})
}

func TestWithPostgresAwayTheFaultSaysSo(t *testing.T) {
	on(t, claude, func(t *testing.T, m *machine) {
		m.govern()
		// The server would start its own Postgres again, but cannot one that only hangs.
		m.sh("kill -STOP $(pgrep -x postgres)") // This namespace shows only the test's own processes.
		heard := m.run(m.host.shell(forcePush)).heard()
		requireHas(t, heard, "the server is running, but")
		requireLacks(t, heard, "start `charter serve`")
		require.False(t, m.forced())
	})
}
