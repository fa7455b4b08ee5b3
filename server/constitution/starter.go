package constitution

import (
	"embed"
	"io/fs"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

//go:embed starter
var starter embed.FS

// Starter returns the governance folder that a new fleet begins with. It holds every pack.
func Starter() []model.File {
	var files []model.File
	err := fs.WalkDir(starter, "starter", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return nil
		}
		data, err := starter.ReadFile(name)
		if name = strings.TrimPrefix(name, "starter/"); packOf(name) != "" {
			data = StampPackFile(data)
		}
		files = append(files, model.File{Path: name, Data: data})
		return err
	})
	if err != nil {
		panic(err) // The files are part of the binary.
	}
	return model.SortFiles(files)
}
