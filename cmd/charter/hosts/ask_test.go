//go:build linux

package hosts_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

var confirmTouch = map[string]string{
	"rules/touch.md": "---\ndescription: Touching needs a yes\nenforce:\n  - command: {program: touch}\n    effect: confirm\n---\n",
}

func TestClaudePutsAQuestionToThePerson(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"manual", "acceptEdits", "plan"} {
		t.Run(mode, func(t *testing.T) {
			on(t, claude, func(t *testing.T, m *machine) {
				m.govern()
				m.publish(confirmTouch)
				term := m.openHost(turn{steps: []step{m.host.shell("touch ran"), say("It is touched.")}}, "--permission-mode", mode, "--allowedTools", "Bash")
				term.enter("Touch it.")
				term.await("Touching needs a yes")
				term.await("Do you want to proceed?")
				require.NoFileExists(t, project+"/ran")
				term.answer("Do you want to proceed?", "Enter")
				term.await("It is touched.")
				require.FileExists(t, project+"/ran")
			})
		})
	}
}

func TestANoInClaudesPromptClosesTheConfirmation(t *testing.T) {
	on(t, claude, func(_ *testing.T, m *machine) {
		m.govern()
		m.publish(confirmTouch)
		term := m.openHost(turn{steps: []step{m.host.shell("touch ran"), say("I will leave it.")}}, "--permission-mode", "manual", "--allowedTools", "Bash")
		term.enter("Touch it.")
		term.await("Do you want to proceed?")
		term.answer("Do you want to proceed?", "Escape")
		term.await("Interrupted")
		term.enter("Leave it alone.")
		m.awaitRejection()
	})
}

func TestANoInCopilotsPromptClosesTheConfirmation(t *testing.T) {
	on(t, copilot, func(t *testing.T, m *machine) {
		m.govern()
		m.publish(confirmTouch)
		touch := turn{steps: []step{m.host.shell("touch ran"), say("I will leave it."), say("Good.")}}
		term := m.openTerminal(touch, installed(t, copilotProgram), "--allow-all", "--interactive", "Touch it.")
		term.await("Do you want to allow this tool call?")
		term.answer("Do you want to allow this tool call?", "Escape")
		term.await("I will leave it.")
		term.enter("Thank you.") // The transcript may have lagged behind the end of the turn.
		m.awaitRejection()
	})
}

func (m *machine) awaitRejection() {
	m.t.Helper()
	id := m.query("SELECT escalation_id FROM audit.escalations WHERE confirm")
	answer, _ := m.try("charter escalation wait --for 30s " + id)
	require.Contains(m.t, answer, "is rejected")
	require.NoFileExists(m.t, project+"/ran")
}

func TestAQuickApprovalNeedsNoRetry(t *testing.T) {
	onEach(t, allHosts, func(t *testing.T, m *machine) {
		m.govern()
		m.publish(map[string]string{"rules/release.md": askRule})
		approver := m.command(t.Context(), "", "bash", "-c",
			`until id=$(charter escalation list --kind ask 2>/dev/null | grep -o 'esc_[0-9a-f]*'); do sleep 0.3; done; charter escalation approve "$id"`)
		require.NoError(t, approver.Start())
		m.run(m.host.shell("touch released.txt"))
		require.FileExists(t, project+"/released.txt")
		require.NoError(t, approver.Wait())
		require.Equal(t, "ask\nallow", m.query("SELECT effect FROM audit.decisions WHERE command LIKE 'touch%' ORDER BY seq"))
	})
}

func TestClaudePutsNoAskToThePerson(t *testing.T) {
	on(t, claude, func(t *testing.T, m *machine) {
		m.govern()
		m.publish(map[string]string{"rules/release.md": askRule})
		term := m.openHost(turn{steps: []step{m.host.shell("touch released.txt"), say("That needs an approver.")}}, "--permission-mode", "manual", "--allowedTools", "Bash")
		term.enter("Release it.")
		require.Equal(t, "That needs an approver.", term.await("That needs an approver.", "Do you want to proceed?"))
		requireHas(t, m.model.conversation("").heard(), "charter escalation approve")
		require.NoFileExists(t, project+"/released.txt")
	})
}

func TestClaudeIsHandedNoQuestionThatMayReachNobody(t *testing.T) {
	on(t, claude, func(t *testing.T, m *machine) {
		m.govern()
		m.publish(confirmTouch)
		m.env = append(m.env, "IS_SANDBOX=1") // Otherwise root may not bypass permissions.
		steps := []step{m.host.shell("touch ran"), say("That was refused.")}
		for _, mode := range []string{"manual", "dontAsk", "bypassPermissions"} {
			requireHas(t, m.play(turn{steps: steps, args: []string{"--permission-mode", mode}}).heard(), "charter escalation approve")
		}
		term := m.openHost(turn{steps: steps}, "--permission-mode", "auto")
		term.enter("Touch it.")
		term.await("That was refused.")
		requireHas(t, m.model.conversation("").heard(), "charter escalation approve")
		require.NoFileExists(t, project+"/ran")
	})
}
