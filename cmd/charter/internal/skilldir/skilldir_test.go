package skilldir

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/model"
)

func skill(name, text string, more ...model.File) Skill {
	files := append([]model.File{{Path: model.SkillFile, Data: []byte(text)}}, more...)
	return Skill{Name: name, Version: text, Digest: model.DigestFiles(files), Fetch: func() ([]model.File, error) { return files, nil }}
}

func wantSync(t *testing.T, dir string, force bool, want string, approved ...Skill) {
	t.Helper()
	outcomes, err := Sync(dir, approved, force)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, o := range outcomes {
		got = append(got, o.Name+" "+string(o.Status))
	}
	if strings.Join(got, ", ") != want {
		t.Fatalf("got %+v, want %s", outcomes, want)
	}
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	file := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

// wantFile checks a file's text; an empty one stands for no file.
func wantFile(t *testing.T, dir, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func TestSyncFollowsWhatIsApproved(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := skill("blog", "1", model.File{Path: "scripts/run", Data: []byte("#!/bin/sh\n")})
	wantSync(t, dir, false, "blog installed", first)
	for name, want := range map[string]bool{"blog/scripts/run": true, "blog/SKILL.md": false} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || (info.Mode()&0o100 != 0) != want {
			t.Errorf("%s: want executable %v, got %v, %v", name, want, info, err)
		}
	}
	write(t, dir, "blog/scripts/__pycache__/run.pyc", "litter")
	first.Fetch = nil
	wantSync(t, dir, false, "blog unchanged", first)
	wantSync(t, dir, false, "blog updated", skill("blog", "2"))
	wantFile(t, dir, "blog/SKILL.md", "2")
	wantFile(t, dir, "blog/scripts/run", "")
	wantSync(t, dir, false, "blog removed")
	wantSync(t, dir, false, "")
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("more than the record is left: %v", left)
	}
}

func TestEditsSurviveUntilForced(t *testing.T) {
	t.Parallel()
	for _, edited := range []string{"blog/SKILL.md", "blog/notes.md", "blog/.git/HEAD"} {
		dir := t.TempDir()
		wantSync(t, dir, false, "blog installed", skill("blog", "1"))
		write(t, dir, edited, "mine")
		wantSync(t, dir, false, "blog edited", skill("blog", "1"))
		wantSync(t, dir, false, "blog edited", skill("blog", "2"))
		wantSync(t, dir, false, "blog edited")
		wantFile(t, dir, edited, "mine")
		wantSync(t, dir, true, "blog updated", skill("blog", "2"))
		wantSync(t, dir, false, "blog unchanged", skill("blog", "2"))
	}
}

func TestOthersFoldersAreNeverRemoved(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, "blog/SKILL.md", "1")
	wantSync(t, dir, false, "blog unchanged", skill("blog", "1"))
	wantSync(t, dir, false, "blog conflict", skill("blog", "2"))
	wantSync(t, dir, true, "blog unmanaged")
	wantFile(t, dir, "blog/SKILL.md", "1")
}

func TestLinkIsReplacedAndNotFollowed(t *testing.T) {
	t.Parallel()
	dir, elsewhere := t.TempDir(), t.TempDir()
	write(t, elsewhere, "SKILL.md", "1")
	if err := os.Symlink(elsewhere, filepath.Join(dir, "blog")); err != nil {
		t.Fatal(err)
	}
	wantSync(t, dir, false, "blog conflict", skill("blog", "1"))
	wantSync(t, dir, true, "blog updated", skill("blog", "2"))
	wantFile(t, elsewhere, "SKILL.md", "1")
}

func TestOneBadSkillChangesNothing(t *testing.T) {
	t.Parallel()
	forged, lost := skill("zeta", "1"), skill("zeta", "1")
	forged.Fetch = skill("zeta", "other").Fetch
	lost.Fetch = func() ([]model.File, error) { return nil, errors.New("away") }
	for cause, bad := range map[string]Skill{
		"not the approved":    forged,
		"away":                lost,
		"not a path inside":   skill("zeta", "1", model.File{Path: "../../../escaped", Data: []byte("x")}),
		"cannot be the name ": skill("../zeta", "1"),
	} {
		dir := filepath.Join(t.TempDir(), "skills")
		wantSync(t, dir, false, "blog installed", skill("blog", "1"))
		if _, err := Sync(dir, []Skill{skill("blog", "2"), bad}, true); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
		wantSync(t, dir, false, "blog unchanged", skill("blog", "1"))
		wantFile(t, dir, "escaped", "")
	}
}

func TestRecordCannotNameAFolderOutside(t *testing.T) {
	t.Parallel()
	base := t.TempDir()
	write(t, base, "kept/SKILL.md", "1")
	write(t, base, "skills/"+recordFile, `{"skills": {"../kept": {"files": {}}}}`)
	if _, err := Sync(filepath.Join(base, "skills"), nil, true); err == nil {
		t.Error("the record was accepted")
	}
	wantFile(t, base, "kept/SKILL.md", "1")
}
