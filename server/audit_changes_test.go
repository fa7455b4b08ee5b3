package server_test

import (
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/sampleledger"
)

// askGuide runs the query that docs/guides/audit.md gives for a question, about a session if it names one.
func askGuide(t *testing.T, s *servertest.Server, question, sessionID string) string {
	t.Helper()
	guide, err := os.ReadFile("../docs/guides/audit.md")
	require.NoError(t, err)
	questions, err := sampleledger.Questions(string(guide))
	require.NoError(t, err)
	i := slices.IndexFunc(questions, func(q sampleledger.Question) bool { return q.Text == question })
	require.NotEqual(t, -1, i, question)
	got, err := tableOf(t, s.SQL(t), strings.ReplaceAll(questions[i].SQL, "f899139d-f5e1-0593-9643-1415e770c6dd", sessionID))
	require.NoError(t, err)
	return got
}

func TestTheViewsTellWhoWeakenedARuleAndWhatItSaid(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	rule := func(program, effect, prose string) string {
		return "---\nenforce:\n  - {command: {program: " + program + "}, effect: " + effect + "}\n---\n" + prose
	}
	var saved []byte // As Notepad saves it.
	for _, unit := range utf16.Encode([]rune("\ufeff---\r\nenforce:\r\n  - {command: {program: c}, effect: deny}\r\n---\r\nNé 🚫")) {
		saved = binary.LittleEndian.AppendUint16(saved, unit)
	}
	s.Apply(t, map[string]string{
		"rules/db/milder.md": rule("a", "deny", "No."), "rules/reworded.md": rule("b", "deny", "No."), "rules/gone.md": string(saved),
		"rules/advice.md": "Be brief.", "rules/same.md": rule("d", "deny", "No."),
	})
	s.Apply(t, map[string]string{
		"rules/db/milder.md": rule("a", "warn", "No."), "rules/reworded.md": rule("b", "deny", "Never."), "rules/new.md": rule("e", "ask", "Ask."),
		"rules/same.md": rule("d", "deny", "No."),
	})
	s.Publish(t, model.Org, servertest.Folder(nil, map[string]string{"constitution.md": "# Org", "rules/shared.md": rule("f", "deny", "Ours.")}))
	s.Publish(t, model.Org, servertest.Folder(nil, map[string]string{"constitution.md": "# Org"}))

	const changes = `SELECT concat_ws('|', fleet, rule_id, change, weakened, actor, old_text, new_text) FROM audit.rule_changes
		WHERE fleet = 'default' AND revision IN (3, 5) OR fleet = '@org' AND revision = 2`
	want := []string{
		"default|db/milder|changed|t|admin|" + rule("a", "deny", "No.") + "|" + rule("a", "warn", "No."),
		"default|reworded|changed|f|admin|" + rule("b", "deny", "No.") + "|" + rule("b", "deny", "Never."),
		"default|gone|removed|t|admin|" + rule("c", "deny", "Né 🚫"),
		"default|advice|removed|f|admin|Be brief.",
		"default|new|added|f|admin|" + rule("e", "ask", "Ask."),
		"default|shared|removed|t|admin|" + rule("f", "deny", "Ours."),
		"@org|shared|removed|t|admin|" + rule("f", "deny", "Ours."),
	}
	assert.ElementsMatch(t, want, servertest.Column[string](t, s, changes))
	answer := askGuide(t, s, "Who removed or weakened a rule, and what did it say?", "")
	assert.Regexp(t, `default\|3\|db/milder\|changed\|\{"the entry at line 3 goes from deny to warn"\}\|admin\|.*\|---\nenforce:\n.*effect: deny`, answer)
	assert.Contains(t, answer, "Be brief.")
	assert.NotContains(t, answer, "reworded")

	// The entries of an earlier release name only the files.
	asOwner(t, s, `UPDATE charter.ledger SET body = (body::jsonb - 'rule_changes')::json WHERE kind = 'published'`)
	want[0] = "default|db/milder|changed|admin|" + rule("a", "deny", "No.") + "|" + rule("a", "warn", "No.")
	assert.ElementsMatch(t, want, servertest.Column[string](t, s, changes))
}

func TestTheViewsTellWhichFilesACommandWrote(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	perform(t, session, servertest.Bash("sed -i s/a/b/ src/a.go && rm -r build; echo x >> /tmp/hosts; ls > /dev/null"), 0, "")
	perform(t, session, servertest.Bash("go test ./... > test.log"), 1, "")
	perform(t, session, servertest.Bash("git add -A"), 0, "")
	requireEffect(t, session, servertest.Bash("touch governance/x.md"), deny, "protect-governance")
	requireEffect(t, session, servertest.Bash("touch prod/unanswered"), ask, "prod")
	got, err := tableOf(t, s.SQL(t), `SELECT path, change, extent, exit_code FROM audit.writes ORDER BY seq, path COLLATE "C"`)
	require.NoError(t, err)
	assert.Equal(t, "/tmp/hosts|writes|file|0\nbuild|removes|tree|0\nsrc/a.go|writes|file|0\ntest.log|writes|file|1", got)
	assert.Contains(t, askGuide(t, s, "Which files did this session's commands write?", session.ID), "\ngo test ./... > test.log|test.log|writes|1")
}
