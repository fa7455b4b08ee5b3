package hook

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

// These keep an outline to a few reads, and within what RouteRules accepts.
const (
	maxOutlineFolders, maxFolderEntries, maxPerSuffix = 16, 1000, 20
	maxManifests, maxManifestBytes                    = 8, 256 << 10
	maxOutlineNames, maxOutlineName                   = 512, 256
)

// otherPeoplesFolders hold what a project has downloaded or built.
var otherPeoplesFolders = []string{"node_modules", "vendor", "third_party", "target", "build", "dist", "venv", "testdata"}

// Outline returns the names of some files, and the dependencies that manifests among them declare. It reads the working
// folder, the project around it, the root and, in a repository, the folders just below the root. It is a hint, so what cannot be read is left out.
func Outline(root, cwd string) (files, dependencies []string) {
	folders, manifests := slices.Compact([]string{cwd, projectOf(root, cwd), root}), 0
	for i := 0; i < len(folders); i++ {
		dir, perSuffix := folders[i], map[string]int{}
		// Outside a repository the root may be a home folder, where a look into Documents makes macOS ask the user.
		descend := dir == root && exists(filepath.Join(root, ".git"))
		for _, entry := range firstEntries(dir) {
			name, path := entry.Name(), filepath.Join(dir, entry.Name())
			switch {
			case name[0] == '.':
			case entry.IsDir() && filepath.Ext(name) != ".xcodeproj":
				if descend && len(folders) < maxOutlineFolders && !slices.Contains(folders, path) && !slices.Contains(otherPeoplesFolders, name) {
					folders = append(folders, path)
				}
			case dependencyReaders[name] != nil && manifests < maxManifests:
				text, _ := readTail(path, maxManifestBytes)
				files, manifests = append(files, name), manifests+1
				dependencies = append(dependencies, dependencyReaders[name](strings.TrimPrefix(text, "\ufeff"))...)
			case perSuffix[filepath.Ext(name)] < maxPerSuffix:
				perSuffix[filepath.Ext(name)]++
				files = append(files, name)
			}
		}
	}
	return sendable(files), sendable(dependencies)
}

// projectOf returns the nearest folder, from cwd up, that has a manifest, or else the root. It passes the root only
// outside a repository, where the agent may have been started in a project's subfolder. A home folder is no project.
func projectOf(root, cwd string) string {
	home, _ := os.UserHomeDir()
	home = realPath(home)
	for dir := cwd; filepath.Dir(filepath.Dir(dir)) != filepath.Dir(dir) && dir != home; dir = filepath.Dir(dir) {
		for name := range dependencyReaders {
			if exists(filepath.Join(dir, name)) {
				return dir
			}
		}
		if dir == root && exists(filepath.Join(root, ".git")) {
			break
		}
	}
	return root
}

// firstEntries is os.ReadDir, but stops early in a huge folder.
func firstEntries(dir string) []fs.DirEntry {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(maxFolderEntries)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}

func sendable(names []string) []string {
	names = slices.DeleteFunc(names, func(name string) bool {
		return name == "" || len(name) > maxOutlineName || !utf8.ValidString(name) || strings.Contains(name, "\x00")
	})
	return names[:min(len(names), maxOutlineNames)]
}

// requirement is a Python requirement that starts with a name. A URL, which may hold a password, is none.
const requirement = `(?m)^([A-Za-z][\w.-]*)[ \t]*(?:[\[<>=~!;#@\r]|$)`

// dependencyReaders give the names that a manifest lists, and never a version or an address.
var dependencyReaders = map[string]func(text string) []string{
	"package.json":     keysOf(json.Unmarshal, "dependencies", "devDependencies"),
	"composer.json":    keysOf(json.Unmarshal, "require", "require-dev"),
	"Cargo.toml":       keysOf(toml.Unmarshal, "dependencies", "dev-dependencies", "workspace.dependencies"),
	"pyproject.toml":   keysOf(toml.Unmarshal, "project.dependencies", "dependency-groups.dev", "project.optional-dependencies.dev", "tool.poetry.dependencies"),
	"requirements.txt": captures(requirement),
	"go.mod":           captures(`(?m)^(?:require)?[ \t]+([\w./-]+?)(?:/v\d+)? v\S+[ \t\r]*$`),
	"Gemfile":          captures(`(?m)^\s*gem ['"]([\w-]+)`),
	"pom.xml":          captures(`<artifactId>([\w.-]+)<`),
	"build.gradle":     captures(`['"][\w.-]+:([\w.-]+)[:'"]`),
	"build.gradle.kts": captures(`"[\w.-]+:([\w.-]+)[:"]`),
}

func captures(pattern string) func(string) []string {
	return func(text string) (names []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, maxOutlineNames) {
			names = append(names, match[1])
		}
		return names
	}
}

// keysOf reads the tables, or the lists of requirements, at some dotted paths of a document.
func keysOf(unmarshal func([]byte, any) error, paths ...string) func(string) []string {
	return func(text string) (names []string) {
		var document map[string]any
		if unmarshal([]byte(text), &document) != nil {
			return nil
		}
		for _, path := range paths {
			var value any = document
			for key := range strings.SplitSeq(path, ".") {
				value = field[any](value, key)
			}
			switch value := value.(type) {
			case map[string]any:
				names = append(names, slices.Sorted(maps.Keys(value))...)
			case []any:
				var lines []string
				for _, item := range value {
					line, _ := item.(string)
					lines = append(lines, line)
				}
				names = append(names, captures(requirement)(strings.Join(lines, "\n"))...)
			}
		}
		return names
	}
}
