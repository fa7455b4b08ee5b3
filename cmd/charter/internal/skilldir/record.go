package skilldir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/google/renameio/v2/maybe"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/charter-governance/charter/server/model"
)

const recordFile = ".charter-skills.json"

// record lists what syncs have installed in a folder.
type record struct {
	Skills map[string]*entry `json:"skills"`
}

type entry struct {
	Version string   `json:"version"`
	Files   contents `json:"files"`
}

func readRecord(dir string) (*record, error) {
	file := filepath.Join(dir, recordFile)
	var saved record
	data, err := os.ReadFile(file)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s cannot be read (%w): delete it, and sync with --force", file, err)
	}
	read := &record{Skills: map[string]*entry{}}
	for name, entry := range saved.Skills {
		if err := checkName(name); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if entry != nil {
			read.Skills[name] = entry
		}
	}
	return read, nil
}

// set changes one entry, or drops it if nil, and saves the record.
func (r *record) set(dir, name string, installed *entry) error {
	if reflect.DeepEqual(r.Skills[name], installed) {
		return nil
	}
	if r.Skills[name] = installed; installed == nil {
		delete(r.Skills, name)
	}
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return maybe.WriteFile(filepath.Join(dir, recordFile), append(data, '\n'), 0o644)
}

// checkName refuses a name that is not that of a visible folder directly in the synced one.
func checkName(name string) error {
	if !filepath.IsLocal(name) || strings.ContainsAny(name, `/\`) || strings.HasPrefix(name, ".") {
		return fmt.Errorf("%q cannot be the name of a skill's folder", name)
	}
	return nil
}

// contents maps the paths in a folder to their files' digests.
type contents map[string]string

// notAFile stands for the digest of a link or a device, and so matches no approved file.
const notAFile = "not a file"

// scan returns what a skill's folder holds, or nil if there is none. It follows no link.
func scan(folder string, installed *entry) (contents, error) {
	if _, err := os.Lstat(folder); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	found := contents{}
	return found, filepath.WalkDir(folder, func(file string, info fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info.IsDir() {
			return nil
		}
		name, err := filepath.Rel(folder, file)
		if err != nil {
			return err
		}
		name = filepath.ToSlash(name)
		if isLitter(name) && (installed == nil || installed.Files[name] == "") {
			return nil
		}
		if !info.Type().IsRegular() {
			found[name] = notAFile
			return nil
		}
		data, err := os.ReadFile(file)
		found[name] = model.Digest(data)
		return err
	})
}

// isLitter reports whether a file is one that running or browsing a skill leaves, and nobody's work.
func isLitter(name string) bool {
	return path.Base(path.Dir(name)) == "__pycache__" || slices.Contains([]string{".DS_Store", "Thumbs.db"}, path.Base(name))
}

// digest returns what model.DigestFiles would for these files.
func (c contents) digest() string {
	var manifest []byte
	for _, name := range slices.Sorted(maps.Keys(c)) {
		manifest = fmt.Appendf(manifest, "%s  %s\n", strings.TrimPrefix(c[name], model.DigestPrefix), name)
	}
	return model.Digest(manifest)
}

// editsSince words how a folder differs from what was installed. One that is gone has no edits to lose.
func (c contents) editsSince(installed *entry) []string {
	if c == nil || installed == nil {
		return nil
	}
	var edits []string
	for name, digest := range c {
		if was, known := installed.Files[name]; !known {
			edits = append(edits, name+" added")
		} else if was != digest {
			edits = append(edits, name+" changed")
		}
	}
	for name := range installed.Files {
		if _, kept := c[name]; !kept {
			edits = append(edits, name+" deleted")
		}
	}
	slices.Sort(edits)
	return edits
}
