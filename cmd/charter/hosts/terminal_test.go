//go:build linux

package hosts_test

import (
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// terminal is a program that runs in tmux, where the test types as a person would.
type terminal struct {
	m *machine
	// screen is what it showed when it was last looked at.
	screen string
}

// openTerminal starts a command line in the project. The model plays the turn once its prompt is entered.
func (m *machine) openTerminal(turn turn, line ...string) *terminal {
	m.t.Helper()
	m.model.load(turn)
	term := &terminal{m: m}
	term.tmux(slices.Concat([]string{"new-session", "-d", "-x", "200", "-y", "60", "--"}, line)...)
	m.t.Cleanup(func() {
		if m.t.Failed() {
			m.t.Logf("the screen:\n%s", term.screen)
		}
	})
	return term
}

func (term *terminal) tmux(args ...string) string {
	term.m.t.Helper()
	output, err := term.m.command(term.m.t.Context(), "", "tmux", args...).CombinedOutput()
	require.NoError(term.m.t, err, string(output))
	return string(output)
}

// await waits until the screen shows one of the texts, and returns that one.
func (term *terminal) await(texts ...string) (shown string) {
	term.m.t.Helper()
	eventually(term.m.t, "the screen shows "+strings.Join(texts, " or "), func() bool {
		term.screen = term.tmux("capture-pane", "-p", "-J")
		at := slices.IndexFunc(texts, func(text string) bool { return strings.Contains(term.screen, text) })
		if at >= 0 {
			shown = texts[at]
		}
		return at >= 0
	})
	return shown
}

// enter types a line. It waits for the echo, or the host would take the text and Enter for one paste.
func (term *terminal) enter(line string) {
	term.m.t.Helper()
	term.tmux("send-keys", "-l", line)
	term.await(line)
	term.press("Enter")
}

// enterUntil types a line, and presses Enter until the screen is as wanted. Codex drops that key while it is busy.
func (term *terminal) enterUntil(line string, wanted func(screen string) bool) {
	term.m.t.Helper()
	term.tmux("send-keys", "-l", line)
	term.await(line)
	term.pressUntil("Enter", line+" takes effect", wanted)
}

// answer presses a key until a question leaves the screen. Claude Code ignores keys just after it asks.
func (term *terminal) answer(question, key string) {
	term.m.t.Helper()
	term.pressUntil(key, "the host takes the answer", func(screen string) bool { return !strings.Contains(screen, question) })
}

func (term *terminal) pressUntil(key, what string, wanted func(screen string) bool) {
	term.m.t.Helper()
	again := time.Tick(time.Second)
	eventually(term.m.t, what, func() bool {
		select {
		case <-again:
			term.press(key)
		default:
		}
		term.screen = term.tmux("capture-pane", "-p", "-J")
		return wanted(term.screen)
	})
}

// press sends a key, by tmux's name for it.
func (term *terminal) press(key string) {
	term.m.t.Helper()
	term.tmux("send-keys", key)
}

// openHost starts Claude Code or Codex, and waits until it takes a prompt.
func (m *machine) openHost(turn turn, args ...string) *terminal {
	m.t.Helper()
	line, ready := []string{installed(m.t, claudeProgram)}, "❯"
	if m.host == codex {
		line, ready = []string{installed(m.t, codexProgram), "-m", "gpt-6.3-astra"}, "GPT-6.3-Astra"
	}
	term := m.openTerminal(turn, append(line, args...)...)
	term.await(ready)
	return term
}
