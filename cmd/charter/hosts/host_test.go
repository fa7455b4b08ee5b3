//go:build linux

package hosts_test

import (
	"cmp"
	"context"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// host is how the tests run one agent host. Each is described in a file of its own.
type host struct {
	// name is the one that charter install takes.
	name string
	// prepare writes the host's own settings, and adds to the machine's environment.
	prepare func(m *machine)
	// commandLine runs a turn with no terminal, and lets every tool run that the hooks do not stop.
	commandLine func(t *testing.T, turn turn) []string

	// aside answers a request that is no part of the agent's work, such as one for a title or a summary.
	aside   func(asked request) (answer step, isAside bool)
	respond func(w http.ResponseWriter, asked request, answer step)

	// shell and writeFile are the host's own tools for these jobs.
	shell     func(command string) step
	writeFile func(path, content string) step
}

// allHosts are the hosts on which the common scenarios run. A host's file adds it with [register].
var allHosts []*host

func register(h *host) *host {
	allHosts = append(allHosts, h)
	return h
}

// installed returns the one file of the hosts' npm packages that matches a pattern.
func installed(t *testing.T, pattern string) string {
	t.Helper()
	matches := must(filepath.Glob(filepath.Join(packages, "node_modules", pattern)))(t)
	require.Len(t, matches, 1, "%s is not in %s: run .ci/hosts", pattern, packages)
	return matches[0]
}

// turn is one prompt, and what the model answers.
type turn struct {
	prompt string
	steps  []step
	// subagent, if set, answers the requests that lack the prompt.
	subagent []step

	// dir is where the host starts, relative to the project.
	dir string
	// resume carries on the latest conversation.
	resume bool
	// args are added to the host's command line.
	args []string
}

// conversation is what came of a turn.
type conversation struct {
	// output is all that the host printed.
	output string
	// asked[i] is the request that step i answered, so asked[i+1] holds that step's result.
	asked, subagentAsked []request
}

// heard is all that the agent had been told when it last spoke.
func (c conversation) heard() string {
	if len(c.asked) == 0 {
		return ""
	}
	return c.asked[len(c.asked)-1].text
}

// run plays a turn in the project.
func (m *machine) run(steps ...step) conversation {
	m.t.Helper()
	return m.play(turn{steps: steps})
}

// play runs the host to its end, which must be a success.
func (m *machine) play(turn turn) conversation {
	m.t.Helper()
	c, err := m.tryPlay(turn)
	require.NoError(m.t, err, c.output)
	return c
}

func (m *machine) tryPlay(turn turn) (conversation, error) {
	m.t.Helper()
	turn.prompt = cmp.Or(turn.prompt, "Carry on with the work in hand.")
	m.model.load(turn)
	ctx, cancel := context.WithTimeout(m.t.Context(), patience)
	defer cancel()
	line := m.host.commandLine(m.t, turn)
	output, err := m.command(ctx, turn.dir, line[0], line[1:]...).CombinedOutput()
	m.t.Cleanup(func() {
		if m.t.Failed() {
			m.t.Logf("after %q, %s printed:\n%s", turn.prompt, m.host.name, output)
		}
	})
	return m.model.conversation(string(output)), err
}

// requireHas and requireLacks are Contains and NotContains for a request, which is too long to print whole.
func requireHas(t *testing.T, text, part string) {
	t.Helper()
	require.True(t, strings.Contains(text, part), "%q is not in the text, which ends:\n%s", part, text[max(0, len(text)-3000):])
}

func requireLacks(t *testing.T, text, part string) {
	t.Helper()
	if before, after, found := strings.Cut(text, part); found {
		t.Fatalf("%q is in the text:\n%s", part, before[max(0, len(before)-500):]+part+after[:min(len(after), 1000)])
	}
}
