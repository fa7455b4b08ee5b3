package cli

import (
	"os/exec"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/servertest"
)

func TestMCPAnswersOnStandardInputAndOutput(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	cmd := exec.Command("charter", "mcp")
	cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir(), "CHARTER_ADDR=" + s.Addr, "CHARTER_TOKEN=" + s.Session(t).AgentToken}, t.Output()
	agent, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: cmd}, nil)
	require.NoError(t, err)

	result, err := agent.CallTool(t.Context(), &sdk.CallToolParams{Name: "explain_action", Arguments: map[string]any{"command": "git push -f"}})
	require.NoError(t, err)
	assert.Contains(t, result.Content[0].(*sdk.TextContent).Text, "no-force-push")
	assert.NoError(t, agent.Close(), "it exits cleanly when its input closes")
}
