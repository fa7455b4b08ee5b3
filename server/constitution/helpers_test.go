package constitution_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

// folder maps paths to their text.
type folder map[string]string

func (f folder) with(changes folder) folder {
	merged := maps.Clone(f)
	maps.Copy(merged, changes)
	return merged
}

func (f folder) files() []model.File {
	var files []model.File
	for _, name := range slices.Sorted(maps.Keys(f)) {
		files = append(files, model.File{Path: name, Data: []byte(f[name])})
	}
	return files
}

func folderOf(files []model.File) folder {
	f := folder{}
	for _, file := range files {
		f[file.Path] = string(file.Data)
	}
	return f
}

// write puts the folder in a new temporary directory.
func (f folder) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range f {
		file := filepath.Join(dir, filepath.FromSlash(name))
		must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		must(t, os.WriteFile(file, []byte(text), 0o644))
	}
	return dir
}

var minimal = folder{"constitution.md": "# Be careful\n"}

func ruleFile(head string) string { return "---\n" + head + "\n---\nDo as it says.\n" }

func skillFile(head string) string { return "---\n" + head + "\n---\nFollow the steps.\n" }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lint(t testing.TB, org, fleet []model.File) *model.Constitution {
	t.Helper()
	revision, problems := constitution.Lint(org, fleet)
	if revision == nil {
		t.Fatalf("refused:\n%s", lines(problems))
	}
	return revision.Constitution
}

func readDir(t testing.TB, dir string, roots ...string) []model.File {
	t.Helper()
	files, problems := constitution.ReadDir(dir, roots)
	if model.HasErrors(problems) {
		t.Fatalf("refused:\n%s", lines(problems))
	}
	return files
}

func lines(problems []model.Problem) string {
	var text strings.Builder
	for _, p := range problems {
		text.WriteString(p.String() + "\n")
	}
	return text.String()
}

// wantProblem looks for a problem that starts as want does, and holds each part that follows a "…".
func wantProblem(t *testing.T, problems []model.Problem, want string) {
	t.Helper()
	parts := strings.Split(want, "…")
	if !slices.ContainsFunc(problems, func(p model.Problem) bool {
		return strings.HasPrefix(p.String(), parts[0]) && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(p.String(), part) })
	}) {
		t.Errorf("no problem like %q among:\n%s", want, lines(problems))
	}
}
