package upgrade_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// Each program exits with an error wherever Charter does not answer as it expects.
func TestReleasedGoClientWorks(t *testing.T) {
	needRelease(t)
	s := newMachine(t).serve(today)
	s.charter(released, "apply", must(filepath.Abs("testdata/org"))(t), "--org")
	s.run(released, "orchestrator")

	s.charter(released, "apply", filepath.Join(releasedSource, "client/examples/incident/governance"))
	assert.Contains(t, s.run(released, "incident"), "rejected with")
}

// The released command line meets today's server, and a script written for it meets today's command line.
func TestReleasedCommandsWork(t *testing.T) {
	needRelease(t)
	for name, v := range map[string]version{"released": released, "today": today} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runCommands(newMachine(t).serve(today), v)
		})
	}
}

func runCommands(s *server, v version) {
	t := s.t
	prints := func(status int, want string, args ...string) {
		t.Helper()
		assert.Contains(t, s.runWith(v, "", status, "charter", args...), want, args)
	}
	// Each step is a command line, and something of the user's own data that its output must show.
	steps := func(lines ...[2]string) {
		t.Helper()
		for _, line := range lines {
			prints(0, line[1], strings.Fields(line[0])...)
		}
	}

	s.charter(released, "init", "governance")
	require.NoError(t, os.CopyFS(filepath.Join(s.project, "governance"), os.DirFS("testdata/default")))
	require.NoError(t, os.CopyFS(filepath.Join(s.project, "org"), os.DirFS("testdata/org")))
	steps([][2]string{
		{"whoami", "admin"},
		{"apply governance --dry-run", "wipe-backups"},
		{"apply governance --reason Ours", ""},
		{"apply org --org", ""},
		{"revision list", "Ours"},
		{"revision show 2", "rules/operations.md"},
		{"revision diff 1 2", "wipe-backups"},
		{"rule list", "operations"},
		{"rule show deploy", "Ask before you deploy."},
		{"constraint list", "quality-gate"},
		{"constraint show quality-gate", "quality-loop"},
		{"route deploy --context", "Ask before you deploy."},
		{"check ls --json", "EFFECT_ALLOW"},
		{"export exported", ""},
		{"lint exported", ""},
	}...)
	prints(2, "no-force-push", "check", "git push --force")

	s.write("notes/SKILL.md", skillText("notes", "Write down each decision."))
	s.write("overwrite/SKILL.md", skillText("overwrite", "```sh\ngit push --force\n```"))
	prints(2, "no-force-push", "skill", "propose", "overwrite", "--version", "1.0.0")
	prints(0, "notes", "skill", "propose", "notes", "--version", "1.0.0")
	notes := must(s.admin.Skills.GetSkill(t.Context(), &charterv1.GetSkillRequest{Name: "notes", Version: "1.0.0"}))(t).GetSkill()
	steps([][2]string{
		{"skill pending", "notes@1.0.0"},
		{"skill diff notes@1.0.0", "Write down each decision."},
		{"skill approve notes@1.0.0:" + strings.TrimPrefix(notes.GetDigest(), "sha256:"), "approved"},
		{"skill reject overwrite@1.0.0 --reason Unsafe", "rejected"},
		{"skill show overwrite@1.0.0", "Unsafe"},
		{"skill list --json", "SKILL_STATE_APPROVED"},
		{"skill sync skills", "installed"},
		{"skill context deploy", "deploy"},
		{"skill outcomes", ""},
		{"skill suggest", ""},
		{"skill revoke notes@1.0.0 --reason Outdated", "revoked"},
		{"skill sync skills", "removed"},
	}...)

	session := must(s.dial(s.saved("orchestrator.token")).StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder", WorkspaceRoot: "/repo"}))(t)
	asked := expect(t, session, bash("deploy"), ask).GetEscalationId()
	steps([][2]string{
		{"escalation list", asked},
		{"escalation show " + asked, "deploy"},
		{"escalation approve " + asked, "approved"},
		{"session list", "coder"},
		{"session halt " + session.ID + " --reason Suspicious", ""},
		{"session show " + session.ID, "Suspicious"},
		{"session resume " + session.ID, ""},
		{"session events " + session.ID, "session_resumed"},
		{"drift", "coder"},
	}...)
	expect(t, session, bash("deploy"), allow)
	must(session.End(t.Context()))(t)

	s.write("checkpoint.json", s.charter(v, "audit", "checkpoint"))
	steps([][2]string{
		{"revision rollback 1 --reason Undone", ""},
		{"audit verify --checkpoint checkpoint.json", "default"},
		{"audit prune --before 2100-01-01T00:00:00Z --checkpoint checkpoint.json", "default"},
		{"fleet create blog", "blog"},
		{"fleet halt blog --reason Drill", ""},
		{"fleet list", "Drill"},
		{"fleet resume blog", ""},
		{"principal create reviewer --role approver --fleet blog", "reviewer"},
		{"token create reviewer", "_"},
		{"token list", "reviewer"},
		{"principal disable reviewer", ""},
		{"principal list", "reviewer"},
		{"sql-login create lead --all-fleets", "postgres://lead:"},
		{"sql-login list", "lead"},
		{"sql-login revoke lead", ""},
		{"audit verify", "@org"},
	}...)
}

func TestReleasedGovernanceFoldersApply(t *testing.T) {
	needRelease(t)
	s := newMachine(t).serve(today)
	s.charter(released, "init", "starter")
	s.writeManualFolder("manual")
	for _, c := range []struct{ fleet, folder, command, rule string }{
		{"starter", "starter", "git push --force", "no-force-push"},
		{"manual", "manual", "migrate up", "db/migrations"},
		{"blog", filepath.Join(releasedSource, "client/examples/incident/governance"), "blog publish a.md", "publishing"},
	} {
		s.charter(today, "lint", c.folder)
		s.charter(today, "fleet", "create", c.fleet)
		s.charter(today, "apply", c.folder, "--fleet", c.fleet)
		assert.Contains(t, s.runWith(today, "", 2, "charter", "check", c.command, "--fleet", c.fleet), c.rule)
		s.charter(today, "check", "git status", "--fleet", c.fleet)
	}
}

// A conversation goes on while first the server is upgraded, and then the binary that the hooks run.
func TestReleasedHooksCarryOn(t *testing.T) {
	needRelease(t)
	m := newMachine(t)
	s := m.serve(released)
	m.charter(released, "install", "claude", "--program", "charter", "--timeout", "20s")
	m.fire(released, "SessionStart", object{"source": "startup"})
	m.fire(released, "UserPromptSubmit", object{"prompt": "Fix the division by zero"})
	write := object{"tool_name": "Write", "tool_use_id": "1", "tool_input": object{"file_path": filepath.Join(m.project, "calc.go"), "content": edit.GetContent()}}
	assert.NotContains(t, m.fire(released, "PreToolUse", write), "permissionDecision")
	m.write("calc.go", edit.GetContent())
	s.stop()

	s = m.serve(today)
	write["tool_response"] = object{}
	assert.NotContains(t, m.fire(released, "PostToolUse", write), "Charter fault")
	for _, v := range []version{released, today} {
		assert.Regexp(t, `"deny".*no-force-push`, m.fire(v, "PreToolUse", object{"tool_name": "Bash", "tool_input": object{"command": "git push --force"}}))
		assert.NotContains(t, m.fire(v, "PreToolUse", object{"tool_name": "Bash", "tool_input": object{"command": "ls"}}), "permissionDecision")
		assert.Regexp(t, `(?s)"block".*Phantom Verification`, m.fire(v, "Stop", object{"last_assistant_message": "## Tests\ngo test ./...\n" + testOutput}))
	}
	assert.Len(t, must(s.admin.Sessions.ListSessions(t.Context(), &charterv1.ListSessionsRequest{}))(t).GetSessions(), 1)
}

// fire plays Claude Code: it sends an event to the hook that is installed in the project, and returns the answer.
func (m *machine) fire(v version, event string, members object) string {
	m.t.Helper()
	var settings struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	files := must(filepath.Glob(filepath.Join(m.project, ".claude/settings*.json")))(m.t)
	require.Len(m.t, files, 1)
	require.NoError(m.t, json.Unmarshal(must(os.ReadFile(files[0]))(m.t), &settings))
	require.NotEmpty(m.t, settings.Hooks[event])
	members["session_id"], members["cwd"], members["hook_event_name"] = "conversation", m.project, event
	return m.runWith(v, string(must(json.Marshal(members))(m.t)), 0, "sh", "-c", settings.Hooks[event][0].Hooks[0].Command)
}

// The released server ignores the aliases that today's hook sends, so the user must be told.
func TestTheHookAndDoctorRefuseTheReleasedServer(t *testing.T) {
	needRelease(t)
	s := newMachine(t).serve(released)
	s.charter(today, "install", "claude")
	assert.Contains(t, s.runWith(today, "", 1, "charter", "doctor"), "the server is older than this hook")
	reply := s.fire(today, "PreToolUse", object{"tool_name": "Bash", "tool_input": object{"command": "cat README.md"}})
	assert.Contains(t, reply, `"permissionDecision":"deny"`)
	assert.Contains(t, reply, "the server is older than this hook")
}
