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
				term.press("Enter")
				term.await("It is touched.")
				require.FileExists(t, project+"/ran")
			})
		})
	}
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
