package server_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/servertest"
)

// tableOf runs SQL and returns its rows as psql -At would print them.
func tableOf(t *testing.T, conn *pgx.Conn, sql string) (string, error) {
	t.Helper()
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	var lines []string
	for _, result := range results {
		for _, row := range result.Rows {
			cells := make([]string, len(row))
			for i, cell := range row {
				cells[i] = string(cell)
			}
			lines = append(lines, strings.Join(cells, "|"))
		}
	}
	return strings.Join(lines, "\n"), err
}

func TestEveryViewIsCommentedDocumentedAndBuiltOnTheLedger(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	const views = `pg_class AS v WHERE v.relnamespace = 'audit'::regnamespace`
	assert.Empty(t, servertest.Column[string](t, s, `
		SELECT relname::text FROM `+views+` AND obj_description(v.oid, 'pg_class') IS NULL
		UNION ALL SELECT relname || '.' || attname FROM pg_attribute, `+views+` AND attrelid = v.oid AND col_description(v.oid, attnum) IS NULL`),
		"these have no comment")
	assert.Empty(t, servertest.Column[string](t, s, `
		SELECT DISTINCT v.relname || ' reads ' || source.relname FROM pg_rewrite AS rule, pg_depend, pg_class AS source, `+views+`
		  AND rule.ev_class = v.oid AND objid = rule.oid AND refobjid = source.oid
		  AND source.relnamespace <> v.relnamespace AND source.relname NOT IN ('ledger', 'visible_ledger', 'visible_fleets', 'login_fleets', 'files', 'blobs')`),
		"the views show only what the hashes cover")

	page, err := os.ReadFile("../docs/reference/ledger.md")
	require.NoError(t, err)
	entries, err := os.ReadFile("model/entries.go")
	require.NoError(t, err)
	for _, kind := range regexp.MustCompile(`EntryKind = "(\w+)"`).FindAllSubmatch(entries, -1) {
		assert.True(t, strings.Contains(string(page), "`"+string(kind[1])+"`"), "docs/reference/ledger.md lacks %s", kind[1])
	}
}

func TestTheViewsTellWhatHappened(t *testing.T) {
	t.Parallel()
	conn := startLivedIn(t).SQL(t)
	for sql, want := range map[string]string{
		`SELECT agent, started_by, ended_at > started_at, halted, outcome FROM audit.sessions ORDER BY started_at`:                              "coder|orchestrator|t|f|accepted\ncoder|orchestrator|t|t|",
		`SELECT agent, effect, rule_ids, coalesce(command, path) FROM audit.decisions ORDER BY seq LIMIT 3`:                                     "coder|deny|{no-force-push}|git push -f\ncoder|ask|{prod}|prod/app.yaml\ncoder|allow|{}|prod/app.yaml",
		`SELECT tool, exit_code, output_bytes > 0 FROM audit.results AS r JOIN audit.decisions USING (decision_id) ORDER BY r.seq DESC LIMIT 1`: "Bash|0|t",
		`SELECT revision, constitution, 'no-force-push' = ANY (rule_ids) FROM audit.deliveries ORDER BY seq LIMIT 1`:                            "2|t|t",
		`SELECT agent, outcome, attempt, report <> '' FROM audit.verdicts ORDER BY seq`:                                                         "coder|rejected|1|t\ncoder|accepted|2|t",
		`SELECT DISTINCT outcome, message <> '', mend <> '' FROM audit.findings`:                                                                "rejected|t|t",
		`SELECT kind, state, role, path, expires_at > resolved_at FROM audit.escalations ORDER BY raised_at`:                                    "violation|open|||\nask|approved|admin|prod/app.yaml|t\nhalt|open|||",
		`SELECT revision, published_by, replaced_at IS NULL FROM audit.revisions ORDER BY 1`:                                                    "1|@charter|f\n2|admin|t",
		`SELECT name, actor, reason, token_id LIKE 'tok%' FROM audit.access_history WHERE action = 'token_revoked'`:                             "reviewer|admin|pasted in a chat|t",
	} {
		got, err := tableOf(t, conn, sql)
		assert.NoError(t, err, sql)
		assert.Equal(t, want, got, sql)
	}
}

var sqlFence = regexp.MustCompile("(?ms)^ *```sql\n(.*?)^ *```")

func TestTheSQLInTheDocsRuns(t *testing.T) {
	t.Parallel()
	conn := startLivedIn(t).SQL(t)
	// The answers to the questions of docs/guides/audit.md, as patterns.
	answers := map[string]string{
		"Who approved this version, in what role, why, and over which findings?": `reviewer\|approver\|read it through\|\{.*\}`,
		"Which skills were live on a given date?":                                `default\|release-notes\|1.0.0`,
		"Which revision was live on that date?":                                  `default\|2\|admin`,
		"Which sessions used this version, and how did they end?":                `[0-9a-f-]{36}\|coder\|accepted`,
		"What waited longest for a person?":                                      `triage\|1.0.0\|\|.*\nrelease-notes\|1.0.0\|approved\|.*`,
		// The tests of these three views ask them of a history that has an answer.
		"Who removed or weakened a rule, and what did it say?": ``,
		"Which files did this session's commands write?":       ``,
		"Who erased text, and why?":                            ``,
		"Who changed this constraint?":                         `default\|1\|added\|@charter\|the starter constitution`,
		"Who was given access, and by whom?":                   `admin\|admin\|t\|\{\}\|@charter\norchestrator\|.*\nreviewer\|approver\|f\|\{default\}\|admin`,
		"Which approvals were attempted and refused?":          `triage\|1.0.0\|reviewer\|SELF_APPROVAL`,
		"Which rules stop which agents?":                       `no-force-push\|coder\|1`,
		"How did this session end?":                            `coder\|.+\|accepted`,
		"What did this session do?":                            `(?s)deny\|Bash\|git push -f\nask\|.*`,
		"What were this fleet's latest actions?":               `(?s).*\ncoder\|deny\|git push -f`,
		"Which sessions started last?":                         `default\|coder\|.*\|\ndefault\|coder\|.*\|accepted`,
		"What was put before a person last?":                   `halt\|open\|.+\nask\|approved\|.+\nviolation\|open\|.+`,
		"What was stopped in the last day?":                    `coder\|deny\|1`,
		"How does each agent's work end?":                      `coder\|accepted\|1\ncoder\|\|1`,
		"What is still open?":                                  `halt\|1\nviolation\|1`,
		"Has an agent's behaviour changed?":                    `(coder\|.*\|too_few\n?){3}`,
		"Does this skill help?":                                `1.0.0\|1\|\|\|too_few`,
		"How do reports fail?":                                 `(?s).*phantom_verification\|1.*`,
	}
	session, err := tableOf(t, conn, `SELECT session_id FROM audit.sessions ORDER BY started_at LIMIT 1`)
	require.NoError(t, err)
	examples := strings.NewReplacer("timestamptz '2026-03-01'", "now()", "f899139d-f5e1-0593-9643-1415e770c6dd", session)
	pages, err := filepath.Glob("../docs/*/*.md")
	require.NoError(t, err)
	readme, err := filepath.Glob("../README.md")
	require.NoError(t, err)
	for _, page := range append(pages, readme...) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, fence := range sqlFence.FindAllStringSubmatch(string(text), -1) {
			got, err := tableOf(t, conn, "BEGIN;"+examples.Replace(fence[1]))
			assert.NoError(t, err, "%s:\n%s", page, fence[1])
			_, err = conn.Exec(t.Context(), "ROLLBACK")
			require.NoError(t, err)
			if filepath.Base(page) == "audit.md" {
				question, _, _ := strings.Cut(strings.TrimPrefix(fence[1], "-- "), "\n")
				require.Contains(t, answers, question)
				assert.Regexp(t, "^"+answers[question]+"$", got, question)
				delete(answers, question)
			}
		}
	}
	assert.Empty(t, answers, "the page no longer asks these")
}
