package cli

import (
	"os/exec"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestMCPWithAMembersTokenReachesOnlyTheirSessions(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	token := s.Token(t, "engineer-1", charterv1.Role_ROLE_MEMBER, "default")
	own, err := s.Dial(t, token).StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder"})
	require.NoError(t, err)
	cmd := exec.Command("charter", "mcp")
	cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir(), "CHARTER_ADDR=" + s.Addr, "CHARTER_TOKEN=" + token}, t.Output()
	agent, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: cmd}, nil)
	require.NoError(t, err)
	defer agent.Close()

	for id, want := range map[string]string{own.ID: "no-force-push", s.Session(t).ID: "there is no session"} {
		result, err := agent.CallTool(t.Context(), &sdk.CallToolParams{Name: "explain_action", Arguments: map[string]any{"command": "git push -f", "session_id": id}})
		require.NoError(t, err)
		assert.Contains(t, result.Content[0].(*sdk.TextContent).Text, want)
	}
}
