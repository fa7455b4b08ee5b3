package packs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/cmd/charter/internal/packs"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

func version(text string, names ...string) []constitution.Pack {
	pack := constitution.Pack{Name: "git"}
	for _, name := range names {
		data := constitution.StampPackFile([]byte("---\npack: git\n---\n" + text + "\n"))
		pack.Files = append(pack.Files, model.File{Path: "rules/packs/git/" + name + ".md", Data: data})
	}
	return []constitution.Pack{pack}
}

func states(files []packs.File) map[string]constitution.PackState {
	byName := map[string]constitution.PackState{}
	for _, file := range files {
		byName[strings.TrimSuffix(filepath.Base(file.Path), ".md")] = file.State
	}
	return byName
}

func TestUpdateReplacesOnlyWhatNobodyEdited(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, "rules/packs/git", name+".md") }
	read := func(name string) string {
		data, err := os.ReadFile(path(name))
		require.NoError(t, err)
		return string(data)
	}
	write := func(name, text string) { require.NoError(t, os.WriteFile(path(name), []byte(text), 0o644)) }

	both := []string{"plain", "windows", "edited", "unstamped", "emptied", "deleted", "linked"}
	_, err := packs.Add(dir, version("Old.", append(both, "retired")...))
	require.NoError(t, err)
	old := read("plain")
	write("windows", "\ufeff"+strings.ReplaceAll(strings.TrimSpace(old), "\n", "\r\n"))
	write("edited", old+"Mine.\n")
	write("unstamped", "---\npack: git\n---\nMine.\n")
	write("emptied", "")
	write("own", "Mine.\n")
	require.NoError(t, os.Remove(path("deleted")))
	require.NoError(t, os.Remove(path("linked")))
	require.NoError(t, os.Symlink("retired.md", path("linked")))

	next := version("New.", append(both, "new")...)
	files, err := packs.Update(dir, next)
	require.NoError(t, err)
	assert.Equal(t, map[string]constitution.PackState{
		"plain": "updated", "windows": "updated", "edited": "edited_outdated", "unstamped": "edited", "emptied": "edited", "linked": "edited",
		"deleted": "missing", "new": "missing", "retired": "retired",
	}, states(files))
	assert.Equal(t, string(next[0].Files[0].Data), read("plain"))
	assert.Contains(t, read("windows"), "---\r\nNew.\r\n")
	assert.NoFileExists(t, path("deleted"))

	files, err = packs.Add(dir, next)
	require.NoError(t, err)
	assert.Subset(t, states(files), map[string]constitution.PackState{"plain": "current", "windows": "current", "deleted": "added", "new": "added"})
	for name, want := range map[string]string{"edited": old + "Mine.\n", "emptied": "", "linked": old, "retired": old, "own": "Mine.\n", "deleted": read("plain")} {
		assert.Equal(t, want, read(name), name)
	}
}

func TestAddLeavesAnOutdatedFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, err := packs.Add(dir, version("Old.", "a"))
	require.NoError(t, err)
	files, err := packs.Add(dir, version("New.", "a"))
	require.NoError(t, err)
	assert.Equal(t, constitution.PackOutdated, files[0].State)
}

func TestNothingIsWrittenThroughALinkOutOfTheFolder(t *testing.T) {
	t.Parallel()
	dir, elsewhere := t.TempDir(), t.TempDir()
	_, err := packs.Add(elsewhere, version("Old.", "a"))
	require.NoError(t, err)
	require.NoError(t, os.Symlink(filepath.Join(elsewhere, "rules"), filepath.Join(dir, "rules")))
	_, err = packs.Update(dir, version("New.", "a"))
	assert.ErrorContains(t, err, "escapes")
	_, err = packs.Add(dir, version("New.", "b"))
	assert.ErrorContains(t, err, "escapes")
}
