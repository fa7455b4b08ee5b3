package constitution

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// toolFolders are made by version control, package managers and caches, and are never read.
var toolFolders = []string{
	".git", ".hg", ".svn", ".jj", "node_modules", "bower_components", "__pycache__", "__MACOSX", ".venv", "site-packages",
	".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".terraform", ".gradle", ".next", ".idea", ".cache",
}

// maxLinkedFolders bounds a walk through folders that link to one another.
const maxLinkedFolders = 1000

var (
	errLinkLeaves = errors.New("it is a link that leads out of the folder: copy what it points to instead")
	errLinkLoops  = errors.New("it is a link that leads back to a folder above it")
)

// tree is a folder on disk, out of which nothing is read.
type tree struct {
	// dir is absolute, with no links in it.
	dir    string
	linked int
}

func openTree(dir string) (*tree, error) {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return nil, cause(err)
	}
	info, err := os.Stat(resolved)
	if err != nil {
		return nil, cause(err)
	}
	if !info.IsDir() {
		return nil, errors.New("it is not a folder")
	}
	return &tree{dir: resolved}, nil
}

// cause drops the absolute path from a file system error.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// relative returns the name in the tree of an absolute path, if the path is inside it.
func (t *tree) relative(absolute string) (string, bool) {
	name, err := filepath.Rel(t.dir, absolute)
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}

// resolve follows the links in a name, as long as they end inside the tree.
func (t *tree) resolve(name string) (string, fs.FileInfo, error) {
	target, err := filepath.EvalSymlinks(filepath.Join(t.dir, filepath.FromSlash(name)))
	if err != nil {
		return "", nil, cause(err)
	}
	if _, inside := t.relative(target); !inside {
		return "", nil, errLinkLeaves
	}
	info, err := os.Stat(target)
	return target, info, cause(err)
}

func (t *tree) isFile(name string) bool {
	_, info, err := t.resolve(name)
	return err == nil && !info.IsDir()
}

func (t *tree) read(name string) ([]byte, error) {
	if err := checkPath(name); err != nil {
		return nil, err
	}
	target, info, err := t.resolve(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > MaxFileBytes:
		return nil, tooLarge(info.Size())
	}
	inside, _ := t.relative(target)
	file, err := os.OpenInRoot(t.dir, inside)
	if err != nil {
		return nil, cause(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	return data, cause(err)
}

// found is something met on a walk. With err set, it could not be followed or listed.
type found struct {
	name          string
	isDir, isLink bool
	err           error
}

// walk visits what is below dir in name order, less litter and tool folders. It enters a folder
// only if visit returns true for it.
func (t *tree) walk(dir string, visit func(found) bool, above ...string) {
	target, _, err := t.resolve(dir)
	if err == nil && slices.Contains(above, target) {
		err = errLinkLoops
	}
	var entries []fs.DirEntry
	if err == nil {
		entries, err = os.ReadDir(target)
	}
	if err != nil {
		visit(found{name: dir, err: cause(err)})
		return
	}
	for _, entry := range entries {
		if isLitter(entry.Name()) || !entry.Type().IsRegular() && slices.Contains(toolFolders, entry.Name()) {
			continue
		}
		f := found{name: path.Join(dir, entry.Name()), isDir: entry.IsDir(), isLink: entry.Type()&fs.ModeSymlink != 0}
		if f.isLink {
			f.isDir, f.err = t.follow(f.name)
		}
		if visit(f) && f.isDir {
			t.walk(f.name, visit, append(above, target)...)
		}
	}
}

func (t *tree) follow(link string) (isDir bool, err error) {
	_, info, err := t.resolve(link)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, errors.New("it is a link to something that does not exist")
	case err != nil:
		return false, err
	case !info.IsDir():
		return false, nil
	}
	if t.linked++; t.linked > maxLinkedFolders {
		return false, fmt.Errorf("more than %d links lead to folders", maxLinkedFolders)
	}
	return true, nil
}
