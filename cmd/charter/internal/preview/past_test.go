package preview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRulesSeeTheConversationSoFar(t *testing.T) {
	t.Parallel()
	log := claude().bash("send a", "").bash("cat plans/q3.md", "").bash("send b", "").bash("mail a", "").bash("mail b", "")
	for range 4 {
		log.use("f", "Bash", object{"command": "docker compose up"}).answer("f", "Exit code 1\nthe port is taken", true, nil)
	}
	report := run(t, map[string]string{
		"rules/plans.md": rule(`{command: {program: send}, after: {read: "plans/**"}}`),
		"rules/mail.md":  rule(`{command: {program: mail}, limit: {count: 1}, effect: ask}`),
	}, save(t, t.TempDir()+"/log.jsonl", log.lines...))
	assert.Equal(t, map[string]int{"deny": 1, "ask": 1, "warn": 1}, report.Effects)
}
