package server_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestTheViewTellsAHaltFromEveryOtherDenial(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{
		"rules/no-nc.md": ruleFile("command: {program: nc}"),
		"rules/ship.md":  ruleFile("{command: {program: ship}, effect: confirm}"),
		"rules/wipe.md":  ruleFile("{command: {program: wipe}, effect: halt}"),
	})
	session := s.Session(t)
	run := func(command string, want charterv1.Effect, rules ...string) string {
		return requireEffect(t, session, servertest.Bash(command), want, rules...).GetEscalationId()
	}
	resolve := func(id string, resolution charterv1.Resolution) {
		_, err := s.Admin.Escalations.ResolveEscalation(t.Context(), &charterv1.ResolveEscalationRequest{Id: id, Resolution: resolution, Reason: "seen"})
		require.NoError(t, err)
	}
	resolve(run("ship", charterv1.Effect_EFFECT_ASK, "ship"), charterv1.Resolution_RESOLUTION_REJECT)
	run("ship", deny, "ship", "charter/ask-rejected")
	halt := run("nc; wipe", deny, "no-nc", "wipe")
	run("wipe", deny, "charter/halted")
	resolve(halt, charterv1.Resolution_RESOLUTION_APPROVE)
	run("nc", deny, "no-nc")
	run("wipe", deny, "wipe")

	assert.Equal(t, []string{"ask", "deny", "halt", "deny", "deny", "halt"}, servertest.Column[string](t, s, `SELECT effect FROM audit.decisions ORDER BY seq`))
	assert.Empty(t, servertest.Column[int64](t, s, `SELECT seq FROM audit.events WHERE body ->> 'effect' = 'halt'`), "the ledger's key keeps its meaning")

	page, err := os.ReadFile("../docs/guides/audit.md")
	require.NoError(t, err)
	got, err := tableOf(t, s.SQL(t), regexp.MustCompile(`(?s)-- Which rules stop which agents\?.*?;`).FindString(string(page)))
	require.NoError(t, err)
	assert.Regexp(t, `(?m)^wipe\|\w+\|2$`, got)
}
