// Package packs writes packs of rules into a governance folder, and never over a user's edit.
package packs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2/maybe"

	"github.com/charter-governance/charter/cmd/charter/internal/disk"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

// The states of a file that has just been written.
const (
	Added   constitution.PackState = "added"
	Updated constitution.PackState = "updated"
)

// File is a pack's file, and how it stands in a governance folder.
type File struct {
	Pack  string                 `json:"pack"`
	Path  string                 `json:"path"`
	State constitution.PackState `json:"state"`

	shipped []byte
}

// Survey says how the packs' files stand in the governance folder dir. It changes nothing.
func Survey(dir string, packs []constitution.Pack) ([]File, error) {
	if err := checkFolder(dir); err != nil {
		return nil, err
	}
	// A root follows no link out of the folder, as apply follows none.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var files []File
	for _, pack := range packs {
		compared, err := pack.Compare(root.FS())
		if err != nil {
			return nil, fmt.Errorf("in %s: %w", dir, err)
		}
		for _, file := range compared {
			files = append(files, File{Pack: pack.Name, Path: file.Path, State: file.State, shipped: file.Data})
		}
	}
	return files, nil
}

// checkFolder refuses a mistyped name or a project's root. Applying a folder of packs alone would
// remove every other rule. A fleet's folder under an organisation may hold any one part, or none yet.
func checkFolder(dir string) error {
	const hint = "`charter export DIR` writes the live one, and `charter init DIR` a new one with every pack"
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no governance folder at %s; %s", dir, hint)
	} else if err != nil {
		return fmt.Errorf("reading the governance folder: %w", err)
	}
	parts := []string{constitution.ConstitutionFile, constitution.ConfigFile, constitution.RegistryFile, constitution.CapabilitiesFile, "rules"}
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return slices.Contains(parts, e.Name()) }) {
		return fmt.Errorf("%s is not a governance folder, since it has neither %s nor rules/; %s", dir, constitution.ConstitutionFile, hint)
	}
	return nil
}

// Add writes the files that dir lacks: all of them or, on an error, none.
func Add(dir string, packs []constitution.Pack) ([]File, error) {
	files, err := Survey(dir, packs)
	if err != nil {
		return nil, err
	}
	var missing []model.File
	for i, file := range files {
		if file.State == constitution.PackMissing {
			missing = append(missing, model.File{Path: file.Path, Data: file.shipped})
			files[i].State = Added
		}
	}
	return files, disk.Create(dir, missing)
}

// Update replaces the unedited files of other versions. Each is replaced whole, so after an error
// it can be run again.
func Update(dir string, packs []constitution.Pack) ([]File, error) {
	files, err := Survey(dir, packs)
	if err != nil {
		return nil, err
	}
	for i, file := range files {
		if file.State != constitution.PackOutdated {
			continue
		}
		if err := replace(filepath.Join(dir, filepath.FromSlash(file.Path)), file.shipped); err != nil {
			return nil, fmt.Errorf("updating %s: %w", file.Path, err)
		}
		files[i].State = Updated
	}
	return files, nil
}

// replace keeps a file's line endings, so that its diff shows only what changed.
func replace(path string, data []byte) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if bytes.Contains(old, []byte("\r\n")) {
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	}
	return maybe.WriteFile(path, data, 0o644)
}

// Absent names the packs of which the folder has no file at all.
func Absent(files []File) []string {
	var names []string
	for _, file := range files {
		present := func(f File) bool { return f.Pack == file.Pack && f.State != constitution.PackMissing }
		if !slices.Contains(names, file.Pack) && !slices.ContainsFunc(files, present) {
			names = append(names, file.Pack)
		}
	}
	return names
}
