package cli

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// A new command fails this test until it is either listed here or denied in protect-charter.md.
func TestStarterDeniesEveryAdminCommand(t *testing.T) {
	t.Parallel()
	forAgents := []string{
		"audit checkpoint", "audit verify", "audit watch", "check", "constraint", "doctor", "drift", "escalation list", "escalation show", "escalation wait",
		"export", "init", "lint", "mcp", "pack list", "preview", "revision diff", "revision list", "revision show", "route", "rule",
		"session events", "session list", "session show", "session verdicts", "skill context", "skill diff", "skill list", "skill pending",
		"skill outcomes", "skill propose", "skill show", "skill suggest", "skill sync", "skill withdraw", "version", "whoami",
	}
	revision, problems := constitution.Build(nil, constitution.Starter())
	require.Empty(t, problems)
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		name := strings.TrimPrefix(cmd.CommandPath(), "charter ")
		want := model.Deny
		if slices.Contains(forAgents, name) {
			want = model.Allow
		} else if cmd.HasSubCommands() {
			for _, sub := range cmd.Commands() {
				visit(sub)
			}
			return
		}
		action := model.Action{Tool: model.ToolBash, Command: "charter " + name}
		effects := shell.Analyze(context.Background(), action, "/repo", nil)
		assert.Equal(t, want, revision.Policy.Judge(action, &effects, model.SessionInfo{}).Effect, action.Command)
	}
	visit(newRootCommand())
	proxy, _, err := newRootCommand().Find([]string{"mcp", "proxy"})
	require.NoError(t, err)
	visit(proxy)
}
