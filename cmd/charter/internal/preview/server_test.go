package preview_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/cmd/charter/internal/preview"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// The server is sent what the hosts sent to a hook, so the readers of history take no part on its side.
func TestThePreviewAgreesWithTheHookAndAServer(t *testing.T) {
	// The hook looks for skills in the user's home. Postgres may be there too, so it is started first.
	storetest.URL(t)
	t.Setenv("HOME", t.TempDir())
	folders := map[string]map[string]string{
		"the starter": nil,
		"a team's rules": {
			"rules/deploy.md":    rule("{command: {program: deploy}, requires: tests}"),
			"rules/python.md":    rule("{write: '**/*.py', effect: warn}"),
			"rules/subagents.md": rule(`{tool: Bash, when: 'session.parent_id != ""', effect: warn}`),
			"rules/spawn.md":     rule("{tool: [Agent, collaborationspawn_agent], effect: ask}"),
		},
		"the written gate": {"charter.yaml": "gate: {report: written, max_rejections: 2}\n"},
	}
	for name, changes := range folders {
		for _, host := range []hook.Host{hook.Claude, hook.Codex} {
			t.Run(name+"/"+string(host), func(t *testing.T) {
				t.Parallel()
				s := servertest.Start(t)
				s.Apply(t, changes)
				messages := sendEvents(t, s, host)
				report := run(t, changes, "testdata/"+string(host))

				require.NotEmpty(t, report.Rules)
				assert.Equal(t, messages, report.ClosingMessages)
				assert.Equal(t, []int{report.Calls}, servertest.Column[int](t, s, `SELECT count(*)::int FROM audit.decisions`))
				assert.ElementsMatch(t, servertest.Column[string](t, s, `
					SELECT rule || ': ' || replace(coalesce(nullif(command, ''), tool), 'CONTENT_NOT_STORED', '…') FROM audit.decisions, unnest(rule_ids) AS rule`),
					cases(report.Rules, func(text string) string {
						if tool, _, _ := strings.Cut(text, " "); slices.Contains([]string{"Write", "apply_patch", "Agent", "collaborationspawn_agent"}, tool) {
							return tool
						}
						return text
					}))
				effects := report.Effects
				assert.Equal(t, []int{effects["ask"] + effects["confirm"], effects["deny"], effects["warn"]}, servertest.Column[int](t, s, `
					SELECT (SELECT count(*)::int FROM audit.decisions WHERE effect = e) FROM unnest('{ask,deny,warn}'::text[]) AS e ORDER BY e`))

				require.NotEmpty(t, report.FailureModes)
				assert.ElementsMatch(t, servertest.Column[string](t, s, `
					SELECT DISTINCT ON (seq, mode) mode || ': ' || (report::jsonb ->> 'markdown')
					FROM audit.verdicts AS v LEFT JOIN audit.findings ON verdict_seq = seq,
					     LATERAL (SELECT CASE v.outcome WHEN 'rejected' THEN failure_mode ELSE v.outcome END AS mode) AS m
					WHERE v.outcome <> 'accepted' AND NOT nothing_owed`), cases(report.FailureModes, nil))
			})
		}
	}
}

// sendEvents returns the number of turns that ended.
func sendEvents(t *testing.T, s *servertest.Server, host hook.Host) (turns int) {
	t.Helper()
	events, err := os.ReadFile("testdata/" + string(host) + ".events")
	require.NoError(t, err)
	config := hook.Config{Host: host, Timeout: 12 * hook.DefaultTimeout, Connect: func() (*client.Client, error) {
		return client.Dial(s.Addr, client.Options{Token: s.OrchestratorToken})
	}}
	for line := range strings.Lines(string(events)) {
		var event map[string]any
		require.NoError(t, json.Unmarshal([]byte(line), &event))
		// The hook looks up a Codex command's exit code in the transcript.
		if found, _ := filepath.Glob(fmt.Sprintf("testdata/%s/*%s.jsonl", host, cmp.Or(event["agent_id"], event["session_id"]))); len(found) == 1 {
			event["transcript_path"] = found[0]
		}
		var answer strings.Builder
		require.NoError(t, hook.Run(t.Context(), strings.NewReader(toJSON(event)), &answer, config))
		require.NotContains(t, answer.String(), hook.FaultPrefix)
		if event["hook_event_name"] == "Stop" {
			turns++
		}
	}
	return turns
}

func rule(entry string) string {
	return "---\ndescription: A rule of the team\nenforce:\n  - " + entry + "\n---\nAsk the team first.\n"
}

// cases lists each example after the id of its group.
func cases(groups []*preview.Group, shorten func(string) string) (all []string) {
	for _, group := range groups {
		for _, example := range group.Examples {
			if shorten != nil {
				example.Text = shorten(example.Text)
			}
			all = append(all, group.ID+": "+example.Text)
		}
	}
	return all
}

func run(t testing.TB, changes map[string]string, paths ...string) *preview.Report {
	t.Helper()
	require.NotEmpty(t, paths, "with none, the tester's own history would be read")
	history, err := hook.FindHistory(paths, func() {})
	require.NoError(t, err)
	report, err := preview.Run(t.Context(), history, preview.Options{Revision: revision(t, changes), Fleet: "default", Examples: -1, OnRead: func(int) {}})
	require.NoError(t, err)
	return report
}

func revision(t testing.TB, changes map[string]string) *constitution.Revision {
	t.Helper()
	var files []model.File
	for _, file := range servertest.Folder(constitution.Starter(), changes) {
		files = append(files, model.File{Path: file.GetPath(), Data: file.GetData()})
	}
	built, problems := constitution.Build(nil, files)
	require.NotNil(t, built, "%v", problems)
	return built
}
