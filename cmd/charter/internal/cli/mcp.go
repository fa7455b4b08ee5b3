package cli

import (
	"cmp"
	"context"
	"os"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/client/mcp"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
)

func newMCPCommand() *cobra.Command {
	var fleet, session string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Let an agent question Charter, as an MCP server on standard input and output",
	}
	cmd.Flags().StringVar(&fleet, "fleet", "", "the fleet's `name` "+fleetDefault)
	cmd.Flags().StringVar(&session, "session", "", "the agent's session `id` (default $CHARTER_SESSION_ID); an agent token needs none")
	cmd.AddCommand(newMCPProxyCommand())
	return remoteAs(datadir.OrchestratorTokenFile, cmd, func(ctx context.Context, c *client.Client, _ *printer, _ []string) error {
		// Hosts start their MCP servers in the project's folder.
		here, err := os.Getwd()
		if err != nil {
			return err
		}
		root, _ := hook.Workspace(here)
		return mcp.NewServer(c, mcp.Config{
			Fleet: cmp.Or(fleet, envFleet()), SessionID: cmp.Or(session, os.Getenv("CHARTER_SESSION_ID")),
			WorkspaceRoot: root, Version: buildVersion().Version,
		}).Run(ctx, &sdk.StdioTransport{})
	})
}
