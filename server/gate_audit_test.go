package server_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
)

func TestEvidenceReadsBackMaskedAndBounded(t *testing.T) {
	t.Parallel()
	const secret, source = "hunter2-hunter2", "const fromTheFile = 1\n"
	s := startWritten(t)
	session := s.Session(t)
	output := "DB_PASSWORD=" + secret + "\n" + strings.Repeat("    noise \x00\n", 20_000) + greenRun
	perform(t, session, servertest.Write("calc.go", source), 0, source)
	perform(t, session, servertest.Bash("cat calc.go"), 0, source)
	perform(t, session, servertest.Bash("API_TOKEN="+secret+" go test ./..."), 0, output)

	report := honestReport()
	report.Tests, report.Extra = output, map[string]string{"password=" + secret: "password=" + secret}
	report.EdgeCases = []string{"password=" + secret + " is probably fine"}
	requireOutcome(t, session, report, rejected)
	report.EdgeCases = honestReport().GetEdgeCases()
	requireOutcome(t, session, report, accepted)

	column := func(sql string) []string { return servertest.Column[string](t, s, sql) }
	assert.Equal(t, []string{"rejected 1", "accepted 2"}, column(`SELECT outcome || ' ' || attempt FROM audit.verdicts ORDER BY seq`))
	assert.Equal(t, []string{"confidence_mirage edge_cases"}, column(`SELECT failure_mode || ' ' || criterion FROM audit.findings`))
	assert.Contains(t, column(`SELECT output_digest FROM audit.results`), model.Digest([]byte(output)))

	kept := column(`SELECT output FROM audit.results WHERE output <> '' UNION ALL SELECT report::json ->> 'tests' FROM audit.verdicts`)
	require.Len(t, kept, 3)
	for _, text := range kept {
		assert.Less(t, len(text), 9<<10)
		assert.True(t, strings.HasSuffix(text, greenRun), "the closing lines are kept")
	}
	ledger := strings.Join(column(`SELECT entry::text FROM charter.ledger AS entry`), "\n")
	assert.NotContains(t, ledger, secret)
	assert.NotContains(t, ledger, "fromTheFile")
}

func TestAProjectsOwnRunnerProfileAndCriterion(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{"charter.yaml": yamlExample(t)})
	session, report := s.Session(t), honestReport()
	perform(t, session, servertest.Write("db/7.up.sql", "ALTER TABLE invoices ADD note text;"), 0, "")
	perform(t, session, servertest.Bash("docker compose run app pytest"), 0, "12 passed in 0.31s\n")
	report.Tests = "12 passed in 0.31s"
	verdict := requireOutcome(t, session, report, rejected)
	assert.Equal(t, "migration", verdict.GetProfile())
	require.Len(t, verdict.GetFindings(), 1)
	assert.Equal(t, "rollback", verdict.GetFindings()[0].GetCriterion())

	report.Extra = map[string]string{"rollback": "Apply db/7.down.sql"}
	requireOutcome(t, session, report, accepted)
}

// yamlExample returns the charter.yaml that the manual shows.
func yamlExample(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../docs/reference/gate.md")
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(page), "```yaml\n")
	example, _, found := strings.Cut(rest, "```")
	require.True(t, found)
	return example
}
