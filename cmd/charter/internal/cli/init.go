package cli

import (
	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/cmd/charter/internal/disk"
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
