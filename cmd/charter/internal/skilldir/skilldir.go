// Package skilldir keeps a folder of installed skills equal to the approved ones, without
// destroying anything that it did not put there.
package skilldir

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charter-governance/charter/cmd/charter/internal/disk"
	"github.com/charter-governance/charter/server/model"
)

// Skill is an approved version. Fetch is called only if it must be installed.
type Skill struct {
	Name, Version, Digest string
	Fetch                 func() ([]model.File, error)
}

// Status says what a sync did with one folder.
type Status string

// Edited is a folder that a sync installed and somebody changed. Conflict is somebody's own folder
// under an approved skill's name, and Unmanaged one under another name. Those three are left alone.
const (
	Installed Status = "installed"
	Updated   Status = "updated"
	Unchanged Status = "unchanged"
	Removed   Status = "removed"
	Edited    Status = "edited"
	Conflict  Status = "conflict"
	Unmanaged Status = "unmanaged"
)

// Outcome is what a sync did with one folder.
type Outcome struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Status  Status `json:"status"`
	Detail  string `json:"detail"`
}

// step is the plan for one folder.
type step struct {
	Outcome
	// after is the folder's entry in the record once the step is done; nil for none.
	after *entry
}

// Sync makes dir hold the approved skills. Everything is fetched, verified and written aside
// before the first folder is touched, and each folder then changes by renaming, so that no reader
// meets half a skill. With force, edited and conflicting folders are replaced too.
func Sync(dir string, approved []Skill, force bool) ([]Outcome, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	record, err := readRecord(dir)
	if err != nil {
		return nil, err
	}
	wanted := map[string]*Skill{}
	for i, skill := range approved {
		if err := checkName(skill.Name); err != nil {
			return nil, err
		}
		wanted[skill.Name] = &approved[i]
	}
	names, err := namesAtStake(dir, wanted, record)
	if err != nil {
		return nil, err
	}
	aside, err := os.MkdirTemp(dir, ".charter-sync-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(aside)

	steps := make([]step, len(names))
	for i, name := range names {
		steps[i], err = plan(filepath.Join(dir, name), wanted[name], record.Skills[name], force)
		if err == nil && (steps[i].Status == Installed || steps[i].Status == Updated) {
			steps[i].after, err = stage(filepath.Join(aside, "new", name), wanted[name])
		}
		if err != nil {
			return nil, fmt.Errorf("skill %s: %w; nothing was changed", name, err)
		}
	}
	outcomes := []Outcome{}
	for _, step := range steps {
		if err := step.apply(dir, aside, record); err != nil {
			return nil, fmt.Errorf("skill %s: %w", step.Name, err)
		}
		outcomes = append(outcomes, step.Outcome)
	}
	return outcomes, nil
}

// namesAtStake returns, in order, the skills that are approved, were installed, or lie in dir.
func namesAtStake(dir string, wanted map[string]*Skill, record *record) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(wanted)), maps.Keys(record.Skills))
	for _, entry := range entries {
		if _, err := os.Stat(filepath.Join(dir, entry.Name(), model.SkillFile)); err == nil {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// plan decides about one folder. Either want or installed may be nil.
func plan(folder string, want *Skill, installed *entry, force bool) (step, error) {
	s := step{Outcome: Outcome{Name: filepath.Base(folder)}, after: installed}
	if want == nil && installed == nil {
		s.Status, s.Detail = Unmanaged, "not approved, and not installed by a sync"
		return s, nil
	}
	found, err := scan(folder, installed)
	if err != nil {
		return s, err
	}
	if want != nil {
		s.Version = want.Version
	} else {
		s.Version = installed.Version
	}
	edits := strings.Join(found.editsSince(installed), ", ")
	switch {
	case want != nil && found.digest() == want.Digest:
		s.Status = Unchanged
		if installed != nil {
			s.after = &entry{Version: want.Version, Files: found}
		}
	case want != nil && found == nil:
		s.Status = Installed
	case installed == nil && !force:
		s.Status, s.Detail = Conflict, "a folder that no sync installed has this name"
	case edits != "" && !force:
		s.Status, s.Version, s.Detail = Edited, installed.Version, edits
		if want == nil {
			s.Detail += "; it is no longer approved"
		}
	case want == nil:
		s.Status, s.after = Removed, nil
	default:
		s.Status = Updated
	}
	if force && edits != "" && s.Status != Unchanged {
		s.Detail = "discarded: " + edits
	}
	return s, nil
}

// stage writes a skill into a new folder, once its files have proved to be the approved ones.
func stage(folder string, skill *Skill) (*entry, error) {
	files, err := skill.Fetch()
	if err != nil {
		return nil, err
	}
	if digest := model.DigestFiles(files); digest != skill.Digest {
		return nil, fmt.Errorf("its files have the digest %s, not the approved %s", digest, skill.Digest)
	}
	staged := &entry{Version: skill.Version, Files: contents{}}
	for _, file := range files {
		staged.Files[file.Path] = model.Digest(file.Data)
	}
	return staged, disk.Create(folder, files)
}

func (s step) apply(dir, aside string, record *record) error {
	folder := filepath.Join(dir, s.Name)
	staged, retired := filepath.Join(aside, "new", s.Name), filepath.Join(aside, "old-"+s.Name)
	switch s.Status {
	case Installed:
		// Recorded first, so that a crash cannot leave a folder that no later sync will own.
		if err := record.set(dir, s.Name, s.after); err != nil {
			return err
		}
		return os.Rename(staged, folder)
	case Updated:
		if err := os.Rename(folder, retired); err != nil {
			return err
		}
		if err := os.Rename(staged, folder); err != nil {
			_ = os.Rename(retired, folder) // the first error is the one to tell
			return err
		}
	case Removed:
		if err := os.Rename(folder, retired); err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	return record.set(dir, s.Name, s.after)
}
