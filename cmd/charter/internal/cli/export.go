package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newExportCommand() *cobra.Command {
	req := &charterv1.ExportFolderRequest{}
	cmd := &cobra.Command{
		Use:   "export DIR",
		Short: "Write the live revision and the skill inventory to a new folder",
	}
	fleetFlag(cmd, &req.Fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		// A file left there would be published with the export.
		if entries, _ := os.ReadDir(args[0]); len(entries) > 0 {
			return fmt.Errorf("%s is not empty; export to a new folder", args[0])
		}
		exported, err := c.Constitution.ExportFolder(ctx, req)
		if err != nil {
			return err
		}
		written, err := writeFolder(args[0], filesFromProto(exported.GetFiles()))
		if err != nil {
			return err
		}
		written.Revision = exported.GetRevision()
		return out.result(written, func() {
			out.linef("Wrote %s of revision %d to %s.", model.Count(len(written.Files), "file"), written.Revision, written.Dir)
		})
	})
}
