package constitution

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/charter-governance/charter/server/fold"
	"github.com/charter-governance/charter/server/model"
)

// Limits of one layer: the organisation's folder or a fleet's, with all that it includes.
const (
	MaxFileBytes     = 4 << 20
	MaxRevisionBytes = 40 << 20
	MaxFiles         = 50_000
	MaxRules         = 20_000
	MaxPathBytes     = 1024
)

// The files at the top of a governance folder.
const (
	ConstitutionFile = "constitution.md"
	RegistryFile     = "constraints-registry.json"
	CapabilitiesFile = "capabilities.json"
	ConfigFile       = "charter.yaml"
)

const (
	rulesDir  = "rules"
	skillsDir = "skills"
	// includedDir holds a copy of what was read under each include root, as _included/LABEL/PATH.
	includedDir = "_included"
	// rootMarker keeps a root's copy in being even when nothing was found under the root.
	rootMarker = ".charter-root"

	maxNameLength = 64
)

var topFiles = []string{ConstitutionFile, RegistryFile, CapabilitiesFile, ConfigFile}

// checkPath says why a path may not be stored or written to a disk.
func checkPath(name string) error {
	switch {
	case len(name) > MaxPathBytes:
		return fmt.Errorf("the path is longer than %d bytes", MaxPathBytes)
	case strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("the path holds a control character")
	case strings.Contains(name, `\`):
		return errors.New(`the path holds a backslash: separate folders with "/"`)
	case name == "." || !fs.ValidPath(name) || len(name) > 2 && name[1:3] == ":/":
		return errors.New(`the path must be UTF-8 and stay inside the folder: relative, with no empty, "." or ".." part`)
	case fold.InsideGit(name):
		return errors.New("the path is inside .git")
	}
	return nil
}

// printable makes any path fit for a message.
func printable(name string) string {
	if checkPath(name) == nil {
		return name
	}
	return strconv.Quote(name[:min(len(name), 200)])
}

func tooLarge(size int64) error {
	return fmt.Errorf("the file is %d bytes; the limit is %d MiB", size, MaxFileBytes>>20)
}

// index returns the files that may be stored, by path, and reports the others.
func (l *layer) index(files []model.File) map[string][]byte {
	total := 0
	for _, file := range files {
		total += len(file.Data)
	}
	if total > MaxRevisionBytes || len(files) > MaxFiles {
		l.errorf(l.at("", 0), "the folder has %d bytes in %d files; the limits are %d MiB and %d files",
			total, len(files), MaxRevisionBytes>>20, MaxFiles)
		l.refused = true
		return nil
	}
	byPath := make(map[string][]byte, len(files))
	for _, file := range files {
		_, repeated := byPath[file.Path]
		switch err := checkPath(file.Path); {
		case err != nil:
			l.errorf(l.at(printable(file.Path), 0), "%v", err)
		case repeated:
			l.errorf(l.at(file.Path, 0), "the path is given twice")
		case len(file.Data) > MaxFileBytes:
			l.errorf(l.at(file.Path, 0), "%v", tooLarge(int64(len(file.Data))))
		default:
			byPath[file.Path] = file.Data
		}
	}
	l.reportClashes(sortedKeys(byPath))
	return byPath
}

// reportClashes finds the paths that a disk could not hold together. Included files are compared as
// they are spelled, since their names are not the publisher's to change.
func (l *layer) reportClashes(names []string) {
	keys, byKey := slices.Clone(names), make(map[string]string, len(names))
	for i, name := range names {
		if !under(name, includedDir) {
			keys[i] = fold.Path(name)
		}
		if first, taken := byKey[keys[i]]; taken {
			l.errorf(l.at(name, 0), "the path and %q are one file on a disk that ignores case: rename one", first)
		}
		byKey[keys[i]] = name
	}
	for _, key := range keys {
		for end := range len(key) {
			if key[end] == '/' && byKey[key[:end]] != "" {
				l.errorf(l.at(byKey[key[:end]], 0), "the path is both a file and a folder")
			}
		}
	}
}

// splitIncluded splits the path of an included file into its root's folder and the path below that.
// The root is empty for a file of the governance folder itself.
func splitIncluded(name string) (root, below string) {
	rest, included := strings.CutPrefix(name, includedDir+"/")
	label, below, found := strings.Cut(rest, "/")
	if !included || !found {
		return "", name
	}
	return name[:len(includedDir)+1+len(label)], below
}

// shown is the path by which people know a file.
func shown(name string) string {
	_, below := splitIncluded(name)
	return below
}

func under(name, dir string) bool {
	return len(name) > len(dir) && name[len(dir)] == '/' && name[:len(dir)] == dir
}

// cutSuffixFold is strings.CutSuffix for file systems that ignore case.
func cutSuffixFold(name, suffix string) (string, bool) {
	if cut := len(name) - len(suffix); cut >= 0 && strings.EqualFold(name[cut:], suffix) {
		return name[:cut], true
	}
	return name, false
}

func hasSuffixFold(name, suffix string) bool {
	_, found := cutSuffixFold(name, suffix)
	return found
}

// isLitter reports whether a file is left by an editor or a file manager.
func isLitter(base string) bool {
	switch base {
	case ".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep", ".keep", ".git":
		return true
	}
	return strings.HasPrefix(base, "._") || strings.HasPrefix(base, ".#") || strings.HasSuffix(base, "~") ||
		strings.HasSuffix(base, ".swp") || strings.HasSuffix(base, ":Zone.Identifier")
}
