package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/disk"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

// writtenFolder is what init and export print under --json.
type writtenFolder struct {
	Dir      string   `json:"dir"`
	Files    []string `json:"files"`
	Revision int64    `json:"revision,omitempty,string"`
}

func writeFolder(dir string, files []model.File) (writtenFolder, error) {
	written := writtenFolder{Dir: dir, Files: []string{}}
	for _, file := range model.SortFiles(files) {
		written.Files = append(written.Files, file.Path)
	}
	return written, disk.Create(dir, files)
}

func newInitCommand() *cobra.Command {
	return local(&cobra.Command{
		Use:     "init DIR",
		Short:   "Write the starter governance folder",
		Example: "  charter init governance",
		Args:    takes("DIR"),
	}, func(out *printer, args []string) error {
		written, err := writeFolder(args[0], constitution.Starter())
		if err != nil {
			return err
		}
		return out.result(written, func() {
			out.linef("Wrote %s to %s.", model.Count(len(written.Files), "file"), written.Dir)
			out.notef("Edit them, check them with `charter lint`, and publish them with `charter apply`.")
		})
	})
}

func newExportCommand() *cobra.Command {
	req := &charterv1.ExportFolderRequest{}
	cmd := &cobra.Command{
		Use:   "export DIR",
		Short: "Write the live revision and the skill inventory to a new folder",
		Args:  takes("DIR"),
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
		written, err := writeFolder(args[0], filesReceived(exported.GetFiles()))
		if err != nil {
			return err
		}
		written.Revision = exported.GetRevision()
		return out.result(written, func() {
			out.linef("Wrote %s of revision %d to %s.", model.Count(len(written.Files), "file"), written.Revision, written.Dir)
		})
	})
}
