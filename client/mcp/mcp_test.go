package mcp_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/client/mcp"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

type arguments = map[string]any

func startBlog(t *testing.T) *servertest.Server {
	t.Helper()
	s := servertest.Start(t)
	files, _ := constitution.ReadDir("../examples/incident/governance", nil)
	s.Publish(t, "default", servertest.Folder(files, nil))
	return s
}

func connect(t *testing.T, c *client.Client, config mcp.Config) *sdk.ClientSession {
	t.Helper()
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	_, err := mcp.NewServer(c, config).Connect(t.Context(), serverEnd, nil)
	require.NoError(t, err)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), clientEnd, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// call returns a tool's text, after "error: " if it failed.
func call(t *testing.T, session *sdk.ClientSession, tool string, in arguments) string {
	t.Helper()
	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: in})
	require.NoError(t, err)
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError {
		return "error: " + text
	}
	return text
}

func TestEveryToolAnswersAndNoneApprovesOrRecords(t *testing.T) {
	t.Parallel()
	s := startBlog(t)
	work := s.Session(t)
	_, err := work.Check(t.Context(), servertest.Write("main.go", "package main"))
	require.NoError(t, err)
	agent := connect(t, s.Dial(t, work.AgentToken), mcp.Config{})

	skill := "---\nname: ship\ndescription: Ship a post\n---\n```sh\nblog publish posts/a.md\n```\n"
	used := map[string]bool{}
	for _, c := range []struct {
		tool string
		in   arguments
		want string
	}{
		{"route_rules", arguments{"task": "publish the blog post"}, "verify-citations"},
		{"get_rule", arguments{"id": "publishing"}, "^# publishing"},
		{"get_rule", arguments{"id": "nothing"}, "^error: RULE_NOT_FOUND"},
		{"get_rule", arguments{}, "^error: .*id"},
		{"get_constraint", arguments{"id": "citation-verifier"}, "^Constraint citation-authority"},
		{"explain_action", arguments{"command": "ls"}, "^It would be permitted"},
		{"explain_action", arguments{"command": "blog publish posts/a.md"}, "^It would be denied.\n- publishing"},
		{"explain_action", arguments{"tool": "Write", "path": "/repo/governance/a.md"}, "^It would be denied"},
		{"explain_action", arguments{"command": "echo 'unclosed"}, "approval"},
		{"get_generation_context", arguments{"workflow": "blog publish a post"}, "verify-citations"},
		{"propose_skill", arguments{"name": "ship", "version": "1.0.0", "files": arguments{"SKILL.md": skill}}, `(?s)^ship 1.0.0 is BLOCKED.*SKILL.md:6 \(blocking\)`},
		{"get_skill", arguments{"name": "ship"}, "^ship 1.0.0 is BLOCKED"},
		{"get_gate", arguments{}, "(?s)edge_cases.*fresh pass: tests.*Hollow Report"},
		{"submit_report", arguments{"tests": "All pass"}, "^The report is rejected"},
		{"submit_report", arguments{"unverified_reason": "The compiler is missing."}, "^The work is recorded as unverified"},
	} {
		used[c.tool] = true
		assert.Regexp(t, c.want, call(t, agent, c.tool, c.in), "%s %v", c.tool, c.in)
	}

	for tool, err := range agent.Tools(t.Context(), nil) {
		require.NoError(t, err)
		assert.True(t, used[tool.Name], "%s is not tested", tool.Name)
		schema, err := json.Marshal(tool.InputSchema)
		require.NoError(t, err)
		assert.NotContains(t, string(schema), `"type":[`, "Gemini refuses a union of types")
	}
	assert.Equal(t, []string{"decision"}, servertest.Column[string](t, s,
		`SELECT kind FROM audit.events WHERE kind IN ('decision', 'result', 'escalation_resolved') OR body ->> 'action' = 'approved'`))
}

func TestAnOrchestratorsTokenTakesTheSessionFromTheCallOrTheConfig(t *testing.T) {
	t.Parallel()
	s := startBlog(t)
	own, other := s.Session(t), s.Session(t)

	loose := connect(t, s.Orchestrator, mcp.Config{WorkspaceRoot: "/site"})
	assert.Regexp(t, "^It would be denied", call(t, loose, "explain_action", arguments{"command": "rm -r /site/governance"}))
	assert.Regexp(t, "^error: .*session_id", call(t, loose, "submit_report", arguments{}))
	assert.Regexp(t, "accepted", call(t, loose, "submit_report", arguments{"session_id": own.ID}))

	call(t, connect(t, s.Orchestrator, mcp.Config{SessionID: own.ID}), "submit_report", arguments{"session_id": other.ID})
	assert.Equal(t, []string{own.ID, own.ID}, servertest.Column[string](t, s, `SELECT session_id FROM audit.events WHERE kind = 'verdict'`))
}

func TestAHooksSessionIsAnsweredWithItsScripts(t *testing.T) {
	t.Parallel()
	s, root := servertest.Start(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(root, "ship.sh"), []byte("git push --force\n"), 0o600))
	agent := connect(t, s.Orchestrator, mcp.Config{WorkspaceRoot: root})
	for _, c := range []struct{ externalID, root, want string }{
		{"claude:one", root, "Line 1 of `ship.sh`"},
		{"claude:two", "/elsewhere", "It would be permitted"},
		{"job:three", root, "It would be permitted"},
	} {
		started, err := s.Orchestrator.Sessions.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder", ExternalId: c.externalID, WorkspaceRoot: c.root})
		require.NoError(t, err)
		assert.Contains(t, call(t, agent, "explain_action", arguments{"command": "sh ship.sh", "session_id": started.GetSession().GetId()}), c.want)
	}
}
